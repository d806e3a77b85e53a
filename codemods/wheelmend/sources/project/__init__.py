"""Builds a wheel from an sdist, a project folder or a git URL."""
