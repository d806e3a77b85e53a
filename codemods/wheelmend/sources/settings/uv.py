"""uv's index settings, read as uv reads them. uv itself need not be installed."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import quote, urlsplit

import msgspec
from packaging.utils import canonicalize_name

from wheelmend.errors import InputError
from wheelmend.formats.versions import names_mended_wheel
from wheelmend.sources.settings.model import (
    IndexLocation,
    IndexSettings,
    NetworkSettings,
    PackageSource,
    Unsupported,
    parse_number,
    parse_switch,
    unsupported_in,
)
from wheelmend.sources.urls import as_url, expand_home, is_local, without_userinfo

_ETC = Path("/etc")

_T = TypeVar("_T")

# The packages that uv's `torch-backend` takes from one of PyTorch's own indexes.
_TORCH_PACKAGES = (
    r"torch(-tensorrt|ao|arrow|audio|codec|csprng|data|distx|rec|serve|text|tune|vision)?"
    r"|(pytorch-)?triton(-rocm|-xpu)?|fbgemm-gpu|xformers"
)


class UvIndex(msgspec.Struct, rename="kebab"):
    """One [[index]] table."""

    url: str
    name: str = ""
    default: bool = False
    explicit: bool = False
    format: Literal["simple", "flat"] = "simple"
    ignore_error_codes: frozenset[int] = frozenset()
    authenticate: str = "auto"
    proxy_for: str = ""


class UvSource(msgspec.Struct):
    """One entry of [tool.uv.sources]. Without an `index`, it names a path, a URL or the like."""

    index: str = ""
    path: str = ""
    marker: str = ""
    extra: str = ""
    group: str = ""


class _WorkspaceTable(msgspec.Struct):
    members: list[str] = []
    exclude: list[str] = []


class Options(msgspec.Struct, rename="kebab"):
    """The index options in a uv.toml, in [tool.uv], or in the [pip] table of either."""

    index: list[UvIndex] = []
    index_url: str = ""
    extra_index_url: list[str] = []
    find_links: list[str] = []
    no_index: bool | None = None
    index_strategy: Literal["", "first-index", "unsafe-first-match", "unsafe-best-match"] = ""
    proxy_index: list[Any] = []
    torch_backend: str = ""
    offline: bool | None = None
    allow_insecure_host: list[str] = []
    http_proxy: str = ""
    https_proxy: str = ""
    no_proxy: list[str] = []
    sources: dict[str, UvSource | list[UvSource]] = {}
    no_sources: bool | None = None
    no_sources_package: list[str] = []
    workspace: _WorkspaceTable | None = None
    pip: "Options | None" = None


@dataclass
class Layer:
    """Options from one place, with the folder that their relative paths start from."""

    options: Options
    where: str
    folder: Path

    def url(self, location: str) -> str:
        """Return a URL or a path from this layer as a URL."""
        return as_url(location, where=self.where, base=self.folder)

    def index_tables(self) -> list[UvIndex]:
        """Return the [[index]] tables, with absolute URLs."""
        return [
            msgspec.structs.replace(index, url=self.url(index.url)) for index in self.options.index
        ]


@dataclass
class UvWorkspace:
    """The projects that uv resolves together. A project on its own is a workspace of one.

    `current` is the one that uv would run in, and `members` are those below the root.
    """

    root: Layer
    current: Layer
    members: list[Layer]


def switch(variable: str) -> bool | None:
    """Return the value of a yes-or-no variable, or None if it is not set."""
    text = os.environ.get(variable)
    return parse_switch(text, where=variable) if text else None


def working_folder() -> Path:
    """Return the folder that uv would run in."""
    variable = "UV_WORKING_DIR" if os.environ.get("UV_WORKING_DIR") else "UV_WORKING_DIRECTORY"
    return _folder_in(variable, base=Path.cwd())


def project_folder() -> Path:
    """Return the folder at which uv starts to look for a project."""
    return _folder_in("UV_PROJECT", base=working_folder())


def find_workspace() -> UvWorkspace | None:
    """Return the workspace of the nearest pyproject.toml, or None if there is none."""
    start = project_folder()
    folders = [
        folder
        for folder in (start, *start.parents)
        if os.access(folder / "pyproject.toml", os.R_OK)
    ]
    if not folders:
        return None
    current = _project(folders[0])
    # Like uv, look no further up than the next project.
    if not current.options.workspace and len(folders) > 1:
        root = _project(folders[1])
        if current.folder in _member_folders(root):
            return UvWorkspace(root, current, list(map(_project, _member_folders(root))))
    return UvWorkspace(current, current, list(map(_project, _member_folders(current))))


def config_layers(workspace: UvWorkspace | None) -> list[Layer]:
    """Return uv's configuration, strongest first: at most a project's, a user's and a system's."""
    if named := os.environ.get("UV_CONFIG_FILE"):
        path = working_folder() / expand_home(named)
        return [_layer(path, _read(path))]
    if switch("UV_NO_CONFIG"):
        return []
    start = workspace.root.folder if workspace else project_folder()
    project = []
    for folder in (start, *start.parents):
        project += [folder / "uv.toml", folder / "pyproject.toml"]
    user = [expand_home(os.environ.get("XDG_CONFIG_HOME") or "~/.config") / "uv/uv.toml"]
    shared = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    system = [folder / "uv/uv.toml" for folder in (*map(Path, shared), _ETC)]
    layers = []
    for candidates in (project, user, [] if switch("UV_NO_SYSTEM_CONFIG") else system):
        for path in candidates:
            table = _read(path) if os.access(path, os.R_OK) else None
            if table is not None:
                layers.append(_layer(path, table))
                break
    return layers


def _folder_in(variable: str, *, base: Path) -> Path:
    """Return the folder that a variable names, or `base` if it is not set."""
    folder = Path(os.path.normpath(base / expand_home(os.environ.get(variable, ""))))
    if folder.name == "pyproject.toml":
        folder = folder.parent
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder", where=variable, hint="Correct or unset it.")
    return folder


def _project(folder: Path) -> Layer:
    path = folder / "pyproject.toml"
    return _layer(path, _read(path) or {})


def _member_folders(root: Layer) -> list[Path]:
    """Return the folders of the projects that [tool.uv.workspace] lists."""

    def matching(patterns: list[str]) -> set[Path]:
        folders: set[Path] = set()
        for pattern in patterns:
            files = root.folder.glob(
                f"{os.path.relpath(root.folder / pattern, root.folder)}/pyproject.toml"
            )
            folders.update(Path(os.path.normpath(file.parent)) for file in files)
        return folders

    table = root.options.workspace or _WorkspaceTable()
    return sorted(matching(table.members) - matching(table.exclude) - {root.folder})


def _layer(path: Path, table: object) -> Layer:
    try:
        return Layer(msgspec.convert(table, Options), str(path), path.absolute().parent)
    except msgspec.ValidationError as error:
        raise InputError(str(error), where=str(path), hint="Correct this setting.") from None


def _read(path: Path) -> object:
    """Return uv's settings in a file, not yet validated. None for a pyproject.toml without any."""
    is_project = path.name == "pyproject.toml"
    content = None
    try:
        content = path.read_bytes()
        document = msgspec.toml.decode(content.decode("utf-8-sig"))
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        if is_project and content is not None and b"tool.uv" not in content:
            return None
        raise InputError(
            f"uv's settings cannot be read: {error}",
            where=str(path),
            hint="Correct the file, or set WHEELMEND_INDEX_SETTINGS=pip to ignore uv's settings.",
        ) from None
    if not is_project:
        return document
    tools = document.get("tool")
    return tools.get("uv") if isinstance(tools, dict) else None


