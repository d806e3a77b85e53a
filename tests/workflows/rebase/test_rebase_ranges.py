"""A range comes to cover the new release, and no other that is known."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from wheelmend.formats.versions import covers
from wheelmend.workflows.rebase.ranges import Limits, covers_any_from, starting_at

KNOWN = list(
    map(
        Version,
        [
            "0.9",
            "1.0rc1",
            "1.0",
            "1.0.post1",
            "1.0.1",
            "1.1rc1",
            "1.1",
            "1.1.1",
            "1.2",
            "2.0rc1",
            "2.0",
        ],
    )
)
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
]
releases = st.sampled_from(KNOWN)


def covered(versions):
    return {version for version in KNOWN if covers(versions, version)}


@given(st.sampled_from(RANGES), releases)
def test_a_wider_range_gains_only_the_target(versions, target):
    limits = Limits(min(covered(versions)), target, KNOWN)
    assert covered(limits.including(versions)) == covered(versions) | {target}


@given(st.lists(releases, min_size=2, max_size=2, unique=True), st.booleans())
def test_an_edit_and_its_successor_divide_the_releases(pair, is_in_a_gap):
    base, target = pair
    limits = Limits(base, target, KNOWN, is_in_a_gap=is_in_a_gap)
    old, new = covered(limits.excluding("")), covered(limits.for_successor(""))
    assert (base in old, target in new) == (True, True)
    assert sorted([*old, *new]) == KNOWN


@given(st.sampled_from(RANGES), releases)
def test_dropping_older_releases_keeps_the_later_ones(versions, first):
    later = {version for version in covered(versions) if version >= first}
    if later:
        assert covers_any_from(versions, first)
        assert covered(starting_at(versions, first)) == later


@pytest.mark.parametrize(
    ("versions", "target", "expected"),
    [
        ("==1.1.1", "1.2", ">=1.1.1,<=1.2"),
        (">=1.0,<=1.0.1", "1.2", ">=1.0,<=1.2,!=1.1.*"),
        (">= 1.0", "1.2", ">= 1.0"),
    ],
)
def test_ranges_are_written_plainly(versions, target, expected):
    assert Limits(Version("1.0"), Version(target), KNOWN).including(versions) == expected
