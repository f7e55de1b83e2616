"""The lower level: each geometry's triangles and tree, in its own frame, side by side in shared arrays."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from marey.backends.raytrace import bvh
from marey.backends.raytrace.bvh import INDEX, LEAF, LOCAL, Bvh
from marey.drawlist.geometry import BufferGeometry, Connectivity
from marey.jit.compiler import kernel
from marey.jit.lanes import WIDTH, highest_lane, lowest_lane, maximum, minimum
from marey.jit.memory import load_many, read, write
from marey.jit.structs import aligned
from marey.scene.geometry.buffers import in_float32

CORNERS = 9 * WIDTH
"""The floats of a leaf: the x of its triangles' first, second and third corners, then the y, then the z."""
TRIANGLE = 16
"""The words of a triangle's row: three corners, three normals as pairs of int16 (x, y) and (z, 0), and its face."""
NORMAL_STEPS = 32000

_MOST_DECAY = 2.0
"""A refitted tree is built again once it is this many times as costly to search as it was when new."""


@dataclass
class _Plan:
    """A tree that serves all geometries of one connectivity."""

    tree: Bvh
    cost: float | None = None

    @property
    def size(self) -> "Place":
        return Place(len(self.tree.children), len(self.tree.members), int(self.tree.members.max()) + 1)


class Place(NamedTuple):
    node: int
    leaf: int
    triangle: int


class Block(NamedTuple):
    """Where a geometry lies in the arrays."""

    start: Place
    plan: _Plan
    origin: np.ndarray
    """The point, in the geometry's own coordinates, from which its corners are measured."""


_plans: WeakKeyDictionary[Connectivity, _Plan] = WeakKeyDictionary()


