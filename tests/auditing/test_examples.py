"""Each rule's examples are its tests."""

import pytest

from tests.support.auditing import findings
from wheelmend.auditing.rules.registry import RULES

EXAMPLES = [
    pytest.param(rule, example, id=f"{rule.name}: {example.title}")
    for rule in RULES
    for example in rule.examples
]


@pytest.mark.parametrize(("rule", "example"), EXAMPLES)
def test_an_example_gives_its_findings_and_no_others(rule, example):
    found = findings(example.plugin, example.host, python=example.python, older=example.older)
    assert [(one.rule, one.symbol) for one in found] == [(rule.name, s) for s in example.finds]
    for finding in found:
        assert finding.severity is rule.severity
        assert finding.code
        assert finding.hint


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_a_rule_shows_a_finding_first(rule):
    assert rule.examples[0].finds
