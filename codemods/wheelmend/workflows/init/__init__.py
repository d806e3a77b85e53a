"""`init` and `scaffold`: write the files that a user starts from."""
