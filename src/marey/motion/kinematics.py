"""World matrices of many poses at once, without moving a node."""

from collections.abc import Callable, Sequence

import numpy as np

from marey.maths.arrays import Floats
from marey.scene.graph.gathering import with_ancestors
from marey.scene.graph.node import Node

# The matrices of this many nodes and poses together stay in the processor's cache.
_BLOCK = 8192
# With fewer poses than this in a block, Python's loop over the nodes costs more than their products.
_FEWEST_POSES = 128
# With more, BLAS would wake its threads, which cost more than they save.
_MOST_POSES = 1024


def world_matrices(
    wanted: Sequence[Node], moving: Sequence[Node], local_matrices: Callable[[slice], Sequence[Floats]], count: int
) -> Floats:
    """The world matrices (count, wanted, 4, 4) while the `moving` nodes go through `count` poses.

    `local_matrices` gives each moving node's matrices (poses, 4, 4) for a run of poses. Other nodes stay as they are.
    """
    sources = {node: index for index, node in enumerate(moving)}
    places = {node: place for place, node in enumerate(wanted)}
    lineage, _, _ = with_ancestors(wanted)
    steps = [(node, node.parent, sources.get(node), places.get(node), node.matrix) for node in lineage]
    result = np.empty((count, len(wanted), 4, 4))
    size = min(max(_BLOCK // max(len(steps), 1), _FEWEST_POSES), _MOST_POSES)
    for start in range(0, count, size):
        poses = slice(start, start + size)
        moved, block = local_matrices(poses), result[poses]
        world: dict[Node | None, Floats] = {None: np.eye(4)}
        for node, parent, source, place, still in steps:
            above = world[parent]
            if source is not None:
                world[node] = above @ moved[source]
            else:  # One long product is much quicker than many of 4x4.
                world[node] = above.reshape(-1, 4).dot(still).reshape(above.shape)
            if place is not None:
                block[:, place] = world[node]
    return result if len(places) == len(wanted) else result[:, [places[node] for node in wanted]]
