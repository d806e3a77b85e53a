"""Finds and parses uv's configuration files, and the projects of its workspace."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec

from wheelmend.errors import InputError
from wheelmend.sources.settings.model import parse_switch
from wheelmend.sources.urls import as_url, expand_home

_ETC = Path("/etc")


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
        return [msgspec.structs.replace(one, url=self.url(one.url)) for one in self.options.index]


@dataclass
class UvWorkspace:
    """The projects that uv resolves together. A project on its own is a workspace of one.

    Attributes:
        root: The project at the top.
        current: The project that uv would run in.
        members: Every project below the root.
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
    folders = [one for one in (start, *start.parents) if os.access(one / "pyproject.toml", os.R_OK)]
    if not folders:
        return None
    current = _project(folders[0])
    # Like uv, look no further up than the next project.
    if not current.options.workspace and len(folders) > 1:
        root = _project(folders[1])
        if current.folder in _member_folders(root):
            return UvWorkspace(root, current, [_project(one) for one in _member_folders(root)])
    return UvWorkspace(current, current, [_project(one) for one in _member_folders(current)])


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
