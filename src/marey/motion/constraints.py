"""Nodes whose places follow from those of others, such as a camera that tracks a body, or a cable between two."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from marey.maths.arrays import Floats
from marey.scene.graph.group import NodeGroup
from marey.scene.graph.node import Node


@dataclass(frozen=True, eq=False)
class Constraint:
    """Places the `driven` nodes, whose parents stand at `frame`, whenever their model is posed.

    `rule` takes the matrices (sources, 4, 4) of the `sources`, and gives those of the driven nodes, all in `frame`.
    """

    frame: Node
    sources: NodeGroup
    driven: NodeGroup
    rule: Callable[[Floats], Floats]

    def apply(self) -> None:
        try:
            frame_from_world = np.linalg.inv(self.frame.world_matrix)
        except np.linalg.LinAlgError:  # A scale of zero hides it all.
            return
        self.driven.matrices = self.rule(frame_from_world @ self.sources.world_matrices)

    def on(self, twin: Callable[[Node], Node]) -> Constraint:
        """The same rule for a copy of the nodes."""
        sources, driven = (NodeGroup(map(twin, group)) for group in (self.sources, self.driven))
        return replace(self, frame=twin(self.frame), sources=sources, driven=driven)
