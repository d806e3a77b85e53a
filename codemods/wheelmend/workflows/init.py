"""`init`: writes a repository that holds only specs, and builds wheels and images from them."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlencode, urlsplit

from wheelmend.disk import scratch_folder, staging_folder, write_file, write_files, writing_to
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.inventory import pack_installed
from wheelmend.sources.request import Source
from wheelmend.sources.urls import is_local, is_masked, redact, without_login, without_token
from wheelmend.spec.schema import json_schema
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.vendors import LOCAL_SPECS, PACKAGED_SPECS, load_vendor

WORKFLOW = ".github/workflows/wheels.yml"
# wheelmend's own repository has the same copies of these.
BUILD_FILES = (
    "Makefile",
    "Dockerfile",
    ".ci/jobs.mk",
    ".ci/outputs.py",
    ".ci/pull_request.py",
    WORKFLOW,
)
SETTINGS_FILES = (".dockerignore", ".gitignore", ".taplo.toml")

REQUIREMENTS = ".ci/requirements.txt"

# A file that holds one of these words came from `init`, perhaps from an older one.
_OWN_WORDS = re.compile(
    rb"\.ci/jobs\.mk|make (-f \S+ )?ci-matrix|ARG MEND_PYTHON|# Only what the Dockerfile uses"
)
_IMAGE_FILES = ("*[Dd]ockerfile*", "Containerfile*", ".dockerignore")

_HEADING = "# The wheelmend that the Makefile and the Dockerfile install.\n"


@dataclass(frozen=True)
class Repository:
    """The result of `init`. The paths are relative to `folder`.

    Attributes:
        written: The files and vendor folders that are new.
        kept: Those that were there already, and were left as they are.
        requirement: How the repository installs wheelmend, or None if it had that on record.
        makefile: The name of the Makefile: another one if the folder has its own.
        dockerfile: The same for the Dockerfile.
    """

    folder: Path
    written: tuple[str, ...]
    kept: tuple[str, ...]
    requirement: str | None
    makefile: str
    dockerfile: str


@dataclass(frozen=True)
class Origin:
    """How to install wheelmend.

    Attributes:
        requirement: What to give pip, in the repository's folder.
        files: The files that the repository needs for that, by their paths in it.
    """

    requirement: str
    files: dict[str, bytes]


def init(
    folder: str | os.PathLike[str] = ".",
    *,
    vendors: Sequence[str] = (),
    reporter: Reporter = SILENT,
) -> Repository:
    """Write a Makefile, a Dockerfile, a CI workflow and vendor_specs/. Nothing is overwritten.

    Where the folder has such a file of its own, wheelmend's gets another name.

    Args:
        folder: The repository's folder. It is created if need be, and may hold other files.
        vendors: The names of vendors that come with wheelmend, to copy into vendor_specs/.
        reporter: Receives a warning for each file that exists and differs from the template.

    Raises:
        InputError: The folder cannot be written to, or no such vendor comes with wheelmend.
    """
    root = Path(folder)
    shipped = [load_vendor(name, PACKAGED_SPECS) for name in dict.fromkeys(vendors)]
    names = _names_in(root)
    files = {name: template_for(path) for path, name in names.items()}
    if names["Makefile"] != "Makefile":
        command = f"run: make -f {names['Makefile']} ".encode()
        files[names[WORKFLOW]] = files[names[WORKFLOW]].replace(b"run: make ", command)
    files[f"{LOCAL_SPECS}/schema.json"] = f"{json.dumps(json_schema(), indent=2)}\n".encode()
    is_new: dict[str, bool] = {}
    requirement = None
    if os.path.lexists(root / REQUIREMENTS):
        is_new[REQUIREMENTS] = False
    else:
        origin = find_origin()
        requirement = origin.requirement
        files |= origin.files

    with writing_to(root):
        for path, content in files.items():
            is_new[path] = _write_new(root / path, content)
            if not is_new[path] and (advice := _advice(root / path, content)):
                reporter.warn(f"{root / path} exists and differs from wheelmend's. {advice}")
        for vendor in shipped:
            path = f"{LOCAL_SPECS}/{vendor.name}/"
            is_new[path] = _copy_vendor(vendor, root / path)

    written = tuple(sorted(path for path in is_new if is_new[path]))
    kept = tuple(sorted(path for path in is_new if not is_new[path]))
    return Repository(root, written, kept, requirement, names["Makefile"], names["Dockerfile"])


def _names_in(root: Path) -> dict[str, str]:
    """Return the name for each template, so that it changes nothing that works in the folder."""

    def has_other(*patterns: str) -> bool:
        found = (path for pattern in patterns for path in root.glob(pattern))
        return any(path.is_file() and not _OWN_WORDS.search(path.read_bytes()) for path in found)

    names = {path: path for path in (*BUILD_FILES, *SETTINGS_FILES)}
    if has_other("Makefile", "makefile", "GNUmakefile"):
        names["Makefile"] = "wheelmend.mk"
    if has_other("Dockerfile", "Containerfile"):
        names["Dockerfile"] = "wheelmend.Dockerfile"
    if has_other(WORKFLOW):
        names[WORKFLOW] = ".github/workflows/wheelmend.yml"
    # Ours hides nearly every file, so it must not apply to another image.
    if has_other(*(f"{depth}{name}" for depth in ("", "*/", "*/*/") for name in _IMAGE_FILES)):
        names[".dockerignore"] = f"{names['Dockerfile']}.dockerignore"
    return names


def _advice(path: Path, template: bytes) -> str:
    """Return what to do about a file that was kept, or "" if it serves as it is."""
    content = path.read_bytes() if path.is_file() else b""
    if path.name == ".gitignore":
        wanted = (line for line in template.splitlines() if not line.startswith(b"#"))
        lacking = b" ".join(line for line in wanted if line not in content.splitlines())
        return f"Add these lines to it: {lacking.decode()}" if lacking else ""
    if content == template:
        return ""
    return "It was kept. To merge the two, run `wheelmend init` in an empty folder."


def _copy_vendor(vendor: Vendor, target: Path) -> bool:
    """Copy a vendor's folder unless the target exists, and return whether it was copied."""
    if os.path.lexists(target):
        return False
    with staging_folder(target.parent) as staging:
        copy = staging / vendor.name
        write_files(copy, vendor.files, executables=vendor.executables)
        copy.rename(target)
    return True


