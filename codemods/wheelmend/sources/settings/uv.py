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
from wheelmend.sources.settings.model import Location, Network, Settings, parse_number, parse_switch
from wheelmend.sources.urls import as_url, expand_home, is_local, without_userinfo

_ETC = Path("/etc")


class _Index(msgspec.Struct, rename="kebab"):
    url: str
    name: str = ""
    default: bool = False
    explicit: bool = False
    format: str = "simple"
    ignore_error_codes: frozenset[int] = frozenset()


class _Source(msgspec.Struct):
    index: str = ""


class _Options(msgspec.Struct, rename="kebab"):
    """The keys that matter here, of a uv.toml, of [tool.uv], or of the [pip] table in either."""

    index: list[_Index] = []
    index_url: str = ""
    extra_index_url: list[str] = []
    find_links: list[str] = []
    no_index: bool | None = None
    index_strategy: str = ""
    allow_insecure_host: list[str] = []
    http_proxy: str = ""
    https_proxy: str = ""
    sources: dict[str, _Source | list[_Source]] = {}
    pip: "_Options | None" = None


@dataclass
class _Layer:
    """Options from one place, with the folder that their relative paths start from."""

    options: _Options
    where: str
    folder: Path = field(default_factory=Path.cwd)

    def indexes(self) -> Iterator[_Index]:
        extras = [_Index(url) for url in self.options.extra_index_url]
        main = [_Index(self.options.index_url, default=True)] if self.options.index_url else []
        for index in (*self.options.index, *extras, *main):
            yield msgspec.structs.replace(index, url=self.url(index.url))

    def url(self, location: str) -> str:
        return as_url(location, where=self.where, base=self.folder)


def read_uv_settings() -> Settings:
    environment = _Layer(_environment_options(), "uv's environment variables")
    layers = [environment, *_file_layers()]
    options = [layer.options for layer in layers]
    indexes = _first_of_each_name([index for layer in layers for index in layer.indexes()])
    main = next((index for index in indexes if index.default), None)
    extras = tuple(_location(i) for i in indexes if not (i.default or i.explicit))
    strategy = next((each.index_strategy for each in options if each.index_strategy), "")
    pooled = strategy.startswith("unsafe-")
    settings = Settings(
        main_index=_location(main) if main and not main.explicit else None,
        main_index_from_environment=any(index.default for index in environment.indexes()),
        no_default_index=main is not None,
        package_indexes=_package_indexes(options, indexes),
        find_links=tuple(
            Location(layer.url(link), flat=True)
            for layer in layers
            for link in layer.options.find_links
        ),
        no_index=next((each.no_index for each in options if each.no_index is not None), False),
        network=_network(options),
    )
    if pooled:
        return replace(settings, extra_indexes=extras)
    return replace(settings, priority_indexes=extras)


def _network(options: list[_Options]) -> Network:
    proxies = (proxy for each in options for proxy in (each.https_proxy, each.http_proxy))
    timeout, retries = "UV_HTTP_TIMEOUT", "UV_HTTP_RETRIES"
    return Network(
        proxy=next(filter(None, proxies), None),
        client_cert=os.environ.get("SSL_CLIENT_CERT") or None,
        timeout=parse_number(os.environ.get(timeout), float, where=timeout),
        retries=parse_number(os.environ.get(retries), int, where=retries),
        trusted_hosts=tuple(host for each in options for host in each.allow_insecure_host),
    )


def _first_of_each_name(indexes: list[_Index]) -> list[_Index]:
    unique: dict[str | int, _Index] = {}
    for position, index in enumerate(indexes):
        unique.setdefault(index.name or position, index)
    return list(unique.values())


def _package_indexes(options: list[_Options], indexes: list[_Index]) -> dict[str, Location]:
    named = {index.name: index for index in indexes if index.name}
    chosen: dict[str, Location] = {}
    for each in options:
        for package, sources in each.sources.items():
            for source in sources if isinstance(sources, list) else [sources]:
                if source.index in named:
                    chosen.setdefault(canonicalize_name(package), _location(named[source.index]))
    return chosen


def _location(index: _Index) -> Location:
    url = index.url
    prefix = f"UV_INDEX_{re.sub('[^A-Z0-9]', '_', index.name.upper())}"
    login = [os.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD")]
    if index.name and any(login) and not is_local(url):
        parts = urlsplit(without_userinfo(url))
        userinfo = ":".join(quote(part, safe="") for part in login)
        url = parts._replace(netloc=f"{userinfo}@{parts.netloc}").geturl()
    return Location(url, index.format == "flat", index.ignore_error_codes)


def _environment_options() -> _Options:
    def words(variable: str) -> list[str]:
        return os.environ.get(variable, "").split()

    def index(text: str, *, default: bool) -> _Index:
        named = re.fullmatch(r"([\w.-]+)=(.+)", text)
        return _Index(named[2], named[1], default) if named else _Index(text, default=default)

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
    """From the strongest to the weakest."""
    for path in _config_files():
        try:
            options = msgspec.convert(_uv_table(path), _Options)
        except msgspec.ValidationError as error:
            raise InputError(str(error), where=str(path), hint="Correct this setting.") from None
        for table in filter(None, [options.pip, options]):
            yield _Layer(table, str(path), path.absolute().parent)


def _config_files() -> list[Path]:
    if named := os.environ.get("UV_CONFIG_FILE"):
        return [Path(named)]
    if parse_switch(os.environ.get("UV_NO_CONFIG"), where="UV_NO_CONFIG"):
        return []
    project = [
        folder / name
        for folder in (Path.cwd(), *Path.cwd().parents)
        for name in ("uv.toml", "pyproject.toml")
    ]
    user = [expand_home(os.environ.get("XDG_CONFIG_HOME") or "~/.config") / "uv/uv.toml"]
    shared = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    system = [folder / "uv/uv.toml" for folder in (*map(Path, shared), _ETC)]
    found = (next(filter(_configures_uv, level), None) for level in (project, user, system))
    return [path for path in found if path]


def _configures_uv(path: Path) -> bool:
    if not os.access(path, os.R_OK):
        return False
    # Another project's pyproject.toml is none of our business, even when it is invalid.
    return path.name == "uv.toml" or (path.is_file() and b"tool.uv" in path.read_bytes())


def _uv_table(path: Path) -> Any:
    try:
        document = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise InputError(
            f"uv's settings cannot be read: {error}",
            where=str(path),
            hint="Correct the file, or set WHEELMEND_INDEX_SETTINGS=pip to ignore uv's settings.",
        ) from None
    return document.get("tool", {}).get("uv", {}) if path.name == "pyproject.toml" else document
