"""One trip over a plan's calls, from one point of view.

Depth is compared as nearness, which falls from 1 at the near plane to 0 at the far one. In a float buffer that resolves
the same share of any distance, so the near plane can be as close as it likes (Reed 2015, "Depth Precision Visualized").
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from marey.backends.opengl import textures
from marey.backends.opengl.device import Device
from marey.backends.opengl.plan import BLENDS, Call, Plan
from marey.backends.opengl.programs import Features, Uniforms, features, surface_program, uniforms
from marey.drawlist.draws import COLOR_PASS, DOUBLE_SIDED, SHADOW_PASS, STROKE, STROKE_LIFT, VARYING_ALPHA
from marey.drawlist.view import View
from marey.maths.arrays import Floats

_NEAREST = 1e-9
"""The least distance of the near plane, as a share of the scene's reach."""
_HANDS = {hand: uniforms(hand=hand) for hand in (1, -1)}


class Settings(NamedTuple):
    """What a pass tells its shaders."""

    features: Features
    uniforms: Uniforms

    def __or__(self, other: "Settings") -> "Settings":
        return Settings(self.features | other.features, self.uniforms | other.uniforms)


def seen_from(view: View, eye: Floats, reach: float, jitter: Iterable[float] = (0, 0)) -> Settings:
    """For positions that are measured from `eye`, and lie within `reach` of it. Pixels are sampled at `jitter`."""
    (width, height), orthographic = view.intrinsics.size, view.intrinsics.orthographic
    screen = view.screen_from_world
    screen[:, 3] += screen[:, :3] @ eye
    reach += math.dist(eye, view.eye)
    if orthographic:
        far = min(view.far, 2 * max(reach, view.near))
        slope, constant = -1 / (far - view.near), far / (far - view.near)
    else:
        near = max(view.near, min(_NEAREST * reach, view.far / 2))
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
    return Settings(features(ORTHOGRAPHIC=orthographic, JITTERED=bool(x or y)), values)


def draw(device: Device, plan: Plan, shown: int, settings: Settings, *, blending: bool | None = None) -> None:
    """Draw the calls that have the flag `shown`: those that blend, those that do not, or all."""
    gl = device.gl
    gl.depth_func = ">"
    defined, values = settings.features | features(MIRRORS=plan.hands is not None), dict(settings.uniforms)
    for call in plan.calls:
        if not call.flags & shown or blending not in (None, bool(call.flags & BLENDS)):
            continue
        style = call.painted if shown == COLOR_PASS else call.sensed
        program = surface_program(
            device, "paint.frag" if shown == COLOR_PASS else "sense.frag", defined | style.features
        )
        uv_sets = tuple(texture.uv_set for texture, _ in style.textures)
        for texture, kind in style.textures:
            textures.bind(device, texture, kind, bool(call.flags & VARYING_ALPHA))
        gl.enable_only(
            gl.DEPTH_TEST if shown == SHADOW_PASS or call.flags & DOUBLE_SIDED else gl.DEPTH_TEST | gl.CULL_FACE
        )
        values |= style.uniforms
        for hand in _hands(plan, call):
            gl.front_face = "cw" if hand > 0 else "ccw"  # With y down, a front face turns clockwise.
            values |= _HANDS[hand]
            program.set(values)
            call.bundle.render(program, uv_sets, call.instances)


def _hands(plan: Plan, call: Call) -> Iterable[int]:
    """Mirrored draws wind the other way, so they take a turn of their own."""
    return (1,) if plan.hands is None or call.flags & STROKE else map(int, plan.hands[call.number])
