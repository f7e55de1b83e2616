"""The seam: all that a back end is told about a scene, and what it must give back. It never sees a node."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple, Protocol

import numpy as np

from marey.drawlist.draws import SENSOR_PASS, TRANSMISSIVE, DrawList
from marey.drawlist.lighting import Lighting
from marey.drawlist.view import View
from marey.maths.arrays import Floats
from marey.scene.background import Background, Gradient
from marey.scene.color import Color, linear_rgb
from marey.scene.helpers import Floor, FrozenText, floor_under

OUTPUTS = {
    "color": (np.uint8, (3,)),
    "linear": (np.float32, (3,)),
    "depth": (np.float32, ()),
    "ids": (np.int32, ()),
    "normals": (np.float32, (3,)),
    "faces": (np.int32, ()),
    "barycentrics": (np.float32, (3,)),
}
"""Each output's type, and its shape for one pixel. Where nothing is, faces are -1 and the other sensors are 0."""
COLOR_OUTPUTS = "color", "linear"
"""The others are the sensors. Linear is the light after a `Tone`'s gain and before its curve, over the background."""

_SIXTEENTHS = {
    1: [(0, 0)],
    4: [(-2, -6), (6, -2), (-6, 2), (2, 6)],
    8: [(1, -3), (-1, 3), (5, 1), (-3, -5), (-5, 5), (-7, -1), (3, 7), (7, -7)],
}
SAMPLE_PATTERNS = {count: np.array(pattern) / 16 for count, pattern in _SIXTEENTHS.items()}
"""Where samples lie, from a pixel's centre: the standard patterns of Vulkan and Direct3D."""

CHEQUER_CONTRAST = 0.05
GREY_FLOOR = linear_rgb((0.68, 0.68, 0.68))
"""Where there is no background's colour to match. In a photo, even a shadow floor's colour tints the subject."""
_IDENTITY = np.eye(3)
CUBE = np.array([(*corner, 1.0) for corner in product((-1, 1), repeat=3)])


class FloorPlane(NamedTuple):
    """A helper floor: a plane behind everything else, which is lit and shadowed like a matte surface."""

    world_from_squares: Any
    """A 4x4 matrix, row by row, or (N, 16) for N poses. The floor is its XY plane, with a square to each unit."""
    radius: Any
    """In squares. The floor's alpha is (1 - (distance / radius)^2)^3."""
    color: Color
    """Linear. The squares are lighter and darker than this by `contrast`."""
    style: str = "chequered"
    """A "shadow" floor is black, and its alpha is also multiplied by the share of its light that is lost."""

    @staticmethod
    def of(floor: Floor, world_matrix: Floats, background: Background) -> "FloorPlane":
        matrix = world_matrix * (floor.tile, floor.tile, 1, 1)
        color = _default_color(background) if floor.color is None else linear_rgb(floor.color)
        return FloorPlane(tuple(matrix.ravel().tolist()), max(floor.radius / floor.tile, 1e-15), color, floor.style)

    @staticmethod
    def under(bounds: Floats, background: Background, height: float | None) -> "FloorPlane":
        """`Floor.under` each of some boxes (..., 2, 3), and then moved to `height` if there is one."""
        tile, radius, position = floor_under(bounds)
        matrix = np.zeros((*tile.shape, 16))
        matrix[..., 0] = matrix[..., 5] = tile
        matrix[..., 10] = matrix[..., 15] = 1
        matrix[..., 3:12:4] = position
        if height is not None:
            matrix[..., 11] = height
        return FloorPlane(matrix, radius / tile, _default_color(background))

    @property
    def contrast(self) -> float:
        return CHEQUER_CONTRAST * (self.style == "chequered")

    def squares_from_pixels(self, view: View) -> Floats | None:
        """(..., 4, 3): u / w, v / w, 1 / w and nearness at a pinhole pixel (x, y, 1).

        They are 0 for a view that does not see the floor from above, and None if no view does.
        """
        flat = np.asarray(self.world_from_squares)
        screen_from_squares = (view.screen_from_world @ flat.reshape(*flat.shape[:-1], 4, 4))[..., (0, 1, 3)]
        depth = screen_from_squares[..., 2:, :].copy()
        if view.intrinsics.orthographic:
            screen_from_squares[..., 2, :] = 0, 0, 1
        edge_on = 1e-9 * np.square(screen_from_squares[..., :2, :2]).sum((-1, -2)) * abs(screen_from_squares[..., 2, 2])
        seen = (np.linalg.det(screen_from_squares) < -edge_on)[..., None, None]
        if not seen.any():
            return None
        inverse = np.linalg.inv(np.where(seen, screen_from_squares, _IDENTITY)) * seen
        return np.concatenate([inverse, -depth @ inverse if view.intrinsics.orthographic else inverse[..., 2:, :]], -2)

    @property
    def normal(self) -> Floats:
        return np.asarray(self.world_from_squares)[..., 2:12:4]


