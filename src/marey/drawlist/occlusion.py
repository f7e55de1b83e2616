"""Ambient occlusion: the eye's own map of depth, and the constants by which both back ends read it."""

from functools import lru_cache

import numpy as np

from marey.drawlist.draws import OCCLUSION_PASS
from marey.drawlist.shadows import FRUSTUM_CENTRE, FRUSTUM_HALF, MapPlan, frustum_of
from marey.drawlist.snapshot import Snapshot
from marey.drawlist.view import View
from marey.scene.cameras.intrinsics import Intrinsics

OCCLUSION_REACH, OCCLUSION_LIFT = 4.0, 0.75
"""In a level's texels: the difference in depth past which nothing occludes, and how far above a point to look."""
OCCLUSION_GAIN = 5.0
"""It leaves a little under half the ambient light to a square corner."""

_OCCLUSION_TEXELS, _OCCLUSION_LEVELS = (640, 200), 3
"""The most texels across and down the picture in the eye's own map, and the levels above them."""
_THICKEST = 4.0
"""A thicker layer of that map may be a mean of things apart, which would darken the wall behind them."""


def occlusion_plan(snapshot: Snapshot, view: View) -> MapPlan | None:
    """The eye's own map, a little wider than the picture. None if there is no ambient light, or nothing to hide it."""
    lighting = snapshot.lighting
    if not (
        snapshot.draw_list.flags & OCCLUSION_PASS and (any(lighting.sky + lighting.ground) or lighting.environment)
    ):
        return None
    intrinsics, levels = (_wider if view.shape else _known_wider)(view.intrinsics)
    return MapPlan(View(intrinsics, view.camera_from_world, view.near, view.far), OCCLUSION_PASS, levels, 0, _THICKEST)


def _wider(camera: Intrinsics) -> tuple[Intrinsics, int]:
    """A pinhole with square texels that sees what a camera does, or with a lens twice as far out; and its levels."""
    (across, down), levels = np.divide(camera.size, _OCCLUSION_TEXELS), _OCCLUSION_LEVELS
    pixels = max(across, down)
    while pixels < 1 and levels > 1:
        pixels, levels = 2 * pixels, levels - 1
    frustum, focal, step = frustum_of(camera, 0, 0), np.minimum(camera.fx, camera.fy) / pixels, 1 << levels
    reach = frustum[..., FRUSTUM_HALF : FRUSTUM_HALF + 2] * focal[..., None] * (1 if camera.lens is None else 2)
    sides = step * (np.ceil(np.fmin(2 * reach, 4 * _OCCLUSION_TEXELS[0]) / step - 1e-6).astype(int) + 4)
    width, height = sides.tolist() if sides.ndim == 1 else sides.T
    cx, cy = (
        (width - 1) / 2 - frustum[..., FRUSTUM_CENTRE] * focal,
        (height - 1) / 2 - frustum[..., FRUSTUM_CENTRE + 1] * focal,
    )
    return Intrinsics((width, height), focal, focal, cx, cy, orthographic=camera.orthographic), levels


_known_wider = lru_cache(64)(_wider)
