"""Helpers for behaviour checks, which run a package's real code without its hardware.

This package is copied to the interpreter that runs a check. It needs only Python 3.8 and pytest.
"""

from wheelmend.testing.loading import load
from wheelmend.testing.marks import both_sides, needs, only_if
from wheelmend.testing.package import distribution, package_root
from wheelmend.testing.stand_in import StandIn

__all__ = ["StandIn", "both_sides", "distribution", "load", "needs", "only_if", "package_root"]
