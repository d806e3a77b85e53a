"""Fix a broken vendor package, and get a wheel that replaces it.

    vendor = wheelmend.load_vendor("vllm_kunlun")
    print(wheelmend.build(vendor, wheelmend.Source(version="0.11.1")).wheel)

Each name is imported when it is first used, since start-up time is most of a build.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wheelmend.errors import (
        CheckError,
        InputError,
        NothingToFixError,
        PatchError,
        SpecError,
        VerificationError,
        WheelmendError,
    )
    from wheelmend.planner.planning import plan
    from wheelmend.planner.result import Outcome, PatchResult, Plan
    from wheelmend.progress import Reporter
    from wheelmend.sources.request import Source
    from wheelmend.spec.schema import json_schema
    from wheelmend.spec.vendor import Vendor
    from wheelmend.workflows.build import Build, build
    from wheelmend.workflows.capture.run import capture
    from wheelmend.workflows.capture.unpack import unpack
    from wheelmend.workflows.checks.run import check
    from wheelmend.workflows.diff import diff
    from wheelmend.workflows.hotfix.run import hotfix, undo_hotfix
    from wheelmend.workflows.survey.run import survey
    from wheelmend.workflows.vendors.load import load_vendor, load_vendors
    from wheelmend.workflows.vendors.pin import pin
    from wheelmend.workflows.verify.run import verify

_HOMES = {
    "errors": (
        "CheckError",
        "InputError",
        "NothingToFixError",
        "PatchError",
        "SpecError",
        "VerificationError",
        "WheelmendError",
    ),
    "planner.planning": ("plan",),
    "planner.result": ("Outcome", "PatchResult", "Plan"),
    "progress": ("Reporter",),
    "sources.request": ("Source",),
    "spec.schema": ("json_schema",),
    "spec.vendor": ("Vendor",),
    "workflows.build": ("Build", "build"),
    "workflows.capture.run": ("capture",),
    "workflows.checks.run": ("check",),
    "workflows.diff": ("diff",),
    "workflows.hotfix.run": ("hotfix", "undo_hotfix"),
    "workflows.vendors.pin": ("pin",),
    "workflows.survey.run": ("survey",),
    "workflows.capture.unpack": ("unpack",),
    "workflows.vendors.load": ("load_vendor", "load_vendors"),
    "workflows.verify.run": ("verify",),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}

__all__ = [
    "Build",
    "CheckError",
    "InputError",
    "NothingToFixError",
    "Outcome",
    "PatchError",
    "PatchResult",
    "Plan",
    "Reporter",
    "Source",
    "SpecError",
    "Vendor",
    "VerificationError",
    "WheelmendError",
    "build",
    "capture",
    "check",
    "diff",
    "hotfix",
    "json_schema",
    "load_vendor",
    "load_vendors",
    "pin",
    "plan",
    "survey",
    "undo_hotfix",
    "unpack",
    "verify",
]


def __getattr__(name: str) -> object:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
