"""The rule `unmet-requirement`."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, product

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelmend.analysis.packages import Package
from wheelmend.auditing.finding import Finding, Severity
from wheelmend.auditing.limits import Declared, requirements_of
from wheelmend.auditing.rule import Rule, RuleExample
from wheelmend.formats.requirements import extras_of

_FOR_DEVELOPERS = re.compile(r"dev|test|doc|lint|quality|typing|bench|example")
_PYTHONS = [(3, minor) for minor in range(9, 16)]
_PLATFORMS = [
    {
        "os_name": "posix",
        "sys_platform": "linux",
        "platform_system": "Linux",
        "platform_machine": machine,
    }
    for machine in ("x86_64", "aarch64")
]


class UnmetRequirement(Rule):
    """A dependency whose version the package's own requirements rule out.

    An extra counts if another package asks for it. If none does, but the package imports that
    dependency and no extra for users admits it, the finding is a warning.
    A marker must hold on Linux, on both x86-64 and ARM.
    """

    name = "unmet-requirement"

    def findings(self) -> Iterator[Finding]:
        program = self.codebase.program
        declared = requirements_of(program.package)
        for dependency in program.dependencies:
            name = canonicalize_name(dependency.name)
            own = [line for line in declared if canonicalize_name(line.requirement.name) == name]
            for unmet, severity in islice(self._unmet(own, dependency), 1):
                wanted = f"{name}{unmet.requirement.specifier}"
                yield Finding(
                    self.name,
                    severity,
                    unmet.path,
                    unmet.line,
                    symbol=name,
                    message=f"it requires `{wanted}`, and has {dependency}",
                    hint="Install a release that it admits, or use `change_requirement`.",
                )

    def _unmet(
        self, lines: Sequence[Declared], dependency: Package
    ) -> Iterator[tuple[Declared, Severity]]:
        """Yield the requirements on the dependency that count and are not met, gravest first."""

        def is_met(line: Declared) -> bool:
            return line.requirement.specifier.contains(dependency.version, prereleases=True)

        unmet = [line for line in lines if not is_met(line)]
        if not unmet:
            return
        asked = ["", *self._extras_asked_for()]
        for line in unmet:
            if self._holds(line.requirement, asked):
                yield line, Severity.ERROR
        optional = [line for line in lines if self._is_for_users(line.requirement)]
        if optional and not any(map(is_met, optional)) and self._imports(dependency):
            yield optional[0], Severity.WARNING

    def _is_for_users(self, requirement: Requirement) -> bool:
        extras = [extra for extra in extras_of(requirement) if not _FOR_DEVELOPERS.search(extra)]
        is_always_there = self._holds(requirement, [""])
        return is_always_there or self._holds(requirement, extras)

    def _holds(self, requirement: Requirement, extras: Sequence[str]) -> bool:
        """Return whether a requirement's marker is certain to hold with one of these extras."""
        marker, python = requirement.marker, self.codebase.program.python
        if marker is None:
            return bool(extras)
        versions = ["{}.{}".format(*known) for known in ([python] if python else _PYTHONS)]
        environments = [
            {**platform, "python_version": version, "python_full_version": f"{version}.9"}
            for platform, version in product(_PLATFORMS, versions)
        ]
        return any(
            all(marker.evaluate({**environment, "extra": extra}) for environment in environments)
            for extra in extras
        )

    def _extras_asked_for(self) -> Iterator[str]:
        program = self.codebase.program
        for other in program.dependencies:
            for _, _, requirement in requirements_of(other):
                is_ours = canonicalize_name(requirement.name) == program.package.name
                if is_ours and self._holds(requirement, [""]):
                    yield from requirement.extras

    def _imports(self, dependency: Package) -> bool:
        tops = (name for name in dependency.modules if "." not in name)
        near = (sites for top in tops for sites in self.codebase.program.sites_near(top))
        return any(found.module in dependency.modules for sites in near for found in sites.imports)

    examples = (
        RuleExample(
            "The dependency is too new",
            plugin={"plugin-1.0.dist-info/METADATA": "Requires-Dist: host<1"},
            host="",
            finds=["host"],
        ),
        RuleExample(
            "Nothing uses the extra",
            plugin={"plugin-1.0.dist-info/METADATA": 'Requires-Dist: host<1; extra == "fast"'},
            host="",
        ),
        RuleExample(
            "The limit is for the package's own tests",
            plugin={
                "plugin/__init__.py": "import host",
                "plugin-1.0.dist-info/METADATA": 'Requires-Dist: host<1; extra == "testing"',
            },
            host="",
        ),
        RuleExample(
            "The limit is for another platform",
            plugin={"plugin-1.0.dist-info/METADATA": 'Requires-Dist: host<1; os_name == "nt"'},
            host="",
        ),
    )
