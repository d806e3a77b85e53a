"""Editing a patch file in place changes only what was asked for."""

import pytest

from wheelmend.spec.toml import read_toml
from wheelmend.spec.update import PatchEditor

HEADER = """\
# Why.
summary = 'A fix.'
versions = "==1.0"  # tried
"""
FIRST = """
# The first.
[[edit]]
op = "insert"  # here
code = '''
[[edit]]
# no comment'''
"""
SECOND = """
# The second.
[[edit]]
op = "delete"
file = [
  "a.py",  # old
]
"""
PATCH = HEADER + FIRST + SECOND
NEW = '[[edit]]\nop = "move"\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_keys_and_edits_are_added_and_all_else_stays(encoding, newline):
    editor = PatchEditor(PATCH.replace("\n", newline).encode(encoding))
    editor.set_key("versions", '">=1.0"')
    editor.set_key("depends_on", '["a"]')
    editor.set_key("versions", '"<2"', edit=1)
    editor.add_edits(NEW, after=1)
    header = HEADER.replace("==1.0", ">=1.0") + 'depends_on = ["a"]\n'
    first = FIRST.replace("here\n", 'here\nversions = "<2"\n')
    expected = f"{header}{first}\n{NEW}{SECOND}"
    assert editor.to_bytes() == expected.replace("\n", newline).encode(encoding)


@pytest.mark.parametrize(("number", "left"), [(1, SECOND), (2, FIRST)])
def test_a_removed_edit_takes_its_comment_along(number, left):
    editor = PatchEditor(PATCH.encode())
    editor.remove_edit(number)
    assert editor.to_bytes().decode() == HEADER + left


def test_a_replaced_edit_leaves_its_comments():
    editor = PatchEditor(PATCH.rstrip().encode())
    editor.replace_edit(1, NEW)
    editor.remove_key("file", edit=2)
    editor.add_edits(NEW)
    second = SECOND.partition("file")[0]
    assert editor.to_bytes().decode() == f"{HEADER}\n# The first.\n# here\n{NEW}{second}\n{NEW}"


def test_an_inline_list_of_edits_becomes_tables_only_if_something_changes():
    data = f'{HEADER}edit = [{{ op = "delete" }}]\nstatus = "pending"'.encode()
    editor = PatchEditor(data)
    assert editor.to_bytes() == data
    editor.set_key("versions", '"<2"', edit=1)
    assert read_toml(editor.to_bytes()) == read_toml(data) | {
        "edit": [{"op": "delete", "versions": "<2"}]
    }


def test_an_inline_list_of_edits_keeps_its_comments():
    editor = PatchEditor(f'{HEADER}edit = [\n  {{ op = "#" }},  # why\n]  # all\n'.encode())
    editor.set_key("versions", '"<2"', edit=1)
    assert editor.to_bytes().decode().startswith(f"{HEADER}# why\n# all\n\n[[edit]]")
