"""The light that arrives from every direction, as a picture in latitude and longitude."""

import os
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from marey import limits
from marey.files import expanded
from marey.inputs import note_read
from marey.maths.arrays import frozen
from marey.scene.background import names_a_file
from marey.scene.color import LINEAR_OF_BYTE, as_opaque, linear_rgb
from marey.scene.radiance_files import decode_radiance, holds_radiance
from marey.scene.skies import SKIES
from marey.scene.texture import as_bitmap

BRIGHTEST = 1e9
"""The most radiance that a panorama holds, so that sums of squares fit float32. The sun is about 1e5."""

_SKY_ROWS = 512


@dataclass(frozen=True, eq=False, repr=False)
class Panorama:
    """Read-only (H, W, 3) float32 `pixels` of linear radiance. `as_panorama` makes one.

    The top row is toward +Z. The middle column is toward +X, and the one a quarter of the way across toward +Y.
    """

    pixels: NDArray[np.float32]

    @cached_property
    def is_even(self) -> bool:
        return bool((self.pixels == self.pixels[0, 0]).all())

    def __repr__(self) -> str:
        return f"<Panorama {self.pixels.shape[1]}x{self.pixels.shape[0]}>"


def as_panorama(source: Any, name: str = "source") -> Panorama:
    """From the name of a sky, a colour, a file, a Pillow image, or an array of linear floats or of sRGB bytes."""
    if isinstance(source, Panorama):
        return source
    if isinstance(source, str) and not names_a_file(source):
        if (sky := source.strip().lower()) in SKIES:
            return _sky(sky)
        try:
            source = as_opaque(source, name)
        except ValueError:
            wanted = f"{', '.join(map(repr, SKIES))}, an opaque colour, or an HDR or EXR file"
            raise ValueError(f"{name} must be {wanted}, not {source!r}") from None
    if isinstance(source, str | os.PathLike):
        pixels = _read(source)
    elif hasattr(source, "getbands") or (getattr(source, "dtype", None) == np.uint8 and source.ndim > 1):
        pixels = _from_srgb(source, name)
    elif np.ndim(source) < 2:
        pixels = np.array([[linear_rgb(as_opaque(source, name))]])
    else:
        pixels = _from_floats(np.asarray(source), name)
    return Panorama(frozen(np.array(pixels, np.float32, order="C")))


def directions_of(height: int, width: int) -> NDArray[np.float32]:
    """(H, W, 3): the unit vector through the centre of each pixel of a panorama."""
    polar = ((np.arange(height, dtype=np.float32) + 0.5) * (np.pi / height))[:, None]
    azimuth = np.pi - (np.arange(width, dtype=np.float32) + 0.5) * (2 * np.pi / width)
    parts = np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)
    return np.stack(np.broadcast_arrays(*parts), axis=-1)


@cache
def _sky(name: str) -> Panorama:
    return as_panorama(SKIES[name](directions_of(_SKY_ROWS, 2 * _SKY_ROWS)))


def _from_srgb(image: Any, name: str) -> NDArray[np.float32]:
    return LINEAR_OF_BYTE[as_bitmap(image, name).pixels[..., :3]]


def _from_floats(array: np.ndarray, name: str) -> np.ndarray:
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must hold linear radiance as floats, or sRGB as uint8, not {array.dtype.name} values")
    if array.shape[2:] not in ((), (1,), (3,), (4,)) or not array.size:
        raise ValueError(f"{name} must have shape (H, W) or (H, W, 3), not {array.shape}")
    pixels = np.broadcast_to(np.atleast_3d(array)[..., :3], (*array.shape[:2], 3))
    if not (pixels.min() >= 0 and pixels.max() <= BRIGHTEST):
        raise ValueError(f"{name} must hold numbers from 0 to {BRIGHTEST:g}, not {pixels.min()} to {pixels.max()}")
    return pixels


def _read(path: str | os.PathLike[str]) -> np.ndarray:
    note_read(place := expanded(path))
    with place.open("rb") as file:
        try:
            if holds_radiance(start := file.read(4)):
                limits.check("bytes", os.fstat(file.fileno()).st_size, limits.FILE_BYTES)
                return np.minimum(decode_radiance(start + file.read()), BRIGHTEST)
        except ValueError as error:
            raise ValueError(f"cannot read the panorama {os.fspath(path)}: {error}") from None
    try:
        return _from_srgb(path, "a panorama")
    except ValueError as error:
        raise ValueError(f"{error}. Nor is it an HDR or EXR file") from None
