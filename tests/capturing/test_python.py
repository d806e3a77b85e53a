import pytest

from tests.support.capturing import captured, carried, edits_of, replayed
from tests.support.specs import as_files, text
from wheelmend.capturing import python_file
from wheelmend.errors import InputError


def method(*lines):
    return "class Client:\n    def fetch(self, url):\n" + "".join(
        f"{' ' * 8}{line}".rstrip() + "\n" for line in lines
    )


def in_fetch(op, **keys):
    own_body = {} if op in ("insert", "move") else {"nested_in": []}
    return {"op": op, "scope": "Client.fetch", **own_body, **keys}


OPEN, SEND, CLOSE = "link = connect(url, 5)", "reply = link.send(url)", "link.close(now)"
SMALLEST = {
    "an insertion has both neighbours": (
        method(OPEN, SEND),
        method(OPEN, "link.greet()", SEND),
        in_fetch(
            "insert",
            between=["link = connect($$$)", "reply = link.send($$$)"],
            depth=0,
            code="link.greet()",
        ),
    ),
    "a guard goes below the docstring": (
        method('"""Fetch."""', OPEN),
        method('"""Fetch."""', "assert url", OPEN),
        in_fetch("insert", at="start", code="assert url"),
    ),
    "a paragraph gets a new first line": (
        method(OPEN, "", "# Blocks.", SEND),
        method(OPEN, "", "wait()", "# Blocks.", SEND),
        in_fetch(
            "insert",
            between=["link = connect($$$)", "reply = link.send($$$)"],
            depth=0,
            below="blank_lines",
            code="wait()",
        ),
    ),
    "the last line of a branch needs its header": (
        method("if url.secure:", f"    {OPEN}"),
        method("if url.secure:", f"    {OPEN}", "    link.greet()"),
        in_fetch(
            "insert",
            within="if url.secure:",
            after="link = connect($$$)",
            depth=1,
            code="link.greet()",
        ),
    ),
    "a deletion names its neighbours": (
        method(OPEN, "# Polite.", "link.greet()", SEND),
        method(OPEN, SEND),
        in_fetch(
            "delete",
            match="link.greet()",
            between=["link = connect($$$)", "reply = link.send($$$)"],
            keep_comments=False,
        ),
    ),
    "a line is commented out": (
        method(OPEN, "link.greet()", SEND),
        method(OPEN, "# link.greet()", SEND),
        in_fetch("replace", match="link.greet()", code="# link.greet()"),
    ),
    "a keyword is added": (
        method(OPEN),
        method("link = connect(url, 5, retry=True)"),
        in_fetch(
            "add_item",
            part="arguments",
            match="link = connect($$$)",
            positional=2,
            code="retry=True",
        ),
    ),
    "a callee changes, under a new comment": (
        method(OPEN),
        method("# Slower.", "link = dial(url, 5)"),
        in_fetch(
            "replace", match="link = connect($$$ARGS)", code="# Slower.\nlink = dial($$$ARGS)"
        ),
    ),
    "a trailing comment goes with its code": (
        method("self.limit = 5  # enough"),
        method("self.limit = 50"),
        in_fetch("replace", match="self.limit = 5", keep_comments=False, code="self.limit = 50"),
    ),
    "a condition changes, and not its body": (
        method("if url.secure:", f"    {OPEN}"),
        method("if url.secure or url.local:", f"    {OPEN}"),
        in_fetch("replace", match="if url.secure:", code="if url.secure or url.local:"),
    ),
    "a branch is added": (
        method("if url.secure:", "    one()", "else:", "    two()"),
        method(
            "if url.secure:", "    one()", "elif url.local:", "    three()", "else:", "    two()"
        ),
        in_fetch("insert", after="if url.secure:", depth=0, code="elif url.local:\n    three()"),
    ),
    "a handler is removed": (
        method("try:", "    one()", "except OSError:", "    two()", "except KeyError:", "    pass"),
        method("try:", "    one()", "except KeyError:", "    pass"),
        in_fetch(
            "delete",
            match="except OSError:\n    two()",
        ),
    ),
    "statements are wrapped": (
        method(OPEN, SEND, CLOSE),
        method(OPEN, "with lock:", f"    {SEND}", f"    {CLOSE}"),
        in_fetch(
            "replace",
            match="reply = link.send($$$)\nlink.close($$$)",
            code="with lock:\n    $MATCH",
        ),
    ),
    "a block is unwrapped": (
        method("with self.lock(url):", f"    {SEND}", f"    {CLOSE}"),
        method(SEND, CLOSE),
        in_fetch("replace", match="with self.lock(url): $$$BODY", code="$$$BODY"),
    ),
    "a statement moves": (
        method(OPEN, SEND, CLOSE, "log(url)"),
        method("log(url)", OPEN, SEND, CLOSE),
        in_fetch("move", match="log($$$)", same_block=True, depth=0, before="link = connect($$$)"),
    ),
    "twins change alike": (
        method("check(url)", OPEN, "check(url)", SEND),
        method("verify(url)", OPEN, "verify(url)", SEND),
        in_fetch("replace", match="check($$$ARGS)", code="verify($$$ARGS)", count=2),
    ),
    "a default changes": (
        "def fetch(url, tries: int = 1): ...\n",
        "def fetch(url, tries: int = 3): ...\n",
        {
            "op": "change_item",
            "scope": "fetch",
            "part": "parameters",
            "item": "tries: int = 1",
            "code": "tries: int = 3",
        },
    ),
    "a function is renamed": (
        "@cache\ndef fetch(url, tries):\n    return get(url, tries)\n",
        "@cache\ndef load(url, tries):\n    return get(url, tries)\n",
        {
            "op": "replace",
            "nested_in": [],
            "match": "def fetch($$$PARAMETERS):",
            "code": "def load($$$PARAMETERS):",
        },
    ),
    "an entry goes with its comment": (
        'SIZES = {\n    "a": 1,\n    # Old.\n    "b": 2,\n    "c": 3,\n}\n',
        'SIZES = {\n    "a": 1,\n    "c": 3,\n}\n',
        {
            "op": "remove_item",
            "part": "entries",
            "match": "SIZES = $_",
            "nested_in": [],
            "item": '"b": 2',
            "keep_comments": False,
        },
    ),
    "a name joins an import in its order": (
        "from os import chdir, path, sep\n",
        "from os import chdir, getcwd, path, sep\n",
        {"op": "add_import", "after": "chdir", "code": "from os import getcwd"},
    ),
    "an import is guarded": (
        "from a import b, c\n",
        "from a import b\ntry:\n    from a import c\nexcept ImportError:\n    c = None\n",
        {
            "op": "replace_import",
            "match": "from a import c",
            "code": "try:\n    from a import c\nexcept ImportError:\n    c = None",
        },
    ),
    "a comment alone is text": (
        method(OPEN, "# Blocks for ever.", SEND),
        method(OPEN, "# Blocks for a while.", SEND),
        {
            "op": "replace_text",
            "match": "        # Blocks for ever.",
            "code": "        # Blocks for a while.",
            "cosmetic": True,
        },
    ),
}


