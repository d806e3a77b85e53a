"""The rules of the audit, one to a file, each with the examples that test and document it."""