def template_for(path: str) -> bytes:
    """Return the contents of one of BUILD_FILES or SETTINGS_FILES."""
    name = PurePosixPath(path).name.removeprefix(".")
    return (Path(__file__).with_name("templates") / f"{name}.in").read_bytes()


def _write_new(path: Path, content: bytes) -> bool:
    """Write a file unless something has that name, and return whether it was written."""
    if os.path.lexists(path):
        return False
    write_file(path, content)
    return True


def find_origin() -> Origin:
    """Return the URL that wheelmend was installed from or, if there is none, a wheel of it.

    A path on this machine would not do, because neither CI nor an image build can reach it.
    """
    # In a checkout, setuptools leaves an egg-info folder that is no installation.
    installed = max(
        distributions(name="wheelmend"), key=lambda found: bool(found.read_text("RECORD"))
    )
    direct_url = json.loads(installed.read_text("direct_url.json") or "{}")
    url = installable_url(direct_url)
    if url:
        requirement = f"wheelmend @ {url}"
        return Origin(requirement, {REQUIREMENTS: f"{_HEADING}{requirement}\n".encode()})

    site = Source(origin=f"env:{installed.locate_file('')}")
    with scratch_folder() as scratch:
        wheel = pack_installed("wheelmend", site, scratch).path
        path, content = f".ci/{wheel.name}", wheel.read_bytes()
    source = " ".join(redact(direct_url.get("url", "an index")).split())
    text = f"{_HEADING}# It is a copy of the one that was installed from {source}\n./{path}\n"
    return Origin(f"./{path}", {path: content, REQUIREMENTS: text.encode(errors="replace")})


def installable_url(direct_url: dict[str, Any]) -> str | None:
    """Return the URL for pip that a direct_url.json describes, with no credentials in it.

    It is None for anything on this machine, and for an archive whose URL may hold a token.
    """
    url: str = direct_url.get("url", "")
    if is_local(url):
        return None
    options = {}
    if "subdirectory" in direct_url:
        options["subdirectory"] = direct_url["subdirectory"]
    if "vcs_info" in direct_url:
        commit = direct_url["vcs_info"]
        if is_masked(without_token(url)) and not is_local(url):
            return None
        url = f"{commit['vcs']}+{_without_secrets(url)}@{commit['commit_id']}"
    elif "archive_info" in direct_url and not urlsplit(url).query:
        # Without a hash, the URL may give another wheelmend tomorrow.
        sha256 = direct_url["archive_info"].get("hashes", {}).get("sha256")
        if not sha256 or is_masked(redact(url)):
            return None
        url, options = redact(url), {"sha256": sha256, **options}
    else:
        return None
    return f"{url}#{urlencode(options, safe='/')}" if options else url


def _without_secrets(url: str) -> str:
    """Return a repository's URL without its login. The user of an ssh URL is no secret."""
    if re.fullmatch(r"ssh://[\w.-]+@[^@?#]*", url):
        return url
    return without_login(url)
