"""The pattern language: find Python code by its structure, and rewrite it with LibCST."""
