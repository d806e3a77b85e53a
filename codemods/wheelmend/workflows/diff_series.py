"""Turns diffs into changes to a release, for `import` and `capture --diff`.

With a project as the source, the changes to its build come first. A diff that does not fit can be
finished by hand, in a work folder.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path

from packaging.version import Version

from wheelmend.capturing.adding import NewPatches
from wheelmend.capturing.base import applied, digests_of
from wheelmend.capturing.changes import Changes, changes_between, require_no_markers, selected
from wheelmend.capturing.diffs import Diff, MisfitError, changes_in_diff, fits
from wheelmend.capturing.patch import CapturedPatch, Options
from wheelmend.capturing.placing import placed_in_wheel, split_off_build
from wheelmend.editing.overlay import Overlay
from wheelmend.errors import ErrorKind, InputError, PatchError, concerning
from wheelmend.planner.release import Release
from wheelmend.planner.series import Series
from wheelmend.sources.index.releases import Index
from wheelmend.sources.reading import ReleaseReader
from wheelmend.sources.request import Source
from wheelmend.sources.resolve import open_project
from wheelmend.sources.target import Target
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.reader import Wheel
from wheelmend.workflows.release import open_backports, open_release
from wheelmend.workflows.unpacked_folder import changes_in_folder, read_manifest, write_unpacked

_NEARBY_RELEASES = 4  # on each side
_NOT_BY_HAND = (
    "--work cannot hold the files that a build reads: make the diff again from this project."
)


@dataclass
class DiffSeries:
    """Some diffs, and the release that they are for.

    Attributes:
        diffs: After `open`, they have the wheel's paths, and only the files that are left to do.
        first: After `open`, the `before_build` edits of each diff that has some, by its id.
        prefix: The package's folder in the repository, if the user named it.
        work: The folder for conflicts, if the user named one.
    """

    diffs: Sequence[Diff]
    vendor: Vendor
    source: Source
    options: Options
    prefix: str | None
    work: str | os.PathLike[str] | None
    first: dict[str, CapturedPatch] = field(default_factory=dict)

    @contextmanager
    def open(self, *, may_edit_build: bool = True) -> Iterator[Release[Wheel]]:
        """Yield the release. A project is built with the diffs' changes to its build."""
        vendor = self.vendor
        if not self.source.version and not self.source.origin:
            self.source = replace(self.source, version=vendor.settings.default_version)
        if self.source.version or self.source.origin:
            self._capture_changes_to_build(may_edit_build)
        for patch_id, patch in self.first.items():
            vendor = patch.added_to(vendor, patch_id)
        with open_release(vendor, self.source, self.options.reporter) as release:
            yield release

    def place_in(self, files: Overlay) -> None:
        """Work out where the diffs' files lie among these. Raise if the user must say."""
        self.diffs = placed_in_wheel(self.diffs, files, self.prefix, self.options.selection)
        if not self.first and not any(diff.files for diff in self.diffs):
            raise PatchError(
                "the wheel gets none of the files that the diff changes",
                kind=ErrorKind.NO_SUCH_FILE,
                hint="Check the vendor and --version. --prefix says where the package lies.",
            )

    def changes(self, diff: Diff, files: Overlay, series: Series) -> Changes:
        """Return the changes that a diff makes to the files, or that the user made of it.

        `series` has the patches that gave those files, but for any whitespace that they ignore.
        """
        try:
            return changes_in_diff(diff.files, files, self.options.reporter)
        except MisfitError as error:
            wheel = series.release.files
            assert isinstance(wheel, Wheel)
            held = {**digests_of(series), diff.id: _digest_of(diff)}
            folder = Path(self.work, diff.id) if self.work else None
            if folder and folder.exists():
                return self._resolved(folder, wheel, held, files)
            if folder:
                write_unpacked(folder, wheel, error.files, self.source, held)
                way_on = f"Resolve the conflicts in {folder}, and run this command again."
            else:
                way_on = (
                    "To finish it by hand, add --work DIR: that folder gets the files, "
                    "with the rest of the diff applied and conflict markers."
                )
            nearby = self._nearby_release(diff, wheel.version)
            error.hint = " ".join(filter(None, [error.hint, nearby, way_on]))
            raise

    def _capture_changes_to_build(self, is_allowed: bool) -> None:
        vendor, source, reporter = self.vendor, self.source, self.options.reporter
        with (
            Index(offline=source.offline, reporter=reporter) as index,
            open_backports(vendor, index) as backports,
            open_project(vendor.package, source, vendor.pins, index, reporter) as found,
        ):
            if found is None:
                return
            project = Release(*found, backports, is_project=True)
            new = NewPatches(applied(vendor, project), self.options)
            early, self.diffs = split_off_build(
                self.diffs, new.series.files, self.prefix, self.options.selection
            )
            about = {"summary": "Changes the build.", "versions": f"=={project.version.public}"}
            for diff in early:
                with concerning(diff.label):
                    if diff.files and not is_allowed:
                        raise InputError(
                            f"--amend cannot change {diff.files[0].path}, which the build reads",
                            hint="Capture the diff as a new patch, or edit the patch file.",
                        )
                    try:
                        changes = changes_in_diff(diff.files, new.series.files, reporter)
                    except MisfitError as error:
                        error.hint = f"{error.hint} {_NOT_BY_HAND}".strip()
                        raise
                    if changes.files:
                        new.add(diff.id, about, changes)
            self.first = new.finish()

    def _resolved(
        self, folder: Path, wheel: Wheel, held: dict[str, str], files: Overlay
    ) -> Changes:
        """Return the changes to the files that the user has made in a work folder."""
        manifest = read_manifest(folder)
        if manifest is None or manifest.patches != held:
            raise InputError(
                "this folder was made for another diff, or on top of other patches",
                where=str(folder),
                hint="Give --work a new folder, and copy your resolved files into that.",
            )
        self.options.reporter.note(f"Taking the files in {folder}")
        edited = changes_in_folder(folder, manifest, wheel, Path(self.vendor.folder)).over(wheel)
        changes = changes_between(files, edited, [*edited.changes, *files.changes])
        changes = selected(changes, files, self.options.selection)
        with concerning(str(folder)):
            require_no_markers(changes, files)
        return changes

    def _nearby_release(self, last: Diff, version: Version) -> str:
        """Return a sentence on the nearest release that fits the diffs up to this one."""
        if self.source.origin:  # the index may not know this package, and need not learn its name
            return "If it was made for another release, give that with --version or --from."
        diffs = self.diffs[: self.diffs.index(last) + 1]
        files = [replace(file, commit=n) for n, diff in enumerate(diffs) for file in diff.files]
        package, target = (
            self.vendor.package,
            Target(self.source.python_version, self.source.platform),
        )
        with (
            suppress(InputError),
            Index(offline=self.source.offline) as index,
            ReleaseReader(index, package, target) as reader,
        ):
            versions = index.versions(package, target)
            here = sum(other < version for other in versions)
            rows = sorted(range(len(versions)), key=lambda row: abs(row - here))
            nearby = [
                versions[row]
                for row in rows[: 2 * _NEARBY_RELEASES + 1]
                if versions[row] != version
            ]
            for other in nearby:
                self.options.reporter.note(f"Trying the diff on {other}")
                with suppress(InputError), reader.open(other) as release:
                    if fits(files, Overlay(release)):
                        return (
                            f"It fits {other}: give --version {other}, and then move the patches "
                            "with `wheelmend rebase`."
                        )
            if nearby:
                return f"It fits no release from {min(nearby)} to {max(nearby)} either."
        return ""


def _digest_of(diff: Diff) -> str:
    return sha256(repr(diff.files).encode()).hexdigest()
