"""sRGB pixels to the planes that video codecs take: BT.709, limited range, chroma at half size."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from marey.jit.compiler import inline, kernel
from marey.maths.arrays import Pixels

_SHARES = {
    "ITU709": (0.2126, 0.0722),
    "ITU601": (0.299, 0.114),
    "FCC": (0.30, 0.11),
    "SMPTE240M": (0.212, 0.087),
    "BT2020": (0.2627, 0.0593),
}
"""Those of red and blue in luma, from ITU-T H.273, table 4."""


def _from_rgb(matrix: str, full_range: bool) -> NDArray[np.float64]:
    """(4, 4): (Y, U, V, 1) from (R, G, B, 1), all in levels of 8 bits."""
    red, blue = _SHARES[matrix]
    luma = np.array([red, 1 - red - blue, blue, 0])
    y, chroma, black = (1, 0.5, 0) if full_range else (219 / 255, 112 / 255, 16)
    rows = luma * y, ([0, 0, 1, 0] - luma) / (1 - blue) * chroma, ([1, 0, 0, 0] - luma) / (1 - red) * chroma, 0 * luma
    return np.array(rows) + np.outer((black, 128, 128, 1), (0, 0, 0, 1))


_OURS = _from_rgb("ITU709", False)
_TO_Y = tuple(map(np.float32, _OURS[0, :3]))
# The chroma weights apply to the sum of four pixels.
_TO_U, _TO_V = (tuple(map(np.float32, row[:3] / 4)) for row in _OURS[1:3])


def rows_of(plane: Any) -> Pixels:
    """The memory of one of PyAV's planes, with the padding at the end of each row."""
    return np.ndarray((plane.height, plane.line_size), np.uint8, plane)


@cache
def recoding(matrix: str, full_range: bool) -> NDArray[np.float32] | None:
    """What `recode` needs for planes of another matrix or range. None if they are already right."""
    theirs = _from_rgb(matrix, full_range)
    return None if (theirs == _OURS).all() else (_OURS @ np.linalg.inv(theirs)).astype(np.float32)


@kernel
def fill_planes(rgb: Pixels, y: Pixels, u: Pixels, v: Pixels) -> None:
    """Convert `rgb` (H, 3 W), whose H and W are even. The planes' rows may be longer than the picture's."""
    width = rgb.shape[1] // 3
    for row in range(len(rgb)):
        for x in range(width):
            y[row, x] = _weigh(_TO_Y, rgb[row, 3 * x], rgb[row, 3 * x + 1], rgb[row, 3 * x + 2], 16.5)
    for row in range(len(rgb) // 2):
        for x in range(width // 2):
            red = _block_sum(rgb, 2 * row, 6 * x)
            green = _block_sum(rgb, 2 * row, 6 * x + 1)
            blue = _block_sum(rgb, 2 * row, 6 * x + 2)
            u[row, x] = _weigh(_TO_U, red, green, blue, 128.5)
            v[row, x] = _weigh(_TO_V, red, green, blue, 128.5)


@kernel
def recode(
    old_y: Pixels,
    old_u: Pixels,
    old_v: Pixels,
    matrix: NDArray[np.float32],
    width: int,
    y: Pixels,
    u: Pixels,
    v: Pixels,
) -> None:
    """Take planes through an affine `matrix` (4, 4)."""
    to_y, to_u, to_v = _row(matrix, 0), _row(matrix, 1), _row(matrix, 2)
    black, mid_u, mid_v = matrix[0, 3] + 0.5, matrix[1, 3] + 0.5, matrix[2, 3] + 0.5
    for row in range(len(y)):
        for x in range(width // 2):
            blue, red = old_u[row // 2, x], old_v[row // 2, x]
            y[row, 2 * x] = _level(_weigh(to_y, old_y[row, 2 * x], blue, red, black))
            y[row, 2 * x + 1] = _level(_weigh(to_y, old_y[row, 2 * x + 1], blue, red, black))
    for row in range(len(u)):  # grey stays grey, so luma has no part in chroma
        for x in range(width // 2):
            u[row, x] = _level(_weigh(to_u, np.int32(0), old_u[row, x], old_v[row, x], mid_u))
            v[row, x] = _level(_weigh(to_v, np.int32(0), old_u[row, x], old_v[row, x], mid_v))


@kernel
def lay_over(rgb: Pixels, alpha: Pixels, y: Pixels, u: Pixels, v: Pixels) -> None:
    """Blend `rgb` (H, 3 W) into the planes by its straight `alpha` (H, W)."""
    for row in range(len(alpha) // 2):
        left, right = _covered(alpha, 2 * row)
        for x in range(left, right):
            cover = red = green = blue = np.float32(0)
            for corner in range(4):
                line, at = 2 * row + corner // 2, 2 * x + corner % 2
                share = np.float32(alpha[line, at]) * np.float32(1 / 255)
                r, g, b = share * rgb[line, 3 * at], share * rgb[line, 3 * at + 1], share * rgb[line, 3 * at + 2]
                y[line, at] = _weigh(_TO_Y, r, g, b, _over(y[line, at], share, 16))
                cover, red, green, blue = cover + share, red + r, green + g, blue + b
            cover *= np.float32(0.25)
            u[row, x] = _weigh(_TO_U, red, green, blue, _over(u[row, x], cover, 128))
            v[row, x] = _weigh(_TO_V, red, green, blue, _over(v[row, x], cover, 128))


@inline
def _covered(alpha: Pixels, row: int) -> tuple[int, int]:
    """The first of the 2x2 blocks in this row and the next that have any alpha, and the one past the last."""
    first, last = np.int32(alpha.shape[1]), np.int32(-1)
    for x in range(alpha.shape[1]):
        is_covered = alpha[row, x] | alpha[row + 1, x]
        first = min(first, np.int32(x) if is_covered else np.int32(1 << 30))
        last = max(last, np.int32(x) if is_covered else np.int32(-1))
    return max(int(first) // 2, 0), int(last) // 2 + 1


@inline
def _over(under: np.uint8, share: np.float32, zero: int) -> np.float32:
    """All of a blended level but the layer's colour, and a half for rounding."""
    return np.float32(under) + share * (np.float32(zero) - np.float32(under)) + np.float32(0.5)


@inline
def _row(matrix: NDArray[np.float32], row: int) -> tuple[np.float32, ...]:
    return matrix[row, 0], matrix[row, 1], matrix[row, 2]


@inline
def _level(value: np.int32) -> np.int32:
    return min(max(value, np.int32(0)), np.int32(255))


@inline
def _block_sum(rgb: Pixels, row: int, at: int) -> np.int32:
    return np.int32(rgb[row, at] + rgb[row, at + 3] + rgb[row + 1, at] + rgb[row + 1, at + 3])


@inline
def _weigh(weights: tuple[np.float32, ...], red: Any, green: Any, blue: Any, offset: Any) -> np.int32:
    total = weights[0] * np.float32(red) + weights[1] * np.float32(green) + weights[2] * np.float32(blue)
    return np.int32(total + np.float32(offset))
