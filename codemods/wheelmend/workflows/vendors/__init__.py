"""Vendor folders on disk: finding, creating, listing and pinning them."""
