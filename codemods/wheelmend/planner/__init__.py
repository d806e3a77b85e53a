"""Applies a vendor's patches to a release's files in memory. It does no I/O."""
