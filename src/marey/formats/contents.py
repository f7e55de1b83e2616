"""What a reader makes of a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from marey.scene.graph.node import Node
from marey.scene.upright import stand_up

if TYPE_CHECKING:
    from marey.motion.clip import Clip
    from marey.motion.joint import Joint
    from marey.scene.material import Material


@dataclass(frozen=True)
class Contents:
    """A file's root nodes in its own coordinates, what moves them, and the axis that it takes to be up."""

    nodes: Sequence[Node]
    joints: Sequence["Joint"] = ()
    clips: Sequence["Clip"] = ()
    default_clip: "Clip | None" = None
    """What plays by default, if it is not just the first of `clips`."""
    up: str = "z"
    plain: "Material | None" = None
    """What the surfaces wear for which the file names no material. A robot that uses the file replaces it."""

    def upright(self, up: str | None = None, scale: float = 1.0) -> Sequence[Node]:
        """The nodes, under one more that turns `up` to +Z and scales them, unless it would do neither."""
        return stand_up(self.nodes, up or self.up, scale)
