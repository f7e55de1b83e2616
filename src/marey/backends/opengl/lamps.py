"""A frame's lights as uniforms, and their shadow maps side by side in one texture."""

import math

import numpy as np

from marey.backends.opengl import passes
from marey.backends.opengl.device import Device
from marey.backends.opengl.passes import Settings
from marey.backends.opengl.plan import Plan
from marey.backends.opengl.programs import UNITS, features, uniforms
from marey.backends.opengl.targets import Targets
from marey.drawlist.draws import SHADOW_ALPHA, SHADOW_PASS
from marey.drawlist.lighting import PunctualLight
from marey.drawlist.shadows import shadow_views
from marey.drawlist.snapshot import Snapshot
from marey.drawlist.view import View
from marey.maths.arrays import Floats

_CASTING = Settings(features(DEPTH=0), uniforms(solid_alpha=SHADOW_ALPHA))
_NO_CASTER = 1e38


def light(device: Device, targets: Targets, plan: Plan, snapshot: Snapshot, view: View, shadows: bool) -> Settings:
    """Draw the shadow maps, and return what lighting.glsl needs."""
    lighting = snapshot.lighting
    lamps, views = lighting.lights, shadow_views(snapshot, view) if shadows else []
    casting = [light_view for some in views for light_view in some]
    sky, ground = np.array(lighting.sky), np.array(lighting.ground)
    values = uniforms(
        ambient_mean=(sky + ground) / 2,
        ambient_excess=(sky - ground) / 2,
        lamps=[_lamp(lamp, view.eye) for lamp in lamps],
    )
    if casting:
        cells = _cast(device, targets, plan, casting, view.eye)
        values |= uniforms(shadow_cells=cells, shadow_frames=[_frame(each, view.eye) for each in casting])
        values |= uniforms(shadow_starts=np.cumsum([0, *map(len, views)]))
    local = any(lamp.position is not None for lamp in lighting.lights)
    return Settings(features(LAMPS=len(lamps), SHADOWS=len(casting), LOCAL_LAMPS=local), values)


def _cast(
    device: Device, targets: Targets, plan: Plan, views: list[View], eye: Floats
) -> list[tuple[int, int, int, int]]:
    """Returns each map's left, top, width and height."""
    columns = math.isqrt(len(views) - 1) + 1
    width, height = np.max([view.intrinsics.size for view in views], axis=0).tolist()
    cells = [(n % columns * width, n // columns * height, *view.intrinsics.size) for n, view in enumerate(views)]
    atlas = targets.get("shadows", (columns * width, cells[-1][1] + height), ("depth",), depth=True)
    atlas.start((_NO_CASTER, 0, 0, 0))
    for view, cell in zip(views, cells, strict=True):
        atlas.resume(cell)
        passes.draw(device, plan, SHADOW_PASS, passes.seen_from(view, eye, plan.reach) | _CASTING)
    atlas.images[0].use(UNITS["shadow_maps"])
    return cells


def _lamp(lamp: PunctualLight, eye: Floats) -> list[float]:
    (scale, offset), toward = lamp.cone, [-part for part in lamp.direction]
    if lamp.position is None:
        return [*lamp.radiance, -1, *toward, 0, 0, 0, 0, 0]
    return [*lamp.radiance, lamp.range**-2, *toward, scale, *(lamp.position - eye), offset]


def _frame(view: View, eye: Floats) -> Floats:
    frame, lens = view.camera_from_world.copy(), view.intrinsics
    frame[:3, 3] += frame[:3, :3] @ eye
    frame[3] = lens.fx, lens.cx, lens.cy, not lens.orthographic
    return frame
