"""Reading a few files of a release without downloading all of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from packaging.version import Version

from wheelmend.sources.artifact import Artifact, best_for
from wheelmend.sources.http.download import last_download
from wheelmend.sources.http.remote_file import open_remote
from wheelmend.sources.index.releases import Index
from wheelmend.sources.sdist.view import view_sdist
from wheelmend.sources.target import Target
from wheelmend.sources.urls import is_local
from wheelmend.wheels.distribution import Distribution
from wheelmend.wheels.reader import read_wheel


@contextmanager
def peek(
    index: Index, package: str, version: Version | str, target: Target
) -> Iterator[Distribution]:
    """A release's files, each fetched when it is first read, and cached.

    They come from the target's wheel, else from any wheel, else from the sdist. Files read in
    parts are held to their CRC only: what goes into a built wheel must come from `Index.fetch`.
    """
    release = index.release(package, version)
    artifact = best_for(target, release) or max(release, key=_likeness_to_an_image)
    if artifact.is_wheel:
        with _open(index, artifact) as stream:
            yield read_wheel(stream, artifact.filename)
    else:
        with view_sdist(index.download(artifact).path) as view:
            yield view


def _likeness_to_an_image(artifact: Artifact) -> tuple[bool, bool, bool, str]:
    return artifact.is_wheel, not artifact.yanked, "linux" in artifact.filename, artifact.filename


def _open(index: Index, wheel: Artifact) -> BinaryIO:
    if path := _already_cached(index, wheel):
        return path.open("rb")
    if not is_local(wheel.url) and (remote := open_remote(index.connection, wheel)):
        return cast(BinaryIO, remote)
    return index.download(wheel).path.open("rb")


def _already_cached(index: Index, wheel: Artifact) -> Path | None:
    connection = index.connection
    if wheel.sha256:
        return connection.cache.find(wheel.sha256, wheel.filename, verify=True)
    return (
        last_download(connection, wheel.origin, wheel.filename)[0] if connection.offline else None
    )
