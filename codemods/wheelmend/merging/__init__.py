"""A three-way merge that knows Python. It carries a patch from one release to another."""
