"""Runs each patch's check on upstream and on the fixed wheel, and judges the runs."""
