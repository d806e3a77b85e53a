"""`depends_on`: the order of patches, and what a patch makes of the outcome of another."""

import pytest

from tests.support.specs import FILE, VENDOR_TOML, as_files, edit, patch_toml
from wheelmend import InputError, SpecError, Vendor, hotfix, plan


def change(old, new, *depends_on):
    replacement = edit("replace", match=f"x = {old}", code=f"x = {new}")
    return patch_toml(replacement, head=f"depends_on = {list(depends_on)}")


def vendor_with(**patches):
    files = {f"{name}.toml": patch for name, patch in patches.items()}
    return Vendor("acme", as_files({"vendor.toml": VENDOR_TOML, **files}))


def ids(vendor):
    return [patch.id for patch in vendor.patches]


def test_only_the_patch_that_waits_is_moved():
    vendor = vendor_with(a=change(3, 4, "c"), b=change(1, 2), c=change(2, 3), d=change(4, 5))
    assert ids(vendor) == ["b", "c", "a", "d"]
    assert plan(vendor, "1.0", as_files("x = 1\n")).changes == {FILE: b"x = 5\n"}
    assert ids(vendor.without(["c"])) == ["b", "a", "d"]


def test_only_keeps_indirect_dependencies():
    vendor = vendor_with(a=change(3, 4, "c"), b=change(1, 2), c=change(2, 3, "d"), d=change(4, 5))
    assert ids(vendor.only(["a"])) == ["d", "c", "a"]
    with pytest.raises(InputError, match="no patch `e`"):
        vendor.only(["e"])


def test_a_dependency_that_is_left_out_may_be_invalid():
    assert ids(vendor_with(a=change(1, 2, "b"), b="not TOML").without(["b"])) == ["a"]


@pytest.mark.parametrize(
    ("needed", "message"),
    [("secnod", "Did you mean `second`"), ("first", "first -> first"), ("second", "a cycle")],
)
def test_a_wrong_id_is_an_error_at_its_line(needed, message):
    with pytest.raises(SpecError, match=message) as raised:
        ids(vendor_with(first=change(1, 2, needed), second=change(2, 3, "first")))
    assert (raised.value.spec_file, raised.value.spec_line) == ("acme/first.toml", 3)


def test_a_patch_is_not_tried_after_its_dependency_failed():
    vendor = vendor_with(a=change(0, 1), b=change(1, 2, "a"))
    _, second = plan(vendor, "1.0", as_files("y = 7\n")).patches
    assert [problem.kind for problem in second.problems] == ["dependency_failed"]


def test_a_patch_fails_if_its_dependency_is_only_for_newer_releases():
    vendor = vendor_with(a=change(0, 1).replace(">=1", ">=2"), b=change(1, 2, "a"))
    (problem,) = plan(vendor, "1.0", as_files("x = 1\n")).patches[1].problems
    assert (problem.kind, problem.key) == ("dependency_failed", "depends_on")
    assert "depends on a, which is not for 1.0" in problem.what


def test_hotfix_does_not_skip_what_another_patch_needs():
    with pytest.raises(InputError, match="Add --skip b"):
        hotfix(vendor_with(a=change(0, 1), b=change(1, 2, "a")), "unused", skip=["a"])
