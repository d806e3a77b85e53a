"""An object that can take the place of any module, class, function or tensor."""

from __future__ import annotations

from types import FunctionType
from typing import Any
from unittest.mock import MagicMock

_DECORATED = (type, FunctionType, property, classmethod, staticmethod)


class StandIn(MagicMock):
    """A `MagicMock` that also works as a base class, as a decorator and in `isinstance`.

    It records its calls (`call_args`, `assert_called_once_with`), and takes `MagicMock`'s
    arguments.

    Args:
        side_effect: A function to run on each call, such as the replacement for a kernel.
        return_value: What a call returns. By default, another stand-in.
        name: The name in error messages.
    """

    _class: type | None = None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        result = super().__call__(*args, **kwargs)
        decorates = len(args) == 1 and issubclass(type(args[0]), _DECORATED)
        return args[0] if decorates and isinstance(result, StandIn) else result

    def __mro_entries__(self, _bases: object) -> tuple[type, ...]:
        return (self._as_class(),)

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, self._as_class())

    def __subclasscheck__(self, subclass: type) -> bool:
        return issubclass(subclass, self._as_class())

    def _as_class(self) -> type:
        """Return the class that is used when this object is a base class.

        It has no attributes. A class that invented them would hide a real `AttributeError`.
        """
        if self._class is None:
            methods = {
                "__init__": _ignore,
                "__init_subclass__": classmethod(_ignore),
                "__class_getitem__": classmethod(lambda cls, _parameters: cls),
            }
            self._class = type(self._mock_name or "StandIn", (), methods)
        return self._class


def _ignore(*_args: object, **_kwargs: object) -> None:
    pass
