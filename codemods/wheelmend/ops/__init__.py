"""The edit operations. Each file holds one operation with its keys and its examples.

The class docstrings, key descriptions and examples become docs/operations.md.
"""
