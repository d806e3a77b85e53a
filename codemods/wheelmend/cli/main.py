"""The entry point: finds the command, and turns errors into messages and exit statuses."""

import gc
import signal
import sys
from importlib import import_module
from typing import NoReturn

import click

from wheelmend.cli.output import say, say_error
from wheelmend.errors import InputError, WheelmendError, did_you_mean

COMMANDS = (
    "build",
    "diff",
    "test",
    "verify",
    "hotfix",
    "unpack",
    "capture",
    "survey",
    "list",
    "pin",
    "schema",
)


class _Commands(click.Group):
    """Imports a command's module only when it is needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            ctx.fail(f"No such command {cmd_name!r}. {did_you_mean(cmd_name, COMMANDS)}".strip())
        command: click.Command = import_module(f"wheelmend.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except WheelmendError as error:
            _exit_with(error)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            hint = "Check the path, its permissions and the free space."
            _exit_with(
                InputError(error.strerror or str(error), where=str(error.filename or ""), hint=hint)
            )
        except MemoryError:
            _exit_with(InputError("out of memory", hint="Give wheelmend more, or smaller input."))
        except KeyboardInterrupt:
            say("Interrupted.", err=True)
            sys.exit(128 + signal.SIGINT)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="wheelmend", message="%(package)s %(version)s")
def cli() -> None:
    """Fix a broken vendor package, and get a wheel that replaces it.

    \b
    Exit status: 0 done; 1 a patch, a check or a verification failed;
    2 a wrong call, an invalid spec or unusable input; 3 nothing to fix.
    """


def main() -> None:
    # Syntax trees are many small objects without cycles: frequent collections only cost time.
    gc.set_threshold(200_000, 50, 100)
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        cli(prog_name="wheelmend")
    finally:
        gc.freeze()  # spares the last collection at exit


def _exit_with(error: WheelmendError) -> NoReturn:
    from wheelmend.cli.report import say_outcomes
    from wheelmend.planner.verdict import Refusal

    if isinstance(error, Refusal):
        for patch in error.plan.patches:
            for problem in patch.problems:
                say_error(problem)
                say(err=True)
        say(f"{error.package} {error.version}", err=True)
        say_outcomes(error.plan, err=True)
        say(err=True)
    say_error(error, label="nothing to apply" if error.exit_status == 3 else "error")
    sys.exit(error.exit_status)
