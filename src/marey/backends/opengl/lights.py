"""A frame's lights as uniforms, and their shadow maps side by side in one texture."""

import math

import numpy as np

from marey.backends.opengl import environments, passes
from marey.backends.opengl.device import Device
from marey.backends.opengl.draw_calls import DrawCalls
from marey.backends.opengl.passes import Settings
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


def set_up(
    device: Device, targets: Targets, calls: DrawCalls, snapshot: Snapshot, view: View, shadows: bool
) -> Settings:
    """Draw the shadow maps, and return what lights.glsl needs."""
    lighting = snapshot.lighting
    lights, views = lighting.lights, shadow_views(snapshot, view) if shadows else []
    casting = [light_view for some in views for light_view in some]
    sky, ground = np.array(lighting.sky), np.array(lighting.ground)
    values = uniforms(
        ambient_mean=(sky + ground) / 2,
        ambient_excess=(sky - ground) / 2,
        lights=[_light_data(light, view.eye) for light in lights],
    )
    if casting:
        cells = _cast(device, targets, calls, casting, view.eye)
        values |= uniforms(shadow_cells=cells, shadow_frames=[_frame(each, view.eye) for each in casting])
        values |= uniforms(shadow_starts=np.cumsum([0, *map(len, views)]))
    local = any(light.position is not None for light in lighting.lights)
    settings = Settings(features(LIGHTS=len(lights), SHADOWS=len(casting), LOCAL_LIGHTS=local), values)
    if snapshot.is_rich:
        environments.albedos(device).use(UNITS["albedos"])
        calls.extend(snapshot.extensions_in_world())
    return settings | environments.bind(device, lighting.environment) if lighting.environment else settings


def _cast(
    device: Device, targets: Targets, calls: DrawCalls, views: list[View], eye: Floats
) -> list[tuple[int, int, int, int]]:
    """Returns each map's left, top, width and height."""
    columns = math.isqrt(len(views) - 1) + 1
    width, height = np.max([view.intrinsics.size for view in views], axis=0).tolist()
    cells = [(n % columns * width, n // columns * height, *view.intrinsics.size) for n, view in enumerate(views)]
    atlas = targets.get("shadows", (columns * width, cells[-1][1] + height), ("depth",), depth=True)
    atlas.start((_NO_CASTER, 0, 0, 0))
    for view, cell in zip(views, cells, strict=True):
        atlas.resume(cell)
        passes.draw(device, calls, SHADOW_PASS, passes.seen_from(view, eye, calls.extent) | _CASTING)
    atlas.images[0].use(UNITS["shadow_maps"])
    return cells


def _light_data(light: PunctualLight, eye: Floats) -> list[float]:
    (scale, offset), toward = light.cone, [-part for part in light.direction]
    irradiance = [math.pi * channel for channel in light.radiance]
    if light.position is None:
        return [*irradiance, -1, *toward, 0, 0, 0, 0, 0]
    return [*irradiance, light.range**-2, *toward, scale, *(light.position - eye), offset]


def _frame(view: View, eye: Floats) -> Floats:
    frame, lens = view.camera_from_world.copy(), view.intrinsics
    frame[:3, 3] += frame[:3, :3] @ eye
    frame[3] = lens.fx, lens.cx, lens.cy, not lens.orthographic
    return frame
