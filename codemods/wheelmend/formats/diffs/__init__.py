"""Unified diffs, in git's format and the plain one."""
