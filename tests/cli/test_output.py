"""Whatever is printed is safe in a CI log, fits a terminal, and survives any locale."""

import ast
import json
import shlex
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

import click
import pytest
from packaging.version import Version

import wheelmend.cli
from tests.support.checks import BROKEN
from tests.support.screen import use_screen
from tests.support.specs import edit, patch_toml, write_vendor
from tests.support.wheels import make_wheel
from wheelmend import InputError, Outcome, PatchResult, Plan
from wheelmend.checks.result import CheckResult, Verdict
from wheelmend.cli import markdown
from wheelmend.cli.documents import say_json
from wheelmend.cli.main import cli
from wheelmend.cli.output import say, say_table
from wheelmend.cli.progress import Terminal
from wheelmend.cli.report import error_text, say_error, say_outcomes


def wrong_call(text):
    with pytest.raises(SystemExit):
        cli(["list", text])


ONE_LINE = {
    "result": lambda text: say(f"Wrote {text}"),
    "note": lambda text: Terminal().note(text),
    "warning": lambda text: Terminal().warn(text),
    "place": lambda text: say_error(InputError("bad", where=text)),
    "problem": lambda text: say_error(InputError(text, where="a" * 120)),
    "hint": lambda text: say_error(InputError("bad", hint=text)),
    "first cell": lambda text: say_table([(text, "last")]),
    "last cell": lambda text: say_table([("first", text)]),
    "usage": wrong_call,
    "quoted": lambda text: markdown.say([error_text(InputError(text, hint=text))]),
}
SEVERAL_LINES = {
    "details": lambda text: say_error(InputError("bad", details=text)),
    "code block": lambda text: markdown.say([markdown.code_block(text)]),
    "json": say_json,
}
EVERY_WAY = ONE_LINE | SEVERAL_LINES


def printed_lines(capsys):
    return [line.lstrip() for line in "".join(capsys.readouterr()).splitlines()]


@pytest.mark.parametrize("way", ONE_LINE)
@pytest.mark.parametrize("line_break", ["\n", "\r", "\x85", "\u2028"], ids=ascii)
def test_a_line_break_in_a_name_starts_no_line(capsys, way, line_break):
    ONE_LINE[way](f"a.py{line_break}Built it")
    lines = printed_lines(capsys)
    assert any("Built it" in line for line in lines)
    assert not any(line.startswith("Built it") for line in lines)


@pytest.mark.parametrize("way", EVERY_WAY)
@pytest.mark.parametrize(
    "text", ["::error::x", "a\n  ::error::x", "a\n\t::error::x", "a ##[error]x"]
)
def test_nothing_is_a_command_to_a_ci_log(capsys, way, text):
    EVERY_WAY[way](text)
    lines = printed_lines(capsys)
    assert any("error" in line for line in lines)
    assert not any(line.startswith("::") or "##[" in line for line in lines)


def test_json_keeps_its_value(capsys):
    say_json(["###[error]", "\\##vso[a]"])
    assert json.loads(capsys.readouterr().out) == ["###[error]", "\\##vso[a]"]


def test_json_holds_a_result_with_all_that_is_in_it(capsys):
    @dataclass
    class Result:
        versions: Mapping[str, Version]
        paths: tuple[Path, ...]
        diff: bytes
        outcome: Outcome

    versions = MappingProxyType({"acme": Version("1.0")})
    say_json(Result(versions, (Path("a/\udcff"),), b"+\xff", Outcome.APPLIED))
    assert json.loads(capsys.readouterr().out) == {
        "versions": {"acme": "1.0"},
        "paths": ["a/\udcff"],
        "diff": "+\udcff",
        "outcome": "applied",
    }


