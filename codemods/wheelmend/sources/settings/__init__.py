"""The index settings of the user's pip and uv."""
