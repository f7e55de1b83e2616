"""Geometry in vertex buffers. An attribute is uploaded when a program first needs it, and lasts as its owner does."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import moderngl
import numpy as np

from marey.backends.opengl.programs import Program
from marey.drawlist.geometry import BufferGeometry, Connectivity
from marey.scene.geometry.buffers import in_float32

_Buffers = dict[str, moderngl.Buffer]
_FORMATS = {"position": "3f", "normal": "3f", "tangent": "4f", "vertex_color": "4f", "slot": "i"}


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
_poses: WeakKeyDictionary[BufferGeometry, _Pose] = WeakKeyDictionary()


def origin_of(geometry: BufferGeometry) -> np.ndarray:
    """The point from which its uploaded positions are measured."""
    return _pose(geometry).origin


def forget() -> None:
    _wirings.clear()
    _poses.clear()


class Bundle:
    """What one call draws: a geometry, or several joined end to end, each vertex with the `slot` of its geometry."""

    def __init__(self, gl: moderngl.Context, geometries: tuple[BufferGeometry, ...]) -> None:
        self._gl, self._geometries = gl, geometries
        pose = _pose(geometries[0])
        self._moving, self._fixed = (pose.buffers, pose.wiring.buffers) if len(geometries) == 1 else ({}, {})
        self._mode = gl.TRIANGLES if pose.wiring.indices.shape[1] == 3 else gl.LINES
        self._arrays: dict[tuple[Program, tuple[int, ...]], moderngl.VertexArray] = {}

    def render(self, program: Program, uv_sets: tuple[int, ...], instances: int) -> None:
        """`uv_sets` says which of the geometry's sets feeds the attribute uv0, which feeds uv1, and so on."""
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
        buffers = self._moving if name in ("position", "normal", "tangent") else self._fixed
        if name not in buffers:
            buffers[name] = self._gl.buffer(np.ascontiguousarray(self._joined(name)))
        return buffers[name]

    def _joined(self, name: str) -> np.ndarray:
        if len(self._geometries) == 1:
            return _values(self._geometries[0], name)
        if name not in ("slot", "indices"):
            return np.concatenate([_values(geometry, name) for geometry in self._geometries])
        counts = np.array([len(_values(geometry, "position")) for geometry in self._geometries], np.int32)
        if name == "slot":
            return np.arange(len(counts), dtype=np.int32).repeat(counts)
        starts = counts.cumsum(dtype=np.int32) - counts
        return np.concatenate(
            [_values(geometry, name) + at for geometry, at in zip(self._geometries, starts, strict=True)]
        )


def _values(geometry: BufferGeometry, name: str) -> np.ndarray:
    """The indices, an attribute, or the UV set whose number is `name`."""
    pose, connectivity = _pose(geometry), geometry.connectivity
    if name == "indices":
        return pose.wiring.indices
    if name == "normal":
        return _rows(geometry.normals, pose.wiring.normals)
    if name == "tangent":
        return _rows(geometry.tangents, pose.wiring.vertices)
    if name == "position":
        return _rows(pose.positions, pose.wiring.vertices)
    return _rows(
        connectivity.colors if name == "vertex_color" else connectivity.uv_sets[int(name)], pose.wiring.vertices
    )


def _rows(values: np.ndarray | None, rows: np.ndarray | slice) -> np.ndarray:
    assert values is not None
    return values[rows] if isinstance(rows, slice) else values.take(rows, axis=0)


def _pose(geometry: BufferGeometry) -> _Pose:
    if (pose := _poses.get(geometry)) is None:
        connectivity = geometry.connectivity
        creased = geometry.normal_indices is not None and geometry.normal_indices is not connectivity.indices
        known = _wirings.setdefault(connectivity, {})
        if creased not in known:
            known[creased] = _split(geometry) if creased else _whole(connectivity.indices)
        pose = _poses[geometry] = _Pose(known[creased], *in_float32(geometry.positions, geometry.bounds), {})
    return pose


def _whole(indices: np.ndarray) -> _Wiring:
    """A point is a segment of no length."""
    return _Wiring(indices.repeat(2, axis=1) if indices.shape[1] == 1 else indices, slice(None), slice(None), {})


def _split(geometry: BufferGeometry) -> _Wiring:
    """Each vertex keeps one of its normals. Only corners that want another get new vertices."""
    assert geometry.normal_indices is not None
    indices, count = geometry.connectivity.indices.copy(), len(geometry.positions)
    kept = np.zeros(count, np.int32)
    kept[indices] = geometry.normal_indices
    others = kept[indices] != geometry.normal_indices
    pairs, new = np.unique(
        indices[others].astype(np.int64) << 32 | geometry.normal_indices[others], return_inverse=True
    )
    indices[others] = count + new
    vertices = np.concatenate([np.arange(count), pairs >> 32]) if len(pairs) else slice(None)
    return _Wiring(indices, vertices, np.concatenate([kept, pairs & 0xFFFFFFFF]), {})
