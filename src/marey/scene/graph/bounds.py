"""How far posed vertices reach, exactly, without looking at most of them.

A tight box says how far its contents reach along a direction, to within a range. Only a box whose range gets as far as
the best that some box guarantees has to be opened. That is done twice: for nodes, then for runs of their vertices.
"""

import weakref
from operator import is_
from typing import Any

import numpy as np

from marey.maths.arrays import Floats

BOTH_WAYS = np.concatenate([-np.eye(3), np.eye(3)])
_RUN = 256
"""Vertices to a box. Those that are near each other in a file are mostly near each other in space."""
_FEW = 4096
"""Up to this many vertices are sooner multiplied than sifted."""
_BLOCK = 1 << 15
"""This many products stay in the processor's cache."""


class Extent:
    """Some arrays of vertices, each in a frame of its own. The methods take a world matrix (N, 4, 4) for each.

    An array may be None or empty. One that is read-only is indexed once, so it must never change.
    """

    def __init__(self, arrays: list[Any]) -> None:
        self._arrays = arrays
        self.filled = np.array([place for place, array in enumerate(arrays) if array is not None and len(array)], int)
        """The places of the arrays that have vertices."""
        distinct = {id(arrays[place]): arrays[place] for place in self.filled.tolist()}
        self._is_lasting = not any(array.flags.writeable for array in distinct.values())
        self._clouds = [_cloud_of(array) for array in distinct.values()]
        numbers = {key: number for number, key in enumerate(distinct)}
        self._cloud_of_node = np.array([numbers[id(arrays[place])] for place in self.filled.tolist()], int)
        boxes = np.array([cloud.box for cloud in self._clouds]).reshape(-1, 2, 3)[self._cloud_of_node]
        self._centres, self._halves = boxes[:, 0], boxes[:, 1]

    def is_of(self, arrays: list[Any]) -> bool:
        return self._is_lasting and len(arrays) == len(self._arrays) and all(map(is_, arrays, self._arrays))

    def boxes(self, matrices: Floats) -> Floats:
        """A box (2, 3) in the world that holds each of the `filled` arrays."""
        matrices = matrices[self.filled, :3]
        centres = np.einsum("nij,nj->ni", matrices[..., :3], self._centres) + matrices[..., 3]
        halves = np.einsum("nij,nj->ni", abs(matrices[..., :3]), self._halves)
        return np.stack([centres - halves, centres + halves], axis=1)

    def reach(self, matrices: Floats, directions: Floats) -> Floats | None:
        """Give the greatest `direction . vertex` for each of `directions` (D, 3) in the world, or None if empty.

        The matrices of many poses (poses, N, 4, 4) give (poses, D).
        """
        if not self._clouds:
            return None
        # Each direction in each node's own frame, (N, D, 3), and how far along it the node's origin is.
        seen = (directions @ matrices[..., self.filled, :3, :]).swapaxes(0, -3).reshape(len(self.filled), -1, 4)
        local, origins = seen[..., :3], seen[..., 3]
        least, most = _range(self._centres[:, None], self._halves[:, None], local)
        farthest = (least + origins).max(axis=0)
        nodes, ways = np.nonzero(most + origins > farthest)
        clouds = self._cloud_of_node[nodes]
        order = np.argsort(clouds, kind="stable")
        for same in np.split(order, np.flatnonzero(np.diff(clouds[order])) + 1) if len(order) else ():
            pairs = nodes[same], ways[same]
            np.maximum.at(farthest, pairs[1], self._clouds[clouds[same[0]]].reach(local[pairs]) + origins[pairs])
        return farthest.reshape(*matrices.shape[:-3], -1)


class _Cloud:
    """One array of vertices, as runs with a box around each. Its owner must outlive it."""

    def __init__(self, vertices: np.ndarray) -> None:
        self._vertices = weakref.ref(vertices)
        starts = np.arange(0, len(vertices), _RUN)
        columns = np.ascontiguousarray(vertices.T)
        low, high = (extreme.reduceat(columns, starts, axis=1).T.astype(float) for extreme in (np.minimum, np.maximum))
        self.box = _centre_and_half(low.min(axis=0), high.max(axis=0))
        self._centres, self._halves = _centre_and_half(low, high)

    def reach(self, directions: Floats) -> Floats:
        """Give the greatest `direction . vertex` for each of `directions` (D, 3)."""
        vertices: Any = self._vertices()
        if len(vertices) <= _FEW:
            return _greatest_products(directions, vertices)
        if (directions == directions[0]).all():  # as for a part that stands still through many poses
            return self._sift(vertices, directions[:1]).repeat(len(directions))
        return np.concatenate(
            [self._sift(vertices, some) for some in _slices(directions, _BLOCK // len(self._centres) + 1)]
        )

    def _sift(self, vertices: np.ndarray, directions: Floats) -> Floats:
        def open_runs(ways: np.ndarray, runs: np.ndarray) -> None:
            for some in _slices(np.arange(len(ways)), _BLOCK // _RUN):
                members = vertices.take(runs[some, None] * _RUN + np.arange(_RUN), axis=0, mode="clip")
                np.maximum.at(farthest, ways[some], (members @ directions[ways[some], :, None]).max(axis=(1, 2)))

        most, farthest = (
            directions @ self._centres.T + abs(directions) @ self._halves.T,
            np.full(len(directions), -np.inf),
        )
        # The most promising runs give a better lower bound than any box could.
        open_runs(np.arange(len(directions)), most.argmax(axis=1))
        open_runs(*np.nonzero(most > farthest[:, None]))
        return farthest


_clouds: dict[int, _Cloud] = {}
"""By the identity of a read-only array, for as long as that lives."""


def _cloud_of(vertices: np.ndarray) -> _Cloud:
    if vertices.flags.writeable:
        return _Cloud(vertices)
    if (cloud := _clouds.get(id(vertices))) is None:
        cloud = _clouds[id(vertices)] = _Cloud(vertices)
        weakref.finalize(vertices, _clouds.pop, id(vertices), None)
    return cloud


def _centre_and_half(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    return (high + low) / 2, (high - low) / 2


def _range(centres: Floats, halves: Floats, directions: Floats) -> tuple[Floats, Floats]:
    """The least and the most that the contents of tight boxes may reach. Each face of such a box touches a vertex."""
    (x, y, z), (u, v, w) = np.moveaxis(centres * directions, -1, 0), np.moveaxis(halves * abs(directions), -1, 0)
    middle, spread = x + y + z, u + v + w
    return middle + (2 * np.maximum(np.maximum(u, v), w) - spread), middle + spread


def _greatest_products(directions: Floats, vertices: np.ndarray) -> Floats:
    columns = vertices.T.astype(float, copy=False)
    return np.concatenate([(some @ columns).max(axis=1) for some in _slices(directions, _BLOCK // len(vertices))])


def _slices(array: np.ndarray, size: int) -> list[np.ndarray]:
    return [array[start : start + size] for start in range(0, len(array), size)]
