"""Reads an sdist's files without building it."""
