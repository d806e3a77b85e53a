"""Finds and fetches releases on package indexes."""
