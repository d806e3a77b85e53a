"""The arguments and options that several commands share."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wheelmend.sources.request import Source

if TYPE_CHECKING:
    from wheelmend.spec.vendor import Vendor

Command = Callable[..., None]


def _only_one(
    _context: click.Context, _option: click.Parameter, specs: tuple[Path, ...]
) -> Path | None:
    if len(specs) > 1:
        raise click.UsageError("This command works on one folder: give --specs once.")
    return specs[0] if specs else None


_specs = partial(
    click.option, "--specs", type=click.Path(path_type=Path), metavar="DIR", multiple=True
)
_DEFAULT_SPECS = "[default: ./vendor_specs, else the packaged ones]"
specs_option = _specs(callback=_only_one, help=f"The folder of vendor folders.  {_DEFAULT_SPECS}")
all_specs_option = _specs(help=f"A folder of vendor folders. May be repeated.  {_DEFAULT_SPECS}")
package_option = click.option(
    "--package",
    metavar="NAME",
    help="The package of a new vendor folder.  [default: the source's, or VENDOR]",
)
check_python_option = click.option(
    "--python", metavar="EXE", help="Run the checks with this interpreter or virtual environment."
)
require_checks_option = click.option(
    "--require-checks/--no-require-checks",
    default=True,
    help="Fail if a check cannot run, or only warn.  [default: fail]",
)
earlier_option = click.option(
    "--earlier",
    type=click.Choice(["keep", "drop"]),
    help="What to do with earlier wheelmend fixes in the source that these specs lack.",
)
no_test_option = click.option(
    "--no-test",
    "test",
    flag_value=False,
    default=True,
    help="Run no checks: nothing then shows that the fixes work.",
)
offline_option = click.option("--offline", is_flag=True, help="Use only the cache and local files.")
include_option = click.option(
    "--include",
    metavar="GLOB",
    multiple=True,
    help="Take this doubtful file, such as a hidden one.",
)
exclude_option = click.option(
    "--exclude",
    metavar="GLOB",
    multiple=True,
    help="Leave this file out of a capture or a checkout.",
)

_SOURCE_OPTIONS = (
    click.option(
        "--version", metavar="V", help="A release from the index.  [default: from vendor.toml]"
    ),
    click.option(
        "--from",
        "origin",
        metavar="SOURCE",
        help="A wheel, an sdist, a project folder, a URL, git+URL@REV, env:PYTHON, env:SITE_DIR, "
        "container:NAME, image:NAME or a lock file.",
    ),
    click.option("--python-version", metavar="X.Y", help="Pick the wheel for this Python."),
    click.option("--platform", metavar="TAG", help="Pick the wheel for this platform."),
    offline_option,
    click.option(
        "--site-dir", metavar="DIR", help="The site folder inside a container or an image."
    ),
    click.option(
        "--no-isolation",
        "isolation",
        flag_value=False,
        default=True,
        help="Build an sdist or a folder with the packages that are installed here.",
    ),
    click.option(
        "--config-setting",
        "-C",
        "config_settings",
        metavar="KEY=VALUE",
        multiple=True,
        help="A setting for the build backend.",
    ),
    include_option,
    exclude_option,
)
_CAPTURE_OPTIONS = (
    click.option(
        "--versions", metavar="SPECIFIER", help="The releases to cover.  [default: this one alone]"
    ),
    click.option(
        "--prefix",
        metavar="DIR",
        help="The package's folder in a diff's repository.  [default: from the paths]",
    ),
    click.option(
        "--work",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="A folder in which to finish a diff that does not fit.",
    ),
    click.option(
        "--ignore-whitespace", is_flag=True, help="Leave out changes of whitespace alone."
    ),
)
_NAME_OPTIONS = (
    click.option(
        "--allow-undefined", metavar="NAME", multiple=True, help="This name may be left undefined."
    ),
    click.option(
        "--allow-redefined", metavar="NAME", multiple=True, help="This name may be defined again."
    ),
)


def capture_options(command: Command) -> Command:
    """Add the options that `capture` and `import` share."""
    return _with_options(name_options(command), _CAPTURE_OPTIONS)


def name_options(command: Command) -> Command:
    """Add the options that let captured edits leave a name undefined, or define it again."""
    return _with_options(command, _NAME_OPTIONS)


def _with_options(command: Command, options: Sequence[Callable[[Command], Command]]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def vendor_options(command: Command) -> Command:
    """Add VENDOR and `--specs` to a command, and pass it the loaded `vendor`."""

    @click.argument("vendor")
    @all_specs_option
    @wraps(command)
    def with_vendor(vendor: str, specs: tuple[Path, ...], **others: Any) -> None:
        from wheelmend.workflows.vendors import load_vendor

        command(vendor=load_vendor(vendor, specs), **others)

    return with_vendor


def only_option(command: Command) -> Command:
    """Add `--only` to a command, and narrow its `vendor`. It goes below `vendor_options`."""

    @click.option(
        "--only",
        metavar="ID",
        multiple=True,
        help="Only this patch, with those that it depends on. May be repeated.",
    )
    @wraps(command)
    def with_only(vendor: "Vendor", only: tuple[str, ...], **others: Any) -> None:
        command(vendor=vendor.only(only) if only else vendor, **others)

    return with_only


def source_options(command: Command) -> Command:
    """Add the options that choose upstream to a command, and pass them as one `source`."""

    @wraps(command)
    def with_source(**options: Any) -> None:
        source = Source(**{field.name: options.pop(field.name) for field in fields(Source)})
        command(source=source, **options)

    return _with_options(with_source, _SOURCE_OPTIONS)


def specs_arguments(specs: Path | None) -> list[str]:
    """Return the arguments that repeat the user's `--specs` in a suggested command line."""
    return ["--specs", str(specs)] if specs else []