def test_only_the_output_module_prints_text():
    printing = set()
    for path in Path(wheelmend.cli.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            called = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
            if called in ("print", "click.echo", "click.secho"):
                printing.add(path.name)
    assert printing == {"output.py", "documents.py"}


@pytest.mark.parametrize(
    "way", sorted({*ONE_LINE, "details"} - {"quoted", "problem", "first cell"})
)
def test_a_terminal_breaks_no_word(monkeypatch, way):
    screen = use_screen(monkeypatch)
    words = [f"some-hyphenated/word_{number}" for number in range(12)]
    EVERY_WAY[way](" ".join(words))
    assert max(map(len, screen.lines())) <= 80
    assert all(word in screen.getvalue() for word in words)


def test_a_log_is_not_wrapped(capsys):
    say("word " * 40)
    assert len(printed_lines(capsys)) == 1


COMMAND = [
    "wheelmend",
    "capture",
    "acme",
    "--edited",
    "my folder/" * 5,
    "--summary",
    "it's bad",
] * 2


@pytest.mark.parametrize(
    "template", ["  {}", "  next: Correct it, and run `{}` again."], ids=["alone", "in a sentence"]
)
def test_a_long_command_can_be_copied(monkeypatch, template):
    screen = use_screen(monkeypatch)
    say(template.format(shlex.join(COMMAND)))
    assert shlex.join(COMMAND) in screen.getvalue()


def test_a_short_command_stays_on_one_line(monkeypatch):
    screen = use_screen(monkeypatch)
    say(f"{'word ' * 13}`wheelmend pin acme --version 1.0`.")
    assert screen.lines()[1] == "`wheelmend pin acme --version 1.0`."


def test_a_last_cell_without_room_goes_below_its_row(monkeypatch):
    screen = use_screen(monkeypatch)
    say_table([("a" * 70, "word " * 5), ("b", "fits")])
    assert screen.lines() == ["a" * 70, f"   {' word' * 5}", f"{'b':72}fits"]


def test_a_tables_last_column_wraps_under_itself(monkeypatch):
    screen = use_screen(monkeypatch)
    say_table([("applied", "fix", "word " * 20)], indent="  ")
    assert screen.lines() == [f"  applied  fix {' word' * 13}", f"{'':15}{' word' * 7}"]


@pytest.mark.parametrize("verdict", list(Verdict))
def test_a_row_is_green_only_if_no_check_speaks_against_it(monkeypatch, verdict):
    screen = use_screen(monkeypatch)
    plan = Plan((PatchResult("fix", "It is wrong.", Outcome.APPLIED),), {})
    say_outcomes(plan, [CheckResult("fix", verdict, "summary")])
    colour = {"proven": "green", "no_check": "green", "not_run": "yellow"}.get(verdict.value, "red")
    assert click.style("applied", fg=colour) in screen.getvalue()
    assert screen.lines() == ["  applied  fix  summary"]


ASCII = "LC_ALL=C PYTHONUTF8=0 PYTHONCOERCECLOCALE=0"


@pytest.mark.parametrize(
    ("shell_line", "status", "words"),
    [
        ("PYTHONIOENCODING=latin-1 {wheelmend} list", 0, b"\\u6606"),
        (f"{ASCII} {{wheelmend}} list", 0, b"acme"),
        (f"{ASCII} {{wheelmend}} unpack acme --from {{wheel}} --out work", 2, b"PYTHONUTF8=1"),
        ("{wheelmend} diff acme --from {wheel} >&-", 0, b""),
        ("{wheelmend} diff acme --from missing.whl 2>&-", 2, b""),
        ("{wheelmend} list --json >/dev/full", 2, b"No space left"),
    ],
    ids=["latin-1", "ascii", "ascii file name", "no stdout", "no stderr", "full disk"],
)
def test_no_traceback(tmp_path, shell_line, status, words):
    fix = edit("replace", file="acme/__init__.py", match="41", code="42")
    write_vendor(tmp_path / "vendor_specs", patch_toml(fix).replace("A fix.", "昆仑"))
    wheel = make_wheel(tmp_path, BROKEN | {"acme/昆仑.txt": ""})
    line = shell_line.format(
        wheelmend=f"{shlex.quote(sys.executable)} -m wheelmend", wheel=wheel.name
    )
    done = subprocess.run(["sh", "-c", line], cwd=tmp_path, capture_output=True)
    assert b"Traceback" not in done.stderr
    assert done.returncode == status
    assert words in done.stdout + done.stderr
