"""From a table of draws to a few OpenGL calls.

Each draw's matrix and look are rows of two textures, so one call can draw many: as instances of one batch, or as many
small batches in one bundle. A frame then costs one upload, and Python works only for each call.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from marey.drawlist.batches import Batch
from marey.drawlist.parts import FLAT, HOLD_OUT, PATCHY, SEE_THROUGH, STROKE, Maps, Parts
from marey.maths.arrays import Floats
from marey.opengl.device import Device
from marey.opengl.geometry import Bundle, origin_of
from marey.opengl.programs import MAPS, TABLE_WIDTH, UNITS, Features, Uniforms, features, uniforms
from marey.opengl.targets import texture_of
from marey.scene.texture import Texture

_LIT, _GLOWS, _METAL, _BUNDLED = (1 << bit for bit in range(27, 31))
"""More flags, above those of a draw."""
_SMALL, _FEW, _BUNDLE = 2000, 32, 128
"""Batches of up to `_SMALL` primitives in all are bundled, `_BUNDLE` draws at a time, if there are over `_FEW`."""


class Style(NamedTuple):
    """What a pass needs to know to draw a call."""

    features: Features
    textures: tuple[tuple[Texture, int], ...]
    """Each with its place in `MAPS`."""


class Call(NamedTuple):
    number: int
    bundle: Bundle
    instances: int
    flags: int
    blends: bool
    """Whether its alpha can lie between 0 and 1."""
    uv_sets: tuple[int, ...]
    uniforms: Uniforms
    painted: Style
    sensed: Style


class Plan:
    reach: float
    """No vertex is farther than this from the eye."""
    hands: list[list[float]] | None
    """For each call by number: whether it has plain draws (1), mirrored ones (-1) or both. None if none is mirrored."""

    def __init__(self, device: Device, parts: Parts, earlier: "Plan | None") -> None:
        self.parts = parts
        primitives = np.array([len(batch.connectivity.indices) for batch in parts.batches], np.int64)
        flags = _flags(parts, primitives)
        order = np.lexsort((parts.draws["batch"], parts.draws["maps"], flags))
        draws, looks, flags = parts.draws[order], parts.looks[order], flags[order]
        self._nodes, self._starts = draws["node"].astype(np.intp), np.array(list(_starts(draws, flags)), np.intp)

        origins = np.array([origin_of(batch) for batch in parts.batches]).reshape(-1, 3)
        bounds = np.array([batch.bounds for batch in parts.batches]).reshape(-1, 2, 3)
        self._origins = origins[draws["batch"], :, None] if origins.any() else None
        self._extents = np.ones((len(draws), 4), np.float32)
        self._extents[:, :3] = abs(bounds - origins[:, None]).max(axis=1)[draws["batch"]]
        sizes = np.ptp(bounds, axis=1).max(axis=1)[draws["batch"]]

        table = np.zeros((max(-(-len(draws) // TABLE_WIDTH), 1), 4 * TABLE_WIDTH, 4), np.float32)
        rows = table.reshape(-1, 16)[: len(draws)]
        rows[:, :6], rows[:, 6], rows[:, 7], rows[:, 8:11] = looks[:, :6], draws["width"], draws["id"], looks[:, 8:11]

        known = earlier._bundles if earlier else {}
        self._bundles: dict[tuple[Batch, ...], Bundle] = {}
        calls = []
        for number, (start, stop) in enumerate(pairwise([*self._starts.tolist(), len(draws)])):
            members = draws["batch"][start : stop if flags[start] & _BUNDLED else start + 1]
            batches = tuple(parts.batches[member] for member in members.tolist())
            bundle = self._bundles[batches] = known.get(batches) or Bundle(device.gl, batches)
            rows[start : start + len(members), 11] = primitives[members].cumsum() - primitives[members]
            maps = parts.maps[draws["maps"][start]] if draws["maps"][start] >= 0 else None
            calls.append(_call(number, bundle, start, stop - start, len(batches), int(flags[start]), maps))

        # Floors and walls go last, so that what stands before them saves their shading.
        self.calls = [calls[number] for number in np.lexsort((order[self._starts], sizes[self._starts]))]
        self.flags = int(np.bitwise_or.reduce(flags))
        self._looks, self._places = texture_of(device.gl, table), texture_of(device.gl, table)
        self._table = table

    def place(self, matrices: Floats, eye: Floats) -> None:
        """Upload each draw's matrix. Measuring from the eye in float64 leaves float32 only what is near to round."""
        world = matrices.take(self._nodes, axis=0)
        world[:, :3, 3] -= eye
        if self._origins is not None:
            world[:, :3, 3:] += world[:, :3, :3] @ self._origins
        rows = self._table.reshape(-1, 4, 4)[: len(world)]
        rows[:] = world
        self.reach = 2 * float(np.einsum("dij,dj->di", abs(rows[:, :3]), self._extents).max(initial=0)) or 1.0
        mirrored = np.linalg.det(world[:, :3, :3]) < 0
        self.hands = None
        if mirrored.any():
            rows[:, 3, 3] = np.where(mirrored, -1, 1)
            ends = (np.maximum.reduceat(rows[:, 3, 3], self._starts), np.minimum.reduceat(rows[:, 3, 3], self._starts))
            self.hands = [list({most, least}) for most, least in np.transpose(ends).tolist()]
        self._places.write(self._table)
        self._places.use(UNITS["places"])
        self._looks.use(UNITS["looks"])


