"""Add or overwrite files."""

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
    in_key,
    one_of,
)
from wheelmend.editing.globs import check_payload, is_glob
from wheelmend.editing.overwrite import write_whole_file
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import SpecError
from wheelmend.formats.paths import check_spec_path

Replaces = Annotated[
    Alternatives | None,
    Meta(description='The SHA-256 of each file that it may overwrite, or `"any"`. Default: none.'),
]


class PutFile(Edit, frozen=True, kw_only=True, tag="put_file"):
    """Adds a file or a folder of files, text or binary.

    It overwrites only what `replaces` names, so that it cannot bury a newer upstream file.
    """

    file: Annotated[Text, Meta(description="The path inside the wheel.")]
    source: Annotated[
        Text | None, Meta(description="A file or a folder, by its path in the vendor folder.")
    ] = None
    content: Annotated[str | None, Meta(description="The file's text, instead of `source`.")] = None
    executable: Annotated[
        bool | None, Meta(description="The execute bit. Default: set if the source's is.")
    ] = None
    replaces: Replaces = None

    def check(self, payloads: Payloads) -> None:
        one_of(self, "source", "content")
        with in_key("file"):
            check_spec_path(self.file)
            if is_glob(self.file):
                raise SpecError("a new file cannot have a glob for a name", hint="Write its path.")
        with in_key("source"):
            if self.source:
                check_spec_path(self.source, "the vendor folder")
                for source in self._sources(payloads).values():
                    check_payload(source, payloads)

    def apply(self, workspace: Workspace) -> Effect:
        effect = Effect.PRESENT
        sources = self._sources(workspace.payloads)
        if self.replaces:  # if upstream moved the file, a copy at the old path would fix nothing
            workspace.select(list(sources))
        for path, source in sources.items():
            content = workspace.payloads[source] if source else (self.content or "").encode()
            executable = self.executable
            if executable is None and source in workspace.executable_payloads:
                executable = True
            if write_whole_file(
                workspace,
                path,
                content,
                replaces=alternatives(self.replaces),
                executable=executable,
            ):
                effect = Effect.CHANGED
        return effect

    def _sources(self, payloads: Payloads) -> dict[str, str]:
        """For each path in the wheel, the payload that goes there."""
        target, source = self.file.removesuffix("/"), (self.source or "").removesuffix("/")
        inside = [path for path in payloads if source and path.startswith(f"{source}/")]
        if inside:
            return {target + path.removeprefix(source): path for path in sorted(inside)}
        if self.file.endswith("/") and source:
            return {self.file + source.rpartition("/")[2]: source}
        return {target: source}

    examples = (
        Example(
            "A folder of tuned settings",
            """
            file = "acme/configs"
            source = "files/configs"
            """,
            {},
            {"acme/configs/p800.json": '{"block": 64}\n'},
            payloads={"files/configs/p800.json": '{"block": 64}\n'},
        ),
        Example(
            "Overwrite a file, but only the one that you read",
            """
            file = "acme/chat.jinja"
            content = "{{ message }}\\n"
            replaces = "{}"
            """.replace("{}", sha256(b"{{ messages }}\n").hexdigest()),
            {"acme/chat.jinja": "{{ messages }}\n"},
            {"acme/chat.jinja": "{{ message }}\n"},
        ),
    )
