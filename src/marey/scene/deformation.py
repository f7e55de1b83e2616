"""Morph targets and skins, as glTF defines them."""

import copy
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from marey.scene.buffers import Float32s, as_float32, as_indices, as_positions
from marey.scene.group import NodeGroup
from marey.scene.node import Node
from marey.scene.shape import Shape


class Morphs:
    def __init__(self, positions: ArrayLike, normals: ArrayLike | None = None, *, names: Sequence[str] = ()) -> None:
        self.positions = as_float32(positions, "morph positions", (None, None, 3))
        self.vertex_count = self.positions.shape[1]
        self.names = tuple(names)

    def __len__(self) -> int:
        return len(self.positions)


class Skin:
    def __init__(
        self, joints: Sequence[Node], indices: ArrayLike, weights: ArrayLike, inverse_binds: ArrayLike | None = None
    ) -> None:
        self.joints = tuple(joints)
        self.indices = as_indices(indices, "joint indices", (None, None), len(self.joints), "joints")
        weights = as_float32(weights, "skin weights", self.indices.shape)
        self.weights = weights / weights.sum(axis=1, keepdims=True)
        self.vertex_count = len(weights)
        self.inverse_binds = np.eye(4) if inverse_binds is None else np.array(inverse_binds)

    def on(self, joints: Sequence[Node]) -> "Skin":
        twin = copy.copy(self)
        twin.joints = tuple(joints)
        return twin

    def matrices(self, mesh: Node) -> np.ndarray:
        return np.linalg.inv(mesh.world_matrix) @ NodeGroup(self.joints).world_matrices @ self.inverse_binds


def deform(
    rest: Shape, morphs: Morphs | None, weights: Float32s, skin: Skin | None, matrices: np.ndarray | None
) -> Shape:
    positions = rest.positions
    if morphs is not None:
        positions = positions + np.tensordot(weights, morphs.positions, 1)
    if skin is not None and matrices is not None:
        blend = np.einsum("vk,vkij->vij", skin.weights, matrices[skin.indices, :3])
        positions = np.einsum("vij,vj->vi", blend[..., :3], positions) + blend[..., 3]
    return Shape(rest.topology, *as_positions(positions))
