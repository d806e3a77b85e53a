"""Limits on the size of a wheel. Each is well above what torch's and vLLM's wheels need."""

from wheelmend.errors import InputError

MIB = 1 << 20
GIB = 1 << 30

MAX_MEMBERS = 250_000
MAX_RECORD_LINES = 2 * MAX_MEMBERS
MAX_DIRECTORY_BYTES = 64 * MIB
MAX_UNPACKED_BYTES = 64 * GIB
MAX_BYTES_IN_MEMORY = 128 * MIB  # of one member that is read whole; copied members have no limit

# A wheel may unpack to this many times its size. Small ones are exempt: they can do no harm.
MAX_EXPANSION = 100
EXPANSION_ALLOWANCE = 1 * GIB


def enforce(amount: int, limit: int, what: str, *, where: str) -> None:
    """Raise InputError if the amount is above the limit."""
    if amount > limit:
        raise InputError(
            f"{what} is {amount:,}, past the limit of {limit:,}",
            where=where,
            hint="Check that this is the wheel you meant. The limits are in docs/wheels.md.",
        )
