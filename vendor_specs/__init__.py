"""The shipped fixes, one folder per vendor."""
