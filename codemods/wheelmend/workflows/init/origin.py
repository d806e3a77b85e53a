"""Works out how a repository can install the wheelmend that is running. It is on no index."""

import json
import re
from dataclasses import dataclass
from importlib.metadata import distributions
from typing import Any
from urllib.parse import urlencode, urlsplit

from wheelmend.progress import Reporter
from wheelmend.sources.installed.environment import wheel_from_environment
from wheelmend.sources.scratch import scratch_folder
from wheelmend.sources.urls import is_local, redact

REQUIREMENTS = ".ci/requirements.txt"

_HEADING = "# The wheelmend that the Makefile and the Dockerfile install.\n"


@dataclass(frozen=True)
class Origin:
    """How to install wheelmend.

    Attributes:
        requirement: What to give pip, in the repository's folder.
        files: The files that the repository needs for that, by their paths in it.
    """

    requirement: str
    files: dict[str, bytes]


def find_origin(reporter: Reporter) -> Origin:
    """Return the URL that wheelmend was installed from or, if there is none, a wheel of it.

    A path on this machine would not do, because neither CI nor an image build can reach it.
    """
    # In a checkout, setuptools leaves an egg-info folder that is no installation.
    installed = max(distributions(name="wheelmend"), key=lambda one: bool(one.read_text("RECORD")))
    direct_url = json.loads(installed.read_text("direct_url.json") or "{}")
    url = installable_url(direct_url)
    if url:
        if is_local(direct_url["url"]):
            reporter.warn(
                f"wheelmend came from a repository on this machine, which CI cannot reach. "
                f"Put its public URL into {REQUIREMENTS}."
            )
        requirement = f"wheelmend @ {url}"
        return Origin(requirement, {REQUIREMENTS: f"{_HEADING}{requirement}\n".encode()})

    with scratch_folder() as scratch:
        wheel = wheel_from_environment(str(installed.locate_file("")), "wheelmend", scratch)
        path, content = f".ci/{wheel.name}", wheel.read_bytes()
    source = " ".join(redact(direct_url.get("url", "an index")).split())
    text = f"{_HEADING}# It is a copy of the one that was installed from {source}\n./{path}\n"
    return Origin(f"./{path}", {path: content, REQUIREMENTS: text.encode(errors="replace")})


def installable_url(direct_url: dict[str, Any]) -> str | None:
    """Return the URL for pip that a direct_url.json describes, with no credentials in it.

    It is None for a local file or folder, and for an archive whose URL may hold a token.
    """
    url: str = direct_url.get("url", "")
    options = {}
    if "subdirectory" in direct_url:
        options["subdirectory"] = direct_url["subdirectory"]
    if "vcs_info" in direct_url:
        commit = direct_url["vcs_info"]
        url = f"{commit['vcs']}+{_without_secrets(url)}@{commit['commit_id']}"
    elif "archive_info" in direct_url and not is_local(url) and not urlsplit(url).query:
        # Without a hash, the URL may give another wheelmend tomorrow.
        sha256 = direct_url["archive_info"].get("hashes", {}).get("sha256")
        if not sha256:
            return None
        url, options = redact(url), {"sha256": sha256, **options}
    else:
        return None
    return f"{url}#{urlencode(options, safe='/')}" if options else url


def _without_secrets(url: str) -> str:
    """Return a repository's URL without its login. The user of an ssh URL is no secret."""
    if is_local(url) or re.fullmatch(r"ssh://[\w.-]+@[^@?#]*", url):
        return url
    return redact(url)
