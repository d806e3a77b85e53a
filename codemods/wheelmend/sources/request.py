"""Which upstream a user asks for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    """The command line's source options. With none given, the vendor's default release.

    `origin` is what `--from` takes: a wheel, an sdist, a project folder, a URL, `git+URL@REV`,
    `env:PYTHON`, `env:SITE_DIR`, `container:NAME` or `image:NAME`.
    """

    version: str | None = None
    origin: str | None = None
    python_version: str | None = None
    platform: str | None = None
    offline: bool = False
    site_dir: str | None = None
    isolation: bool = True
    config_settings: tuple[str, ...] = ()
