"""A stored audit is used only while every input is the same."""

import pytest
from packaging.version import Version

from wheelmend.analysis.packages import Package
from wheelmend.workflows.audit import cache
from wheelmend.workflows.audit.cache import AuditCache

PLUGIN = {
    "plugin/__init__.py": b"from host import moved\nif host_is('1.0'):\n    import host.gone\n",
    "plugin/broken.py": b"def (",
    "plugin/\udcff.txt": b"a name that is not UTF-8",
}
HOST = {"host/__init__.py": b"", "host/new.py": b"moved = 1\n", "host/kernel.so": b"\0"}


@pytest.fixture(autouse=True)
def audits(tmp_path, monkeypatch):
    """A list that grows each time that the rules really run."""
    monkeypatch.setenv("WHEELMEND_CACHE_DIR", str(tmp_path / "cache"))
    runs, find_defects = [], cache.find_defects

    def counted(*arguments):
        runs.append(arguments)
        return find_defects(*arguments)

    monkeypatch.setattr(cache, "find_defects", counted)
    return runs


def audit(plugin=PLUGIN, host=HOST, version="1.0", guards=None, build_scripts=b""):
    dependency = Package("host", Version(version), host, build_scripts)
    return AuditCache([dependency], guards or {}).defects_in(
        Package("plugin", Version("1"), plugin)
    )


def test_the_same_files_are_audited_once_and_give_the_same_result(audits):
    first, second = audit(), audit()

    assert len(audits) == 1
    assert first == second
    assert first.unparsed[0].keys() == {"plugin/broken.py"}
    assert any(one.remedy for one in first.findings)
    assert [list(one.remedy) for one in first.findings] == [
        list(one.remedy) for one in second.findings
    ]


@pytest.mark.parametrize(
    "change",
    [
        {"plugin": PLUGIN | {"plugin/broken.py": b"undefined\n"}},
        {"plugin": PLUGIN | {"plugin-1.dist-info/entry_points.txt": b"[a]\nb = plugin:lost\n"}},
        {"host": HOST | {"host/__init__.py": b"moved = 1\n"}},
        {"host": HOST | {"host/new.py": b"other = 1\n"}},
        {"host": HOST | {"host/moved.py": b""}},
        {"version": "2.0"},
        {"guards": {"host_is": "host=={}"}},
    ],
    ids=["module", "entry point", "imported", "only searched", "new file", "version", "guard"],
)
def test_a_changed_input_gives_a_new_result(change, tmp_path, monkeypatch):
    before, after = audit(), audit(**change)
    monkeypatch.setenv("WHEELMEND_CACHE_DIR", str(tmp_path / "empty"))

    assert after == audit(**change) != before


def test_other_build_scripts_or_rules_start_a_new_audit(audits, monkeypatch):
    audit()
    audit(build_scripts=b"Extension('gone')")
    monkeypatch.setattr(cache, "_own_code", lambda: ["another rule"])
    audit()

    assert len(audits) == 3


def test_the_patched_and_the_unpatched_result_are_both_kept(audits):
    patched = PLUGIN | {"plugin/__init__.py": b""}
    for plugin in [PLUGIN, patched, PLUGIN, patched]:
        audit(plugin)

    assert len(audits) == 2


def test_a_cache_that_cannot_be_written_is_no_error(tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")

    assert audit().findings
