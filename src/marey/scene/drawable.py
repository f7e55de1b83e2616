"""What meshes, lines and points have in common."""

from typing import TypedDict

from numpy.typing import ArrayLike

from marey.maths.quaternion import RotationLike
from marey.scene.graph.node import Node


class Placement(TypedDict, total=False):
    """The arguments of `Node`, which every kind of node takes as keywords."""

    name: str | None
    position: ArrayLike | None
    rotation: RotationLike | None
    scale: ArrayLike | None


class Drawable(Node):
    """A node that has something of its own to draw."""

    id = 0
    """What `Frame.ids` holds where this node is seen. It is 0 until the node is first rendered."""

    def _relink(self, copies: dict[Node, Node]) -> None:
        vars(self).pop("id", None)
