"""Adds new patches to a series, each on top of the last, and gives each its `depends_on`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from packaging.version import Version

from wheelmend.capturing.base import changing_steps
from wheelmend.capturing.changes import Changes, changes_between
from wheelmend.capturing.dependencies import dependencies_of
from wheelmend.capturing.patch import CapturedPatch, draft_patch, replay
from wheelmend.capturing.patch_text import toml_value
from wheelmend.capturing.python_file import MapFiles
from wheelmend.errors import InputError, PatchError, SpecError, concerning
from wheelmend.formats.versions import covers, parse_specifier
from wheelmend.planner.series import Series
from wheelmend.planner.verdict import FailedPlanError, require_no_failure
from wheelmend.progress import Reporter
from wheelmend.spec.update import PatchEditor


@dataclass
class NewPatches:
    """The patches that one `capture` or `import` adds.

    Attributes:
        series: The release after the earlier patches, and after those added so far.
    """

    series: Series
    reporter: Reporter
    map_files: MapFiles = map
    _added: dict[str, CapturedPatch] = field(default_factory=dict)

    def add(self, patch_id: str, about: Mapping[str, str], changes: Changes) -> None:
        """Capture changes to the files of `series` as a patch with these top-level keys."""
        patch = draft_patch(patch_id, about, self.series.files, changes, self.map_files)
        self.series = replay(patch_id, patch, self.series)
        self._added[patch_id] = patch
        warn_of_allowed_names(patch, self.reporter)

    def finish(self) -> dict[str, CapturedPatch]:
        """Return the patches with their `depends_on`. Raise unless a build gives the same files.

        A build goes by name, so a patch may overtake one that it does not need. If that changes
        a file, as when both append to one list, it is made to depend on that patch too.
        """
        must_follow: dict[str, set[str]] = {name: set() for name in self._added}
        while True:
            depends_on = dependencies_of(must_follow, self.series)
            patches = {
                name: _depending_on(depends_on[name], self._added[name]) for name in depends_on
            }
            built = self._build(patches)
            wrong = self._wrong_paths(built)
            overtaken = {name: self._overtaken_by(name, built, wrong) for name in patches}
            if not any(overtaken.values()):
                _require_sound(built, wrong)
                return patches
            for name, earlier in overtaken.items():
                must_follow[name] |= earlier

    def _build(self, patches: Mapping[str, CapturedPatch]) -> Series:
        """Return the release as a build will leave it once these patches are written."""
        if len(self.series.steps) == 1:  # a lone patch has just been applied in that way
            return self.series
        vendor = self.series.vendor
        for name, patch in patches.items():
            vendor = patch.added_to(vendor, name)
        return Series.start(vendor, self.series.release).apply_all()

    def _wrong_paths(self, built: Series) -> set[str]:
        """Return the files that the build gets wrong, or that a patch no longer changes."""
        wanted = self.series.files
        paths = [*wanted.changes, *built.files.changes]
        wrong = set(changes_between(wanted, built.files, paths).files)
        for name, step in changing_steps(self.series).items():
            wrong |= set(step.result.paths) - set(built.steps[name].result.paths)
        return wrong

    def _overtaken_by(self, patch_id: str, built: Series, paths: set[str]) -> set[str]:
        """Return the patches that changed these files before this one, and are built after it."""
        steps, build_order = self.series.steps, list(built.steps)
        earlier = list(steps)[: list(steps).index(patch_id)]
        shared = paths.intersection(steps[patch_id].result.paths)
        overtaken = set(earlier).intersection(build_order[build_order.index(patch_id) :])
        return {name for name in overtaken if shared.intersection(steps[name].result.paths)}


def _depending_on(patch_ids: list[str], patch: CapturedPatch) -> CapturedPatch:
    if not patch_ids:
        return patch
    editor = PatchEditor(patch.data)
    editor.set_key("depends_on", toml_value(patch_ids))
    return replace(patch, data=editor.to_bytes(), depends_on=tuple(patch_ids))


def _require_sound(built: Series, wrong_paths: Collection[str]) -> None:
    try:
        require_no_failure(built.finish(), built.vendor, built.release.version)
    except FailedPlanError as error:
        error.what = "the patches do not build together, so nothing was written"
        error.is_of_draft = True
        raise
    if wrong_paths:
        raise PatchError(
            "together, the patches do not give the edited files, so nothing was written",
            details="\n".join(sorted(wrong_paths)),
            hint="Capture the changes to these files as one patch.",
        )


def warn_of_allowed_names(patch: CapturedPatch, reporter: Reporter) -> None:
    """Warn of each name that would fail the patch if the patch did not allow it."""
    for name in patch.undefined:
        reporter.warn(
            f"The edit leaves `{name}` undefined, which fails when that code runs. The patch "
            "lists it in `allow_undefined`. It is better to import or define it, "
            "and capture again with --force."
        )
    for name in patch.redefined:
        reporter.warn(
            f"The edit shadows `{name}` or defines it again. The patch lists it in "
            "`allow_redefined`. If you did not mean that, choose another name, "
            "and capture again with --force."
        )


def check_range(versions: str | None, version: Version | None = None) -> None:
    """Raise if `--versions` is not a range, or leaves out the release once that is known."""
    if versions is None:
        return
    with concerning("--versions"):
        if not parse_specifier(versions):
            raise SpecError("the range is empty", hint='Write one such as ">=2.1,<3".')
        if version and not covers(versions, version):
            what = f"`{versions}` leaves out {version}, the release that is being captured"
            raise InputError(what, hint="Give a range that includes it.")


def range_keys(versions: str | None, version: Version) -> dict[str, str]:
    """Return the keys that say which releases a patch covers. By default it is this one alone."""
    if versions is not None:
        return {"versions": versions}
    return {"versions": f"=={version.public}"} | ({"local": version.local} if version.local else {})
