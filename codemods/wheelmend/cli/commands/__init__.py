"""The commands, one to a module.

To add one, add a module here that is named after it and defines `command` with `@subcommand`.
Give it a `step` and `examples`, for `--help`.
Import the workflow inside the function, because `--help` imports every module in this folder.
"""
