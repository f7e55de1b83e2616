"""Captions and labels, written over a finished picture."""

import math
import warnings
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from marey.caching import MEGABYTE, Cache
from marey.maths.arrays import Floats, Pixels
from marey.scene.color import Color
from marey.scene.helpers import FrozenText

ELLIPSIS = "…"
_LINES_PER_PICTURE = {"caption": 28, "label": 40}
_SMALLEST = 10
_NARROWEST = 8
"""Labels that are closer than this many times their size would not be legible in columns, so they may overlap."""
_WIDE_FONTS = (
    *("DejaVuSans.ttf", "Arial Unicode.ttf", "NotoSans-Regular.ttf", "segoeui.ttf", "Arial.ttf"),
    *("NotoSansCJK-Regular.ttc", "msyh.ttc", "malgun.ttf"),
)
"""Pillow's own font has little but ASCII. Linux, macOS and Windows usually have one of these."""

_plates: Cache[Any] = Cache(lambda it: 4 * it.width * it.height + 1000, least=8 * MEGABYTE, most=256 * MEGABYTE)


def write_over(rgb: Pixels, alpha: Pixels | None, items: Sequence[FrozenText], pixels: ArrayLike) -> None:
    """Write `items` into `rgb` (H, W, 3), and into its straight `alpha` (H, W) if it has one.

    `pixels` (N, 2) is where each item's node is seen, or NaN. Captions ignore it, and stack if they share a corner.
    """
    height, width = rgb.shape[:2]
    stacked: dict[str, int] = {}
    places = np.reshape(pixels, (-1, 2))
    labels = places[[item.corner is None for item in items]]
    across, down = labels[labels[:, 1].argsort()].T.copy()
    for item, (x, y) in zip(items, places.tolist(), strict=True):
        corner = item.corner
        if not item.text.strip() or not (corner or (-0.5 <= x < width - 0.5 and -0.5 <= y < height - 0.5)):
            continue
        size = item.size or max(
            _SMALLEST, round(min(width, height) / _LINES_PER_PICTURE["caption" if corner else "label"])
        )
        margin = round(0.6 * size)
        room = width - 2 * margin if corner else min(width - 2 * margin, _room_among(across, down, x, y, size))
        key = item._replace(size=size), room, height
        plate = _plates.get(key, partial(_plate, *key))
        if corner:
            inset = stacked.get(corner, margin)
            stacked[corner] = inset + plate.height + margin // 2
            spare = width - plate.width
            left = margin if corner.endswith("left") else spare - margin if corner.endswith("right") else spare // 2
            top = inset if corner.startswith("top") else height - inset - plate.height
        else:
            left = max(0, min(round(x + 0.5 - plate.width / 2), width - plate.width))
            top = max(0, round(y - 0.3 * size - plate.height))
        _lay_over(rgb, alpha, plate, left, top)


def _room_among(across: Floats, down: Floats, x: float, y: float, size: float) -> float:
    """How wide a label may be, given where all labels are, from the top down: it stops short of those on its line."""
    gaps = abs(across[down.searchsorted(y - 2 * size, "right") : down.searchsorted(y + 2 * size)] - x)
    beside = gaps[gaps > _NARROWEST * size]
    return int(beside.min() / size - 0.5) * size if len(beside) else math.inf


