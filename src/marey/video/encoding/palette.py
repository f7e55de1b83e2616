"""A GIF palette that follows a stream of frames, and changes only when it must."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from marey.maths.arrays import Floats, Pixels
from marey.video.encoding.dithering import CLEAR, Colors, dither

Counts = NDArray[np.number]

_DISTINCT = 16**3  # colours that are clustered, at most
_MEMORY = 8  # frames whose colours a new palette still serves, so that returning colours force no change
_UNSEEN = 0.5  # a rise in the mean squared error, in levels, that nobody sees


class Palette:
    """Up to 255 colours, chosen again when a frame fits them clearly worse than the frame that chose them."""

    def __init__(self) -> None:
        self.colors = np.zeros((0, 3), np.float32)
        self._histograms: deque[tuple[Floats, Counts]] = deque(maxlen=_MEMORY)
        self._tolerance = 0.0

    def index(self, pixels: Colors, shown: Colors) -> Pixels:
        """Return `pixels` as indices into `colors`, or CLEAR where they equal `shown`."""
        indices = np.empty(pixels.shape, np.uint8)
        if not self._histograms or dither(pixels, shown, self.colors, self._mixes, indices) > self._tolerance:
            packed, counts = np.unique(np.append(pixels[pixels != shown], pixels[0, 0]), return_counts=True)
            self._histograms.append(_merged(packed[:, None] >> [0, 8, 16] & 255, counts))
            remembered = map(np.concatenate, zip(*self._histograms, strict=True))
            self.colors = _clustered(*_merged(*remembered), CLEAR).astype(np.float32)
            self._mixes: NDArray[np.uint32] = np.zeros(2**24, np.uint32)
            self._tolerance = 1.5 * dither(pixels, shown, self.colors, self._mixes, indices) + _UNSEEN * pixels.size
        return indices


def _merged(colors: Floats, counts: Counts) -> tuple[Floats, Counts]:
    """Merge the colours in each cell of the finest grid that leaves few enough. No rare colour is lost."""
    for cell in (1, 2, 4, 8, 16):
        keys = (colors.astype(np.int32) // cell) @ np.array([1 << 16, 1 << 8, 1], np.int32)
        ordered = np.sort(keys)
        cells = ordered[np.diff(ordered, prepend=-1) > 0]
        if len(cells) <= _DISTINCT:
            break
    return _means(colors, counts, np.searchsorted(cells, keys))


def _clustered(colors: Floats, counts: Counts, size: int) -> Floats:
    """Choose up to `size` colours by k-means."""
    if len(colors) <= size:
        return colors
    # Seed where the error is worst. The square root keeps a wide backdrop from starving small, vivid parts.
    points, weights = colors.astype(np.float32), np.sqrt(counts, dtype=np.float32)
    channels, squares = 2 * points.T.copy(), np.square(points).sum(1)
    seeds, miss = [counts.argmax()], np.full(len(colors), np.inf, np.float32)
    while len(seeds) < size:
        miss = np.minimum(miss, squares + squares[seeds[-1]] - points[seeds[-1]] @ channels)
        seeds.append((weights * miss).argmax())
    centres = colors[seeds]
    for _ in range(2):
        distances = np.square(centres, dtype=np.float32).sum(1) - points @ (2 * centres.T).astype(np.float32)
        centres = _means(colors, counts, distances.argmin(1))[0]
    return centres


def _means(colors: Floats, counts: Counts, groups: NDArray[np.intp]) -> tuple[Floats, Counts]:
    """The mean colour, in whole levels, and the count of each group that has members."""
    totals = np.bincount(groups, counts)
    sums = np.stack([np.bincount(groups, counts * channel) for channel in colors.T], 1)
    return np.round(sums[totals > 0] / totals[totals > 0, None]), totals[totals > 0]
