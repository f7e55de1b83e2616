"""Aids to the eye. They show in colour only: never in depth, ids, picks or bounds."""

import math
from functools import cached_property
from typing import Any, NamedTuple, Unpack

from numpy.typing import ArrayLike

from marey.maths.arrays import as_finite
from marey.scene.color import INK, Color, ColorLike, as_color, as_rgba
from marey.scene.drawable import Placement
from marey.scene.edits import Setting, one_of, optional, pixels, positive
from marey.scene.node import Node
from marey.scene.strokes import Lines

ACCENT = (0.93, 0.42, 0.13)
AXIS_COLORS = ((0.89, 0.2, 0.2), (0.25, 0.7, 0.2), (0.2, 0.4, 0.92))
CORNERS = ("top-left", "top", "top-right", "bottom-left", "bottom", "bottom-right")


class Floor(Node):
    """A chequered floor in this node's XY plane, with squares of side `tile`, that fades away at `radius`.

    It takes shadows and hides nothing.
    """

    _helper = True
    tile = Setting(positive)
    radius = Setting(positive)
    color = Setting(as_color)

    def __init__(
        self,
        tile: float = 0.5,
        radius: float = 6.0,
        color: ColorLike = (0.84, 0.85, 0.87),
        **placement: Unpack[Placement],
    ) -> None:
        super().__init__(**placement)
        self.tile, self.radius, self.color = tile, radius, color

    @classmethod
    def under(cls, bounds: ArrayLike) -> "Floor":
        """A floor that touches the bottom of a (2, 3) box, with round-sized squares that line up with the origin."""
        low, high = as_finite(bounds, "bounds", (2, 3)).tolist()
        size = math.dist(low, high) or 1.0
        # The squares take their scale from the height, so that they stay small under a long walk.
        tile = _round_below(max(high[2] - low[2], size / 8) / 2.5)
        x, y = (2 * tile * round((low[axis] + high[axis]) / (4 * tile)) for axis in (0, 1))
        return cls(tile, 2.5 * size, position=(x, y, low[2]))


class Trail(Lines):
    """A path through `points` (N, 3)."""

    _helper = True

    def __init__(
        self, points: ArrayLike = (), *, color: ColorLike = ACCENT, width: float = 2.5, **placement: Unpack[Placement]
    ) -> None:
        super().__init__(points, color=color, width=width, **placement)


class Lettering(NamedTuple):
    """A frozen snapshot of a label or a caption. Colours are sRGB with alpha."""

    text: str
    color: Color
    background: Color | None
    size: float | None
    corner: str | None
    """None for a label."""


class Text(Node):
    """The base of `Label` and `Caption`, which are written over the finished picture.

    `size` is the font's height in pixels; None suits it to the picture. `background` is the colour of a plate behind the
    text, or None. Every argument is also an assignable attribute.
    """

    _helper = True
    text = Setting(lambda value, _: str(value), "lettering")
    color = Setting(as_rgba, "lettering")
    background = Setting(optional(as_rgba), "lettering")
    size = Setting(optional(pixels), "lettering")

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
    def lettering(self) -> Lettering:
        """A frozen snapshot, which is the same object until the next edit."""
        return Lettering(self.text, self.color, self.background, self.size, getattr(self, "corner", None))


class Label(Text):
    """Text just above this node's place in the picture. Add it to the node that it names."""


class Caption(Text):
    """Text in one of the picture's `CORNERS`."""

    corner = Setting(one_of(*CORNERS), "lettering")

    def __init__(self, text: str, corner: str = "top-left", **options: Any) -> None:
        super().__init__(text, **options)
        self.corner = corner


def _round_below(length: float) -> float:
    """The greatest of 1, 2, 5, 10, 20... and of 0.5, 0.2, 0.1... that is at most `length`."""
    decade = 10.0 ** math.floor(math.log10(length))
    return decade * (5 if length >= 5 * decade else 2 if length >= 2 * decade else 1)
