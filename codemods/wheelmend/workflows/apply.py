"""`apply`: builds the fixes for what an environment has, installs them and verifies them."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelmend.disk import scratch_folder, writing_to
from wheelmend.errors import InputError, NothingToFixError, VerificationError, WheelmendError
from wheelmend.formats.requirements import read_requirement
from wheelmend.planner.verdict import EmptyPlanError, require_accounted_for
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.installed.search import NotInstalledError
from wheelmend.sources.interpreter import find_interpreter
from wheelmend.sources.inventory import open_environment
from wheelmend.sources.request import Source
from wheelmend.sources.target import Target
from wheelmend.verifier.driver import Report, install_options, run_verifier, update_seal
from wheelmend.verifier.script import Problem, describe
from wheelmend.wheels.earlier import Earlier
from wheelmend.workflows.build import Build, build
from wheelmend.workflows.vendors import Specs, choose_vendors

# A wheel waits in this folder of its site while it is installed. An installer that is killed can
# leave no package to build from, and the next run would pass over it.
_UNFINISHED = "wheelmend-unfinished"
_OTHER_PYTHON = "If the service has another interpreter, name it with `--python`."


@dataclass(frozen=True)
class Applied:
    """The result of `apply`.

    Attributes:
        python: The environment's interpreter.
        fixed: The builds that were installed. Their files are gone, unless `out` was given.
        unchanged: The builds that the environment had already.
        passed_over: Why each other vendor had nothing to do, by its name.
    """

    python: str
    fixed: tuple[Build, ...]
    unchanged: tuple[Build, ...]
    passed_over: dict[str, str]


def apply(
    vendors: Sequence[str] = (),
    *,
    python: str = "python3",
    specs: Specs = None,
    out: str | os.PathLike[str] | None = None,
    earlier: Earlier | None = None,
    test: bool = True,
    require_checks: bool = True,
    offline: bool = False,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    reporter: Reporter = SILENT,
) -> Applied:
    """Fix an environment's packages. Nothing is installed unless every wheel was built and may be.

    Args:
        vendors: The vendors' names. By default, every vendor whose package is installed.
        python: The interpreter or virtual environment to fix. The checks run under it.
        specs: The folder of vendor folders, or several.
        out: A folder in which to keep the wheels and the verifier.
        earlier: As for `build`.
        test: As for `build`.
        require_checks: As for `build`.
        offline: Whether to use only the cache and local files.
        include: As for `Source`.
        exclude: As for `Source`.
        reporter: Receives progress and warnings.

    Raises:
        VerificationError: A wheel may not be installed, or the environment does not have it in
            the end. The error says which packages were changed.
        PatchError: No patch is for an installed package, and none says why.
        NothingToFixError: No vendor's package is installed.
        WheelmendError: A wheel cannot be built, as for `build`.
    """
    python = find_interpreter(python)
    source = Source(
        origin=f"env:{python}", offline=offline, include=tuple(include), exclude=tuple(exclude)
    )
    with open_environment(source) as environment:
        sites = environment.sites
    _finish_interrupted_installs(python, sites, reporter)
    chosen, absent = choose_vendors(vendors, specs, source, reporter)
    passed_over = {vendor.name: f"{vendor.package} is not installed" for vendor in absent}
    if not chosen:
        details = "\n".join(f"{name}: {why}" for name, why in passed_over.items())
        what = "no vendor has a fix for this environment"
        raise NothingToFixError(what, where=python, details=details, hint=_OTHER_PYTHON)

    with scratch_folder() as scratch:
        builds = []
        for vendor in chosen:
            try:
                built = build(
                    vendor,
                    source,
                    out=out or scratch,
                    earlier=earlier,
                    test=test,
                    require_checks=require_checks,
                    python=python,
                    reporter=reporter,
                )
            except EmptyPlanError as error:
                require_accounted_for(error)
                passed_over[vendor.name] = _why_needless(error)
            except NotInstalledError as error:
                error.hint = f"Install it before `apply` runs. {_OTHER_PYTHON}"
                raise
            except WheelmendError:
                reporter.note(f"There is no wheel for {vendor.name}, so nothing was installed.")
                raise
            else:
                builds.append(built)

        needed = [built for built in builds if run_verifier(python, [built.wheel]).problems]
        if needed:
            _require_installable(python, sites, needed, earlier)
            _install(python, source, needed, reporter)
    unchanged = [built for built in builds if built not in needed]
    return Applied(python, tuple(needed), tuple(unchanged), passed_over)


def _why_needless(empty: EmptyPlanError) -> str:
    """Return why a package needs no wheel, with the state of each of its patches."""
    states = (f"{patch.id}: {patch.reason or patch.outcome}" for patch in empty.plan.patches)
    return f"{empty.package} {empty.version} needs no fix ({'; '.join(states)})"


def _require_installable(
    python: str, sites: list[str], builds: Sequence[Build], earlier: Earlier | None
) -> None:
    wheels = [built.wheel for built in builds]
    problems = run_verifier(python, wheels, "--before").problems
    if earlier == "drop":
        problems = [problem for problem in problems if problem.kind != "lost_fix"]
    problems += run_verifier(python, wheels, *install_options(), "--dry-run").problems
    for built in builds:
        problems += _unmet_requirements(python, sites, built)
    if problems:
        what = "a fixed wheel may not be installed, so none was"
        raise VerificationError(what, where=python, details=describe(problems))


def _unmet_requirements(python: str, sites: list[str], built: Build) -> Iterator[Problem]:
    """Yield a problem for each requirement that only the fixed package has, and is not met."""
    code = "import sys; print(*sys.version_info[:3], sep='.')"
    version = subprocess.check_output([python, "-ISc", code], text=True).strip()
    markers = Target(version).marker_variables()

    def unmet(path: list[str]) -> dict[str, str]:
        package = next(iter(distributions(name=built.package, path=path)), None)
        found: dict[str, str] = {}
        for needed in filter(None, map(read_requirement, (package and package.requires) or ())):
            installed = next(iter(distributions(name=needed.name, path=sites)), None)
            if installed and needed.specifier.contains(installed.version, prereleases=True):
                continue
            if not needed.marker or needed.marker.evaluate(markers):
                has = installed.version if installed else "none"
                found[canonicalize_name(needed.name)] = f"requires {needed}, and there is {has}"
        return found

    before = unmet(sites)
    for name, what in unmet([str(built.wheel)]).items():
        if name not in before:
            hint = "`apply` installs no dependencies. Install that first."
            yield Problem("unmet_requirement", built.wheel.name, what, hint)


def _install(python: str, source: Source, builds: Sequence[Build], reporter: Reporter) -> None:
    """Install and verify each wheel. If one fails, raise with the state of every package."""
    with open_environment(source) as environment:
        markers, sites = environment.packages, environment.sites
    states = {built.package: "not changed" for built in builds}
    for built in builds:
        update_seal(python, built.package, built.wheel, reporter)
    for built in builds:
        reporter.note(f"Installing {built.package} {built.version}")
        site = markers[built.package][0].site  # The next run does not look behind a `.pth` file.
        unfinished = Path(site if site in sites else sites[-1], _UNFINISHED)
        with writing_to(unfinished):
            unfinished.mkdir(exist_ok=True)
            partial = shutil.copy(built.wheel, unfinished / "partial")
            wheel = Path(partial).replace(unfinished / built.wheel.name)

        report = _run_installer(python, wheel)
        problems = report.problems or run_verifier(python, [wheel]).problems
        if not problems:
            states[built.package] = "fixed"
        elif not _has_kind(problems, "install_failed"):
            states[built.package] = "installed, but not verified"
        elif _is_damaged(python, wheel):
            states[built.package] = "partly removed; the next run installs it first"
            raise _failure(python, states, problems, report.log)
        shutil.rmtree(unfinished)
        if problems:
            raise _failure(python, states, problems, report.log)


def _finish_interrupted_installs(python: str, sites: list[str], reporter: Reporter) -> None:
    folders = [Path(site, _UNFINISHED) for site in sites]
    for folder in filter(Path.is_dir, folders):
        for wheel in folder.glob("*.whl"):
            if _is_damaged(python, wheel):
                reporter.note(f"Finishing the interrupted install of {wheel.name}")
                report = _run_installer(python, wheel)
                if report.problems:
                    states = {wheel.name: "still not installed"}
                    raise _failure(python, states, report.problems, report.log)
        with writing_to(folder):
            shutil.rmtree(folder)


def _run_installer(python: str, wheel: Path) -> Report:
    try:
        return run_verifier(python, [wheel], *install_options())
    except InputError as error:  # It ran before, so it has been killed, or has crashed.
        problem = Problem("install_failed", wheel.name, "the install broke off", "Try again.")
        return Report(python, [problem], error.details)


def _is_damaged(python: str, wheel: Path) -> bool:
    """Return whether the wheel's package is gone or incomplete, and not some other release."""
    problems = run_verifier(python, [wheel], "--before").problems
    is_another_release = _has_kind(problems, "downgrade", "older")
    return _has_kind(problems, "absent", "edited", "other_build") and not is_another_release


def _has_kind(problems: Sequence[Problem], *kinds: str) -> bool:
    return any(problem.kind in kinds for problem in problems)


def _failure(
    python: str, states: dict[str, str], problems: list[Problem], log: str
) -> VerificationError:
    installer_said = [log] if _has_kind(problems, "install_failed") else []
    lines = [f"{package}: {state}" for package, state in states.items()]
    return VerificationError(
        "not every fix is in place",
        where=python,
        details="\n".join([*installer_said, describe(problems), "", *lines]),
        hint="Remove the cause, and run the same command again.",
    )
