"""Weighted sums of pictures."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from marey.jit.compiler import kernel
from marey.maths.arrays import Pixels
from marey.rendering.frame import Frame

Weights = NDArray[np.float32]


def mix(frames: Sequence[Frame], weights: ArrayLike) -> tuple[Pixels, Pixels | None]:
    """The colours and straight alpha of a weighted sum. What the weights lack of 1 is transparent."""
    shares, colors = np.array(weights, np.float32), [frame.rgb for frame in frames]
    alphas = [frame.alpha for frame in frames if frame.alpha is not None]
    if not alphas:
        return _summed(colors, shares), None
    if len(colors) == 1:
        return colors[0], _summed(alphas, shares)
    rgb = np.empty_like(colors[0])
    _sum_by_alpha(np.stack(colors), np.stack(alphas), shares, rgb)
    return rgb, _summed(alphas, shares)


def _summed(images: Sequence[Pixels], weights: Weights) -> Pixels:
    out = np.empty_like(images[0])
    rows, stack = out.reshape(len(out), -1), np.stack(images) if len(images) > 1 else images[0]
    _sum_rows(stack.reshape(-1, *rows.shape), weights, np.empty(rows.shape[1], np.float32), rows)
    return out


@kernel
def _sum_rows(images: Pixels, weights: Weights, total: Weights, out: Pixels) -> None:
    """`images` is (N, H, W). `total` is scratch for one row."""
    for y in range(len(out)):
        for x in range(len(total)):
            total[x] = 0.5
        for number in range(len(images)):
            weight = weights[number]
            for x in range(len(total)):
                total[x] += weight * np.float32(images[number, y, x])
        for x in range(len(total)):
            out[y, x] = np.int32(total[x])


@kernel
def _sum_by_alpha(colors: Pixels, alphas: Pixels, weights: Weights, out: Pixels) -> None:
    """The mean of `colors` (N, H, W, 3), in which each counts by its weight and its alpha (N, H, W)."""
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            red = green = blue = cover = np.float32(0)
            for number in range(len(colors)):
                if alphas[number, y, x]:
                    share = weights[number] * np.float32(alphas[number, y, x])
                    red += share * np.float32(colors[number, y, x, 0])
                    green += share * np.float32(colors[number, y, x, 1])
                    blue += share * np.float32(colors[number, y, x, 2])
                    cover += share
            if cover:
                red, green, blue = red / cover, green / cover, blue / cover
            out[y, x, 0], out[y, x, 1], out[y, x, 2] = int(red + 0.5), int(green + 0.5), int(blue + 0.5)
