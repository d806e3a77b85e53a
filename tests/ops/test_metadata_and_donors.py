"""Requirements, backports and transformers."""

import pytest

from tests.support.specs import FILE, edit, refusal, run

METADATA = "acme-1.0.dist-info/METADATA"
HEAD = "Name: acme\nLicense: two\n  lines \xe9\n"
BODY = "\nRequires-Dist: torch==1 is only prose here\n"


def requirements_after(lines, change):
    def metadata(lines):
        return HEAD + "".join(f"Requires-Dist: {line}\n" for line in lines) + BODY

    result, files = run({METADATA: metadata(lines)}, change)
    assert result.outcome == "applied", result.problems
    text = files[METADATA].decode()
    assert text.startswith(HEAD)
    assert text.endswith(BODY)
    return [
        line.removeprefix("Requires-Dist: ") for line in text[len(HEAD) : -len(BODY)].splitlines()
    ]


PINS = ["Torch[opt] (==2.1)", "torch==2.0; extra == 'Old_GPU'", "torchao==1"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (edit("remove_requirement", name="TORCH"), PINS[1:]),
        (edit("remove_requirement", name="torch", extra="old-gpu"), [PINS[0], PINS[2]]),
        (edit("remove_requirement", name="torch", extra="*"), PINS[2:]),
        (edit("change_requirement", name="torch", to="torch>=2"), ["torch[opt]>=2", *PINS[1:]]),
        (
            edit("change_requirement", name="torch", extra="old-gpu", to="torch; os_name == 'nt'"),
            [PINS[0], 'torch; os_name == "nt" and extra == "old-gpu"', PINS[2]],
        ),
        (
            edit("add_requirement", requirement="a[b]>1; extra == 'npu'"),
            [*PINS, 'a[b]>1; extra == "npu"', "Provides-Extra: npu"],
        ),
    ],
)
def test_only_the_named_header_lines_change(change, expected):
    assert requirements_after(PINS, change) == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (edit("remove_requirement", name="blak"), "Did you mean `black`?"),
        (edit("change_requirement", name="mock", to="mock>1"), "Check `extra`"),
        (edit("add_requirement", requirement="black>24"), "Use `change_requirement`"),
    ],
)
def test_a_requirement_that_is_not_as_expected_fails(change, message):
    files = {METADATA: "Name: acme\nRequires-Dist: black\nRequires-Dist: mock; extra == 'dev'\n"}
    assert message in refusal(files, change)


RELEASES = {"2.0": {FILE: "def f():\n    return 2\n", "acme/new.py": "NEW = 1\n"}}


def test_backport_of_a_file():
    change = edit("backport", from_version="2.0", file="acme/moved.py", from_file="acme/new.py")
    assert run({}, change, releases=RELEASES)[1] == {"acme/moved.py": b"NEW = 1\n"}


def test_backport_takes_the_place_of_a_definition_only_when_told_to():
    source, keys = (
        "x = 1\n\n# Ours.\ndef f(): return 1\n",
        {"from_version": "2.0", "definition": "f"},
    )
    assert "overwrite = true" in refusal(source, edit("backport", **keys), releases=RELEASES)
    _, files = run(source, edit("backport", overwrite=True, **keys), releases=RELEASES)
    assert files[FILE] == b"x = 1\n\n# Ours.\ndef f():\n    return 2\n"


def test_backport_names_the_release_that_lacks_the_code():
    change = edit("backport", from_version="2.0", definition="g")
    assert "release 2.0, acme/core.py, g: there is no class or function `g`" in refusal(
        "", change, releases=RELEASES
    )


def transformer(body, base="cst.CSTTransformer"):
    imports = "import libcst as cst\nfrom libcst import codemod\n"
    return {
        "t.py": f"{imports}class T({base}):\n"
        f"    def leave_Integer(self, old, new):\n        {body}\n"
    }


@pytest.mark.parametrize("base", ["cst.CSTTransformer", "codemod.VisitorBasedCodemodCommand"])
def test_a_transformer_sees_only_its_scope(base):
    change = edit("transform", transformer="t.py:T", scope="f")
    _, files = run(
        "x = 1\ndef f(): return 1\n", change, payloads=transformer("return cst.Integer('2')", base)
    )
    assert files[FILE] == b"x = 1\ndef f(): return 2\n"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return new", "changed nothing"),
        ("return 1 / 0", "raised ZeroDivisionError at line 5 of t.py"),
        ("return cst.Name('y')", "leaves `y` undefined"),
    ],
)
def test_a_transformer_is_held_to_the_same_rules(body, message):
    assert message in refusal(
        "x = 1\n", edit("transform", transformer="t.py:T"), payloads=transformer(body)
    )
