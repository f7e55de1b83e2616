"""Lens distortion, for a rasteriser that draws only straight lines.

The picture is cut into facets. Each is drawn by a finer pinhole camera that is turned to face it, and each pixel then
takes the texel that its ray passes through. Sensors are nudged from that texel's centre onto the very ray.
"""

from collections.abc import Iterator
from typing import NamedTuple

import moderngl
import numpy as np

from marey.drawlist.view import View
from marey.maths.arrays import Floats
from marey.opengl import passes
from marey.opengl.passes import Settings
from marey.opengl.programs import features, uniforms
from marey.opengl.targets import texture_of
from marey.scene.intrinsics import Intrinsics

_FINENESS = 4
"""The fewest texels across a pixel."""
_LONGEST, _NARROWEST_COSINE = 1536, 0.8
"""A facet is halved while it has more texels along a side, or a ray that is farther from its middle."""


class Facet(NamedTuple):
    window: tuple[slice, slice]
    """Its rows and columns of the picture."""
    intrinsics: Intrinsics
    facet_from_camera: Floats
    """A 4x4 rotation."""
    pixel_size: float
    """In texels."""
    seen: np.ndarray
    """Which pixels of the window have rays."""
    texels: np.ndarray
    """The flat index of each such pixel's texel."""
    nudges: moderngl.Texture

    @property
    def viewport(self) -> tuple[int, ...]:
        rows, columns = self.window
        return columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start

    def settings(self, view: View, reach: float) -> Settings:
        """Depth, and the near and far planes, stay those of `view`."""
        turned = View(self.intrinsics, self.facet_from_camera @ view.camera_from_world)
        values = uniforms(
            depth_axis=(*view.forward, 0),
            limits=(view.near, min(view.far, 1e38)),
            pixel_size=self.pixel_size,
            texel_from_ray=self.intrinsics.matrix @ self.facet_from_camera[:3, :3],
        )
        return passes.seen_from(turned, view.eye, reach) | Settings(features(BENT=True), values)


class Bending:
    def __init__(self, gl: moderngl.Context, intrinsics: Intrinsics) -> None:
        width, height = intrinsics.size
        pixels = np.dstack(np.meshgrid(np.arange(width + 1.0), np.arange(height + 1.0)))
        rays = intrinsics.unproject(pixels, 1.0)
        self.rays = texture_of(gl, rays[..., :2].astype(np.float32))
        """(x / z, y / z) for each pixel, and for one more row and column. NaN where the lens gives no ray."""
        directions = rays / np.linalg.norm(rays, axis=2, keepdims=True)
        right, down = (np.linalg.norm(np.diff(directions, axis=axis), axis=2) for axis in (1, 0))
        angles = np.nan_to_num(np.dstack([right[:-1], down[:, :-1]]), nan=1 / intrinsics.fx)
        self.facets = list(_facets(gl, directions[:-1, :-1], angles, slice(0, height), slice(0, width)))


def _facets(gl: moderngl.Context, directions: Floats, angles: Floats, rows: slice, columns: slice) -> Iterator[Facet]:
    """`angles` (H, W, 2) are how far the ray turns for a step right, and for a step down."""
    seen = ~np.isnan(directions[rows, columns, 0])
    rays, steps = directions[rows, columns][seen], angles[rows, columns][seen]
    if not len(rays):
        return
    turn = _facing(rays.mean(axis=0))
    rays = rays @ turn[:3, :3].T
    focal = _FINENESS / steps.min()
    if rays[:, 2].min() > _NARROWEST_COSINE:
        places = focal * rays[:, :2] / rays[:, 2:]
        # The margin holds the samples around the outermost pixels.
        margin = min(np.ceil(2 * focal * steps.max()), _LONGEST // 4)
        centre = margin - places.min(axis=0)
        places += centre
        width, height = (np.ceil(places.max(axis=0) + margin).astype(int) + 1).tolist()
        if max(width, height) <= _LONGEST:
            texels = np.rint(places).astype(np.intp)
            nudges = np.zeros((height, width, 2), np.float16)
            nudges[texels[:, 1], texels[:, 0]] = places - texels
            intrinsics = Intrinsics((width, height), focal, focal, *centre.tolist())
            pixel_size = focal * float(np.sqrt(np.median(steps.prod(axis=1) / rays[:, 2] ** 3)))
            yield Facet(
                (rows, columns), intrinsics, turn, pixel_size, seen, texels @ (1, width), texture_of(gl, nudges)
            )
            return
    tall = len(seen) > seen.shape[1]
    whole = rows if tall else columns
    middle = (whole.start + whole.stop) // 2
    for half in slice(whole.start, middle), slice(middle, whole.stop):
        yield from _facets(gl, directions, angles, *((half, columns) if tall else (rows, half)))


def _facing(direction: Floats) -> Floats:
    forward = direction / np.linalg.norm(direction)
    right = np.cross((0, 1, 0), forward)
    right /= np.linalg.norm(right)
    turn = np.eye(4)
    turn[:3, :3] = right, np.cross(forward, right), forward
    return turn
