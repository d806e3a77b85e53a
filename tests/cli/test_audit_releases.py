"""`wheelmend audit` across releases of the dependency `host`: --since, a range, and --fix."""

import pytest

from tests.support.wheels import make_wheel

AUDIT = ("audit", "acme", "--version", "1.0")
SINCE = (*AUDIT, "--against", "host==2.0", "--since", "host==1.0")
ENGINE = """\
class Engine:
    size = 1
    def step(self, batch):
        return batch + 1
"""
POOL = "class Pool:\n    def take(self, count):\n        return self.free[:count]\n"


def publish(project, *releases):
    """Publish host 1.0, 2.0 and so on. Each has these modules, by name."""
    for number, modules in enumerate(releases, 1):
        files = {f"host/{name}.py": text for name, text in {"__init__": "", **modules}.items()}
        wheel = make_wheel(project.root / "upstream", files, name="host", version=f"{number}.0")
        project.server.add(wheel)


def release(project, core, *requirements):
    files = {"acme/__init__.py": core}
    project.server.add(
        make_wheel(project.root / "upstream", files, name="acme", requires=requirements)
    )


def found(document):
    return [(finding["rule"], finding["line"]) for finding in document["findings"]]


def test_since_reports_only_what_the_newer_release_breaks(project):
    new = ENGINE.replace("size", "length").replace("batch)", "batch, mode)")
    publish(project, {"a": ENGINE + "gone = 1\n"}, {"a": new})
    core = """\
from host.a import Engine, never
from host.a import gone
class Mine(Engine):
    def run(self, engines: list[Engine]):
        engines[0].step(1)
        try:
            self.size.real
        except AttributeError:
            pass
        return self.size
"""
    release(project, core)
    document = project.json(*SINCE, status=1)
    assert found(document) == [("missing-name", 2), ("rejected-call", 5), ("lost-attribute", 10)]
    assert document["findings"][-1]["message"] == "`self` has no attribute `size`"
    assert document["since"] == {"host": "1.0"}


def test_a_call_that_both_checks_reject_is_reported_once(project):
    publish(project, {"a": "def f(a): ...\n"}, {"a": "def f(): ...\n"})
    release(project, "from host.a import f\nf(\n    1,\n)\n")
    assert found(project.json(*SINCE, status=1)) == [("bad-call", 2)]


OVERRIDE = "class Mine(Engine):\n    def step(self, batch):\n        return {}\n"
MONKEY_PATCH = "old = Engine.step\ndef step(self, batch):\n    return {}\nEngine.step = step\n"
CHANGED = ENGINE.replace("+ 1", "+ 2")
REPLACEMENTS = {
    "an override": (OVERRIDE.format("0"), CHANGED, True),
    "a monkey-patch": (MONKEY_PATCH.format("0"), CHANGED, True),
    "a copy in the class's place": (
        "import host.a\n" + ENGINE.replace("Engine", "Mine") + "host.a.Engine = Mine\n",
        CHANGED,
        True,
    ),
    "an override that calls it": (OVERRIDE.format("super().step(batch)"), CHANGED, False),
    "a monkey-patch that calls it": (MONKEY_PATCH.format("old(self, batch)"), CHANGED, False),
    "only types and comments": (
        OVERRIDE.format("0"),
        ENGINE.replace("h):", "h: int):  # a"),
        False,
    ),
}


@pytest.mark.parametrize("case", REPLACEMENTS)
def test_since_shows_what_changed_under_a_replacement(project, case):
    core, new, is_hidden = REPLACEMENTS[case]
    publish(project, {"a": ENGINE}, {"a": new})
    release(project, f"from host.a import Engine\n{core}")
    result = project.run(*SINCE)
    assert result.exit_code == 0
    assert ("warning[replaced-code-changed]" in result.stdout) == is_hidden
    assert ("+        return batch + 2" in result.stdout) == is_hidden


def test_since_shows_what_changed_in_a_copied_constructor(project):
    old = "class Engine:\n    def __init__(self):\n        self.size = 1\n"
    publish(project, {"a": old}, {"a": old + "        self.mode = 2\n"})
    release(project, "from host.a import Engine\n" + old.replace("Engine", "Mine(Engine)"))
    assert "+        self.mode = 2" in project.run(*SINCE).stdout


