from hashlib import sha256

import pytest

from tests.support.capturing import captured, edits_of, replayed
from tests.support.specs import as_files
from wheelmend.capturing import patch as patch_module
from wheelmend.capturing.patch_text import patch_text
from wheelmend.errors import InputError, NothingToFixError, PatchError
from wheelmend.spec.toml import read_toml

METADATA, ENTRY_POINTS = "acme-1.dist-info/METADATA", "acme-1.dist-info/entry_points.txt"


def metadata(*headers, version="1"):
    return {METADATA: "\n".join(["Name: acme", f"Version: {version}", *headers, "", "Read me.\n"])}


def requires(*requirements):
    return metadata(*(f"Requires-Dist: {one}" for one in requirements))


@pytest.mark.parametrize(
    ("old", "new", "edits"),
    [
        (
            ["torch==2.9", "six"],
            ["torch >= 2", "six"],
            [{"op": "change_requirement", "name": "torch", "to": "torch>=2"}],
        ),
        (
            ["torch", "six"],
            ["numpy", "torch", "six"],
            [{"op": "add_requirement", "requirement": "numpy"}],
        ),
        (
            ["black", "black; extra == 'dev'"],
            ["black; extra == 'dev'"],
            [{"op": "remove_requirement", "name": "black"}],
        ),
        (
            ["a==1; extra == 'dev'"],
            ["a; extra == 'dev'"],
            [{"op": "change_requirement", "name": "a", "extra": "dev", "to": "a"}],
        ),
        (
            ["a; os_name == 'nt'"],
            ["a"],
            [
                {"op": "remove_requirement", "name": "a"},
                {"op": "add_requirement", "requirement": "a"},
            ],
        ),
    ],
)
def test_requirements(old, new, edits):
    assert edits_of(requires(*old), requires(*new)) == edits


def test_other_headers_are_text_in_any_release_and_the_version_stays():
    old = metadata("Summary: Slow things", "Requires-Python: <3.12")
    new = metadata("Summary: Fast things", "Requires-Python: >=3.10", version="1+mine")
    patch = captured(old, new)
    assert [edit["op"] for edit in patch.edits] == ["set_requires_python", "replace_text"]
    assert patch.reworded == (METADATA,)
    assert patch.edits[1]["file"] == "*.dist-info/METADATA"
    assert replayed(patch, as_files(old)).changes == as_files(
        {METADATA: new[METADATA].replace("+mine", "")}
    )


def test_requirements_in_another_order_are_no_change():
    with pytest.raises(NothingToFixError):
        captured(requires("a", "b"), requires("b", "a"))


def test_entry_points():
    old = {**metadata(), ENTRY_POINTS: "[console_scripts]\na = acme:a\nb = acme:b\n"}
    new = {**metadata(), ENTRY_POINTS: "[console_scripts]\na=acme:a\n[acme.plugins]\nc = acme.c\n"}
    assert edits_of(old, new) == [
        {"op": "remove_entry_point", "group": "console_scripts", "name": "b"},
        {"op": "set_entry_point", "group": "acme.plugins", "name": "c", "value": "acme.c"},
    ]


def test_new_deleted_binary_and_text_files():
    old = {
        "acme/gone.py": "",
        "acme/k.bin": b"\0\1",
        "acme/t.json": '{\n  "warps": 8888,\n  "b": 1\n}\n',
    }
    new = {
        "acme/run.sh": "true\n",
        "acme/k.bin": b"\0\2",
        "acme/t.json": '{\n  "warps": 4,\n  "b": 1\n}\n',
    }
    patch = captured(old, new, executable={"acme/run.sh": True})
    assert patch.edits == (
        {"op": "delete_file", "file": "acme/gone.py", "sha256": sha256(b"").hexdigest()},
        {
            "op": "put_file",
            "file": "acme/k.bin",
            "source": "files/fix_1/acme/k.bin",
            "replaces": sha256(b"\0\1").hexdigest(),
        },
        {
            "op": "put_file",
            "file": "acme/run.sh",
            "source": "files/fix_1/acme/run.sh",
            "executable": True,
        },
        {
            "op": "replace_text",
            "file": "acme/t.json",
            "nested_in": ["{"],
            "match": '  "warps": 8888,',
            "code": '  "warps": 4,',
            "whole_lines": True,
        },
    )
    assert patch.fallbacks.keys() == {*old, *new}


def test_a_file_takes_the_place_of_a_folder():
    patch = captured({"acme/data/a.txt": "a"}, {"acme/data": "b"})
    assert [edit["op"] for edit in patch.edits] == ["delete_file", "put_file"]


def test_other_line_endings_need_the_whole_file():
    patch = captured(b"x = 1\n", b"x = 2\r\n")
    assert "line endings" in patch.fallbacks["acme/core.py"]


@pytest.mark.parametrize(
    "code",
    [
        "'''",
        "\"\"\"\n'''\n",
        "a\\n\"'",
        "\n\nx'",
        "\x00\x1b\x7f\n",
        "a\rb\r\n",
        '"\n[[edit]]\nop = "x',
        "é\t\u2028",
    ],
)
def test_any_text_is_read_back_as_it_was_written(code):
    edit = {"op": "replace_text", "code": code}
    assert read_toml(patch_text({"summary": code}, [edit]).encode()) == {
        "summary": code,
        "edit": [edit],
    }


def test_code_is_written_as_it_looks():
    edit = {"op": "insert", "after": 'x = "a"', "code": 'if x:\n    print("\\n")\n'}
    assert patch_text({}, [edit]).splitlines()[3:] == [
        "after = 'x = \"a\"'",
        "code = '''",
        "if x:",
        '    print("\\n")',
        "'''",
    ]


def test_an_edit_is_captured_only_without_the_compiled_module_that_hides_it():
    old, compiled = {"acme/core.py": "limit = 1\n"}, {"acme/core.abi3.so": b"\x7fELF"}
    new = {"acme/core.py": "limit = 2\n"}
    with pytest.raises(InputError, match="Delete that file too"):
        captured(old | compiled, new | compiled)
    assert [edit["op"] for edit in captured(old | compiled, new).edits] == [
        "delete_file",
        "replace",
    ]


def test_an_error_in_the_edited_file_names_its_path():
    with pytest.raises(InputError) as raised:
        captured({"acme/core.py": "limit = 1\n"}, {"acme/core.py": "limit = (\n"})
    assert raised.value.path == "acme/core.py"


@pytest.mark.parametrize("files", [1, 5])
def test_a_patch_whose_text_says_something_else_is_refused(files, monkeypatch):
    def garbled(about, edits):
        return patch_text(about, edits).replace("limit = 2", "limit = 3", 1)

    old = {f"acme/m{number}.py": "limit = 1\n" for number in range(files)}
    new = dict.fromkeys(old, "limit = 2\n")
    assert len(captured(old, new).edits) == files
    monkeypatch.setattr(patch_module, "patch_text", garbled)
    with pytest.raises(PatchError, match="does not give the edited files") as raised:
        captured(old, new)
    assert raised.value.details == "acme/m0.py"
