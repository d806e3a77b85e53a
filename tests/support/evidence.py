"""What a patch makes of files in both spec formats, in one word."""

from tests.support.specs import as_files, patch_toml, undefined_in, vendor_of
from wheelmend.errors import ErrorKind
from wheelmend.planner.planning import plan

PROVEN = "proven"
LIKELY = "unproven, but already applied in format 1"
UNPROVEN = "unproven, and failed in format 1 too"
FAILED = "failed"


def planned(files, *patches, spec_format=2, payloads=None, releases=None):
    """The plan of patches, each given as a list of edits."""
    head = undefined_in(files, *patches)
    payloads = {"vendor.toml": f'format = {spec_format}\npackage = "acme"\n', **(payloads or {})}
    vendor = vendor_of(*(patch_toml(*edits, head=head) for edits in patches), payloads=payloads)
    return plan(vendor, "1.0", as_files(files), releases=lambda one: as_files(releases[one]))


def verdict(files, *edits, **options):
    """One of the words above, or "applied"."""
    (old,) = planned(files, edits, spec_format=1, **options).patches
    (new,) = planned(files, edits, spec_format=2, **options).patches
    if {problem.kind for problem in new.problems} == {ErrorKind.UNPROVEN}:
        return LIKELY if old.outcome == "already_applied" else UNPROVEN
    assert old.outcome == new.outcome
    return PROVEN if new.outcome == "already_applied" else str(new.outcome)
