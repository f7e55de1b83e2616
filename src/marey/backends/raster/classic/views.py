"""Aiming a frame's views, in kernels: the camera's, the mirror's, and that of each light that casts shadows."""

from typing import NamedTuple

from marey.backends.raster.classic.layout import MIRROR_VIEW, SHADOW_VIEWS, ClassicFrame
from marey.backends.raster.layout import ViewData
from marey.jit.compiler import inline
from marey.jit.lanes import sqrt
from marey.jit.memory import read, write
from marey.jit.vectors import Vector, cross, dot, minus, plus_scaled, scaled


class GlFrustum(NamedTuple):
    """As `glFrustum` or `glOrtho` takes it, with the eye, and unit vectors for right, down and forward."""

    eye: Vector
    axes: tuple[Vector, Vector, Vector]
    left: float
    right: float
    bottom: float
    top: float
    near: float
    far: float
    orthographic: bool


@inline
def unit(vector: Vector) -> Vector:
    return scaled(vector, 1 / sqrt(dot(vector, vector)))


@inline
def axes_of(forward: Vector, up: Vector) -> tuple[Vector, Vector, Vector]:
    forward = unit(forward)
    right = unit(cross(forward, up))
    return right, cross(forward, right), forward


@inline
def aim_camera(frame: ClassicFrame, camera: GlFrustum) -> None:
    for number in range(SHADOW_VIEWS):
        lens = _aim(frame.views[number], camera)
        for index in range(4):
            write(frame.lens, index, lens[index])
    for axis in range(3):
        write(frame.eye, axis, camera.eye[axis])


@inline
def aim_mirror(frame: ClassicFrame, camera: GlFrustum, point: Vector, normal: Vector) -> None:
    """The mirror's view is the camera's, of a reflected scene that is cut off at the mirror."""
    distance, lens = dot(normal, minus(point, camera.eye)), frame.lens
    x, y = dot(normal, camera.axes[0]) * read(lens, 2), dot(normal, camera.axes[1]) * read(lens, 3)
    ahead, centre = dot(normal, camera.axes[2]), x * read(lens, 0) + y * read(lens, 1)
    if camera.orthographic:
        plane = scaled((x, y, -distance - centre), 1 / ahead)
    else:
        plane = scaled((x, y, ahead - centre), 1 / distance)
    for index in range(3):
        write(frame.views[MIRROR_VIEW].clip, index, plane[index])


@inline
def aim_light(frame: ClassicFrame, camera: GlFrustum, light: int, frustum: GlFrustum) -> None:
    view = frame.views[SHADOW_VIEWS + light]
    _aim(view, frustum)
    matrix, lens, out = view.screen_from_world, frame.lens, frame.light_from_pixels[16 * light :]
    for index in range(3):
        row = read(matrix, 4 * index), read(matrix, 4 * index + 1), read(matrix, 4 * index + 2)
        x, y = dot(row, camera.axes[0]) * read(lens, 2), dot(row, camera.axes[1]) * read(lens, 3)
        ahead = dot(row, camera.axes[2])
        write(out, 3 * index, x)
        write(out, 3 * index + 1, y)
        write(out, 3 * index + 2, (0 if camera.orthographic else ahead) - x * read(lens, 0) - y * read(lens, 1))
        write(out, 9 + index, ahead)
        write(out, 12 + index, dot(row, camera.eye) + read(matrix, 4 * index + 3))


@inline
def _aim(view: ViewData, frustum: GlFrustum) -> Vector:
    """Gives what `ClassicFrame.lens` holds."""
    eye, (right, down, forward), near, far = frustum.eye, frustum.axes, frustum.near, frustum.far
    fx, fy = view.grid.width / (frustum.right - frustum.left), view.grid.height / (frustum.top - frustum.bottom)
    centre = -frustum.left * fx - 0.5, frustum.top * fy - 0.5, 0.0
    view.orthographic = frustum.orthographic
    if frustum.orthographic:
        rows, shifts = (scaled(right, fx), scaled(down, fy), forward), centre
        view.nearest, view.farthest = -near, -far
    else:
        fx, fy = fx * near, fy * near
        rows = (
            plus_scaled(scaled(right, fx), forward, centre[0]),
            plus_scaled(scaled(down, fy), forward, centre[1]),
            forward,
        )
        shifts, view.nearest, view.farthest = (0.0, 0.0, 0.0), 1 / near, 1 / far
    view.focal = fy
    for row in range(3):
        for column in range(3):
            write(view.screen_from_world, 4 * row + column, rows[row][column])
        write(view.screen_from_world, 4 * row + 3, shifts[row] - dot(rows[row], eye))
    return centre[0], centre[1], 1 / fx, 1 / fy
