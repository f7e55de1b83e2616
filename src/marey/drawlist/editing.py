"""Making each draw list from the one before. Python works only for the rows that change; NumPy copies the rest.

A table in which nothing changes is shared.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from marey.drawlist.draws import (
    DRAW,
    EXTENDED,
    EXTENSION_SIZE,
    MATERIAL_SIZE,
    NO_EXTENSIONS,
    Draw,
    DrawList,
    MaterialMaps,
)
from marey.drawlist.geometry import BufferGeometry
from marey.drawlist.tables import TableEditor
from marey.scene.graph.flattening import Update

_WHOLE = [slice(None)]
"""The runs of a table whose rows all stay where they are."""


class DrawListEditor:
    """Keeps draws in the order of their nodes, so that ties between surfaces do not depend on the order of edits."""

    def __init__(self) -> None:
        self.draw_list = DrawList.of(np.empty(0, DRAW), np.empty((0, MATERIAL_SIZE), np.float32), ())
        self._geometries: TableEditor[BufferGeometry] = TableEditor()
        self._maps: TableEditor[MaterialMaps] = TableEditor()
        self._nodes = np.empty(0, np.intp)
        """The draws' column of nodes, in the form that is quickest to index with."""

    def replace(self, update: Update, rows: Sequence[tuple[int, int, Draw]]) -> None:
        """Drop the draws of the nodes that left or were touched, and add `rows`: each a place, an id and a draw."""
        tree, places, _, renumbered = update
        old = self.draw_list
        nodes = self._nodes if renumbered is None else renumbered.take(self._nodes)
        stale = np.zeros(len(tree) + 1, bool)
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

        slots: Any
        if renumbered is None and gone["node"].tolist() == new["node"].tolist():
            runs, slots = _WHOLE, dropped
            is_same = gone.tobytes() == new.tobytes() and not (moved_geometries or moved_maps)
            draws = old.draws if is_same else _joined(old.draws, runs)
        elif len(dropped) == len(nodes):
            runs, slots, draws = [], np.arange(len(new)), new
            self._nodes = new["node"].astype(np.intp)
        else:
            runs, slots = _merged(nodes, dropped.tolist(), new["node"].tolist())
            draws = _joined(old.draws, runs)
            self._nodes = _joined(nodes, runs)
            self._nodes[slots] = new["node"]
            if renumbered is not None:
                draws["node"] = self._nodes
        _renumber(draws["geometry"], moved_geometries, len(old.geometries))
        _renumber(draws["maps"], moved_maps, len(old.maps))
        if draws is not old.draws:
            draws[slots] = new
        materials = _edited(old.materials, runs, slots, [draw.material for *_, draw in rows])

        extensions = old.extensions[:0]
        if (len(old.extensions) or any(draw.flags & EXTENDED for *_, draw in rows)) and (
            draws["flags"] & EXTENDED
        ).any():
            before = old.extensions if len(old.extensions) else _rows([NO_EXTENSIONS * len(old.draws)], EXTENSION_SIZE)
            extensions = _edited(before, runs, slots, [draw.extensions for *_, draw in rows])
        self.draw_list = DrawList(draws, materials, self._geometries.table, self._maps.table, extensions)


def _edited(old: np.ndarray, runs: list[slice], slots: Any, packed: list[bytes]) -> np.ndarray:
    """A table of floats: some `runs` of the old one, with new rows at `slots`. With no runs, all rows are new."""
    if runs is _WHOLE and old[slots].tobytes() == b"".join(packed):
        return old
    table = _joined(old, runs) if runs else np.empty((len(packed), old.shape[1]), np.float32)
    table[slots] = _rows(packed, old.shape[1])
    return table


def _rows(packed: list[bytes], size: int) -> np.ndarray:
    return np.frombuffer(b"".join(packed), np.float32).reshape(-1, size)


def _merged(nodes: np.ndarray, dropped: list[int], arriving: list[int]) -> tuple[list[slice], list[int]]:
    """The runs of old rows that make up a new table, and where in that the arriving rows go.

    An old row stands in for each arriving one. This spoils `nodes` at the `dropped` rows.
    """
    for row in dropped:  # Keep them sorted.
        nodes[row] = nodes[row - 1] if row else -1
    cuts = sorted([(row, False) for row in nodes.searchsorted(arriving).tolist()] + [(row, True) for row in dropped])
    runs, slots, done, count = [], [], 0, 0
    for row, is_dropped in cuts:
        if row > done:
            runs.append(slice(done, row))
            count += row - done
        done = row + is_dropped
        if not is_dropped:
            runs.append(slice(0, 1))
            slots.append(count)
            count += 1
    return [*runs, slice(done, None)], slots


def _joined(array: np.ndarray, runs: list[slice]) -> np.ndarray:
    """As plain bytes, draws are copied many times faster than field by field."""
    rows = np.ndarray((len(array), array[:1].nbytes), np.uint8, array)
    joined = np.concatenate([rows[run] for run in runs])
    return np.ndarray((len(joined), *array.shape[1:]), array.dtype, joined)


def _renumber(column: np.ndarray, moves: dict[int, int], count: int) -> None:
    if len(moves) == 1:
        ((old, new),) = moves.items()
        column[column == old] = new
    elif moves:
        numbers = np.append(np.arange(count), -1)
        numbers[list(moves)] = list(moves.values())
        column[:] = numbers.take(column)
