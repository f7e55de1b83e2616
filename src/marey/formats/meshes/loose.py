"""What a mesh file shows if it has no faces: its lines, or else its points."""

from pathlib import Path

import numpy as np

from marey.formats.errors import warn
from marey.scene.graph.node import Node
from marey.scene.strokes import Lines, Points


def without_faces(path: Path, positions: np.ndarray, colors: np.ndarray | None, segments: np.ndarray | None) -> Node:
    if not len(positions):
        raise ValueError("it holds no vertices")
    if segments is not None and len(segments):
        return Lines(positions, segments=segments, colors=colors)
    seen = np.isfinite(positions).all(axis=1)  # depth cameras write NaN for the pixels that saw nothing
    if seen.any() and not seen.all():
        warn(path, f"{np.count_nonzero(~seen):,} of its points are not finite, and are left out")
        positions, colors = positions[seen], None if colors is None else colors[seen]
    return Points(positions, colors=colors)
