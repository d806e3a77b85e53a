"""Opens an environment, a container or an image. Says which packages it, or a lock file, has."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from wheelmend.disk import scratch_folder
from wheelmend.errors import InputError
from wheelmend.formats.selection import Selection
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.containers.container import container_environment, likely_needed
from wheelmend.sources.containers.engine import container_of_image, existing_container
from wheelmend.sources.containers.files import PathFilter, is_metadata
from wheelmend.sources.installed.environment import Environment, local_environment
from wheelmend.sources.installed.locate import PackedInstall
from wheelmend.sources.locks import read_lock
from wheelmend.sources.request import FORMS_HINT, Source, is_installed_source, is_lock_file
from wheelmend.sources.urls import expand_home


@contextmanager
def open_environment(
    source: Source, reporter: Reporter = SILENT, *, keep: PathFilter = is_metadata
) -> Iterator[Environment]:
    """Open an installed source. `keep` accepts the paths of a container that will be read."""
    kind, _, name = (source.origin or "").partition(":")
    if not name:
        raise InputError(f"nothing follows `{kind}:`", where="--from", hint=FORMS_HINT)
    with scratch_folder() as scratch, ExitStack() as stack:
        if kind == "env":
            yield local_environment(name, scratch)
            return
        if kind == "image":
            container = stack.enter_context(container_of_image(name, reporter))
        else:
            container = existing_container(name)
        yield container_environment(container, scratch, source.site_dir, keep, reporter)


def pack_installed(
    package: str, source: Source, folder: Path, reporter: Reporter = SILENT
) -> PackedInstall:
    """Pack a package of an installed source as a wheel in `folder`."""
    selection = Selection(source.include, source.exclude, reporter)
    with open_environment(source, reporter, keep=likely_needed(package)) as environment:
        return environment.locate(package, reporter).to_wheel(folder, reporter, selection)


def packages_in(source: Source, reporter: Reporter = SILENT) -> set[str]:
    """Return the normalised names in an installed source or a lock file. Raise for any other."""
    origin = source.origin or ""
    if is_installed_source(origin):
        with open_environment(source, reporter) as environment:
            return set(environment.packages)
    if not is_lock_file(origin):
        raise InputError(
            "with no VENDOR, the source must say which packages to fix",
            hint="Name a vendor, or give --from env:PYTHON, image:NAME, container:NAME "
            "or a lock file.",
        )
    return set(read_lock(expand_home(origin)).packages)
