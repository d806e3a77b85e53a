"""Turns whatever stops a command into a message, a JSON or Markdown error, and an exit status."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

import click

from wheelmend.cli.messages import say_error
from wheelmend.cli.output import say, say_block
from wheelmend.cli.printer import Printer
from wheelmend.cli.report import refusal_of, say_refusal
from wheelmend.errors import ErrorKind, InputError, NothingToFixError, WheelmendError


class Terminated(SystemExit):
    """The process received SIGTERM."""


@contextmanager
def reporting_failures(printer: Printer) -> Iterator[None]:
    """Report any failure inside the block, and exit with its status."""
    try:
        yield
    except (BrokenPipeError, click.exceptions.Exit):
        raise  # The reader is gone, or `--help` is done. click exits quietly.
    except WheelmendError as error:
        _exit_with(error, printer)
    except OSError as error:
        _exit_with(_file_error(error), printer)
    except MemoryError:
        hint = "Give wheelmend more memory, or smaller input."
        _exit_with(InputError("out of memory", hint=hint), printer)
    except click.exceptions.NoArgsIsHelpError as error:
        printer.fail(_usage_error(error))
        raise  # click prints the help
    except click.UsageError as error:
        printer.fail(_usage_error(error))
        _say_usage_error(error)
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        printer.fail(WheelmendError("interrupted", kind=ErrorKind.INTERRUPTED))
        say("Interrupted.", err=True)
        sys.exit(128 + signal.SIGINT)
    except Terminated:
        printer.fail(WheelmendError("terminated", kind=ErrorKind.INTERRUPTED))
        raise
    except Exception as error:
        if isinstance(error, UnicodeEncodeError) and sys.getfilesystemencoding() != "utf-8":
            _exit_with(_locale_error(error), printer)
        hint = "This is a bug in wheelmend. Report it with the traceback on standard error."
        what = f"{type(error).__name__}: {error}"
        printer.fail(WheelmendError(what, hint=hint, kind=ErrorKind.INTERNAL_ERROR))
        raise


def _exit_with(error: WheelmendError, printer: Printer) -> NoReturn:
    with suppress(OSError):  # standard output may be what failed
        printer.fail(error)
    say_failure(error)
    sys.exit(error.exit_status)


def say_failure(error: WheelmendError) -> None:
    """Print an error on standard error, after the outcome of each patch if it has those."""
    refusal = refusal_of(error)
    if refusal:
        say_refusal(refusal)
    label = "nothing to apply" if isinstance(error, NothingToFixError) else "error"
    say_error(error, label=label)


def _file_error(error: OSError) -> InputError:
    return InputError(
        error.strerror or str(error),
        where=str(error.filename or ""),
        hint="Check the path, its permissions and the free space.",
    )


def _locale_error(error: UnicodeEncodeError) -> InputError:
    what = f"the locale's encoding, {error.encoding}, cannot hold this name"
    hint = "Use a UTF-8 locale, or set PYTHONUTF8=1."
    return InputError(what, where=error.object[:200], hint=hint)


def _say_usage_error(error: click.UsageError) -> None:
    """Print a usage error as click does, but escaped and wrapped."""
    if error.ctx:
        say_block(error.ctx.get_usage(), indent="", err=True)
        say(f"Try '{error.ctx.command_path} --help' for help.\n", err=True)
    # A missing choice is the one message that click writes on several lines.
    say(f"Error: {' '.join(error.format_message().split())}", err=True)


def _usage_error(error: click.UsageError) -> InputError:
    command = error.ctx.command_path if error.ctx else "wheelmend"
    return InputError(error.format_message(), hint=f"See `{command} --help`.", kind=ErrorKind.USAGE)
