"""How many generated cases a test tries: all with THOROUGH=1, as in CI, and else a quarter."""

import math
import os

from hypothesis import HealthCheck, settings


def cases(count):
    return count if os.environ.get("THOROUGH") else math.ceil(count / 4)


def seeded(count):
    """Hypothesis settings that give the same examples in each run."""
    return settings(
        max_examples=cases(count),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
