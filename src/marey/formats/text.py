"""Text files and the numbers in them, whichever system saved them."""

import io
import json
import math
from collections.abc import Iterator, Sized
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from marey.formats.resources import read_bytes

_BLOCK_LINES = 512
USABLE = "a finite number under 1e20"
"""What `usable` asks for, as errors put it. Recorders mark gaps with larger ones, and sums of those overflow."""


def read_text(path: Path) -> str:
    """A UTF-8 or UTF-16 file, with "\\n" for every line end. A stray byte in a title or a name does no harm."""
    return decode(read_bytes(path))


def decode(data: bytes) -> str:
    """`read_text` for a file that is already in memory."""
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors="replace").read()


def number(word: str) -> float:
    """The word's value, or NaN. Programs that follow the system's locale write decimal commas and true minus signs."""
    try:
        return float(word.replace(",", ".").replace("\N{MINUS SIGN}", "-").replace("_", "?"))
    except ValueError:
        return math.nan


def usable(values: ArrayLike) -> np.ndarray:
    """Which values can be taken for measurements."""
    return np.abs(values) < np.float64(1e20)


def blocks(lines: Sized) -> Iterator[slice]:
    """Runs of lines for NumPy to parse at once. Only a run that it refuses has to be gone through in Python."""
    return (slice(start, start + _BLOCK_LINES) for start in range(0, len(lines), _BLOCK_LINES))
