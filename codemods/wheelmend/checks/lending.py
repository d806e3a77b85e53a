"""Copies pytest into a folder, for an interpreter that has none."""

import shutil
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from wheelmend.progress import Reporter
from wheelmend.sources.request import Source
from wheelmend.sources.target import Target

# The last pytest for Python 3.8, and what it needs, with the SHA-256 of each wheel.
_OLD_PYTEST = {
    "pytest-8.3.5": "c69214aa47deac29fad6c2a4f590b9c4a9fdb16a403176fe154b79c0b4d4d820",
    "pluggy-1.5.0": "44e1ad92c8ca002de6377e165f3e0f1be63266ab4d554740532335b9d75ea669",
    "iniconfig-2.1.0": "9deba5723312380e77435581c6bf4935c94cbfab9b1ed33ef8d238ea168eb760",
    "packaging-24.2": "09abb1bccd265c01f4a3aa3f7a7db064b36514d2cba19a2f694fe6150451a759",
    "exceptiongroup-1.2.2": "3111b9d131c238bec2f8f516e123e14ba243563fb135d3fe885990585aa7795b",
    "tomli-2.0.2": "2ebe24485c53d303f690b0ec092806a085f07af5a5aa1464f3931eec36caaa38",
}


def lend_pytest(folder: Path, python_version: str, *, offline: bool, reporter: Reporter) -> None:
    """Fill a folder with a pytest that runs on this version of Python, and with what it needs.

    That is wheelmend's own pytest if possible, and otherwise an older one from the index.

    Raises:
        InputError: The older one cannot be downloaded.
    """
    installed = _installed_pytest(python_version)
    if installed is None:
        _unpack_old_pytest(folder, python_version, offline=offline, reporter=reporter)
        return
    for distribution in installed:
        _copy_distribution(distribution, folder)


def _installed_pytest(python_version: str) -> list[metadata.Distribution] | None:
    """Return our pytest with its dependencies, or None if they do not serve this version."""
    markers = Target(python_version).marker_variables()
    found = {}
    wanted = ["pytest"]
    while wanted:
        name = wanted.pop()
        try:
            distribution = found[name] = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            return None
        supported = distribution.metadata.get_all("Requires-Python") or []
        if python_version not in SpecifierSet(",".join(supported)) or not distribution.files:
            return None
        for requirement in map(Requirement, distribution.requires or ()):
            is_needed = requirement.marker is None or requirement.marker.evaluate(markers)
            if is_needed and requirement.name not in found:
                wanted.append(requirement.name)
    return list(found.values())


def _copy_distribution(distribution: metadata.Distribution, folder: Path) -> None:
    """Copy a distribution's modules. Their times are kept, so that their bytecode stays valid."""
    for name in {file.parts[0] for file in distribution.files or ()}:
        source = Path(str(distribution.locate_file(name)))
        if name.endswith(".py"):
            shutil.copy2(source, folder)
        elif (source / "__init__.py").is_file() and name.isidentifier():
            shutil.copytree(source, folder / name, ignore=shutil.ignore_patterns("*.so"))


def _unpack_old_pytest(
    folder: Path, python_version: str, *, offline: bool, reporter: Reporter
) -> None:
    from wheelmend.sources.index.releases import Index
    from wheelmend.sources.resolve import open_package

    with Index(offline=offline, reporter=reporter) as index:
        for release, sha256 in _OLD_PYTEST.items():
            name, version = release.split("-")
            source = Source(version=version, python_version=python_version)
            pins = {f"{release}-py3-none-any.whl": sha256}
            with open_package(name, source, pins=pins, index=index) as wheel:
                wheel.verify()
                for path, content in wheel.items():
                    if path.endswith(".py"):
                        (folder / path).parent.mkdir(parents=True, exist_ok=True)
                        (folder / path).write_bytes(content)
