"""A frame's depth maps, side by side in one texture, and the levels of their pyramids in two more."""

import math
from collections.abc import Sequence

import moderngl
import numpy as np

from marey.backends.opengl import passes
from marey.backends.opengl.device import Device
from marey.backends.opengl.draw_calls import DrawCalls
from marey.backends.opengl.passes import Settings
from marey.backends.opengl.programs import NOTHING_THERE, UNITS, draw_fullscreen, features, uniforms
from marey.backends.opengl.targets import Targets
from marey.drawlist.draws import SHADOW_ALPHA, SHEER_PASS
from marey.drawlist.occlusion import occlusion_plan
from marey.drawlist.shadows import MapPlan, shadow_plans
from marey.drawlist.snapshot import Snapshot
from marey.drawlist.view import View
from marey.maths.arrays import Floats, Size

_SHEER = Settings(features(SHEER=True), {})
_SOLID = Settings(features(DEPTH=0), uniforms(solid_alpha=SHADOW_ALPHA))
_LEVELS = "even_levels", "odd_levels"


def draw(device: Device, targets: Targets, calls: DrawCalls, snapshot: Snapshot, view: View) -> Settings:
    """Draw the lights' maps and then the eye's, and return what depth_maps.glsl needs."""
    owned = [(light, plan) for light, some in enumerate(shadow_plans(snapshot, view)) for plan in some]
    if seen := occlusion_plan(snapshot, view):
        owned.append((-1, seen))
    if not owned:
        return Settings(frozenset(), {})
    plans, columns = [plan for _, plan in owned], math.isqrt(len(owned) - 1) + 1
    width, height = np.max([plan.view.intrinsics.size for plan in plans], axis=0).tolist()
    cells = [(n % columns * width, n // columns * height, *plan.view.intrinsics.size) for n, plan in enumerate(plans)]
    size, gl = (columns * width, cells[-1][1] + height), device.gl
    atlas = targets.get("maps", size, ("layers" if snapshot.draw_list.flags & SHEER_PASS else "depth",), depth=True)
    atlas.start((NOTHING_THERE, 0, 0, 0))
    gl.blend_func = moderngl.ONE, moderngl.ONE, moderngl.ONE, moderngl.ONE_MINUS_SRC_ALPHA  # type: ignore[assignment]
    gl.blend_equation = moderngl.MIN, moderngl.FUNC_ADD
    for plan, cell in zip(plans, cells, strict=True):
        atlas.resume(cell)
        sheer, settings = plan.shown == SHEER_PASS, passes.seen_from(plan.view, view.eye, calls.extent)
        passes.draw(device, calls, plan.shown, settings | (_SHEER if sheer else _SOLID), blend=sheer)
    gl.blend_equation = moderngl.FUNC_ADD, moderngl.FUNC_ADD
    atlas.images[0].use(UNITS["map_depths"])
    _reduce(device, targets, plans, cells, size)
    values = uniforms(
        map_cells=cells,
        map_kinds=[(plan.levels, plan.spread, plan.shown == SHEER_PASS, light) for light, plan in owned],
        map_frames=[_frame(plan.view, view.eye) for plan in plans],
    )
    return Settings(features(DEPTH_MAPS=len(plans), OCCLUDED=seen is not None), values)


def _reduce(
    device: Device, targets: Targets, plans: list[MapPlan], cells: Sequence[tuple[int, ...]], size: Size
) -> None:
    """A map's levels lie in a row, as `level_corner` in the shaders has it."""
    atlases = [targets.get(name, (size[0], size[1] // 2), ("layers",), depth=False) for name in _LEVELS]
    device.gl.enable_only(device.gl.NOTHING)
    for plan, (left, top, width, height) in zip(plans, cells, strict=True):
        lens = plan.view.intrinsics
        values = uniforms(
            cell=(left, top, width, height),
            sheer=plan.shown == SHEER_PASS,
            perspective=not lens.orthographic,
            focal=lens.fx,
            thickest=min(plan.thickest, NOTHING_THERE),
        )
        for level in range(1, plan.levels + 2) if plan.levels else ():
            for name in _LEVELS:
                atlases[1 - level % 2].images[0].use(UNITS[name])
            corner = left + width - (width >> level - 1), top // 2
            atlases[level % 2].resume((*corner, -(-width >> level), -(-height >> level)))
            draw_fullscreen(device, "halve.frag", frozenset(), values | uniforms(level=level))
    for name, atlas in zip(_LEVELS, atlases, strict=True):
        atlas.images[0].use(UNITS[name])


def _frame(view: View, eye: Floats) -> Floats:
    frame, lens = view.camera_from_world.copy(), view.intrinsics
    frame[:3, 3] += frame[:3, :3] @ eye
    frame[3] = lens.fx, lens.cx + 0.5, lens.cy + 0.5, not lens.orthographic
    return frame
