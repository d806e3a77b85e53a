"""Turn `wheelmend list --json`, on standard input, into the outputs of a GitHub Actions step."""

import json
import sys

listing = json.load(sys.stdin)
audited = [vendor["name"] for vendor in listing["vendors"] if vendor.get("audit")]
outputs = {
    "wheels": listing["matrix"]["include"],
    "surveys": listing["on_index"],
    "audits": [name for name in audited if name in listing["on_index"]],
}
for name, value in outputs.items():
    # JSON has no raw line break, so that no name can begin an output of its own.
    sys.stdout.write(f"{name}={json.dumps(value)}\n")
