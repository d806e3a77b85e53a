"""Runs docker or podman. Only `create`, `inspect`, `cp`, `export` and `rm` are used."""

import io
import json
import os
import posixpath
import re
import shutil
import subprocess
import tarfile
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import IO, Literal, NamedTuple

import msgspec

from wheelmend.errors import InputError
from wheelmend.formats.text import to_text
from wheelmend.progress import Reporter

ObjectKind = Literal["container", "image"]

ENGINE_VARIABLE = "WHEELMEND_ENGINE"
_ENGINES = ("docker", "podman")
_INSPECT_SECONDS = 60
_MAX_PADDING = 2 * tarfile.RECORDSIZE
_NO_SUCH_OBJECT = re.compile(r"no such (container|image|object)|image not known", re.IGNORECASE)
_NO_SUCH_PATH = re.compile(
    r"could not (be found|find the file)|no such container:path|not a directory|too many l"
    r"|(?<!connect: )no such file or directory",
    re.IGNORECASE,
)


class EngineError(InputError):
    """The engine refused a command, or did not answer."""


class ProcessConfig(msgspec.Struct, frozen=True, rename="pascal"):
    """How the container's process is started: the `Config` that `inspect` prints."""

    env: list[str] | None = None
    user: str | None = None
    working_dir: str | None = None
    entrypoint: list[str] | str | None = None
    cmd: list[str] | str | None = None

    @property
    def variables(self) -> dict[str, str]:
        variables = {}
        for assignment in self.env or ():
            name, _, value = assignment.partition("=")
            variables[name] = value
        return variables


class _Mount(msgspec.Struct, frozen=True, rename="pascal"):
    destination: str


class _Description(msgspec.Struct, frozen=True, rename="pascal"):
    """The parts that we use of what `inspect` prints."""

    id: str = ""
    config: ProcessConfig | None = None
    mounts: list[_Mount] | None = None
    conmon_pid_file: str | None = None  # Only podman has it, even if it is called as `docker`.


class Payload(NamedTuple):
    """A file to write into a container."""

    path: str
    content: bytes
    mode: int
    owner: tuple[int, int]
    mtime: int


class TarStream:
    """The output of `cp`, as a stream for `tarfile`.

    An archive marks its own end, so a stream that ends before that mark is an error.
    """

    def __init__(
        self, process: subprocess.Popen[bytes], log: IO[bytes], path: str, label: str
    ) -> None:
        assert isinstance(process.stdout, io.BufferedReader)
        self._process, self._output, self._log = process, process.stdout, log
        self._path, self._label = path, label

    def path_exists(self) -> bool:
        """Return whether the engine found the path. Raise if it failed for another reason."""
        if self._output.peek(1):
            return True
        error = self._failure(f"cannot copy {self._path}")
        if not _NO_SUCH_PATH.search(error.details):
            raise error
        return False

    def read(self, size: int) -> bytes:
        """Return up to `size` bytes. Raise if the stream has ended."""
        piece = self._output.read(size)
        if not piece:
            raise self._failure(f"the copy of {self._path} broke off")
        return piece

    def check_exit_status(self) -> None:
        """Raise if the engine has sent everything and exited with an error."""
        has_ended = len(self._output.read(_MAX_PADDING)) < _MAX_PADDING
        if has_ended and self._process.wait() != 0:
            raise self._failure(f"the copy of {self._path} broke off")

    def _failure(self, what: str) -> EngineError:
        """Wait for the engine to exit, and return an error that quotes its message."""
        self._process.wait()
        self._log.seek(0)
        return _engine_error(what, self._label, to_text(self._log.read(4096)))


@dataclass(frozen=True)
class Container:
    """A container, in any state. `label` names it in messages."""

    engine: str
    id: str
    label: str
    settings: ProcessConfig
    is_podman: bool = False
    mounts: tuple[str, ...] = ()  # the paths of its volumes and bind mounts

    def archive_of(self, path: str) -> AbstractContextManager[TarStream | None]:
        """Yield a path as a tar stream, or None if there is no such path.

        Leaving the `with` block stops the copy.
        """
        return self._archive([self.engine, "cp", f"{self.id}:{path}", "-"], path)

    def export(self) -> AbstractContextManager[TarStream | None]:
        """Yield all files but the mounted ones, as `archive_of` does."""
        return self._archive([self.engine, "export", self.id], "/")

    @contextmanager
    def _archive(self, command: list[str], path: str) -> Iterator[TarStream | None]:
        with tempfile.TemporaryFile() as log:
            with _reporting_failure(self.engine, self.label):
                process = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log
                )

            with process:  # closes the pipe, which ends a copy that is still going, and waits
                stream = TarStream(process, log, path, self.label)
                if stream.path_exists():
                    yield stream
                    stream.check_exit_status()
                else:
                    yield None

    def write(self, folder: str, payloads: Iterable[Payload]) -> None:
        """Copy files into the container, below a folder that exists.

        Each file is replaced, so other hard links to the old file keep their contents.
        """
        stream = io.BytesIO()
        with tarfile.open(fileobj=stream, mode="w") as archive:
            for payload in payloads:
                entry = tarfile.TarInfo(posixpath.relpath(payload.path, folder))
                entry.size, entry.mode = len(payload.content), payload.mode
                (entry.uid, entry.gid), entry.mtime = payload.owner, payload.mtime
                archive.addfile(entry, io.BytesIO(payload.content))
        # Both engines then keep the archive's owners. `--archive` would set the container's user.
        options = ["--archive=false"] if self.is_podman else []
        arguments = ["cp", *options, "-", f"{self.id}:{folder}"]
        _run(self.engine, arguments, f"cannot copy into {folder}", self.label, stream.getvalue())


