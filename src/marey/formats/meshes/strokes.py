"""The lines and points of a mesh file."""

from pathlib import Path

import numpy as np

from marey.formats.errors import note
from marey.scene.strokes import Lines, Points


def lines(positions: np.ndarray, colors: np.ndarray | None, segments: np.ndarray) -> Lines:
    """Lines with only the vertices that they use, in the file's order."""
    used, rows = np.unique(segments, return_inverse=True)
    return Lines(positions[used], rows.reshape(-1, 2), colors=None if colors is None else colors[used])


def points(path: Path, positions: np.ndarray, colors: np.ndarray | None) -> Points:
    seen = np.isfinite(positions).all(axis=1)  # depth cameras write NaN for the pixels that saw nothing
    if seen.any() and not seen.all():
        note(path, f"{np.count_nonzero(~seen):,} of its points are not finite, and are left out")
        positions, colors = positions[seen], None if colors is None else colors[seen]
    return Points(positions, colors=colors)
