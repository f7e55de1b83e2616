"""One trip over the draw calls, from one point of view.

Depth is compared as nearness, which falls from 1 at the near plane to 0 at the far one. In a float buffer that resolves
the same share of any distance, so the near plane can be as close as it likes (Reed 2015, "Depth Precision Visualized").
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from marey.backends.opengl import textures
from marey.backends.opengl.device import Device
from marey.backends.opengl.draw_calls import DrawCall, DrawCalls, Extent
from marey.backends.opengl.programs import Features, Uniforms, features, surface_program, uniforms
from marey.drawlist.draws import (
    COLOR_PASS,
    DOUBLE_SIDED,
    SHADOW_PASS,
    SHEER_PASS,
    STROKE,
    STROKE_LIFT,
    TRANSPARENT,
    VARYING_ALPHA,
)
from marey.drawlist.view import View
from marey.maths.arrays import Floats

_DEEPEST = 1000
"""An orthographic view that is this many times as deep as it is high is `DEEP`. Nearness that fell evenly over so long
a way would not tell near things apart, so it falls as it does in perspective."""
_FRAGMENT_SHADERS = {COLOR_PASS: "color.frag", SHEER_PASS: "sheer.frag"}
_WINDINGS = {winding: uniforms(winding=winding) for winding in (1, -1)}


class Settings(NamedTuple):
    """What a pass tells its shaders."""

    features: Features
    uniforms: Uniforms

    def __or__(self, other: "Settings") -> "Settings":
        return Settings(self.features | other.features, self.uniforms | other.uniforms)


def seen_from(view: View, eye: Floats, extent: Extent, jitter: Iterable[float] = (0, 0)) -> Settings:
    """For positions that are measured from `eye`. Pixels are sampled at `jitter`."""
    (width, height), orthographic = view.intrinsics.size, view.intrinsics.orthographic
    screen = view.screen_from_world
    screen[:, 3] += screen[:, :3] @ eye
    far = min(view.far, 2 * max(extent.farthest + math.dist(eye, view.eye), view.near))
    deep = orthographic and far > _DEEPEST * height / view.intrinsics.fy
    if deep:
        slope, constant = 0.0, height / view.intrinsics.fy
    elif orthographic:
        slope, constant = -1 / (far - view.near), far / (far - view.near)
    else:
        near = max(view.near, min(extent.nearest, view.far / 2))
        constant = near / (1 - near / view.far)
        slope = -constant / view.far
    w = np.array([0, 0, 0, 1.0]) if orthographic else screen[2]
    x, y = jitter
    across, down = (screen[0] + (0.5 - x) * w) * (2 / width) - w, (screen[1] + (0.5 - y) * w) * (2 / height) - w
    values = uniforms(
        clip_from_offset=[across, down, slope * screen[2] + (0, 0, 0, constant), w],
        nearness_terms=(slope, constant),
        axis=screen[2],
        depth_axis=screen[2],
        limits=(view.near, min(view.far, 1e38)),
        viewport=(width, height),
        jitter=(x, y),
        widest_pixel=1,
        stroke_lift=STROKE_LIFT / view.intrinsics.fy,
    )
    return Settings(features(ORTHOGRAPHIC=orthographic, DEEP=deep, JITTERED=bool(x or y)), values)


def draw(
    device: Device,
    calls: DrawCalls,
    shown: int,
    settings: Settings,
    *,
    transparent: bool | None = None,
    blend: bool = False,
) -> None:
    """Draw the calls that have the flag `shown`: those that are see-through, those that are not, or all."""
    gl = device.gl
    defined, values = settings.features | features(MIRRORS=calls.windings is not None), dict(settings.uniforms)
    for call in calls.each:
        if not call.flags & shown or transparent not in (None, bool(call.flags & TRANSPARENT)):
            continue
        variant = call.color if shown == COLOR_PASS else call.sensor
        program = surface_program(device, _FRAGMENT_SHADERS.get(shown, "sensors.frag"), defined | variant.features)
        uv_sets = tuple(texture.uv_set for texture, _ in variant.textures)
        for texture, kind in variant.textures:
            textures.bind(device, texture, kind, bool(call.flags & VARYING_ALPHA))
        state = gl.NOTHING if shown in (SHADOW_PASS, SHEER_PASS) or call.flags & DOUBLE_SIDED else gl.CULL_FACE
        gl.enable_only(state | gl.BLEND * blend | gl.DEPTH_TEST * (not blend or bool(call.flags & STROKE)))
        gl.depth_func = ">=" if call.flags & VARYING_ALPHA and not blend else ">"  # The later is on top.
        values |= variant.uniforms
        for winding in _windings(calls, call):
            gl.front_face = "cw" if winding > 0 else "ccw"  # With y down, a front face turns clockwise.
            values |= _WINDINGS[winding]
            program.set(values)
            call.bundle.render(program, uv_sets, call.instances)


def _windings(calls: DrawCalls, call: DrawCall) -> Iterable[int]:
    """Mirrored draws wind the other way, so they take a turn of their own."""
    return (1,) if calls.windings is None or call.flags & STROKE else map(int, calls.windings[call.number])
