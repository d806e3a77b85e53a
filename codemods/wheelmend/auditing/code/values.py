"""What an expression can be known to stand for."""

from dataclasses import dataclass
from enum import Enum, auto

from wheelmend.analysis.packages import Module
from wheelmend.analysis.scopes import Scope


class Missing(Enum):
    """The answer that a module or a name is certainly not there."""

    MISSING = auto()


MISSING = Missing.MISSING


@dataclass(frozen=True)
class Class:
    scope: Scope


@dataclass(frozen=True)
class Instance:
    """An instance of a class, or of one of its subclasses."""

    scope: Scope


@dataclass(frozen=True)
class Function:
    """A function or a method.

    Attributes:
        scope: Its definition.
        is_bound: Whether Python passes the first argument.
        receiver: The class that it was looked up on, if a subclass may override it.
    """

    scope: Scope
    is_bound: bool = False
    receiver: Scope | None = None


Value = Module | Class | Instance | Function | None
"""None stands for a value that is unknown."""
