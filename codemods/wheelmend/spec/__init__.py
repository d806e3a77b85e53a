"""Vendor folders and patch files: their models, their validation and their schema."""
