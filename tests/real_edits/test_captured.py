"""The same edits, made in the files and captured."""

from collections import ChainMap

import pytest

from tests.real_edits.test_real_edits import CASES, looks_fixed, release
from tests.support.capturing import patch_making, replayed
from wheelmend.capturing.changes import Changes
from wheelmend.planner.planning import plan

pytestmark = pytest.mark.releases


@pytest.mark.parametrize("case", CASES, ids=str)
def test_is_structural_and_does_what_the_written_spec_does_on_each_release(case):
    written = case.load()
    with release(written, case.version) as files:
        edited = plan(written, case.version, files).changes
        patch = patch_making(Changes(edited), files, case.version)
        assert looks_fixed(replayed(patch, ChainMap(edited, files)))
    assert patch.structural == len(patch.edits)
    for version in (*case.also, *case.fixed_in):
        with release(written, version) as files:
            assert replayed(patch, files).changes == plan(written, version, files).changes
