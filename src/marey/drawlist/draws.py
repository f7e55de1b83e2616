"""What there is to draw, as tables with a row for each draw. They outlast any change of pose."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from marey.drawlist.geometry import BufferGeometry
from marey.drawlist.tables import Table
from marey.scene.color import BLACK, Color
from marey.scene.material import Extensions
from marey.scene.texture import Texture

# A draw's flags. The first three name the passes that it takes part in.
COLOR_PASS = 1
SENSOR_PASS = 2
SHADOW_PASS = 4
DOUBLE_SIDED = 8
FLAT = 16
"""Lit by its faces' own normals."""
STROKE = 32
"""Segments or points, `width` pixels across."""
HOLD_OUT = 64
"""Hides what is behind it, and shows the background."""
TRANSPARENT = 128
"""Its alpha is under 1 somewhere."""
VARYING_ALPHA = 256
"""Its alpha varies, so that even sensors and shadows must look it up."""
EXTENDED = 512
"""Its material has glTF's extensions."""
TRANSMISSIVE = 1024
"""Glass. It is also `TRANSPARENT`, whatever its alpha."""
SHEER_PASS = 2048
"""In place of `SHADOW_PASS`: each of its faces stops some light, and lets the rest through."""
OCCLUSION_PASS = 4096
"""It keeps ambient light from what is near it."""

SENSOR_ALPHA, SHADOW_ALPHA = 0.05, 0.5
"""The least alpha at which a surface shows in depth and ids, and at which it keeps ambient light off."""

COPLANAR = 8e-6
"""Surfaces whose depths differ by less than this share lie in one plane. A see-through one then shows over an opaque
one, and over a see-through one that is earlier in the scene."""
DARK = 1 / 8192
"""Once the layers in front let less light than this through, all that is behind them is under half a level."""

STROKE_LIFT = 3.0
"""In colour, strokes come this many of their radii toward the eye, to stay clear of the surface that they lie on."""

DRAW = np.dtype([(name, np.int32) for name in ("node", "geometry", "id", "flags", "maps")] + [("width", np.float32)])
"""`node` is a row of a snapshot's matrices. `geometry` and `maps` index those of `DrawList`; `maps` is -1 for none."""

MATERIAL_SIZE = 12
"""The floats in a row of `DrawList.materials`: the arguments of `pack_material`, in order."""
CLARITY = 11
"""The place in a row of the share of a light that gets through the surface where its alpha is 1."""


def pack_material(
    color: Color,
    alpha: float = 1.0,
    metallic: float = 0.0,
    roughness: float = 1.0,
    glossy: bool = True,
    lit: bool = True,
    emissive: Color = BLACK,
    clarity: float = 0.0,
) -> bytes:
    """A surface's constants, in linear light."""
    return struct.pack(f"{MATERIAL_SIZE}f", *color[:3], alpha, metallic, roughness, glossy, lit, *emissive, clarity)


EXTENSION_SIZE = 16
"""The floats in a row of `DrawList.extensions`: the fields of `Extensions`, in order."""


def pack_extensions(extensions: Extensions) -> bytes:
    f0, specular, sheen, *others, absorption, thickness = extensions
    return struct.pack(f"{EXTENSION_SIZE}f", *f0, specular, *sheen, *others, *absorption, thickness)


NO_EXTENSIONS = pack_extensions(Extensions((0.04, 0.04, 0.04), 1, BLACK, 0, 0, 0, 0, 1.5, BLACK, 0))
"""The row that changes nothing."""
MATTE = pack_extensions(Extensions(BLACK, 0, BLACK, 0, 0, 0, 0, 1.5, BLACK, 0))


class MaterialMaps(NamedTuple):
    """What varies across a draw's surface, and multiplies its material."""

    textures: tuple[Texture | None, ...]
    """As `FrozenMaterial.textures`, with factors moved from alpha to red. The geometry has each one's UV set."""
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

    geometry: BufferGeometry
    flags: int
    material: bytes
    maps: MaterialMaps | None = None
    width: float = 0.0
    extensions: bytes = NO_EXTENSIONS


@dataclass(frozen=True, eq=False)
class DrawList:
    draws: np.ndarray
    """(D,) of `DRAW`."""
    materials: np.ndarray
    """(D, MATERIAL_SIZE) float32."""
    geometries: Table[BufferGeometry]
    maps: Table[MaterialMaps]
    extensions: np.ndarray = field(default_factory=lambda: np.empty((0, EXTENSION_SIZE), np.float32))
    """(D, EXTENSION_SIZE) float32, or empty if no draw is `EXTENDED`."""

    @staticmethod
    def of(
        draws: np.ndarray,
        materials: np.ndarray,
        geometries: Iterable[BufferGeometry],
        maps: Iterable[MaterialMaps] = (),
    ) -> "DrawList":
        """From arrays, with no nodes behind them. For other draws of the same geometries, use `dataclasses.replace`."""
        return DrawList(draws, materials, Table(geometries), Table(maps))

    @property
    def bounds(self) -> np.ndarray:
        """(G, 2, 3): those of each geometry."""
        return self.geometries.column(_bounds)

    @property
    def sizes(self) -> np.ndarray:
        """(G,): how many primitives each geometry has."""
        return self.geometries.column(_sizes)

    @cached_property
    def boxes(self) -> np.ndarray:
        """(D, 4, 4): the matrices that take the cube from -1 to 1 onto each draw's bounds, in its node's frame."""
        return self.geometries.column(_boxes).take(self.draws["geometry"], axis=0)

    @cached_property
    def primitive_count(self) -> int:
        return int(self.sizes.take(self.draws["geometry"]).sum())

    def only(self, kept: np.ndarray) -> "DrawList":
        """The draws that a mask or some rows choose."""
        extensions = self.extensions[kept] if len(self.extensions) else self.extensions
        return replace(self, draws=self.draws[kept], materials=self.materials[kept], extensions=extensions)

    @cached_property
    def flags(self) -> int:
        """Those that any draw has."""
        return int(np.bitwise_or.reduce(self.draws["flags"]))

    def having(self, flag: int) -> np.ndarray:
        """Which draws have a flag."""
        return self.draws["flags"] & flag != 0


def _bounds(geometries: Sequence[BufferGeometry]) -> np.ndarray:
    return np.array([geometry.bounds for geometry in geometries]).reshape(-1, 2, 3)


def _sizes(geometries: Sequence[BufferGeometry]) -> np.ndarray:
    return np.array([len(geometry.connectivity.indices) for geometry in geometries], np.int64)


def _boxes(geometries: Sequence[BufferGeometry]) -> np.ndarray:
    boxes, (lows, highs) = np.zeros((len(geometries), 4, 4)), _bounds(geometries).swapaxes(0, 1)
    boxes[:, (0, 1, 2), (0, 1, 2)], boxes[:, :3, 3], boxes[:, 3, 3] = (highs - lows) / 2, (highs + lows) / 2, 1
    return boxes
