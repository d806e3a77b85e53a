"""`diff`: what `build` would change."""

from wheelmend.formats.diffs.writer import write_diff
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.request import Source
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.job import PatchJob, with_upstream


def diff(vendor: Vendor, source: Source = Source(), *, reporter: Reporter = SILENT) -> bytes:
    """The patches' changes as a unified diff against upstream's unzipped wheel."""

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
