"""A GIF palette that follows a stream of frames, and changes only when it must."""

import math
from collections import deque

import numpy as np
from numpy.typing import NDArray

from marey.video.dithering import CLEAR, dither
from marey.video.encoder import Pixels

_SAMPLES = 100_000  # pixels read from a frame to choose a palette
_DISTINCT = 6_000  # colours that are clustered, at most
_MEMORY = 6  # frames whose colours a new palette still serves, so that returning colours force no change


class Palette:
    """Up to 255 colours, chosen again when a frame fits them clearly worse than the frame that chose them."""

    def __init__(self) -> None:
        self.colors = np.zeros((1, 3), np.float32)
        self._samples: deque[Pixels] = deque(maxlen=_MEMORY)
        self._tolerance = 0.0

    def index(self, pixels: Pixels, shown: Pixels) -> Pixels:
        """Return `pixels` as indices into `colors`, or CLEAR where they are transparent or equal to `shown`."""
        indices = np.empty(pixels.shape[:2], np.uint8)
        if not self._samples or dither(pixels, shown, self.colors, self._mixes, indices) > self._tolerance:
            self._samples.append(_sample(pixels))
            self.colors = _cluster(np.concatenate(self._samples), CLEAR)
            self._mixes: NDArray[np.uint32] = np.zeros(2**24, np.uint32)
            self._tolerance = 1.5 * dither(pixels, shown, self.colors, self._mixes, indices) + 0.3
        return indices


def _sample(pixels: Pixels) -> Pixels:
    flat = pixels.reshape(-1, pixels.shape[2])
    if len(flat) > _SAMPLES:
        flat = flat[np.random.default_rng(0).integers(len(flat), size=_SAMPLES)]
    visible = flat[flat[:, 3] >= 128] if flat.shape[1] == 4 else flat
    return (visible if len(visible) else flat[:1])[:, :3]


def _cluster(samples: Pixels, count: int) -> NDArray[np.float32]:
    """Choose up to `count` colours for `samples` (N, 3) by k-means. With no more than that, they are exact."""
    _, first, pixels = np.unique(samples @ np.int32([1 << 16, 1 << 8, 1]), return_index=True, return_counts=True)
    colors = samples[first].astype(np.float32)
    if len(colors) <= count:
        return colors
    # Thin out evenly, but keep the commonest colours: they are flat areas, which should need no dither.
    kept = np.union1d(np.argsort(pixels)[-count:], np.arange(0, len(colors), math.ceil(len(colors) / _DISTINCT)))
    colors, pixels = colors[kept], pixels[kept]

    # Seed where the error is worst. The square root keeps a wide backdrop from starving small, vivid parts.
    channels, weights = colors.T.copy(), np.sqrt(pixels)
    seeds, miss = [pixels.argmax()], np.full(len(colors), np.inf)
    while len(seeds) < count:
        miss = np.minimum(miss, np.square(channels - channels[:, seeds[-1], None]).sum(0))
        seeds.append((weights * miss).argmax())

    centres = colors[seeds]
    for _ in range(3):
        owners = (np.square(centres).sum(1) - 2 * colors @ centres.T).argmin(1)
        mass = np.bincount(owners, pixels)
        sums = np.stack([np.bincount(owners, pixels * channel) for channel in channels], 1)
        centres = np.round(sums[mass > 0] / mass[mass > 0, None]).astype(np.float32)
    return centres
