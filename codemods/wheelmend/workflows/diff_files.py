"""Reads diffs from files, quilt series and URLs, and names their patches."""

import bz2
import getopt
import gzip
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from wheelmend.capturing.diffs import Diff
from wheelmend.errors import InputError, concerning
from wheelmend.formats.diffs.mailbox import Commit, split_mailbox
from wheelmend.formats.diffs.reader import read_files
from wheelmend.formats.text import decode_saved
from wheelmend.progress import Reporter
from wheelmend.sources.http.connection import Connection
from wheelmend.sources.http.download import DownloadRequest, download
from wheelmend.sources.urls import as_url, file_name, fingerprint, is_masked, redact, without_token

_SUFFIXES = re.compile(r"(?i)(\.(patch|diff|mbox|eml|txt|gz|bz2|xz))+$")
_PAGE_OF_A_DIFF = re.compile(r"(.+/(?:pulls?|commit|merge_requests)/\w+)\.(?:patch|diff)")
_DESCRIPTION = re.compile(r"^Description: *(\S.*)", re.MULTILINE)  # Debian's patch header
_COVER_LETTER = "0000-cover-letter"  # as `git format-patch` names it
_LONGEST_ID = 50
_DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x1f\x8b": gzip.decompress,
    b"BZh": bz2.decompress,
    b"\xfd7zXZ": lzma.decompress,
}


def read_as_one(path: Path, patch_id: str, reporter: Reporter) -> Diff:
    """Return all the commits in a file as one diff. Its summary is the first subject, or ""."""
    with concerning(str(path)):
        data = _decompressed(path.read_bytes())
        files = tuple(read_files(data))
    return Diff(
        str(path), patch_id, _commits_in(str(path), data, reporter)[files[0].commit].subject, files
    )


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
    path, reporter = Path(location), connection.reporter
    if re.match(r"(?i)https?://", location):
        url = as_url(location, where="DIFF")
        request = DownloadRequest("import.patch", url, fingerprint(url), None)
        data = download(connection, request).path.read_bytes()
        link = redact(url)
        page = _PAGE_OF_A_DIFF.fullmatch(without_token(url))
        upstream = page[1] if page else link
        if is_masked(upstream):
            upstream = None
        for diff in _split(link, file_name(url), data, reporter):
            yield replace(diff, upstream=upstream)
    elif path.is_dir() or path.name in ("series", "series.txt"):
        yield from _read_series(path / "series" if path.is_dir() else path, reporter)
    else:
        yield from _split(location, path.name, path.read_bytes(), reporter)


def _read_series(series: Path, reporter: Reporter) -> Iterator[Diff]:
    """Yield the diffs that a quilt `series` file lists."""
    if not series.is_file():
        hint = f"Name the diffs in their order, for example as {series.parent}/*.patch."
        raise InputError("this folder has no `series` file", where=str(series.parent), hint=hint)
    try:
        lines = decode_saved(series.read_bytes()).splitlines()
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8", where=str(series), hint="Save it so.") from None
    for number, line in enumerate(lines, 1):
        if words := re.sub(r"(^|\s)#.*", "", line).split():
            with concerning(f"{series}:{number}"):
                path, strip, is_reversed = _series_entry(series.parent, words)
            diffs = list(_split(str(path), path.name, path.read_bytes(), reporter))
            if is_reversed:
                diffs = [diff.reversed() for diff in reversed(diffs)]
            yield from (replace(diff, strip=strip) for diff in diffs)


def _series_entry(folder: Path, words: list[str]) -> tuple[Path, int | None, bool]:
    """Return the file that a line of a series names, its `-p`, and whether it has `-R`."""
    hint = "A line has a file's name, and then at most the options -R and -p1, -p0 or the like."
    try:
        pairs, others = getopt.getopt(words[1:], "p:R")
        options = dict(pairs)
        strip = int(options["-p"]) if "-p" in options else None
    except (getopt.GetoptError, ValueError):
        others = words[1:]
    if others:
        raise InputError(f"`{' '.join(others)}` is not supported", hint=hint)
    path = folder / words[0].replace("\\", "/")
    if not path.is_file():
        raise InputError(f"there is no file {words[0]!r} in {folder}", hint=hint)
    return path, strip, "-R" in options


def _split(label: str, name: str, data: bytes, reporter: Reporter) -> Iterator[Diff]:
    """Yield a diff for each commit of a mailbox, or else one for the whole file."""
    stem = _SUFFIXES.sub("", name)
    with concerning(label):
        data = _decompressed(data)
        mails = _commits_in(label, data, reporter)
        is_aside = stem.endswith(_COVER_LETTER) or all(mail.passed_over for mail in mails)
        if is_aside and not any(mail.has_diff for mail in mails):
            return
        groups = groupby(read_files(data), key=lambda file: file.commit)
        commits = {number: tuple(files) for number, files in groups}
    for number, files in commits.items():
        description = _DESCRIPTION.search(mails[number].message)
        subject = mails[number].subject or (description[1] if description else "")
        summary = subject or _summary_from(name)
        if len(commits) > 1:
            patch_id = _as_id(subject) or _as_id(f"patch {stem} {number + 1}")
            yield Diff(f"{label}, commit {number + 1}", patch_id, summary, files)
        else:
            own_id = "" if re.fullmatch(r"[0-9a-f]{7,}", stem) else _as_id(stem)  # a commit's hash
            yield Diff(label, own_id or _as_id(subject) or _as_id(f"patch {stem}"), summary, files)


def _commits_in(label: str, data: bytes, reporter: Reporter) -> list[Commit]:
    commits = split_mailbox(data)
    for number, commit in enumerate(commits, 1):
        if commit.passed_over:
            reporter.note(
                f"Skipping a diff in mail {number} of {label}: it is {commit.passed_over}"
            )
    return commits


def _decompressed(data: bytes) -> bytes:
    for start, decompress in _DECOMPRESSORS.items():
        if data.startswith(start):
            try:
                return decompress(data)
            except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
                hint = "Get the file again."
                raise InputError(f"this cannot be decompressed: {error}", hint=hint) from None
    return data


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
