"""A snapshot from one view, with the means to draw it again: all that is needed to ask more about a frame."""

from collections.abc import Collection
from typing import NamedTuple, Protocol

import numpy as np

from marey.drawlist.ids import IdMap
from marey.drawlist.snapshot import Snapshot
from marey.drawlist.view import View
from marey.maths.arrays import Floats
from marey.scene.graph.node import Node


class Sensors(Protocol):
    """What a frame may still ask of its renderer."""

    def draw(self, snapshot: Snapshot, view: View, outputs: Collection[str]) -> dict[str, np.ndarray]: ...

    def cast(self, snapshot: Snapshot, origins: Floats, directions: Floats) -> dict[str, np.ndarray]: ...


class FrameSource(NamedTuple):
    snapshot: Snapshot
    view: View
    nodes: IdMap | None
    sensors: Sensors

    def sense(self, outputs: Collection[str]) -> dict[str, np.ndarray]:
        return self.sensors.draw(self.snapshot, self.view, outputs)

    def nodes_of(self, rows: np.ndarray) -> list[Node]:
        """The node of each of these draws."""
        if self.nodes is None:
            raise ValueError(
                "this frame was drawn by another renderer than the one that captured it, and knows no nodes"
            )
        return self.nodes.tree.nodes_at(self.snapshot.draw_list.draws["node"][rows].tolist())
