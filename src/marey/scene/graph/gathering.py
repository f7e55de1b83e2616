"""Reading many nodes' world matrices at once, by a plan that lasts until they or an ancestor change parent."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from marey import forks
from marey.maths.arrays import Floats
from marey.scene.graph.store import Rows, Store, as_index, tick
from marey.scene.graph.tree import TreeNode

_FEW = 128
"""Up to this many nodes, ancestors included, NumPy takes microseconds, and nobody should wait for a compiler."""


class WorldPlan:
    """The products that give some nodes' world matrices. Threads may share it. It keeps no node alive."""

    def __init__(self, nodes: Sequence[TreeNode]) -> None:
        self._made = tick()
        steps, parents, wanted = with_ancestors(nodes)
        parts = by_store(steps)
        self._rows = {store: rows for store, rows, _ in parts}
        self._revisions = {store: store.revision for store in self._rows}
        self._only_store = parts[0][0] if len(parts) == 1 else None
        if self._only_store is not None:
            sources = np.array([node.row for node in steps], np.intp)
        else:
            # The rows of several trees are first copied into one array, tree after tree.
            numbers = {store: number for number, store in enumerate(self._rows)}
            sources = np.argsort(np.argsort([numbers[node.store] for node in steps], kind="stable"))
        kind = _Doubling if len(steps) <= _FEW else _Sweep
        self._multiply = kind(sources, np.array(parents, np.intp), np.array(wanted, np.intp))

    def is_current(self) -> bool:
        """Whether all the nodes and their ancestors still have the same parents and rows. Others may come and go."""
        for store, revision in self._revisions.items():
            if store.revision != revision:
                if store.displaced[self._rows[store]].max() > self._made:
                    return False
                self._revisions[store] = store.revision
        return True

    def read(self) -> Floats:
        """Give a new array (N, 4, 4)."""
        if self._only_store is not None:
            return self._multiply(self._only_store.matrices)
        gathered = [store.matrices[rows] for store, rows in self._rows.items()]
        return self._multiply(np.concatenate(gathered or [np.empty(0)], axis=None).reshape(-1, 4, 4))


def by_store(nodes: Sequence[TreeNode]) -> list[tuple[Store, Rows, Rows]]:
    """For each tree that holds some of `nodes`: its store, their rows there, and their places in the list."""
    stores = [node.store for node in nodes]
    if len(nodes) > 1 and stores.count(stores[0]) == len(stores):
        return [(stores[0], as_index([node.row for node in nodes]), slice(None))]
    places: dict[Store, list[int]] = {}
    for place, store in enumerate(stores):
        places.setdefault(store, []).append(place)
    return [(store, as_index([nodes[place].row for place in own]), as_index(own)) for store, own in places.items()]


def with_ancestors(nodes: Sequence[Any]) -> tuple[list[Any], list[int], list[int]]:
    """List the nodes and their ancestors, parents first, with the place there of each one's parent (or -1).

    Also give the places of `nodes`.
    """
    places: dict[Any, int] = {None: -1}
    parents: list[int] = []
    wanted = []
    for node in nodes:
        if node.parent not in places:
            unlisted: list[Any] = [node.parent]
            while (above := unlisted[-1].parent) not in places:
                unlisted.append(above)
            for ancestor in reversed(unlisted):
                places[ancestor] = len(parents)
                parents.append(places[ancestor.parent])
        place = places.setdefault(node, len(parents))
        if place == len(parents):
            parents.append(places[node.parent])
        wanted.append(place)
    return list(places)[1:], parents, wanted


def world_products(rows: np.ndarray, parents: np.ndarray) -> Callable[[Floats], Floats]:
    """A function from a store's matrices to the world matrices of some of its `rows`, which come parents first."""
    places = np.arange(len(rows), dtype=np.int32)
    if len(rows) <= _FEW:
        return _Doubling(rows, parents, places)
    return partial(_sweep, rows.astype(np.int32), parents.astype(np.int32), places)


class _Doubling:
    """Pointer jumping: each round doubles the run of ancestors that a matrix holds, so depth d takes log2(d) rounds."""

    def __init__(self, rows: np.ndarray, parents: np.ndarray, wanted: np.ndarray) -> None:
        depths: list[int] = []
        for parent in parents.tolist():
            depths.append(0 if parent < 0 else depths[parent] + 1)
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
    """One compiled pass from parents to children, straight into the caller's order. Other ancestors come last."""

    def __init__(self, rows: np.ndarray, parents: np.ndarray, wanted: np.ndarray) -> None:
        self._count = len(wanted)
        places = np.full(len(rows) + 1, -1)
        places[wanted] = np.arange(len(wanted))
        others = np.flatnonzero(places[:-1] < 0)
        places[others] = len(wanted) + np.arange(len(others))
        # A node that is listed twice is worked out twice.
        repeats = np.flatnonzero(places[wanted] != np.arange(len(wanted)))
        order = np.append(np.arange(len(rows)), wanted[repeats])
        self._steps = tuple(np.array([rows[order], places[parents[order]], np.append(places[:-1], repeats)], np.int32))

    def __call__(self, local: Floats) -> Floats:
        rows, parents, places = self._steps
        return _sweep(rows, parents, places, local)[: self._count]


def _sweep(rows: np.ndarray, parents: np.ndarray, places: np.ndarray, local: Floats) -> Floats:
    with forks.put_off():
        from marey.scene.graph.world_kernel import multiply_down

    world = np.empty((len(rows), 4, 4))
    multiply_down(local, rows, parents, places, world)
    return world
