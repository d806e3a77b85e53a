"""A terminal of 80 columns that records what is written to it."""

import io

import click


class Screen(io.StringIO):
    def isatty(self):
        return True

    def lines(self):
        """The lines that are not empty, without colours."""
        return [line for line in click.unstyle(self.getvalue()).splitlines() if line.strip()]


def use_screen(monkeypatch):
    """Send standard output and error to a new Screen. Call it in a test's body."""
    screen = Screen()
    monkeypatch.setattr("sys.stdout", screen)
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "xterm")
    return screen
