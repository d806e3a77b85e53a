"""The rule `removed-top-level`."""

from collections.abc import Iterator

from wheelmend.auditing.finding import Finding
from wheelmend.auditing.rule import Rule, RuleExample

# So much code imports these, without requiring their owner, that they are known by heart.
_FORMER_OWNERS = {"pkg_resources": "setuptools"}


class RemovedTopLevel(Rule):
    """An import of a top-level module that a dependency no longer has.

    `--since` shows which modules it had. `pkg_resources` is known to be from setuptools.
    """

    name = "removed-top-level"

    def findings(self) -> Iterator[Finding]:
        program = self.codebase.program
        at_hand = {package.name: package for package in program.dependencies}
        owners = {name: old.name for old in program.older for name in old.modules} | _FORMER_OWNERS
        for imported in self.codebase.imports:
            top = imported.module.partition(".")[0]
            owner = at_hand.get(owners.get(top, ""))
            if owner is None or program.file_of(top) or top in program.supplied_modules:
                continue
            if self.codebase.guards.lets_fail(imported.site, ModuleNotFoundError):
                yield self.finding(
                    imported.site,
                    top,
                    f"{owner} has no module `{top}`",
                    hint=f"Use what took its place, or require an older {owner.name}.",
                )

    examples = (
        RuleExample(
            "The older release had the module",
            plugin="import host_tools",
            host="",
            older={"host/__init__.py": "", "host_tools.py": ""},
            finds=["host_tools"],
        ),
        RuleExample("Another package may have it", plugin="import pkg_resources", host=""),
    )
