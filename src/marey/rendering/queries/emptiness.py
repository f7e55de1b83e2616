"""Why a picture shows nothing of its subject."""

import numpy as np

from marey.drawlist.draws import DOUBLE_SIDED, SENSOR_PASS
from marey.drawlist.snapshot import Snapshot
from marey.drawlist.view import View
from marey.maths.arrays import Floats, brief
from marey.scene.graph.hull import centre_of


def explain_emptiness(snapshot: Snapshot, view: View) -> str:
    """The first cause that holds for the box of every draw, with what to do about it."""
    if not len(corners := snapshot.corners()):
        return "the subject has nothing to draw: it is empty, hidden or fully transparent, or holds only helpers"
    seen = view.in_camera(corners)
    depth, middle = seen[:, 2], brief(centre_of(corners))
    places = f"it is around {middle}, and the camera is at {brief(view.eye)} looking along {brief(view.forward)}"
    if depth.max() <= 0:
        return f"the subject is behind the camera: {places}. A camera looks along its -Z; try camera.look_at"
    if depth.max() < view.near:
        return f"the subject ends at a depth of {depth.max():.4g}, nearer than the camera's near of {view.near:g}"
    if depth.min() > view.far:
        return f"the subject starts at a depth of {depth.min():.4g}, past the camera's far of {view.far:g}"

    nearest, farthest = depth.reshape(-1, 8).min(axis=1), depth.reshape(-1, 8).max(axis=1)
    if not (in_range := (farthest > view.near) & (nearest <= view.far)).any():
        return f"no part of the subject lies between the camera's near and far, {view.near:g} and {view.far:g}"
    pixels = _pixels(seen.reshape(-1, 8, 3)[in_range], view)
    low, high = pixels.min(axis=1), pixels.max(axis=1)
    in_view = ((high > -0.5) & (low < np.subtract(view.intrinsics.size, 0.5))).all(axis=1)
    if not in_view.any():
        return f"the subject is outside the picture: {places}. Try camera.frame(subject)"
    straddles = nearest[in_range][in_view] <= 0
    if not straddles.any() and (across := (high - low)[in_view].max()) < 2:
        return f"the subject is too small to cover a pixel's centre: {across:.2g} pixels across. Check its units"
    if (snapshot.draw_list.having(SENSOR_PASS) & ~snapshot.draw_list.having(DOUBLE_SIDED)).any():
        inside = "the camera may be inside the subject, or " if straddles.any() else ""
        return f"{inside}all faces in view may point away from the camera. Try Material(double_sided=True)"
    return f"the subject's faces miss the picture, or are seen edge on: {places}"


def _pixels(seen: Floats, view: View) -> Floats:
    """Points behind the eye, or past the reach of its lens, land far outside the picture, on their own side of it."""
    ahead = np.maximum(seen, (-np.inf, -np.inf, 1e-9 * seen[..., 2].max()))
    distorted, pinhole = view.intrinsics.project(ahead), view.intrinsics._replace(lens=None).project(ahead)
    return np.where(np.isnan(distorted), pinhole, distorted)
