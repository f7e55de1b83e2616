"""Making each draw list from the one before. Python works only for the rows that change; NumPy copies the rest."""

from collections.abc import Sequence

import numpy as np

from marey.drawlist.draws import DRAW, MATERIAL_SIZE, Draw, DrawList, MaterialMaps
from marey.drawlist.geometry import BufferGeometry
from marey.drawlist.tables import TableEditor, resized

_ROW = np.dtype((np.void, DRAW.itemsize))
"""A draw as plain bytes, which NumPy copies many times faster than field by field."""


class DrawListEditor:
    """Keeps draws in the order of their nodes, so that ties between surfaces do not depend on the order of edits."""

    def __init__(self) -> None:
        self.draw_list = DrawList.of(np.empty(0, DRAW), np.empty((0, MATERIAL_SIZE), np.float32), ())
        self._geometries: TableEditor[BufferGeometry] = TableEditor()
        self._maps: TableEditor[MaterialMaps] = TableEditor()

    def replace(self, places: list[int], rows: Sequence[tuple[int, int, Draw]], renumbered: np.ndarray | None) -> None:
        """Put `rows`, each a node's place, an id and a draw, where the draws of the nodes at `places` were.

        Both are in order. Before that, `renumbered` gives every node another place, or drops its draws with -1.
        """
        old = self.draw_list
        nodes = old.draws["node"] if renumbered is None else renumbered.take(old.draws["node"])
        stale = np.zeros(max(int(nodes.max(initial=0)), *places[-1:], 0) + 2, bool)
        stale[places] = stale[-1] = True
        is_dropped = stale.take(nodes)
        dropped = is_dropped.nonzero()[0]

        gone = old.draws[dropped]
        geometries, moved_geometries = self._geometries.replace(
            gone["geometry"].tolist(), [draw.geometry for *_, draw in rows]
        )
        maps, moved_maps = self._maps.replace(gone["maps"].tolist(), [draw.maps for *_, draw in rows])
        new = np.array(
            [
                (place, geometry, id, draw.flags, each_maps, draw.width)
                for (place, id, draw), geometry, each_maps in zip(rows, geometries, maps, strict=True)
            ],
            DRAW,
        )

        if renumbered is None and gone["node"].tolist() == new["node"].tolist():
            slots, draws, materials = dropped, old.draws.view(_ROW).copy().view(DRAW), old.materials.copy()
        elif len(dropped) == len(nodes):
            slots, draws, materials = np.arange(len(new)), new, np.empty((len(new), MATERIAL_SIZE), np.float32)
        else:
            kept = (~is_dropped).nonzero()[0]
            before = nodes.take(kept).searchsorted(new["node"])
            slots, sources = before + np.arange(len(new)), np.insert(kept, before, 0)
            draws, materials = old.draws.take(sources), old.materials.take(sources, axis=0)
            if renumbered is not None:
                draws["node"] = nodes.take(sources)
        _renumber(draws["geometry"], moved_geometries, len(old.geometries))
        _renumber(draws["maps"], moved_maps, len(old.maps))
        draws[slots] = new
        packed = b"".join([draw.material for *_, draw in rows])
        materials[slots] = np.frombuffer(packed, np.float32).reshape(-1, MATERIAL_SIZE)

        table, bounds = self._geometries.table, old.bounds
        if (changes := table.changes_from(old.geometries)) or len(table) != len(bounds):
            bounds = resized(bounds, len(table))
            bounds[changes] = np.array([table[number].bounds for number in changes]).reshape(-1, 2, 3)
        self.draw_list = DrawList(draws, materials, table, self._maps.table, bounds)


def _renumber(column: np.ndarray, moves: dict[int, int], count: int) -> None:
    if moves:
        numbers = np.append(np.arange(count), -1)
        numbers[list(moves)] = list(moves.values())
        column[:] = numbers.take(column)
