"""Each patch and each edit has its own result, even when another one fails."""

import pickle

from tests.support.specs import FILE, as_files, edit, patch_toml, vendor_of
from wheelmend.editing.edit import Effect
from wheelmend.errors import ErrorKind
from wheelmend.patterns.document import Document
from wheelmend.planner.planning import plan, trace

FILES = as_files("x = 1\ny = 1\n")


def change(old, new):
    return edit("replace", match=old, code=new)


def test_steps_show_the_files_around_a_failure():
    failing = patch_toml(change("y = 1", "y = 2"), change("z = 1", "z = 2"))
    traced = trace(vendor_of(patch_toml(change("x = 1", "x = 2")), failing), "1.0", FILES)
    assert traced.plan.changes == {}
    assert traced.changes == as_files("x = 2\ny = 1\n")

    first, second = traced.steps.values()
    assert (first.before, first.after) == (FILES, traced.changes)
    assert second.before == second.after == traced.changes
    made, failed = second.edits
    assert (made.effect, made.error, made.paths) == (Effect.CHANGED, None, (FILE,))
    assert made.after == failed.before == as_files("x = 2\ny = 2\n")
    assert (failed.effect, failed.paths) == (None, ())
    assert second.result.problems == (failed.error,)


def test_a_file_between_two_edits_is_rendered_only_when_it_is_read():
    vendor = vendor_of(patch_toml(change("x = 1", "x = 2"), change("y = 1", "y = 2")))
    between = trace(vendor, "1.0", FILES).steps["fix_1"].edits[0].after
    document = between.changes[FILE]
    assert isinstance(document, Document)
    assert "source" not in vars(document)
    assert between[FILE] == b"x = 2\ny = 1\n"


def test_a_plan_is_plain_data():
    vendor = vendor_of(patch_toml(change("x = 1", "x = lost")))
    [problem] = pickle.loads(pickle.dumps(plan(vendor, "1.0", FILES))).patches[0].problems
    assert (problem.name, problem.spec_line) == ("lost", 4)


def test_an_undefined_name_is_blamed_on_the_edit_that_brought_it():
    first = patch_toml(change("x = 1", "x = 2"), change("y = 1", "y = lost"))
    second = patch_toml(change("x = 2", "x = 3\nz = gone"))
    traced = trace(vendor_of(first, second), "1.0", FILES)
    blamed = [
        (problem.kind, problem.name, problem.patch, problem.edit, problem.line)
        for result in traced.plan.patches
        for problem in result.problems
    ]
    assert blamed == [
        (ErrorKind.UNDEFINED_NAME, "lost", "fix_1", 2, 3),
        (ErrorKind.UNDEFINED_NAME, "gone", "fix_2", 1, 2),
    ]
    assert traced.changes == {}


def test_a_syntax_error_that_replaces_another_is_blamed_on_the_later_patch():
    first = patch_toml(edit("replace_text", match="x = 1", code="x = = 2", count=1))
    second = patch_toml(
        edit("replace_text", match="x = = 2\ny = 1", code="x = 2\ny = = 2", count=1)
    )
    results = plan(vendor_of(first, second), "1.0", FILES).patches
    assert [result.outcome for result in results] == ["applied", "failed"]


def test_a_warning_names_the_line_of_its_edit():
    vendor = vendor_of(
        patch_toml(edit("insert", after="y = 1", code="z = 1"), change("z = 1", "z = 2"))
    )
    [result] = plan(vendor, "1.0", FILES).patches
    assert result.warnings[0].startswith("acme/fix_1.toml:4: this patch would apply again")


def test_a_subset_reads_neither_an_invalid_patch_nor_a_known_one_again():
    vendor = vendor_of(patch_toml(change("x = 1", "x = 2")), "not TOML", "not TOML")
    valid = vendor.without(["fix_2", "fix_3"])
    [patch] = valid.patches
    assert valid.without(["fix_2"]).patches == (patch,)
