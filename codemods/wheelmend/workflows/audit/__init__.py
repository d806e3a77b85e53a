"""`audit`: find what cannot work in a package, without running it."""
