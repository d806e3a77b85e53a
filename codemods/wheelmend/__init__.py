"""Fix a broken vendor package, and get a wheel that replaces it."""
