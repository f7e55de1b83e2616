"""Where each panel, and the column of plots, lies in a video's picture."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from marey import limits
from marey.maths.arrays import Pixels, Size
from marey.rendering.saving import on_paper

_WIDEST, _TALLEST = 1920, 1080
"""Panels whose size is not given are shrunk to fit in this."""
_SHORTEST = 540
"""The small images of a data set are enlarged to this, or they would leave no room for a legible plot."""
_FREE_SIZE = (960, 720)
"""That of a panel among others, if no footage or calibration gives one."""
_PLOTS_WIDTH = 0.6
"""As a share of the height."""


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def size(self) -> Size:
        return self.width, self.height

    def of(self, image: Pixels) -> Pixels:
        return image[self.top : self.top + self.height, self.left : self.left + self.width]


class Layout:
    """Equal cells, row by row. A panel fills its cell, unless it has a size of its own, whose shape it then keeps."""

    def __init__(self, own_sizes: Sequence[Size | None], size: Size | None, columns: int | None, plots: int) -> None:
        """`plots` is the number of columns of them."""
        count = len(own_sizes)
        if columns is not None and (not isinstance(columns, int | np.integer) or columns < 1):
            raise ValueError(f"columns must be a whole number, 1 or more, not {columns!r}")
        cell = next(filter(None, own_sizes), _FREE_SIZE)
        columns = min(columns or _columns_for(count), count)
        rows = math.ceil(count / columns)
        if size is None:
            wide, high = columns * cell[0] + plots * _PLOTS_WIDTH * rows * cell[1], rows * cell[1]
            scale = max(1, _SHORTEST / high)
            if count > 1:
                scale = min(scale, (_WIDEST - 10 * columns) / wide, (_TALLEST - 8 * rows) / high)
            gap = _gap(high * scale)
            width, height = (
                _even(side * scale) * n + gap * (n - 1) for side, n in zip(cell, (columns, rows), strict=True)
            )
            size = width + plots * _even(_PLOTS_WIDTH * height), height
        else:
            gap, (width, height) = _gap(size[1]), size
            width -= min(plots * _even(_PLOTS_WIDTH * height), _even(0.45 * width))
        limits.check("pixels along a side of the picture", max(size), limits.IMAGE_SIDE)
        if min((width + gap) // columns, (height + gap) // rows) <= gap:
            raise ValueError(f"{count} panels do not fit in {size[0]}x{size[1]} pixels")
        self.size, self.plots = size, Box(width, 0, size[0] - width, height)
        self.boxes = []
        for number, own in enumerate(own_sizes):
            left, cell_width = _part(number % columns, columns, width, gap)
            top, cell_height = _part(number // columns, rows, height, gap)
            scale = min(cell_width / own[0], cell_height / own[1]) if own else 1
            wide, high = (max(round(side * scale), 1) for side in own or (cell_width, cell_height))
            self.boxes.append(Box(left + (cell_width - wide) // 2, top + (cell_height - high) // 2, wide, high))

    def blank(self, paper: tuple[int, ...]) -> Pixels:
        return np.full((self.size[1], self.size[0], 3), paper, np.uint8)

    def place(self, pictures: Sequence[Any], page: Pixels) -> None:
        for box, picture in zip(self.boxes, pictures, strict=True):
            is_clear = getattr(picture, "alpha", None) is not None
            box.of(page)[:] = on_paper(picture.rgba) if is_clear else getattr(picture, "rgb", picture)


def _columns_for(count: int) -> int:
    """Up to three stand in a row. More make a grid that is a little wider than tall, and full if that is possible."""
    least = math.ceil(math.sqrt(count))
    return count if count <= 3 else min(range(least, math.ceil(1.5 * least)), key=lambda columns: -count % columns)


def _part(number: int, count: int, length: int, gap: int) -> tuple[int, int]:
    start, stop = ((length + gap) * each // count for each in (number, number + 1))
    return start, stop - start - gap


def _gap(height: float) -> int:
    return _even(max(height / 180, 2))


def _even(length: float) -> int:
    return 2 * round(length / 2)
