"""A few points that stand for a subject's whole shape, so that a long motion can be framed in constant memory."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from marey.maths.arrays import Floats
from marey.scene.graph.contents import counted_nodes, posed_vertices
from marey.scene.graph.group import NodeGroup
from marey.scene.graph.node import Node

# 49 axes: one of each opposite pair, through the points of a 5 x 5 x 5 grid. They find a ball to within 4%.
_GRID = np.indices((5, 5, 5)).reshape(3, -1).T[:62] - 2
_AXES = _GRID[np.gcd.reduce(_GRID, axis=1) == 1].astype(np.float32)
_BLOCK = 1536  # more points at once would wake the threads of OpenBLAS, which then spin

NOTHING = np.zeros((0, 3))


def outermost(*clouds: Floats) -> Floats:
    """At most 98 of the points in `clouds`, each `(N, 3)`: those that reach farthest, along X, Y and Z among others."""
    points = np.concatenate(clouds) if len(clouds) > 1 else clouds[0]
    while len(points) > 2 * len(_AXES):
        chosen = np.zeros(len(points), bool)
        for start in range(0, len(points), _BLOCK):
            block = points[start : start + _BLOCK]
            reach = _AXES @ (block - block[0]).T.astype(np.float32)
            chosen[start + reach.argmin(axis=1)] = chosen[start + reach.argmax(axis=1)] = True
        points = points[chosen]
    return points


def bounds_of(points: Floats) -> Floats:
    return np.array([points.min(axis=0), points.max(axis=0)])


def centre_of(points: Floats) -> Floats:
    return bounds_of(points).mean(axis=0)


class Hull:
    """Finds the `outermost` vertices below a node, pose after pose. It looks at a rigid part's vertices only once.

    The nodes in `without` give none of their own.
    """

    def __init__(self, top: Node, without: Collection[Node] = ()) -> None:
        self._top, self._without = top, frozenset(without)
        self._revision: int | None = None
        self._arrays: list[np.ndarray | None] | None = None
        self._known: dict[int, tuple[np.ndarray, Floats]] = {}

    def points(self, poses: Callable[[Sequence[Node]], Floats] | None = None) -> Floats:
        """In the world, as the subject stands now. A tree with no vertices is its nodes' origins.

        `poses` gives world matrices (N, nodes, 4, 4) in place of some nodes' own, and the points then hold all N.
        """
        if self._revision != self._top.revision:
            self._revision, self._arrays = self._top.revision, None
            self._nodes = NodeGroup(
                [node for node in counted_nodes(self._top) if node not in self._without] or [self._top]
            )
        arrays = posed_vertices(self._nodes)
        if self._arrays is None or any(new is not old for new, old in zip(arrays, self._arrays, strict=True)):
            self._reduce(arrays)
        matrices = poses(self._nodes.nodes) if poses else self._nodes.world_matrices
        if not len(self._owners):
            return outermost(matrices[..., :3, 3].reshape(-1, 3))
        return outermost(np.einsum("...nij,nj->...ni", matrices[..., self._owners, :3, :], self._local).reshape(-1, 3))

    def _reduce(self, arrays: list[np.ndarray | None]) -> None:
        distinct = {id(array): array for array in arrays if array is not None}
        self._known = {key: self._known.get(key) or (array, outermost(array)) for key, array in distinct.items()}
        parts = [NOTHING if array is None else self._known[id(array)][1] for array in arrays]
        self._owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        self._local = np.column_stack([np.concatenate(parts), np.ones(len(self._owners))])
        self._arrays = arrays