def test_a_range_gives_a_table_and_fix_limits_the_requirement(project):
    good = {"a": POOL}
    publish(project, {}, good, {}, good, {}, {})
    release(project, "from host.a import Pool\n", "host<6")
    result = project.run(*AUDIT, "--against", "host>=1")
    assert result.exit_code == 1
    rows = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert {"4.0 yes fits", "5.0 yes 1 error: host.a", "6.0 no 1 error: host.a"} <= set(rows)

    document = project.json(*AUDIT, "--against", "host>=1", "--fix")
    assert [fit["version"] for fit in document["releases"] if fit["admitted"]] == ["2.0", "4.0"]
    assert 'to = "host>=2.0,<5.0,!=3.0"' in (project.root / document["written"][0]).read_text()
    assert project.json("audit", "acme", "--patched")["against"] == {"host": "4.0"}


NAMESAKES = {
    "it was there all along": ({"a": POOL, "b": POOL}, {"b": POOL}),
    "it is new, with other code": ({"a": POOL}, {"b": "class Pool:\n    workers = 4\n"}),
    "it is an alias": ({"a": POOL}, {"b": "Pool = dict\n"}),
    "no release had it": ({}, {"b": POOL}),
    "it is in the tests": ({"a": POOL}, {"tests/b": POOL}),
    "it is a placeholder": ({"a": POOL}, {"dummy_objects": POOL}),
}


@pytest.mark.parametrize("case", NAMESAKES)
def test_fix_leaves_a_namesake(project, case):
    publish(project, *NAMESAKES[case])
    release(project, "from host.a import Pool\n")
    assert project.json(*AUDIT, "--against", "host==2.0", "--fix", status=1)["written"] == []


def test_fix_leaves_a_moved_function_that_rejects_the_call(project):
    old, new = (f"def take({names}):\n    return free[:count]\n" for names in ("count", "count, n"))
    publish(project, {"a": old}, {"b": new})
    release(project, "from host.a import take\ntake(1)\n")
    result = project.run(*AUDIT, "--against", "host==2.0", "--fix")
    assert "No patch for `host.a`: with it" in result.stderr


@pytest.mark.parametrize(
    ("requirements", "raised"),
    [(["host>=1,<9"], "host>=2.0,<9"), ([], "host>=2.0"), (["host>=2"], None)],
    ids=["admits older", "has none", "admits no older"],
)
def test_fix_raises_the_requirement_if_the_new_import_needs_that(project, requirements, raised):
    both = {"a": "from host.b import Pool\n", "b": POOL}
    publish(project, {"a": POOL}, both, both, {"b": POOL})
    release(project, "from host.a import Pool\n", *requirements)
    project.json(*AUDIT, "--against", "host==4.0", "--fix")
    limit = project.root / "vendor_specs/acme/require_host.toml"
    assert f'"{raised}"' in limit.read_text() if raised else not limit.exists()


def test_fix_saves_its_dependency_before_the_entries_that_are_there(project):
    publish(project, {"a": POOL}, {"b": POOL})
    release(project, "from host.a import Pool\n")
    project.vendor("# Ours.\n[[audit.against]]\npackages = ['host==1.0']\n")
    project.json(*AUDIT, "--against", "host==2.0", "--fix")
    assert project.json(*AUDIT, "--patched")["against"] == {"host": "2.0"}
    assert "# Ours." in (project.root / "vendor_specs/acme/vendor.toml").read_text()


def test_fix_moves_an_abstract_class_to_collections_abc(project):
    release(project, "from collections import Mapping, OrderedDict\n")
    document = project.json(*AUDIT, "--python-version", "3.11", "--fix")
    assert [finding["symbol"] for finding in document["removed"]] == ["collections.Mapping"]
    patch = (project.root / "vendor_specs/acme/import_mapping.toml").read_text()
    assert 'code = "from collections.abc import Mapping"' in patch
