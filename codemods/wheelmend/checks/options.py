"""What the user chooses about a run of the checks."""

import math
import os
from dataclasses import dataclass

from wheelmend.errors import InputError

TIMEOUT_VARIABLE = "WHEELMEND_CHECK_TIMEOUT"
JOBS_VARIABLE = "WHEELMEND_CHECK_JOBS"
_DEFAULT_TIMEOUT = 300.0
_MOST_JOBS_BY_DEFAULT = 4  # A check that imports torch takes hundreds of megabytes.


@dataclass(frozen=True, kw_only=True)
class PytestOptions:
    """The options that are passed on to pytest, to work on a check.

    With any but `keyword`, the checks run one at a time and the reporter gets pytest's output.

    Attributes:
        keyword: Run only the tests whose names match this expression, as with `-k`.
        verbosity: How many times `-v` is given.
        show_output: Show what the tests print, as with `-s`.
        pdb: Start the debugger at each failure, on standard input and error, with no time limit.
    """

    keyword: str = ""
    verbosity: int = 0
    show_output: bool = False
    pdb: bool = False

    @property
    def is_watched(self) -> bool:
        return self.verbosity > 0 or self.show_output or self.pdb

    def arguments(self) -> list[str]:
        """Return the options as pytest's command line takes them."""
        arguments = [f"--verbosity={self.verbosity or -1}"]
        if self.keyword:
            arguments.append(f"-k={self.keyword}")
        if self.pdb:
            arguments.append("--pdb")
        return arguments


@dataclass(frozen=True, kw_only=True)
class CheckPolicy:
    """How the checks are run.

    Attributes:
        run: Whether to run them.
        required: Whether a check that cannot run is an error. If not, it is a warning.
        python: The interpreter that runs them. The default is the current one.
        offline: Whether pytest may not be downloaded for an old interpreter that has none.
        pytest: Which tests to run, and whether to watch or debug them.
    """

    run: bool = True
    required: bool = True
    python: str | None = None
    offline: bool = False
    pytest: PytestOptions = PytestOptions()


def timeout_setting() -> float:
    """Return the seconds that a check may take on one side."""
    text = os.environ.get(TIMEOUT_VARIABLE)
    try:
        seconds = float(text or _DEFAULT_TIMEOUT)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        what = f"{text!r} is not a number of seconds"
        raise InputError(what, where=TIMEOUT_VARIABLE, hint="Set it to one such as 600.")
    return seconds


def jobs_setting() -> int:
    """Return how many checks may run at a time."""
    text = os.environ.get(JOBS_VARIABLE)
    if not text:
        return min(os.cpu_count() or 1, _MOST_JOBS_BY_DEFAULT)
    if not text.isdecimal() or int(text) == 0:
        what = f"{text!r} is not a number of checks"
        raise InputError(what, where=JOBS_VARIABLE, hint="Set it to 1 or more.")
    return int(text)
