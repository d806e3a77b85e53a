"""Reads what a wheel holds, and what its upstream held."""

from __future__ import annotations

import base64
import csv
import hashlib
import importlib.util
import io
import json
import os
import re
import shlex
import sys
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

# Installers put these outside the site folder, or write them anew.
OUTSIDE = re.compile(r"[^/]+\.data/(?:scripts|headers|data)/(.+)")
REWRITTEN = re.compile(r"(^|/)__pycache__/|^[^/]+\.dist-info/(RECORD[^/]*|INSTALLER|REQUESTED)$")
LIBRARY_PREFIX = re.compile(r"^[^/]+\.data/(purelib|platlib)/")
METADATA = re.compile(r"[^/]+\.dist-info/METADATA")
NOT_A_MODULE = re.compile(r"[^/]+\.(dist-info|data)/")
UV_WITHOUT_CACHE = ("--no-cache", "--link-mode=copy")


class Problem(NamedTuple):
    """One difference between a wheel and what this Python would import.

    Attributes:
        kind: The problem, for programs, such as "overwritten" or "shadowed".
        where: The file or folder that has the problem.
        what: The problem, in words.
        hint: How to fix it.
    """

    kind: str
    where: str
    what: str
    hint: str


class BaseRelease(NamedTuple):
    """The release behind a wheel or an install. If wheelmend did not build that, it is itself.

    Attributes:
        version: The release's version.
        originals: The SHA-256 that each changed file had in it, or None if it lacked the file.
    """

    version: str
    originals: dict[str, str | None]

    @classmethod
    def of(cls, version: str, record: bytes | None) -> BaseRelease:
        """Return the upstream of what has this version and this record.json."""
        if not record:
            return cls(version, {})
        document = json.loads(record)
        originals = {}
        for change in document["files"]:
            before = change["before"]
            originals[name_on_disk(change["path"])] = before["sha256"] if before else None
        return cls(document["upstream"]["version"], originals)


class ExpectedInstall:
    """The files that a wheel should have installed.

    Paths are relative to the site folder, unless they match OUTSIDE.

    Attributes:
        hashes: The SHA-256 of each file, in hex.
        record: The contents of wheelmend's record.json, or None if the wheel has none.
        fixes: The state of each file that a patch changed, or None if the patch deleted it.
        upstream: The release that was mended.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.archive = zipfile.ZipFile(path)
        names = [name for name in self.archive.namelist() if not name.endswith("/")]
        (metadata,) = (name for name in names if METADATA.fullmatch(name))
        self.dist_info = dist_info = metadata.partition("/")[0]
        self.name, self.version = name_and_version(self.archive.read(metadata))
        self.hashes = self._read_hashes(names, dist_info)

        record_path = f"{dist_info}/wheelmend/record.json"
        self.record = self.archive.read(record_path) if record_path in names else None
        self.upstream = BaseRelease.of(self.version, self.record)
        self.fixes: dict[str, dict[str, Any] | None] = {}
        changes = json.loads(self.record)["files"] if self.record else []
        for change in changes:
            if change["reason"] == "patch":
                name = name_on_disk(change["path"])
                self.fixes[name] = change["after"]
                if change["after"]:
                    self.hashes[name] = change["after"]["sha256"]

    def _read_hashes(self, names: list[str], dist_info: str) -> dict[str, str]:
        """Return the SHA-256 of each file. A file is hashed only if RECORD has none for it."""
        recorded = hashes_in_record(self.archive.read(f"{dist_info}/RECORD"))
        hashes = {}
        for member in names:
            if REWRITTEN.search(member):
                continue
            name = name_on_disk(member)
            digest = recorded.get(name)
            hashes[name] = digest or hashlib.sha256(self.archive.read(member)).hexdigest()
        return hashes

    def problem(self, kind: str, where: object, what: str) -> Problem:
        """Return a problem whose hint is the command that installs the wheel again."""
        install = ["pip", "install", "--force-reinstall", "--no-deps", str(self.path)]
        if importlib.util.find_spec("pip"):
            command = [sys.executable, "-m", *install]
        else:
            # uv links installed files to its cache, so an edit in place has changed the cache too.
            command = ["uv", *install, "--python", sys.executable, *UV_WITHOUT_CACHE]
        return Problem(kind, str(where), what, f"Run: {shlex.join(command)}")


def name_on_disk(member: str) -> str:
    """Return a member's path in the site folder. Names on disk are UTF-8, whatever the locale."""
    return os.fsdecode(LIBRARY_PREFIX.sub("", member).encode(errors="surrogateescape"))


def hashes_in_record(record: bytes) -> dict[str, str]:
    """Return the SHA-256 of each file in a RECORD, in hex, or "" where it gives none."""
    hashes = {}
    for row in csv.reader(io.StringIO(record.decode(errors="surrogateescape"), newline="")):
        if row:
            digest = re.fullmatch(r"sha256=([\w-]{43})=*", "".join(row[1:2]), re.ASCII)
            raw = base64.urlsafe_b64decode(f"{digest[1]}=") if digest else b""
            hashes[name_on_disk(row[0])] = raw.hex()
    return hashes


def name_and_version(metadata: bytes) -> tuple[str, str]:
    """Return the normalised name and the version in a METADATA or PKG-INFO file."""
    text = metadata.decode(errors="replace")
    return normalised(header_value(text, "Name")), header_value(text, "Version")


def header_value(metadata: str, name: str) -> str:
    """Return the first word of a header, or "" if there is no such header."""
    match = re.search(rf"(?im)^{name}:[ \t]*(\S+)", metadata)
    return match[1] if match else ""


def normalised(name: str) -> str:
    """Return a project's name in the form that installers compare (PEP 503)."""
    return re.sub(r"[-_.]+", "-", name).lower()


def read(path: Path, size: int = -1) -> bytes:
    """Return a file's contents, or no bytes if it cannot be read."""
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError:
        return b""


def sha256_of(path: Path) -> str:
    """Return the SHA-256 of a file, in hex."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            digest.update(piece)
    return digest.hexdigest()
