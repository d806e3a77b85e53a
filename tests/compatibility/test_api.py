"""The released Python API still exists. New names and new optional parameters are allowed."""

import dataclasses
import enum
import inspect
from collections.abc import Mapping
from functools import cached_property
from operator import attrgetter
from pathlib import Path

import pytest

import wheelmend
import wheelmend.testing
from tests.compatibility.stored import released
from tests.support.installs import SITE, write_files
from tests.support.projects import replacement

API = released("api")
# The parsed edits and patterns of a patch are internal, so their own attributes are not held.
OPAQUE = {"edit", "edits", "fixed_when"}


def default_text(value):
    if value is inspect.Parameter.empty:
        return "required"
    if isinstance(value, wheelmend.Reporter):
        return "Reporter()"
    if isinstance(value, wheelmend.Source) and value == wheelmend.Source():
        return "Source()"
    return repr(value)


def parameters_of(function):
    """Each parameter's kind, position and default, by name."""
    described = {}
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        kind = parameter.kind.name.lower()
        if kind.startswith("var_"):
            described[kind] = "optional"
        elif kind == "keyword_only":
            described[parameter.name] = f"{kind}: {default_text(parameter.default)}"
        else:
            described[parameter.name] = f"{kind} {position}: {default_text(parameter.default)}"
    return described


def is_ours(cls):
    return cls.__module__.partition(".")[0] == "wheelmend"


def members_of(cls):
    """The public names that wheelmend defines in a class, each as a method or an attribute."""
    members = {}
    for base in filter(is_ours, reversed(cls.__mro__)):
        for name in [*inspect.get_annotations(base), *vars(base)]:
            if not name.startswith("_"):
                is_method = inspect.isroutine(getattr(cls, name, None))
                is_cached = isinstance(vars(base).get(name), cached_property)
                members[name] = "method" if is_method and not is_cached else "attribute"
    return members


def facts_of(value):
    """What callers may rely on in a class, apart from parameters."""
    if issubclass(value, enum.Enum):
        facts = {name: member.value for name, member in value.__members__.items()}
    else:
        facts = members_of(value)
    for base in value.__mro__[1:-1]:
        if base.__name__ in (*wheelmend.__all__, "MagicMock") or base.__module__ == "builtins":
            facts[f"base {base.__name__}"] = True
    if issubclass(value, wheelmend.WheelmendError):
        facts["exit_status"] = value.exit_status
    if dataclasses.is_dataclass(value):
        facts["is dataclass"] = True
    return facts


def attribute_paths(value, path):
    """The path of every public attribute that can be reached from an object."""
    if isinstance(value, enum.Enum):
        for member in type(value):
            yield f"{path}={member.value}"
    elif is_ours(type(value)):
        members = members_of(type(value))
        names = {name for name in members if members[name] == "attribute"}
        names |= {name for name in getattr(value, "__dict__", ()) if not name.startswith("_")}
        for name in names:
            yield f"{path}.{name}"
            child = getattr(value, name)
            if name not in OPAQUE and type(child).__name__ not in wheelmend.__all__:
                yield from attribute_paths(child, f"{path}.{name}")
    elif isinstance(value, (Mapping, list, tuple)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from attribute_paths(item, f"{path}[]")


def real_results(project, container):
    """One result of each function."""
    write_files(container / SITE, released("upstream")["1.0"]["files"])
    project.vendor("default_version = '1.0'", name="small", limit=replacement("==1.0"))
    small = wheelmend.load_vendor("small")
    source = wheelmend.Source(version="1.0")
    results = {"load_vendor": small, "build": wheelmend.build(small)}
    results["plan"] = wheelmend.plan(small, "1.0", {"acme/core.py": b"OTHER = 1\n"})
    results["verify"] = wheelmend.verify(results["build"].wheel)
    results["check"] = wheelmend.check(small)
    results["survey"] = wheelmend.survey(small)
    results["hotfix"] = wheelmend.hotfix(small, "app", site_dir=f"/{SITE}")
    results["undo_hotfix"] = wheelmend.undo_hotfix(small, "app")
    results["pin"] = wheelmend.pin("small")
    results["unpack"] = wheelmend.unpack("new", source, "edited", package="acme")
    Path("edited/acme/core.py").write_text("LIMIT = 3\n")
    results["capture"] = wheelmend.capture("new", "fix", source, edited="edited", package="acme")
    return results


@pytest.mark.parametrize("module", [wheelmend, wheelmend.testing])
def test_names_are_still_exported(module):
    names = API["exports"][module.__name__]
    assert set(names) - set(module.__all__) == set()
    assert [name for name in names if not hasattr(module, name)] == []


@pytest.mark.parametrize("name", API["parameters"])
def test_parameters_are_kept_and_new_ones_are_optional(name):
    promised = API["parameters"][name]
    current = parameters_of(attrgetter(name)(wheelmend))
    assert {key: current.get(key) for key in promised} == promised
    assert [key for key in current.keys() - promised if current[key].endswith(": required")] == []


@pytest.mark.parametrize("name", API["classes"])
def test_classes_keep_their_members_and_bases(name):
    promised = API["classes"][name]
    current = facts_of(attrgetter(name)(wheelmend))
    assert {key: current.get(key) for key in promised} == promised


def test_results_keep_their_attributes(project, container):
    results = real_results(project, container)
    for name, promised in API["results"].items():
        assert set(promised) - set(attribute_paths(results[name], "")) == set(), name
