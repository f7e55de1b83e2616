"""The flat shapes and text that panels are made of, and how they are painted. Sizes are in points.

Marks are plain values, so two layouts can be compared, and a picture is painted again only if they differ. Each is
drawn at the screen's own resolution, through an anti-aliased mask that is cached.
"""

import math
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from marey.maths.arrays import Pixels
from marey.rendering.text import elided, font_for, rounded_box

Rgba = tuple[int, int, int, int]
Stamp = tuple[Image.Image, int, int]
"""A mask, and the pixel of its top left corner."""

ACCENT: Rgba = (64, 156, 255, 255)
_LONGEST_TEXT = 300
_OVERSAMPLING = 4
_TINT = 0.14


class Rect(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @classmethod
    def around(cls, x: float, y: float, radius: float) -> "Rect":
        return cls(x - radius, y - radius, 2 * radius, 2 * radius)

    def contains(self, x: float, y: float) -> bool:
        return 0 <= x - self.left < self.width and 0 <= y - self.top < self.height


class RoundedRect(NamedTuple):
    """A rectangle with round corners."""

    rect: Rect
    radius: float
    color: Rgba

    def stamp(self, ratio: float) -> Stamp:
        left, top, width, height = (round(ratio * part) for part in self.rect)
        return _rounded(max(width, 0), max(height, 0), self.radius * ratio, self.color[3]), left, top


class Polygon(NamedTuple):
    """A polygon, or the open line through its corners if it has a `width`. The corners are measured from (x, y)."""

    x: float
    y: float
    corners: tuple[tuple[float, float], ...]
    color: Rgba
    width: float = 0.0

    def stamp(self, ratio: float) -> Stamp:
        mask, left, top = _polygon(self.corners, self.width, ratio)
        return mask, round(self.x * ratio) + left, round(self.y * ratio) + top


class Text(NamedTuple):
    """One line, whose capitals are centred on `y`. `align` is 0 to start at `x`, and 1 to end there."""

    x: float
    y: float
    text: str
    color: Rgba
    size: float = 13
    align: float = 0.0

    def stamp(self, ratio: float) -> Stamp:
        mask = _written(self.text, self.size * ratio)
        left = self.x * ratio - self.align * (mask.width - 2) - 1
        return mask, round(left), round((self.y + 0.35 * self.size) * ratio) - round(1.1 * self.size * ratio)


Mark = RoundedRect | Polygon | Text


def paint(rgb: Pixels, groups: Iterable[Iterable[Mark]], ratio: float) -> None:
    """Paint groups of marks into `rgb`. The marks of a group lie close together, so little of the picture is copied."""
    for group in groups:
        stamps = [(*mark.stamp(ratio), mark.color[:3]) for mark in group]
        left, top = max(0, min(x for _, x, _, _ in stamps)), max(0, min(y for _, _, y, _ in stamps))
        right = max(left, *(x + mask.width for mask, x, _, _ in stamps))
        bottom = max(top, *(y + mask.height for mask, _, y, _ in stamps))
        if (region := rgb[top:bottom, left:right]).size:
            image = Image.fromarray(region)
            for mask, x, y, color in stamps:
                image.paste(color, (x - left, y - top), mask)
            region[...] = np.asarray(image)


def highlight(rgb: Pixels, chosen: NDArray[np.bool_], ratio: float) -> None:
    """Tint the chosen pixels, and draw a soft line round them."""
    rows, columns = np.flatnonzero(chosen.any(axis=1)), np.flatnonzero(chosen.any(axis=0))
    if not len(rows):
        return
    margin = math.ceil(4 * ratio)
    near = tuple(slice(max(0, each[0] - margin), each[-1] + margin + 1) for each in (rows, columns))
    blurred = Image.fromarray(chosen[near] * np.uint8(255)).filter(ImageFilter.GaussianBlur(1.1 * ratio))
    # Across an edge the blur runs from 0 to 1. The line is the band of its middle values.
    share = np.linspace(0, 1, 256)
    opacity = np.maximum(np.interp(share, (0.02, 0.2, 0.55, 0.8), (0, 1, 1, 0)), _TINT * (share > 0.5))
    image = Image.fromarray(rgb[near])
    image.paste(ACCENT[:3], (0, 0), blurred.point((255 * opacity).round().astype(int).tolist()))
    rgb[near] = np.asarray(image)


def plain(text: str) -> str:
    """`text` on one line, with its control characters spelt out."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


@lru_cache(maxsize=1024)
def width_of(text: str, size: float = 13) -> float:
    """Measured large, since a small font's letters are each rounded to whole pixels."""
    return float(font_for(8 * size, text).getlength(text)) / 8


@lru_cache(maxsize=1024)
def fitted(text: str, width: float, size: float = 13) -> str:
    """`text` made `plain`, and with its middle left out if it is too wide."""
    text = plain(text if len(text) < _LONGEST_TEXT else text[: _LONGEST_TEXT // 2] + text[-_LONGEST_TEXT // 2 :])
    return elided(text, partial(width_of, size=size), width)


@lru_cache(maxsize=128)
def _rounded(width: int, height: int, radius: float, opacity: int) -> Image.Image:
    return Image.fromarray((rounded_box(width, height, radius) * opacity + 0.5).astype(np.uint8))


@lru_cache(maxsize=64)
def _polygon(corners: tuple[tuple[float, float], ...], width: float, ratio: float) -> Stamp:
    pixels = np.array(corners) * ratio
    low, high = np.floor(pixels.min(axis=0) - width * ratio), np.ceil(pixels.max(axis=0) + width * ratio)
    mask = Image.new("L", tuple(((high - low + 1) * _OVERSAMPLING).astype(int).tolist()))
    path = ((pixels - low) * _OVERSAMPLING - 0.5).ravel().tolist()
    if width:
        ImageDraw.Draw(mask).line(path, 255, round(width * ratio * _OVERSAMPLING), joint="curve")
    else:
        ImageDraw.Draw(mask).polygon(path, 255)
    return mask.reduce(_OVERSAMPLING), int(low[0]), int(low[1])


@lru_cache(maxsize=1024)
def _written(text: str, size: float) -> Image.Image:
    """Put together from cached letters: numbers change at every frame, and the font's own layout is slow."""
    letters = [_letter(letter, size) for letter in text]
    mask, pen = Image.new("L", (math.ceil(sum(advance for _, advance in letters)) + 2, round(1.5 * size))), 1.0
    for phases, advance in letters:
        x, phase = divmod(round(pen * _OVERSAMPLING), _OVERSAMPLING)
        mask.paste(255, (x - 2, 0), phases[phase])
        pen += advance
    return mask


@lru_cache(maxsize=1024)
def _letter(letter: str, size: float) -> tuple[list[Image.Image], float]:
    """A letter's mask at each fraction of a pixel, starting 2 pixels before the pen, and how far the pen then moves."""
    font = font_for(size * _OVERSAMPLING, letter)
    advance = font.getlength(letter) / _OVERSAMPLING
    large = Image.new("L", (_OVERSAMPLING * (math.ceil(advance) + 6), _OVERSAMPLING * round(1.5 * size)))
    ImageDraw.Draw(large).text((2 * _OVERSAMPLING, _OVERSAMPLING * round(1.1 * size)), letter, 255, font, anchor="ls")
    shifted = (large.crop((-phase, 0, large.width - phase, large.height)) for phase in range(_OVERSAMPLING))
    return [each.reduce(_OVERSAMPLING) for each in shifted], advance
