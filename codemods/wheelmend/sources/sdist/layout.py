"""Where an sdist's files would lie in its wheel, judged without running its build."""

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
    """Each path in the wheel, with the path in the sdist that it comes from.

    `top_level` holds the importable names, if the sdist tells them. setuptools leaves its
    `egg_info` folder beside them.
    """
    roots = list(dict.fromkeys([*([_folder(egg_info)] if egg_info else []), *_USUAL_ROOTS]))
    homes = dict(filter(None, (_home(name, paths, roots) for name in top_level)))
    homes = homes or _guess_homes(import_name, paths, roots)
    return {
        name + path.removeprefix(home): path
        for name, home in homes.items()
        for path in paths
        if path == home or path.startswith(f"{home}/")
    }


def _home(name: str, paths: Collection[str], roots: list[str]) -> tuple[str, str] | None:
    """A package's or a module's name in the wheel, and its place in the sdist."""
    for root in roots:
        if f"{root}{name}/__init__.py" in paths:
            return name, root + name
        if f"{root}{name}.py" in paths:
            return f"{name}.py", f"{root}{name}.py"
    for root in roots:
        if any(path.startswith(f"{root}{name}/") and path.endswith(".py") for path in paths):
            return name, root + name  # A namespace package.
    if deeper := [path for path in paths if path.endswith(f"/{name}/__init__.py")]:
        return name, posixpath.dirname(min(deeper, key=lambda path: path.count("/")))
    # As after package_dir={"name": "src"}.
    renamed = [root for root in roots if root and f"{root}__init__.py" in paths]
    return (name, renamed[0].rstrip("/")) if renamed else None


def _guess_homes(import_name: str, paths: Collection[str], roots: list[str]) -> dict[str, str]:
    """The package named after the project and those beside it, else all that looks importable."""
    if own := _home(import_name, paths, roots):
        beside = _importable(_folder(own[1]), paths)
        packages = {name: home for name, home in beside.items() if f"{home}/__init__.py" in paths}
        return {name: home for name, home in packages.items() if home != own[1]} | dict([own])
    return next(filter(None, (_importable(root, paths) for root in roots)), {})


def _importable(root: str, paths: Collection[str]) -> dict[str, str]:
    modules = (path for path in paths if path.startswith(root) and path.endswith(".py"))
    names = {module.removeprefix(root).partition("/")[0] for module in modules} - _NEVER_SHIPPED
    return {name: root + name for name in sorted(names) if name.removesuffix(".py").isidentifier()}


def _folder(path: str) -> str:
    return "".join(path.rpartition("/")[:2])
