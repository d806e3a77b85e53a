"""Vendor folders and patch files: how they are read, validated and updated."""
