import pytest

from tests.support.specs import edit, outcome
from wheelmend.errors import SpecError

INSERT = edit("insert", at="end", code="fixed = True")


def outcome_with(keys, source):
    return outcome(source, INSERT, head=f'[[fixed_when]]\nfile = "acme/core.py"\n{keys}')


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("one(); two()\n", "fixed_upstream"),
        ("deux(); one()\n", "fixed_upstream"),
        ("one()\n", "applied"),
        ("two(); deux()\n", "applied"),
        ("one(); two(); old()\n", "applied"),
    ],
)
def test_every_entry_must_match(source, expected):
    keys = 'all_of = ["one()", ["two()", "deux()"]]\nabsent = "old()"'
    assert outcome_with(keys, source) == expected


def test_a_bad_pattern_names_its_key():
    with pytest.raises(SpecError, match="all_of"):
        outcome_with('all_of = ["one(]"]', "one()\n")
