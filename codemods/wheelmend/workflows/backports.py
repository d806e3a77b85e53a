"""Opens the releases that a vendor's `backport` edits take code from."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.sources.index.releases import Index, pins_of
from wheelmend.sources.target import THIS_HOST, Target
from wheelmend.spec.vendor import Vendor

if TYPE_CHECKING:
    from wheelmend.sources.reading import ReleaseReader


@contextmanager
def open_backports(
    vendor: Vendor, index: Index, target: Target = THIS_HOST
) -> Iterator[Callable[[str], Mapping[str, bytes]]]:
    """Yield the planner's `releases` argument: a function from a version to that release's files.

    The function raises if the release is not pinned, because its code goes into the built wheel.
    """
    with ExitStack() as stack:

        @cache
        def reader() -> "ReleaseReader":
            from wheelmend.sources.reading import ReleaseReader

            return stack.enter_context(ReleaseReader(index, vendor.package, target, vendor.pins))

        def pinned_release(version: str) -> Mapping[str, bytes]:
            if not pins_of(vendor.package, Version(version), vendor.pins):
                raise InputError(
                    f"a backport takes code from {version}, which is not pinned",
                    where=vendor.name,
                    hint=f"Run `wheelmend pin {vendor.name} --version {version}`.",
                )
            return reader().files(version)

        yield pinned_release
