"""Reads Python code: its scopes and names, and which part of it became which."""
