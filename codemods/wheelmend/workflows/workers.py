"""Spreads slow, pure work over the processor's cores.

The workers are plain subprocesses. A fork could copy a lock that another thread holds, and
`multiprocessing` would run the caller's main module again.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Generic, TypeAlias, TypeVar, cast

from wheelmend.progress import Reporter
from wheelmend.tuning import tune_interpreter

Item = TypeVar("Item")
Result = TypeVar("Result")
Worker: TypeAlias = "subprocess.Popen[bytes]"

_MOST_PROCESSES = 4  # with the caller's own; each needs 70 MB or more
_START_DELAY = 0.3  # seconds; shorter work is over before a worker has imported its modules
_ITEMS_WORTH_NO_DELAY = 12
_READY = b"ready\n"
_WORKER_CODE = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order, as the builtin `map` does.

    This process takes items too, and it repeats any item that fails in a worker. So errors are
    raised here, and the results are the same if no worker can start.

    Args:
        function: A function without side effects, defined at the top level of a module.
        items: Its arguments. They and the results must be picklable.
    """
    tasks = [_Task[Item, Result](item) for item in items]
    pool = _Pool(function, deque(tasks))
    try:
        pool.start(min(_most_workers(), len(tasks) - 1))
        for task in tasks:
            while not task.ended.is_set() and (waiting := pool.next_task()):
                waiting.run(function)
            task.ended.wait()
            if not task.results:
                task.run(function)
            yield task.results.pop()
    finally:
        pool.stop()


def counted_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    reporter: Reporter,
    label: str,
) -> list[Result]:
    """Return the results of `parallel_map`, and report its progress under this label."""
    results = []
    with reporter.counted_work(label, len(items)) as advance:
        for result in parallel_map(function, items):
            results.append(result)
            advance()
    return results


def serve() -> None:
    """Be a worker: read a function, then answer each item, until the input ends."""
    tune_interpreter()
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    function = pickle.load(requests)
    answers.write(_READY)
    answers.flush()
    with suppress(EOFError):
        while True:
            _send(answers, function(pickle.load(requests)))


@dataclass
class _Task(Generic[Item, Result]):
    """One item. If it has ended and `results` is empty, its worker failed."""

    item: Item
    results: list[Result] = field(default_factory=list)
    ended: threading.Event = field(default_factory=threading.Event)

    def run(self, function: Callable[[Item], Result]) -> None:
        try:
            self.results.append(function(self.item))
        finally:
            self.ended.set()


class _Pool(Generic[Item, Result]):
    """The workers of one `parallel_map`, each with a thread that gives it the waiting tasks."""

    def __init__(
        self,
        function: Callable[[Item], Result],
        waiting: deque[_Task[Item, Result]],
    ) -> None:
        self._function = function
        self._waiting = waiting
        self._threads: list[threading.Thread] = []
        self._workers: list[Worker] = []
        self._stopped = threading.Event()
        self._starting = threading.Lock()

    def start(self, count: int) -> None:
        """Start this many workers. If there are few tasks, they start after a delay."""
        for _ in range(count):
            thread = threading.Thread(target=self._run_worker, name="wheelmend-worker", daemon=True)
            thread.start()
            self._threads.append(thread)

    def stop(self) -> None:
        """End the workers, whatever they are doing."""
        with self._starting:
            self._stopped.set()
        for worker in self._workers:
            worker.kill()
        for thread in self._threads:
            thread.join()

    def next_task(self) -> _Task[Item, Result] | None:
        """Take the first task that nobody has taken, if there is one."""
        try:
            return self._waiting.popleft()
        except IndexError:
            return None

    def _run_worker(self) -> None:
        """Start one worker, and give it tasks until none is left or it fails."""
        if len(self._waiting) < _ITEMS_WORTH_NO_DELAY:
            self._stopped.wait(_START_DELAY)
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            with self._starting:
                if self._stopped.is_set() or not self._waiting:
                    return
                worker = _start_worker()
                self._workers.append(worker)
            with worker:
                self._give_tasks(cast(IO[bytes], worker.stdin), cast(IO[bytes], worker.stdout))

    def _give_tasks(self, requests: IO[bytes], answers: IO[bytes]) -> None:
        """Send the function, and then one task at a time."""

        def ask(item: Item) -> Result:
            _send(requests, item)
            return cast(Result, pickle.load(answers))

        _send(requests, self._function)
        if answers.readline() != _READY:  # it has failed, or a `.pth` file prints something
            return
        while task := self.next_task():
            task.run(ask)


def _start_worker() -> Worker:
    return subprocess.Popen(
        [sys.executable, "-c", _WORKER_CODE, *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def _most_workers() -> int:
    return min(_usable_cores(), _MOST_PROCESSES) - 1


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))  # One call, because a thread waits for the GIL after each.
    pipe.flush()


def _usable_cores() -> int:
    """Return the number of cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
