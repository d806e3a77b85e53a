"""Reads the diffs for `import`, from files, quilt series and URLs, and names their patches."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from wheelmend.errors import InputError, concerning
from wheelmend.formats.diffs.mailbox import split_mailbox
from wheelmend.formats.text import decode_saved
from wheelmend.sources.http.connection import Connection
from wheelmend.sources.http.download import DownloadRequest, download
from wheelmend.sources.urls import as_url, file_name, fingerprint, is_masked, redact, without_login

_SUFFIXES = re.compile(r"(?i)(\.(patch|diff|mbox|eml|txt))+$")
_PAGE_OF_A_DIFF = re.compile(r"(.+/(?:pulls?|commit|merge_requests)/\w+)\.(?:patch|diff)")
_DESCRIPTION = re.compile(r"^Description: *(\S.*)", re.MULTILINE)  # Debian's patch header
_COVER_LETTER = "0000-cover-letter"  # as `git format-patch` names it
_LONGEST_ID = 50


@dataclass(frozen=True)
class Diff:
    """A diff that becomes one patch.

    Attributes:
        label: Where it comes from, for messages.
        data: The content of its file.
        id: The id of its patch.
        summary: The summary of its patch.
        commit: Its number in a mailbox, from 0, or None for the whole file.
        strip: How many folders to drop from its paths, or None to find that out.
        upstream: The link for its patch.
    """

    label: str
    data: bytes
    id: str
    summary: str
    commit: int | None = None
    strip: int | None = None
    upstream: str | None = None


def read_diffs(locations: Iterable[str | os.PathLike[str]], connection: Connection) -> list[Diff]:
    """Return the diffs at these paths and URLs in order, each with an id of its own."""
    diffs: dict[str, Diff] = {}
    for location in locations:
        for diff in _read(os.fspath(location), connection):
            patch_id, number = diff.id, 1
            while patch_id in diffs or patch_id == "vendor":
                number += 1
                patch_id = f"{diff.id}_{number}"
            diffs[patch_id] = replace(diff, id=patch_id)
    return list(diffs.values())


def _read(location: str, connection: Connection) -> Iterator[Diff]:
    path = Path(location)
    if re.match(r"(?i)https?://", location):
        url = as_url(location, where="DIFF")
        request = DownloadRequest("import.patch", url, fingerprint(url), None)
        data = download(connection, request).path.read_bytes()
        link = redact(url)
        page = _PAGE_OF_A_DIFF.fullmatch(without_login(url))
        upstream = page[1] if page else link
        if is_masked(upstream):
            upstream = None
        for diff in _split(link, file_name(url), data):
            yield replace(diff, upstream=upstream)
    elif path.is_dir() or path.name == "series":
        yield from _read_series(path / "series" if path.is_dir() else path)
    else:
        yield from _split(location, path.name, path.read_bytes())


def _read_series(series: Path) -> Iterator[Diff]:
    """Yield the diffs that a quilt `series` file lists."""
    if not series.is_file():
        hint = f"Name the diffs in their order, for example as {series.parent}/*.patch."
        raise InputError("this folder has no `series` file", where=str(series.parent), hint=hint)
    try:
        lines = decode_saved(series.read_bytes()).splitlines()
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8", where=str(series), hint="Save it so.") from None
    for number, line in enumerate(lines, 1):
        words = re.sub(r"(^|\s)#.*", "", line).split()
        if not words:
            continue
        level = re.fullmatch(r"(?:-p(\d+))?", "".join(words[1:]))
        if level is None:
            raise InputError(
                f"`{' '.join(words[1:])}` is not supported",
                where=f"{series}:{number}",
                hint="A line has a file's name, and then at most an option such as -p1.",
            )
        path = series.parent / words[0]
        for diff in _split(str(path), path.name, path.read_bytes()):
            yield replace(diff, strip=int(level[1]) if level[1] else None)


def _split(label: str, name: str, data: bytes) -> Iterator[Diff]:
    """Yield a diff for each commit of a mailbox, or else one for the whole file."""
    with concerning(label):
        mails = split_mailbox(data)
    stem = _SUFFIXES.sub("", name)
    commits = {number: mail for number, mail in enumerate(mails) if mail.has_diff}
    if not commits and stem.endswith(_COVER_LETTER):
        return
    if len(commits) > 1:
        for number, commit in commits.items():
            patch_id = _as_id(commit.subject) or _as_id(f"patch {stem} {number + 1}")
            summary = commit.subject or _summary_from(name)
            yield Diff(f"{label}, commit {number + 1}", data, patch_id, summary, commit=number)
        return
    mail = next(iter(commits.values()), mails[0])
    description = _DESCRIPTION.search(mail.message)
    subject = mail.subject or (description[1] if description else "")
    is_commit_hash = re.fullmatch(r"[0-9a-f]{7,}", stem)
    own_id = "" if is_commit_hash else _as_id(stem)
    patch_id = own_id or _as_id(subject) or _as_id(f"patch {stem}")
    yield Diff(label, data, patch_id, subject or _summary_from(name))


def _as_id(text: str) -> str:
    """Return the first words of a text joined by `_`, or "" if it has no letter."""
    patch_id = "_".join(re.findall(r"[a-z0-9]+", text.lower()))
    if len(patch_id) > _LONGEST_ID:
        patch_id = patch_id[:_LONGEST_ID].rsplit("_", 1)[0]
    return patch_id if re.search("[a-z]", patch_id) else ""


def _summary_from(name: str) -> str:
    """Return a file's name as a sentence, or else a sentence that names the file."""
    stem = re.sub(r"^\d+[-_]", "", _SUFFIXES.sub("", name))
    words = re.split(r"[- ]+" if "-" in stem else r"[_ ]+", stem)
    if len(words) <= 2:
        return f"Imported from {name}."
    sentence = " ".join(words)
    return f"{sentence[0].upper()}{sentence[1:]}."
