"""The manual is true: its generated pages are fresh, its links lead somewhere, its commands run."""

import re
from pathlib import Path

import pytest

from scripts.generate_docs import pages
from tests.support.images import write_base
from tests.support.manual import Reader, blocks
from tests.support.podman import isolated_podman, podman
from tests.test_migrating import SESSION as IMAGE_SESSION

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]

# The pages of one session are followed in order, in one folder.
SESSIONS = [
    pytest.param("../README.md installing.md"),
    pytest.param("tutorial.md"),
    pytest.param("audit.md"),
    pytest.param("capture.md"),
    pytest.param("monkey-patches.md"),
    pytest.param("upgrading.md"),
    pytest.param("checks.md", marks=pytest.mark.vendors),
    pytest.param("repository.md", marks=pytest.mark.vendors),
]
CONTAINER_SESSION = "images.md hotfix.md"


def follow(names, folder):
    reader = Reader(folder)
    for name in names.split():
        assert blocks(DOCS / name, "console")
        differences = reader.follow(DOCS / name)
        assert not differences, "\n".join(differences)


@pytest.mark.parametrize("name", pages())
def test_generated_page_is_fresh(name):
    assert (DOCS / name).read_text() == pages()[name], "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```$", "", page.read_text())
    broken = []
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", prose):
        path = page.parent / target if target else page
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text()) if path.is_file() else []
        slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
        if not path.exists() or (anchor and anchor not in slugs):
            broken.append(f"{target}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.releases
@pytest.mark.parametrize("names", SESSIONS)
def test_commands_print_what_the_page_shows(names, tmp_path):
    follow(names, tmp_path)


@pytest.mark.containers
def test_container_commands_print_what_the_page_shows(tmp_path, monkeypatch):
    isolated_podman(monkeypatch, tmp_path)
    monkeypatch.setenv("BUILDAH_ISOLATION", "chroot")
    monkeypatch.setenv("BUILDAH_LAYERS", "false")  # Each layer would be a full copy.
    write_base(tmp_path)
    (tmp_path / "reader").mkdir()
    try:
        podman("build", "--tag=vendor-image", tmp_path / "base")
        podman("create", "--name=inference", "vendor-image", "sh")
        follow(CONTAINER_SESSION, tmp_path / "reader")
    finally:
        podman("rmi", "--all", "--force")


def test_every_page_with_commands_is_followed():
    sessions = [IMAGE_SESSION, CONTAINER_SESSION, *(session.values[0] for session in SESSIONS)]
    followed = {Path(name).name for name in " ".join(sessions).split()}
    assert {page.name for page in PAGES if blocks(page, "console")} == followed


@pytest.mark.parametrize(
    ("session", "differs"),
    [
        ("$ echo one \\\ntwo three\none ...\n", False),
        ("$ echo one\ntwo\n", True),
        ("$ echo one\n", True),
        ("$ false\n...\n", True),
        ("$ echo error: no\nerror: no\n", True),
        ("$ echo error: no >&2; false\nerror: no\n", False),
    ],
)
def test_the_reader_notices_other_output_and_another_status(session, differs, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```console\n{session}```\n")
    assert bool(Reader(tmp_path).follow(page)) == differs


@pytest.mark.releases
def test_the_api_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = blocks(DOCS / "running.md", "python")
    exec(example, {})
    assert len(list(tmp_path.glob("dist/vllm_kunlun-0.11.1+mend.*.whl"))) == 1