@pytest.mark.parametrize(("old", "new", "edit"), SMALLEST.values(), ids=SMALLEST)
def test_the_smallest_edit(old, new, edit):
    assert edits_of(old, new) == [edit]


@pytest.mark.parametrize("case", sorted(SMALLEST.keys() - {"a block is unwrapped"}))
def test_a_second_run_changes_nothing(case):
    old, new, _ = SMALLEST[case]
    assert carried(old, new, new) in ("already_applied", "failed")


def second_run(old, new):
    return replayed(captured(old, new), as_files(new)).patches[0]


def test_a_deletion_does_not_depend_on_its_neighbours_and_they_do_not_prove_it():
    old, new = method(OPEN, "link.greet()", SEND), method(OPEN, SEND)
    assert second_run(old, new).proven is False
    assert carried(old, new, method("link = pool()", "link.greet()")) == method("link = pool()")
    assert carried(old, new, method(OPEN, "link.hello()", SEND)) == "failed"


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (
            ["link = connect(", "    url,", ")", SEND],
            ["link = connect(", "    url,", ")", "mark = 1", SEND],
        ),
        (["link = pool()", SEND], ["link = pool()", "mark = 1", SEND]),
        ([OPEN, CLOSE], [OPEN, "mark = 1", CLOSE]),
        ([OPEN, CLOSE, SEND], None),
        ([SEND, OPEN], None),
        ([OPEN, OPEN], None),
        ([CLOSE], None),
    ],
)
def test_an_insertion_survives_one_neighbour_and_refuses_when_they_disagree(later, expected):
    result = carried(method(OPEN, SEND), method(OPEN, "mark = 1", SEND), method(*later))
    assert result == (method(*expected) if expected else "failed")


