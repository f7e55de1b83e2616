"""Reading the world matrices of many nodes at once, from a plan that lasts as long as their trees' structure."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from marey.maths.arrays import Floats

if TYPE_CHECKING:
    from marey.scene.node import Node

_FEW = 128
"""Up to this many nodes, ancestors included, NumPy takes microseconds, and nobody should wait for a compiler."""


class WorldPlan:
    """The products that give some nodes' world matrices. It never changes, so threads may share it."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        steps, parents, depths = _with_ancestors(nodes)
        self._stores = list(dict.fromkeys(node._store for node in steps))
        sizes = [len(store.flags) for store in self._stores]
        starts = dict(zip(self._stores, np.cumsum([0, *sizes]).tolist(), strict=False))
        rows = np.array([starts[node._store] + node._row for node in steps], np.intp)
        wanted = np.array([steps[node] for node in nodes], np.intp)
        kind = _Doubling if len(steps) <= _FEW else _Sweep
        self._multiply = kind(rows, np.array(parents, np.intp), np.array(depths, np.intp), wanted)

    def read(self) -> Floats:
        """Give a new array (N, 4, 4)."""
        stores = self._stores
        if len(stores) == 1:
            return self._multiply(stores[0].matrices)
        return self._multiply(np.concatenate([np.empty((0, 4, 4)), *(store.matrices for store in stores)]))


def _with_ancestors(nodes: Sequence[Node]) -> tuple[dict[Node, int], list[int], list[int]]:
    """Number the nodes and their ancestors, parents first. Also give each one's parent's number (or -1) and depth."""
    steps: dict[Node, int] = {}
    parents: list[int] = []
    depths: list[int] = []
    for node in nodes:
        unnumbered = []
        above: Node | None = node
        while above is not None and above not in steps:
            unnumbered.append(above)
            above = above._parent
        parent = -1 if above is None else steps[above]
        while unnumbered:
            parents.append(parent)
            depths.append(0 if parent < 0 else depths[parent] + 1)
            parent = steps[unnumbered.pop()] = len(steps)
    return steps, parents, depths


class _Doubling:
    """Pointer jumping: each round doubles the run of ancestors that a matrix holds, so depth d takes log2(d) rounds."""

    def __init__(self, rows: np.ndarray, parents: np.ndarray, depths: np.ndarray, wanted: np.ndarray) -> None:
        # In order of depth, the matrices that a round still has to extend are a tail of the array.
        order = np.argsort(depths, kind="stable")
        place = np.append(np.argsort(order), -1)
        self._rows, self._wanted = rows[order], place[wanted]
        self._rounds = []
        above = np.append(place[parents[order]], -1)
        while (start := np.count_nonzero(above[:-1] < 0)) < len(rows):
            self._rounds.append((slice(start, None), above[start:-1]))
            above = above[above]

    def __call__(self, local: Floats) -> Floats:
        world = local.take(self._rows, 0)
        for tail, above in self._rounds:
            world[tail] = world.take(above, 0) @ world[tail]
        return world.take(self._wanted, 0)


class _Sweep:
    """One compiled pass from parents to children, straight into the caller's order. Other ancestors come after those."""

    def __init__(self, rows: np.ndarray, parents: np.ndarray, depths: np.ndarray, wanted: np.ndarray) -> None:
        from marey.scene.world_kernel import multiply_down

        self._kernel, self._count = multiply_down, len(wanted)
        places = np.full(len(rows) + 1, -1)
        places[wanted] = np.arange(len(wanted))
        others = np.flatnonzero(places[:-1] < 0)
        places[others] = len(wanted) + np.arange(len(others))
        # A node that is listed twice is worked out twice.
        repeats = np.flatnonzero(places[wanted] != np.arange(len(wanted)))
        order = np.append(np.arange(len(rows)), wanted[repeats])
        steps = rows[order], places[parents[order]], np.append(places[:-1], repeats)
        self._steps = np.column_stack(steps).astype(np.int32)

    def __call__(self, local: Floats) -> Floats:
        world = np.empty((len(self._steps), 4, 4))
        self._kernel(local, self._steps, world)
        return world[: self._count]
