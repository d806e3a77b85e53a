"""The rule `dangling-entry-point`."""

import re
from collections.abc import Iterator

from wheelmend.auditing.finding import Finding
from wheelmend.auditing.moves import dead_end
from wheelmend.auditing.rule import Rule, RuleExample
from wheelmend.formats.entry_points import EntryPoint

_TARGET = re.compile(r"(?P<module>[\w.]+)\s*(:\s*(?P<name>\w+).*)?(\[.*\])?")


class DanglingEntryPoint(Rule):
    """An entry point, such as a console script or a plugin, that leads nowhere."""

    name = "dangling-entry-point"

    def findings(self) -> Iterator[Finding]:
        for path, line, entry in self.codebase.program.package.entry_points:
            target = _TARGET.fullmatch(entry.target)
            end = target and dead_end(target["module"], target["name"], self.codebase.resolver)
            if end and not self._is_dotted_attribute(entry):
                yield Finding(
                    self.name,
                    self.severity,
                    path,
                    line,
                    symbol=entry.target,
                    message=f"the entry point `{entry.name}` leads nowhere: {end.reason}",
                    instead=end.instead,
                    hint="Correct it with `set_entry_point`, or use `remove_entry_point`.",
                )

    def _is_dotted_attribute(self, entry: EntryPoint) -> bool:
        """Return whether a plugin is `module.Name`, which a host with its own loader accepts."""
        module, _, name = entry.target.rpartition(".")
        if not module or ":" in entry.target or entry.group.endswith("_scripts"):
            return False
        return dead_end(module, name, self.codebase.resolver) is None

    examples = (
        RuleExample(
            "The script's module was not shipped",
            plugin={
                "plugin/__init__.py": "",
                "plugin-1.0.dist-info/entry_points.txt": """
                [console_scripts]
                plugin = plugin.cmdline:main
                """,
            },
            finds=["plugin.cmdline:main"],
        ),
    )
