"""The helper floor, which rays meet from above with no geometry."""

import numpy as np

from marey.backends.raytrace.paths.layout import Photo
from marey.drawlist.snapshot import FloorPlane
from marey.jit.compiler import inline
from marey.jit.lanes import Floats, sqrt, where
from marey.jit.vectors import Vector, dot, plus_scaled, scaled
from marey.shading.floor import fade, stripes


def lay(photo: Photo, floor: FloorPlane | None, origin: np.ndarray) -> None:
    photo.floor_radius = 0
    if floor is not None and np.linalg.det(matrix := np.reshape(floor.world_from_squares, (4, 4))):
        axes, centre = np.linalg.inv(matrix[:3, :3]), matrix[:3, 3] - origin
        axes[2] = normal = axes[2] / np.linalg.norm(axes[2])
        photo.floor_axes, photo.floor_normal = np.column_stack([axes, -axes @ centre]).ravel(), normal
        photo.floor_color, photo.floor_radius, photo.floor_contrast = floor.color, floor.radius, floor.contrast


@inline
def crossing(photo: Photo, origin: Vector, direction: Vector) -> tuple[Floats, Floats]:
    """How far a ray goes to the floor, and the floor's alpha there. That is 0 unless the ray comes down on it."""
    height, descent = height_of(photo, origin), -dot(photo.floor_normal, direction)
    distance = height / descent
    u, v = _squares(photo, plus_scaled(origin, direction, distance))
    return distance, where((height > 0) & (descent > 0), fade(u, v, photo.floor_radius), 0)


@inline
def height_of(photo: Photo, point: Vector) -> Floats:
    return dot(photo.floor_normal, point) + photo.floor_axes[11]


@inline
def color_at(photo: Photo, point: Vector, direction: Vector, cone: Floats) -> Vector:
    """The chequer, averaged over the patch that a beam of width `cone` lights."""
    (u, v), axes, slant = _squares(photo, point), photo.floor_axes, 1 / dot(photo.floor_normal, direction)
    u_width, v_width = _stretch(axes[0:3], direction, slant) * cone, _stretch(axes[4:7], direction, slant) * cone
    return scaled(photo.floor_color, 1 + photo.floor_contrast * stripes(u, u_width) * stripes(v, v_width))


@inline
def _squares(photo: Photo, point: Vector) -> tuple[Floats, Floats]:
    axes = photo.floor_axes
    return dot(axes[0:3], point) + axes[3], dot(axes[4:7], point) + axes[7]


@inline
def _stretch(axis: Vector, direction: Vector, slant: Floats) -> Floats:
    along = dot(axis, direction) * slant
    return sqrt(dot(axis, axis) + along * along)
