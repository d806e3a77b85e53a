"""The Python names that the manual shows still work. New names and options are allowed."""

import inspect
import pkgutil
from unittest.mock import MagicMock

import pytest

import wheelmend
import wheelmend.testing
from tests.compatibility.released import signatures
from tests.compatibility.test_commands import ERROR
from tests.support.index import RecordingReporter
from tests.support.projects import replacement

CALLS = dict(inspect.getmembers(signatures, inspect.isfunction))
CHECK_KIT = {"StandIn", "both_sides", "distribution", "load", "needs", "package_root"}
TYPES = [
    "Audit",
    "Build",
    "Finding",
    "Outcome",
    "PatchResult",
    "Plan",
    "Rebase",
    "Reporter",
    "Vendor",
    "StandIn",
]
ERRORS = [
    "AuditError",
    "CheckError",
    "InputError",
    "NothingToFixError",
    "PatchError",
    "SpecError",
    "VerificationError",
]


def exported(name):
    module = wheelmend.testing if name in CHECK_KIT else wheelmend
    assert name in module.__all__
    return getattr(module, name)


@pytest.mark.parametrize("name", CALLS)
def test_parameters_are_kept_and_new_ones_are_optional(name):
    promised, current = inspect.signature(CALLS[name]), inspect.signature(exported(name))
    parameters = promised.parameters.values()
    required = [each.name for each in parameters if each.default is each.empty]
    positional = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
    defaults = {
        each.name: each.default for each in parameters if each.default not in (each.empty, ...)
    }

    current.bind(*required)
    current.bind(**dict.fromkeys(promised.parameters))
    assert list(current.bind(*positional).arguments) == positional
    assert {key: current.parameters[key].default for key in defaults} == defaults


@pytest.mark.parametrize("name", TYPES)
def test_types_are_exported(name):
    assert inspect.isclass(exported(name))


@pytest.mark.parametrize("name", ERRORS)
def test_errors_share_a_root(name):
    assert issubclass(exported(name), exported("WheelmendError"))


def test_no_module_hides_a_public_name():
    """Importing `wheelmend.x` would rebind the function `x`."""
    modules = {module.name for module in pkgutil.iter_modules(wheelmend.__path__)}
    assert not modules.intersection(wheelmend.__all__)


def test_a_stand_in_is_a_mock():
    assert isinstance(wheelmend.testing.StandIn(), MagicMock)


def test_a_build_gives_its_wheel_and_outcomes_and_reports_progress(project, capsys):
    reporter = RecordingReporter()
    vendor = wheelmend.load_vendor("acme").only(["future", "limit"])
    result = wheelmend.build(vendor, wheelmend.Source(version="1.0"), test=False, reporter=reporter)
    assert isinstance(result, wheelmend.Build)
    assert result.wheel.is_file()
    outcomes = [(patch.id, patch.outcome) for patch in result.plan.patches]
    assert outcomes == [("future", "out_of_range"), ("limit", "applied")]
    assert reporter.transfers
    assert capsys.readouterr() == ("", "")


def test_an_error_has_the_fields_of_the_error_object(project):
    project.vendor(name="misfit", limit=replacement("==1.0", "7", "8"))
    with pytest.raises(wheelmend.PatchError) as raised:
        wheelmend.build(wheelmend.load_vendor("misfit"), wheelmend.Source(version="1.0"))
    assert [field for field in ERROR if not hasattr(raised.value, field)] == []


def test_a_plan_gives_the_new_bytes_unless_a_patch_failed(project):
    vendor = wheelmend.load_vendor("acme").only(["limit", "removal"])
    plan = wheelmend.plan(vendor, "1.0", {"acme/core.py": b"LIMIT = 1\n", "acme/old.py": b""})
    assert plan.changes == {"acme/core.py": b"LIMIT = 2\n", "acme/old.py": None}
    assert isinstance(plan, wheelmend.Plan)
    assert isinstance(plan.patches[0], wheelmend.PatchResult)
    assert isinstance(plan.patches[0].outcome, wheelmend.Outcome)

    plan = wheelmend.plan(vendor, "1.0", {"acme/core.py": b"OTHER = 1\n", "acme/old.py": b""})
    assert [patch.outcome for patch in plan.patches] == ["failed", "applied"]
    assert plan.changes == {}
