"""`hotfix`: copy the fixed files into a container, or restore the originals."""