class MeshStore:
    """Arrays that follow a changing set of geometries. Their first nodes and leaves are left for the upper level."""

    def __init__(self) -> None:
        self._blocks: dict[BufferGeometry, Block] = {}
        self._allocate(Place(1, 1, 1), 1)

    def hold(self, geometries: Sequence[BufferGeometry], reserved: int) -> list[Block]:
        """Give the block of each geometry, and leave `reserved` nodes and leaves free.

        A geometry that has only moved its vertices takes over the block of the one before, and is refitted there.
        """
        wanted, vacant = dict.fromkeys(geometries), defaultdict(list)
        for geometry in self._blocks.keys() - wanted:
            block = self._blocks.pop(geometry)
            vacant[id(block.plan)].append(block)
        for geometry in wanted:
            while geometry not in self._blocks or reserved > self._reserved:
                plan = _plan_of(geometry)
                start = vacant[id(plan)].pop().start if vacant[id(plan)] else self._claim(plan.size)
                if start is None or reserved > self._reserved:
                    sizes = np.sum([_plan_of(each).size for each in wanted], axis=0)
                    self._allocate(Place(*(sizes + sizes // 2).tolist()), 2 * reserved)
                    # The new arrays have room for all. A worn-out plan is replaced by one that fits, so this ends.
                    return self.hold(geometries, reserved)
                self._fill(geometry, plan, start)
        return [self._blocks[geometry] for geometry in geometries]

    def _allocate(self, room: Place, reserved: int) -> None:
        """Drop every block, and make new arrays. Memory that is never touched costs nothing."""
        self._blocks.clear()
        self._reserved, self._used = reserved, Place(reserved, reserved, 0)
        nodes, leaves, triangles = self._room = Place(room.node + reserved, room.leaf + reserved, room.triangle)
        self.boxes = aligned(nodes * bvh.BOXES).reshape(-1, 2, 3, WIDTH)
        self.children = aligned(nodes * WIDTH, np.int32).reshape(-1, WIDTH)
        self.corners = aligned(leaves * CORNERS).reshape(-1, 3, 3, WIDTH)
        self.members = aligned(leaves * WIDTH, np.int32).reshape(-1, WIDTH)
        """The row of `triangles` that each of a leaf's triangles has."""
        self.members[0] = 0  # A ray that misses reads it.
        self.triangles = aligned(triangles * TRIANGLE).reshape(-1, TRIANGLE)

    def _claim(self, size: Place) -> Place | None:
        start, end = self._used, Place(*(used + more for used, more in zip(self._used, size, strict=True)))
        if any(used > room for used, room in zip(end, self._room, strict=True)):
            return None
        self._used = end
        return start

    def _fill(self, geometry: BufferGeometry, plan: _Plan, start: Place) -> None:
        """Write a geometry's block, unless that shows its plan to be worn out."""
        assert geometry.normals is not None and geometry.normal_indices is not None
        positions, origin = _centred(geometry)
        indices, members = geometry.connectivity.indices, plan.tree.members
        leaves, rows = slice(start.leaf, start.leaf + len(members)), self.triangles[start.triangle :][: len(indices)]
        bounds, normal_indices = np.empty((len(members), 6), np.float32), geometry.normal_indices
        _write_rows(
            positions, indices, geometry.normals, normal_indices, rows, rows.view(np.int16), rows.view(np.int32)
        )
        _write_leaves(rows, members, self.corners[leaves], bounds)
        np.add(members, start.triangle, out=self.members[leaves])
        items = np.arange(leaves.start, leaves.stop) << INDEX | LOCAL | LEAF
        cost = bvh.fit(plan.tree, bounds, items, start.node << INDEX | LOCAL, self.boxes, self.children)
        if plan.cost is None:
            plan.cost = cost
        if cost > _MOST_DECAY * plan.cost:
            _plans.pop(geometry.connectivity, None)
        else:
            self._blocks[geometry] = Block(start, plan, origin)


def _centred(geometry: BufferGeometry) -> tuple[np.ndarray, np.ndarray]:
    """Even float32 positions are measured from a nearby origin, since the rays that come to them need the digits."""
    return in_float32(np.asarray(geometry.positions, float), geometry.bounds)


def _plan_of(geometry: BufferGeometry) -> _Plan:
    if (plan := _plans.get(geometry.connectivity)) is None:
        a, b, c = _centred(geometry)[0].take(geometry.connectivity.indices.T, axis=0)
        tree = bvh.build(np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c), WIDTH)
        plan = _plans[geometry.connectivity] = _Plan(tree)
    return plan


@kernel
def _write_rows(
    positions: np.ndarray,
    indices: np.ndarray,
    normals: np.ndarray,
    normal_indices: np.ndarray,
    rows: np.ndarray,
    shorts: np.ndarray,
    words: np.ndarray,
) -> None:
    """`rows`, `shorts` and `words` are the same memory."""
    for face in range(len(indices)):
        at = face * TRIANGLE
        for corner in range(3):
            vertex, normal = 3 * read(indices, 3 * face + corner), 3 * read(normal_indices, 3 * face + corner)
            for axis in range(3):
                write(rows, at + 3 * corner + axis, read(positions, vertex + axis))
                write(shorts, 2 * (at + 9) + 4 * corner + axis, np.int16(read(normals, normal + axis) * NORMAL_STEPS))
        write(words, at + TRIANGLE - 1, face)


@kernel
def _write_leaves(rows: np.ndarray, members: np.ndarray, corners: np.ndarray, bounds: np.ndarray) -> None:
    for leaf in range(len(members)):
        for slot in range(WIDTH):
            row = read(members, leaf * WIDTH + slot) * TRIANGLE
            for axis in range(3):
                for corner in range(3):
                    at = leaf * CORNERS + (3 * axis + corner) * WIDTH + slot
                    write(corners, at, read(rows, row + 3 * corner + axis))
        for axis in range(3):
            a, b, c = load_many(corners, leaf * CORNERS + 3 * axis * WIDTH, 3)
            write(bounds, 6 * leaf + axis, lowest_lane(minimum(minimum(a, b), c)))
            write(bounds, 6 * leaf + 3 + axis, highest_lane(maximum(maximum(a, b), c)))
