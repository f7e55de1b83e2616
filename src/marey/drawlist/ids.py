"""From the numbers in `Frame.ids` back to nodes."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

import numpy as np

from marey.scene.graph.flattening import FlatTree
from marey.scene.graph.node import Node


class IdMap(Mapping[int, Node]):
    """The nodes that a draw list shows, by id, apart from helpers. It stays as it is when the scene changes."""

    def __init__(self, tree: FlatTree, draws: np.ndarray) -> None:
        self.tree = tree
        """`tree.nodes[row]` is the node whose world matrix is `snapshot.matrices[row]`."""
        self._draws = draws

    def ids_from(self, node: Node, without: Collection[Node]) -> list[int]:
        """The ids at and below `node`, apart from those at and below any descendant that is in `without`."""
        tree, wanted = self.tree, np.zeros(len(self.tree), bool)
        for top in tree.places_of([node]):
            wanted[top : tree.end_of(top)] = True
            for place in tree.places_of(without):
                if place > top and wanted[place]:
                    wanted[place : tree.end_of(place)] = False
        return [id for id in dict.fromkeys(self._draws["id"][wanted[self._draws["node"]]].tolist()) if id]

    @cached_property
    def _places(self) -> dict[int, int]:
        places = dict(zip(self._draws["id"].tolist(), self._draws["node"].tolist(), strict=True))
        places.pop(0, None)
        return places

    def __getitem__(self, id: int) -> Node:
        return self.tree.nodes[self._places[id]]

    def __iter__(self) -> Iterator[int]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __bool__(self) -> bool:
        return bool(self._draws["id"].any())
