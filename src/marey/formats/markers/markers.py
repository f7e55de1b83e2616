"""What the formats of markers share."""

from collections.abc import Sequence

import numpy as np

from marey.formats.errors import note
from marey.formats.numerals import usable
from marey.formats.sequences.figures import distinct
from marey.maths.arrays import Floats

MOST_MARKERS = 10_000
_METRES = {"mm": 0.001, "cm": 0.01, "dm": 0.1, "m": 1.0, "in": 0.0254, "ft": 0.3048}
_SPELLINGS = {"milli": "mm", "centi": "cm", "met": "m", "inch": "in", "feet": "ft"}


def marker_names(labels: Sequence[str], count: int) -> list[str]:
    labels = [*labels[:count], *[""] * (count - len(labels))]
    return distinct([label or f"marker_{number}" for number, label in enumerate(labels, 1)])


def with_gaps(points: Floats) -> Floats:
    """Recorders mark a marker that they did not see with zeros, with NaN or with a huge number."""
    return np.where(usable(points).all(axis=2, keepdims=True) & points.any(axis=2, keepdims=True), points, np.nan)


def metres_in(unit: str, points: Floats) -> float:
    """The size of the unit that a file names, or else of the one that its numbers suggest."""
    unit = unit.lower()
    unit = next((short for start, short in _SPELLINGS.items() if unit.startswith(start)), unit)
    if unit not in _METRES:
        unit = "mm" if np.fmax.reduce(np.abs(points), axis=None) > 50 else "m"
        note(None, f"it names no unit of length, and its size shows that it is in {unit}")
    return _METRES[unit]
