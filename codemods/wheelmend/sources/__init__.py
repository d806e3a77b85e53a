"""Opens packages from indexes, files, projects, environments and containers.

There are two entry points:

- `resolve.open_package` gives a package's wheel, and builds it if it must.
- `reading.ReleaseReader` gives the files of any number of releases, for reading only.
"""
