"""The largest inputs that marey accepts. Anything past them is refused before memory is spent on it."""

IMAGE_SIDE = 8192
TEXTURE_SIDE = 16384
TRIANGLES = 100_000_000
VERTICES = 300_000_000
NODES = 1_000_000
NESTING = 20_000
FRAMES = 10_000_000
FILE_BYTES = 4 * 2**30
"""Holds for a file, and for what it decompresses to."""


def check(what: str, amount: float, limit: int) -> None:
    """Raise `ValueError` if `amount` of `what` (such as "triangles") is past `limit`."""
    if not amount <= limit:
        shown = f"{amount:,.0f}" if isinstance(amount, float) else f"{amount:,}"
        raise ValueError(f"{shown} {what} is more than the limit of {limit:,}")
