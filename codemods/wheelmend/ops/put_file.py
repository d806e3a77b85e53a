"""Add or overwrite files."""

import posixpath
from collections.abc import Sequence
from hashlib import sha256
from typing import Annotated

from msgspec import Meta

from wheelmend.editing.edit import (
    Alternatives,
    Edit,
    Effect,
    Example,
    Payloads,
    Text,
    alternatives,
    one_of,
)
from wheelmend.editing.globs import check_payload, is_glob
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError, SpecError, located
from wheelmend.formats.litter import in_tool_folder, is_litter
from wheelmend.formats.paths import check_spec_path

_MAY_BE_NEEDED = (".gitignore", ".gitattributes", ".orig", ".rej", ".bak", "PKG-INFO")

Replaces = Annotated[
    Alternatives | None,
    Meta(
        description='The SHA-256 of each file that may be overwritten, or `"any"`. '
        "Default: overwrite nothing."
    ),
]


class PutFile(Edit, frozen=True, kw_only=True, tag="put_file"):
    """Adds a file or a folder of files, text or binary.

    It overwrites a file only if `replaces` allows it, so a newer upstream file is never lost.
    What editors and other tools leave in a folder, such as `.DS_Store` or `a.py~`, is left out.
    """

    file: Annotated[Text, Meta(description="The path inside the wheel.")]
    source: Annotated[
        Text | None, Meta(description="The file or folder to copy, relative to the vendor folder.")
    ] = None
    content: Annotated[str | None, Meta(description="The file's text, instead of `source`.")] = None
    executable: Annotated[
        bool | None,
        Meta(description="Whether the file is executable. Default: yes, if `source` is."),
    ] = None
    replaces: Replaces = None

    @property
    def files(self) -> Sequence[str]:
        return alternatives(self.file)

    @property
    def payload(self) -> str | None:
        return self.source

    def check(self, payloads: Payloads) -> None:
        one_of(self, "source", "content")
        with located(key="file"):
            check_spec_path(self.file)
            if is_glob(self.file):
                raise SpecError("a new file cannot have a glob for a name", hint="Write its path.")
        with located(key="source"):
            if self.source:
                check_spec_path(self.source, "the vendor folder")
                for source in self._sources(payloads).values():
                    check_payload(source, payloads)

    def apply(self, workspace: Workspace) -> Effect:
        effect = Effect.PRESENT
        sources = self._sources(workspace.payloads)
        for path in self._left_out(workspace):
            if path.endswith(_MAY_BE_NEEDED) and not in_tool_folder(path):
                raise PatchError(
                    f"`{path}` looks like litter, and would be left out",
                    hint="Delete it or, if it is needed, give it a `put_file` of its own.",
                )
        replaces = alternatives(self.replaces)
        if replaces:  # if upstream moved the file, a copy at the old path would fix nothing
            workspace.select(list(sources))
        for path, source in sources.items():
            content = workspace.payloads[source] if self.content is None else self.content.encode()
            executable = self.executable
            if executable is None and source in workspace.executable_payloads:
                executable = True
            changed = workspace.put(path, content, replaces=replaces, executable=executable)
            if changed:
                effect = Effect.CHANGED
        return effect

    def warning(self, workspace: Workspace) -> str:
        litter = self._left_out(workspace)
        return f"left out as litter: {', '.join(litter)}" if litter else ""

    def _left_out(self, workspace: Workspace) -> list[str]:
        """Return the litter below `source` that no other edit copies."""
        copied = {edit.payload for edit in workspace.edits}
        return sorted(set(filter(self._is_litter, self._in_folder(workspace.payloads))) - copied)

    def _sources(self, payloads: Payloads) -> dict[str, str]:
        """Map each path in the wheel to its path in the vendor folder, or to "" for `content`."""
        target = self.file.removesuffix("/")
        if not self.source:
            return {target: ""}
        source = self.source.removesuffix("/")
        in_folder = [path for path in self._in_folder(payloads) if not self._is_litter(path)]
        if in_folder:
            return {target + path.removeprefix(source): path for path in in_folder}
        if self.file.endswith("/"):
            return {self.file + posixpath.basename(source): source}
        return {target: source}

    def _in_folder(self, payloads: Payloads) -> list[str]:
        """Return the files below `source`, if that is a folder."""
        return sorted(set(self.payloads_among(payloads)) - {self.source or ""})

    def _is_litter(self, path: str) -> bool:
        """Return whether a file below `source` is litter. The folder's own name does not count."""
        return is_litter(path.removeprefix(self.source or ""))

    examples = (
        Example(
            "Add a folder of tuned settings",
            """
            file = "acme/configs"
            source = "files/configs"
            """,
            {},
            {"acme/configs/p800.json": '{"block": 64}\n'},
            payloads={"files/configs/p800.json": '{"block": 64}\n'},
        ),
        Example(
            "Overwrite a file, but only if it has the expected content",
            """
            file = "acme/chat.jinja"
            content = "{{ message }}\\n"
            replaces = "{}"
            """.replace("{}", sha256(b"{{ messages }}\n").hexdigest()),
            {"acme/chat.jinja": "{{ messages }}\n"},
            {"acme/chat.jinja": "{{ message }}\n"},
        ),
    )
