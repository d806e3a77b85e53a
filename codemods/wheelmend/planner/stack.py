"""Runs code on a large stack. LibCST recurses once per `elif`, operand or chained call."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from typing import TypeVar

T = TypeVar("T")

_STACK_BYTES = 128 * 2**20  # address space; only the pages that are used become memory
_RECURSION_LIMIT = 30_000
# Both settings belong to the whole process, and the work is bound to the GIL anyway.
_one_at_a_time = threading.Lock()
_inside = threading.local()


def on_a_deep_stack(work: Callable[[], T]) -> T:
    """Run `work` in a thread that can recurse as deeply as any file that Python compiles."""
    if getattr(_inside, "already", False):
        return work()
    outcome: Future[T] = Future()

    def run() -> None:
        _inside.already = True
        try:
            outcome.set_result(work())
        except BaseException as error:  # noqa: BLE001 (raised again in the caller's thread)
            outcome.set_exception(error)

    with _one_at_a_time:
        limit, size = sys.getrecursionlimit(), threading.stack_size(_STACK_BYTES)
        sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
        try:
            in_context = partial(copy_context().run, run)
            threading.Thread(target=in_context, name="wheelmend-plan", daemon=True).start()
        finally:
            threading.stack_size(size)
        outcome.exception()  # an interrupt here leaves the limit high, as the thread still needs it
        sys.setrecursionlimit(limit)
    return outcome.result()
