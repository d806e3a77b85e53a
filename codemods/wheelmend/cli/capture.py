"""`wheelmend capture`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wheelmend.cli.options import json_option, source_options, specs_option
from wheelmend.cli.output import Terminal, say, say_json, say_table
from wheelmend.cli.unpack import package_option, specs_words
from wheelmend.sources.request import Source
from wheelmend.sources.urls import redact

if TYPE_CHECKING:
    from wheelmend.workflows.capture.run import Capture

_PATH = click.Path(path_type=Path)


@click.command("capture")
@click.argument("vendor")
@click.argument("patch_id")
@click.option("--edited", type=_PATH, metavar="DIR", help="A folder from `unpack` that you edited.")
@click.option("--diff", type=_PATH, metavar="FILE", help="A .patch file.")
@click.option("--drift", is_flag=True, help="What differs between --from and the pristine release.")
@click.option("--pristine", metavar="SOURCE", help="For --drift, if no index has the release.")
@package_option
@click.option(
    "--versions", metavar="SPECIFIER", help="The releases to cover.  [default: this one alone]"
)
@click.option("--summary", metavar="TEXT", help="The defect, in one sentence.")
@click.option("--force", is_flag=True, help="Overwrite the patch if it exists.")
@specs_option
@source_options
@json_option
def command(
    vendor: str, patch_id: str, source: Source, specs: Path | None, as_json: bool, **options: Any
) -> None:
    """Write a patch from an edited folder, a diff, or an image's drift."""
    from wheelmend.workflows.capture.run import capture

    result = capture(vendor, patch_id, source, specs=specs, reporter=Terminal(), **options)
    patch = result.patch
    survey = shlex.join(["wheelmend", "survey", result.vendor, *specs_words(specs)])
    build = shlex.join(
        ["wheelmend", "build", result.vendor, *specs_words(specs), *_source_words(result)]
    )
    if as_json:
        say_json(
            {
                "patch": str(result.path),
                "version": str(result.version),
                "edits": len(patch.edits),
                "structural": patch.structural,
                "fallbacks": dict(patch.fallbacks),
                "undefined": patch.undefined,
                "build": build,
                "survey": survey,
            }
        )
        return
    if result.new_folder:
        say(f"Created {result.path.parent}")
    edits = f"{len(patch.edits)} edit{'s' * (len(patch.edits) > 1)}"
    say(f"Wrote {result.path}: {edits}, {patch.structural} structural")
    if patch.fallbacks:
        say("Not structural:")
        say_table(list(patch.fallbacks.items()), indent="  ")
    say(f"Replayed on {result.version}, it gives your files again.")
    for path in patch.reworded:
        say(f"  {path} keeps upstream's order, spelling, name and version.")
    say(f"\nBuild the wheel with:\n  {build}")
    say(f"See which other releases it fits, and widen its `versions`, with:\n  {survey}")


def _source_words(result: "Capture") -> list[str]:
    source = result.source
    which = (
        {"--from": redact(source.origin)} if source.origin else {"--version": str(result.version)}
    )
    given = {**which, "--python-version": source.python_version, "--platform": source.platform}
    return [word for option, value in given.items() if value for word in (option, value)]
