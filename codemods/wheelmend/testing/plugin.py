"""The pytest plugin that writes to the journal how each test ended, and why."""

from __future__ import annotations

import re
import warnings
from collections.abc import Container, Generator, Sequence
from pathlib import Path
from traceback import extract_tb
from typing import Any

import pytest

from wheelmend.testing import journal
from wheelmend.testing.journal import Event, Kind
from wheelmend.testing.loading import AbsentModuleError
from wheelmend.testing.marks import NOTHING_TO_TEST, MissingPackageError

_IMPORT_OR_SKIP = re.compile(r"could not import '(\w+)")
# With these, pytest passes though a test did not run, or its result went unheard.
_UNHEARD = (
    "PytestCollectionWarning",
    "PytestReturnNotNoneWarning",
    "PytestUnhandledThreadExceptionWarning",
)


class EventRecorder:
    """Writes pytest's reports to the journal as events.

    Args:
        path: The journal file.
        root: The folder of the package under test.
        own: The names of that package's modules.
    """

    def __init__(self, path: Path, root: Path, own: Container[str]) -> None:
        self._path = path
        self._root = root
        self._own = own
        self.interrupted = False

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "both_sides: must pass on upstream too")

    def pytest_keyboard_interrupt(self) -> None:
        self.interrupted = True  # also by `pytest.exit`, whatever status it asks for

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        for item in items:
            kind = Kind.DESELECTED if item.config.option.keyword else Kind.SKIPPED
            event = Event(kind, item.nodeid.partition("::")[2], message="it was deselected")
            journal.append(self._path, event)

    def pytest_warning_recorded(
        self, warning_message: warnings.WarningMessage, nodeid: str
    ) -> None:
        if warning_message.category.__name__ in _UNHEARD:
            reason = str(warning_message.message).strip().splitlines()[0]
            event = Event(Kind.SKIPPED, nodeid.partition("::")[2], message=reason)
            journal.append(self._path, event)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped:
            journal.append(self._path, self._skip(Event(Kind.SKIPPED), report))

    def pytest_exception_interact(self, call: pytest.CallInfo[Any], report: Any) -> None:
        if report.when == "collect" and call.excinfo:
            error = call.excinfo.value
            if isinstance(error, pytest.Collector.CollectError):
                error = error.__cause__ or error
            journal.append(self._path, self._failure(Event(Kind.ERROR), error, report.longreprtext))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        journal.append(self._path, Event(Kind.RUNNING, nodeid.partition("::")[2]))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[Any]
    ) -> Generator[None, Any, None]:
        report = (yield).get_result()
        both_sides = item.get_closest_marker("both_sides") is not None
        event = Event(Kind.PASSED, item.nodeid.partition("::")[2], both_sides)
        if report.skipped:
            event = self._skip(event, report)
            if NOTHING_TO_TEST in event.message:
                return
        elif report.failed:
            in_body = call.when == "call" and call.excinfo is not None
            event = event._replace(kind=Kind.FAILED if in_body else Kind.ERROR)
            error = call.excinfo.value if call.excinfo else AssertionError(report.longreprtext)
            event = self._failure(event, error, report.longreprtext)
        elif call.when != "call":
            return
        journal.append(self._path, event)

    def _failure(self, event: Event, error: BaseException, details: str) -> Event:
        """Return the event for an error. It is MISSING if the check only lacks a package."""
        headline = f"{type(error).__name__}: {error}".strip().splitlines()[0]
        event = event._replace(message=headline, details=details)
        cause = _failed_import(error)
        if cause is None or not cause.name:
            return event
        missing = event._replace(kind=Kind.MISSING, package=cause.name)
        if isinstance(cause, MissingPackageError):
            return missing
        if isinstance(cause, AbsentModuleError) or cause.name in self._own:
            return event
        files = (Path(frame.filename) for frame in extract_tb(cause.__traceback__))
        if not any(self._root in file.parents for file in files):
            return missing
        if "." in cause.name:  # its package is installed, so the import is wrong
            return event
        # The package's own import may be the defect, or the patch's. The other side will show.
        kind = Kind.FAILED if event.kind is Kind.FAILED else Kind.MISSING
        return missing._replace(kind=kind, by_package=True)

    def _skip(self, event: Event, report: Any) -> Event:
        """Return the event for a skip. It is MISSING if `pytest.importorskip` caused it."""
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
        not_found = _IMPORT_OR_SKIP.search(reason)
        if not_found and not_found[1] not in self._own:
            return event._replace(kind=Kind.MISSING, message=reason, package=not_found[1])
        return event._replace(kind=Kind.SKIPPED, message=reason)


def _failed_import(error: BaseException | None) -> ModuleNotFoundError | None:
    """Return the failed import that caused an error, or None if there is none."""
    while error is not None and not isinstance(error, ModuleNotFoundError):
        if error.__cause__ is None and type(error) is ImportError:
            error = error.__context__
        else:
            error = error.__cause__
    return error
