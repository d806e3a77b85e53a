"""What an edit that finds nothing tells its author to do."""

import pytest

from tests.support.evidence import planned
from tests.support.specs import edit
from wheelmend.editing.metadata import example_entry_points, example_metadata

SOURCE = """
    import triton
    from hub import cached, fetch

    def start(path):
        check_driver()
        log("starting")
        load(path)
        load(path, dtype=half)

    def stop(): ...
"""
FILES = {
    "acme/core.py": SOURCE,
    "acme/tests/conftest.py": "",
    **example_entry_points("[console_scripts]\nbench = b:main\n"),
    **example_metadata("Requires-Dist: black", 'Requires-Dist: pytest; extra == "dev"'),
}
OTHER_WORK = edit("insert", at="end", code="done()")


def remove_argument(item):
    return edit("remove_item", part="arguments", match="load($$$)", item=item)


def remove_script(name, group="console_scripts"):
    return edit("remove_entry_point", group=group, name=name)


TYPOS = {
    "a call": (edit("delete", match="check_drvier()"), "check_driver"),
    "a string": (edit("delete", match="log('startng')"), "starting"),
    "a definition": (edit("delete", match="def stpo($$$): $$$"), "stop"),
    "a replaced call": (edit("replace", match="check_drvier()", code="a()"), "check_driver"),
    "an emptied call": (edit("replace", match="check_drvier()", code=""), "check_driver"),
    "a keyword": (remove_argument("dtpye"), "dtype"),
    "a whole argument": (remove_argument("dtype=hlaf"), "dtype"),
    "a name": (edit("remove_import", match="from hub import cahced"), "from hub import cached"),
    "a module": (edit("remove_import", match="from hbu import cached"), "from hub import cached"),
    "a plain import": (edit("remove_import", match="import tirton"), "import triton"),
    "a file": (edit("delete_file", file="acme/croe.py"), "acme/core.py"),
    "a suffix": (edit("delete_file", file="acme/core.pyy"), "acme/core.py"),
    "a folder": (edit("delete_file", file="acme/tets"), "acme/tests"),
    "a glob": (edit("delete_file", file="acme/tets/*.py"), "acme/tests/*.py"),
    "a path without its package": (edit("delete_file", file="core.py"), "acme/core.py"),
    "a requirement": (edit("remove_requirement", name="balck"), "black"),
    "an entry point": (remove_script("bnech"), "bench"),
    "a group": (remove_script("bench", group="console_script"), "console_scripts"),
}
ABSENT = {
    "a statement": edit("delete", match="check_licence(path)"),
    "an argument": remove_argument("device"),
    "an import": edit("remove_import", match="from hub import model_info"),
    "a file": edit("delete_file", file="acme/legacy.py"),
    "a requirement": edit("remove_requirement", name="numpy"),
    "an entry point": remove_script("serve"),
}


def hint_for(*edits):
    (result,) = planned(FILES, edits).patches
    assert result.outcome == "failed"
    (problem,) = result.problems
    return problem.hint


@pytest.mark.parametrize("others", [[], [OTHER_WORK]], ids=["alone", "beside other work"])
@pytest.mark.parametrize(("change", "meant"), TYPOS.values(), ids=TYPOS)
def test_a_typo_gets_its_correction_and_no_way_to_hide_it(change, meant, others):
    hint = hint_for(change, *others)
    assert hint.startswith(f"Did you mean `{meant}")
    assert "missing_ok" not in hint


@pytest.mark.parametrize("others", [[], [OTHER_WORK]], ids=["alone", "beside other work"])
@pytest.mark.parametrize("change", ABSENT.values(), ids=ABSENT)
def test_what_is_plainly_absent_gets_missing_ok(change, others):
    hint = hint_for(change, *others)
    assert "`missing_ok = true`" in hint
    assert "Did you mean" not in hint


def test_a_requirement_of_an_extra_is_not_taken_for_absent():
    hint = hint_for(edit("remove_requirement", name="pytest"))
    assert hint.startswith("Check `extra`.")
    assert "missing_ok" not in hint


def test_an_edits_own_result_is_not_offered_as_its_match():
    assert "Did you mean" not in hint_for(edit("replace", match="log_($A)", code="log($A)"))
