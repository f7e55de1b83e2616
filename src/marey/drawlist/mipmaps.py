"""A picture at every power-of-two reduction, averaged in linear light."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from marey.jit.compiler import kernel
from marey.jit.lanes import minimum
from marey.jit.memory import read, write
from marey.scene.color import to_linear, to_srgb

_STEPS = 65535


def mipmaps(pixels: NDArray[np.uint8], *, srgb: bool, alpha: bool) -> Iterator[NDArray[np.uint8]]:
    """Yield (H, W, 4) `pixels`, and then halves down to 1x1.

    If the material uses its `alpha`, transparent texels lend no colour. If not, alpha plays no part.
    """
    yield pixels
    while (shape := pixels.shape[:2]) != (1, 1):
        half = np.empty((max(shape[0] // 2, 1), max(shape[1] // 2, 1), 4), np.uint8)
        _halve(pixels, *_curves(srgb), _weights(alpha), half)
        yield (pixels := half)


@cache
def _curves(srgb: bool) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
    stored, steps = np.arange(256) / 255, np.arange(_STEPS + 1) / _STEPS
    decode, encode = (to_linear(stored), to_srgb(steps)) if srgb else (stored, steps)
    return decode * _STEPS, np.rint(encode * 255).astype(np.uint8)


def _weights(alpha: bool) -> np.ndarray:
    """How much a texel's colour counts, for each alpha. Where all are transparent, they count alike."""
    return np.arange(256) + 0.01 if alpha else np.ones(256)


@kernel
def _halve(pixels: np.ndarray, decode: np.ndarray, encode: np.ndarray, weights: np.ndarray, half: np.ndarray) -> None:
    """A box filter. Along a side of odd length, each new texel covers parts of three old ones."""
    (height, width, _), (rows, columns, _) = pixels.shape, half.shape
    for y in range(rows):
        for x in range(columns):
            red = green = blue = alpha = total = 0.0
            for row in range(2 * y, minimum(2 * y + 2 + (height & 1), height)):
                tall = minimum(minimum((row + 1) * rows - y * height, (y + 1) * height - row * rows), rows)
                for column in range(2 * x, minimum(2 * x + 2 + (width & 1), width)):
                    wide = minimum((column + 1) * columns - x * width, (x + 1) * width - column * columns)
                    area, at = tall * minimum(wide, columns), 4 * (row * width + column)
                    weight = area * read(weights, read(pixels, at + 3))
                    red += weight * read(decode, read(pixels, at))
                    green += weight * read(decode, read(pixels, at + 1))
                    blue += weight * read(decode, read(pixels, at + 2))
                    alpha += area * read(pixels, at + 3)
                    total += weight
            at, share = 4 * (y * columns + x), 1 / total
            write(half, at, read(encode, int(red * share)))
            write(half, at + 1, read(encode, int(green * share)))
            write(half, at + 2, read(encode, int(blue * share)))
            write(half, at + 3, int(alpha / (height * width) + 0.5))
