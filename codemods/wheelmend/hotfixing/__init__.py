"""Copies fixed files into a container, and takes them out again."""
