"""A rebase keeps what the specs do for the releases and the patches that it does not move."""

from tests.support.specs import edit

LOAD = "def load(path):\n    handle = open(path)\n    data = handle.read()\n    return data\n"
SIZE = "\n\ndef size():\n    return 1\n"
BIGGER = edit("replace", scope="size", match="return 1", code="return 2")
BINARY = edit("replace", scope="load", match="open(path)", code='open(path, "rb")')


def test_a_new_name_that_means_other_code_in_an_older_release_gets_a_successor(project):
    other = "\n\ndef read(path):\n    return open(path)\n"
    project.releases(LOAD + other, LOAD, LOAD.replace("def load", "def read"))
    project.patch(BINARY, versions=">=1")
    before = [project.files(version) for version in ("1.0", "2.0")]
    assert project.results(to="3.0") == ["merged"]
    assert [project.files(version) for version in ("1.0", "2.0")] == before
    assert '"rb"' in project.core("3.0")


def test_a_retired_patch_that_fits_again_is_listed_for_review(project):
    project.releases(SIZE, SIZE.replace("1", "2"), SIZE)
    project.patch(BIGGER)
    assert "install that release as it is" in project.rebase()["todo"][0]
    report = project.rebase(to="3.0")
    assert [(item["patch"], item["file"]) for item in report["review"]] == [("fix", "acme/core.py")]
    assert "as it is" not in report["todo"][0]


def test_drop_older_keeps_a_patch_that_was_not_moved_and_still_fits(project):
    project.releases(*[LOAD + SIZE] * 3)
    spec = project.patch(BIGGER)
    project.patch(BINARY, name="other", versions="==2.0")
    report = project.rebase("--base", "2.0", "--drop-older", to="3.0")
    assert ([item["patch"] for item in report["review"]], report["removed"]) == (["fix"], [])
    assert project.spec() == spec


def test_drop_older_keeps_the_order_that_a_dropped_patch_gave(project):
    project.releases("a = 1\n" + SIZE, "a = 2\n" + SIZE)
    project.patch(BIGGER, name="z")
    project.patch(edit("replace", match="a = 1", code="a = 2"), name="m", head='depends_on = ["z"]')
    project.patch(edit("replace", match="return 2", code="return 3"), head='depends_on = ["m"]')
    project.rebase("--drop-older")
    assert 'depends_on = ["z"]' in project.spec()
    assert "return 3" in project.core("2.0")


def test_an_upgrade_moves_a_patch_for_newer_releases_back_only_on_request(project):
    project.releases(*[LOAD + SIZE] * 3)
    project.patch(BIGGER)
    spec = project.patch(BINARY, name="newer", versions="==3.0")
    assert list(project.rebase()["left_alone"]) == ["newer"]
    assert project.spec("newer") == spec
    assert project.rebase("--base", "3.0")["bases"] == {"newer": "3.0"}


def test_a_patch_that_covers_the_release_and_applies_is_left_to_its_check(project):
    project.releases(SIZE, SIZE.replace("return 1", "return 5"))
    spec = project.patch(edit("replace", match="return $_", code="return 2"), versions=">=1")
    assert project.results(status=1) == ["conflict"]
    project.json("rebase", "acme", "--abort")
    check = "def test_it():\n    from acme import core\n    assert core.size() == 2\n"
    project.write("fix_check.py", check)
    report = project.rebase()
    assert [item["file"] for item in report["review"]] == ["acme/core.py"]
    assert (list(report["checks"]), project.spec()) == (["fix"], spec)
