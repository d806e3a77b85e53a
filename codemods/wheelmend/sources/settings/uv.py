"""uv's index settings, read as uv reads them. uv itself need not be installed."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec
from packaging.utils import canonicalize_name

from wheelmend.errors import InputError
from wheelmend.sources.settings.model import (
    IndexLocation,
    IndexSettings,
    NetworkSettings,
    parse_number,
    parse_switch,
)
from wheelmend.sources.urls import as_url, expand_home, is_local, without_userinfo

_ETC = Path("/etc")


class _UvIndex(msgspec.Struct, rename="kebab"):
    """One [[index]] table."""

    url: str
    name: str = ""
    default: bool = False
    explicit: bool = False
    format: str = "simple"
    ignore_error_codes: frozenset[int] = frozenset()


class _UvSource(msgspec.Struct):
    """One entry of [sources], which ties a package to a named index."""

    index: str = ""


class _Options(msgspec.Struct, rename="kebab"):
    """The index options in a uv.toml, in [tool.uv], or in the [pip] table of either."""

    index: list[_UvIndex] = []
    index_url: str = ""
    extra_index_url: list[str] = []
    find_links: list[str] = []
    no_index: bool | None = None
    index_strategy: str = ""
    allow_insecure_host: list[str] = []
    http_proxy: str = ""
    https_proxy: str = ""
    sources: dict[str, _UvSource | list[_UvSource]] = {}
    pip: "_Options | None" = None


@dataclass
class _Layer:
    """Options from one place, with the folder that their relative paths start from."""

    options: _Options
    where: str
    folder: Path = field(default_factory=Path.cwd)

    def indexes(self) -> Iterator[_UvIndex]:
        """Yield this layer's indexes, including those from the older `*-index-url` options."""
        extras = [_UvIndex(url) for url in self.options.extra_index_url]
        main = [_UvIndex(self.options.index_url, default=True)] if self.options.index_url else []
        for index in (*self.options.index, *extras, *main):
            yield msgspec.structs.replace(index, url=self.url(index.url))

    def url(self, location: str) -> str:
        """Return a URL or a path from this layer as a URL."""
        return as_url(location, where=self.where, base=self.folder)


def read_uv_settings() -> IndexSettings:
    """Read uv's UV_* variables and configuration files. The variables win."""
    environment = _Layer(_environment_options(), "uv's environment variables")
    layers = [environment, *_file_layers()]
    options = [layer.options for layer in layers]
    indexes = _unique_indexes(layers)
    main = next((index for index in indexes if index.default), None)
    extras = tuple(_location(index) for index in indexes if not (index.default or index.explicit))
    strategy = next((each.index_strategy for each in options if each.index_strategy), "")
    find_links: list[IndexLocation] = []
    for layer in layers:
        for link in layer.options.find_links:
            find_links.append(IndexLocation(layer.url(link), flat=True))
    settings = IndexSettings(
        main_index=_location(main) if main and not main.explicit else None,
        main_index_from_environment=any(index.default for index in environment.indexes()),
        no_default_index=main is not None,
        package_indexes=_package_indexes(options, indexes),
        find_links=tuple(find_links),
        no_index=next((each.no_index for each in options if each.no_index is not None), False),
        network=_network(options),
    )
    if strategy.startswith("unsafe-"):  # These strategies search all indexes together.
        return replace(settings, extra_indexes=extras)
    return replace(settings, priority_indexes=extras)


def _network(options: list[_Options]) -> NetworkSettings:
    """Return the proxy, certificate, timeout and retry settings."""
    proxies = (proxy for each in options for proxy in (each.https_proxy, each.http_proxy))
    timeout, retries = "UV_HTTP_TIMEOUT", "UV_HTTP_RETRIES"
    return NetworkSettings(
        proxy=next(filter(None, proxies), None),
        client_cert=os.environ.get("SSL_CLIENT_CERT") or None,
        timeout=parse_number(os.environ.get(timeout), float, where=timeout),
        retries=parse_number(os.environ.get(retries), int, where=retries),
        trusted_hosts=tuple(host for each in options for host in each.allow_insecure_host),
    )


def _unique_indexes(layers: list[_Layer]) -> list[_UvIndex]:
    """Return the indexes of all layers. If several have the same name, keep only the first."""
    indexes = []
    names = set()
    for layer in layers:
        for index in layer.indexes():
            if not index.name or index.name not in names:
                indexes.append(index)
                names.add(index.name)
    return indexes


