"""From a table of draws to a few OpenGL calls.

Each draw's matrix and look are rows of two textures, so one call can draw many: as instances of one batch, or as many
small batches in one bundle. A frame then costs one upload, and Python works only for each call.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from marey.backends.opengl.device import Device
from marey.backends.opengl.geometry import Bundle, origin_of
from marey.backends.opengl.programs import MAPS, TABLE_WIDTH, UNITS, Features, Uniforms, features, uniforms
from marey.backends.opengl.targets import texture_of
from marey.drawlist.batches import Batch
from marey.drawlist.parts import FLAT, HOLD_OUT, PATCHY, SEE_THROUGH, STROKE, Maps, Parts
from marey.maths.arrays import Floats
from marey.scene.texture import Texture

BLENDS, _LIT, _GLOWS, _METAL, _BUNDLED = (1 << bit for bit in range(26, 31))
"""More flags, above those of a draw. What blends has an alpha that can lie between 0 and 1."""
_RANKS = 8
"""See-through draws in one plane are lifted by different amounts, the later on top, in a cycle of this length."""
_SMALL, _FEW, _BUNDLE = 2000, 32, 128
"""Batches of up to `_SMALL` primitives in all are bundled, `_BUNDLE` draws at a time, if there are over `_FEW`."""


class Style(NamedTuple):
    """What one kind of pass needs in order to draw a call."""

    features: Features
    uniforms: Uniforms
    textures: tuple[tuple[Texture, int], ...] = ()
    """Each with its place in `MAPS`."""


class Call(NamedTuple):
    number: int
    bundle: Bundle
    instances: int
    flags: int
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
        # The four texels of a draw are the color, traits, extras and rank of varyings.glsl.
        rows[:, :6], rows[:, 6], rows[:, 7], rows[:, 8:11] = looks[:, :6], draws["width"], draws["id"], looks[:, 8:11]
        rows[:, 12] = 1 + order % _RANKS

        known = earlier._bundles if earlier else {}
        self._bundles: dict[tuple[Batch, ...], Bundle] = {}
        calls = []
        for number, (start, stop) in enumerate(pairwise([*self._starts.tolist(), len(draws)])):
            members = draws["batch"][start : stop if flags[start] & _BUNDLED else start + 1]
            batches = tuple(parts.batches[member] for member in members.tolist())
            bundle = self._bundles[batches] = known.get(batches) or Bundle(device.gl, batches)
            rows[start : start + len(members), 11] = primitives[members].cumsum() - primitives[members]
            maps = parts.maps[draws["maps"][start]] if draws["maps"][start] >= 0 else None
            styles = _styles(int(flags[start]), maps, start, len(batches) > 1)
            calls.append(Call(number, bundle, (stop - start) // len(batches), int(flags[start]), *styles))

        # Floors and walls go last, so that what stands before them saves their shading.
        self.calls = [calls[number] for number in np.lexsort((order[self._starts], sizes[self._starts]))]
        self.flags = int(np.bitwise_or.reduce(flags))
        self._looks, self._places = texture_of(device.gl, table), texture_of(device.gl, table)
        self._table = np.zeros_like(table)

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
    masks = np.array([maps.opacity is not None and maps.cutoff is not None for maps in parts.maps] + [False])
    blends = parts.having(SEE_THROUGH) & ~masks[parts.draws["maps"]]
    return parts.draws["flags"] | BLENDS * blends | shading * lit | _BUNDLED * bundled


def _starts(draws: np.ndarray, flags: np.ndarray) -> Iterator[int]:
    """The first row of each call, among sorted draws."""
    bundled = flags & _BUNDLED != 0
    keys = np.column_stack([flags, draws["maps"], np.where(bundled, -1, draws["batch"])])
    changes = np.flatnonzero(np.diff(keys, axis=0, prepend=-2).any(axis=1)).tolist()
    for start, stop in pairwise([*changes, len(draws)]):
        yield from range(start, stop, _BUNDLE if bundled[start] else stop)


def _styles(flags: int, maps: Maps | None, first_row: int, bundled: bool) -> tuple[Style, Style]:
    """For painting, and for sensors and shadows, which read maps only to find what is see-through."""
    shared = features(STROKE=bool(flags & STROKE), FLAT=bool(flags & FLAT), BUNDLED=bundled)
    shading = {"LIT": _LIT, "GLOWS": _GLOWS, "METAL": _METAL, "HOLD_OUT": HOLD_OUT, "DECAL": SEE_THROUGH}
    sensed = Style(shared, uniforms(first_row=first_row))
    painted = sensed._replace(features=shared | {name for name, flag in shading.items() if flags & flag})
    if maps is not None:
        painted = _mapped(painted, maps, len(MAPS) if flags & _LIT else 1)
        if flags & PATCHY:
            sensed = _mapped(sensed._replace(features=shared | {"DECAL"}), maps, 1)
    return painted, sensed


def _mapped(style: Style, maps: Maps, kinds: int) -> Style:
    """The style with vertex colours, and with those of the first `kinds` of `MAPS` that there are."""
    textures = tuple((texture, kind) for kind, texture in enumerate(maps.textures[:kinds]) if texture)
    patchy = maps.opacity is not None
    defined = features(
        TINTED=maps.vertex_colors,
        PATCHY=patchy,
        MASKED=patchy and maps.cutoff is not None,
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
    return Style(style.features | defined, style.uniforms | values, textures)