def test_an_edit_of_one_twin_does_not_fall_on_the_other_when_its_own_is_gone():
    first, second = (
        ["if url.secure:", f"    {OPEN}", f"    {SEND}"],
        ["if url.local:", f"    {OPEN}"],
    )
    old = method(*first, *second)
    for edited in (
        ["    link = dial(url, 5)", f"    {SEND}"],
        [f"    {OPEN}", "    mark = 1", f"    {SEND}"],
    ):
        assert carried(old, method(first[0], *edited, *second), method(*second)) == "failed"


def test_one_log_line_is_not_taken_for_another():
    old, new = (
        method('log.info("opened %s", url)'),
        method('log.info("opened %s", url)', "mark = 1"),
    )
    assert carried(old, new, method('log.info("closed %s", url)')) == "failed"


def test_a_long_statement_is_not_rewritten_for_a_comment():
    rows = [f'    "key{number}": {number},\n' for number in range(30)]
    old = "".join(["SIZES = {\n", *rows, "}\n"])
    new = old.replace(": 7,", ": 70,").replace(": 20,", ": 20,  # odd")
    assert [edit["op"] for edit in edits_of(old, new)] == ["change_item", "replace_text"]


def test_a_setter_is_told_from_its_getter():
    old = text("""
        class Box:
            @property
            def size(self):
                self.check()

            @size.setter
            def size(self, value):
                self.check()
        """)
    (edit,) = edits_of(old, old + "        self.value = value\n")
    assert edit["scope"] == "Box.size[@size.setter]"


@pytest.mark.parametrize(
    "dress",
    [
        lambda source: source.replace("\n", "\r\n").encode(),
        lambda source: source.replace("    ", "\t").encode(),
        lambda source: source.encode("utf-8-sig"),
        lambda source: f"# coding: latin-1\n{source}".encode("latin-1"),
        lambda source: source.removesuffix("\n").encode(),
    ],
    ids=["crlf", "tabs", "bom", "latin-1", "no last newline"],
)
def test_odd_files_are_captured_structurally(dress):
    added = ["if url:", "    say('''é", '$x \\d\'\'\', """$$$""")']
    patch = captured(dress(method(OPEN, SEND)), dress(method(OPEN, *added, SEND)))
    assert (len(patch.edits), patch.structural) == (1, 1)


def test_a_line_after_a_backslash_keeps_its_column():
    patch = captured(method(OPEN), method(OPEN, "total = 1 + \\", "    2"))
    assert (len(patch.edits), patch.structural) == (1, 1)


def test_a_file_that_did_not_parse_is_mended_as_text():
    (edit,) = edits_of("print 'hello there'\n", "print('hello there')\n")
    assert edit["op"] == "replace_text"