def _plate(item: FrozenText, most_width: float, most_height: int) -> Any:
    """The text on its rounded plate, as an RGBA image. Its lines are broken to fit."""
    from PIL import Image, ImageDraw

    size = max(1.0, item.size or 0)
    font = font_for(size, item.text)
    pad_x, pad_y, line_height = round(0.45 * size), round(0.2 * size), round(1.25 * size)
    lines = list(islice(_wrapped(item.text, font, most_width - 2 * pad_x), most_height // line_height + 1))
    lengths = [min(font.getlength(line), max(most_width, size)) for line in lines]
    shape = round(max(lengths)) + 2 * pad_x + 1, len(lines) * line_height + 2 * pad_y

    letters = Image.new("L", shape)
    share = 0.0 if (item.corner or "").endswith("left") else 1.0 if (item.corner or "").endswith("right") else 0.5
    for row, (line, length) in enumerate(zip(lines, lengths, strict=True)):
        start = round(pad_x + share * (max(lengths) - length)), round(pad_y + row * line_height + 0.97 * size)
        ImageDraw.Draw(letters).text(start, line, 255, font, anchor="ls")
    text = _tinted(np.asarray(letters) / np.float32(255), item.color)
    if item.background is None:
        return text
    return Image.alpha_composite(_tinted(rounded_box(*shape, 0.3 * size), item.background), text)


def rounded_box(width: int, height: int, radius: float) -> NDArray[np.float32]:
    """(height, width): the share of each pixel that a box with round corners covers."""
    radius = min(radius, width / 2, height / 2)
    x, y = (np.maximum(abs(np.arange(n, dtype="f") - (n - 1) / 2) - (n / 2 - radius), 0) for n in (width, height))
    return (radius + 0.5 - np.hypot(x, y[:, None])).clip(0, 1)


def _wrapped(text: str, font: Any, width: float) -> Iterator[str]:
    """Lines end between words, or inside one that is too long for a line, as a path or a Chinese sentence is."""
    for rest in text.expandtabs(4).splitlines():
        while (fitting := _fitting(rest, font, width)) < len(rest):
            space = rest.rfind(" ", 1, fitting + 1)
            yield rest[: space if space > 0 else fitting]
            rest = rest[space + 1 if space > 0 else fitting :]
        yield rest


def _fitting(text: str, font: Any, width: float) -> int:
    """How many of the first letters fit, and at least one."""
    counts = range(2, min(len(text), int(width)) + 1)
    if len(text) in counts and font.getlength(text) <= width:
        return len(text)
    return 1 + bisect_right(counts, width, key=lambda count: font.getlength(text[:count]))


def elided(text: str, width_of: Callable[[str], float], room: float) -> str:
    """`text`, with its middle left out if it is wider than `room`. Names tend to differ at their ends."""

    def keeping(count: int) -> str:
        return text[: count // 3] + ELLIPSIS + text[len(text) - (count - count // 3) :]

    if width_of(text) <= room:
        return text
    return keeping(bisect_right(range(1, len(text)), room, key=lambda count: width_of(keeping(count))))


def font_for(size: float, text: str) -> Any:
    """The first font that has every letter of `text`, or else the one that lacks fewest."""
    if text.isascii():
        return _built_in_font(size)
    letters = sorted({letter for letter in text if not letter.isascii() and letter.isprintable()})
    tried = []
    for font in chain([_built_in_font(size)], filter(None, (_system_font(name, size) for name in _WIDE_FONTS))):
        absent = bytes(font.getmask("\uffff"))
        if not (missing := "".join(letter for letter in letters if bytes(font.getmask(letter)) == absent)):
            return font
        tried.append((font, missing))
    font, missing = min(tried, key=lambda pair: len(pair[1]))
    warnings.warn(f"no font here has {missing!r}, so boxes are drawn: try DejaVu Sans or Noto Sans CJK", stacklevel=1)
    return font


@lru_cache(maxsize=64)
def _built_in_font(size: float) -> Any:
    from PIL import ImageFont

    return ImageFont.load_default(size)


@lru_cache(maxsize=64)
def _system_font(name: str, size: float) -> Any:
    from PIL import ImageFont

    with suppress(OSError):
        return ImageFont.truetype(name, size)
    return None


def _tinted(coverage: np.ndarray, color: Color) -> Any:
    from PIL import Image

    image = Image.new("RGBA", coverage.shape[::-1], tuple(round(255 * channel) for channel in color))
    image.putalpha(Image.fromarray((coverage * (255 * color[3]) + 0.5).astype(np.uint8)))
    return image


def _lay_over(rgb: Pixels, alpha: Pixels | None, plate: Any, left: int, top: int) -> None:
    from PIL import Image

    x0, y0 = max(left, 0), max(top, 0)
    x1, y1 = min(left + plate.width, rgb.shape[1]), min(top + plate.height, rgb.shape[0])
    if x0 >= x1 or y0 >= y1:
        return
    under = Image.fromarray(rgb[y0:y1, x0:x1]).convert("RGBA")
    if alpha is not None:
        under.putalpha(Image.fromarray(alpha[y0:y1, x0:x1]))
    both = np.asarray(Image.alpha_composite(under, plate.crop((x0 - left, y0 - top, x1 - left, y1 - top))))
    rgb[y0:y1, x0:x1] = both[..., :3]
    if alpha is not None:
        alpha[y0:y1, x0:x1] = both[..., 3]
