"""uv's index settings, read as uv reads them. uv itself need not be installed."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import TypeVar
from urllib.parse import quote, urlsplit

import msgspec
from packaging.utils import canonicalize_name

from wheelmend.errors import InputError
from wheelmend.sources.settings.model import (
    IndexLocation,
    IndexSettings,
    NetworkSettings,
    PackageSource,
    Unsupported,
    parse_number,
)
from wheelmend.sources.settings.requirements import unsupported_in
from wheelmend.sources.settings.uv_files import (
    Layer,
    Options,
    UvIndex,
    UvSource,
    UvWorkspace,
    config_layers,
    find_workspace,
    switch,
    working_folder,
)
from wheelmend.sources.urls import is_local, without_userinfo

_T = TypeVar("_T")

# The packages that uv's `torch-backend` takes from one of PyTorch's own indexes.
_TORCH_PACKAGES = (
    r"torch(-tensorrt|ao|arrow|audio|codec|csprng|data|distx|rec|serve|text|tune|vision)?"
    r"|(pytorch-)?triton(-rocm|-xpu)?|fbgemm-gpu|xformers"
)


def read_uv_settings() -> IndexSettings:
    """Read uv's UV_* variables, its configuration files and its project. The variables win."""
    workspace = find_workspace()
    files = config_layers(workspace)
    environment = _environment_layer(files)
    layers = [environment]
    layers += [Layer(one.options.pip, one.where, one.folder) for one in files if one.options.pip]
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
                _package_source(source, indexes, project.where) for source in sources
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
