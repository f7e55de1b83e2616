"""Standing up what was made with another axis pointing up."""

from collections.abc import Sequence

import numpy as np

from marey.scene.cameras.camera import Camera
from marey.scene.graph.node import Node
from marey.scene.lights import PointLight, SpotLight

UPRIGHT_FROM_FILE = {
    "x": ((0, -1, 0), (0, 0, -1), (1, 0, 0)),
    "y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "-x": ((0, 1, 0), (0, 0, -1), (-1, 0, 0)),
    "-y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "-z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
}
"""For each up axis that a file may have, the rotation that takes it to +Z."""


class YUp(Node):
    """Holds what was made with Y up. It faces +Z, by the rule of glTF and the custom of BVH."""

    _forward_axis = (0, 0, 1)
    _up_axis = (0, 1, 0)


def as_up_axis(axis: str, name: str = "up") -> str:
    if (axis := str(axis).lower().removeprefix("+")) not in UPRIGHT_FROM_FILE:
        raise ValueError(f"{name} must be one of {', '.join(UPRIGHT_FROM_FILE)}, not {axis!r}")
    return axis


def stand_up(nodes: Sequence[Node], up: str, scale: float = 1.0) -> Sequence[Node]:
    """The nodes, under one more that turns `up` to +Z and scales them, unless it would do neither."""
    if (up := as_up_axis(up)) == "z" and scale == 1:
        return nodes
    matrix = np.eye(4)
    matrix[:3, :3] = np.multiply(UPRIGHT_FROM_FILE[up], scale)
    stand = YUp() if up == "y" else Node()
    stand.matrix = matrix
    stand.add(*nodes)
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