def test_an_edit_that_does_not_compile_is_refused():
    with pytest.raises(InputError, match="does not compile") as raised:
        captured("x = 1\n", "x = (1\n")
    assert raised.value.where == "acme/core.py"


def test_a_name_left_undefined_is_listed():
    patch = captured("from a import b, c\nc()\n", "from a import b\nc()\n")
    assert patch.undefined == ("c",)
    assert 'allow_undefined = ["c"]' in patch.text


def test_removing_a_blank_line_never_joins_two_others():
    old, new = method(OPEN, "", SEND), method(OPEN, SEND)
    assert carried(old, new, method("# Note.", SEND)) == "already_applied"


def test_a_string_gains_a_second_part():
    old, new = 'raise ValueError("too many. ")\n', 'raise ValueError("too many. " "Use fewer.")\n'
    assert carried(old, new, old) == new


def test_an_internal_error_names_the_file(monkeypatch):
    monkeypatch.setattr(python_file, "capture_block", None)
    with pytest.raises(RuntimeError, match=r"while capturing acme/core\.py: TypeError"):
        captured("x = 1\n", "x = 2\n")


def test_a_patch_says_once_that_its_edits_are_in_their_scopes_own_body():
    old, new = method(OPEN, SEND, CLOSE), method(OPEN, "link.greet()", SEND)
    spec = captured(old, new).text
    assert "exact_nesting = true" in spec
    assert "nested_in" not in spec
    assert "depth" not in spec
    assert carried(old, new, method(OPEN, SEND, "if last:", f"    {CLOSE}")) == "failed"
    assert carried(old, new, method("if last:", f"    {OPEN}", CLOSE)) == "failed"


def test_a_short_return_is_quoted_whole():
    (edit,) = edits_of(method("return wrap(url + 1) or x"), method("return wrap(url - 1) or x"))
    assert "within" not in edit


GREETED = method(OPEN, "link.greet()", SEND, "", CLOSE)


def test_a_change_of_layout_is_skipped_where_it_does_not_fit():
    later = method(OPEN, SEND, "link.close(soon)")
    assert carried(method(OPEN, SEND, CLOSE), GREETED, later) == method(
        OPEN, "link.greet()", SEND, "link.close(soon)"
    )


def test_a_change_of_layout_does_not_make_upstreams_fix_half_applied():
    later = method(OPEN, "link.greet()", SEND, CLOSE)
    assert carried(method(OPEN, SEND, CLOSE), GREETED, later) == "already_applied"


def test_a_change_of_layout_never_lands_in_a_string():
    later = method(OPEN, SEND, '"""', CLOSE, '"""')
    assert carried(method(OPEN, SEND, CLOSE), GREETED, later) == method(
        OPEN, "link.greet()", SEND, '"""', CLOSE, '"""'
    )


def test_brackets_that_are_far_apart_are_one_change_of_layout():
    rows = [f"    {name}_of_the_link," for name in "abcd"]
    old, new = method("send(x, [", *rows, "])"), method("send(x, ([", *rows, "]))")
    assert [edit.get("cosmetic") for edit in edits_of(old, new)] == [True]


def test_a_twin_that_moves_up_is_not_edited_by_a_second_run():
    old, new = method(OPEN, OPEN, SEND), method("import os", OPEN, SEND)
    assert carried(old, new, new) in ("already_applied", "failed")


def test_a_parameter_becomes_keyword_only():
    (edit,) = edits_of("def fetch(url, tries): ...\n", "def fetch(url, *, tries): ...\n")
    assert edit["code"] == "def fetch(url, *, tries):"


def test_a_return_type_changes():
    (edit,) = edits_of("def fetch(url) -> str: ...\n", "def fetch(url) -> bytes: ...\n")
    assert edit["code"] == "def fetch($$$PARAMETERS) -> bytes:"