def read_uv_settings() -> IndexSettings:
    """Read uv's UV_* variables, its configuration files and its project. The variables win."""
    workspace = find_workspace()
    files = config_layers(workspace)
    environment = _environment_layer(files)
    layers = [environment]
    layers += [
        Layer(file.options.pip, file.where, file.folder) for file in files if file.options.pip
    ]
    layers += files
    options = [layer.options for layer in layers]
    from_environment = _indexes([environment])
    indexes = _unique([*from_environment, *_indexes(layers[1:])])
    main = next((index for index in indexes if index.default), None)
    others = [index for index in indexes if not (index.default or index.explicit)]
    strategy = _first(each.index_strategy for each in options) or "first-index"
    find_links = []
    for layer in layers:
        for link in layer.options.find_links:
            find_links.append(IndexLocation(layer.url(link), flat=True))
    return IndexSettings(
        main_index=_location(main) if main and not main.explicit else None,
        main_index_from_environment=any(index.default for index in from_environment),
        no_default_index=main is not None,
        priority_indexes=tuple(map(_location, others)),
        first_index_only=strategy == "first-index",
        package_sources=_package_sources(workspace, options, from_environment) if workspace else {},
        find_links=tuple(find_links),
        no_index=bool(_first(each.no_index for each in options)),
        offline=bool(_first(each.offline for each in options)),
        unsupported=(*_unsupported(layers), *_disputed(environment.options, files)),
        network=_network(options),
    )