def existing_container(name: str) -> Container:
    """Return the container of this name, from the first engine that has one."""
    engine, description = _inspect_anywhere("container", name)
    return Container(
        engine=engine,
        id=description.id or name,
        label=f"container:{name}",
        settings=description.config or ProcessConfig(),
        is_podman=description.conmon_pid_file is not None,
        mounts=tuple(mount.destination for mount in description.mounts or ()),
    )


@contextmanager
def container_of_image(name: str, reporter: Reporter) -> Iterator[Container]:
    """Create a container from an image, and remove it and its volumes afterwards.

    The container is never started.
    """
    label = f"image:{name}"
    engine, image = _inspect_anywhere("image", name)
    # We choose the name, so that we can remove the container even if `create` is interrupted.
    own_name = f"wheelmend-{uuid.uuid4().hex[:12]}"
    try:
        create = ["create", "--name", own_name, image.id or name, "never-started"]
        _run(engine, create, "cannot create a container", label)
        yield Container(engine, own_name, label, image.config or ProcessConfig())
    finally:
        try:
            _run(engine, ["rm", "-v", own_name], "cannot remove it", own_name)
        except EngineError as error:
            if not _NO_SUCH_OBJECT.search(error.details):
                reporter.warn(f"A container is left over. Remove it: {engine} rm -v {own_name}")


def _engines(label: str) -> list[str]:
    """Return the engines to try, in order. Raise if none is installed."""
    chosen = os.environ.get(ENGINE_VARIABLE)
    if chosen:
        if not shutil.which(chosen):
            hint = f"Set {ENGINE_VARIABLE} to docker or podman, or unset it."
            raise InputError(f"{ENGINE_VARIABLE} names `{chosen}`, which is not found", hint=hint)
        return [chosen]
    installed = [engine for engine in _ENGINES if shutil.which(engine)]
    if not installed:
        raise InputError(
            "neither docker nor podman is on PATH",
            where=label,
            hint="Install one, or run wheelmend inside the image with `--from env:python3`.",
        )
    return installed


def _inspect_anywhere(kind: ObjectKind, name: str) -> tuple[str, _Description]:
    """Return the first engine that has this container or image, and its description of it.

    A client can be installed while its engine is not running, so each is asked in turn.
    """
    label = f"{kind}:{name}"
    if not re.fullmatch(r"\w[\w.:/@+-]*", name, re.ASCII):
        raise InputError(f"this cannot be the name of any {kind}", where=label)
    answers: dict[str, str] = {}
    for engine in _engines(label):
        try:
            arguments = ["inspect", "--type", kind, name]
            text = _run(engine, arguments, "no answer", label, timeout=_INSPECT_SECONDS)
            return engine, msgspec.convert(json.loads(text)[0], _Description)
        except EngineError as error:
            answers[engine] = error.details or error.what
        except (ValueError, LookupError, TypeError, msgspec.ValidationError) as error:
            answers[engine] = f"its answer is not understood: {error}"
    raise _not_found_error(kind, name, answers)


def _not_found_error(kind: ObjectKind, name: str, answers: dict[str, str]) -> InputError:
    """Return the error for a name that no engine could inspect, given what each one said."""
    label = f"{kind}:{name}"
    details = "\n".join(f"{engine}: {answer}" for engine, answer in answers.items())
    working = [engine for engine, answer in answers.items() if _NO_SUCH_OBJECT.search(answer)]
    if not working:
        hint = f"Start the engine, check your access to it, or set {ENGINE_VARIABLE} to another."
        return EngineError("no container engine answers", where=label, details=details, hint=hint)
    hint = f"`{working[0]} ps --all` lists the containers."
    if kind == "image":
        hint = f"wheelmend pulls nothing. Check the name, or run `{working[0]} pull {name}`."
    return InputError(f"there is no such {kind}", where=label, details=details, hint=hint)


def _run(
    engine: str,
    arguments: list[str],
    failure: str,
    label: str,
    stdin: bytes = b"",
    *,
    timeout: int | None = None,
) -> str:
    """Run an engine's command and return its output. If it fails, raise `failure`."""
    with _reporting_failure(engine, label):
        done = subprocess.run(
            [engine, *arguments], input=stdin, capture_output=True, timeout=timeout, check=False
        )
    if done.returncode:
        raise _engine_error(failure, label, to_text(done.stderr))
    return to_text(done.stdout)


@contextmanager
def _reporting_failure(engine: str, label: str) -> Iterator[None]:
    """Raise EngineError if the engine cannot be started inside the block, or times out."""
    try:
        yield
    except subprocess.TimeoutExpired:
        raise _engine_error(f"{engine} does not answer", label, "") from None
    except OSError as error:
        raise _engine_error(f"cannot run {engine}: {error.strerror}", label, "") from error


def _engine_error(what: str, label: str, stderr: str) -> EngineError:
    """Return an error that quotes the last lines of what the engine printed."""
    details = "\n".join(stderr.strip().splitlines()[-5:])
    return EngineError(what, where=label, details=details, hint="Check the engine, and try again.")
