"""The ZIP archive under a wheel. Members can be copied without being recompressed."""
