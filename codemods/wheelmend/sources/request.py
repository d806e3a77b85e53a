"""Describes which release of a package a user asks for, and where it comes from."""

from dataclasses import dataclass

from wheelmend.errors import InputError

INSTALLED_KINDS = ("env", "container", "image")
FORMS_HINT = (
    "--from takes a wheel, an sdist, a project folder, a URL, git+URL@REV, env:PYTHON, "
    "env:SITE_DIR, container:NAME, image:NAME or a lock file."
)


@dataclass(frozen=True)
class Source:
    """Where to get the package. With no option given, this is the vendor's default release.

    Attributes:
        version: The release to take from the package index. With `origin`, the version that the
            source must have.
        origin: What `--from` takes: a wheel, an sdist, a project folder, a URL, `git+URL@REV`,
            `env:PYTHON`, `env:SITE_DIR`, `container:NAME`, `image:NAME` or a lock file.
        python_version: The Python to pick a wheel for, such as "3.10". The default is this host's.
        platform: The platform tag to pick a wheel for. The default is this host's.
        offline: Use only the cache and local files.
        site_dir: The folder in a container or an image in which the package is installed.
        isolation: Build an sdist or a project in a new environment.
        config_settings: `KEY=VALUE` settings for the build backend.
        include: Globs of doubtful files to take, from an installed copy or into a captured patch.
        exclude: Globs of files to leave out of those.
    """

    version: str | None = None
    origin: str | None = None
    python_version: str | None = None
    platform: str | None = None
    offline: bool = False
    site_dir: str | None = None
    isolation: bool = True
    config_settings: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


class WrongPackageError(InputError):
    """The source holds another package, `found`, than the one that was asked for."""

    found = ""


def is_installed_source(origin: str) -> bool:
    """Return whether a `--from` value names an environment, a container or an image."""
    return origin.startswith(tuple(f"{kind}:" for kind in INSTALLED_KINDS))


def is_lock_file(origin: str) -> bool:
    """Return whether a `--from` value is named like a lock file or a requirements file."""
    is_path = "://" not in origin and not is_installed_source(origin)
    return is_path and origin.lower().endswith((".lock", ".toml", ".txt", ".in"))


def require_package(package: str, *, found: str, where: str) -> None:
    """Raise WrongPackageError unless `found` is a spelling of the name `package`."""
    from packaging.utils import canonicalize_name  # slow to import, and `--help` needs `Source`

    if canonicalize_name(found) != canonicalize_name(package):
        error = WrongPackageError(
            f"this is {found}, and not {package}", where=where, hint="Check --from."
        )
        error.found = found
        raise error
