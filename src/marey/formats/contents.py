"""What a reader makes of a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from marey.scene.camera import Camera
from marey.scene.lights import PointLight, SpotLight
from marey.scene.node import Node

if TYPE_CHECKING:
    from marey.motion.clip import Clip
    from marey.motion.joint import Joint
    from marey.scene.material import Material

UPRIGHT_FROM_FILE = {
    "x": ((0, -1, 0), (0, 0, -1), (1, 0, 0)),
    "y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "-x": ((0, 1, 0), (0, 0, -1), (-1, 0, 0)),
    "-y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "-z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
}
"""For each up axis that a file may have, the rotation that takes it to +Z."""


@dataclass(frozen=True)
class Contents:
    """A file's root nodes in its own coordinates, what moves them, and the axis that it takes to be up."""

    nodes: Sequence[Node]
    joints: Sequence["Joint"] = ()
    clips: Sequence["Clip"] = ()
    up: str = "z"
    plain: "Material | None" = None
    """What the surfaces wear for which the file names no material. A robot that uses the file replaces it."""

    def upright(self, up: str | None = None, scale: float = 1.0) -> Sequence[Node]:
        """The nodes, under one more that turns `up` to +Z and scales them, unless it would do neither."""
        up = up or self.up
        if up == "z" and scale == 1:
            return self.nodes
        matrix = np.eye(4)
        matrix[:3, :3] = np.multiply(UPRIGHT_FROM_FILE[up], scale)
        stand = Node()
        stand.matrix = matrix
        stand.add(*self.nodes)
        if scale != 1:
            for node in stand.walk():
                _scale_distances(node, scale)
        return [stand]


def _scale_distances(node: Node, scale: float) -> None:
    """Lights and cameras measure in the world, whatever their scale. Keep what they show of a file that is scaled."""
    if isinstance(node, PointLight | SpotLight):
        node.intensity, node.range = node.intensity * scale**2, node.range * scale
    elif isinstance(node, Camera):
        near, far, node.far = node.near, node.far, None
        node.near, node.far = near and near * scale, far and far * scale
        if node.height is not None:
            node.height *= scale
