"""Outcomes, and what a plan reads and keeps."""

import libcst as cst
import pytest
from packaging.version import Version

from tests.support.specs import FILE, as_files, edit, mended, patch_toml, refusal, run, vendor_of
from wheelmend.planner.planning import plan
from wheelmend.planner.release import Release
from wheelmend.planner.series import Series

ONE_TO_TWO = edit("replace", match="x = 1", code="x = 2")


def outcomes(files, *patches, version="1.0", **options):
    return [
        str(patch.outcome)
        for patch in plan(vendor_of(*patches), version, as_files(files), **options).patches
    ]


@pytest.mark.parametrize(
    ("versions", "local", "version", "expected"),
    [
        (">=1,<2", None, "1.5rc1", "applied"),
        (">=1.5.dev0", None, "1.5.dev0+g12", "applied"),
        ("==1.0", None, "1.0+corex.3", "applied"),
        (">=1,<2", None, "2.0", "out_of_range"),
        ("==1.0", "corex*", "1.0+corex.3", "applied"),
        ("==1.0", "CoreX_3*", "1.0+corex.3", "applied"),
        ("==1.0", "corex*", "1.0+cu118", "out_of_range"),
        ("==1.0", "*", "1.0", "out_of_range"),
    ],
)
def test_ranges(versions, local, version, expected):
    patch = patch_toml(ONE_TO_TWO, head=f'local = "{local}"' if local else "").replace(
        ">=1", versions
    )
    assert outcomes("x = 1\n", patch, version=version) == [expected]
    assert outcomes("x = 1\n", patch, version=version, ignore_ranges=True) == ["applied"]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ('scope = "f"\nmatch = "retry($$$)"', "fixed_upstream"),
        ('scope = "f"', "fixed_upstream"),
        ('text = "retry"', "fixed_upstream"),
        ('match = "retry($$$)"\nabsent = "x = 1"', "applied"),
        ('scope = "g"\nmatch = "retry($$$)"', "applied"),
        ('match = "backoff()"', "applied"),
    ],
)
def test_fixed_when(keys, expected):
    patch = patch_toml(ONE_TO_TWO, head=f'[[fixed_when]]\nfile = "{FILE}"\n{keys}')
    assert outcomes("x = 1\ndef f(): retry()\n", patch) == [expected]


def test_fixed_when_looks_at_upstream_and_not_at_earlier_patches():
    second = patch_toml(
        edit("insert", at="end", code="y = 3"),
        head=f'[[fixed_when]]\nfile = "{FILE}"\nmatch = "x = 2"',
    )
    assert outcomes("x = 1\n", patch_toml(ONE_TO_TWO), second) == ["applied", "applied"]


def test_a_half_applied_patch_fails():
    message = refusal("x = 2\ny = 5\n", ONE_TO_TWO, edit("replace", match="y = 5", code="y = 6"))
    assert "the edit at line 4 is there, and that of the edit at line 10 is not" in message


def test_one_failure_leaves_no_changes_and_all_failures_are_reported():
    lost = [edit("replace", match=f"{name} = 7", code="z = 8") for name in "ab"]
    vendor = vendor_of(patch_toml(ONE_TO_TWO), patch_toml(*lost), patch_toml(lost[0]))
    result = plan(vendor, "1.0", as_files("x = 1\n"))
    assert [len(patch.problems) for patch in result.patches] == [0, 2, 1]
    assert result.changes == {}


def test_a_lost_anchor_shows_the_nearest_code_at_upstreams_line():
    source = """
    class C:
        def fetch(self):
            a = 1
            reply = self.transmit(a)
        def other(self):
            reply = self.send(1)
    """
    message = refusal(
        source,
        edit("insert", at="start", code="import os"),
        edit("insert", scope="C.fetch", before="reply = self.send($$$)", code="pass"),
    )
    assert "acme/fix_1.toml:10, acme/core.py, C.fetch: expected `reply = self.send($$$)`" in message
    assert "4 |         reply = self.transmit(a)" in message
    assert "outside the scope, in C.other" in message


def test_an_edit_can_be_for_some_releases_only():
    patch = patch_toml(
        ONE_TO_TWO + 'versions = "<2"\n',
        edit("replace", match="y = 1", code="y = 2", versions=">=2,<3"),
    )
    assert outcomes("x = 1\n", patch) == outcomes("y = 1\n", patch, version="2") == ["applied"]
    assert outcomes("x = 1\n", patch, version="3") == ["failed"]


def test_files_and_scopes_have_alternatives_and_globs_and_count_is_over_all():
    files = {"a/x.py": "def new(): x = 1\n", "a/b/y.py": "x = 1\n", "a/not_python.py": "def"}
    change = edit(
        "replace", file=["a/old.py", "a/x.py"], scope=["old", "new"], match="x = 1", code="x = 2"
    )
    assert run(files, change)[0].paths == ("a/x.py",)
    everywhere = {"file": "a/**/*.py", "match": "x = 1", "code": "x = 2"}
    assert sorted(run(files, edit("replace", count=2, **everywhere))[0].paths) == [
        "a/b/y.py",
        "a/x.py",
    ]
    assert "found 2" in refusal(files, edit("replace", **everywhere))


def test_an_undefined_name_is_blamed_on_the_patch_that_left_it_unless_a_later_one_binds_it():
    uses, other = patch_toml(edit("insert", at="end", code="os.sep")), patch_toml(ONE_TO_TWO)
    assert outcomes("x = 1\n", uses, other) == ["failed", "applied"]
    assert outcomes("x = 1\n", uses, patch_toml(edit("add_import", code="import os"))) == [
        "applied",
        "applied",
    ]


