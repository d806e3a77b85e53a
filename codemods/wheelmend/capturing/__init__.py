"""The generator: old files and new files in, the edits of a patch out."""
