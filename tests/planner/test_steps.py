"""Each patch and each edit has its own result, even when another one fails."""

import pickle

from packaging.version import Version

from tests.support.specs import FILE, as_files, edit, patch_toml, vendor_of
from wheelmend.editing.edit import Effect
from wheelmend.errors import ErrorKind
from wheelmend.planner.planning import plan
from wheelmend.planner.release import Release
from wheelmend.planner.series import Series

FILES = as_files("x = 1\ny = 1\n")


def change(old, new):
    return edit("replace", match=old, code=new)


def started(vendor):
    return Series.start(vendor, Release(Version("1.0"), FILES))


def test_steps_show_the_files_around_a_failure():
    failing = patch_toml(change("y = 1", "y = 2"), change("z = 1", "z = 2"))
    traced = started(vendor_of(patch_toml(change("x = 1", "x = 2")), failing)).apply_all()
    assert traced.finish().changes == {}
    assert traced.changes == as_files("x = 2\ny = 1\n")

    first, second = traced.steps.values()
    assert (first.before, first.after) == (FILES, traced.changes)
    assert second.before == second.after == traced.changes
    made, failed = second.edits
    assert (made.effect, made.error, made.paths) == (Effect.CHANGED, None, (FILE,))
    assert made.after == failed.before == as_files("x = 2\ny = 2\n")
    assert (failed.effect, failed.paths) == (None, ())
    assert second.result.problems == (failed.error,)


def test_applying_a_patch_leaves_the_earlier_series_as_it_was():
    vendor = vendor_of(patch_toml(change("x = 1", "x = 2")), patch_toml(change("y = 1", "y = 2")))
    start = started(vendor)
    first, second = (start.apply(patch)[0] for patch in vendor.patches)
    assert (dict(start.files), dict(start.steps)) == (FILES, {})
    assert first.files.changes == as_files("x = 2\ny = 1\n")
    assert second.files.changes == as_files("x = 1\ny = 2\n")


def test_a_plan_is_plain_data():
    vendor = vendor_of(patch_toml(change("x = 1", "x = lost")))
    [problem] = pickle.loads(pickle.dumps(plan(vendor, "1.0", FILES))).patches[0].problems
    assert (problem.name, problem.spec_line) == ("lost", 4)


def test_an_undefined_name_is_blamed_on_the_edit_that_brought_it():
    first = patch_toml(change("x = 1", "x = 2"), change("y = 1", "y = lost"))
    second = patch_toml(change("x = 2", "x = 3\nz = gone"))
    refused = plan(vendor_of(first, second), "1.0", FILES)
    blamed = [
        (problem.kind, problem.name, problem.patch, problem.edit, problem.line)
        for result in refused.patches
        for problem in result.problems
    ]
    assert blamed == [
        (ErrorKind.UNDEFINED_NAME, "lost", "fix_1", 2, 3),
        (ErrorKind.UNDEFINED_NAME, "gone", "fix_2", 1, 2),
    ]
    assert refused.changes == {}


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
