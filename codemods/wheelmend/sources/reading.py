"""Reads the files of a package's releases without building them."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.formats.versions import asked_version
from wheelmend.sources.artifact import Artifact, best_for
from wheelmend.sources.http.download import last_download
from wheelmend.sources.http.remote_file import open_remote
from wheelmend.sources.index.releases import NO_PINS, Index, Pins, pins_of
from wheelmend.sources.sdist import view_sdist
from wheelmend.sources.target import THIS_HOST, Target
from wheelmend.sources.urls import is_local
from wheelmend.wheels.distribution import Distribution
from wheelmend.wheels.reader import Wheel, open_wheel, read_wheel
from wheelmend.wheels.undo import restore_upstream


class ReleaseReader:
    """Gives the files of one package's releases by version. Use it as a context manager.

    A pinned release is downloaded whole and checked against its pin. Any other release is read
    with `peek`. An sdist is never built. If wheelmend built the wheel, its changes are undone.
    If no wheel suits the target, another is read.
    """

    def __init__(
        self, index: Index, package: str, target: Target = THIS_HOST, pins: Pins = NO_PINS
    ) -> None:
        self._index = index
        self._package = package
        self._target = target
        self._pins = pins
        self._stack = ExitStack()
        self._opened: dict[Version | str, Distribution | InputError] = {}

    def __enter__(self) -> "ReleaseReader":
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def files(self, version: Version | str) -> Distribution:
        """Return a release's files, which stay open until this reader is closed.

        Each release is opened once. A failure is remembered too, so nobody waits for it twice.
        """
        if version not in self._opened:
            try:
                self._opened[version] = self._stack.enter_context(self.open(version))
            except InputError as error:
                self._opened[version] = error
        opened = self._opened[version]
        if isinstance(opened, InputError):
            raise opened
        return opened

    @contextmanager
    def open(self, version: Version | str) -> Iterator[Distribution]:
        """Open a release's files for the length of a `with` block. Any thread may call this."""
        if pins_of(self._package, asked_version(version), self._pins):
            opening = self._open_pinned(version)
        else:
            opening = peek(self._index, self._package, version, self._target)
        with opening as files:
            yield restore_upstream(files) if isinstance(files, Wheel) else files

    @contextmanager
    def open_sdist(self, version: Version | str) -> Iterator[Mapping[str, bytes] | None]:
        """Open a release's sdist with its own paths, such as setup.py. Yield None if it has none.

        The sdist is checked against the hash on the index, and not against the pins.
        """
        release = self._index.release(self._package, version, self._target)
        sdist = best_for(self._target, [file for file in release if not file.is_wheel])
        if sdist is None:
            yield None
            return
        with view_sdist(self._index.download(sdist).path) as view:
            yield view.unbuilt

    @contextmanager
    def _open_pinned(self, version: Version | str) -> Iterator[Distribution]:
        """Open any pinned file of a release: the Python code is the same on every platform."""
        file = self._index.fetch_any_pinned(self._package, version, self._target, self._pins)
        if file.path.suffix != ".whl":
            with view_sdist(file.path) as view:
                yield view
            return
        reporter = self._index.connection.reporter
        with open_wheel(file.path, checked_sha256=file.sha256, reporter=reporter) as wheel:
            wheel.verify()
            yield wheel


@contextmanager
def peek(
    index: Index, package: str, version: Version | str, target: Target
) -> Iterator[Distribution]:
    """Open a release so that each file is fetched, and cached, when it is first read.

    The files come from the target's wheel, else from any wheel, else from the sdist.
    Files that are fetched this way are checked only by their CRC. Code that goes into a built
    wheel must come from `Index.fetch`.
    """
    release = index.release(package, version, target)
    artifact = best_for(target, release) or max(release, key=_fallback_preference)
    index.require_no_rival(artifact)
    if artifact.is_wheel:
        with _open_stream(index, artifact) as stream:
            yield read_wheel(stream, artifact.filename)
    else:
        with view_sdist(index.download(artifact).path) as view:
            yield view


def _fallback_preference(artifact: Artifact) -> tuple[bool, bool, bool, str]:
    """Return a sort key that ranks Linux wheels highest, because most images run Linux."""
    return artifact.is_wheel, not artifact.yanked, "linux" in artifact.filename, artifact.filename


def _open_stream(index: Index, wheel: Artifact) -> BinaryIO:
    """Open a wheel from the cache, else by range requests, else by downloading all of it."""
    if path := _find_in_cache(index, wheel):
        return path.open("rb")
    if not is_local(wheel.url):
        remote = open_remote(index.connection, wheel)
        if remote:
            return cast(BinaryIO, remote)
    return index.download(wheel).path.open("rb")


def _find_in_cache(index: Index, wheel: Artifact) -> Path | None:
    """Return the cached copy of a wheel. Without a hash, a copy is trusted only offline."""
    connection = index.connection
    if wheel.sha256:
        return connection.cache.find(wheel.sha256, wheel.filename)
    if connection.offline:
        path, _etag = last_download(connection, wheel.origin, wheel.filename)
        return path
    return None
