"""A lock file gives the version and the hashes of what is built."""

from pathlib import Path

import pytest

from tests.support.projects import replacement
from tests.support.wheels import make_wheel, sha256_of

NAME = "acme-2-py3-none-any.whl"
LOCKS = {
    "uv.lock": """version = 1
[[package]]
name = "service"
source = {{ virtual = "." }}
[[package]]
name = "acme"
version = "2"
source = {{ registry = "{index}" }}
wheels = [{{ url = "{url}", hash = "sha256:{sha256}", size = 1 }}]
""",
    "pylock.toml": """lock-version = "1.0"
[[packages]]
name = "acme"
version = "2"
wheels = [{{ url = "{url}", hashes = {{ sha256 = "{sha256}" }} }}]
""",
    "poetry.lock": """[[package]]
name = "Acme"
version = "2"
files = [{{ file = "{name}", hash = "sha256:{sha256}" }}]
[metadata]
lock-version = "2.1"
""",
    "requirements.txt": """# pinned
--index-url {index}
-e .
other>=1
ACME[fast]==2 ; python_version >= "3.8" \\
    --hash=sha256:{zeros} \\
    --hash=sha256:{sha256}
    # via service
""",
}
each_lock = pytest.mark.parametrize("lock", LOCKS)


@pytest.fixture
def locked(project):
    """The release that the lock files have. The vendor's default is another."""
    project.vendor("default_version = '1'", fix=replacement("<9"))
    project.release("1")
    return project.release("2")


def write(project, lock, sha256):
    url, index = project.server.file_url(NAME), project.server.url
    text = LOCKS[lock].format(index=index, url=url, name=NAME, sha256=sha256, zeros="0" * 64)
    Path(lock).write_text(text)


def refusal(project, *arguments):
    error = project.json("build", "acme", *arguments, status=2)["error"]
    assert not list(Path().glob("dist/*.whl"))
    return error


@each_lock
def test_the_locked_release_is_built(project, locked, lock):
    write(project, lock, sha256_of(locked))
    [built] = project.json("build", "--from", lock)["builds"]
    assert built["upstream_version"] == "2"
    assert project.json("build", "acme", "--from", lock, "--offline")["wheel"] == built["wheel"]


@each_lock
def test_a_file_with_another_hash_is_refused(project, locked, lock):
    write(project, lock, "1" * 64)
    error = refusal(project, "--from", lock)
    assert (error["where"], "hash" in error["what"] + error["details"]) == (lock, True)


@each_lock
def test_a_wheel_for_another_release_is_never_built_silently(project, locked, lock):
    write(project, lock, sha256_of(locked))
    assert f"--from {lock}" in refusal(project)["hint"]
    result = project.run("build", "acme", "--version", "1")
    assert (result.exit_code, f"{lock}: it has acme 2" in result.stderr) == (0, True)


def test_the_default_release_must_have_the_locked_hash(project, locked):
    project.vendor("default_version = '2'")
    write(project, "uv.lock", "1" * 64)
    assert "another hash" in refusal(project)["what"]


def test_the_vendors_pins_hold_too(project, locked):
    project.vendor(f'[pins]\n"{NAME}" = "{"1" * 64}"')
    write(project, "uv.lock", sha256_of(locked))
    assert "vendor's pins" in refusal(project, "--from", "uv.lock")["what"]


def test_a_file_that_no_index_has_comes_from_its_locked_address(project, locked):
    wheel = make_wheel(project.root / "own", {"acme/core.py": "LIMIT = 1\n"}, version="3")
    Path("requirements.txt").write_text(f"./own/{wheel.name} --hash=sha256:{sha256_of(wheel)}\n")
    assert project.json("build", "acme", "--from", "requirements.txt")["upstream_version"] == "3"