def _first(values: Iterable[_T | None]) -> _T | None:
    """Return the first value that is set."""
    return next((value for value in values if value not in (None, "")), None)


def _network(options: list[Options]) -> NetworkSettings:
    """Return the proxy, certificate, timeout and retry settings."""
    timeout, retries = "UV_HTTP_TIMEOUT", "UV_HTTP_RETRIES"
    return NetworkSettings(
        http_proxy=_first(each.http_proxy for each in options),
        https_proxy=_first(each.https_proxy for each in options),
        no_proxy=tuple(host for each in options for host in each.no_proxy),
        client_cert=os.environ.get("SSL_CLIENT_CERT") or None,
        timeout=parse_number(os.environ.get(timeout), float, where=timeout),
        retries=parse_number(os.environ.get(retries), int, where=retries),
        trusted_hosts=tuple(host for each in options for host in each.allow_insecure_host),
    )


def _indexes(layers: list[Layer]) -> list[UvIndex]:
    """Return the indexes in uv's order: all [[index]] tables before the older options."""
    tables, extras, mains = [], [], []
    for layer in layers:
        tables += layer.index_tables()
        extras += [UvIndex(layer.url(url)) for url in layer.options.extra_index_url]
        if layer.options.index_url:
            mains.append(UvIndex(layer.url(layer.options.index_url), default=True))
    return [*tables, *extras, *mains]


def _unique(indexes: list[UvIndex]) -> list[UvIndex]:
    """Return the indexes, with only the first of those that have the same name."""
    unique: list[UvIndex] = []
    for index in indexes:
        if not index.name or all(index.name != kept.name for kept in unique):
            unique.append(index)
    return unique


def _package_sources(
    workspace: UvWorkspace, options: list[Options], from_environment: list[UvIndex]
) -> dict[str, tuple[PackageSource, ...]]:
    """Return the entries of [tool.uv.sources] for each package.

    The current project's entries win over the root's, and those over the other members'.
    """
    if _first(each.no_sources for each in options):
        return {}

    def entries_of(project: Layer) -> dict[str, tuple[PackageSource, ...]]:
        indexes = [*from_environment, *project.index_tables(), *workspace.root.index_tables()]
        entries: dict[str, tuple[PackageSource, ...]] = {}
        for package, listed in project.options.sources.items():
            sources = listed if isinstance(listed, list) else [listed]
            entries[canonicalize_name(package)] = tuple(
                _package_source(source, indexes, project.where)
                for source in sources
                # After `uv add dist/*.whl`, the source is what a build gives, not what it takes.
                if not names_mended_wheel(source.path)
            )
        return entries

    merged: dict[str, tuple[PackageSource, ...]] = {}
    for member in workspace.members:
        for package, sources in entries_of(member).items():
            merged[package] = merged.get(package, ()) + sources
    merged |= entries_of(workspace.root) | entries_of(workspace.current)
    for each in options:
        for package in each.no_sources_package:
            merged.pop(canonicalize_name(package), None)
    return merged


def _package_source(source: UvSource, indexes: list[UvIndex], where: str) -> PackageSource:
    """Return one entry with its index, or with the reason why it cannot be followed."""
    index = next((index for index in indexes if index.name == source.index), None)
    if source.extra or source.group:
        problem = f"its source depends on whether `{source.extra or source.group}` is installed"
    elif not source.index:
        problem = "its source is a path, a URL, a git repository or the workspace, and no index"
    elif index is None:
        problem = f"its index `{source.index}` is not defined in the project"
    else:
        return PackageSource(where, source.marker, _location(index))
    return PackageSource(where, source.marker, problem=problem)


