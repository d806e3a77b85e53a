"""Writes the wheel that replaces upstream's."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.formats.protected import is_reserved
from wheelmend.planner.result import Plan
from wheelmend.progress import SILENT, Reporter
from wheelmend.wheels.advice import install_warnings
from wheelmend.wheels.changes import planned_changes, with_consequences
from wheelmend.wheels.contents import Contents, large_paths
from wheelmend.wheels.limits import MIB
from wheelmend.wheels.publish import CONSTRAINTS, publish
from wheelmend.wheels.reader import Wheel
from wheelmend.wheels.staging import staging_folder, writing_to
from wheelmend.wheels.versions import digest_of, mended_name
from wheelmend.wheels.zip.writer import ZipWriter

Approve = Callable[[Path], None]


@dataclass(frozen=True)
class MendedWheel:
    """A published wheel, the older ones that it replaced, and the file that pins it."""

    path: Path
    version: Version
    removed: tuple[Path, ...]
    constraints: Path


class MendedWriter:
    """Copies upstream's large files in the background, while the caller is still planning.

    Leaving the `with` block without `finish` leaves nothing behind. The wheel's bytes do not
    depend on how far the copying got.
    """

    def __init__(self, upstream: Wheel, out: Path, *, reporter: Reporter = SILENT) -> None:
        self._upstream = upstream
        self._out = out
        self._reporter = reporter
        self._may_copy = threading.Event()
        self._stop = threading.Event()

    def __enter__(self) -> "MendedWriter":
        if any(is_reserved(path, self._upstream.dist_info) for path in self._upstream):
            raise InputError(
                "this wheel holds changes by wheelmend that have not been undone",
                where=self._upstream.filename,
                hint="Start from upstream's own wheel.",
            )
        with ExitStack() as stack:
            self._partial = stack.enter_context(staging_folder(self._out)) / "partial"
            with writing_to(self._out):
                self._file = self._partial.open("wb", buffering=MIB)
            stack.callback(self._abandon_file)
            self._zip = ZipWriter(self._file)
            pool = stack.enter_context(ThreadPoolExecutor(1, "wheelmend-copy"))
            stack.callback(self._may_copy.set)
            stack.callback(self._stop.set)
            # On two cores, a copy beside the hash would take the planner's core.
            if self._upstream.verification:
                self._upstream.verification.file.when_done(self._may_copy.set)
            self._head_start = pool.submit(self._copy_leading_files)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def finish(
        self,
        plan: Plan,
        *,
        revision: int = 1,
        keep_version: bool = False,
        approve: Approve | None = None,
    ) -> MendedWheel:
        """Complete the wheel and publish it. `approve` can prevent that by raising an error."""
        upstream = self._upstream
        self._may_copy.set()
        try:
            changes = planned_changes(upstream, plan)
            digest = digest_of(upstream, changes, plan.source_changes)
            name = mended_name(
                upstream.wheel_name, digest, revision=revision, keep_version=keep_version
            )
            contents = Contents(upstream, with_consequences(upstream, changes, name), name)
            with writing_to(self._out):
                self._head_start.result()
                contents.write(self._zip, plan)
                self._zip.finish()
                self._file.close()
                staged = self._partial.rename(self._partial.with_name(str(name)))
        except InputError:
            upstream.verify()  # a wrong hash is the better diagnosis
            raise
        upstream.verify()
        metadata = f"{upstream.dist_info}/METADATA"
        for warning in install_warnings(upstream, plan.changes.get(metadata) or upstream[metadata]):
            self._reporter.warn(warning)
        if approve:
            approve(staged)
        removed = publish(staged, self._out, self._reporter)
        return MendedWheel(self._out / staged.name, name.version, removed, self._out / CONSTRAINTS)

    def _copy_leading_files(self) -> None:
        self._may_copy.wait()
        for path in large_paths(self._upstream):
            if self._stop.is_set():
                return
            member = self._upstream.members[path]
            self._zip.copy(path, self._upstream.archive, member, executable=member.executable)

    def _abandon_file(self) -> None:
        with suppress(OSError):  # on a full disk, closing fails to flush once more
            self._file.close()


def write_mended(
    upstream: Wheel,
    plan: Plan,
    out: Path,
    *,
    revision: int = 1,
    keep_version: bool = False,
    approve: Approve | None = None,
    reporter: Reporter = SILENT,
) -> MendedWheel:
    """Publish upstream's wheel with the plan's changes in `out`, or raise and publish nothing.

    `approve` gets the finished wheel, under its real name in a temporary folder.
    """
    with MendedWriter(upstream, out, reporter=reporter) as writer:
        return writer.finish(plan, revision=revision, keep_version=keep_version, approve=approve)
