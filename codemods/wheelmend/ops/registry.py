"""The table of all operations, grouped and ordered as in docs/operations.md."""

from wheelmend.editing.edit import Edit
from wheelmend.ops.add_import import AddImport
from wheelmend.ops.add_item import AddItem
from wheelmend.ops.add_requirement import AddRequirement
from wheelmend.ops.apply_diff import ApplyDiff
from wheelmend.ops.backport import Backport
from wheelmend.ops.change_item import ChangeItem
from wheelmend.ops.change_requirement import ChangeRequirement
from wheelmend.ops.delete import Delete
from wheelmend.ops.delete_file import DeleteFile
from wheelmend.ops.insert import Insert
from wheelmend.ops.move import Move
from wheelmend.ops.put_file import PutFile
from wheelmend.ops.remove_entry_point import RemoveEntryPoint
from wheelmend.ops.remove_import import RemoveImport
from wheelmend.ops.remove_item import RemoveItem
from wheelmend.ops.remove_requirement import RemoveRequirement
from wheelmend.ops.replace import Replace
from wheelmend.ops.replace_import import ReplaceImport
from wheelmend.ops.replace_text import ReplaceText
from wheelmend.ops.set_entry_point import SetEntryPoint
from wheelmend.ops.set_requires_python import SetRequiresPython
from wheelmend.ops.transform import Transform

FAMILIES: dict[str, tuple[type[Edit], ...]] = {
    "Statements and expressions": (Insert, Replace, Delete, Move),
    "Items of a list": (AddItem, ChangeItem, RemoveItem),
    "Imports": (AddImport, ReplaceImport, RemoveImport),
    "Code from elsewhere": (Backport, Transform),
    "Files and text": (PutFile, DeleteFile, ReplaceText, ApplyDiff),
    "Metadata": (
        AddRequirement,
        ChangeRequirement,
        RemoveRequirement,
        SetRequiresPython,
        SetEntryPoint,
        RemoveEntryPoint,
    ),
}
OPERATIONS = {
    str(operation.__struct_config__.tag): operation
    for family in FAMILIES.values()
    for operation in family
}
"""Each operation, by the name that a spec gives in `op`."""
