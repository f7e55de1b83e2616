"""From a table of draws to a few OpenGL calls.

Each draw's matrix and material are rows of two textures, so one call can draw many: as instances of one geometry, or
many small ones in a bundle. A frame then costs one upload, and Python works only for each call.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from marey.backends.opengl.device import Device
from marey.backends.opengl.geometry import Bundle, origin_of
from marey.backends.opengl.programs import MAPS, TABLE_WIDTH, UNITS, Features, Uniforms, features, uniforms
from marey.backends.opengl.targets import texture_of
from marey.backends.opengl.tessellation import HUGE
from marey.drawlist.draws import (
    CLARITY,
    EXTENDED,
    FLAT,
    HOLD_OUT,
    STROKE,
    TRANSPARENT,
    VARYING_ALPHA,
    DrawList,
    MaterialMaps,
)
from marey.drawlist.geometry import BufferGeometry
from marey.maths.arrays import Floats
from marey.scene.texture import Texture

_LIT, _EMISSIVE, _METAL, _TANGENTS, _BUNDLED = (1 << bit for bit in range(26, 31))
"""More flags, above those of a draw."""
_NEAREST = 1e-9
"""The least distance of the near plane, as a share of the greatest distance."""
_SMALL, _FEW, _BUNDLE = 2000, 32, 128
"""Geometries of up to `_SMALL` primitives in all are bundled, about `_BUNDLE` at a time, if there are over `_FEW`."""
_GOLDEN = (math.sqrt(5) - 1) / 2


class Variant(NamedTuple):
    """What one kind of pass needs in order to draw a call."""

    features: Features
    uniforms: Uniforms
    textures: tuple[tuple[Texture, int], ...] = ()
    """Each with its place in `MAPS`."""


class DrawCall(NamedTuple):
    number: int
    bundle: Bundle
    instances: int
    flags: int
    color: Variant
    sensor: Variant


class Extent(NamedTuple):
    """Distances from the eye: one that will do for the near plane, and one beyond all vertices."""

    nearest: float
    farthest: float


class DrawCalls:
    """Those that are see-through come last, in the scene's order, so that the later in one plane is blended on top."""

    extent: Extent
    suspects: list[int]
    """The draws that may have triangles which are too huge, and too near, for float32."""
    windings: list[list[float]] | None
    """For each call by number: whether it has plain draws (1), mirrored ones (-1) or both. None if none is mirrored."""

    def __init__(self, device: Device, draw_list: DrawList, earlier: "DrawCalls | None") -> None:
        self.draw_list = draw_list
        geometries, primitives = draw_list.geometries, draw_list.sizes
        flags = _flags(draw_list, primitives)
        keys = _first_uses(draw_list.draws["geometry"]), _first_uses(draw_list.draws["maps"]), flags
        order = self._order = np.lexsort(np.where(flags & TRANSPARENT, 1 << 31, np.array(keys, np.int64)))
        draws, materials, flags = draw_list.draws.take(order), draw_list.materials.take(order, axis=0), flags[order]
        self._nodes, self._starts = draws["node"].astype(np.intp), np.array(list(_starts(draws, flags)), np.intp)

        members = draws["geometry"].astype(np.intp)
        origins, extents, sides = np.hsplit(geometries.column(_measures).take(members, axis=0), [3, 7])
        self._origins, self._extents = origins[:, :, None] if origins.any() else None, extents.astype(np.float32)
        sizes = np.where(flags & TRANSPARENT, np.inf, sides[:, 0])

        table = np.zeros((max(-(-len(draws) // TABLE_WIDTH), 1), 4 * TABLE_WIDTH, 4), np.float32)
        rows = table.reshape(-1, 16)[: len(draws)]
        # The four texels of a draw are the color, parameters, extras, and order and clarity of varyings.glsl.
        rows[:, :6], rows[:, 6], rows[:, 7], rows[:, 8:11] = (
            materials[:, :6],
            draws["width"],
            draws["id"],
            materials[:, 8:11],
        )
        rows[:, 12], rows[:, 13] = (1 + order) / 2**24, materials[:, CLARITY]

        known, identities = earlier._bundles if earlier else {}, geometries.column(_identities).take(members)
        self._bundles: dict[bytes, Bundle] = {}
        """By the identities of their geometries, which they keep alive."""
        calls, counts = [], primitives.take(members)
        for number, (start, stop) in enumerate(pairwise([*self._starts.tolist(), len(draws)])):
            own = slice(start, stop if flags[start] & _BUNDLED else start + 1)
            key, length = identities[own].tobytes(), own.stop - start
            bundle = known.get(key) or Bundle(device.gl, tuple(map(geometries.__getitem__, members[own].tolist())))
            self._bundles[key], rows[own, 11] = bundle, counts[own].cumsum() - counts[own]
            maps = draw_list.maps[draws["maps"][start]] if draws["maps"][start] >= 0 else None
            variants = _variants(int(flags[start]), maps, start, length > 1)
            calls.append(DrawCall(number, bundle, (stop - start) // length, int(flags[start]), *variants))

        # Floors and walls go last, so that what stands before them saves their shading.
        self.each = [calls[number] for number in np.lexsort((order[self._starts], sizes[self._starts]))]
        self.flags = int(np.bitwise_or.reduce(flags))
        self._materials, self._matrices = texture_of(device.gl, table), texture_of(device.gl, table)
        self._table = np.zeros_like(table)
        self._extensions = texture_of(device.gl, table) if self.flags & EXTENDED else None

    def place(self, matrices: Floats, eye: Floats, clearance: float = math.inf) -> None:
        """Upload each draw's matrix. Measuring from the eye in float64 leaves float32 only what is near to round."""
        world = matrices.take(self._nodes, axis=0)
        world[:, :3, 3] -= eye
        if self._origins is not None:
            world[:, :3, 3:] += world[:, :3, :3] @ self._origins
        rows = self._table.reshape(-1, 4, 4)[: len(world)]
        rows[:] = world
        sizes = abs(rows[:, :3])
        highs = np.einsum("dij,dj->id", sizes, self._extents, order="C")
        reaches, gaps = highs.max(axis=0), (2 * sizes[:, :, 3].T - highs).max(axis=0)
        self.suspects = self._order[reaches > HUGE * gaps].tolist()
        farthest = 2 * float(reaches.max(initial=0)) or 1.0
        # With powers of two, what is out of sight does not change how depth is rounded.
        nearest = min(_NEAREST * farthest, clearance / 1000)
        self.extent = Extent(*(math.ldexp(1, math.frexp(distance)[1]) for distance in (nearest, farthest)))
        mirrored = np.linalg.det(world[:, :3, :3]) < 0
        self.windings = None
        if mirrored.any():
            rows[:, 3, 3] = np.where(mirrored, -1, 1)
            ends = (np.maximum.reduceat(rows[:, 3, 3], self._starts), np.minimum.reduceat(rows[:, 3, 3], self._starts))
            self.windings = [list({most, least}) for most, least in np.transpose(ends).tolist()]
        self._matrices.write(self._table)
        self._matrices.use(UNITS["matrices"])
        self._materials.use(UNITS["materials"])

    def extend(self, extensions: np.ndarray) -> None:
        """Upload each draw's extensions, in the scene's order."""
        if self._extensions:
            self._extensions.write(np.resize(extensions, self._table.shape))
            self._extensions.use(UNITS["extension_rows"])


def _flags(draw_list: DrawList, primitives: np.ndarray) -> np.ndarray:
    materials, geometries = draw_list.materials, draw_list.draws["geometry"]
    small = primitives * np.bincount(geometries, minlength=len(primitives)) <= _SMALL
    bundled = small[geometries] & (small.sum() > _FEW)
    transparent = draw_list.having(TRANSPARENT)
    if transparent.sum() > _FEW:  # These keep their order, which leaves few runs of instances.
        bundled |= transparent & (primitives[geometries] <= _SMALL // 4)
    lit = (materials[:, 7] > 0) & ~draw_list.having(HOLD_OUT)
    shading = _LIT | _EMISSIVE * materials[:, 8:11].any(axis=1) | _METAL * (materials[:, 4] > 0)
    shading |= _TANGENTS * (draw_list.geometries.column(_have_tangents)[geometries] & ~draw_list.having(FLAT))
    return draw_list.draws["flags"] | shading * lit | _BUNDLED * bundled


def _measures(geometries: Sequence[BufferGeometry]) -> np.ndarray:
    """For each: its origin, how far it reaches from there along each axis, a 1, and its longest side."""
    origins = np.reshape([origin_of(geometry) for geometry in geometries], (-1, 3))
    bounds = np.reshape([geometry.bounds for geometry in geometries], (-1, 2, 3))
    reaches, sides = abs(bounds - origins[:, None]).max(axis=1), np.ptp(bounds, axis=1).max(axis=1)
    return np.column_stack([origins, reaches, np.ones(len(bounds)), sides])


def _identities(geometries: Sequence[BufferGeometry]) -> np.ndarray:
    return np.array([id(geometry) for geometry in geometries], np.int64)


def _have_tangents(geometries: Sequence[BufferGeometry]) -> np.ndarray:
    return np.array([geometry.tangents is not None for geometry in geometries], bool)


def _first_uses(numbers: np.ndarray) -> np.ndarray:
    """For each draw, the first that has the same number. Unlike the number, that does not depend on past edits."""
    firsts = np.full(numbers.max(initial=0) + 2, len(numbers))
    np.minimum.at(firsts, numbers, np.arange(len(numbers)))
    firsts[-1] = -1
    return firsts[numbers]


def _starts(draws: np.ndarray, flags: np.ndarray) -> Iterator[int]:
    """The first row of each call, among sorted draws.

    Bundles start at draws that their ids pick. Counted off, all would shift when one draw came or went.
    """
    bundled = flags & _BUNDLED != 0
    is_start = bundled & (draws["id"] * _GOLDEN % 1 > 1 - 1 / _BUNDLE)
    for key in flags, draws["maps"], np.where(bundled, -1, draws["geometry"]):
        is_start |= np.diff(key, prepend=-2) != 0
    for start, stop in pairwise([*np.flatnonzero(is_start).tolist(), len(draws)]):
        yield from range(start, stop, 2 * _BUNDLE if bundled[start] else stop)


def _variants(flags: int, maps: MaterialMaps | None, first_row: int, bundled: bool) -> tuple[Variant, Variant]:
    """For colour, and for sensors and shadows, which read maps only to find what is see-through."""
    shared = features(STROKE=bool(flags & STROKE), FLAT=bool(flags & FLAT), BUNDLED=bundled)
    shading = {
        "LIT": _LIT,
        "EMISSIVE": _EMISSIVE,
        "METAL": _METAL,
        "EXTENDED": EXTENDED,
        "TANGENTS": _TANGENTS,
        "HOLD_OUT": HOLD_OUT,
        "LAYERED": TRANSPARENT,
    }
    sensor = Variant(shared, uniforms(first_row=first_row))
    color = sensor._replace(features=shared | {name for name, flag in shading.items() if flags & flag})
    if maps is not None:
        color = _mapped(color, maps, len(MAPS) if flags & _LIT else 1)
        if flags & VARYING_ALPHA:
            sensor = _mapped(sensor._replace(features=shared | {"LAYERED"}), maps, 1)
    return color, sensor


def _mapped(variant: Variant, maps: MaterialMaps, kinds: int) -> Variant:
    """The variant with vertex colours, and with those of the first `kinds` of `MAPS` that there are."""
    textures = tuple((texture, kind) for kind, texture in enumerate(maps.textures[:kinds]) if texture)
    varying_alpha = maps.opacity is not None
    defined = features(
        VERTEX_COLORS=maps.vertex_colors,
        VARYING_ALPHA=varying_alpha,
        MASKED=varying_alpha and maps.cutoff is not None,
        MAPS=len(textures) or False,
        **{MAPS[kind].upper(): place for place, (_, kind) in enumerate(textures)},
    )
    values = uniforms(
        opacity=maps.opacity or 0,
        cutoff=maps.cutoff or 0,
        normal_scale=maps.normal_scale,
        occlusion_strength=maps.occlusion_strength,
        uv_transforms=[texture.transform for texture, _ in textures],
    )
    return Variant(variant.features | defined, variant.uniforms | values, textures)
