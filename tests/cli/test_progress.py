"""Progress is shown only for slow work, and a bar fits its terminal."""

import pytest

from tests.support.screen import use_screen
from wheelmend import Reporter
from wheelmend.cli import progress
from wheelmend.cli.progress import Terminal


def work(monkeypatch, *, items, seconds_each, total):
    now = 0
    monkeypatch.setattr(progress, "monotonic", lambda: now)
    with Terminal().counted_work("Capturing files", total) as advance:
        for _ in range(items):
            now += seconds_each
            advance()


def test_quick_work_shows_nothing(monkeypatch):
    screen = use_screen(monkeypatch)
    work(monkeypatch, items=9, seconds_each=0.1, total=9)
    assert screen.getvalue() == ""


@pytest.mark.parametrize(("total", "suffix"), [(30, " of 30"), (None, "")])
def test_a_log_gets_a_line_now_and_then(monkeypatch, capsys, total, suffix):
    work(monkeypatch, items=30, seconds_each=1, total=total)
    lines = capsys.readouterr().err.splitlines()
    assert lines == [f"Capturing files: {done}{suffix}" for done in (1, 11, 21)]


def test_a_terminal_gets_a_bar_that_counts_every_item(monkeypatch):
    screen = use_screen(monkeypatch)
    work(monkeypatch, items=30, seconds_each=0.25, total=30)
    assert "30/30" in screen.lines()[-1]


def test_a_download_with_a_long_name_fits_one_line(monkeypatch):
    screen = use_screen(monkeypatch)
    name = "vllm_ascend-0.11.0rc1-cp311-cp311-manylinux_2_24_aarch64.manylinux_2_28_aarch64.whl"
    with Terminal().transfer(f"Downloading {name}", 438_200_000) as advance:
        advance(219_100_000)
    last = screen.lines()[-1]
    assert len(last) <= 80
    assert last.startswith("Downloading vllm_ascend-0.11.0rc1")
    assert "219.1/438.2 MB" in last
    assert "━" * 5 in last


def test_a_reporter_that_only_takes_warnings_accepts_counted_work():
    class Warnings(Reporter, list):
        def warn(self, message):
            self.append(message)

    reporter = Warnings()
    with reporter.counted_work("Capturing files", 1) as advance:
        advance()
    assert reporter == []
