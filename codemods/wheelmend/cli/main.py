"""The entry point: finds the command and runs it."""

import gc
import io
import os
import pkgutil
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import click

from wheelmend.cli import commands
from wheelmend.cli.printer import Printer, Terminated, reporting_failures
from wheelmend.cli.subcommand import VENDOR_HELP, HelpSection, Subcommand, write_examples
from wheelmend.errors import did_you_mean
from wheelmend.tuning import tune_interpreter

COMMANDS = tuple(module.name for module in pkgutil.iter_modules(commands.__path__))


class _CommandGroup(click.Group):
    """Imports a command only when it is needed, and reports every failure in the chosen format."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> Subcommand:
        if cmd_name not in COMMANDS:
            ctx.fail(f"No such command {cmd_name!r}. {did_you_mean(cmd_name, COMMANDS)}".strip())
        command: Subcommand = import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        found = [self.get_command(ctx, name) for name in COMMANDS]
        for step in HelpSection:
            # Names of one width line up the sentences of all steps.
            rows = [
                (f"{command.name:8}", command.get_short_help_str(limit=200))
                for command in found
                if command.step is step
            ]
            with formatter.section(step.value):
                formatter.write_dl(rows)
        write_examples(formatter, ["wheelmend build vllm_kunlun", "wheelmend build --help"])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.obj = Printer.for_arguments(args)
        with reporting_failures(ctx.obj):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        printer = ctx.ensure_object(Printer)
        with reporting_failures(printer):
            super().invoke(ctx)
            printer.finish()


@click.group(
    cls=_CommandGroup,
    epilog=VENDOR_HELP,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="wheelmend", message="%(package)s %(version)s")
def cli() -> None:
    """Fix a broken Python package, and get a wheel that replaces it.

    The patches for one package are kept in a "vendor folder", in vendor_specs/.

    \b
    Exit status: 0 done; 1 a patch, a check or a verification failed;
    2 a wrong call, an invalid spec or unusable input; 3 nothing to fix.
    """


def main() -> None:
    """Run the command line as a program, and exit."""
    tune_interpreter()
    signal.signal(signal.SIGTERM, _terminate)
    _prepare_streams()
    try:
        cli(prog_name="wheelmend")
    finally:
        gc.freeze()  # skips the last collection at exit


def _prepare_streams() -> None:
    """Let standard output and error take any text, whatever the locale, and even if closed."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or Path(os.devnull).open("w")  # noqa: SIM115
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
        setattr(sys, name, stream)


def _terminate(signal_number: int, _frame: object) -> NoReturn:
    """Turn SIGTERM into an exception, so that temporary files are removed."""
    raise Terminated(128 + signal_number)
