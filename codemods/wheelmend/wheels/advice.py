"""Warn of what is sound in a wheel, and yet will not install as its maker meant."""

from wheelmend.formats.wording import list_some
from wheelmend.wheels.reader import Wheel


def install_warnings(wheel: Wheel, metadata: bytes) -> list[str]:
    """Return the warnings for a wheel's members and for the METADATA that it will have."""
    from wheelmend.formats.requirements import pip_refusals

    warnings = pip_refusals(metadata)
    links = [path for path, member in wheel.members.items() if member.is_link]
    if links:
        warnings.append(
            f"{wheel.filename} has symbolic links: {list_some(links)}. "
            "In a mended wheel, as under pip, each becomes a small file that holds the path of "
            "its target. `put_file` can put a copy of the target there."
        )
    return warnings
