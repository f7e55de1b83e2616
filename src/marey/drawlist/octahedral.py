"""Panoramas as octahedral maps, which `shading.environment` describes. Rows run along y, and columns along x."""

import math
from weakref import WeakKeyDictionary

import numpy as np

from marey.scene.panorama import Panorama

_LEAST_SIDE, _MOST_SIDE = 256, 2048
_BATCH = 1 << 14
_SUN = 1 / 2000
"""A pixel with over this share of all the light is sampled more closely, or it would gain or lose a tenth of that."""

_maps: WeakKeyDictionary[Panorama, np.ndarray] = WeakKeyDictionary()


def radiance_map(panorama: Panorama) -> np.ndarray:
    """The `framed` map, with about as much detail as the panorama has."""
    if panorama not in _maps:
        _maps[panorama] = framed(panorama.pixels[:1, :1] if panorama.is_even else resampled(panorama.pixels))
    return _maps[panorama]


def resampled(pixels: np.ndarray, side: int | None = None) -> np.ndarray:
    """(side, side, channels) from the pixels of a panorama. Unless it is given, the side is a power of 2."""
    detail, sun = math.sqrt(pixels[..., 0].size), _SUN * pixels[..., :3].sum()
    side = side or min(max(1 << math.ceil(math.log2(detail)), _LEAST_SIDE), _MOST_SIDE)
    image, count = np.empty((side, side, pixels.shape[2]), np.float32), max(_BATCH // side, 1)
    for top in range(0, side, count):
        for density in 1.4, 5:
            step = math.ceil(density * detail / side)
            values = _look_up(pixels, *_on_octahedron(side * step, slice(top * step, (top + count) * step)))
            if 3 * values.max() < sun or step * side > 5 * detail:
                break
        image[top : top + count] = sum(values[i::step, j::step] for i, j in np.ndindex(step, step)) / step**2
    return image


def framed(image: np.ndarray) -> np.ndarray:
    """From (N, N, 3 or 4) to float32 (N + 2, N + 2, 4), with a border of the texels across each seam."""
    texels = np.zeros((len(image) + 2, len(image) + 2, 4), np.float32)
    texels[1:-1, 1:-1, : image.shape[2]] = image
    texels[[0, -1]] = texels[[1, -2], ::-1]
    texels[:, [0, -1]] = texels[::-1, [1, -2]]
    return texels


def shrunk(image: np.ndarray, side: int) -> np.ndarray:
    """A map (N, N, channels) with another side, by means over blocks. A smaller one has its texels repeated."""
    if len(image) <= side:
        return image.repeat(side // len(image), axis=0).repeat(side // len(image), axis=1)
    step = len(image) // side
    return image.reshape(side, step, -1).mean(axis=1).reshape(side, side, step, -1).mean(axis=2)


def directions(side: int) -> np.ndarray:
    """(side, side, 3): the unit vector through the centre of each texel."""
    points = np.stack(_on_octahedron(side, slice(None)), axis=-1)
    return points / np.linalg.norm(points, axis=-1, keepdims=True)


def solid_angles(side: int) -> np.ndarray:
    """(side, side): that of each texel."""
    return abs(directions(side)).sum(axis=-1) ** 3 * (4 / side**2)


def _on_octahedron(side: int, rows: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    x = (np.arange(side, dtype=np.float32) + 0.5) * (2 / side) - 1
    y = x[rows, None]
    z = 1 - abs(x) - abs(y)
    return np.where(z < 0, np.copysign(1 - abs(y), x), x), np.where(z < 0, np.copysign(1 - abs(x), y), y), z


def _look_up(pixels: np.ndarray, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    height, width, _ = pixels.shape
    right, left = np.modf((1.5 - np.arctan2(y, x) * (0.5 / np.pi)) * width - 0.5)
    down, top = np.modf((np.arctan2(np.sqrt(x * x + y * y), z) * (height / np.pi) - 0.5).clip(0, height - 1))
    flat, left, top = pixels.reshape(height * width, -1), left.astype(np.int32), top.astype(np.int32)
    rows = (top * width, 1 - down), (np.minimum(top + 1, height - 1) * width, down)
    columns = (left % width, 1 - right), ((left + 1) % width, right)
    p, q, r, s = (flat.take(row + column, axis=0) * (a * b)[..., None] for row, a in rows for column, b in columns)
    return p + q + r + s
