"""What a frame keeps of its scene, so that it can say later what lies at a pixel, and where that goes next.

That is its snapshot, which costs nothing while the scene shares the geometry. Kept frames of a deforming mesh would
each hold a whole mesh, though. So as such frames pile up, each works out what a pick could ask for and its flow to the
next frame, and lets go.
"""

import threading
import zlib
from collections import defaultdict
from contextlib import suppress
from itertools import count, pairwise
from weakref import WeakKeyDictionary, WeakSet, ref

import numpy as np

from marey import forks
from marey.drawlist.geometry import BufferGeometry, superseded_bytes
from marey.drawlist.snapshot import Snapshot
from marey.drawlist.tables import Table
from marey.rendering.queries.emptiness import explain_emptiness
from marey.rendering.queries.flow import Flow, flow_between
from marey.rendering.queries.frame_source import FrameSource, Sensors
from marey.scene.graph.node import Node

Geometries = Table[BufferGeometry]
Packed = list[bytes]
"""An image's pixels, compressed in runs, so that one pixel is read as quickly from a large image as from a small."""

_PICKED = ("depth", "ids", "faces", "normals")
_HIT = np.dtype([("depth", np.float32), ("ids", np.int32), ("faces", np.int32), ("normals", np.int16, 3)])
_FLOW = np.dtype([("offsets", np.float32, 2), ("visible", bool)])
_NORMAL_STEPS = 32767
_PACKED_BYTES = 12
"""About what a pixel's `_HIT` and `_FLOW` take once they are compressed."""
_RUN = 4096
_SPARED = 2
"""A mesh's latest poses are never packed, since the frames that follow them may be yet to come."""
_serials = count()


class Picker:
    def __init__(self, source: FrameSource, camera: Node) -> None:
        self._source: Snapshot | tuple[Packed, str | None] = source.snapshot
        """In the end, the packed hits and the reason why there are none."""
        _, self._view, self.nodes, self._sensors = source
        self.serial, self.camera = next(_serials), ref(camera)
        self._flows: WeakKeyDictionary[Picker, Packed] | None = None
        _holders.add(self, source.snapshot.draw_list.geometries, source.sensors)

    def hit(self, x: int, y: int) -> dict[str, np.ndarray]:
        """The depth, id, face and normal at a pixel."""
        if isinstance(source := self._source, Snapshot):
            images = self._sensors.draw(source, self._view.around(x, y), _PICKED)
            return {name: image[0, 0] for name, image in images.items()}
        run, place = divmod(y * self._view.intrinsics.size[0] + x, _RUN)
        hit = _unpacked(source[0][run], _HIT, slice(place, place + 1))[0]
        return {name: hit[name] for name in _PICKED} | {"normals": hit["normals"] / _NORMAL_STEPS}

    def why_empty(self, *, is_known_empty: bool) -> str | None:
        if not isinstance(source := self._source, Snapshot):
            return source[1]
        if not is_known_empty and self._sensors.draw(source, self._view, ["ids"])["ids"].any():
            return None
        return explain_emptiness(source, self._view)

    def flow(self, other: "Picker") -> Flow:
        if self._flows and other in self._flows:
            runs = [_unpacked(run, _FLOW, slice(None)) for run in self._flows[other]]
            flow = np.concatenate(runs).reshape(self._view.intrinsics.size[::-1])
            return Flow(flow["offsets"].copy(), flow["visible"].copy())
        return flow_between(self.source(), other.source())

    def source(self, sensors: Sensors | None = None) -> FrameSource:
        if not isinstance(source := self._source, Snapshot):
            raise ValueError(
                "to save memory, an older frame of a large deforming mesh keeps only its picks and its flow to the "
                "next frame: ask for anything else before the mesh has taken two more poses"
            )
        return FrameSource(source, self._view, self.nodes, sensors or self._sensors)

    @property
    def packed_bytes(self) -> int:
        width, height = self._view.intrinsics.size
        return _PACKED_BYTES * width * height

    def keep_flow(self, other: "Picker", sensors: Sensors) -> None:
        self._flows = self._flows or WeakKeyDictionary()
        with suppress(ValueError):  # There is none, as `flow` will say.
            if other not in self._flows:
                self._flows[other] = _packed(flow_between(self.source(sensors), other.source(sensors))._asdict(), _FLOW)

    def pack(self, sensors: Sensors) -> None:
        """Swap the snapshot for every pixel's hit."""
        if isinstance(source := self._source, Snapshot):
            images = sensors.draw(source, self._view, _PICKED)
            reason = None if images["ids"].any() else explain_emptiness(source, self._view)
            self._source = _packed(images | {"normals": np.rint(images["normals"] * _NORMAL_STEPS)}, _HIT), reason


