"""Adds new patches to a series, each on top of the last, and gives each its `depends_on`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile

from packaging.version import Version

from wheelmend.capturing.base import changing_steps
from wheelmend.capturing.changes import Changes, changes_between
from wheelmend.capturing.dependencies import dependencies_of
from wheelmend.capturing.patch import CapturedPatch, Options, draft_patch, replay, require_sound
from wheelmend.capturing.patch_text import toml_value
from wheelmend.errors import InputError, PatchError, SpecError, concerning
from wheelmend.formats.versions import covers, parse_specifier
from wheelmend.planner.series import Series
from wheelmend.spec.update import PatchEditor


@dataclass
class NewPatches:
    """The patches that one `capture` or `import` adds.

    Attributes:
        series: The release after the earlier patches, and after those added so far.
            After `finish`, they are in the order of a build.
        first: The `before_build` edits of some new patches. The release was built with them.
    """

    series: Series
    options: Options
    first: Mapping[str, CapturedPatch] = field(default_factory=dict)
    _added: dict[str, CapturedPatch] = field(default_factory=dict)

    def add(self, patch_id: str, about: Mapping[str, str], changes: Changes) -> None:
        """Capture changes to the files of `series` as a patch with these top-level keys."""
        patch = draft_patch(
            patch_id,
            about,
            self.series.files,
            changes,
            self.options,
            before_build=self.series.release.is_project,
            first=self.first.get(patch_id, CapturedPatch()),
        )
        self.series = replay(patch_id, patch, self.series)
        self._added[patch_id] = patch

    def finish(self) -> dict[str, CapturedPatch]:
        """Return the patches with their `depends_on`. Raise unless a build gives the same files.

        A build goes by name, so a patch may overtake one that it does not need. If that changes
        a file, as when both append to one list, it is made to depend on that patch too.
        """
        must_follow = {
            name: set(self.first.get(name, CapturedPatch()).depends_on) for name in self._added
        }
        if self.series.release.is_project:  # their other edits may yet change the order
            everywhere = set(self.series.files.changes)
            must_follow = {name: self._earlier_in(everywhere, name) for name in self._added}
        while True:
            depends_on = dependencies_of(must_follow, self.series)
            patches = {
                name: _depending_on(depends_on[name], self._added[name]) for name in depends_on
            }
            built = self._build(patches)
            wrong = self._wrong_paths(built)
            overtaken = {name: self._overtaken_by(name, built, wrong) for name in patches}
            if not any(overtaken.values()):
                break
            for name, earlier in overtaken.items():
                must_follow[name] |= earlier
        require_sound(built)
        if wrong:
            raise PatchError(
                "together, the patches do not give the edited files, so nothing was written",
                details="\n".join(sorted(wrong)),
                hint="Capture the changes to these files as one patch.",
            )
        self.series = built
        return patches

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
        build_order = list(built.steps)
        return self._earlier_in(paths, patch_id) & {*build_order[build_order.index(patch_id) :]}

    def _earlier_in(self, paths: set[str], patch_id: str) -> set[str]:
        """Return the patches that changed one of these files before this one did."""
        steps = self.series.steps
        shared = paths.intersection(steps[patch_id].result.paths)
        earlier = takewhile(lambda name: name != patch_id, steps)
        return {name for name in earlier if shared.intersection(steps[name].result.paths)}


def _depending_on(patch_ids: list[str], patch: CapturedPatch) -> CapturedPatch:
    if not patch_ids:
        return patch
    editor = PatchEditor(patch.data)
    editor.set_key("depends_on", toml_value(patch_ids))
    return replace(patch, data=editor.to_bytes(), depends_on=tuple(patch_ids))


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
    keys = {"versions": f"=={version.public}"}
    if version.local:
        # The kind of build, not this very one: else +corex.4 would pass over a patch of +corex.3.
        kind = re.match(r"(?!g?[0-9a-f]{7})[a-z]+", version.local)
        keys["local"] = f"{kind[0] if kind else ''}*"
    return keys
