"""How grave an unmet requirement is."""

import pytest

from tests.support.auditing import findings


@pytest.mark.parametrize(("marker", "fails"), [("", True), ('; extra == "cli"', False)])
def test_an_extra_that_nobody_asked_for_does_not_fail_the_audit(marker, fails):
    plugin = {
        "plugin/__init__.py": "import host",
        "plugin-1.0.dist-info/METADATA": f"Requires-Dist: host<1{marker}",
    }
    assert [finding.fails for finding in findings(plugin)] == [fails]
