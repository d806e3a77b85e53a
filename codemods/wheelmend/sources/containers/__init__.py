"""Reads and writes the files of containers and images, through docker or podman."""
