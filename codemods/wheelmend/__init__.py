"""Fix a broken vendor package, and get a wheel that replaces it.

    vendor = wheelmend.load_vendor("vllm_kunlun")
    print(wheelmend.build(vendor, wheelmend.Source(version="0.11.1")).wheel)

Each name is imported when it is first used, since start-up time is most of a build.
"""

from importlib import import_module
from typing import TYPE_CHECKING

# The public API, for type checkers. A test holds that `_EXPORTS` has the same names.
if TYPE_CHECKING:
    from wheelmend.auditing.finding import Finding as Finding
    from wheelmend.checks.options import PytestOptions as PytestOptions
    from wheelmend.errors import AuditError as AuditError
    from wheelmend.errors import CheckError as CheckError
    from wheelmend.errors import InputError as InputError
    from wheelmend.errors import NothingToFixError as NothingToFixError
    from wheelmend.errors import PatchError as PatchError
    from wheelmend.errors import SpecError as SpecError
    from wheelmend.errors import VerificationError as VerificationError
    from wheelmend.errors import WheelmendError as WheelmendError
    from wheelmend.planner.planning import plan as plan
    from wheelmend.planner.result import Outcome as Outcome
    from wheelmend.planner.result import PatchResult as PatchResult
    from wheelmend.planner.result import Plan as Plan
    from wheelmend.progress import Reporter as Reporter
    from wheelmend.sources.request import Source as Source
    from wheelmend.spec.schema import json_schema as json_schema
    from wheelmend.spec.vendor import Vendor as Vendor
    from wheelmend.workflows.adopt import adopt as adopt
    from wheelmend.workflows.apply import apply as apply
    from wheelmend.workflows.audit import Audit as Audit
    from wheelmend.workflows.audit import audit as audit
    from wheelmend.workflows.build import Build as Build
    from wheelmend.workflows.build import build as build
    from wheelmend.workflows.cache import cache_info as cache_info
    from wheelmend.workflows.cache import prune_cache as prune_cache
    from wheelmend.workflows.capture import capture as capture
    from wheelmend.workflows.check import check as check
    from wheelmend.workflows.diff import diff as diff
    from wheelmend.workflows.find import find as find
    from wheelmend.workflows.hotfix import hotfix as hotfix
    from wheelmend.workflows.hotfix import undo_hotfix as undo_hotfix
    from wheelmend.workflows.importing import import_diffs as import_diffs
    from wheelmend.workflows.init import init as init
    from wheelmend.workflows.mail import diff_as_mail as diff_as_mail
    from wheelmend.workflows.pin import pin as pin
    from wheelmend.workflows.rebase import Rebase as Rebase
    from wheelmend.workflows.rebase import abort_rebase as abort_rebase
    from wheelmend.workflows.rebase import continue_rebase as continue_rebase
    from wheelmend.workflows.rebase import rebase as rebase
    from wheelmend.workflows.rebase import upgrade as upgrade
    from wheelmend.workflows.scaffold import scaffold_check as scaffold_check
    from wheelmend.workflows.show import show as show
    from wheelmend.workflows.survey import survey as survey
    from wheelmend.workflows.unpack import unpack as unpack
    from wheelmend.workflows.vendors import load_vendor as load_vendor
    from wheelmend.workflows.vendors import load_vendors as load_vendors
    from wheelmend.workflows.verify import verify as verify

# The module of each name.
_EXPORTS = {
    "Finding": "auditing.finding",
    "PytestOptions": "checks.options",
    "AuditError": "errors",
    "CheckError": "errors",
    "InputError": "errors",
    "NothingToFixError": "errors",
    "PatchError": "errors",
    "SpecError": "errors",
    "VerificationError": "errors",
    "WheelmendError": "errors",
    "plan": "planner.planning",
    "Outcome": "planner.result",
    "PatchResult": "planner.result",
    "Plan": "planner.result",
    "Reporter": "progress",
    "Source": "sources.request",
    "json_schema": "spec.schema",
    "Vendor": "spec.vendor",
    "Audit": "workflows.audit",
    "audit": "workflows.audit",
    "Build": "workflows.build",
    "build": "workflows.build",
    "cache_info": "workflows.cache",
    "prune_cache": "workflows.cache",
    "capture": "workflows.capture",
    "check": "workflows.check",
    "diff": "workflows.diff",
    "find": "workflows.find",
    "hotfix": "workflows.hotfix",
    "undo_hotfix": "workflows.hotfix",
    "import_diffs": "workflows.importing",
    "init": "workflows.init",
    "diff_as_mail": "workflows.mail",
    "pin": "workflows.pin",
    "Rebase": "workflows.rebase",
    "abort_rebase": "workflows.rebase",
    "continue_rebase": "workflows.rebase",
    "rebase": "workflows.rebase",
    "adopt": "workflows.adopt",
    "apply": "workflows.apply",
    "upgrade": "workflows.rebase",
    "scaffold_check": "workflows.scaffold",
    "show": "workflows.show",
    "survey": "workflows.survey",
    "unpack": "workflows.unpack",
    "load_vendor": "workflows.vendors",
    "load_vendors": "workflows.vendors",
    "verify": "workflows.verify",
}
__all__ = sorted(_EXPORTS)

if not TYPE_CHECKING:  # A type checker would accept any misspelled name if it saw `__getattr__`.

    def __getattr__(name: str) -> object:
        if name not in _EXPORTS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
