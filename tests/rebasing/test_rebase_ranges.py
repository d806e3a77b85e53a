"""A range comes to cover the new release, and no other that is known."""

from itertools import permutations

import pytest
from packaging.version import Version

from wheelmend.formats.versions import covers
from wheelmend.rebasing.ranges import Limits, covers_any_from, starting_at

RELEASES = "0.9 1.0rc1 1.0 1.0.post1 1.0.1 1.1rc1 1.1 1.1.1 1.2 2.0rc1 2.0"
KNOWN = [Version(release) for release in RELEASES.split()]
RANGES = [
    "==1.0",
    "==1.0.*",
    "~=1.1.0",
    ">=1.0,<1.1",
    ">1.0,<=1.2",
    ">=1.0,!=1.1.*",
    ">=1,!=1.2",
    "<2",
    "==2.0rc1",
    ("==1.0", ">=1.1,<1.2"),
]


def covered(versions):
    return {version for version in KNOWN if covers(versions, version)}


@pytest.mark.parametrize("versions", RANGES)
def test_a_wider_range_gains_only_the_target(versions):
    for target in KNOWN:
        limits = Limits(min(covered(versions)), target, KNOWN)
        assert covered(limits.including(versions)) == covered(versions) | {target}


@pytest.mark.parametrize("is_in_a_gap", [False, True])
def test_an_edit_and_its_successor_divide_the_releases(is_in_a_gap):
    for base, target in permutations(KNOWN, 2):
        limits = Limits(base, target, KNOWN, is_in_a_gap=is_in_a_gap)
        old, new = covered(limits.excluding("")), covered(limits.for_successor(""))
        assert (base in old, target in new) == (True, True)
        assert sorted([*old, *new]) == KNOWN


@pytest.mark.parametrize("versions", RANGES)
def test_dropping_older_releases_keeps_the_later_ones(versions):
    for first in KNOWN[: KNOWN.index(max(covered(versions))) + 1]:
        later = {version for version in covered(versions) if version >= first}
        assert covers_any_from(versions, first)
        assert covered(starting_at(versions, first)) == later, first


@pytest.mark.parametrize(
    ("versions", "target", "expected"),
    [
        ("==1.1.1", "1.2", ">=1.1.1,<=1.2"),
        (">=1.0,<=1.0.1", "1.2", (">=1.0,<=1.0.1", "==1.2")),
        (("==0.9", "==1.1.1"), "1.2", ("==0.9", ">=1.1.1,<=1.2")),
        ("==1.2", "1.0", ("==1.0", "==1.2")),
        (">= 1.0", "1.2", ">= 1.0"),
    ],
)
def test_ranges_are_written_plainly(versions, target, expected):
    assert Limits(Version("1.0"), Version(target), KNOWN).including(versions) == expected