def test_upstreams_own_undefined_names_are_not_ours():
    assert run("x = 1\nbroken\n", ONE_TO_TWO)[0].outcome == "applied"
    assert (
        run("from m import *\nx = 1\n", edit("replace", match="1", code="starred"))[0].outcome
        == "applied"
    )
    assert "`x` undefined" in refusal("from m import *\nx = 1\nx\n", edit("delete", match="x = 1"))
    assert "`x` undefined" in refusal("x = 1\n__all__ = ['x']\n", edit("delete", match="x = 1"))


@pytest.mark.parametrize(
    "source",
    [
        b"\xef\xbb\xbfx = 1\r\n",
        b"# coding: gbk\n# \xd6\xd0\nx = 1\n",
        b"# coding: latin-1\ns = '\xe9'\nx = 1",
        b"try:\n\tx = 1\nexcept OSError :\n\tpass\n",
        b"a = 0\n\x0cb = 0\nx = 1\n",
        b"a = 0\rx = 1\r",
        b"a = 0\r\nb = 0\nx = 1\r\n\n\n",
        b"a = \\\n  0;b=0   \nx = 1\n  # end",
    ],
)
def test_every_byte_outside_the_edit_stays(source):
    assert mended(source, ONE_TO_TWO) == source.replace(b"x = 1", b"x = 2")


def test_a_character_that_the_files_encoding_lacks_is_refused():
    assert "encoding" in refusal(
        b"# coding: latin-1\nx = 1\n", edit("replace", match="1", code="'中'")
    )


@pytest.mark.parametrize(
    "deep",
    [
        "if a: pass\n" + "elif a: pass\n" * 600,
        "y = " + " + ".join("a" * 900),
        "y = a" + ".f()" * 400,
    ],
    ids=["elifs", "operands", "calls"],
)
def test_deep_code_is_edited(deep):
    assert mended(f"x = 1\n{deep}\n", ONE_TO_TWO) == f"x = 2\n{deep}\n"


def test_code_too_deep_for_python_is_refused_without_a_crash():
    assert "nested" in refusal("x = 1\ny = " + "+".join("a" * 20_000), ONE_TO_TWO)


def test_only_named_files_are_read_and_each_is_parsed_once(monkeypatch):
    class Files(dict):
        def __getitem__(self, path):
            assert path == FILE
            return super().__getitem__(path)

    source = "".join(f"x{n} = 1\n" for n in range(20)).encode()
    patches = [patch_toml(edit("replace", match=f"x{n} = 1", code=f"x{n} = 2")) for n in range(20)]
    parsed, parse = [], cst.parse_module
    monkeypatch.setattr(cst, "parse_module", lambda text: parsed.append(text) or parse(text))
    result = plan(vendor_of(*patches), "1.0", Files({FILE: source, "other.py": b""}))
    assert result.changes == {FILE: source.replace(b"= 1", b"= 2")}
    assert sum(isinstance(text, bytes) for text in parsed) == 1


def plan_source(vendor, version, tree):
    project = Release(Version(version), tree, is_project=True)
    return Series.start(vendor, project).apply_all().finish()


def test_an_edit_before_the_build_needs_a_source_tree():
    early = edit("replace", file="setup.py", match="x = 1", code="x = 2", before_build=True)
    vendor, wheel = vendor_of(patch_toml(early, ONE_TO_TWO)), as_files("x = 1\n")
    assert "before the build" in str(plan(vendor, "1.0", wheel).patches[0].problems[0])
    source = plan_source(vendor, "1.0", {"setup.py": b"x = 1\n"})
    assert source.changes == {"setup.py": b"x = 2\n"}
    assert plan(vendor, "1.0", wheel, built_with=source).changes == {FILE: b"x = 2\n"}


@pytest.mark.parametrize(
    ("compiled", "glob"),
    [
        ("acme/core.cpython-311-x86_64-linux-gnu.so", "acme/core.*.so"),
        ("acme/core.abi3.so", "acme/core.*.so"),
        ("acme/core.so", "acme/core.so"),
        ("acme/core.cp311-win_amd64.pyd", "acme/core.*.pyd"),
    ],
)
def test_an_edit_that_a_compiled_module_hides_fails_until_that_is_deleted(compiled, glob):
    files = {FILE: "x = 1\n", compiled: b"\x7fELF"}
    message = refusal(files, ONE_TO_TWO)
    assert "would never run" in message
    assert f'`file = "{glob}"`' in message
    result, after = run(files, ONE_TO_TWO, edit("delete_file", file=glob))
    assert (result.outcome, after) == ("applied", {FILE: b"x = 2\n"})


@pytest.mark.parametrize(
    "other", ["acme/core__mypyc.abi3.so", "acme/sub/core.so", "core.so", "acme/core.cuda12.so"]
)
def test_a_library_that_is_not_imported_under_its_name_hides_nothing(other):
    assert outcomes({FILE: "x = 1\n", other: b"\x7fELF"}, patch_toml(ONE_TO_TWO)) == ["applied"]


def test_an_edit_before_the_build_is_not_hidden_by_an_earlier_builds_module():
    patch = patch_toml(edit("replace", match="x = 1", code="x = 2", before_build=True))
    tree = as_files({FILE: "x = 1\n", "acme/core.so": b"\x7fELF"})
    assert plan_source(vendor_of(patch), "1.0", tree).changes == {FILE: b"x = 2\n"}


def test_a_new_module_that_a_package_hides_fails():
    put = edit("put_file", file="acme/extra.py", source="files/extra.py")
    payloads = {"files/extra.py": b"x = 2\n"}
    message = refusal({"acme/extra/__init__.py": "x = 1\n"}, put, payloads=payloads)
    assert "Python imports `acme/extra/__init__.py` instead" in message
    assert run({"acme/extra/data.json": "{}"}, put, payloads=payloads)[0].outcome == "applied"
