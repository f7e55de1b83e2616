"""Aids to the eye. They show in colour only: never in depth, ids, picks or bounds."""

import math
from collections.abc import Mapping
from functools import cache, cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Unpack

from marey import limits
from marey.keywords import spell_checked
from marey.maths.arrays import Floats, Size, as_finite, as_points, as_vector
from marey.maths.quaternion import Quaternion
from marey.scene.cameras.camera import Camera
from marey.scene.color import INK, Color, ColorLike, as_opaque, as_rgba
from marey.scene.drawable import Placement
from marey.scene.edits import Setting, between, one_of, optional, pixels, positive
from marey.scene.geometry import primitives
from marey.scene.geometry.geometry import Geometry
from marey.scene.graph.node import Node
from marey.scene.material import Material
from marey.scene.mesh import Mesh
from marey.scene.strokes import Lines

ACCENT = (0.93, 0.42, 0.13)
AXIS_COLORS = ((0.89, 0.2, 0.2), (0.25, 0.7, 0.2), (0.2, 0.4, 0.92))
CORNERS = ("top-left", "top", "top-right", "bottom-left", "bottom", "bottom-right")
FLOOR_STYLES = ("chequered", "plain", "shadow")

_TRAIL_POINTS = 1000
_point_count = between(2, limits.VERTICES, "2 points or more")


class Floor(Node):
    """A floor in this node's XY plane, that takes shadows, hides nothing and fades away at `radius`.

    `style` is "chequered", with squares of side `tile`; "plain"; or "shadow", which shows only the shadows that fall
    on it, over any background. With no `color`, it is a shade apart from the background.
    """

    _helper = True
    tile = Setting(positive)
    radius = Setting(positive)
    color = Setting(optional(as_opaque))
    style = Setting(one_of(*FLOOR_STYLES))
    _refused: ClassVar[Mapping[str, str]] = {
        "size": "assign radius or tile",
        "height": "assign position",
        "opacity": "a floor fades only with distance, up to radius",
    }

    @spell_checked
    def __init__(
        self,
        tile: float = 0.5,
        radius: float = 6.0,
        color: ColorLike | None = None,
        *,
        style: str = "chequered",
        **placement: Unpack[Placement],
    ) -> None:
        super().__init__(**placement)
        self.tile, self.radius, self.color, self.style = tile, radius, color, style

    @classmethod
    def under(cls, bounds: ArrayLike, *, style: str = "chequered") -> "Floor":
        """A floor that touches the bottom of a (2, 3) box, with round-sized squares that line up with the origin."""
        tile, radius, position = floor_under(as_finite(bounds, "bounds", (2, 3)))
        return cls(float(tile), float(radius), style=style, position=position)


class Grid(Lines):
    """Lines `step` apart in this node's XY plane, from its origin, over a square of side `size` or just more."""

    _helper = True

    @spell_checked
    def __init__(
        self,
        size: float = 4.0,
        step: float | None = None,
        *,
        color: ColorLike = (0.42, 0.46, 0.53),
        width: float = 1.0,
        **placement: Unpack[Placement],
    ) -> None:
        size = positive(size, "size")
        step = _round_below(size / 8) if step is None else positive(step, "step")
        limits.check("grid lines", 2 * size / step, limits.NODES)
        count = max(1, math.ceil(round(size / (2 * step), 6)))
        across, along = np.meshgrid(step * np.arange(-count, count + 1), (-step * count, step * count), indexing="ij")
        ends = np.stack([across, along, np.zeros_like(along)], axis=-1).reshape(-1, 3)
        super().__init__(*_pairs(np.vstack([ends, ends[:, [1, 0, 2]]])), color=color, width=width, **placement)


class Axes(Lines):
    """This node's X, Y and Z in red, green and blue, each `size` long. Add it to any node to see that node's frame."""

    _helper = True

    def __init__(self, size: float = 0.25, *, width: float = 3.0, **placement: Unpack[Placement]) -> None:
        ends = np.kron(np.eye(3), [[0], [positive(size, "size")]])
        super().__init__(*_pairs(ends), colors=np.repeat(AXIS_COLORS, 2, axis=0), width=width, **placement)


