"""Checks out `git+URL@REV`, and runs git on the private copy of a project."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import parse_qs, unquote

from wheelmend.errors import InputError
from wheelmend.progress import Reporter
from wheelmend.sources.urls import Redactor, expand_home, is_masked, without_token

# Git sets these for its hooks. Left in place, they would make our commands use that repository.
_REPOSITORY_VARIABLES = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES"),
)
_LOCATION = re.compile(
    r"git\+(?P<host>[a-z][a-z0-9+]*://[^/#]*|[^/#]+@[^/:#]+:|)(?P<path>[^#]+?)"
    r"(@(?P<revision>[^@#]*))?(#(?P<options>.*))?"
)
_FORM = "Write git+URL@REV, and add #subdirectory=FOLDER if the project is not at the top."


@dataclass(frozen=True)
class GitLocation:
    """`git+URL@REV#subdirectory=FOLDER`, as pip reads it. Without REV, the default branch."""

    url: str = field(repr=False)
    revision: str | None
    subdirectory: str
    is_local: bool

    @classmethod
    def parse(cls, text: str) -> "GitLocation":
        """Parse `git+URL@REV#subdirectory=FOLDER`. Raise InputError if it is malformed."""
        where = "--from"  # Until the URL is understood, it is not known what to redact.
        match = _LOCATION.fullmatch(text)
        if not match:
            raise InputError("this names no repository", where=where, hint=_FORM)
        if is_masked(text):
            what = "this URL lacks a folder that looked like a token"
            raise InputError(what, where=where, hint="Give the whole URL with --from.")
        host, path, revision = match.group("host", "path", "revision")
        if re.fullmatch(r"\w+://[^@\[]*:(?!\d+$)[^@]*", host):  # A password that contains a slash.
            hint = "Characters such as / # ? in a password must be percent-encoded."
            raise InputError("this is not a valid URL", where=where, hint=hint)
        if revision is not None and not re.fullmatch(r"[^-+\s:][^\s:]*", unquote(revision)):
            raise InputError("no branch, tag or commit follows the @", where=where, hint=_FORM)
        subdirectory = parse_qs(match["options"] or "").get("subdirectory", [""])[0]
        url = host + path if host else str(expand_home(path).absolute())
        is_local = not host or host.startswith("file:")
        if revision:
            revision = unquote(revision)
        return cls(url, revision, subdirectory, is_local)

    def __str__(self) -> str:
        return f"git+{_without_login(self.url)}" + (f"@{self.revision}" if self.revision else "")

    @property
    def name(self) -> str:
        """The name of the folder that `git clone` would make."""
        name = PurePosixPath(_without_login(self.url).removesuffix("/.git")).name.removesuffix(
            ".git"
        )
        return name if name.strip(".") else "checkout"


def check_out(location: GitLocation, target: Path, *, offline: bool, reporter: Reporter) -> None:
    """Clone a repository into `target`, and check out its revision and its submodules.

    All tags are fetched, because many builds take their version from the history.
    """
    where = str(location)
    if offline and not location.is_local:
        hint = "Leave out --offline, or give --from a clone on this machine."
        raise InputError("a remote repository cannot be read offline", where=where, hint=hint)
    if not shutil.which("git"):
        hint = "Install git, or give --from a folder or an sdist."
        raise InputError("git is not installed", where=where, hint=hint)
    variables = {"GIT_ALLOW_PROTOCOL": "file"} if offline else {}

    def git(*arguments: str, failure: str, hint: str) -> None:
        result = _run(target, arguments, variables)
        if result.returncode:
            details = Redactor([f"git+{location.url}"]).clean(os.fsdecode(result.stderr).strip())
            raise InputError(failure, where=where, details=details, hint=hint)

    reporter.note(f"Cloning {where}")
    target.mkdir(parents=True)
    on_demand = [] if location.is_local else ["--filter=blob:none"]
    git(
        *("clone", "--quiet", "--no-checkout", "--origin=origin", "--config=core.autocrlf=false"),
        *(*on_demand, "--", location.url, "."),
        failure="the repository cannot be cloned",
        hint="Check the URL, and that `git ls-remote` can read it.",
    )
    revision = location.revision or "HEAD"
    commit = _find_commit(target, revision)
    if commit is None:  # Such as refs/pull/1/head, which a clone leaves out.
        git(
            *("fetch", "--quiet", "origin", revision),
            failure=f"the repository has no `{revision}`",
            hint="Put a branch, a tag or a commit after the @. `git ls-remote` lists them.",
        )
    git(
        *("checkout", "--quiet", "--detach", commit or "FETCH_HEAD"),
        failure=f"`{revision}` cannot be checked out",
        hint="Check the free space, or check it out yourself and give --from the folder.",
    )
    if (target / ".gitmodules").exists():
        local_too = ["-c", "protocol.file.allow=always"] if location.is_local else []
        git(
            *(*local_too, "submodule", "update", "--quiet", "--init", "--recursive"),
            failure="its submodules cannot be fetched",
            hint="Check them out yourself, and give --from the folder.",
        )
    # A build may write the remote's URL into the wheel.
    output_of(target, "remote", "set-url", "origin", _without_login(location.url))


def _find_commit(clone: Path, revision: str) -> str | None:
    """Return a name for the commit that a tag, a hash or a remote branch means, if it is there."""
    for name in (revision, f"origin/{revision}"):
        commit = f"{name}^{{commit}}"
        if output_of(clone, "rev-parse", "--verify", commit):
            return commit
    return None


def output_of(folder: Path, *arguments: str, ceiling: Path | None = None) -> str:
    """Run git in `folder` and return its output, or "" if it fails or is not installed.

    Git does not look for a repository above `ceiling`.
    """
    if not shutil.which("git"):
        return ""
    variables = {"GIT_CEILING_DIRECTORIES": str(ceiling)} if ceiling else {}
    result = _run(folder, arguments, variables)
    if result.returncode != 0:
        return ""
    return os.fsdecode(result.stdout).removesuffix("\n")


def hide_changes(path: Path, *, ceiling: Path) -> None:
    """Make git ignore the changes that are about to be made to a file or a folder.

    Otherwise they would turn version 1.0 into `1.1.dev0+dirty`. A file that is already modified
    is not hidden, because the unedited source counts as dirty too.
    """
    folder = next(parent for parent in path.parents if parent.is_dir())
    name = f":(literal){path.relative_to(folder)}"
    if output_of(folder, "status", "--porcelain", "--", name, ceiling=ceiling):
        return
    if tracked := output_of(folder, "ls-files", "-z", "--", name, ceiling=ceiling):
        files = tracked.split("\0")[:-1]
        output_of(folder, "update-index", "--skip-worktree", "--", *files, ceiling=ceiling)
    elif top := output_of(folder, "rev-parse", "--show-toplevel", ceiling=ceiling):
        exclude = folder / output_of(folder, "rev-parse", "--git-path", "info/exclude")
        exclude.parent.mkdir(exist_ok=True)
        with exclude.open("ab") as file:
            file.write(os.fsencode(f"\n/{path.relative_to(top)}\n"))


def copy_repository(dot_git: Path, target: Path) -> None:
    """Copy a `.git` to `target`. The copy shares only the objects, which it just reads.

    In a worktree or a submodule, `.git` is a pointer. A plain copy would lead to the original.
    """
    own = dot_git
    if dot_git.is_file():
        own = dot_git.parent / _first_line(dot_git).removeprefix("gitdir: ")
    common = own
    if (own / "commondir").is_file():
        common = own / _first_line(own / "commondir")
    if not (common / "objects").is_dir():
        return
    unneeded = {"objects", "worktrees", "modules", "hooks", "lfs", "logs", "commondir", "gitdir"}
    target.mkdir()
    names = {entry.name for entry in (*common.iterdir(), *own.iterdir())}
    for name in names - unneeded - {"config.worktree", "index.lock"}:
        for entry in dict.fromkeys([common / name, own / name]):
            if entry.is_dir():
                shutil.copytree(
                    entry, target / name, copy_function=shutil.copyfile, dirs_exist_ok=True
                )
            elif entry.is_file():
                shutil.copyfile(entry, target / name)
    (target / "objects/info").mkdir(parents=True)
    (target / "objects/info/alternates").write_bytes(bytes(common.resolve() / "objects") + b"\n")
    config = target / "config"
    if config.exists():
        elsewhere = rb"(?im)^\s*(worktree|bare|fsmonitor)\s*=.*$"
        config.write_bytes(re.sub(elsewhere, b"", config.read_bytes()))


def environment() -> dict[str, str]:
    """Return the environment variables, without those that point git at a repository."""
    return {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}


def _run(
    folder: Path, arguments: Iterable[str], variables: dict[str, str]
) -> "subprocess.CompletedProcess[bytes]":
    return subprocess.run(
        ["git", "-C", folder, *arguments],
        env=environment() | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )


def _first_line(path: Path) -> str:
    return os.fsdecode(path.read_bytes()).partition("\n")[0].strip()


def _without_login(url: str) -> str:
    return url if url.startswith("file:") else without_token(url)
