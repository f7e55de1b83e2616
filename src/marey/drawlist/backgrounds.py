"""Backgrounds as pixels."""

import numpy as np
from numpy.typing import NDArray

from marey.maths.arrays import Size
from marey.scene.background import Background, Gradient


def background_pixels(background: Background, size: Size) -> NDArray[np.uint8]:
    """sRGB and straight alpha: (H, W, 4), or (H, 1, 4) where each row is one colour.

    A photograph of another shape is scaled to cover the picture, and cropped about its middle.
    """
    if background is None:
        return np.zeros((size[1], 1, 4), np.uint8)
    if isinstance(background, Gradient):
        return np.rint(255 * _blend(np.array([background.top, background.bottom], float), size[1])).astype(np.uint8)[
            :, None
        ]
    if background.pixels.shape[1::-1] == size:
        return background.pixels
    from PIL import Image, ImageOps

    return np.asarray(ImageOps.fit(Image.fromarray(background.pixels), size, Image.Resampling.LANCZOS))


def _blend(ends: np.ndarray, count: int) -> np.ndarray:
    """Colours count by their alpha, as in CSS, so a fade to nothing does not pass through grey."""
    ends[:, :3] *= ends[:, 3:]
    rows = np.linspace(ends[0], ends[1], count)
    np.divide(rows[:, :3], rows[:, 3:], out=rows[:, :3], where=rows[:, 3:] > 0)
    return rows
