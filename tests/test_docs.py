"""The manual is true: its generated pages are fresh, its links lead somewhere, its commands run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.generate_docs import pages

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def blocks(page, language):
    found = re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", page.read_text())
    return [body for kind, body in found if kind == language]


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


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", DOCS / "cookbook.md"], ids=lambda page: page.name
)
def test_quoted_patches_are_the_tested_ones(page):
    assert blocks(page, "toml")
    for block in blocks(page, "toml"):
        label, _, spec = block.partition("\n")
        homes = [
            home / label.removeprefix("# ") for home in (ROOT, ROOT / "tests/real_edits/specs")
        ]
        assert [path.read_text() for path in homes if path.exists()] == [spec]


@pytest.mark.releases
def test_the_tutorial_runs_and_prints_what_it_shows(tmp_path):
    page = DOCS / "tutorial.md"
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    script = "".join(blocks(page, "sh"))
    result = subprocess.run(
        ["bash", "-euc", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    assert [shown for shown in blocks(page, "") if shown not in result.stdout] == []
    written = (tmp_path / "vendor_specs/gradio_client/boolean_schema.toml").read_text()
    assert [written.replace(">=1.2,<=", "==")] == blocks(page, "toml")


@pytest.mark.releases
def test_the_api_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = blocks(DOCS / "running.md", "python")
    exec(example, {})
    assert len(list(tmp_path.glob("dist/vllm_kunlun-0.11.1+mend.*.whl"))) == 1
