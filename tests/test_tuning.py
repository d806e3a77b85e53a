"""The interpreter's settings change no behaviour."""

import subprocess
import sys

TWO_ALIKE = """
from dataclasses import FrozenInstanceError, dataclass
from wheelmend.tuning import tune_interpreter

tune_interpreter()

@dataclass(frozen=True)
class One:
    size: int = 1

@dataclass(frozen=True)
class Two:
    size: str = "2"

print(One(), Two(), One(3) == One(3), One(3) == Two(3), Two.__init__.__qualname__)
print(One.__init__.__annotations__["size"] is int, Two.__init__.__annotations__["size"] is str)
try:
    Two().other = 1
except FrozenInstanceError:
    print("frozen")
"""


def test_dataclasses_with_the_same_fields_stay_apart():
    output = subprocess.check_output([sys.executable, "-c", TWO_ALIKE], text=True)

    assert output.splitlines() == [
        "One(size=1) Two(size='2') True False Two.__init__",
        "True True",
        "frozen",
    ]
