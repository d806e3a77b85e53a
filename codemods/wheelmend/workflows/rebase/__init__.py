"""Moves the patches of a vendor to another release."""
