"""Ordered dithering to any palette.

Each colour is shown as a mix of two palette entries, in a pattern that is fixed to the screen. So gradients have no
bands, and a pixel that keeps its colour keeps its entry, which error diffusion cannot promise.
"""

import numpy as np
from numpy.typing import NDArray

from marey.jit.compiler import inline, kernel
from marey.maths.arrays import Pixels

Colors = NDArray[np.uint32]
"""Pixels as red + 256 green + 65536 blue, or TRANSPARENT."""
TRANSPARENT = 1 << 24

CLEAR = 255
"""The index of a pixel that is not drawn."""

_GRAIN = 0.08  # what the visible grain of a mix costs, beside the same squared error in its mean colour
_BAYER = np.zeros((1, 1), np.uint8)
for _ in range(3):
    _BAYER = np.block([[4 * _BAYER, 4 * _BAYER + 2], [4 * _BAYER + 3, 4 * _BAYER + 1]])


@kernel
def dither(pixels: Colors, shown: Colors, palette: NDArray[np.float32], mixes: NDArray[np.uint32], out: Pixels) -> int:
    """Give each pixel an index into `palette` (N, 3), or CLEAR if it equals `shown`'s. Return the total error.

    `mixes` remembers the mix of each of the 2**24 colours. It starts as zeros.
    """
    total = np.int64(0)
    for y in range(pixels.shape[0]):
        for x in range(pixels.shape[1]):
            color = pixels[y, x]
            if color == shown[y, x]:
                out[y, x] = CLEAR
                continue
            if mixes[color] == 0:
                mixes[color] = _best_mix(palette, color & 255, color >> 8 & 255, color >> 16)
            mix = np.int64(mixes[color])
            squared = ((mix >> 24) - 1) ** 2
            total += squared + (squared * squared >> 8)  # so that a few very wrong pixels count
            out[y, x] = mix >> 8 if _BAYER[y & 7, x & 7] < mix >> 16 & 255 else mix
    return int(total)


@kernel
def pack(pixels: Pixels, out: Colors) -> None:
    """Turn RGB or RGBA `pixels`, flattened, into one number each."""
    if len(pixels) == 3 * len(out):
        for i in range(len(out)):
            out[i] = pixels[3 * i] | pixels[3 * i + 1] << 8 | pixels[3 * i + 2] << 16
    else:
        for i in range(len(out)):
            color = pixels[4 * i] | pixels[4 * i + 1] << 8 | pixels[4 * i + 2] << 16
            out[i] = color if pixels[4 * i + 3] >= 128 else TRANSPARENT


@inline
def _best_mix(palette: NDArray[np.float32], red: float, green: float, blue: float) -> int:
    """Four bytes, lowest first: the nearest entry, its partner, the partner's share in 64ths, and 1 + the error."""
    nearest, miss = 0, np.inf
    for entry in range(len(palette)):
        r, g, b = red - palette[entry, 0], green - palette[entry, 1], blue - palette[entry, 2]
        if r * r + g * g + b * b < miss:
            nearest, miss = entry, r * r + g * g + b * b
    r0, g0, b0 = palette[nearest, 0], palette[nearest, 1], palette[nearest, 2]
    partner, share, error = nearest, 0.0, miss
    for entry in range(len(palette)):
        r, g, b = palette[entry, 0] - r0, palette[entry, 1] - g0, palette[entry, 2] - b0
        along, span = (red - r0) * r + (green - g0) * g + (blue - b0) * b, r * r + g * g + b * b
        if along > 0:
            t = along / span
            cost = miss - t * along + _GRAIN * t * (1 - t) * span
            if cost < error:
                partner, share, error = entry, t, cost
    level = int(np.sqrt(abs(error)) + 0.5) if error < 254**2 else 254
    return nearest | partner << 8 | int(share * 64 + 0.5) << 16 | (level + 1) << 24
