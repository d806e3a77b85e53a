"""`find` shows where a pattern matches, and parses only the files where it may."""

import pytest

from tests.support.specs import text
from wheelmend.patterns.clues import clues_for
from wheelmend.patterns.document import Document
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.tree import Place

CORE = text("""
    class Engine:
        @property
        def size(self):
            return torch.cuda.count()

        @size.setter
        def size(self, value):
            torch.cuda.count(
                value,
            )
    """)
COUNT = "torch.cuda.count($$$)"


@pytest.fixture
def find(project):
    files = {"acme/top.py": "torch.cuda.count()\n", "acme/python2.py": "print torch, cuda, count\n"}
    project.release("1", CORE, files | {"acme/notes.txt": "torch.cuda.count()\n"})
    return lambda *words, **status: project.json("find", "acme", *words, "--version", 1, **status)


def test_each_match_has_its_place_and_code(find):
    assert [tuple(match.values()) for match in find(COUNT)["matches"]] == [
        ("acme/core.py", 4, "Engine.size[@property]", "        return torch.cuda.count()"),
        ("acme/core.py", 8, "Engine.size[@size.setter]", "\n".join(CORE.splitlines()[7:])),
        ("acme/top.py", 1, "", "torch.cuda.count()"),
    ]


def test_a_scope_that_it_prints_finds_the_match_again(find):
    for match in find(COUNT)["matches"]:
        assert find(COUNT, "--file", match["file"], "--scope", match["scope"])["matches"] == [match]


@pytest.mark.usefixtures("find")
def test_the_text_and_which_files_are_parsed(project):
    result = project.run("find", "acme", COUNT, "--version", 1)
    assert result.stdout.endswith(
        "acme/top.py:1\n    1 | torch.cuda.count()\n\n3 matches in acme 1\n"
    )
    assert "python2.py" not in result.stderr
    result = project.run("find", "acme", "torch", "--version", 1)
    assert "acme/python2.py is not searched" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "kind", "shown"),
    [
        (["torch.cuda.cuont()", "--file", "acme/[ct]*"], 1, "no_such_file", "acme/[ct]*"),
        (["return torch.cuda.coutn()"], 1, "no_match", "4 |         return torch.cuda.count()"),
        ([COUNT, "--scope", "Engin"], 1, "no_such_scope", "Did you mean `Engine`?"),
        ([COUNT, "--file", "**/*.txt"], 2, "bad_input", "no Python file"),
        (["torch.("], 2, "invalid_spec", "PATTERN"),
    ],
)
def test_no_match_and_bad_input(find, arguments, status, kind, shown):
    document = find(*arguments, status=status)
    assert (document["matches"], document["error"]["kind"]) == ([], kind)
    assert shown in str(document["error"])


@pytest.mark.parametrize(
    ("pattern", "source"),
    [
        ("a.b.c($$$)", "(a  # one\n  .b\n  .c\n  (1))"),
        ("a.b()", "((a).b) \\\n ()"),
        ("$X.b($Y)", "f().b(1)"),
        ("'tensor_size'", '("tensor_"\n "size")'),
        (r"'one\ntwo'", '"""one\ntwo"""'),
        ("größe.b()", "größe.b()"),
        ("_.b", "_.b"),
    ],
)
def test_no_file_with_a_match_is_skipped(pattern, source):
    parsed = Pattern.parse(pattern)
    assert parsed.find(Place(Document.parse(source.encode()).module))
    assert all(clue.is_in(source.encode()) for clue in clues_for(parsed))
