"""A picture at every power-of-two reduction, averaged in linear light."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from marey.jit.compiler import kernel
from marey.scene.color import to_linear, to_srgb

_STEPS = 65535


def mipmaps(pixels: NDArray[np.uint8], srgb: bool) -> Iterator[NDArray[np.uint8]]:
    """Yield (H, W, 4) `pixels`, and then halves down to 1x1. Transparent texels lend an sRGB picture no colour."""
    yield pixels
    while (shape := pixels.shape[:2]) != (1, 1):
        half = np.empty((max(shape[0] // 2, 1), max(shape[1] // 2, 1), 4), np.uint8)
        _halve(pixels, *_curves(srgb), srgb, half)
        yield (pixels := half)


@cache
def _curves(srgb: bool) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    stored, steps = np.arange(256) / 255, np.arange(_STEPS + 1) / _STEPS
    decode, encode = (to_linear(stored), to_srgb(steps)) if srgb else (stored, steps)
    return (decode * _STEPS).astype(np.float32), np.rint(encode * 255).astype(np.uint8)


@kernel
def _halve(pixels: np.ndarray, decode: np.ndarray, encode: np.ndarray, by_alpha: bool, half: np.ndarray) -> None:
    height, width, _ = pixels.shape
    for y in range(half.shape[0]):
        top = (2 * y + 1) * (height - 1) // (2 * half.shape[0])
        for x in range(half.shape[1]):
            left = (2 * x + 1) * (width - 1) // (2 * half.shape[1])
            red = green = blue = total = 0.0
            alpha = 0
            for corner in range(4):
                row, column = top + (corner >> 1) * (height > 1), left + (corner & 1) * (width > 1)
                weight = pixels[row, column, 3] + 0.01 if by_alpha else 1.0
                red += weight * decode[pixels[row, column, 0]]
                green += weight * decode[pixels[row, column, 1]]
                blue += weight * decode[pixels[row, column, 2]]
                alpha += pixels[row, column, 3]
                total += weight
            half[y, x, 0], half[y, x, 1] = encode[int(red / total)], encode[int(green / total)]
            half[y, x, 2], half[y, x, 3] = encode[int(blue / total)], (alpha + 2) >> 2
