"""Every rule, in the order of the reference."""

from collections.abc import Sequence

from wheelmend.auditing.finding import Finding
from wheelmend.auditing.rule import Codebase, Rule
from wheelmend.auditing.rules.bad_call import BadCall
from wheelmend.auditing.rules.dangling_entry_point import DanglingEntryPoint
from wheelmend.auditing.rules.dangling_string import DanglingString
from wheelmend.auditing.rules.dead_monkey_patch import DeadMonkeyPatch
from wheelmend.auditing.rules.does_not_compile import DoesNotCompile
from wheelmend.auditing.rules.missing_attribute import MissingAttribute
from wheelmend.auditing.rules.missing_module import MissingModule
from wheelmend.auditing.rules.missing_name import MissingName
from wheelmend.auditing.rules.override_rejects_call import OverrideRejectsCall
from wheelmend.auditing.rules.refused_release import RefusedRelease
from wheelmend.auditing.rules.removed_from_python import RemovedFromPython
from wheelmend.auditing.rules.removed_top_level import RemovedTopLevel
from wheelmend.auditing.rules.stale_default import StaleDefault
from wheelmend.auditing.rules.undefined_name import UndefinedName
from wheelmend.auditing.rules.unmet_requirement import UnmetRequirement

RULES_OF_USES: tuple[type[Rule], ...] = (
    MissingModule,
    MissingName,
    MissingAttribute,
    BadCall,
    DanglingString,
)
RULES_OF_FILES: tuple[type[Rule], ...] = (
    RefusedRelease,
    DoesNotCompile,
    RemovedFromPython,
    RemovedTopLevel,
    *RULES_OF_USES,
    UndefinedName,
)
RULES: tuple[type[Rule], ...] = (
    UnmetRequirement,
    *RULES_OF_FILES,
    DanglingEntryPoint,
    DeadMonkeyPatch,
    OverrideRejectsCall,
    StaleDefault,
)


def findings_in(codebase: Codebase, rules: Sequence[type[Rule]] = RULES) -> list[Finding]:
    return [finding for rule in rules for finding in rule(codebase).findings()]
