"""A picture to draw on by hand."""

import math
import warnings
from functools import cache, lru_cache
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from marey import limits
from marey.files import StrPath
from marey.maths.arrays import Floats, as_floats, as_number, as_size, require_finite
from marey.rendering import saving
from marey.scene.attributes import Guarded
from marey.scene.color import as_color

_WHITE = (255, 255, 255)


class Framebuffer(Guarded):
    """Pixels in screen space: y up, with (0, 0) at the centre of the bottom-left one. It starts black.

    A colour is three sRGB numbers from 0 to 255, "#rrggbb" or a CSS name. Each shape is painted over what is there,
    without anti-aliasing, and whatever falls outside is left out.

    >>> screen = Framebuffer(4, 3)
    >>> screen.fill_triangle((0, 0), (4, 0), (0, 3), color=(255, 128, 0))
    >>> screen.get_pixel(1, 1)
    (255, 128, 0)
    """

    def __init__(self, width: int, height: int) -> None:
        width, height = as_size((width, height), "a framebuffer's size")
        limits.check("pixels along a side of the picture", max(width, height), limits.IMAGE_SIDE)
        self._pixels = np.zeros((height, width, 3), np.uint8)

    @property
    def width(self) -> int:
        return self._pixels.shape[1]

    @property
    def height(self) -> int:
        return self._pixels.shape[0]

    @property
    def rgb(self) -> NDArray[np.uint8]:
        """A copy of the picture, (H, W, 3) with the top row first: (x, y) is at `[height - 1 - y, x]`."""
        return self._pixels.copy()

    def clear(self, color: ArrayLike = (0, 0, 0)) -> None:
        """Set every pixel."""
        self._pixels[0] = _one_color(color)
        self._pixels[1:] = self._pixels[0]

    def set_pixel(self, x: float, y: float, color: ArrayLike = _WHITE) -> None:
        """Set the pixel nearest to a point."""
        levels = _one_color(color)
        if place := self._place(x, y):
            self._pixels[place] = levels

    def set_pixels(self, points: ArrayLike, color: ArrayLike = _WHITE) -> None:
        """Set the pixel nearest to each of some points (N, 2). `color` is one colour, or one for each."""
        places, colors = as_floats(points, "the points"), _as_colors(color)
        if places.shape[1:] != (2,) or colors.shape not in ((3,), (len(places), 3)):
            raise ValueError(f"give points (N, 2), and one colour or N, not shapes {places.shape} and {colors.shape}")
        require_finite(places, "the points")
        places = np.floor(places + 0.5)
        inside = ((places >= 0) & (places < (self.width, self.height))).all(axis=1)
        x, y = places[inside].astype(int).T
        self._pixels[self.height - 1 - y, x] = colors if colors.ndim == 1 else colors[inside]

    def get_pixel(self, x: float, y: float) -> tuple[int, int, int]:
        """The colour of the pixel nearest to a point."""
        if not (place := self._place(x, y)):
            raise IndexError(f"the pixel ({x}, {y}) is outside this {self.width}x{self.height} framebuffer")
        return tuple(self._pixels[place].tolist())

    def draw_line(self, a: ArrayLike, b: ArrayLike, color: ArrayLike = _WHITE) -> None:
        """Draw a line one pixel wide, both ends included. `color` is one colour, or one for each end."""
        _kernels().draw_lines(*_one_shape((a, b), color), self._pixels)

    def draw_lines(self, ends: ArrayLike, color: ArrayLike = _WHITE) -> None:
        """Draw lines (N, 2, 2) in order. `color` is one colour, one for each line, or (N, 2, 3) for each end."""
        _kernels().draw_lines(*_many_shapes(ends, 2, color), self._pixels)

    def fill_triangle(self, a: ArrayLike, b: ArrayLike, c: ArrayLike, color: ArrayLike = _WHITE) -> None:
        """Paint the pixels whose centres are in a triangle. `color` is one colour, or one for each corner.

        Either winding will do. As in the renderer, a centre that lies exactly on an edge counts only if that is a
        left edge or a level top one, so triangles that share an edge leave no gap and paint nothing twice.
        """
        _kernels().fill_triangles(*_one_shape((a, b, c), color), self._pixels)

    def fill_triangles(self, corners: ArrayLike, color: ArrayLike = _WHITE) -> None:
        """Fill triangles (N, 3, 2) in order. `color` is one colour, one for each, or (N, 3, 3) for each corner."""
        _kernels().fill_triangles(*_many_shapes(corners, 3, color), self._pixels)

    def save(self, path: StrPath) -> None:
        """Write a picture: .png, .jpg, .webp, .tif or .bmp."""
        saving.save_picture(path, self._pixels)

    def _place(self, x: float, y: float) -> tuple[int, int] | None:
        """The row and column of the nearest pixel, if there is one."""
        height, width, _ = self._pixels.shape
        x = x if type(x) is int else math.floor(as_number(x, "x") + 0.5)
        y = y if type(y) is int else math.floor(as_number(y, "y") + 0.5)
        return (height - 1 - y, x) if 0 <= x < width and 0 <= y < height else None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._pixels, dtype)

    def _repr_png_(self) -> bytes:
        return saving.png_bytes(self._pixels)

    def __repr__(self) -> str:
        return f"<Framebuffer {self.width}x{self.height}>"