def _packed(images: dict[str, np.ndarray], kind: np.dtype) -> Packed:
    """Like bytes lie together, which compresses best."""
    rows = np.empty(next(iter(images.values())).shape[:2], kind)
    for name, image in images.items():
        rows[name] = image
    pixels = rows.view(np.uint8).reshape(rows.size, -1)
    return [zlib.compress(pixels[start : start + _RUN].T.tobytes(), 1) for start in range(0, rows.size, _RUN)]


def _unpacked(run: bytes, kind: np.dtype, pixels: slice) -> np.ndarray:
    return np.frombuffer(zlib.decompress(run), np.uint8).reshape(kind.itemsize, -1).T[pixels].copy().view(kind)[:, 0]


class _Holders:
    """The live pickers that hold snapshots, by their geometries. They are looked over only as their number grows."""

    def __init__(self) -> None:
        self._pickers: WeakKeyDictionary[Geometries, WeakSet[Picker]] = WeakKeyDictionary()
        self._limit = _SPARED
        self._lock = forks.wait_for(threading.RLock())

    def add(self, picker: Picker, geometries: Geometries, sensors: Sensors) -> None:
        """Older pickers are packed by the newcomer's renderer, whose turn this thread already has."""
        with self._lock:
            if geometries not in self._pickers:
                self._pickers[geometries] = WeakSet()
            self._pickers[geometries].add(picker)
            is_crowded = len(self._pickers) > self._limit
            costly, steps = self._take_costly(geometries) if is_crowded else ([], [])
            room = len(self._pickers) * 5 // 4
            self._limit = max(room if is_crowded else min(self._limit, room), _SPARED)
        for earlier, later in steps:
            earlier.keep_flow(later, sensors)
        for each in costly:
            each.pack(sensors)

    def _take_costly(self, latest: Geometries) -> tuple[list[Picker], list[tuple[Picker, Picker]]]:
        """Take out the pickers whose geometry has left its scene, and takes more memory than their hits would.

        Also gives each pair of consecutive frames that has one of them: of any camera, and of one camera.
        """
        groups = {table: list(pickers) for table, pickers in list(self._pickers.items())}
        by_mesh: defaultdict[Node | None, set[Geometries]] = defaultdict(set)
        for table, pickers in groups.items():
            sizes = {number: superseded_bytes(table[number]) for number in table.changes_from(latest)}
            if not pickers:
                del self._pickers[table]
            elif sum(picker.packed_bytes for picker in pickers) < sum(sizes.values()):
                by_mesh[_mesh_with(max(sizes, key=sizes.__getitem__), pickers[0])].add(table)

        costly: list[Picker] = []
        steps = []
        for mesh, tables in by_mesh.items():
            run = {picker: table for table, pickers in groups.items() for picker in pickers if _shows(picker, mesh)}
            frames = sorted(run, key=lambda picker: picker.serial)
            tables.difference_update([*dict.fromkeys(map(run.get, reversed(frames)))][:_SPARED])
            by_camera = defaultdict(list)
            for picker in frames:
                by_camera[picker.camera()].append(picker)
            pairs = (pair for series in (frames, *by_camera.values()) for pair in pairwise(series))
            steps += [pair for pair in pairs if not tables.isdisjoint(map(run.get, pair))]
            for table in tables:
                costly += self._pickers.pop(table)
        return costly, steps


def _mesh_with(geometry: int, picker: Picker) -> Node | None:
    """A node that has the geometry of this number. None for a frame that knows no nodes."""
    source = picker.source()
    rows = np.flatnonzero(source.snapshot.draw_list.draws["geometry"] == geometry)
    return source.nodes_of(rows[:1])[0] if len(rows) and picker.nodes is not None else None


def _shows(picker: Picker, mesh: Node | None) -> bool:
    return mesh is None or (picker.nodes is not None and bool(picker.nodes.tree.places_of([mesh])))


_holders = _Holders()
