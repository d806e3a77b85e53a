"""The edit operations, one to a file: its fields, its rewrite and its examples."""