def _flags(parts: Parts, primitives: np.ndarray) -> np.ndarray:
    looks, batches = parts.looks, parts.draws["batch"]
    small = primitives * np.bincount(batches, minlength=len(primitives)) <= _SMALL
    bundled = small[batches] & (small.sum() > _FEW)
    lit = (looks[:, 7] > 0) & ~parts.having(HOLD_OUT)
    shading = _LIT | _GLOWS * looks[:, 8:11].any(axis=1) | _METAL * (looks[:, 4] > 0)
    return parts.draws["flags"] | shading * lit | _BUNDLED * bundled


def _starts(draws: np.ndarray, flags: np.ndarray) -> Iterator[int]:
    """The first row of each call, among sorted draws."""
    bundled = flags & _BUNDLED != 0
    keys = np.column_stack([flags, draws["maps"], np.where(bundled, -1, draws["batch"])])
    changes = np.flatnonzero(np.diff(keys, axis=0, prepend=-2).any(axis=1)).tolist()
    for start, stop in pairwise([*changes, len(draws)]):
        yield from range(start, stop, _BUNDLE if bundled[start] else stop)


def _call(number: int, bundle: Bundle, first: int, draws: int, members: int, flags: int, maps: Maps | None) -> Call:
    lit, patchy = bool(flags & _LIT), bool(flags & PATCHY)
    shared = features(STROKE=bool(flags & STROKE), FLAT=bool(flags & FLAT), BUNDLED=members > 1)
    painted = shared | features(
        LIT=lit,
        GLOWS=bool(flags & _GLOWS),
        METAL=bool(flags & _METAL),
        HOLD_OUT=bool(flags & HOLD_OUT),
        DECAL=bool(flags & SEE_THROUGH),
    )
    values, blends = uniforms(first_row=first), bool(flags & SEE_THROUGH)
    if maps is None:
        return Call(number, bundle, draws // members, flags, blends, (), values, Style(painted, ()), Style(shared, ()))

    masked = patchy and maps.cutoff is not None
    textures = tuple((texture, kind) for kind, texture in enumerate(maps.textures) if texture and (lit or not kind))
    tinted = features(TINTED=maps.vertex_colors, PATCHY=patchy, MASKED=masked, COLOR_MAP=bool(maps.textures[0]))
    painted |= tinted | {MAPS[kind].upper() for _, kind in textures}
    sensed = Style(shared, ())
    if patchy:
        sensed = Style(shared | tinted | {"DECAL"}, tuple(pair for pair in textures if not pair[1]))
    values |= uniforms(
        opacity=maps.opacity or 0,
        cutoff=maps.cutoff or 0,
        normal_scale=maps.normal_scale,
        occlusion_strength=maps.occlusion_strength,
        **{f"uv_transform{kind}": texture.transform for texture, kind in textures},
    )
    uv_sets = tuple(texture.uv_set if texture else 0 for texture in maps.textures)
    blends &= not masked
    return Call(number, bundle, draws // members, flags, blends, uv_sets, values, Style(painted, textures), sensed)
