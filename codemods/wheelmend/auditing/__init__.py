"""Finds what cannot work in a package, by reading it and its dependencies. Nothing is run."""
