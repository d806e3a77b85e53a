"""Read, edit and write entry_points.txt."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from wheelmend.formats.text import newline_of, to_text

SCRIPT_GROUPS = ("console_scripts", "gui_scripts")
"""The groups for whose entries an installer generates a command."""


class EntryPoint(NamedTuple):
    """One entry. `target` is what follows the `=`, such as `acme.cli:main`."""

    group: str
    name: str
    target: str

    def normalised(self) -> "EntryPoint":
        """Return the entry without white space in its target, for comparing."""
        return self._replace(target="".join(self.target.split()))


@dataclass
class EntryPointsFile:
    """The lines of entry_points.txt. An edit keeps the comments and the other lines.

    Attributes:
        lines: The lines, without their endings.
        newline: The line ending to write.
    """

    lines: list[bytes]
    newline: bytes

    @staticmethod
    def parse(document: bytes) -> "EntryPointsFile":
        """Split a file into its lines."""
        return EntryPointsFile(document.splitlines(), newline_of(document))

    def to_bytes(self) -> bytes:
        return b"".join(line + self.newline for line in self.lines)

    def entries(self, group: str | None = None) -> dict[int, EntryPoint]:
        """Return the entries of one group, or of all groups, by the index of their line."""
        entries = {}
        for section_group, section in self._sections():
            if group not in (None, section_group):
                continue
            for index in section[1:]:
                name, equals, target = to_text(self.lines[index]).strip().partition("=")
                if equals and not name.startswith(("#", ";")):
                    entries[index] = EntryPoint(section_group, name.strip(), target.strip())
        return entries

    def find(self, group: str, name: str) -> dict[int, EntryPoint]:
        """Return the entries with this group and name, by the index of their line."""
        entries = self.entries(group)
        return {index: entry for index, entry in entries.items() if entry.name == name}

    def set(self, entry: EntryPoint) -> None:
        """Replace the entry with the same group and name, or else add this one to its group."""
        line = f"{entry.name} = {entry.target}".encode()
        existing = self.find(entry.group, entry.name)
        sections = self._sections_of(entry.group)
        if existing:
            for index in existing:
                self.lines[index] = line
        elif sections:
            last_index = max(self.entries(entry.group), default=sections[0].start)
            self.lines.insert(last_index + 1, line)
        else:
            if self.lines and self.lines[-1].strip():
                self.lines.append(b"")
            self.lines += [f"[{entry.group}]".encode(), line]

    def remove(self, group: str, name: str) -> None:
        """Remove an entry. If it is the last of its group, remove the group too."""
        for index in reversed(self.find(group, name)):
            del self.lines[index]
        if not self.entries(group):
            for section in reversed(self._sections_of(group)):
                del self.lines[section.start : section.stop]

    def _sections_of(self, group: str) -> list[range]:
        return [section for name, section in self._sections() if name == group]

    def _sections(self) -> list[tuple[str, range]]:
        """Return each section's group and line indexes, from its heading up to the next one."""
        headings = {}
        for index, line in enumerate(self.lines):
            text = to_text(line).strip()
            if text.startswith("["):
                headings[index] = text.strip("[]").strip()
        stops = [*headings, len(self.lines)][1:]
        sections = []
        for (start, group), stop in zip(headings.items(), stops, strict=True):
            sections.append((group, range(start, stop)))
        return sections


def parse_entry_points(document: bytes) -> list[EntryPoint]:
    """Return the entries of an entry_points.txt, in order. Other lines are skipped."""
    return list(EntryPointsFile.parse(document).entries().values())


def render_entry_points(groups: Mapping[str, Mapping[str, str]]) -> bytes:
    """Return an entry_points.txt with these targets, which are given by group and then by name."""
    file = EntryPointsFile.parse(b"")
    for group, targets in groups.items():
        for name, target in targets.items():
            file.set(EntryPoint(group, name, target))
    return file.to_bytes()
