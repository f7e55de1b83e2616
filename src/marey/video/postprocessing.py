"""Post-processing a render in place, by what its sensors saw: hiding it behind measured depth, and outlining it."""

import numpy as np
from numpy.typing import NDArray

from marey.jit.compiler import kernel
from marey.maths.arrays import Pixels
from marey.rendering.frame import Frame
from marey.scene.color import Color

Depths = NDArray[np.float32]
Ids = NDArray[np.int32]

_STEP = 0.02
"""Where two parts meet, one is in front of the other if their depths differ by this share."""


def hide_behind(frame: Frame, measured: Depths, margin: float) -> None:
    """Take whatever is over `margin` behind a measurement out of the frame's alpha, depth and ids."""
    assert frame.alpha is not None
    _hide_colors(measured, margin, frame.depth, frame.alpha)
    _hide_sensors(measured, margin, frame.depth, frame.ids)


def outline(frame: Frame, color: Color) -> None:
    """Draw a line round all that has an id, and wherever one part stands out in front of another."""
    width = max(min(frame.size) / 300, 1.6)
    rows, columns = (np.flatnonzero(frame.ids.max(axis)) for axis in (1, 0))
    if not len(rows):
        return
    dab = _brush(width)
    top, left = max(rows[0] - len(dab), 0), max(columns[0] - len(dab), 0)
    around = np.s_[top : rows[-1] + len(dab), left : columns[-1] + len(dab)]
    ids, depth = np.ascontiguousarray(frame.ids[around]), np.ascontiguousarray(frame.depth[around])
    _trace(ids, depth, dab, ink := np.zeros(ids.shape, np.float32))
    alpha = np.full(frame.ids.shape, 255, np.uint8) if frame.alpha is None else frame.alpha
    _paint(ink, int(top), int(left), 0.42 * width, 255 * np.array(color, np.float32), frame.rgb, alpha)


@kernel
def _hide_colors(measured: Depths, margin: float, depth: Depths, alpha: Pixels) -> None:
    """A pixel on a soft edge has alpha but no depth, so it takes that of a neighbour."""
    height, width = depth.shape
    for y in range(height):
        for x in range(width):
            if alpha[y, x] and measured[y, x] > 0:
                drawn = depth[y, x]
                if not drawn:
                    for row in range(max(y - 1, 0), min(y + 2, height)):
                        for column in range(max(x - 1, 0), min(x + 2, width)):
                            drawn = max(drawn, depth[row, column])
                if drawn > measured[y, x] + margin:
                    alpha[y, x] = 0


@kernel
def _hide_sensors(measured: Depths, margin: float, depth: Depths, ids: Ids) -> None:
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            if measured[y, x] > 0 and depth[y, x] > measured[y, x] + margin:
                depth[y, x] = ids[y, x] = 0


def _brush(width: float) -> NDArray[np.float32]:
    """A Gaussian of even side. Dabs of it along a border add up to a smooth line that is over 1 for this `width`."""
    deviation = 0.45 * width
    reach = int(np.ceil(2.5 * deviation))
    x = np.arange(-reach, reach) + 0.5
    across = np.exp(-0.5 * (x / deviation) ** 2)
    return (np.outer(across, across) / across.sum() / np.exp(-0.5 * (0.5 * width / deviation) ** 2)).astype(np.float32)


@kernel
def _trace(ids: Ids, depth: Depths, dab: NDArray[np.float32], ink: NDArray[np.float32]) -> None:
    """Add a dab to `ink` at each corner between pixels that an outline passes through."""
    height, width = ids.shape
    reach = len(dab) // 2
    for y in range(1, height):
        for x in range(1, width):
            here, step = ids[y, x], _STEP * depth[y, x]
            if (here != ids[y, x - 1] and abs(depth[y, x] - depth[y, x - 1]) > step) or (
                here != ids[y - 1, x] and abs(depth[y, x] - depth[y - 1, x]) > step
            ):
                for row in range(max(y - reach, 0), min(y + reach, height)):
                    for column in range(max(x - reach, 0), min(x + reach, width)):
                        ink[row, column] += dab[row - y + reach, column - x + reach]


@kernel
def _paint(
    ink: NDArray[np.float32],
    top: int,
    left: int,
    sharpness: float,
    color: NDArray[np.float32],
    rgb: Pixels,
    alpha: Pixels,
) -> None:
    """Lay an sRGB `color` (0 to 255) over a part of a picture with straight alpha, where there is over 1 of `ink`."""
    for row in range(ink.shape[0]):
        for column in range(ink.shape[1]):
            cover = 0.5 + sharpness * (ink[row, column] - 1)
            if cover > 0:
                y, x, cover = top + row, left + column, cover if cover < 1 else 1.0
                under = (1 - cover) * alpha[y, x] / 255
                for channel in range(3):
                    mixed = (cover * color[channel] + under * rgb[y, x, channel]) / (cover + under)
                    rgb[y, x, channel] = int(mixed + 0.5)
                alpha[y, x] = int(255 * (cover + under) + 0.5)
