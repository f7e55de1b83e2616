"""A compiled model's textures, and the ordinary texture coordinates that stand for a cube's lookup.

Triangles here are (F, 3, columns): each corner has the direction that looks it up, and then whatever else it carries.
"""

from typing import Any

import numpy as np

from marey.maths.arrays import Floats

_EDGE_PLANES = np.array([(1, 1, 0), (1, -1, 0), (0, 1, 1), (0, 1, -1), (1, 0, 1), (1, 0, -1)])
# The directions of u and of v on the faces +X, -X, +Y, -Y, +Z and -Z: OpenGL 4.6, table 8.19.
_U = np.array([(0, 0, -1), (0, 0, 1), (1, 0, 0), (1, 0, 0), (1, 0, 0), (-1, 0, 0)])
_V = np.array([(0, -1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1), (0, -1, 0), (0, -1, 0)])
_FINE = 500
"""The lookup is projective and texture coordinates are linear, so a mesh with fewer triangles than this is divided."""


def texture_pixels(model: Any, index: int) -> np.ndarray:
    """A view (H, W, channels), with v = 0 at the first row. A cube is one square, or six in a column."""
    # The first releases of MuJoCo 3 had only red, green and blue.
    data, channels = (model.tex_data, model.tex_nchannel[index]) if hasattr(model, "tex_data") else (model.tex_rgb, 3)
    shape, start = (model.tex_height[index], model.tex_width[index], channels), model.tex_adr[index]
    return data[start : start + np.prod(shape, dtype=np.int64)].reshape(shape)


def cube_mapped(triangles: Floats, texture_shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """The triangles, cut so that each lies on one face, and their (F, 3, 2) coordinates in MuJoCo's texture."""
    for plane in _EDGE_PLANES:
        triangles = _cut(triangles, plane)
    while 0 < len(triangles) < _FINE and np.ptp(np.abs(triangles[..., :3]).max(axis=2), axis=1).max() > 1e-9:
        triangles = _quartered(triangles)
    directions = triangles[..., :3]
    middles = directions.sum(axis=1)
    axes = np.abs(middles).argmax(axis=1)
    faces = 2 * axes + (middles[np.arange(len(axes)), axes] < 0)
    reach = np.maximum(np.abs(directions).max(axis=2, keepdims=True), 1e-30)
    uvs = 0.5 + 0.5 * directions @ np.stack([_U[faces], _V[faces]], axis=-1) / reach
    height, width = texture_shape[:2]
    uvs = uvs.clip(0.5 / width, 1 - 0.5 / width)  # so that no face takes colour from the next
    if height != width:
        uvs[..., 1] = (uvs[..., 1] + faces[:, None]) / 6
    return triangles, uvs


def _cut(triangles: Floats, plane: np.ndarray) -> Floats:
    heights = triangles[..., :3] @ plane
    tolerance = 1e-6 * np.abs(heights).max(axis=1)
    crosses = (heights.max(axis=1) > tolerance) & (heights.min(axis=1) < -tolerance)
    above = heights[crosses] > 0
    alone = (above != (above.sum(axis=1, keepdims=True) == 2)).argmax(axis=1)
    order = np.flatnonzero(crosses), (alone + np.arange(3)[:, None]) % 3
    (a, b, c), (at_a, at_b, at_c) = triangles[order], heights[order][..., None]
    ab, ac = a + (b - a) * at_a / (at_a - at_b), a + (c - a) * at_a / (at_a - at_c)
    return np.concatenate([triangles[~crosses], _triangles((a, ab, ac), (ab, b, c), (ab, c, ac))])


def _quartered(triangles: Floats) -> Floats:
    a, b, c = triangles.transpose(1, 0, 2)
    ab, bc, ca = (a + b) / 2, (b + c) / 2, (c + a) / 2
    return _triangles((a, ab, ca), (ab, b, bc), (ca, bc, c), (ab, bc, ca))


def _triangles(*corners: tuple[Floats, Floats, Floats]) -> Floats:
    return np.concatenate([np.stack(each, axis=1) for each in corners])
