"""The colour passes.

An opaque scene with one sample is drawn straight into the picture. Any other gathers linear light first, and is then
developed over the floor and the background.
"""

import moderngl
import numpy as np

from marey.backends.opengl import lamps, passes
from marey.backends.opengl.bending import Bending
from marey.backends.opengl.device import Device
from marey.backends.opengl.passes import Settings
from marey.backends.opengl.plan import BLENDS, Plan
from marey.backends.opengl.programs import UNITS, Uniforms, cover, features, uniforms
from marey.backends.opengl.targets import Target, Targets, texture_of
from marey.drawlist.backgrounds import background_pixels
from marey.drawlist.draws import COLOR_PASS, HOLD_OUT, STROKE, TRANSPARENT
from marey.drawlist.snapshot import SAMPLE_PATTERNS, FloorPlane, Snapshot
from marey.drawlist.view import View
from marey.maths.arrays import Size
from marey.scene.background import Background

_MOST_LAYERS = 64
_DIRECT, _PEELED = Settings(features(DIRECT=True), {}), Settings(features(PEELED=True), {})
_UNDER, _ADDED = (moderngl.ONE_MINUS_DST_ALPHA, moderngl.ONE), (moderngl.ONE, moderngl.ONE)


class _Backdrop:
    def __init__(self, gl: moderngl.Context, background: Background, size: Size) -> None:
        pixels = background_pixels(background, size)
        self.key = background, size
        self.texture = texture_of(gl, pixels)
        self.opaque = bool(pixels[..., 3].min() == 255)
        self.color = (pixels[0, 0] / 255).tolist() if (pixels == pixels[0, 0]).all() else None


class Painter:
    def __init__(self, device: Device, targets: Targets) -> None:
        self._device, self.targets = device, targets
        self._backdrop: _Backdrop | None = None

    def paint(
        self, plan: Plan, snapshot: Snapshot, view: View, bending: Bending | None, samples: int, shadows: bool
    ) -> dict[str, np.ndarray]:
        gl, size = self._device.gl, view.intrinsics.size
        if self._backdrop is None or self._backdrop.key != (snapshot.background, size):
            self._backdrop = _Backdrop(gl, snapshot.background, size)
        backdrop, lit = self._backdrop, lamps.light(self._device, self.targets, plan, snapshot, view, shadows)
        floor = _floor(snapshot.floor, view)
        seen = lit | passes.seen_from(view, view.eye, plan.reach)

        direct = samples == 1 and bending is None and not plan.flags & (BLENDS | HOLD_OUT)
        picture = self.targets.get("picture", size, ("color",), depth=direct)
        if direct:
            picture.start(backdrop.color or (0, 0, 0, 0))
            passes.draw(self._device, plan, COLOR_PASS, seen | _DIRECT)
            gl.enable_only(gl.DEPTH_TEST)
            gl.depth_func = ">="
        else:
            if bending is None:
                light = self._gather(plan, view, lit, samples)
            else:
                light = self._gather_bent(plan, view, lit, samples, bending)
            light.images[0].use(UNITS["light"])
            picture.resume()
            gl.enable_only(gl.NOTHING)
        if not direct or floor or backdrop.color is None:
            backdrop.texture.use(UNITS["background"])
            defined = features(DIRECT=direct, FLOOR=bool(floor), BENT=bool(floor and bending))
            cover(self._device, "develop.frag", defined | (seen.features if floor else set()), seen.uniforms | floor)
        return picture.read_color(not backdrop.opaque)

    def _gather(self, plan: Plan, view: View, lit: Settings, samples: int) -> Target:
        """Multisampling serves where the rasteriser alone decides what covers a sample. Else each takes a pass."""
        gl, size = self._device.gl, view.intrinsics.size
        if samples == 1:
            return self._layers(plan, size, lit | passes.seen_from(view, view.eye, plan.reach))
        total = self.targets.get("total", size, ("light",), depth=False)
        if samples <= gl.max_samples and self._device.has_clip_control and not plan.flags & (TRANSPARENT | STROKE):
            sampled = self.targets.get("sampled", size, ("light",), depth=True, samples=samples)
            sampled.start()
            passes.draw(self._device, plan, COLOR_PASS, lit | passes.seen_from(view, view.eye, plan.reach))
            gl.copy_framebuffer(total.framebuffer, sampled.framebuffer)
            return total
        total.start()
        for jitter in SAMPLE_PATTERNS[samples].tolist():
            light = self._layers(plan, size, lit | passes.seen_from(view, view.eye, plan.reach, jitter))
            self._blend(light, total, _ADDED, 1 / samples)
        return total

    def _gather_bent(self, plan: Plan, view: View, lit: Settings, samples: int, bending: Bending) -> Target:
        gl, total = self._device.gl, self.targets.get("total", view.intrinsics.size, ("light",), depth=False)
        bending.rays.use(UNITS["rays"])
        total.start()
        for facet in bending.facets(nudged=samples == 1):
            settings = lit | facet.aim(view, plan.reach)
            self._layers(plan, facet.intrinsics.size, settings).images[0].use(UNITS["light"])
            total.resume(facet.viewport)
            gl.enable_only(gl.NOTHING)
            values = settings.uniforms | uniforms(offsets=SAMPLE_PATTERNS[samples])
            cover(self._device, "bend.frag", features(SAMPLES=samples), values)
        return total

    def _layers(self, plan: Plan, size: Size, settings: Settings) -> Target:
        """The light at one sample of each pixel. What is see-through is peeled front to back (Everitt 2001)."""
        solid = self.targets.get("solid", size, ("light",), depth=True)
        solid.start()
        passes.draw(self._device, plan, COLOR_PASS, settings, blending=False)
        if not plan.flags & BLENDS:
            return solid
        front = self.targets.get("front", size, ("light",), depth=False)
        layer, before = (self.targets.get(name, size, ("light",), depth=True) for name in ("even", "odd"))
        front.start()
        solid.nearness.use(UNITS["floors"])
        for number in range(_MOST_LAYERS):
            layer.start()
            front.images[0].use(UNITS["light"])
            before.nearness.use(UNITS["ceilings"])
            peeled = settings | _PEELED | Settings(frozenset(), uniforms(is_first_layer=not number))
            with self._device.query:
                passes.draw(self._device, plan, COLOR_PASS, peeled, blending=True)
            if not self._device.query.samples:
                break
            self._blend(layer, front, _UNDER)
            layer, before = before, layer
        self._blend(solid, front, _UNDER)
        return front

    def _blend(self, source: Target, target: Target, factors: tuple[int, int], weight: float = 1.0) -> None:
        gl = self._device.gl
        source.images[0].use(UNITS["light"])
        target.resume()
        gl.enable_only(gl.BLEND)
        gl.blend_func = factors
        cover(self._device, "blend.frag", frozenset(), uniforms(weight=weight))


def _floor(floor: FloorPlane | None, view: View) -> Uniforms:
    """Empty if there is no floor to be seen."""
    if floor is None or (planes := floor.squares_from_pixels(view)) is None:
        return {}
    return uniforms(
        floor_from_pixel=planes,
        floor_normal=floor.normal / np.linalg.norm(floor.normal),
        floor_color=floor.color,
        floor_radius=floor.radius,
        ray_from_pixel=view.rays,
        pixel_from_ray=view.intrinsics.matrix,
    )
