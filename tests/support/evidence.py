"""What a patch makes of files, in one word."""

from tests.support.specs import as_files, patch_toml, undefined_in, vendor_of
from wheelmend.errors import ErrorKind
from wheelmend.planner.planning import plan

PROVEN = "proven"
UNPROVEN = "unproven"  # the patch fails, unless a check proves it
FAILED = "failed"


def planned(files, *patches, payloads=None, releases=None):
    """The plan of patches, each given as a list of edits."""
    head = undefined_in(files, *patches)
    vendor = vendor_of(*(patch_toml(*edits, head=head) for edits in patches), payloads=payloads)
    return plan(vendor, "1.0", as_files(files), releases=lambda other: as_files(releases[other]))


def verdict(files, *edits, **options):
    """One of the words above, or "applied"."""
    (result,) = planned(files, edits, **options).patches
    if {problem.kind for problem in result.problems} == {ErrorKind.UNPROVEN}:
        assert result.outcome == "failed"
        return UNPROVEN
    return PROVEN if result.outcome == "already_applied" else str(result.outcome)
