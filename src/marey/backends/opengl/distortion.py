"""Lens distortion, for a rasteriser that draws only straight lines.

The picture is cut into facets. Each is drawn by a finer pinhole camera that is turned to face it, and each pixel then
takes the texels that its samples fall in. With one sample, as sensors have, that is exact: each texel's sample moves
onto the ray of the pixel that takes it, and the shader tests triangles against that very ray.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import moderngl
import numpy as np

from marey.backends.opengl import passes
from marey.backends.opengl.draw_calls import Extent
from marey.backends.opengl.passes import Settings
from marey.backends.opengl.programs import UNITS, features, uniforms
from marey.backends.opengl.targets import texture_of
from marey.drawlist.view import View
from marey.maths.arrays import Floats, Size
from marey.scene.cameras.intrinsics import Intrinsics

_PLAIN, _RAY_TESTED = 4, 2
"""The fewest texels across a pixel. Ray testing needs only that no two pixels share a texel."""
_FITTED = 500
"""The pixels to which a facet's stretch is fitted."""
_DOUBT = 0.01
"""A ray that is this close to the next texel moves that one's sample too, since the shader may round the other way."""
_LONGEST, _NARROWEST_COSINE = 1536, 0.8
"""A facet is halved while it has more texels along a side, or a ray that is farther from its middle."""
_BYTES = 120
"""About what a `Distortion` and its facets hold for each pixel."""


class Taps(NamedTuple):
    """Where the pixels of a ray-tested facet find their rays."""

    seen: np.ndarray
    """Which pixels of its window have rays."""
    texels: np.ndarray
    """The flat index of each such pixel's texel."""
    ray_offsets: moderngl.Texture
    """From each texel's centre to its pixel's ray."""


class Facet(NamedTuple):
    window: tuple[slice, slice]
    """Its rows and columns of the picture."""
    intrinsics: Intrinsics
    facet_from_camera: Floats
    """A 4x4 rotation."""
    widest_pixel: float
    """In texels."""
    stretch_terms: Floats
    """(8, 4): see `stretch` in fragment.glsl."""
    taps: Taps | None

    @property
    def viewport(self) -> tuple[int, ...]:
        rows, columns = self.window
        return columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start

    def aim(self, view: View, extent: Extent) -> Settings:
        """Make ready to draw it. Depth, and the near and far planes, stay those of `view`."""
        if self.taps:
            self.taps.ray_offsets.use(UNITS["ray_offsets"])
        turned = View(self.intrinsics, self.facet_from_camera @ view.camera_from_world)
        values = uniforms(
            depth_axis=(*view.forward, 0),
            limits=(view.near, min(view.far, 1e38)),
            widest_pixel=self.widest_pixel,
            stretch_terms=self.stretch_terms,
            texel_from_ray=self.intrinsics.matrix @ self.facet_from_camera[:3, :3],
        )
        return passes.seen_from(turned, view.eye, extent) | Settings(
            features(DISTORTED=True, RAY_TESTED=bool(self.taps)), values
        )