class Frustum(Lines):
    """What `camera` sees up to `depth`, with a triangle on the picture's top edge. `size` is the picture's.

    It stands where the camera is now, so add it to the scene. `set_parent(camera)` makes it move with the camera.
    """

    _helper = True

    def __init__(
        self,
        camera: Camera,
        depth: float = 0.3,
        *,
        size: Size | None = None,
        color: ColorLike = INK,
        width: float = 1.5,
        name: str | None = None,
    ) -> None:
        intrinsics = camera.intrinsics((camera.size or (16, 9)) if size is None else size)
        # A lens bends the picture's edges, so each takes several steps. Its outer pixels may have no ray at all.
        steps = 1 if intrinsics.lens is None else 16
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * intrinsics.size - 0.5
        border = np.linspace(corners[:-1], corners[1:], steps, endpoint=False, axis=1).reshape(-1, 2)
        base = np.outer((0.35, 0.5, 0.65), corners[1] - corners[0]) + corners[0]
        points = intrinsics.unproject(np.vstack([border, base]), positive(depth, "depth"))
        if intrinsics.lens is not None and intrinsics.lens.fisheye:  # On a plane, its corners would be far out.
            points *= depth / np.linalg.norm(points, axis=1, keepdims=True)
        rim, tab = points[:-3], points[-3:]
        back = rim[::steps] * ((1, 1, 0) if intrinsics.orthographic else 0)
        tab[1, 1] -= 0.6 * math.dist(tab[0], tab[2])
        lines = [(rim, np.roll(rim, -1, 0)), (rim[::steps], back), (tab[:-1], tab[1:])]
        if intrinsics.orthographic:
            lines.append((back, np.roll(back, -1, 0)))
        ends = np.concatenate([np.stack(line, axis=1) for line in lines])
        ends = ends[np.isfinite(ends).all(axis=(1, 2))].reshape(-1, 3)
        super().__init__(*_pairs(ends), color=color, width=width, name=name)
        self.matrix = np.linalg.inv(camera.camera_from_world)


class Trail(Lines):
    """A path through `points` (N, 3), which can grow. It keeps the latest `length` points.

    By default that is 1,000, or the most that were given at once. So a frame costs the same however long a video runs.
    With `fade`, it runs from clear at its oldest point to solid at its newest.
    """

    _helper = True
    _refused: ClassVar[Mapping[str, str]] = {
        "points": "call append(...), or assign positions",
    }

    @spell_checked
    def __init__(
        self,
        points: ArrayLike = (),
        *,
        color: ColorLike = ACCENT,
        width: float = 2.5,
        length: int | None = None,
        fade: bool = False,
        **placement: Unpack[Placement],
    ) -> None:
        super().__init__((), color=color, width=width, **placement)
        self._length = None if length is None else int(_point_count(length, "length"))
        self._fade = fade
        self.append(points)

    def append(self, points: ArrayLike | Node) -> None:
        """Add one point or several, or the place where a node now is."""
        if isinstance(points, Node):
            points = self.to_local(points.world_position)
        points = as_points(points).reshape(-1, 3)
        kept = self._length or max(_TRAIL_POINTS, len(points), len(self.positions))
        path = np.concatenate([self.positions, points])[-kept:]
        if len(path) == len(self.positions):  # its colours and segments stay
            self.positions = path
        else:
            self.replace(path, np.linspace((1, 1, 1, 0), 1, len(path)) if self._fade else None)


