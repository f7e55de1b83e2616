"""Several models in a row."""

from itertools import pairwise

import numpy as np

from marey.rendering.aiming import Aim
from marey.rendering.hull import Hull, bounds_of
from marey.rendering.playback import ClipChoice, Playback
from marey.scene.node import Node

_SAMPLES = 120
_GAP = 0.15
"""Between neighbours at their closest, as a share of the largest model's size."""


def side_by_side(
    *models: Node, clip: ClipChoice = None, view: str | None = None, azimuth_degrees: float | None = None
) -> Node:
    """Stand models on one floor, in a row from left to right as the default camera or a `view` sees it.

    They get just the room that they need to play their first clips, or `clip`, without touching. The result is a node
    that holds the models themselves, each under a node that places it.
    """
    if len(set(models)) != len(models) or not models:
        raise ValueError("side_by_side needs at least one model, and none twice: use model.copy() for a second one")
    right = Aim(view=view, azimuth_degrees=azimuth_degrees).rotation().apply((1, 0, 0))
    axes = np.array([right, np.cross((0, 0, 1), right), (0, 0, 1)])
    row, stands = Node("row"), [Node() for _ in models]
    for stand, model in zip(stands, models, strict=True):
        stand.add(model)
    row.add(*stands)

    hulls = [Hull(model) for model in models]
    seen = Playback(row, clip).sample(_SAMPLES, lambda: [bounds_of(hull.points() @ axes.T) for hull in hulls])
    low, high = np.transpose(seen, (2, 1, 0, 3))  # each (model, time, axis)

    gap = _GAP * (high - low).max()
    steps = [(high[left, :, 0] - low[next_, :, 0]).max() + gap for left, next_ in pairwise(range(len(models)))]
    places = np.column_stack([np.cumsum([0, *steps]), -(low + high)[:, 0, 1] / 2, -low[..., 2].min(axis=1)])
    for stand, place in zip(stands, places @ axes, strict=True):
        stand.position = place
    return row
