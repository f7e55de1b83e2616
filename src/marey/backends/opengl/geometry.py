"""Batches in vertex buffers. An attribute is uploaded when a program first needs it, and lasts as long as its owner."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import moderngl
import numpy as np

from marey.backends.opengl.programs import Program
from marey.drawlist.batches import Batch, Connectivity
from marey.scene.geometry.buffers import in_float32

_Buffers = dict[str, moderngl.Buffer]
_FORMATS = {"position": "3f", "normal": "3f", "tint": "4f", "slot": "i"}


class _Wiring(NamedTuple):
    """OpenGL has one index for all of a corner's attributes, so a vertex on a crease is repeated for each normal."""

    indices: np.ndarray
    vertices: np.ndarray | slice
    normals: np.ndarray | slice
    buffers: _Buffers


class _Pose(NamedTuple):
    wiring: _Wiring
    positions: np.ndarray
    origin: np.ndarray
    buffers: _Buffers


_wirings: WeakKeyDictionary[Connectivity, dict[bool, _Wiring]] = WeakKeyDictionary()
_poses: WeakKeyDictionary[Batch, _Pose] = WeakKeyDictionary()


def origin_of(batch: Batch) -> np.ndarray:
    """The point from which its uploaded positions are measured."""
    return _pose(batch).origin


def forget() -> None:
    _wirings.clear()
    _poses.clear()


class Bundle:
    """What one call draws: a batch, or several joined end to end, each vertex with the `slot` of its batch."""

    def __init__(self, gl: moderngl.Context, batches: tuple[Batch, ...]) -> None:
        self._gl, self._batches = gl, batches
        pose = _pose(batches[0])
        self._moving, self._fixed = (pose.buffers, pose.wiring.buffers) if len(batches) == 1 else ({}, {})
        self._mode = gl.TRIANGLES if pose.wiring.indices.shape[1] == 3 else gl.LINES
        self._arrays: dict[tuple[Program, tuple[int, ...]], moderngl.VertexArray] = {}

    def render(self, program: Program, uv_sets: tuple[int, ...], instances: int) -> None:
        """`uv_sets` says which of the batch's sets feeds the attribute uv0, which feeds uv1, and so on."""
        if (array := self._arrays.get((program, uv_sets))) is None:
            sources = {f"uv{place}": str(number) for place, number in enumerate(uv_sets)}
            content = [
                (self._buffer(sources.get(name, name)), _FORMATS.get(name, "2f"), name)
                for name in program.attributes
                if name in _FORMATS or name in sources
            ]
            array = self._gl.vertex_array(program.linked, content, self._buffer("indices"))
            self._arrays[program, uv_sets] = array
        array.render(self._mode, instances=instances)

    def _buffer(self, name: str) -> moderngl.Buffer:
        buffers = self._moving if name in ("position", "normal") else self._fixed
        if name not in buffers:
            buffers[name] = self._gl.buffer(np.ascontiguousarray(self._joined(name)))
        return buffers[name]

    def _joined(self, name: str) -> np.ndarray:
        if len(self._batches) == 1:
            return _values(self._batches[0], name)
        if name not in ("slot", "indices"):
            return np.concatenate([_values(batch, name) for batch in self._batches])
        counts = np.array([len(_values(batch, "position")) for batch in self._batches], np.int32)
        if name == "slot":
            return np.arange(len(counts), dtype=np.int32).repeat(counts)
        starts = counts.cumsum(dtype=np.int32) - counts
        return np.concatenate([_values(batch, name) + at for batch, at in zip(self._batches, starts, strict=True)])


def _values(batch: Batch, name: str) -> np.ndarray:
    """The indices, an attribute, or the UV set whose number is `name`."""
    pose, connectivity = _pose(batch), batch.connectivity
    if name == "indices":
        return pose.wiring.indices
    if name == "normal":
        return _rows(batch.normals, pose.wiring.normals)
    if name == "position":
        return _rows(pose.positions, pose.wiring.vertices)
    return _rows(connectivity.colors if name == "tint" else connectivity.uv_sets[int(name)], pose.wiring.vertices)


def _rows(values: np.ndarray | None, rows: np.ndarray | slice) -> np.ndarray:
    assert values is not None
    return values[rows] if isinstance(rows, slice) else values.take(rows, axis=0)


def _pose(batch: Batch) -> _Pose:
    if (pose := _poses.get(batch)) is None:
        connectivity = batch.connectivity
        creased = batch.normal_indices is not None and batch.normal_indices is not connectivity.indices
        known = _wirings.setdefault(connectivity, {})
        if creased not in known:
            known[creased] = _split(batch) if creased else _whole(connectivity.indices)
        pose = _poses[batch] = _Pose(known[creased], *in_float32(batch.positions, batch.bounds), {})
    return pose


def _whole(indices: np.ndarray) -> _Wiring:
    """A point is a segment of no length."""
    return _Wiring(indices.repeat(2, axis=1) if indices.shape[1] == 1 else indices, slice(None), slice(None), {})


def _split(batch: Batch) -> _Wiring:
    """Each vertex keeps one of its normals. Only corners that want another get new vertices."""
    assert batch.normal_indices is not None
    indices, count = batch.connectivity.indices.copy(), len(batch.positions)
    kept = np.zeros(count, np.int32)
    kept[indices] = batch.normal_indices
    others = kept[indices] != batch.normal_indices
    pairs, new = np.unique(indices[others].astype(np.int64) << 32 | batch.normal_indices[others], return_inverse=True)
    indices[others] = count + new
    vertices = np.concatenate([np.arange(count), pairs >> 32]) if len(pairs) else slice(None)
    return _Wiring(indices, vertices, np.concatenate([kept, pairs & 0xFFFFFFFF]), {})