def test_an_idiom_that_turns_up_in_another_block_is_not_taken_for_the_neighbour():
    other = f"    def ping(self, url):\n        {OPEN}\n"
    old, new = method(OPEN, SEND) + other, method(OPEN, "mark = 1", SEND) + other
    assert carried(old, new, method("if url.stale:", f"    {OPEN}", CLOSE)) == "failed"
    assert carried(old, new, method(OPEN, CLOSE)) == method(OPEN, "mark = 1", CLOSE)
    wrapped = ["with lock:", f"    {OPEN}", f"    {SEND}"]
    assert carried(old, new, method(*wrapped)) == method(*wrapped[:2], "    mark = 1", wrapped[2])


def test_a_block_with_a_perfect_twin_is_named_by_what_is_around_it():
    twin = ["if url.secure:", f"    {OPEN}"]
    old = method("wait(url)", *twin, SEND, *twin)
    (edit,) = edits_of(old, old + "            mark = 1\n")
    assert (edit["op"], edit["follows"]) == ("replace", "reply = link.send($$$)")


@pytest.mark.parametrize(
    ("new", "is_proven"),
    [
        (
            ["prepare(url)", "try:", "    start(url)", "    stop(url, 1)", "finally:", "    end()"],
            False,
        ),
        (["start(url)", "if url.ready:", "    stop(url)", "    wait()", "stop(url, 2)"], True),
    ],
    ids=["moved into a try", "repeated in a branch"],
)
def test_code_that_is_still_there_elsewhere_is_not_edited_twice(new, is_proven):
    old, new = method("start(url)", "stop(url)"), method(*new)
    result = second_run(old, new)
    assert (result.paths, result.proven) == ((), is_proven)


def test_an_overload_with_a_long_header_is_named_by_one_parameter():
    def overloads(last):
        return "".join(
            f"@overload\ndef load(\n    path: {kind},\n    mode: {mode},\n    tries: int,\n): ...\n"
            for kind, mode in [("str", "str"), ("bytes", last)]
        )

    (edit,) = edits_of(overloads("str"), overloads("Mode"))
    assert edit["scope"] == "load[def load($$$, path: bytes, $$$)]"


def test_a_scope_of_several_lines_is_read_back():
    def overloads(result):
        return "".join(
            f"@overload\ndef load(\n    *paths: {kind},\n):\n    return {value}\n"
            for kind, value in [("str", "first"), ("bytes", result)]
        )

    (edit,) = edits_of(overloads("second"), overloads("third"))
    assert edit["scope"] == "load[def load(\n    *paths: bytes,\n)]"


def test_a_function_that_changes_and_moves_up_stays_structural():
    rest = "def b():\n    return 2\n\n\ndef c():\n    return 3\n"
    old, new = f"{rest}\n\ndef a():\n    return 1\n", f"def a():\n    return 4\n\n\n{rest}"
    assert [edit["op"] for edit in edits_of(old, new)] == ["delete", "insert"]


def test_an_anchor_stays_unique_past_the_code_that_other_edits_add():
    def branches(*lines):
        return method("if url.safe:", *lines[:3], "else:", *lines[3:], "end(url)")

    read, turn = "    data = url.data", "    data = turn(data)"
    old = branches(read, "    a, b = delta(url)", turn, read, turn)
    new = branches(read, "    a = delta(url)", turn, read, "    a = delta(url)", turn)
    patch = captured(old, new)
    assert patch.structural == len(patch.edits)


def test_a_getter_that_grows_is_not_taken_for_its_new_setter():
    getter = "class Request:\n    @property\n    def limit(self):\n"
    steps = "".join(f"        check_{number}(app_{number})\n" for number in range(9))
    setter = "\n    @limit.setter\n    def limit(self, value):\n        self.most = value\n"
    old = f"{getter}        return self.most\n"
    edits = edits_of(old, f"{getter}{steps}        return self.most\n{setter}")
    assert [(edit["op"], edit["scope"]) for edit in edits] == [
        ("insert", "Request.limit"),
        ("insert", "Request"),
    ]