class Arrow(Node):
    """A solid arrow from `start` to `end` in its parent's frame. Its `radius` follows its length unless given."""

    _helper = True
    _refused: ClassVar[Mapping[str, str]] = {
        "start end": "call span(start, end)",
    }

    @spell_checked
    def __init__(
        self,
        start: ArrayLike = (0, 0, 0),
        end: ArrayLike = (1, 0, 0),
        *,
        color: ColorLike = ACCENT,
        radius: float | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self._radius = None if radius is None else positive(radius, "radius")
        self._material = Material(color=color)
        self.add(*(Mesh(part, self._material) for part in _arrow_parts()))
        self.span(start, end)

    @property
    def material(self) -> Material:
        """That of the shaft and the head. Edit it to change the arrow's look."""
        return self._material

    @property
    def color(self) -> ColorLike:
        """That of `material`."""
        return self._material.color

    @color.setter
    def color(self, color: ColorLike) -> None:
        self._material.color = color

    @property
    def opacity(self) -> float:
        """That of `material`."""
        return self._material.opacity

    @opacity.setter
    def opacity(self, opacity: float) -> None:
        self._material.opacity = opacity

    def span(self, start: ArrayLike, end: ArrayLike) -> None:
        """Move both ends. This changes poses only, so it is cheap to do every frame."""
        start = as_vector(start, "start")
        reach = as_vector(end, "end") - start
        length = math.hypot(*reach)
        self.position = start
        if length:
            self.rotation = Quaternion.between((0, 0, 1), reach)
        radius = min(self._radius or length / 45, length / 12)
        tip = 7 * radius
        shaft, head = self.children[:2]
        shaft.position, shaft.scale = (0, 0, (length - tip) / 2), (radius, radius, length - tip)
        head.position, head.scale = (0, 0, length - tip / 2), (2.6 * radius, 2.6 * radius, tip)


class FrozenText(NamedTuple):
    """A frozen snapshot of a label or a caption. Colours are sRGB with alpha."""

    text: str
    color: Color
    background: Color | None
    size: float | None
    corner: str | None
    """None for a label."""


class Text(Node):
    """The base of `Label` and `Caption`, which are written over the finished picture."""

    _helper = True
    text = Setting(lambda value, _: str(value), "frozen")
    color = Setting(as_rgba, "frozen")
    background = Setting(optional(as_rgba), "frozen")
    size = Setting(optional(pixels), "frozen")
    _refused: ClassVar[Mapping[str, str]] = {
        "opacity": "assign a color and a background with alpha",
        "font_size fontsize": "assign size",
        "corner": "only a Caption has one",
    }

    @spell_checked
    def __init__(
        self,
        text: str,
        *,
        color: ColorLike = INK,
        background: ColorLike | None = (1, 1, 1, 0.8),
        size: float | None = None,
        **placement: Unpack[Placement],
    ) -> None:
        super().__init__(**placement)
        self.text, self.color, self.background, self.size = text, color, background, size

    @cached_property
    def frozen(self) -> FrozenText:
        """A frozen snapshot, which is the same object until the next edit."""
        return FrozenText(self.text, self.color, self.background, self.size, getattr(self, "corner", None))


class Label(Text):
    """Text just above this node's place in the picture. Add it to the node that it names.

    `size` is the font's height in pixels; None suits it to the picture. `background` is the colour of a plate behind
    the text, or None.
    """


class Caption(Text):
    """Text in a `corner`: top-left, top, top-right, bottom-left, bottom or bottom-right. `options` are a `Label`'s."""

    corner = Setting(one_of(*CORNERS), "frozen")

    def __init__(self, text: str, corner: str = "top-left", **options: Any) -> None:
        super().__init__(text, **options)
        self.corner = corner


def floor_under(bounds: Floats) -> tuple[Floats, Floats, Floats]:
    """The tile, radius and position of the default floor under each of some boxes (..., 2, 3)."""
    if (reach := abs(bounds).max()) > 1e37:
        raise ValueError(f"the subject reaches {reach:.3g} from the origin, which is too far to draw")
    low, high = bounds[..., 0, :], bounds[..., 1, :]
    size = np.sqrt(np.square(high - low).sum(axis=-1))
    size += size == 0
    # The squares take their scale from the height, so that they stay small under a long walk.
    tile = _round_below(np.maximum(high[..., 2] - low[..., 2], size / 8) / 2.5)
    position = 2 * tile[..., None] * np.rint((low + high) / (4 * tile[..., None]))
    position[..., 2] = low[..., 2]
    return tile, 2.5 * size, position


def _round_below(length: Any) -> Any:
    """The greatest of 1, 2, 5, 10, 20... and of 0.5, 0.2, 0.1... that is at most `length`."""
    decade = 10.0 ** np.floor(np.log10(length))
    return decade * (1 + (length >= 2 * decade) + 3 * (length >= 5 * decade))


def _pairs(ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positions and segments for lines whose ends come two by two."""
    return ends, np.arange(len(ends)).reshape(-1, 2)


@cache
def _arrow_parts() -> tuple[Geometry, Geometry]:
    return primitives.cylinder(1, 1, segments=24), primitives.cone(1, 1, segments=24)
