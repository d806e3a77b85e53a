"""Turn `wheelmend list --json`, on standard input, into the outputs of a GitHub Actions step."""

import json
import sys
from itertools import count, groupby

MOST_JOBS = 256  # GitHub refuses a larger matrix.


def wheel_jobs(builds, size):
    """Yield jobs that each make up to `size` of one vendor's builds."""
    for vendor, group in groupby(builds, lambda build: build["vendor"]):
        own = list(group)
        for start in range(0, len(own), size):
            batch = own[start : start + size]
            more = f"-and-{len(batch) - 1}-more" if batch[1:] else ""
            words = map("{name},{version},{platform},{python_version}".format_map, batch)
            yield {"name": batch[0]["name"] + more, "vendor": vendor, "builds": " ".join(words)}


listing = json.load(sys.stdin)
if len(listing["on_index"]) > MOST_JOBS:
    sys.exit(f"GitHub runs at most {MOST_JOBS} vendors. Move some to another repository.")
matrices = (list(wheel_jobs(listing["matrix"]["include"], size)) for size in count(1))
audited = [vendor["name"] for vendor in listing["vendors"] if vendor.get("audit")]
outputs = {
    "wheels": next(jobs for jobs in matrices if len(jobs) <= MOST_JOBS),
    "vendors": listing["on_index"],
    "audits": [name for name in audited if name in listing["on_index"]],
}
for name, value in outputs.items():
    # JSON has no raw line break, so that no name can begin an output of its own.
    sys.stdout.write(f"{name}={json.dumps(value)}\n")
