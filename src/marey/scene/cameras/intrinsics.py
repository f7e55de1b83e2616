"""Between pixels and the camera's own space, in OpenCV's axes: +X right, +Y down, +Z forward."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from marey.maths.arrays import Floats, Size, as_finite, as_floats, as_points, as_size
from marey.maths.components import Components, evaluate, functions_for, split
from marey.scene.cameras.lens import Lens


class Intrinsics(NamedTuple):
    """A pixel is `(fx x + skew y + cx, fy y + cy)`, where (x, y) is (X / Z, Y / Z) after the lens has bent it.

    For an orthographic camera (x, y) is (X, Y), so that `fx` and `fy` are pixels per unit.
    """

    size: Size
    fx: float
    fy: float
    cx: float
    cy: float
    skew: float = 0.0
    orthographic: bool = False
    lens: Lens | None = None

    @staticmethod
    @lru_cache(maxsize=64)
    def centred(size: Size, view_height: float, *, orthographic: bool) -> Intrinsics:
        """Square pixels, the axis through the middle, and a picture that is `view_height` tall at a depth of 1."""
        width, height = size
        focal = height / view_height
        return Intrinsics(size, focal, focal, (width - 1) / 2, (height - 1) / 2, 0.0, orthographic)

    @staticmethod
    def from_opencv(K: ArrayLike, size: Size, lens: Lens | None) -> Intrinsics:
        """From a camera matrix: 3x3, or its nine numbers row by row as ROS sends them."""
        values = as_floats(K, "K")
        matrix = as_finite(values.reshape(3, 3) if values.size == 9 else values, "K", (3, 3))
        (fx, skew, cx), (zero, fy, cy), last = matrix.tolist()
        if zero != 0 or last != [0, 0, 1] or fx <= 0 or fy <= 0:
            hint = "; it looks transposed, as MATLAB writes it" if cx == cy == 0 and any(last[:2]) else ""
            raise ValueError(
                f"K must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] with fx and fy above 0, not {values.tolist()}{hint}"
            )
        return Intrinsics(as_size(size), fx, fy, cx, cy, skew, False, lens)

    @property
    def matrix(self) -> Floats:
        """OpenCV's K."""
        return np.array([[self.fx, self.skew, self.cx], [0.0, self.fy, self.cy], [0.0, 0.0, 1.0]])

    @lru_cache(maxsize=64)  # noqa: B019 (what it keeps alive is a few numbers)
    def resized(self, size: Size) -> Intrinsics:
        """The same view on more or fewer pixels. `size` must have the same shape, to the nearest pixel."""
        if size == self.size:
            return self
        (width, height), (old_width, old_height) = size, self.size
        if abs(width * old_height - height * old_width) > max(self.size) / 2:
            raise ValueError(
                f"this camera is calibrated for {old_width}x{old_height} pixels, and {width}x{height} is another shape:"
                f" use a size in proportion, such as {width}x{max(1, round(width * old_height / old_width))}"
            )
        x, y = width / old_width, height / old_height
        # It is the picture's corner, half a pixel before the first centre, that stays where it is.
        cx, cy = (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5
        return self._replace(size=size, fx=self.fx * x, fy=self.fy * y, cx=cx, cy=cy, skew=self.skew * x)

    def project(self, points: ArrayLike) -> Floats:
        """The pixels `(..., 2)` of points `(..., 3)`. NaN where a perspective camera has them behind it."""
        xyz = split(as_points(points))
        if self.orthographic:
            return evaluate(self._to_pixel, xyz[:2], packed=True)
        if self.lens is None:
            return evaluate(lambda point: self._to_pixel(_divided(point)), xyz, packed=True)
        rays = evaluate(_divided, xyz, packed=True)
        pixels = evaluate(self._to_pixel, split(self.lens.distort(rays)), packed=True)
        if (unseen := np.isnan(pixels[..., 0])).any():
            # Past the lens's fold, OpenCV's answer is kept unless it is a ghost in the picture.
            beyond = evaluate(self._to_pixel, split(self.lens.extrapolate(rays[unseen])), packed=True)
            beyond[self.contains(beyond)] = np.nan
            pixels[unseen] = beyond
        return pixels

    def unproject(self, pixels: ArrayLike, depth: ArrayLike) -> Floats:
        """The points `(..., 3)` that lie behind `pixels` `(..., 2)`, at `depth` `(...)` along the optical axis."""
        xy = evaluate(self._from_pixel, split(as_points(pixels, "pixels", 2)), packed=True)
        if self.lens is not None:
            xy = self.lens.undistort(xy)
        return evaluate(self._at_depth, split(xy), split(as_floats(depth, "depth")[..., None]), packed=True)

    def contains(self, pixels: Floats, share: float = 1.0) -> np.ndarray:
        """Which of `pixels` `(..., 2)` lie in the picture, or in that `share` of each side around its middle."""
        (width, height), x, y = self.size, pixels[..., 0], pixels[..., 1]
        return (abs(2 * x + 1 - width) <= share * width) & (abs(2 * y + 1 - height) <= share * height)

    def _to_pixel(self, xy: Components) -> Components:
        x, y = xy
        return self.fx * x + self.skew * y + self.cx, self.fy * y + self.cy

    def _from_pixel(self, pixel: Components) -> Components:
        y = (pixel[1] - self.cy) / self.fy
        return (pixel[0] - self.cx - self.skew * y) / self.fx, y

    def _at_depth(self, xy: Components, depth: Components) -> Components:
        (x, y), (z,) = xy, depth
        return (x, y, z) if self.orthographic else (x * z, y * z, z)


def _divided(point: Components) -> Components:
    x, y, z = point
    z = functions_for(z).where(z > 0, z, math.nan)
    return x / z, y / z
