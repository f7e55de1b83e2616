"""Morph targets and skins, as glTF defines them. Both are frozen, so meshes can share them."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from marey import forks
from marey.maths.arrays import Floats, frozen
from marey.scene.attributes import Guarded
from marey.scene.geometry.buffers import (
    Float32s,
    Frozen,
    as_float32,
    as_indices,
    bounds_of,
    in_float32,
    is_near,
    numbers,
    size_of,
)
from marey.scene.geometry.shape import Shape
from marey.scene.graph.group import NodeGroup
from marey.scene.graph.node import Node
from marey.scene.graph.pose_checks import as_affine

_NO_NORMALS = frozen(np.zeros((0, 3), np.float32))
_WHOLE = frozen(np.ones(1, np.float32))


class Morphs(Frozen, Guarded):
    """Offsets (T, V, 3) for a geometry's `positions`, `normals` and `tangents`, that a mesh's `weights` blend in.

    Without offsets of their own, normals follow the morphed surface, and tangents stay.
    """

    _fixed = ("positions", "normals", "tangents", "names", "vertex_count")
    _refused: ClassVar[Mapping[str, str]] = {"weights": "assign it on the Mesh"}

    def __init__(
        self,
        positions: ArrayLike,
        normals: ArrayLike | None = None,
        *,
        tangents: ArrayLike | None = None,
        names: Sequence[str] = (),
    ) -> None:
        self.positions = frozen(as_float32(positions, "morph positions", (None, None, 3)))
        shape = self.positions.shape
        self.normals = None if normals is None else frozen(as_float32(normals, "morph normals", shape))
        self.tangents = None if tangents is None else frozen(as_float32(tangents, "morph tangents", shape))
        self.names = tuple(names)
        self.vertex_count = self.positions.shape[1]
        if len(self.names) not in (0, len(self)):
            raise ValueError(f"there are {len(self)} morph targets, but {len(self.names)} names")

    def __len__(self) -> int:
        return len(self.positions)


class Skin(Frozen, Guarded):
    """Ties each vertex to some `joints`, by its row of `indices` and `weights` (V, K).

    A joint carries a vertex to `joint.world_matrix @ inverse_bind @ vertex` in the world, wherever the mesh's own node
    is. `inverse_binds` (J, 4, 4) are the identity unless given. Each row of weights is scaled to sum to 1, and a row of
    zeros follows its first joint.
    """

    _fixed = ("indices", "weights", "inverse_binds", "vertex_count")

    def __init__(
        self, joints: Sequence[Node], indices: ArrayLike, weights: ArrayLike, inverse_binds: ArrayLike | None = None
    ) -> None:
        self._group = NodeGroup(joints)
        count = len(self._group)
        indices = numbers(indices, "joint indices", (None, None))
        self.weights = frozen(_normalised(as_float32(weights, "skin weights", indices.shape)))
        # Exporters leave any index beside a weight of 0.
        self.indices = as_indices(np.where(self.weights, indices, 0), "joint indices", indices.shape, count, "joints")
        self.vertex_count = len(indices)
        binds = np.tile(np.eye(4), (count, 1, 1)) if inverse_binds is None else inverse_binds
        self.inverse_binds = frozen(np.array(as_affine(binds, "inverse_binds", (count, 4, 4))))

    @property
    def joints(self) -> tuple[Node, ...]:
        return self._group.nodes

    def on(self, joints: Sequence[Node]) -> "Skin":
        """The same skin on as many other joints."""
        if len(joints) != len(self.joints):
            raise ValueError(f"this skin needs {len(self.joints)} joints, not {len(joints)}")
        twin = copy.copy(self)
        twin._group = NodeGroup(joints)
        return twin

    def matrices(self, mesh: Node) -> Floats:
        """(J, 4, 4): where each joint takes a vertex, in the frame of `mesh`."""
        world_from_mesh = mesh.world_matrix
        try:
            mesh_from_world = np.linalg.inv(world_from_mesh)
        except np.linalg.LinAlgError:  # A scale of zero is how animations hide a part.
            mesh_from_world = np.linalg.pinv(world_from_mesh)
        return mesh_from_world @ self._group.world_matrices @ self.inverse_binds


def deform(rest: Shape, morphs: Morphs | None, weights: Float32s, skin: Skin | None, matrices: Any) -> Shape:
    """Blend `morphs` into `rest` by `weights`, and then move it by `skin` and its `matrices`."""
    with forks.put_off():
        from marey.scene.geometry import deformation_kernels as kernels

    positions, origin = in_float32(rest.positions, rest.bounds)
    normals, tangents = rest.vertex_normals, None if rest.tangents is None else frozen(rest.tangents[:, :3].copy())
    if morphs is not None and weights.any():
        positions = _filled(kernels.morph, positions, morphs.positions, weights, False)
        if normals is not None and morphs.normals is not None:
            normals = _filled(kernels.morph, normals, morphs.normals, weights, True)
        elif normals is not None:
            offsets = frozen(rest.topology.normal_offsets(positions, rest.bounds)[None])
            normals = _filled(kernels.morph, normals, offsets, _WHOLE, True)
        if tangents is not None and morphs.tangents is not None:
            tangents = _filled(kernels.morph, tangents, morphs.tangents, weights, True)
    elif skin is None:
        return rest
    if skin is not None and skin.vertex_count:
        single, origin = _in_float32(matrices, origin, size_of(rest.bounds))
        given = _NO_NORMALS if normals is None else normals
        posed, turned, blends = np.empty_like(positions), np.empty_like(given), np.zeros((16, 16), np.float32)
        kernels.skin(positions, given, skin.indices, skin.weights, single, blends, posed, turned)
        positions, normals = frozen(posed), None if normals is None else frozen(turned)
        if tangents is not None:  # A tangent is the difference of two positions, so it moves as they do, unshifted.
            single[:, :3, 3], posed = 0, np.empty_like(tangents)
            kernels.skin(tangents, _NO_NORMALS, skin.indices, skin.weights, single, blends, posed, turned)
            tangents = posed
    if tangents is not None and rest.tangents is not None:
        tangents = frozen(np.hstack([tangents, rest.tangents[:, 3:]]))
    placed = frozen(positions + origin) if any(origin.tolist()) else positions
    topology, bounds = rest.topology, bounds_of(placed)
    if morphs is not None and normals is None:
        topology = topology.following(placed, bounds)
    return Shape(topology, placed, bounds, normals, tangents)


def _filled(kernel: Any, vectors: Float32s, *arguments: Any) -> Float32s:
    result = np.empty_like(vectors)
    kernel(vectors, *arguments, result)
    return frozen(result)


def _in_float32(matrices: Floats, origin: Floats, size: float) -> tuple[Float32s, Floats]:
    """Matrices from offsets about `origin` to offsets about a new origin, so that a long walk costs no precision."""
    single = matrices.astype(np.float32)
    places = matrices[:, :3, 3] + matrices[:, :3, :3] @ origin if any(origin.tolist()) else matrices[:, :3, 3]
    # Joints often hold a change of unit, so the size that counts is the one after them.
    near = is_near(places[0], size * max(map(abs, matrices[0, 0, :3].tolist())))
    origin = np.zeros(3) if near else places[0]
    single[:, :3, 3] = places - origin
    return single, origin


def _normalised(weights: Float32s) -> Float32s:
    if not weights.size:
        if len(weights):
            raise ValueError("each vertex of a skin needs at least one joint")
        return weights
    if weights.min() < -1e-4:  # Exporters that make the last weight 1 minus the rest leave rounding errors.
        raise ValueError(
            f"skin weights must be 0 or more, but vertex {weights.min(axis=1).argmin()} has {weights.min()}"
        )
    weights = weights.clip(0)
    weights[~weights.any(axis=1), 0] = 1
    return (weights / weights.sum(axis=1, keepdims=True, dtype=float)).astype(np.float32)