def test_a_locked_fix_is_built_again_from_upstream(project, locked):
    built = project.json("build", "acme", "--version", "2")
    line = f"acme=={built['version']} --hash=sha256:{sha256_of(Path(built['wheel']))}\n"
    Path("requirements.txt").write_text(line)
    again = project.run("build", "--from", "requirements.txt")
    assert (again.exit_code, "warning" in again.stderr) == (0, False)
    project.vendor(fix=replacement("<9", code="3"))
    assert "Lock the new one" in project.run("build", "--from", "requirements.txt").stderr


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        pytest.param("r.txt", "other==1", "it has no acme", id="missing"),
        pytest.param("r.txt", "acme==1; os_name=='nt'\nacme==2", "as 1, 2", id="two versions"),
        pytest.param("r.txt", "acme>=1", "no exact version", id="a range"),
        pytest.param("r.txt", "acme==2.*", "no exact version", id="a wildcard"),
        pytest.param("r.txt", "acme @ git+file:///acme@v2", "a repository", id="git"),
        pytest.param("r.txt", "acme==2 --hash=md5:00", "no SHA-256", id="another hash"),
        pytest.param("r.txt", "<<<<<<< HEAD\nacme==2", "not a requirement", id="a conflict"),
        pytest.param("r.txt", "-r gone.txt", "cannot be read", id="a missing part"),
        pytest.param("uv.lock", "[[package]\n", "invalid", id="not TOML"),
        pytest.param("uv.lock", "package = [1]", "invalid", id="another shape"),
        pytest.param("pyproject.toml", "[project]", "not a lock file", id="no lock file"),
    ],
)
def test_what_gives_no_single_release(project, locked, name, text, words):
    Path(name).write_text(text)
    assert words in refusal(project, "--from", name)["what"]


def test_version_picks_among_several_also_in_included_files(project, locked):
    Path("base.txt").write_text("acme==1\r\n-r r.txt\r\n", encoding="utf-16")
    Path("r.txt").write_text("-r base.txt\nacme==2")
    built = project.json("build", "acme", "--from", "r.txt", "--version", "1")
    assert built["upstream_version"] == "1"


def test_a_fixed_wheel_as_uvs_source_does_not_stop_the_next_build(project, locked):
    wheel = project.json("build", "acme")["wheel"]
    Path("pyproject.toml").write_text(f'[tool.uv.sources]\nacme = {{ path = "{wheel}" }}\n')
    assert project.json("build", "acme")["wheel"] == wheel
    Path("pyproject.toml").write_text(f'[tool.uv.sources]\nacme = {{ path = "own/{NAME}" }}\n')
    assert "no single index" in project.json("build", "acme", status=2)["error"]["what"]


def test_the_default_release_is_not_taken_from_among_several(project, locked):
    Path("requirements.txt").write_text("acme==1; os_name=='nt'\nacme==2; os_name!='nt'")
    assert "choose among acme 1, 2" in refusal(project)["what"]
    assert "warning" not in project.run("build", "acme", "--version", "2").stderr


@pytest.mark.parametrize(
    ("other_tag", "is_built"),
    [("py3-none-any", False), ("py2.py3-none-any", False), ("py3-none-win_amd64", True)],
    ids=["the same name", "another name", "another platform"],
)
def test_one_of_two_builds_is_not_taken_on_a_guess(project, locked, other_tag, is_built):
    other = make_wheel(project.root / "own", {"acme/core.py": ""}, version="2", tag=other_tag)
    lines = [
        f"acme @ {wheel.as_uri()} ; os_name {operator} 'nt' --hash=sha256:{sha256_of(wheel)}"
        for wheel, operator in [(locked, "!="), (other, "==")]
    ]
    Path("r.txt").write_text("\n".join(lines))
    result = project.run("build", "acme", "--from", "r.txt")
    assert (result.exit_code == 0, "several builds" in result.stderr) == (is_built, not is_built)


def test_lines_without_markers_add_up(project, locked):
    Path("r.txt").write_text(f"acme==2\nacme==2 --hash=sha256:{sha256_of(locked)}")
    assert project.json("build", "acme", "--from", "r.txt")["upstream_version"] == "2"
