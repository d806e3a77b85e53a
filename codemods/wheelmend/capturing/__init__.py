"""Generate the edits of a patch from the old and the new files. Start reading at patch.py."""