class Distortion:
    def __init__(self, gl: moderngl.Context, intrinsics: Intrinsics) -> None:
        width, height = intrinsics.size
        self._gl, self._window = gl, (slice(0, height), slice(0, width))
        rays = intrinsics.unproject(np.dstack(np.meshgrid(np.arange(width + 1.0), np.arange(height + 1.0))), 1.0)
        self.rays = texture_of(gl, rays[..., :2].astype(np.float32))
        """(x / z, y / z) for each pixel, and for one more row and column. NaN where the lens gives no ray."""
        self._directions = rays / np.linalg.norm(rays, axis=2, keepdims=True)
        right, down = np.diff(self._directions, axis=1)[:-1], np.diff(self._directions, axis=0)[:, :-1]
        self._typical_angle = 1 / intrinsics.fx
        self._steps = np.stack([right, down], axis=2)
        """(H, W, 2, 3): how each pixel's direction changes for a step right, and for a step down. NaN at the rim."""
        self._facets: dict[bool, list[Facet]] = {}
        self.nbytes = _BYTES * width * height

    def facets(self, *, ray_tested: bool) -> list[Facet]:
        if ray_tested not in self._facets:
            self._facets[ray_tested] = list(self._cut(ray_tested, *self._window))
        return self._facets[ray_tested]

    def _cut(self, ray_tested: bool, rows: slice, columns: slice) -> Iterator[Facet]:
        seen = ~np.isnan(self._directions[rows, columns, 0])
        if not seen.any():
            return
        if facet := self._facet(ray_tested, (rows, columns), seen):
            yield facet
            return
        tall = len(seen) > seen.shape[1]
        whole = rows if tall else columns
        middle = (whole.start + whole.stop) // 2
        for half in slice(whole.start, middle), slice(middle, whole.stop):
            yield from self._cut(ray_tested, *((half, columns) if tall else (rows, half)))

    def _facet(self, ray_tested: bool, window: tuple[slice, slice], seen: np.ndarray) -> Facet | None:
        """None if the window is too wide for one."""
        directions, steps = self._directions[window][seen], self._steps[window][seen]
        turn = _facing(directions.mean(axis=0))
        rays = directions @ turn[:3, :3].T
        angles = np.nan_to_num(np.linalg.norm(steps, axis=2), nan=self._typical_angle)
        if (cosine := rays[:, 2].min()) < _NARROWEST_COSINE:
            return None
        focal = (_RAY_TESTED if ray_tested else _PLAIN) / angles.min()
        places = focal * rays[:, :2] / rays[:, 2:]
        widest_pixel = min(focal * angles.max() / cosine**2, _LONGEST / 4)
        centre = widest_pixel - places.min(axis=0)  # The margin holds the samples around the outermost pixels.
        places += centre
        width, height = (np.ceil(places.max(axis=0) + widest_pixel).astype(int) + 1).tolist()
        if max(width, height) > _LONGEST:
            return None

        terms = np.zeros((8, 4))
        terms[0, ::3] = 1 / widest_pixel
        if len(inner := np.flatnonzero(np.isfinite(steps).all(axis=(1, 2)))):
            some = np.random.default_rng(0).choice(inner, _FITTED)
            moved = rays[some, None] + steps[some] @ turn[:3, :3].T
            texel_steps = focal * moved[..., :2] / moved[..., 2:] + centre - places[some, None]
            terms = _fitted((2 * places[some] + 1) / (width, height) - 1, np.linalg.pinv(texel_steps).reshape(-1, 4))
        taps = _taps(self._gl, seen, places, (width, height)) if ray_tested else None
        return Facet(
            window, Intrinsics((width, height), focal, focal, *centre.tolist()), turn, widest_pixel, terms, taps
        )


def _fitted(places: Floats, values: Floats) -> Floats:
    x, y = places.T
    powers = np.column_stack([np.ones_like(x), x, y, x * y, x * x, y * y, x * x * y, y * y * x])
    return np.linalg.lstsq(powers, values, rcond=1e-6)[0]


def _taps(gl: moderngl.Context, seen: np.ndarray, places: Floats, size: Size) -> Taps:
    ray_offsets = np.zeros((size[1] * size[0], 2), np.float16)
    for doubt in (*product((-_DOUBT, _DOUBT), repeat=2), (0, 0)):
        centres = np.rint(places + doubt)
        texels = (centres[:, 1] * size[0] + centres[:, 0]).astype(np.intp)
        ray_offsets[texels] = places - centres
    return Taps(seen, texels, texture_of(gl, ray_offsets.reshape(size[1], size[0], 2)))


def _facing(direction: Floats) -> Floats:
    forward = direction / np.linalg.norm(direction)
    right = np.array([forward[2], 0, -forward[0]]) / np.hypot(forward[0], forward[2])
    turn = np.eye(4)
    turn[:3, :3] = right, np.cross(forward, right), forward
    return turn
