"""Lens distortion, for a rasteriser that draws only straight lines.

The picture is cut into facets. Each is drawn by a finer pinhole camera that is turned to face it, and each pixel then
takes the texels that its samples fall in. With one sample, as sensors have, that is exact: each texel is nudged onto
the ray of the pixel that takes it, and the shader tests triangles against that very ray.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import moderngl
import numpy as np

from marey.drawlist.view import View
from marey.maths.arrays import Floats, Size
from marey.opengl import passes
from marey.opengl.passes import Settings
from marey.opengl.programs import UNITS, features, uniforms
from marey.opengl.targets import texture_of
from marey.scene.intrinsics import Intrinsics

_PLAIN, _NUDGED = 4, 2
"""The fewest texels across a pixel. Nudging needs only that no two pixels share a texel."""
_DOUBT = 0.01
"""A ray that is this close to the next texel nudges that one too, since the shader may round the other way."""
_LONGEST, _NARROWEST_COSINE = 1536, 0.8
"""A facet is halved while it has more texels along a side, or a ray that is farther from its middle."""


class Taps(NamedTuple):
    """Where the pixels of a nudged facet find their rays."""

    seen: np.ndarray
    """Which pixels of its window have rays."""
    texels: np.ndarray
    """The flat index of each such pixel's texel."""
    nudges: moderngl.Texture
    """From each texel's centre to its pixel's ray."""


class Facet(NamedTuple):
    window: tuple[slice, slice]
    """Its rows and columns of the picture."""
    intrinsics: Intrinsics
    facet_from_camera: Floats
    """A 4x4 rotation."""
    pixel_size: float
    """In texels."""
    taps: Taps | None

    @property
    def viewport(self) -> tuple[int, ...]:
        rows, columns = self.window
        return columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start

    def aim(self, view: View, reach: float) -> Settings:
        """Make ready to draw it. Depth, and the near and far planes, stay those of `view`."""
        if self.taps:
            self.taps.nudges.use(UNITS["nudges"])
        turned = View(self.intrinsics, self.facet_from_camera @ view.camera_from_world)
        values = uniforms(
            depth_axis=(*view.forward, 0),
            limits=(view.near, min(view.far, 1e38)),
            pixel_size=self.pixel_size,
            texel_from_ray=self.intrinsics.matrix @ self.facet_from_camera[:3, :3],
        )
        return passes.seen_from(turned, view.eye, reach) | Settings(features(BENT=True, NUDGED=bool(self.taps)), values)


class Bending:
    def __init__(self, gl: moderngl.Context, intrinsics: Intrinsics) -> None:
        width, height = intrinsics.size
        self._gl, self._window = gl, (slice(0, height), slice(0, width))
        rays = intrinsics.unproject(np.dstack(np.meshgrid(np.arange(width + 1.0), np.arange(height + 1.0))), 1.0)
        self.rays = texture_of(gl, rays[..., :2].astype(np.float32))
        """(x / z, y / z) for each pixel, and for one more row and column. NaN where the lens gives no ray."""
        self._directions = rays / np.linalg.norm(rays, axis=2, keepdims=True)
        right, down = (np.linalg.norm(np.diff(self._directions, axis=axis), axis=2) for axis in (1, 0))
        self._angles = np.nan_to_num(np.dstack([right[:-1], down[:, :-1]]), nan=1 / intrinsics.fx)
        """How far each pixel's ray turns for a step right, and for a step down."""
        self._facets: dict[bool, list[Facet]] = {}

    def facets(self, *, nudged: bool) -> list[Facet]:
        if nudged not in self._facets:
            self._facets[nudged] = list(self._cut(nudged, *self._window))
        return self._facets[nudged]

    def _cut(self, nudged: bool, rows: slice, columns: slice) -> Iterator[Facet]:
        seen = ~np.isnan(self._directions[rows, columns, 0])
        rays, steps = self._directions[rows, columns][seen], self._angles[rows, columns][seen]
        if not len(rays):
            return
        turn = _facing(rays.mean(axis=0))
        rays, focal = rays @ turn[:3, :3].T, (_NUDGED if nudged else _PLAIN) / steps.min()
        if rays[:, 2].min() > _NARROWEST_COSINE:
            places = focal * rays[:, :2] / rays[:, 2:]
            # The margin holds the samples around the outermost pixels.
            margin = min(np.ceil(2 * focal * steps.max()), _LONGEST // 4)
            centre = margin - places.min(axis=0)
            places += centre
            width, height = (np.ceil(places.max(axis=0) + margin).astype(int) + 1).tolist()
            if max(width, height) <= _LONGEST:
                intrinsics = Intrinsics((width, height), focal, focal, *centre.tolist())
                pixel_size = focal * float(np.sqrt(np.median(steps.prod(axis=1) / rays[:, 2] ** 3)))
                taps = _taps(self._gl, seen, places, intrinsics.size) if nudged else None
                yield Facet((rows, columns), intrinsics, turn, pixel_size, taps)
                return
        tall = len(seen) > seen.shape[1]
        whole = rows if tall else columns
        middle = (whole.start + whole.stop) // 2
        for half in slice(whole.start, middle), slice(middle, whole.stop):
            yield from self._cut(nudged, *((half, columns) if tall else (rows, half)))


def _taps(gl: moderngl.Context, seen: np.ndarray, places: Floats, size: Size) -> Taps:
    nudges = np.zeros((size[1] * size[0], 2), np.float16)
    for doubt in (*product((-_DOUBT, _DOUBT), repeat=2), (0, 0)):
        centres = np.rint(places + doubt)
        texels = (centres[:, 1] * size[0] + centres[:, 0]).astype(np.intp)
        nudges[texels] = places - centres
    return Taps(seen, texels, texture_of(gl, nudges.reshape(size[1], size[0], 2)))


def _facing(direction: Floats) -> Floats:
    forward = direction / np.linalg.norm(direction)
    right = np.array([forward[2], 0, -forward[0]]) / np.hypot(forward[0], forward[2])
    turn = np.eye(4)
    turn[:3, :3] = right, np.cross(forward, right), forward
    return turn
