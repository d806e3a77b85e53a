"""Compares versions as PEP 440 does. An image may not have the `packaging` library."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

VERSION = re.compile(
    r"""v?(?:(?P<epoch>\d+)!)?(?P<release>\d+(?:\.\d+)*)
    (?:[-_.]?(?P<phase>alpha|a|beta|b|preview|pre|rc|c)[-_.]?(?P<pre>\d*))?
    (?:(?:-(?=\d)|[-_.]?(?:post|rev|r)[-_.]?)(?P<post>\d*))?
    (?:[-_.]?dev[-_.]?(?P<dev>\d*))?
    (?:\+(?P<local>[a-z0-9._-]+))?""",
    re.VERBOSE | re.ASCII,
)
DEVELOPMENT, ALPHA, BETA, CANDIDATE, FINAL = range(5)


class ParsedVersion(NamedTuple):
    """A version.

    Attributes:
        order: A key that sorts versions, without their local parts.
        local: What follows the `+`, which names a build. It is "" if there is none.
    """

    order: tuple[int, list[int], int, int, int, float]
    local: str


def parse_version(text: str) -> ParsedVersion | None:
    """Return the version, or None if the text is not one."""
    match = VERSION.fullmatch(text.lower())
    if not match:
        return None
    release = [int(number) for number in match["release"].split(".")]
    while release and release[-1] == 0:
        release.pop()
    post = -1 if match["post"] is None else int(match["post"] or 0)
    dev = math.inf if match["dev"] is None else int(match["dev"] or 0)
    if match["phase"]:
        phase = {"a": ALPHA, "b": BETA}.get(match["phase"][0], CANDIDATE)
    elif match["dev"] is not None and match["post"] is None:
        phase = DEVELOPMENT
    else:
        phase = FINAL
    order = (int(match["epoch"] or 0), release, phase, int(match["pre"] or 0), post, dev)
    return ParsedVersion(order, local=re.sub(r"[-_]", ".", match["local"] or ""))