def _package_indexes(options: list[_Options], indexes: list[_UvIndex]) -> dict[str, IndexLocation]:
    """Return the index that [sources] names for each package."""
    named = {index.name: index for index in indexes if index.name}
    chosen: dict[str, IndexLocation] = {}
    for each in options:
        for package, sources in each.sources.items():
            for source in sources if isinstance(sources, list) else [sources]:
                if source.index in named:
                    chosen.setdefault(canonicalize_name(package), _location(named[source.index]))
    return chosen


def _location(index: _UvIndex) -> IndexLocation:
    """Return an index's location, with the login from its UV_INDEX_<NAME>_* variables."""
    url = index.url
    prefix = f"UV_INDEX_{re.sub('[^A-Z0-9]', '_', index.name.upper())}"
    login = [os.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD")]
    if index.name and any(login) and not is_local(url):
        parts = urlsplit(without_userinfo(url))
        userinfo = ":".join(quote(part, safe="") for part in login)
        url = parts._replace(netloc=f"{userinfo}@{parts.netloc}").geturl()
    return IndexLocation(url, index.format == "flat", index.ignore_error_codes)


def _environment_options() -> _Options:
    """Return the options that UV_* variables set."""

    def words(variable: str) -> list[str]:
        return os.environ.get(variable, "").split()

    def index(text: str, *, default: bool) -> _UvIndex:
        named = re.fullmatch(r"([\w.-]+)=(.+)", text)
        if named:
            return _UvIndex(named[2], name=named[1], default=default)
        return _UvIndex(text, default=default)

    return _Options(
        index=[
            *(index(text, default=False) for text in words("UV_INDEX")),
            *(index(text, default=True) for text in words("UV_DEFAULT_INDEX")),
        ],
        index_url=os.environ.get("UV_INDEX_URL", "").strip(),
        extra_index_url=words("UV_EXTRA_INDEX_URL"),
        find_links=[link for link in os.environ.get("UV_FIND_LINKS", "").split(",") if link],
        index_strategy=os.environ.get("UV_INDEX_STRATEGY", ""),
        allow_insecure_host=words("UV_INSECURE_HOST"),
    )


def _file_layers() -> Iterator[_Layer]:
    """Yield the options in uv's configuration files, highest priority first."""
    for path in _config_files():
        try:
            options = msgspec.convert(_uv_table(path), _Options)
        except msgspec.ValidationError as error:
            raise InputError(str(error), where=str(path), hint="Correct this setting.") from None
        for table in filter(None, [options.pip, options]):
            yield _Layer(table, str(path), path.absolute().parent)


def _config_files() -> list[Path]:
    """Return uv's configuration files: at most one each of the project, user and system."""
    if named := os.environ.get("UV_CONFIG_FILE"):
        return [Path(named)]
    if parse_switch(os.environ.get("UV_NO_CONFIG"), where="UV_NO_CONFIG"):
        return []
    project = []
    for folder in (Path.cwd(), *Path.cwd().parents):
        project += [folder / "uv.toml", folder / "pyproject.toml"]
    user = [expand_home(os.environ.get("XDG_CONFIG_HOME") or "~/.config") / "uv/uv.toml"]
    shared = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    system = [folder / "uv/uv.toml" for folder in (*map(Path, shared), _ETC)]
    found = []
    for candidates in (project, user, system):
        for path in candidates:
            if _configures_uv(path):
                found.append(path)
                break
    return found


def _configures_uv(path: Path) -> bool:
    """Return whether this is a readable file that holds settings for uv."""
    if not os.access(path, os.R_OK):
        return False
    # Do not parse a pyproject.toml without uv settings: it may be invalid, and that is no error.
    return path.name == "uv.toml" or (path.is_file() and b"tool.uv" in path.read_bytes())


def _uv_table(path: Path) -> Any:
    """Return uv's settings from a uv.toml or a pyproject.toml, not yet validated."""
    try:
        document = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise InputError(
            f"uv's settings cannot be read: {error}",
            where=str(path),
            hint="Correct the file, or set WHEELMEND_INDEX_SETTINGS=pip to ignore uv's settings.",
        ) from None
    return document.get("tool", {}).get("uv", {}) if path.name == "pyproject.toml" else document
