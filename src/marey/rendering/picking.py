"""What a frame keeps of its scene, so that it can say later what lies at a pixel.

That is its snapshot, which costs nothing while the scene shares the geometry. Kept frames of a deforming mesh would
each hold a whole mesh, though. So as such frames pile up, each draws what a pick could ask for, and lets go.
"""

import threading
import zlib
from collections.abc import Callable, Collection
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from marey import forks
from marey.drawlist.geometry import BufferGeometry, superseded_bytes
from marey.drawlist.snapshot import Snapshot
from marey.drawlist.tables import Table
from marey.drawlist.view import View
from marey.rendering.emptiness import explain_emptiness

Redraw = Callable[[Snapshot, View, Collection[str]], dict[str, np.ndarray]]

_PICKED = ("depth", "ids", "faces", "normals")
_HIT = np.dtype([("depth", np.float32), ("ids", np.int32), ("faces", np.int32), ("normals", np.int16, 3)])
_NORMAL_STEPS = 32767
_PACKED_BYTES = 8
"""About what a pixel's `_HIT` takes once it is compressed."""


class Picker:
    def __init__(self, snapshot: Snapshot, view: View, redraw: Redraw) -> None:
        self._view, self._redraw = view, redraw
        self._source: Snapshot | tuple[bytes, str | None] = snapshot
        """In the end, the packed hits and the reason why there are none."""
        _holders.add(self, snapshot.draw_list.geometries, redraw)

    def hit(self, x: int, y: int) -> dict[str, np.ndarray]:
        """The depth, id, face and normal at a pixel."""
        if isinstance(source := self._source, Snapshot):
            return {name: image[0, 0] for name, image in self._redraw(source, self._view.around(x, y), _PICKED).items()}
        width, height = self._view.intrinsics.size
        planes = np.frombuffer(zlib.decompress(source[0]), np.uint8).reshape(-1, height, width)
        (hit,) = planes[:, y, x].copy().view(_HIT)
        return {name: hit[name] for name in _PICKED} | {"normals": hit["normals"] / _NORMAL_STEPS}

    def why_empty(self, *, is_known_empty: bool) -> str | None:
        if not isinstance(source := self._source, Snapshot):
            return source[1]
        if not is_known_empty and self._redraw(source, self._view, ["ids"])["ids"].any():
            return None
        return explain_emptiness(source, self._view)

    @property
    def packed_bytes(self) -> int:
        width, height = self._view.intrinsics.size
        return _PACKED_BYTES * width * height

    def pack(self, redraw: Redraw) -> None:
        """Swap the snapshot for every pixel's hit. Like bytes lie together, which compresses best."""
        if isinstance(source := self._source, Snapshot):
            images = redraw(source, self._view, _PICKED)
            hits = np.empty(images["ids"].shape, _HIT)
            for name, image in images.items():
                hits[name] = np.rint(image * _NORMAL_STEPS) if name == "normals" else image
            planes = hits.view(np.uint8).reshape(hits.size, -1).T.tobytes()
            reason = None if images["ids"].any() else explain_emptiness(source, self._view)
            self._source = zlib.compress(planes, 1), reason


class _Holders:
    """The live pickers that hold snapshots, by their geometries. They are looked over only as their number grows."""

    def __init__(self) -> None:
        self._pickers: WeakKeyDictionary[Table[BufferGeometry], WeakSet[Picker]] = WeakKeyDictionary()
        self._limit = 2
        self._lock = forks.wait_for(threading.RLock())

    def add(self, picker: Picker, geometries: Table[BufferGeometry], redraw: Redraw) -> None:
        """Older pickers are packed by the newcomer's renderer, whose turn this thread already has."""
        with self._lock:
            if geometries not in self._pickers:
                self._pickers[geometries] = WeakSet()
            self._pickers[geometries].add(picker)
            is_crowded = len(self._pickers) > self._limit
            costly = self._take_costly(geometries) if is_crowded else []
            room = len(self._pickers) * 5 // 4 + 1
            self._limit = max(room if is_crowded else min(self._limit, room), 2)
        for each in costly:
            each.pack(redraw)

    def _take_costly(self, latest: Table[BufferGeometry]) -> list[Picker]:
        """Take out the pickers whose geometry has left its scene, and takes more memory than their hits would."""
        costly = []
        for table, pickers in list(self._pickers.items()):
            wanted = sum(picker.packed_bytes for picker in pickers)
            if not wanted or wanted < sum(superseded_bytes(table[number]) for number in table.changes_from(latest)):
                costly += list(pickers)
                del self._pickers[table]
        return costly


_holders = _Holders()
