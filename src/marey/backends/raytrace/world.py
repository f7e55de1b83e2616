"""The upper level: a snapshot's draws as instances of meshes, under a tree that is built again for each pose."""

from weakref import WeakKeyDictionary

import numpy as np

from marey.backends.raytrace import bvh
from marey.backends.raytrace.bvh import INDEX, INSTANCE, LEAF, LOCAL, NODE
from marey.backends.raytrace.layout import (
    FLAGS,
    INVERSE,
    MATRIX,
    PLACEMENT,
    POSITION,
    REACH,
    REMAINDER,
    Varyings,
    WorldData,
)
from marey.backends.raytrace.meshes import MeshStore
from marey.drawlist.draws import DRAW, STROKE, DrawList, MaterialMaps
from marey.drawlist.geometry import BufferGeometry
from marey.drawlist.snapshot import Snapshot
from marey.jit.lanes import WIDTH
from marey.shading.maps import MapSet, map_set

_BAKED_WITHIN = 256
"""A mesh of one leaf is copied into the world's frame, which spares its rays a step, if it lies within so many of its
own sizes from the origin. Further off, that would cost it digits."""
_THINNEST = 1e-7
"""An instance that is flattened altogether keeps this share of its size, so that its matrix has an inverse."""
_LARGEST = 1e18
"""Rays miss an instance that reaches further than this, or is scaled by less than its reciprocal."""

_varyings: WeakKeyDictionary[BufferGeometry, Varyings] = WeakKeyDictionary()


