"""The box that the default floor is fitted to."""

import numpy as np

from marey.drawlist.draws import SENSOR_PASS
from marey.drawlist.snapshot import Snapshot, spans_of
from marey.maths.arrays import Floats
from marey.scene.graph.bounds import Extent
from marey.scene.graph.contents import posed_vertices, reach_along
from marey.scene.graph.flattening import FlatTree
from marey.scene.graph.node import Node

_DOWN = np.array([[0.0, 0.0, -1.0]])
_FEW = 500
"""Up to this many nodes, a look at each costs less than finding those that could be lowest."""
_ROUNDING = 1e-12


def bounds_for_floor(subject: Node, snapshot: Snapshot, tree: FlatTree) -> Floats:
    """(..., 2, 3). Only the bottom must be exact. For the rest the draws' boxes will do, at a tenth of the cost."""
    matrices, boxes = snapshot.matrices, snapshot.boxes()
    if not boxes.size:
        return subject.bounds()
    lows, highs = spans_of(boxes[..., :3, :])
    if len(tree) > _FEW:
        deepest = _deepest_of_many(snapshot, tree, -lows[..., 2])
    else:
        poses = None if matrices.ndim == 3 else lambda nodes: matrices[:, tree.places_of(nodes)]
        deepest = reach_along(subject, _DOWN, poses)
    if deepest is None:
        return subject.bounds()
    bounds = np.stack([lows.min(axis=-2), highs.max(axis=-2)], axis=-2)
    bounds[..., 0, 2] = -deepest[..., 0]
    return bounds


def _deepest_of_many(snapshot: Snapshot, tree: FlatTree, limits: Floats) -> Floats | None:
    """How far down the vertices reach (..., 1), given how far each draw's box does. It opens the fewest boxes."""
    draw_list = snapshot.draw_list
    places = draw_list.draws["node"][draw_list.having(SENSOR_PASS)]

    def among(draws: np.ndarray) -> Floats | None:
        chosen = np.unique(places[draws]).tolist()
        return Extent(posed_vertices(tree.nodes_at(chosen))).reach(snapshot.matrices.take(chosen, -3), _DOWN)

    likeliest = np.ravel(limits.argmax(axis=-1))
    if (deepest := among(likeliest)) is None:
        return None
    rivals = np.nonzero(limits > deepest + _ROUNDING * abs(limits).max())[-1]
    return among(np.append(likeliest, rivals)) if len(rivals) else deepest
