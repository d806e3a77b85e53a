"""From what the user asked for to upstream's wheel."""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from packaging.version import Version

from wheelmend.errors import InputError, did_you_mean
from wheelmend.formats.versions import asked_version
from wheelmend.planner.result import Plan
from wheelmend.progress import Reporter
from wheelmend.sources.artifact import parse_artifact
from wheelmend.sources.http.download import Download
from wheelmend.sources.index.releases import Index
from wheelmend.sources.request import Source
from wheelmend.sources.scratch import scratch_folder
from wheelmend.sources.target import Target
from wheelmend.sources.urls import redact
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.reader import Wheel, open_wheel
from wheelmend.wheels.undo import restore_upstream
from wheelmend.wheels.verification import check_hash, hash_file

_PREFIXES = ("env", "container", "image")
_FORMS = (
    "--from takes a wheel, an sdist, a project folder, a URL, git+URL@REV, env:PYTHON, "
    "env:SITE_DIR, container:NAME or image:NAME."
)


@dataclass(frozen=True)
class Upstream:
    """The wheel to patch, and the `before_build` edits that it was built with."""

    wheel: Wheel
    built_with: Plan | None = None


@dataclass
class Resolver:
    """Opens upstream and the releases that backports need. `stack` closes what it opens."""

    vendor: Vendor
    source: Source
    index: Index
    stack: ExitStack
    reporter: Reporter
    downloads: list[Download] = field(default_factory=list)
    _donors: dict[str, Mapping[str, bytes]] = field(default_factory=dict)

    def upstream(self) -> Upstream:
        file, built_with = self._file()
        wheel = self.stack.enter_context(
            open_wheel(file.path, sha256=file.sha256, reporter=self.reporter)
        )
        self.vendor.require_package(wheel.name, where=wheel.filename)
        given, wheel = wheel, restore_upstream(wheel, reporter=self.reporter)
        if wheel is not given:
            self.reporter.note(f"Undoing wheelmend's changes in {given.filename} first")
        asked = self.version_asked
        if asked and asked not in (wheel.version, Version(wheel.version.public)):
            raise InputError(
                f"this is version {wheel.version}, and --version asks for {asked}",
                where=wheel.filename,
                hint="Leave --version out when you give --from.",
            )
        return Upstream(wheel, built_with)

    def backport_release(self, version: str) -> Mapping[str, bytes]:
        """The files of a release that a backport takes code from. It must be pinned."""
        if version not in self._donors:
            if not self._pins_of(Version(version)):
                raise InputError(
                    f"a backport takes code from {version}, which is not pinned",
                    where=self.vendor.name,
                    hint=f"Run `wheelmend pin {self.vendor.name} --version {version}`.",
                )
            self._donors[version] = self._open_donor(version)
        return self._donors[version]

    @property
    def version_asked(self) -> Version | None:
        text = self.source.version or (
            None if self.source.origin else self.vendor.settings.default_version
        )
        return asked_version(text) if text else None

    @property
    def is_at_hand(self) -> bool:
        """Whether upstream is a wheel that needs no download, no build and no copying."""
        if origin := self.source.origin:
            return origin.endswith(".whl") and Path(origin).is_file()
        pins = self._pins_of(self.version_asked) if self.version_asked else {}
        return any(
            self.index.connection.cache.path(pin, name).exists() for name, pin in pins.items()
        )

    def _file(self) -> tuple[Download, Plan | None]:
        origin, pins = self.source.origin, self.vendor.pins
        if not origin:
            return self._as_wheel(self._from_index())
        kind, _, name = origin.partition(":")
        if kind in _PREFIXES:
            return Download(self._installed(kind, name), None), None
        if origin.startswith("git+"):
            return self._built(origin)
        if re.match(r"(https?|file)://", origin, re.IGNORECASE):
            self.downloads.append(self.index.fetch_url(origin, pins))
            return self._as_wheel(self.downloads[-1])
        path = Path(origin).expanduser()
        if not path.exists():
            hint = f"{did_you_mean(f'{kind}:', [f'{prefix}:' for prefix in _PREFIXES])} {_FORMS}"
            raise InputError(
                "there is no such file or folder", where=redact(origin), hint=hint.strip()
            )
        if (path / "pyvenv.cfg").is_file() or (
            re.fullmatch(r"python[\d.]*", path.name) and path.is_file()
        ):
            hint = f"To mend what it has installed, write --from env:{origin}."
            raise InputError("this is a Python environment", where=origin, hint=hint)
        if path.is_file() and (pin := pins.get(path.name)) and path.suffix != ".whl":
            with path.open("rb") as file:
                check_hash(hash_file(file.fileno(), origin), pin, where=origin)
        return self._as_wheel(Download(path, pins.get(path.name)))

    def _from_index(self) -> Download:
        if (version := self.version_asked) is None:
            about = self.vendor.settings.source_hint
            raise InputError(
                "no index has this build" if about else "there is no `default_version` to build",
                where=self.vendor.name,
                details=about or "",
                hint="Give its source with --from (FROM= for make)."
                if about
                else "Name a release with --version, or give a source with --from.",
            )
        vendor = self.vendor
        self.downloads.append(self.index.fetch(vendor.package, version, self._target, vendor.pins))
        return self.downloads[-1]

    def _as_wheel(self, file: Download) -> tuple[Download, Plan | None]:
        is_wheel = file.path.suffix == ".whl" and not file.path.is_dir()
        return (file, None) if is_wheel else self._built(file.path)

    def _built(self, project: Path | str) -> tuple[Download, Plan | None]:
        from wheelmend.sources.project.build import build_project

        scratch = self.stack.enter_context(scratch_folder())
        wheel, built_with = build_project(
            project,
            scratch,
            vendor=self.vendor,
            source=self.source,
            releases=self.backport_release,
            reporter=self.reporter,
        )
        return Download(wheel, None), built_with

    def _installed(self, kind: str, name: str) -> Path:
        if not name:
            raise InputError(f"nothing follows `{kind}:`", where="--from", hint=_FORMS)
        package, scratch = self.vendor.package, self.stack.enter_context(scratch_folder())
        if kind == "env":
            from wheelmend.sources.installed.environment import wheel_from_environment

            return wheel_from_environment(name, package, scratch, reporter=self.reporter)
        from wheelmend.sources.containers.container import wheel_from_container

        return wheel_from_container(
            "image" if kind == "image" else "container",
            name,
            package,
            scratch,
            site_dir=self.source.site_dir,
            reporter=self.reporter,
        )

    def _open_donor(self, version: str) -> Mapping[str, bytes]:
        """Its Python is the same on every platform, so any pinned file will do."""
        file = self.index.fetch_any_pinned(
            self.vendor.package, version, self._target, self.vendor.pins
        )
        self.downloads.append(file)
        if file.path.suffix != ".whl":
            from wheelmend.sources.sdist.view import view_sdist

            return self.stack.enter_context(view_sdist(file.path))
        wheel = self.stack.enter_context(
            open_wheel(file.path, sha256=file.sha256, reporter=self.reporter)
        )
        wheel.verify()
        return wheel

    @property
    def _target(self) -> Target:
        return Target(self.source.python_version, self.source.platform)

    def _pins_of(self, version: Version) -> dict[str, str]:
        return {
            name: pin
            for name, pin in self.vendor.pins.items()
            if (file := parse_artifact(self.vendor.package, name)) and file.version == version
        }


@contextmanager
def resolving(vendor: Vendor, source: Source, reporter: Reporter) -> Iterator[Resolver]:
    with ExitStack() as stack:
        index = stack.enter_context(Index(source.offline, reporter))
        yield Resolver(vendor, source, index, stack, reporter)
