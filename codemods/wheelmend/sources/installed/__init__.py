"""Turns an installed distribution back into a wheel, wherever its files are."""
