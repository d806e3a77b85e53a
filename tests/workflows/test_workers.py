"""`parallel_map` gives what `map` gives, whatever happens to its workers."""

import os
import sys
import time
from pathlib import Path

import pytest

from wheelmend.workflows import workers
from wheelmend.workflows.workers import parallel_map


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(workers, "_usable_cores", lambda: 2)
    monkeypatch.setattr(workers, "_START_DELAY", 0)


def work(item):
    """Return the item's number and this process. The caller waits until a worker has an item."""
    number, caller, sign, in_worker = item
    if os.getpid() != caller:
        Path(sign).write_text(str(os.getpid()))
        if in_worker == "exit":
            os._exit(1)
        if in_worker == "raise":
            raise ValueError(number)
    deadline = time.monotonic() + 60
    while not Path(sign).exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    return number, os.getpid()


def items(tmp_path, in_worker):
    return [(number, os.getpid(), str(tmp_path / "sign"), in_worker) for number in range(6)]


def test_two_processes_share_the_items_and_the_worker_ends(tmp_path):
    numbers, processes = zip(*parallel_map(work, items(tmp_path, "return")), strict=True)
    assert numbers == (0, 1, 2, 3, 4, 5)
    (worker,) = set(processes) - {os.getpid()}
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


@pytest.mark.parametrize("in_worker", ["exit", "raise"])
def test_the_caller_repeats_an_item_that_failed_in_a_worker(tmp_path, in_worker):
    results = list(parallel_map(work, items(tmp_path, in_worker)))
    assert results == [(number, os.getpid()) for number in range(6)]
    assert (tmp_path / "sign").exists()


def test_the_caller_does_everything_if_no_worker_can_start(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    assert list(parallel_map(time.sleep, [0.05, 0.05])) == [None, None]


def test_an_error_is_raised_in_the_caller():
    with pytest.raises(ValueError, match="two"):
        list(parallel_map(int, ["1", "two", "3"]))
