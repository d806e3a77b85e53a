"""Ends a run: prints its result or its failure in the chosen format, and sets the exit status."""

import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import NoReturn, TypeVar

import click

from wheelmend.cli import markdown
from wheelmend.cli.documents import Document, fields_of, patches_json, say_json
from wheelmend.cli.output import say, say_block
from wheelmend.cli.report import error_text, refusal_of, say_failure
from wheelmend.errors import ErrorKind, InputError, NothingToFixError, PatchError, WheelmendError

Result = TypeVar("Result")

_ERROR_CLASSES = {error.exit_status: error for error in (PatchError, InputError, NothingToFixError)}


@dataclass
class Printer:
    """The standard output of one run.

    The JSON document is printed only when the run ends. So there is exactly one, even if the
    command has a result and then fails.

    Attributes:
        document: The JSON document so far. A failure adds `error` to it.
        failure_title: The heading of a failure in Markdown.
        has_summary: Whether a Markdown result was printed. It already describes any failure.
    """

    wants_json: bool = False
    wants_markdown: bool = False
    document: Document = field(default_factory=dict)
    failure_title: str = "wheelmend failed"
    has_summary: bool = False

    @classmethod
    def for_arguments(cls, arguments: Sequence[str]) -> "Printer":
        """Return a printer for a command line that is not parsed yet, and may be invalid."""
        if "--" in arguments:
            arguments = arguments[: arguments.index("--")]
        return cls(wants_json="--json" in arguments, wants_markdown="--markdown" in arguments)

    def show(
        self,
        result: Result,
        *,
        say_text: Callable[[Result], None],
        document: Mapping[str, object] | None = None,
        as_markdown: Callable[[Result], Iterable[str]] | None = None,
    ) -> None:
        """Show a result in the chosen format. Its JSON is `document`, or else its fields."""
        if self.wants_json:
            self.document = fields_of(result) if document is None else dict(document)
        elif self.wants_markdown and as_markdown:
            markdown.say(as_markdown(result))
            self.has_summary = True
        else:
            say_text(result)

    def finish(self) -> None:
        """End the output of a run."""
        if self.wants_json:
            say_json(self.document)

    def fail(self, error: WheelmendError) -> None:
        """End the output of a run that failed."""
        self.show_failure(error)
        self.finish()

    def show_failure(self, error: WheelmendError) -> None:
        """Add a failure to the JSON document, or print it as Markdown."""
        refusal = refusal_of(error)
        patches = refusal.plan.patches if refusal else ()
        if self.wants_json:
            if refusal:
                self.document["patches"] = patches_json(refusal.plan)
            self.document["error"] = error
        elif self.wants_markdown and not self.has_summary:
            problems = [problem for patch in patches for problem in patch.problems]
            text = "\n\n".join(map(error_text, [*problems, error]))
            markdown.say([markdown.heading(self.failure_title, 2), markdown.code_block(text)])


@dataclass
class Batch:
    """Prints a result for each of several vendors. One failure stops no other."""

    printer: Printer
    documents: list[Document] = field(default_factory=list)
    failures: dict[str, WheelmendError] = field(default_factory=dict)

    @contextmanager
    def part(self, vendor: str) -> Iterator[Printer]:
        """Yield the printer for one vendor. A failure inside the block is reported and kept."""
        part = replace(self.printer, document={})
        try:
            yield part
        except WheelmendError as error:
            part.show_failure(error)
            say_failure(error)
            self.failures[vendor] = error
        if part.document:
            self.documents.append({"vendor": vendor, **part.document})


def raise_gravest(failures: Mapping[str, WheelmendError], what: str, *, hint: str = "") -> None:
    """Raise one error that names all the failures, if there are any."""
    if failures:
        # The lowest status is the gravest: "nothing to fix" must not hide a failed patch.
        gravest = min(failures.values(), key=attrgetter("exit_status"))
        error_class = _ERROR_CLASSES[gravest.exit_status]
        raise error_class(f"{what} {', '.join(failures)}", hint=hint, kind=gravest.kind)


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
