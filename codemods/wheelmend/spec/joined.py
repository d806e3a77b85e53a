"""Joins the vendor folders of one package, so that all their patches go into one wheel."""

from collections import ChainMap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

from msgspec import structs

from wheelmend.errors import SpecError
from wheelmend.formats.litter import is_litter
from wheelmend.spec.vendor import VENDOR_FILE, Vendor, VendorSettings, is_passive


@dataclass(frozen=True, eq=False)
class JoinedVendor(Vendor):
    """The files of several vendors, as if they were in one folder. It has no folder to write to."""

    parts: Sequence[Vendor] = ()

    @cached_property
    def settings(self) -> VendorSettings:
        """All pins hold, and raising any `revision` raises the wheel's. Else a later key wins."""
        keys: dict[str, Any] = {}
        for part in self.parts:
            keys |= {key: value for key, value in structs.asdict(part.settings).items() if value}
        keys["pins"] = {name: pin for part in self.parts for name, pin in part.pins.items()}
        keys["revision"] = max(0, 1 + sum(part.settings.revision - 1 for part in self.parts))
        return VendorSettings(**keys)

    def spec_path(self, name: str) -> str:
        holders = [part for part in self.parts if name in part.files]
        return (holders or self.parts)[-1].spec_path(name)


def joined_by_package(vendors: Iterable[Vendor]) -> list[Vendor]:
    """Return one vendor for each package. Raise if its folders contradict each other."""
    groups: dict[str, list[Vendor]] = {}
    for vendor in vendors:
        groups.setdefault(vendor.package, []).append(vendor)
    return [parts[0] if len(parts) == 1 else _joined(parts) for parts in groups.values()]


def _joined(parts: list[Vendor]) -> JoinedVendor:
    for first, second in combinations(parts, 2):
        _require_agreement(first, second)
    return JoinedVendor(
        name="+".join(dict.fromkeys(part.name for part in parts)),
        files=ChainMap(*(part.files for part in parts)),  # type: ignore[arg-type]  # only read
        executables=frozenset().union(*(part.executables for part in parts)),
        parts=parts,
    )


def _require_agreement(first: Vendor, second: Vendor) -> None:
    for name in sorted(first.files.keys() & second.files.keys() - {VENDOR_FILE}):
        is_patch = name.endswith(".toml") and "/" not in name
        if is_litter(name) or (is_passive(name) and "/" not in name):  # as a README is
            continue
        if is_patch or first.files[name] != second.files[name]:
            raise SpecError(
                f"{first.spec_path(name)} has the same {'id' if is_patch else 'name'}, "
                f"and both are for {first.package}",
                spec_file=second.spec_path(name),
                hint="Rename or remove one of them.",
            )
    for name, pin in first.pins.items():
        if second.pins.get(name, pin) != pin:
            raise SpecError(
                f"{first.spec_path(VENDOR_FILE)} has another pin for {name}",
                spec_file=second.spec_path(VENDOR_FILE),
                hint="Find out which file is right, and delete the other line.",
            )
