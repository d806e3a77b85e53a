"""`diff --mail`: writes each patch as a mail that `git am` makes a commit of."""

import posixpath
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from email.utils import quote

from wheelmend.errors import NothingToFixError
from wheelmend.formats.diffs.mailbox import write_mail
from wheelmend.formats.diffs.writer import write_diff
from wheelmend.formats.paths import installed_path, repository_root
from wheelmend.planner.result import Plan
from wheelmend.planner.steps import PatchStep
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.request import Source
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.diff import plan_unchecked
from wheelmend.workflows.release import open_release

_NO_AUTHOR = "Unknown author <unknown@example.invalid>"


@dataclass(frozen=True)
class Mail:
    """One patch, as `git format-patch` would write it.

    Attributes:
        patch: The id of the patch.
        files: The files that it changes, by their path in upstream's repository.
        content: The whole mail.
    """

    patch: str
    files: tuple[str, ...]
    content: bytes


@dataclass(frozen=True)
class Mailbox:
    """The result of `diff_as_mail`.

    Attributes:
        mails: A mail for each patch that changes the package's files, in the order of application.
        left_out: The changed files that no mail holds, by the id of their patch. These are the
            wheel's metadata and data folders, and the files that are edited before the build.
    """

    mails: tuple[Mail, ...]
    left_out: dict[str, tuple[str, ...]]

    @property
    def content(self) -> bytes:
        """All the mails, as one file for `git am`."""
        return b"".join(mail.content for mail in self.mails)


def diff_as_mail(
    vendor: Vendor,
    source: Source = Source(),
    *,
    prefix: str = "",
    author: str | None = None,
    reporter: Reporter = SILENT,
) -> Mailbox:
    """Return a mail for each patch, to apply to upstream's repository with `git am`.

    Args:
        vendor: The patches, from `load_vendor`.
        source: Where to get the package. The default is the vendor's default release.
        prefix: The package's folder in the repository, such as "src/acme", or the one above it.
        author: The author, as `Name <address>`. The default is from git's settings.
        reporter: Receives progress, and a warning for each patch with files that are left out.

    Raises:
        PatchError: A patch does not fit.
        NothingToFixError: No patch changes a file that the repository has.
        InputError: The source cannot be used.
        SpecError: The vendor's files or the prefix are invalid.
    """
    with open_release(vendor, source, reporter) as release:
        series, _ = plan_unchecked(vendor, release, reporter)
        steps = list(series.steps.values())
        root = repository_root(prefix, release.files)
        left_out = _left_out(steps, release.built_with, reporter)
        steps = [step for step in steps if _package_changes(step)]
        if not steps:
            raise NothingToFixError(
                "no patch changes a file that a mail could hold",
                hint="Without --mail, `diff` shows the changes to the wheel's own files too.",
            )
        sender = author or _git_author()
        mails = []
        for number, step in enumerate(steps, 1):
            mails.append(_mail(step, root, sender, position=f"{number}/{len(steps)}"))
        return Mailbox(tuple(mails), left_out)


def _is_in_package(path: str) -> bool:
    """Return whether a file of the wheel lies outside the folders that a build backend makes."""
    return not installed_path(path).partition("/")[0].endswith((".dist-info", ".data"))


def _package_changes(step: PatchStep) -> list[str]:
    """Return the package's files whose content or mode a patch changed."""
    before, after = step.before, step.after
    changed = []
    for path in sorted(filter(_is_in_package, step.result.paths)):
        has_new_mode = before.is_executable(path) != after.is_executable(path)
        if has_new_mode or before.get(path) != after.get(path):
            changed.append(path)
    return changed


def _left_out(
    steps: Sequence[PatchStep], built_with: Plan, reporter: Reporter
) -> dict[str, tuple[str, ...]]:
    """Return the changed files that no mail holds, by patch, and warn of them."""
    source_paths = {result.id: result.paths for result in built_with.patches}
    left_out = {}
    for step in steps:
        patch_id = step.result.id
        generated = [path for path in step.result.paths if not _is_in_package(path)]
        paths = (*generated, *source_paths.get(patch_id, ()))
        if paths:
            left_out[patch_id] = paths
            reporter.warn(
                f"{patch_id}: no mail holds its change to {', '.join(paths)}. "
                "Make that change by hand in upstream's repository, for example in pyproject.toml."
            )
    return left_out


def _mail(step: PatchStep, root: str, author: str, *, position: str) -> Mail:
    """Return the mail of one patch. `position` is its place in the series, such as "1/3"."""
    paths = {posixpath.join(root, installed_path(path)): path for path in _package_changes(step)}
    diff = write_diff(
        {name: step.before[path] for name, path in paths.items() if path in step.before},
        {name: step.after.get(path) for name, path in paths.items()},
        was_executable=lambda name: step.before.is_executable(paths[name]),
        executable={name: step.after.is_executable(path) for name, path in paths.items()},
    )
    result = step.result
    content = write_mail(
        diff,
        author=author,
        subject=f"[PATCH {position}] {result.summary}",
        message=f"Link: {result.upstream}" if result.upstream else "",
    )
    return Mail(result.id, tuple(paths), content)


def _git_author() -> str:
    """Return the author that the user has told git, or a placeholder."""
    command = ["git", "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT"]
    try:
        identity = subprocess.run(command, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return _NO_AUTHOR
    name, _, rest = identity.decode(errors="replace").partition(" <")
    return f'"{quote(name)}" <{rest.partition(">")[0]}>'
