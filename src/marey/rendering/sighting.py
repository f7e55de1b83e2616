"""A snapshot from one view, with the means to draw it again: all that is needed to ask more about a frame."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from marey.drawlist.ids import IdMap
from marey.drawlist.snapshot import Snapshot
from marey.drawlist.view import View
from marey.scene.graph.node import Node

Redraw = Callable[[Snapshot, View, Collection[str]], dict[str, np.ndarray]]


class Sighting(NamedTuple):
    snapshot: Snapshot
    view: View
    nodes: IdMap | None
    redraw: Redraw
    threads: int | None

    def sense(self, outputs: Collection[str]) -> dict[str, np.ndarray]:
        return self.redraw(self.snapshot, self.view, outputs)

    def nodes_of(self, rows: np.ndarray) -> list[Node]:
        """The node of each of these draws."""
        if self.nodes is None:
            raise ValueError(
                "this frame was drawn by another renderer than the one that captured it, and knows no nodes"
            )
        return self.nodes.tree.nodes_at(self.snapshot.draw_list.draws["node"][rows].tolist())
