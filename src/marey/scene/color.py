"""Colours as users give them (sRGB) and as lighting needs them (linear). The curve is that of IEC 61966-2-1."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

Color = tuple[float, ...]
"""Red, green, blue and perhaps alpha, from 0 to 1."""
ColorLike = str | Sequence[float] | NDArray[np.floating]

WHITE = (1.0, 1.0, 1.0)
BLACK = (0.0, 0.0, 0.0)
LIGHT_GREY = (0.8, 0.8, 0.8)
INK = (0.16, 0.18, 0.22)


def as_color(value: ColorLike, name: str = "color") -> Color:
    """sRGB from three or four floats, "#rrggbb", "#rrggbbaa" or a CSS name. It has an alpha only if `value` has."""
    if isinstance(value, str):
        return _parse(value, name)
    try:
        color = tuple(map(float, value.tolist() if isinstance(value, np.ndarray) else value))
    except (TypeError, ValueError):
        color = ()
    if len(color) not in (3, 4):
        raise ValueError(f"{name} must be 3 or 4 numbers from 0 to 1, '#rrggbb' or a CSS name, not {value!r}")
    for channel in color:
        if not 0 <= channel <= 1:
            raise ValueError(f"{name} must be numbers from 0 to 1 (divide 8-bit values by 255), not {color}")
    return color


def as_rgba(value: ColorLike, name: str = "color") -> Color:
    """Like `as_color`, but always with an alpha."""
    return (*as_color(value, name), 1.0)[:4]


def as_opaque(value: ColorLike, name: str = "color") -> Color:
    """Like `as_color`, for light and other things on which an alpha would have no effect."""
    if alpha_of(color := as_color(value, name)) < 1:
        raise ValueError(f"this {name} cannot be see-through, so leave out its alpha of {color[3]:g}")
    return color


def alpha_of(color: Color) -> float:
    return color[3] if len(color) == 4 else 1.0


def linear_rgb(color: Color, gain: float = 1.0) -> Color:
    """The linear red, green and blue of one sRGB colour, times `gain`."""
    return tuple([gain * (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4) for c in color[:3]])


def to_linear(srgb: ArrayLike) -> NDArray[np.floating]:
    """Decode every element of an array. Leave alpha out: it is linear already."""
    c = np.asarray(srgb)
    return np.where(c <= 0.04045, c / 12.92, ((np.maximum(c, 0) + 0.055) / 1.055) ** 2.4)


LINEAR_OF_BYTE = to_linear(np.arange(256) / 255).astype(np.float32)
"""Index it with uint8 sRGB."""


def to_srgb(linear: ArrayLike) -> NDArray[np.floating]:
    """The inverse of `to_linear`. Values outside 0..1 are clipped."""
    c = np.clip(linear, 0.0, 1.0)
    return np.where(c <= 0.0031308, c * 12.92, np.minimum(1.055 * c ** (1 / 2.4) - 0.055, 1))


def linear_colors(colors: ArrayLike, count: int) -> NDArray[np.float32]:
    """(count, 4) linear rgba from one sRGB colour for each vertex, given as floats from 0 to 1 or as uint8."""
    given = np.asarray(colors)
    if given.shape not in ((count, 3), (count, 4)):
        raise ValueError(
            f"colors must have shape ({count}, 3) or ({count}, 4), a row for each vertex, not {given.shape}"
        )
    linear = np.ones((count, 4), np.float32)
    if given.dtype == np.uint8:
        for channel, values in enumerate(given.T):
            linear[:, channel] = LINEAR_OF_BYTE[values] if channel < 3 else values / np.float32(255)
        return linear
    # Interpolated and converted colours often overshoot by a rounding error.
    if given.dtype.kind not in "fiub" or not (given.min(initial=0) >= -1e-5 and given.max(initial=0) <= 1 + 1e-5):
        raise ValueError("colors must be numbers from 0 to 1, or a uint8 array")
    for channel, values in enumerate(given.T):
        values = values.astype(np.float32).clip(0, 1)
        linear[:, channel] = to_linear(values) if channel < 3 else values
    return linear


def srgb_colors(linear: NDArray[np.float32]) -> NDArray[np.float32]:
    """The inverse of `linear_colors`."""
    return np.column_stack([to_srgb(linear[:, :3]), linear[:, 3]]).astype(np.float32)


@lru_cache(maxsize=1024)
def _parse(text: str, name: str) -> Color:
    from PIL import ImageColor

    try:
        return as_color([channel / 255 for channel in ImageColor.getrgb(text.strip())], name)
    except ValueError:
        raise ValueError(f"{name} must be '#rrggbb' or a CSS colour name, not {text!r}") from None
