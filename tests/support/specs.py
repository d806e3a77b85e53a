"""Specs written inline, and what they make of small files."""

import re
from textwrap import dedent

from wheelmend.planner.planning import plan
from wheelmend.spec.vendor import Vendor

FILE = "acme/core.py"
VENDOR_TOML = 'format = 2\npackage = "acme"\n'


def text(block):
    """An indented triple-quoted block as the file that it stands for."""
    return dedent(block).removeprefix("\n") if block.startswith("\n") else block


def as_files(files):
    if isinstance(files, (str, bytes)):
        files = {FILE: files}
    return {path: text(it).encode() if isinstance(it, str) else it for path, it in files.items()}


def patch_toml(*edits, head=""):
    """A patch of these edits, each in `FILE` unless it names a file or needs none."""
    tables = []
    for edit in map(text, edits):
        needs_file = not re.search(r"(?m)^file =|^op = \S*(diff|require|entry_point)", edit)
        tables.append("[[edit]]\n" + (f'file = "{FILE}"\n' if needs_file else "") + edit)
    return f'summary = "A fix."\nversions = ">=1"\n{text(head)}\n' + "\n".join(tables)


def vendor_of(*patches, payloads=None):
    files = {f"fix_{number}.toml": patch for number, patch in enumerate(patches, 1)}
    return Vendor("acme", as_files({"vendor.toml": VENDOR_TOML, **files, **(payloads or {})}))


def write_vendor(specs, *patches, settings=VENDOR_TOML, payloads=None):
    """The same as a folder, `specs/acme`."""
    files = {**vendor_of(*patches, payloads=payloads).files, "vendor.toml": settings.encode()}
    for path, content in files.items():
        (specs / "acme" / path).parent.mkdir(parents=True, exist_ok=True)
        (specs / "acme" / path).write_bytes(content)
    return specs


def edit(op, **keys):
    """One edit's TOML."""
    import tomlkit

    values = {key: text(value) if isinstance(value, str) else value for key, value in keys.items()}
    return tomlkit.dumps({"op": op, **values})


def run(files, *edits, head="", payloads=None, releases=None):
    """One patch's result, and all the files afterwards."""
    files = as_files(files)
    vendor = vendor_of(patch_toml(*edits, head=head), payloads=payloads)
    result = plan(vendor, "1.0", files, releases=lambda version: as_files(releases[version]))
    after = {path: it for path, it in {**files, **result.changes}.items() if it is not None}
    return result.patches[0], after


def undefined_in(*texts):
    """The patch key that lets a short sample use names that it does not define."""
    names = sorted(
        {
            name
            for one in texts
            for name in re.findall(r"[A-Za-z_]\w*", re.sub(r"\\[nrt]", " ", str(one)))
        }
    )
    return f"allow_undefined = {names!r}"


def mended(source, *edits):
    """The source after edits that must apply, and must leave it alone on a second run."""
    result, after = run(source, *edits, head=undefined_in(source, *edits))
    assert result.outcome == "applied", "\n".join(map(str, result.problems))
    second, again = run(after, *edits, head=undefined_in(source, *edits))
    assert second.outcome != "applied"
    assert again == after
    return after[FILE] if isinstance(source, bytes) else after[FILE].decode()


def outcome(source, *edits, **options):
    return run(source, *edits, **{"head": undefined_in(source, *edits), **options})[0].outcome


def refusal(source, *edits, **options):
    """The message of edits that must fail."""
    result, after = run(source, *edits, **options)
    assert result.outcome == "failed"
    assert after == as_files(source)
    return "\n".join(map(str, result.problems))
