from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.support.projects import replacement
from tests.support.sampling import seeded
from wheelmend.cli import markdown
from wheelmend.cli.output import escaped, one_line

PIECES = [
    *"\\`*_[]()<>&|~#!-+=.: \n\ra1é",
    "```",
    "<b>",
    "&amp;",
    "[x](y)",
    "\x1b[2J",
    "http://a.b",
]
texts = st.lists(st.sampled_from(PIECES)).map("".join)
PARSER = MarkdownIt().enable(["table", "strikethrough"])


def plain_texts(document):
    """The text of each heading, item and cell, none of which may hold markup."""
    inlines = [token.children for token in PARSER.parse(document) if token.type == "inline"]
    assert {child.type for children in inlines for child in children} <= {"text"}
    return ["".join(child.content for child in children) for children in inlines]


@seeded(200)
@given(texts.filter(one_line))
def test_any_text_renders_as_itself(text):
    blocks = [markdown.heading(text, 2), markdown.text(text), markdown.bullets([text])]
    blocks.append(markdown.table([text], [[text]]))
    assert plain_texts("\n\n".join(blocks)) == [one_line(text)] * 5


@seeded(200)
@given(texts)
def test_no_text_leaves_its_code_block(text):
    (token,) = PARSER.parse(markdown.code_block(text))
    assert (token.type, token.content) == (
        "fence",
        "\n".join(map(escaped, text.split("\n"))) + "\n",
    )


def test_nothing_becomes_a_link_or_a_mention():
    assert markdown.text("www.a.b http://c @d #1 a_b") == r"www\.a.b http\://c \@d \#1 a_b"


def test_a_survey(project):
    project.vendor(**{"a|<b>": replacement("<9")})
    project.release("1")
    project.release("2", "LIMIT = '```\x1b[2J'\n")
    result = project.run("survey", "acme", "--markdown")
    assert (result.exit_code, "\x1b" in result.output) == (1, False)
    assert (
        "| release | a\\|\\<b\\> |\n| --- | --- |\n| 1 | applied |\n| 2 | **failed** |"
        in result.stdout
    )
    reason, command = [token for token in PARSER.parse(result.stdout) if token.type == "fence"]
    assert "LIMIT = '```\\x1b[2J'" in reason.content
    assert command.content == "wheelmend rebase acme --version 2\n"


def test_a_build_and_its_refusal(project):
    summary = "<img src=x> | [click](http://a.b)"
    project.vendor(limit=replacement("<9", summary=summary))
    project.release("1")
    project.release("2", "LIMIT = 3\n")
    built, refused = (
        project.run("build", "acme", "--version", version, "--no-test", "--markdown").stdout
        for version in "12"
    )
    assert {"Mended acme 1", "applied", summary, "acme/core.py"} <= set(plain_texts(built))
    assert plain_texts(refused) == ["No wheel for acme 2"]
    assert "LIMIT = 3" in refused
