"""Fix a broken vendor package, and get a wheel that replaces it.

    vendor = wheelmend.load_vendor("vllm_kunlun")
    print(wheelmend.build(vendor, wheelmend.Source(version="0.11.1")).wheel)

Each name is imported when it is first used, since start-up time is most of a build.
"""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

# The public API. To export a name, add a line here: type checkers and `__getattr__` both read it.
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
    from wheelmend.workflows.init.check import scaffold_check as scaffold_check
    from wheelmend.workflows.init.run import init as init
    from wheelmend.workflows.mail import diff_as_mail as diff_as_mail
    from wheelmend.workflows.rebase import Rebase as Rebase
    from wheelmend.workflows.rebase import abort_rebase as abort_rebase
    from wheelmend.workflows.rebase import continue_rebase as continue_rebase
    from wheelmend.workflows.rebase import rebase as rebase
    from wheelmend.workflows.show import show as show
    from wheelmend.workflows.survey import survey as survey
    from wheelmend.workflows.unpack import unpack as unpack
    from wheelmend.workflows.vendors.load import load_vendor as load_vendor
    from wheelmend.workflows.vendors.load import load_vendors as load_vendors
    from wheelmend.workflows.vendors.pin import pin as pin
    from wheelmend.workflows.verify import verify as verify


@cache
def _exports() -> dict[str, str]:
    """Return the module of each exported name, read from the imports above."""
    import ast
    from pathlib import Path

    source = Path(__file__).read_bytes()
    modules = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module and node.names[0].asname:
            modules[node.names[0].asname] = node.module
    return modules


if not TYPE_CHECKING:  # A type checker would accept any misspelled name if it saw `__getattr__`.

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return sorted(_exports())
        if name not in _exports():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_exports()[name]), name)

    def __dir__() -> list[str]:
        return sorted(_exports())
