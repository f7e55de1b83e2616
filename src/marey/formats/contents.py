"""What a reader makes of a file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from marey.maths.arrays import Floats
from marey.scene.graph.node import Node
from marey.scene.upright import UPRIGHT_FROM_FILE, as_up_axis, stand_up

if TYPE_CHECKING:
    from marey.motion.clip import Clip
    from marey.motion.constraints import Constraint
    from marey.motion.joint import Joint
    from marey.scene.material import Material

_SQUARE = math.radians(15)
"""A body that faces this near to an axis is taken to face along it: hips swing by less in a walk."""


@dataclass(frozen=True)
class Contents:
    """A file's root nodes in its own coordinates, what moves them, and the axis that it takes to be up."""

    nodes: Sequence[Node]
    joints: Sequence["Joint"] = ()
    clips: Sequence["Clip"] = ()
    default_clip: "Clip | None" = None
    """What plays by default, if it is not just the first of `clips`."""
    constraints: Sequence["Constraint"] = ()
    links: Sequence[Node] = ()
    """As `Model.links`, if the format gives them an order."""
    column_layout: tuple[str, ...] | None = None
    """As `Model.column_layout`."""
    up: str = "z"
    left: Floats | None = None
    """The way to the left of the body that it holds, if it shows that."""
    has_body: bool = False
    """Whether the reader has itself put the motion on the `body` that was asked for."""
    plain: "Material | None" = None
    """What the surfaces wear for which the file names no material. A robot that uses the file replaces it."""

    def upright(self, up: str | None = None, scale: float = 1.0) -> Sequence[Node]:
        """The nodes, under one more that turns `up` to +Z and scales them, unless it would do neither."""
        return stand_up(self.nodes, up or self.up, scale)

    def front(self, up: str | None = None) -> tuple[float, float, float] | None:
        """The level way that its body faces once it is `upright`, if that is known."""
        if self.left is None:
            return None
        x, y, z = np.dot(UPRIGHT_FROM_FILE[as_up_axis(up or self.up)], self.left)
        if math.hypot(x, y) <= abs(z):  # it lies on its side
            return None
        heading = math.atan2(-x, y)
        if abs(off_axis := math.remainder(heading, math.pi / 2)) < _SQUARE:
            heading -= off_axis
        return round(math.cos(heading), 12), round(math.sin(heading), 12), 0.0
