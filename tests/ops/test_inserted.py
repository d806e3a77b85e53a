from tests.support.specs import edit, mended, outcome

UNWRAP = edit("replace", match="with lock: $$$BODY", follows="first()", code="$$$BODY")


def test_unwrapping_with_surroundings_comes_to_an_end():
    assert mended("first()\nwith lock:\n    second()\n", UNWRAP) == "first()\nsecond()\n"


def test_an_unwrapped_body_is_not_mistaken_for_any_statement():
    assert outcome("first()\nother()\nwith lock:\n    second()\n", UNWRAP) == "failed"