@cache
def _kernels() -> ModuleType:
    from marey.backends.raster import immediate

    return immediate


def _one_shape(points: tuple[Any, ...], color: Any) -> tuple[Floats, Floats]:
    corners, colors = as_floats(points, "the points"), _as_colors(color)
    if corners.shape[1:] != (2,):
        raise ValueError(f"each point must be (x, y) in screen space, not of shape {corners.shape[1:]}")
    if colors.shape not in ((3,), (len(points), 3)):
        raise ValueError(f"color must be one colour, or {len(points)} of them, not of shape {colors.shape}")
    require_finite(corners, "the points")
    return corners[None], colors.reshape(1, -1, 3)


def _many_shapes(points: ArrayLike, each: int, color: Any) -> tuple[Floats, Floats]:
    corners, colors = as_floats(points, "the points"), _as_colors(color)
    if corners.shape[1:] != (each, 2) and corners.shape != (0,):
        raise ValueError(f"the points must have shape (N, {each}, 2), not {corners.shape}")
    count = len(corners)
    if colors.shape not in (shapes := ((3,), (count, 3), (count, each, 3))):
        raise ValueError(f"color must have shape {' or '.join(map(str, shapes))}, not {colors.shape}")
    require_finite(corners, "the points")
    # One layout, so that each kernel is compiled once.
    corners = np.require(corners, requirements=["C", "A"]).reshape(count, each, 2)
    return corners, colors if colors.ndim == 3 else colors.reshape(-1, 1, 3)


def _one_color(color: Any) -> Floats:
    levels = _as_colors(color)
    if levels.shape != (3,):
        raise ValueError(f"color must be one colour, not of shape {levels.shape}")
    return levels


def _as_colors(color: Any) -> Floats:
    """Whole levels (..., 3). The answer for a name or a tuple is remembered, since loops repeat them."""
    try:
        return _remembered(*color) if isinstance(color, tuple) else _remembered_name(color)
    except TypeError:
        return _levels_of(color)


def _levels_of(color: Any) -> Floats:
    if isinstance(color, str):
        color = np.multiply(as_color(color), 255)
    elif isinstance(color, list | tuple) and any(isinstance(each, str) for each in color):
        color = [_as_colors(each) for each in color]
    elif 0 < as_floats(color, "color").max(initial=0) <= 1 and np.asarray(color).dtype.kind == "f":
        _object_to_fractions(np.asarray(color, float))
    levels = np.rint(as_floats(color, "color"), order="C")
    if levels.shape[-1:] != (3,) or not (levels.min(initial=0) >= 0 and levels.max(initial=0) <= 255):
        raise ValueError(f"color must be red, green and blue from 0 to 255, '#rrggbb' or a CSS name, not {color!r:.80}")
    return levels


def _object_to_fractions(levels: Floats) -> None:
    """Round numbers were typed, and meant from 0 to 1. Others may be the darkest shade of a lighting formula."""
    problem = "a Framebuffer's colours run from 0 to 255, so floats up to 1 are nearly black: multiply them by 255"
    if np.array_equal(levels.astype(np.float32), levels.round(3).astype(np.float32)):
        raise ValueError(problem)
    warnings.warn(problem, stacklevel=1)


@lru_cache(maxsize=1024, typed=True)  # 1 and 1.0 differ here
def _remembered(*parts: Any) -> Floats:
    return _levels_of(parts)


_remembered_name = lru_cache(maxsize=1024)(_levels_of)