def _unsupported(layers: list[Layer]) -> Iterator[Unsupported]:
    """Yield the settings that change uv's index in a way that wheelmend cannot follow."""
    for layer in layers:
        options = layer.options
        if options.proxy_index or any(index.proxy_for for index in options.index):
            hint = "Name the proxy as an ordinary index instead, or give the file with --from."
            yield Unsupported("uv's proxy indexes", layer.where, hint)
        if options.torch_backend:
            hint = "Name its index in [tool.uv.sources], or give the wheel's URL with --from."
            yield Unsupported("uv's `torch-backend`", layer.where, hint, _TORCH_PACKAGES)
    constraints = [*_words("UV_CONSTRAINT"), *_words("UV_OVERRIDE")]
    yield from unsupported_in(constraints, base=working_folder())


def _disputed(variables: Options, files: list[Layer]) -> Iterator[Unsupported]:
    """Yield the older variables that win over a project's indexes in `uv pip` only."""
    tables = []
    for layer in files:
        if layer.where.endswith("pyproject.toml"):
            tables += layer.index_tables()
    defaults = {index.url for index in tables if index.default}
    others = {index.url for index in tables if not (index.default or index.explicit)}
    name = "this variable beside the project's [[tool.uv.index]]"
    hint = "`uv pip` and `uv sync` disagree on which wins. Unset it, or use {} instead."
    has_newer = any(index.default for index in variables.index)
    if variables.index_url and not has_newer and defaults - {variables.index_url}:
        yield Unsupported(name, "UV_INDEX_URL", hint.format("UV_DEFAULT_INDEX"))
    if variables.extra_index_url and others - set(variables.extra_index_url):
        yield Unsupported(name, "UV_EXTRA_INDEX_URL", hint.format("UV_INDEX"))


def _location(index: UvIndex) -> IndexLocation:
    """Return an index's location, with the login from its UV_INDEX_<NAME>_* variables."""
    url = index.url
    prefix = f"UV_INDEX_{re.sub('[^A-Z0-9]', '_', index.name.upper())}"
    login = [os.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD")]
    if index.name and any(login) and not is_local(url):
        parts = urlsplit(without_userinfo(url))
        userinfo = ":".join(quote(part, safe="") for part in login)
        url = parts._replace(netloc=f"{userinfo}@{parts.netloc}").geturl()
    return IndexLocation(
        url,
        flat=index.format == "flat",
        absent_statuses=index.ignore_error_codes,
        needs_login=index.authenticate == "always",
    )


def _words(variable: str) -> list[str]:
    return os.environ.get(variable, "").split()


def _environment_layer(files: list[Layer]) -> Layer:
    """Return the options that UV_* variables set. They may refer to an index in `files` by name."""
    where, folder = "uv's environment variables", working_folder()
    by_name = {index.name: index for index in _unique(_indexes(files))}

    def index(text: str, *, default: bool) -> UvIndex:
        if named := re.fullmatch(r"([\w.-]+)=(.+)", text):
            return UvIndex(named[2], name=named[1], default=default)
        if text in by_name and not (folder / text).exists():
            return msgspec.structs.replace(by_name[text], default=default, explicit=False)
        return UvIndex(text, default=default)

    table = {
        "index-url": os.environ.get("UV_INDEX_URL", "").strip(),
        "extra-index-url": _words("UV_EXTRA_INDEX_URL"),
        "find-links": [link for link in os.environ.get("UV_FIND_LINKS", "").split(",") if link],
        "index-strategy": os.environ.get("UV_INDEX_STRATEGY", ""),
        "proxy-index": _words("UV_PROXY_INDEX"),
        "torch-backend": os.environ.get("UV_TORCH_BACKEND", ""),
        "offline": switch("UV_OFFLINE"),
        "allow-insecure-host": _words("UV_INSECURE_HOST"),
        "no-sources": switch("UV_NO_SOURCES"),
        "no-sources-package": _words("UV_NO_SOURCES_PACKAGE"),
    }
    try:
        options = msgspec.convert(table, Options)
    except msgspec.ValidationError as error:
        raise InputError(str(error), where=where, hint="Correct this setting.") from None
    options.index = [index(text, default=True) for text in _words("UV_DEFAULT_INDEX")]
    options.index += [index(text, default=False) for text in _words("UV_INDEX")]
    return Layer(options, where, folder)