def _default_color(background: Background) -> Color:
    return _floor_color(background.bottom) if isinstance(background, Gradient) and background.bottom[3] else GREY_FLOOR


@lru_cache(16)
def _floor_color(backdrop: Color) -> Color:
    """A little darker than a light backdrop, and a little lighter than a dark one."""
    return linear_rgb(tuple(0.2 + 0.7 * channel for channel in backdrop[:3]))


class Tone(NamedTuple):
    """How light becomes a picture. A plain background or a photograph is left as it is."""

    gain: float = 1.0
    neutral: bool = False
    """Whether Khronos's PBR Neutral curve follows the gain. If not, light past white is cut off."""


AS_IT_IS = Tone()


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A scene at one instant. From frame to frame, all but `matrices` are the same objects until they are edited."""

    draw_list: DrawList
    matrices: Floats
    """(nodes, 4, 4): the world matrices of the nodes that draws and texts name. N poses add a leading axis."""
    lighting: Lighting
    background: Background
    floor: FloorPlane | None
    texts: tuple[tuple[FrozenText, int], ...]
    """Labels and captions, each with its row of `matrices`."""
    wants_floor: bool
    """Whether it wants a helper floor: it is not a `Scene`, has no floor, and has a background to stand before."""
    tone: Tone = AS_IT_IS

    @property
    def is_rich(self) -> bool:
        """Whether it has an environment, or a material with extensions."""
        return self.lighting.environment is not None or len(self.draw_list.extensions) > 0

    def boxes(self, flag: int = SENSOR_PASS) -> Floats:
        """(..., D, 4, 4): the matrices that take `CUBE` onto a world box around each draw that has `flag`."""
        chosen = self.draw_list.having(flag)
        return self.matrices.take(self.draw_list.draws["node"][chosen], -3) @ self.draw_list.boxes[chosen]

    def extensions_in_world(self) -> np.ndarray:
        """`DrawList.extensions`, with each thickness scaled as its node is in the first pose."""
        extensions, glass = self.draw_list.extensions.copy(), self.draw_list.having(TRANSMISSIVE)
        if glass.any():
            matrices = self.matrices.reshape(-1, *self.matrices.shape[-3:])[0, self.draw_list.draws["node"][glass]]
            extensions[glass, -1] *= np.cbrt(abs(np.linalg.det(matrices)))
        return extensions

    def corners(self, flag: int = SENSOR_PASS) -> Floats:
        """(8 D, 3): world points whose hull holds all that is drawn, apart from helpers."""
        return corners_of(self.boxes(flag)[:, :3])


def corners_of(boxes: Floats) -> Floats:
    """The corners (8 N, 3) of (N, 3, 4) boxes."""
    return (CUBE @ boxes.transpose(0, 2, 1)).reshape(-1, 3)


def spans_of(boxes: Floats) -> tuple[Floats, Floats]:
    """The lowest and highest coordinates (..., rows) of each of (..., rows, 4) boxes."""
    centres, halves = boxes[..., 3], abs(boxes[..., :3]).sum(axis=-1)
    return centres - halves, centres + halves


class Backend(Protocol):
    """One thread at a time uses a back end. One whose `draw` has raised is not used again."""

    name: str
    draws_stacks: bool
    """Whether `draw` takes N views at once, of one pose or of N, and gives arrays with that leading axis."""

    def draw(
        self, snapshot: Snapshot, view: View, outputs: Collection[str], *, samples: int, shadows: bool
    ) -> dict[str, np.ndarray]:
        """New arrays for some of `OUTPUTS`. With "color" comes "alpha", unless the background is opaque."""
        ...
