"""The pure heart: a vendor, a version and files in; outcomes and new bytes out."""
