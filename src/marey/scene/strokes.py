"""Lines and points, whose width is in pixels at any distance. Light does not fall on them."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Unpack

from marey.keywords import spell_checked
from marey.maths.arrays import frozen
from marey.scene.color import INK, WHITE, Color, ColorLike, alpha_of, as_color, linear_colors, linear_rgb, srgb_colors
from marey.scene.drawable import Drawable, Placement
from marey.scene.edits import fraction, note_edit, pixels
from marey.scene.geometry.buffers import Bounds, Float32s, Frozen, Indices, Positions, as_indices, as_positions


@dataclasses.dataclass(frozen=True, eq=False)
class FrozenStroke(Frozen):
    """A snapshot of lines or points. Its arrays are checked, read-only and C-contiguous."""

    positions: Positions
    segments: Indices | None
    """(S, 2) vertex indices, or None for points."""
    colors: Float32s | None
    """(V, 4) linear rgba, which multiplies `color`."""
    color: Color
    """Linear rgba."""
    width: float
    bounds: Bounds


class Stroke(Drawable):
    """The base of `Lines` and `Points`. Every property can be assigned."""

    _opacity = 1.0
    _refused: ClassVar[Mapping[str, str]] = {
        "vertices points": "assign positions",
        "size width line_width linewidth point_size thickness": "Lines have a width and Points a size, in pixels",
        "geometry material style": "only a Mesh has that: assign positions, color or colors",
    }

    def __init__(
        self, positions: ArrayLike, color: ColorLike | None, colors: ArrayLike | None, **placement: Unpack[Placement]
    ) -> None:
        super().__init__(**placement)
        vertices, bounds = as_positions(positions)
        self._frozen = FrozenStroke(vertices, None, None, WHITE, 1.0, bounds)
        self.color = color
        self.colors = colors

    @property
    def frozen(self) -> FrozenStroke:
        """A frozen snapshot, which is the same object until the next edit."""
        return self._frozen

    @property
    def positions(self) -> Positions:
        """(V, 3). Their number may change, unless `colors` or given segments depend on it."""
        return self._frozen.positions

    @positions.setter
    def positions(self, value: ArrayLike) -> None:
        positions, bounds = as_positions(value)
        if self._frozen.colors is not None and len(positions) != len(self.positions):
            raise ValueError(
                f"there are {len(self.positions):,} colors, so {len(positions):,} positions do not fit: "
                "use replace(positions, colors)"
            )
        self._edit(positions=positions, bounds=bounds, segments=self._segments_for(len(positions)))

    @property
    def color(self) -> Color:
        """sRGB. Unless it is set, it is dark grey, or white beside `colors`, which it multiplies."""
        return self._color or (INK if self._frozen.colors is None else WHITE)

    @color.setter
    def color(self, value: ColorLike | None) -> None:
        self._color = None if value is None else as_color(value)
        self._edit(color=(*linear_rgb(self.color), alpha_of(self.color) * self._opacity))

    @property
    def opacity(self) -> float:
        """From 0 to 1. It multiplies the alpha of `color` and `colors`."""
        return self._opacity

    @opacity.setter
    def opacity(self, opacity: float) -> None:
        self._opacity = fraction(opacity, "opacity")
        self.color = self._color

    @property
    def colors(self) -> Float32s | None:
        """(V, 4) sRGB and alpha for each vertex, or None."""
        linear = self._frozen.colors
        return None if linear is None else frozen(srgb_colors(linear))

    @colors.setter
    def colors(self, value: ArrayLike | None) -> None:
        self._edit(colors=None if value is None else frozen(linear_colors(value, len(self.positions))))
        self.color = self._color

    def replace(self, positions: ArrayLike, colors: ArrayLike | None = None) -> None:
        """Swap in any number of new vertices, with their colours."""
        vertices, bounds = as_positions(positions)
        linear = None if colors is None else frozen(linear_colors(colors, len(vertices)))
        self._edit(positions=vertices, bounds=bounds, colors=linear, segments=self._segments_for(len(vertices)))
        self.color = self._color

    def _segments_for(self, count: int) -> Indices | None:
        return None

    def _edit(self, **changes: object) -> None:
        self._frozen = dataclasses.replace(self._frozen, **changes)  # type: ignore[arg-type]
        note_edit(self)

    def _paint(self, name: str, value: Any) -> None:
        setattr(self, name, value)

    def _vertices(self) -> Positions:
        return self._frozen.positions


class Points(Stroke):
    """A round dot, `size` pixels across, at each of `positions` (V, 3). `colors` gives each its own, in sRGB."""

    @spell_checked
    def __init__(
        self,
        positions: ArrayLike,
        *,
        color: ColorLike | None = None,
        colors: ArrayLike | None = None,
        size: float = 3.0,
        **placement: Unpack[Placement],
    ) -> None:
        super().__init__(positions, color, colors, **placement)
        self.size = size

    @property
    def size(self) -> float:
        return self._frozen.width

    @size.setter
    def size(self, size: float) -> None:
        self._edit(width=pixels(size, "size"))


class Lines(Stroke):
    """Lines `width` pixels wide: between the pairs of indices in `segments` (S, 2), or else through all `positions`.

    `colors` has an sRGB colour for each vertex, and blends along each segment.
    """

    @spell_checked
    def __init__(
        self,
        positions: ArrayLike,
        segments: ArrayLike | None = None,
        *,
        color: ColorLike | None = None,
        colors: ArrayLike | None = None,
        width: float = 2.0,
        **placement: Unpack[Placement],
    ) -> None:
        super().__init__(positions, color, colors, **placement)
        count = len(self.positions)
        self._given = None if segments is None else as_indices(segments, "segments", (None, 2), count)
        self._edit(segments=self._segments_for(count))
        self.width = width

    @property
    def segments(self) -> Indices | None:
        """(S, 2) vertex indices."""
        return self._frozen.segments

    @property
    def width(self) -> float:
        return self._frozen.width

    @width.setter
    def width(self, width: float) -> None:
        self._edit(width=pixels(width, "width"))

    def _segments_for(self, count: int) -> Indices | None:
        if self._frozen.segments is not None and count == len(self.positions):
            return self._frozen.segments
        if self._given is not None:
            return as_indices(self._given, "segments", (None, 2), count)
        return frozen(np.arange(count - 1, dtype=np.int32)[:, None] + np.array([0, 1], np.int32))
