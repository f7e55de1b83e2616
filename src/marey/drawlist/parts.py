"""What there is to draw, as tables with a row for each draw. They outlast any change of pose."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from marey.drawlist.batches import Batch
from marey.scene.color import BLACK, Color
from marey.scene.texture import Texture

# A draw's flags. The first three name the passes that it takes part in.
PAINTED = 1
SENSED = 2
CASTS = 4
DOUBLE_SIDED = 8
FLAT = 16
"""Lit by its faces' own normals."""
STROKE = 32
"""Segments or points, `width` pixels across."""
HOLD_OUT = 64
"""Hides what is behind it, and shows the background."""
SEE_THROUGH = 128
"""Its alpha is under 1 somewhere."""
PATCHY = 256
"""Its alpha varies, so that even sensors and shadows must look it up."""

SENSED_ALPHA, CASTING_ALPHA = 0.05, 0.5
"""The least alpha at which a surface shows in depth and ids, and at which it casts a shadow."""

STROKE_LIFT = 3.0
"""In colour, strokes come this many of their radii toward the eye, to stay clear of the surface that they lie on."""

DRAW = np.dtype([(name, np.int32) for name in ("node", "batch", "id", "flags", "maps")] + [("width", np.float32)])
"""`node` is a row of a snapshot's matrices. `batch` and `maps` index those of `Parts`; `maps` is -1 for none."""

LOOK = 12
"""The floats in a row of `Parts.looks`: the arguments of `look`, in order, and a spare."""


def look(
    color: Color,
    alpha: float = 1.0,
    metallic: float = 0.0,
    roughness: float = 1.0,
    glossy: bool = True,
    lit: bool = True,
    emissive: Color = BLACK,
) -> bytes:
    """A surface's constants, in linear light."""
    return struct.pack(f"{LOOK}f", *color[:3], alpha, metallic, roughness, glossy, lit, *emissive, 0)


class Maps(NamedTuple):
    """What varies across a draw's surface, and multiplies its look."""

    textures: tuple[Texture | None, ...]
    """Colour, metallic-roughness, normal, emissive and occlusion. The batch has the UV set that each one names."""
    uv_sets: int
    vertex_colors: bool
    opacity: float | None
    """Multiplies the alpha of the colour texture and of the vertex colours. None ignores both."""
    cutoff: float | None = None
    """Turns alpha into 1 from here up, and 0 below."""
    normal_scale: float = 1.0
    occlusion_strength: float = 1.0


class Draw(NamedTuple):
    """One row, before it has its place in the tables."""

    batch: Batch
    flags: int
    look: bytes
    maps: Maps | None = None
    width: float = 0.0


@dataclass(frozen=True, eq=False)
class Parts:
    draws: np.ndarray
    """(D,) of `DRAW`."""
    looks: np.ndarray
    """(D, LOOK) float32."""
    batches: tuple[Batch, ...]
    maps: tuple[Maps, ...]

    @staticmethod
    def of(rows: Sequence[Draw], nodes: np.ndarray, ids: np.ndarray) -> "Parts":
        each_batch, flags, looks, each_maps, widths = zip(*rows, strict=True) if rows else [()] * len(Draw._fields)
        batches = {batch: number for number, batch in enumerate(dict.fromkeys(each_batch))}
        maps = {maps: number for number, maps in enumerate(dict.fromkeys((None, *each_maps)), -1)}
        draws = np.empty(len(rows), DRAW)
        draws["node"], draws["id"], draws["flags"], draws["width"] = nodes, ids, flags, widths
        draws["batch"], draws["maps"] = list(map(batches.get, each_batch)), list(map(maps.get, each_maps))
        table = np.frombuffer(b"".join(looks), np.float32).reshape(-1, LOOK)
        return Parts(draws, table, tuple(batches), tuple(filter(None, maps)))

    @cached_property
    def boxes(self) -> np.ndarray:
        """(D, 4, 4): the matrices that take the cube from -1 to 1 onto each draw's bounds, in its node's frame."""
        bounds = np.array([batch.bounds for batch in self.batches]).reshape(-1, 2, 3)
        boxes = np.tile(np.eye(4), (len(bounds), 1, 1))
        boxes[:, (0, 1, 2), (0, 1, 2)] = (bounds[:, 1] - bounds[:, 0]) / 2
        boxes[:, :3, 3] = (bounds[:, 1] + bounds[:, 0]) / 2
        return boxes[self.draws["batch"]]

    def having(self, flag: int) -> np.ndarray:
        """Which draws have a flag."""
        return self.draws["flags"] & flag != 0
