"""Turn `wheelmend list --json`, on standard input, into the outputs of a GitHub Actions step."""

import json
import sys

listing = json.load(sys.stdin)
# JSON has no raw line break, so that no name can begin an output of its own.
print(f"wheels={json.dumps(listing['matrix']['include'])}")
print(f"surveys={json.dumps(listing['on_index'])}")