class World:
    """The triangles of one pass, ready for rays. Kernels measure all positions from `origin`."""

    def __init__(self, shown: int, mapped: int) -> None:
        """It holds the draws that have the flag `shown`, and the maps of those that have one of the flags `mapped`."""
        self.data = WorldData()
        self.rows, self.draws = np.empty(0, np.intp), np.empty(0, DRAW)
        """Each instance's row of the draw list, and its draw."""
        self.origin, self.bounds, self.depth = np.zeros(3), np.zeros((2, 3)), 1
        self._shown, self._mapped, self._store = shown, mapped, MeshStore()
        self._draw_list: DrawList | None = None
        self._matrices = np.empty(0)
        self._map_sets: dict[MaterialMaps, MapSet] = {}

    def follow(self, snapshot: Snapshot) -> None:
        """Do only the work that the changes since the last snapshot call for."""
        if is_edited := snapshot.draw_list is not self._draw_list:
            self._take_draws(snapshot.draw_list)
            self._draw_list = snapshot.draw_list
        matrices = snapshot.matrices.take(self.draws["node"], axis=0)
        if is_edited or not np.array_equal(matrices, self._matrices):
            self._pose(matrices)
            self._matrices = matrices

    def corners_of(self, instance: int) -> np.ndarray:
        """(F, 3, 3): an instance's triangles, measured from `origin`, with their fronts counter-clockwise."""
        assert self._draw_list
        count = len(self._draw_list.geometries[self.draws["geometry"][instance]].connectivity.indices)
        corners = self._store.triangles[self._triangles[instance] :][:count, :9].reshape(-1, 3, 3)
        placement = self.data.placements[instance].astype(float)
        linear = placement[MATRIX:REACH].reshape(3, 3)
        return corners[:, :: -1 if np.linalg.det(linear) < 0 else 1] @ linear.T + placement[POSITION:REMAINDER]

    def _take_draws(self, draw_list: DrawList) -> None:
        data, store, chosen = self.data, self._store, draw_list.having(self._shown) & ~draw_list.having(STROKE)
        self.rows = chosen.nonzero()[0]
        self.draws = draws = draw_list.draws[self.rows]
        numbers, which = np.unique(draws["geometry"], return_inverse=True)
        geometries = [draw_list.geometries[number] for number in numbers.tolist()]
        blocks = store.hold(geometries, len(draws) + 2)
        for name in "boxes", "children", "corners", "members", "triangles":
            setattr(data, name, getattr(store, name))
        rows = [(*block.start, len(block.plan.tree.members), block.plan.tree.depth) for block in blocks]
        self._roots, self._leaves, self._triangles, leaves, depths = np.array(rows, int).reshape(-1, 5)[which].T
        self._is_small, self._mesh_depth = leaves == 1, int(depths.max(initial=0))
        self._origins = np.reshape([block.origin for block in blocks], (-1, 3, 1))[which]
        data.roots, data.flags = (self._roots << INDEX | LOCAL | NODE).astype(np.int32), draws["flags"].copy()

        is_mapped = (draws["maps"] >= 0) & (draws["flags"] & self._mapped != 0)
        used, map_numbers = np.unique(draws["maps"][is_mapped], return_inverse=True)
        maps = [draw_list.maps[number] for number in used.tolist()]
        self._map_sets = {each: self._map_sets.get(each) or map_set(each) for each in maps}
        data.maps = [self._map_sets[each] for each in maps]
        used, geometry_numbers = np.unique(which[is_mapped], return_inverse=True)
        data.varyings = [_varyings_of(geometries[number]) for number in used.tolist()]
        data.map_numbers, data.geometry_numbers = np.full((2, len(draws)), -1, np.int32)
        data.map_numbers[is_mapped], data.geometry_numbers[is_mapped] = map_numbers, geometry_numbers

    @np.errstate(all="ignore")  # The instances that overflow are left out.
    def _pose(self, matrices: np.ndarray) -> None:
        store, count = self._store, len(matrices)
        linear, inverse, is_mirrored = _with_inverses(matrices[:, :3, :3])
        positions = matrices[:, :3, 3:] + matrices[:, :3, :3] @ self._origins

        # The boxes of a mesh's root hold it more tightly, once turned, than its one box does.
        centres, halves = store.boxes[self._roots].transpose(1, 0, 2, 3)
        is_child = halves[:, :1] >= 0
        centres = linear @ np.where(is_child, centres, centres[..., :1])
        halves = abs(linear) @ np.where(is_child, halves, halves[..., :1])
        lows, highs = (centres - halves).min(axis=2), (centres + halves).max(axis=2)
        middles = positions[..., 0] + (lows + highs) / 2
        self.origin = np.sort(middles, axis=0)[count // 2] if count else np.zeros(3)
        positions = positions[..., 0] - self.origin
        lows, highs = lows + positions, highs + positions
        reach = np.maximum(-lows, highs).max(axis=1)
        is_sound = (reach < _LARGEST) & (abs(inverse).max(axis=(1, 2)) < _LARGEST)

        items = np.arange(count) << INDEX | INSTANCE
        baked = (self._is_small & is_sound & (reach < _BAKED_WITHIN * (highs - lows).max(axis=1))).nonzero()[0]
        corners = linear[baked] @ store.corners[self._leaves[baked]].reshape(-1, 3, 3 * WIDTH)
        corners += positions[baked, :, None]
        lows[baked], highs[baked], items[baked] = corners.min(axis=2), corners.max(axis=2), baked << INDEX | LEAF
        store.corners[baked] = corners.reshape(-1, 3, 3, WIDTH)
        store.members[baked] = store.members[self._leaves[baked]]
        turned = baked[is_mirrored[baked]]
        store.corners[turned] = store.corners[turned, :, ::-1]

        placements = self.data.placements = np.zeros((max(count, 1), PLACEMENT), np.float32)
        placements[:count, INVERSE:POSITION] = inverse.reshape(-1, 9)
        placements[:count, POSITION:REMAINDER] = positions
        placements[:count, REMAINDER:FLAGS] = positions - positions.astype(np.float32)
        placements[:count, MATRIX:REACH] = linear.reshape(-1, 9)
        placements[:count, REACH] = np.maximum(reach, abs(positions).max(axis=1))
        placements.view(np.int32)[:count, FLAGS] = self.data.flags
        self._build_top_level(lows[is_sound], highs[is_sound], items[is_sound])

    def _build_top_level(self, lows: np.ndarray, highs: np.ndarray, items: np.ndarray) -> None:
        store = self._store
        if not len(items):
            store.boxes[0, 0], store.boxes[0, 1], store.children[0], self.bounds = 0, -np.inf, 0, np.zeros((2, 3))
            return
        tree = bvh.build(lows, highs, 1)
        order = tree.members[:, 0]
        bvh.fit(tree, np.hstack([lows, highs])[order], items[order], NODE, store.boxes, store.children)
        self.bounds, self.depth = np.array([lows.min(axis=0), highs.max(axis=0)]), tree.depth + self._mesh_depth


def _with_inverses(linear: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Matrices (N, 3, 3), with any that are flat made thin, their inverses, and which of them mirror."""
    linear, (cofactors, determinants) = linear.copy(), _cofactors(linear)
    sizes = abs(linear).max(axis=(1, 2)) * abs(cofactors).max(axis=(1, 2))
    if (is_flat := abs(determinants) < _THINNEST * sizes).any():
        left, scales, right = np.linalg.svd(linear[is_flat])
        linear[is_flat] = left * np.maximum(scales, _THINNEST * scales[:, :1])[:, None] @ right
        cofactors, determinants = _cofactors(linear)
    return linear, cofactors.transpose(0, 2, 1) / determinants[:, None, None], determinants < 0


def _cofactors(linear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cofactors = np.cross(linear[:, (1, 2, 0)], linear[:, (2, 0, 1)])
    return cofactors, (cofactors[:, 0] * linear[:, 0]).sum(axis=1)


def _varyings_of(geometry: BufferGeometry) -> Varyings:
    if (varyings := _varyings.get(geometry)) is None:
        connectivity, tangents = geometry.connectivity, geometry.tangents
        fours = [np.hstack([uvs, uvs]) for uvs in connectivity.uv_sets]
        color_at = -1 if connectivity.colors is None else 4 * len(fours)
        values = np.hstack([*fours, *(each for each in (connectivity.colors, tangents) if each is not None)])
        stride = values.shape[1]
        varyings = _varyings[geometry] = Varyings(indices=connectivity.indices, values=values, stride=stride)
        varyings.color_at, varyings.tangent_at = color_at, -1 if tangents is None else stride - 4
    return varyings
