"""Works out where an sdist's files would be in its wheel, without running its build."""

import posixpath
from collections.abc import Collection, Iterable

_USUAL_ROOTS = ("src/", "", "python/", "lib/")
_NEVER_SHIPPED = {
    *("benchmark", "benchmarks", "ci", "doc", "docs", "example", "examples", "scripts"),
    *("test", "testing", "tests", "tools"),
    *("conftest.py", "noxfile.py", "setup.py", "versioneer.py"),
}


def wheel_paths(
    paths: Collection[str], *, import_name: str, top_level: Iterable[str], egg_info: str | None
) -> dict[str, str]:
    """Return the path in the sdist for each path in the wheel.

    Args:
        paths: All paths in the sdist.
        import_name: The project's name, spelled as a module.
        top_level: The importable names, if the sdist lists them.
        egg_info: The project's .egg-info folder, if any. setuptools puts it beside the packages.
    """
    roots = list(_USUAL_ROOTS)
    if egg_info:
        roots = list(dict.fromkeys([_folder(egg_info), *roots]))
    places = {}
    for name in top_level:
        if found := _locate(name, paths, roots):
            wheel_name, place = found
            places[wheel_name] = place
    if not places:
        places = _guess_places(import_name, paths, roots)

    sources = {}
    for wheel_name, place in places.items():
        for path in paths:
            if path == place or path.startswith(f"{place}/"):
                sources[wheel_name + path.removeprefix(place)] = path
    return sources


def _locate(name: str, paths: Collection[str], roots: list[str]) -> tuple[str, str] | None:
    """Return a package's or module's name in the wheel and its path in the sdist, if found."""
    for root in roots:
        if f"{root}{name}/__init__.py" in paths:
            return name, root + name
        if f"{root}{name}.py" in paths:
            return f"{name}.py", f"{root}{name}.py"
    for root in roots:
        if any(path.startswith(f"{root}{name}/") and path.endswith(".py") for path in paths):
            return name, root + name  # A namespace package.
    deeper = [path for path in paths if path.endswith(f"/{name}/__init__.py")]
    if deeper:
        return name, posixpath.dirname(min(deeper, key=lambda path: path.count("/")))
    # The root itself may be the package, as with package_dir={"name": "src"}.
    for root in roots:
        if root and f"{root}__init__.py" in paths:
            return name, root.rstrip("/")
    return None


def _guess_places(import_name: str, paths: Collection[str], roots: list[str]) -> dict[str, str]:
    """Guess the top-level names and their places, for an sdist that does not list them.

    Take the package that is named after the project, and the packages beside it.
    If there is none, take everything that looks importable in the first root that has any.
    """
    own = _locate(import_name, paths, roots)
    if own is None:
        for root in roots:
            if importable := _importable(root, paths):
                return importable
        return {}
    own_name, own_place = own
    places = {}
    for name, place in _importable(_folder(own_place), paths).items():
        if place != own_place and f"{place}/__init__.py" in paths:
            places[name] = place
    places[own_name] = own_place
    return places


def _importable(root: str, paths: Collection[str]) -> dict[str, str]:
    """Return the modules and packages directly in `root` by name, without tests and the like."""
    modules = (path for path in paths if path.startswith(root) and path.endswith(".py"))
    names = {module.removeprefix(root).partition("/")[0] for module in modules} - _NEVER_SHIPPED
    return {name: root + name for name in sorted(names) if name.removesuffix(".py").isidentifier()}


def _folder(path: str) -> str:
    """Return the path's folder with a trailing slash, or "" for a path at the top."""
    return "".join(path.rpartition("/")[:2])
