"""The list of all operations, grouped and ordered as in docs/operations.md."""

from importlib import import_module

from wheelmend.editing.edit import Edit

FAMILIES = {
    "Statements and expressions": ("insert", "replace", "delete", "move"),
    "Items of a list": ("add_item", "change_item", "remove_item"),
    "Imports": ("add_import", "replace_import", "remove_import"),
    "Code from elsewhere": ("backport", "transform"),
    "Files and text": ("put_file", "delete_file", "replace_text", "apply_diff"),
    "Metadata": (
        "add_requirement",
        "change_requirement",
        "remove_requirement",
        "set_requires_python",
        "set_entry_point",
        "remove_entry_point",
    ),
}
# The names that a spec can give in `op`.
OPERATIONS = tuple(name for family in FAMILIES.values() for name in family)


def operation_named(name: str) -> type[Edit]:
    """Import an operation and return it: `add_item` is `AddItem`, in add_item.py."""
    module = import_module(f"{__package__}.{name}")
    operation: type[Edit] = getattr(module, name.title().replace("_", ""))
    return operation
