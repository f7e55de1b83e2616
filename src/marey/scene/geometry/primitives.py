"""Simple shapes. Each is centred, has Z as its axis or normal, and reaches its nominal bounds exactly."""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from marey import limits
from marey.scene.edits import between, not_negative
from marey.scene.geometry.geometry import Geometry

SEGMENTS = 64
"""Sides of a circle. One that fills a 720p picture strays under half a pixel from round."""

_segment_count = between(3, math.inf, "3 or more")


def box(size: ArrayLike = 1.0) -> Geometry:
    """Centred. `size` is the full side, or one for each axis. Each face shows a whole texture, upright on the walls."""
    x, y, z = np.eye(3)
    rights, ups = np.array([y, -y, -x, x, x, x]), np.array([z, z, z, z, y, -y])
    return _rectangles(np.cross(rights, ups), rights, ups, _sides(size, 3))


def plane(size: ArrayLike = 1.0) -> Geometry:
    """A rectangle that faces +Z. `size` is the full side, or one each for X and Y. A texture's top is toward +Y."""
    x, y, _ = np.eye(3)[:, None]
    return _rectangles(np.zeros((1, 3)), x, y, np.append(_sides(size, 2), 0))


def sphere(radius: float = 0.5, *, segments: int = SEGMENTS) -> Geometry:
    """Centred, with its poles on Z. It wears an equirectangular texture, whose middle faces +X."""
    arc = _arc(0, 0.5, 2 * _quarter(segments))
    return _revolve(segments, np.hstack([not_negative(radius, "radius") * arc, arc]))


def cylinder(radius: float = 0.5, height: float = 1.0, *, segments: int = SEGMENTS) -> Geometry:
    """Centred, along Z, and closed at both ends. `segments` is the number of sides of a circle."""
    r, z = not_negative(radius, "radius"), not_negative(height, "height") / 2
    return _revolve(segments, [(r, z, 1, 0), (r, -z, 1, 0)], _lid(r, z, 1), _lid(r, -z, -1))


def cone(radius: float = 0.5, height: float = 1.0, *, segments: int = SEGMENTS) -> Geometry:
    """Centred, with its tip at z = +height / 2."""
    r, z = not_negative(radius, "radius"), not_negative(height, "height") / 2
    # Normals blend badly across a triangle that meets the tip. Rings that close in on it confine that to a speck.
    slope = math.atan2(r, 2 * z)
    side = [(r * down, z - 2 * z * down, math.cos(slope), math.sin(slope)) for down in (0, 1 / 64, 1 / 16, 1 / 4, 1)]
    return _revolve(segments, side, _lid(r, -z, -1))


def capsule(radius: float = 0.25, height: float = 0.5, *, segments: int = SEGMENTS) -> Geometry:
    """A cylinder of this `height` with a half sphere on each end, so that the whole is height + 2 * radius long."""
    r, z = not_negative(radius, "radius"), not_negative(height, "height") / 2
    top, bottom = _arc(0, 0.25, _quarter(segments)), _arc(0.25, 0.5, _quarter(segments))
    return _revolve(segments, np.block([[r * top + (0, z), top], [r * bottom - (0, z), bottom]]))


def torus(radius: float = 0.5, tube_radius: float | None = None, *, segments: int = SEGMENTS) -> Geometry:
    """`radius` runs from the centre to the middle of the tube. `tube_radius` is 0.3 of that unless given."""
    r = not_negative(radius, "radius")
    tube = 0.3 * r if tube_radius is None else not_negative(tube_radius, "tube_radius")
    circle = _arc(-0.25, 0.75, 4 * math.ceil(_quarter(segments) / 2))
    return _revolve(segments, np.hstack([tube * circle + (r, 0), circle]))


def _sides(size: ArrayLike, axes: int) -> np.ndarray:
    if np.shape(size) not in ((), (axes,)):
        raise ValueError(f"size must be one number or {axes}, not {size!r}")
    return np.array([not_negative(side, "size") for side in np.broadcast_to(size, axes)])


def _rectangles(centres: np.ndarray, rights: np.ndarray, ups: np.ndarray, size: np.ndarray) -> Geometry:
    uvs = np.array([(0, 1), (1, 1), (1, 0), (0, 0)])
    corners = centres[:, None] + (2 * uvs[:, :1] - 1) * rights[:, None] + (1 - 2 * uvs[:, 1:]) * ups[:, None]
    faces = 4 * np.arange(len(centres))[:, None] + (0, 1, 2, 0, 2, 3)
    return Geometry(
        corners.reshape(-1, 3) * size / 2,
        faces.reshape(-1, 3),
        normals=np.repeat(np.cross(rights, ups), 4, axis=0),
        uvs=np.tile(uvs, (len(centres), 1)),
    )


def _quarter(segments: int) -> int:
    limits.check("triangles", _segment_count(segments, "segments") ** 2, limits.TRIANGLES)
    return math.ceil(segments / 4)


def _arc(start: float, stop: float, steps: int) -> np.ndarray:
    """(steps + 1, 2) sines and cosines from `start` to `stop` turns, exact at each quarter turn."""
    angles = math.tau * np.linspace(start, stop, steps + 1)
    return np.column_stack([np.sin(angles), np.cos(angles)]).round(14) + 0.0


def _lid(radius: float, z: float, facing: int) -> ArrayLike:
    return [(0, z, 0, facing), (radius, z, 0, facing)][::facing]


def _revolve(segments: int, wall: ArrayLike, *lids: ArrayLike) -> Geometry:
    """Spin outlines about Z. Their rows are (radius, z, outward normal, upward normal), in order from top to bottom.

    A texture wraps once around the `wall` and lies flat on the `lids`.
    """
    _quarter(segments)
    around = _arc(-0.5, 0.5, segments)[:, ::-1]
    positions, normals, uvs, faces = [], [], [], []
    start = 0
    for part, outline in enumerate((wall, *lids)):
        radii, heights, outward, upward = np.asarray(outline, float).T[..., None]
        grid = partial(_grid, len(radii), segments + 1)
        positions.append(grid(radii * around[:, 0], radii * around[:, 1], heights))
        normals.append(grid(outward * around[:, 0], outward * around[:, 1], upward))
        if part == 0:
            along = np.cumsum(np.hypot(*np.diff([radii, heights], axis=1, prepend=[radii[:1], heights[:1]])), axis=0)
            uvs.append(grid(np.linspace(0, 1, segments + 1), along / (along[-1, 0] or 1)))
        else:
            reach = (radii > 0) / 2
            uvs.append(grid(0.5 + reach * around[:, 0], 0.5 - upward * reach * around[:, 1]))
        index = start + np.arange(len(radii) * (segments + 1)).reshape(len(radii), -1)
        a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
        off_axis = radii[:, 0] != 0
        faces += [np.stack([a, b, c], axis=-1)[off_axis[1:]], np.stack([a, c, d], axis=-1)[off_axis[:-1]]]
        start += index.size
    return Geometry(
        np.vstack(positions), np.vstack(faces).reshape(-1, 3), normals=np.vstack(normals), uvs=np.vstack(uvs)
    )


def _grid(rows: int, columns: int, *components: np.ndarray) -> np.ndarray:
    return np.column_stack([np.broadcast_to(component, (rows, columns)).ravel() for component in components])
