"""Once patched, a default build has no error but those that its vendor.toml lists as known."""

import pytest

from wheelmend import Source, audit
from wheelmend.workflows.vendors import PACKAGED_SPECS, load_vendor

pytestmark = pytest.mark.vendors


@pytest.mark.parametrize("name", ["vllm_kunlun", "vllm_ascend"])
def test_only_known_errors_are_left(name):
    vendor = load_vendor(name, PACKAGED_SPECS)
    source = Source(python_version="3.11", platform="linux_x86_64")
    result = audit(vendor, source, patched=True)
    result.require_no_errors()
    assert result.removed
    assert not result.added
