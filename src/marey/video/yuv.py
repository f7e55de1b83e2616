"""sRGB pixels to the planes that video codecs take: BT.709, limited range, chroma at half size."""

import numpy as np

from marey.jit.compiler import inline, kernel
from marey.maths.arrays import Pixels

_RED, _BLUE = 0.2126, 0.0722  # their shares of luma in ITU-R BT.709
_LUMA = np.array([_RED, 1 - _RED - _BLUE, _BLUE])
_TO_Y = tuple(map(np.float32, _LUMA * 219 / 255))
# The chroma weights apply to the sum of four pixels.
_TO_U = tuple(map(np.float32, ([0, 0, 1] - _LUMA) / (1 - _BLUE) * 112 / 255 / 4))
_TO_V = tuple(map(np.float32, ([1, 0, 0] - _LUMA) / (1 - _RED) * 112 / 255 / 4))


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


@inline
def _block_sum(rgb: Pixels, row: int, at: int) -> np.int32:
    return np.int32(rgb[row, at] + rgb[row, at + 3] + rgb[row + 1, at] + rgb[row + 1, at + 3])


@inline
def _weigh(weights: tuple[np.float32, ...], red: np.int32, green: np.int32, blue: np.int32, offset: float) -> np.int32:
    total = weights[0] * np.float32(red) + weights[1] * np.float32(green) + weights[2] * np.float32(blue)
    return np.int32(total + np.float32(offset))
