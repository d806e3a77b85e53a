"""`diff`: shows what `build` would change."""

from wheelmend.formats.diffs.writer import write_diff
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.request import Source
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.job import PatchJob, with_upstream


def diff(vendor: Vendor, source: Source = Source(), *, reporter: Reporter = SILENT) -> bytes:
    """Return the patches' changes as a unified diff against the unzipped upstream wheel.

    Args:
        vendor: The patches, from `load_vendor`.
        source: Where to get the package. The default is the vendor's default release.
        reporter: Receives progress and warnings.

    Raises:
        PatchError: A patch does not fit.
        NothingToFixError: No patch applies to this release.
        InputError: The source cannot be used.
        SpecError: The vendor's files are invalid.
    """

    def render(job: PatchJob) -> bytes:
        plan = job.plan()
        job.wheel.verify()
        return write_diff(
            job.wheel,
            plan.changes,
            was_executable=job.wheel.is_executable,
            executable=plan.executable,
        )

    return with_upstream(vendor, source, reporter, render)
