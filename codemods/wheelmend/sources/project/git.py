"""Checks out `git+URL@REV`, and asks git about a copy of a checkout."""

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
from wheelmend.sources.project.redaction import Redactor
from wheelmend.sources.urls import expand_home, redact

# Git sets these for its hooks. Left in place, they would aim our commands at that repository.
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
        where = "--from"  # Until the URL is understood, it is not known what to redact.
        if not (match := _LOCATION.fullmatch(text)):
            raise InputError("this names no repository", where=where, hint=_FORM)
        host, path, revision = match.group("host", "path", "revision")
        if re.fullmatch(r"\w+://[^@\[]*:(?!\d+$)[^@]*", host):  # A password, cut at its slash.
            hint = "Characters such as / # ? in a password must be percent-encoded."
            raise InputError("this is not a valid URL", where=where, hint=hint)
        if revision is not None and not re.fullmatch(r"[^-+\s:][^\s:]*", unquote(revision)):
            raise InputError("no branch, tag or commit follows the @", where=where, hint=_FORM)
        subdirectory = parse_qs(match["options"] or "").get("subdirectory", [""])[0]
        url = host + path if host else str(expand_home(path).absolute())
        is_local = not host or host.startswith("file:")
        return cls(url, revision and unquote(revision), subdirectory, is_local)

    def __str__(self) -> str:
        return f"git+{_shown(self.url)}" + (f"@{self.revision}" if self.revision else "")

    @property
    def name(self) -> str:
        """The folder that `git clone` would make."""
        name = PurePosixPath(_shown(self.url).removesuffix("/.git")).name.removesuffix(".git")
        return name if name.strip(".") else "checkout"


def check_out(location: GitLocation, target: Path, *, offline: bool, reporter: Reporter) -> None:
    """Clone with every tag and submodule, since builds take their version from the history."""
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
            details = Redactor([location.url]).clean(os.fsdecode(result.stderr).strip())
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
    names = [f"{name}^{{commit}}" for name in (revision, f"origin/{revision}")]
    commit = next((name for name in names if ask(target, "rev-parse", "--verify", name)), None)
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
    ask(target, "remote", "set-url", "origin", _shown(location.url))


def ask(folder: Path, *arguments: str, ceiling: Path | None = None) -> str:
    """What a git command prints, or "" without git or a repository. None above `ceiling` counts."""
    if not shutil.which("git"):
        return ""
    result = _run(folder, arguments, {"GIT_CEILING_DIRECTORIES": str(ceiling)} if ceiling else {})
    return "" if result.returncode else os.fsdecode(result.stdout).removesuffix("\n")


def overlook(paths: Iterable[Path], *, ceiling: Path) -> None:
    """Have git overlook the changes about to be made, lest they turn 1.0 into `1.1.dev0+dirty`.

    A file that is modified already stays so, since the untouched source is dirty too.
    """
    for path in paths:
        folder = next(parent for parent in path.parents if parent.is_dir())
        name = f":(literal){path.relative_to(folder)}"
        if ask(folder, "status", "--porcelain", "--", name, ceiling=ceiling):
            continue
        if tracked := ask(folder, "ls-files", "-z", "--", name, ceiling=ceiling):
            files = tracked.split("\0")[:-1]
            ask(folder, "update-index", "--skip-worktree", "--", *files, ceiling=ceiling)
        elif top := ask(folder, "rev-parse", "--show-toplevel", ceiling=ceiling):
            exclude = folder / ask(folder, "rev-parse", "--git-path", "info/exclude")
            exclude.parent.mkdir(exist_ok=True)
            with exclude.open("ab") as file:
                file.write(os.fsencode(f"\n/{path.relative_to(top)}\n"))


def copy_repository(dot_git: Path, target: Path) -> None:
    """Make `target` a `.git` of its own, which shares nothing but the objects, to read.

    The `.git` of a worktree or a submodule is a pointer: a plain copy would lead to the original.
    """
    own = dot_git
    if dot_git.is_file():
        own = dot_git.parent / _first_line(dot_git).removeprefix("gitdir: ")
    common = own / _first_line(own / "commondir") if (own / "commondir").is_file() else own
    if not (common / "objects").is_dir():
        return
    unneeded = {"objects", "worktrees", "modules", "hooks", "lfs", "logs", "commondir", "gitdir"}
    target.mkdir()
    entries = {entry.name: entry for folder in (common, own) for entry in folder.iterdir()}
    for name in entries.keys() - unneeded - {"config.worktree", "index.lock"}:
        for entry in dict.fromkeys([common / name, own / name]):
            if entry.is_dir():
                shutil.copytree(
                    entry, target / name, copy_function=shutil.copyfile, dirs_exist_ok=True
                )
            elif entry.is_file():
                shutil.copyfile(entry, target / name)
    (target / "objects/info").mkdir(parents=True)
    (target / "objects/info/alternates").write_bytes(bytes(common.resolve() / "objects") + b"\n")
    if (config := target / "config").exists():
        elsewhere = rb"(?im)^\s*(worktree|bare|fsmonitor)\s*=.*$"
        config.write_bytes(re.sub(elsewhere, b"", config.read_bytes()))


def environment() -> dict[str, str]:
    """Our variables, without those that name a repository."""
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


def _shown(url: str) -> str:
    return url if url.startswith("file:") else redact(url)
