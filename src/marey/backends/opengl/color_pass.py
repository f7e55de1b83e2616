"""The colour passes.

An opaque scene with one sample is drawn straight into the picture. Any other gathers linear light first, and is then
resolved over the floor and the background.
"""

import moderngl
import numpy as np

from marey.backends.opengl import lights, passes
from marey.backends.opengl.device import Device
from marey.backends.opengl.distortion import Distortion
from marey.backends.opengl.draw_calls import DrawCalls
from marey.backends.opengl.passes import Settings
from marey.backends.opengl.programs import UNITS, Uniforms, draw_fullscreen, features, uniforms
from marey.backends.opengl.targets import Target, Targets, texture_of
from marey.drawlist.backgrounds import background_pixels
from marey.drawlist.draws import COLOR_PASS, HOLD_OUT, STROKE, TRANSPARENT
from marey.drawlist.snapshot import AS_IT_IS, SAMPLE_PATTERNS, FloorPlane, Snapshot
from marey.drawlist.view import View
from marey.maths.arrays import Size
from marey.scene.background import Background

_DIRECT = Settings(features(DIRECT=True), {})
_FINDING, _BLENDING = (Settings(frozenset(), uniforms(is_finding=finding)) for finding in (1, 0))
_OVER = moderngl.ONE, moderngl.ONE_MINUS_SRC_ALPHA
_UNDER, _ADDED = (moderngl.ONE_MINUS_DST_ALPHA, moderngl.ONE), (moderngl.ONE, moderngl.ONE)


class _Backdrop:
    def __init__(self, gl: moderngl.Context, background: Background, size: Size) -> None:
        pixels = background_pixels(background, size)
        self.key = background, size
        self.texture = texture_of(gl, pixels)
        self.opaque = bool(pixels[..., 3].min() == 255)
        self.color = (pixels[0, 0] / 255).tolist() if (pixels == pixels[0, 0]).all() else None


class ColorPass:
    def __init__(self, device: Device, targets: Targets) -> None:
        self._device, self.targets = device, targets
        self._backdrop: _Backdrop | None = None
        self._light = ("light",)
        """The format in which light is gathered."""

    def draw(
        self,
        output: str,
        calls: DrawCalls,
        snapshot: Snapshot,
        view: View,
        distortion: Distortion | None,
        samples: int,
        shadows: bool,
    ) -> dict[str, np.ndarray]:
        """The `output` "color" or "linear"."""
        gl, size, tone, linear = self._device.gl, view.intrinsics.size, snapshot.tone, output == "linear"
        self._light = ("linear" if linear else "light",)
        if self._backdrop is None or self._backdrop.key != (snapshot.background, size):
            self._backdrop = _Backdrop(gl, snapshot.background, size)
        backdrop, lit = self._backdrop, lights.set_up(self._device, self.targets, calls, snapshot, view, shadows)
        lit |= Settings(
            features(EXPOSED=linear or tone != AS_IT_IS, NEUTRAL=tone.neutral, LINEAR=linear), uniforms(gain=tone.gain)
        )
        floor, environment = _floor(snapshot.floor, view), snapshot.lighting.environment
        surrounded = bool(environment and environment.backdrop)
        seen = lit | passes.seen_from(view, view.eye, calls.extent)

        direct = samples == 1 and distortion is None and not linear and not calls.flags & (TRANSPARENT | HOLD_OUT)
        picture = self.targets.get("picture", size, (output,), depth=direct)
        if direct:
            picture.start(backdrop.color or (0, 0, 0, 0))
            passes.draw(self._device, calls, COLOR_PASS, seen | _DIRECT)
            gl.enable_only(gl.DEPTH_TEST)
            gl.depth_func = ">="
        else:
            if distortion is None:
                light = self._gather(calls, view, lit, samples)
            else:
                light = self._gather_distorted(calls, view, lit, samples, distortion)
            light.images[0].use(UNITS["light"])
            picture.resume()
            gl.enable_only(gl.NOTHING)
        if not direct or floor or surrounded or backdrop.color is None:
            backdrop.texture.use(UNITS["background"])
            defined, values = features(DIRECT=direct, LINEAR=linear), seen.uniforms | floor
            if floor or surrounded:
                defined |= seen.features | features(FLOOR=bool(floor), BACKDROP=surrounded, DISTORTED=bool(distortion))
                values |= uniforms(ray_from_pixel=view.rays, pixel_from_ray=view.intrinsics.matrix)
            if snapshot.floor and snapshot.floor.style == "shadow":
                defined |= features(SHADOW_FLOOR=True, TRUE_ALPHA=not (backdrop.opaque or linear))
            draw_fullscreen(self._device, "resolve.frag", defined, values)
        return picture.read_sensors() if linear else picture.read_color(not backdrop.opaque)

    def _gather(self, calls: DrawCalls, view: View, lit: Settings, samples: int) -> Target:
        """Multisampling serves where the rasteriser alone decides what covers a sample. Else each takes a pass."""
        gl, size = self._device.gl, view.intrinsics.size
        if samples == 1:
            return self._layers(calls, size, lit | passes.seen_from(view, view.eye, calls.extent))
        total = self.targets.get("total", size, self._light, depth=False)
        seen = lit | passes.seen_from(view, view.eye, calls.extent)
        rasterised = self._device.has_clip_control and "DEEP" not in seen.features
        if samples <= gl.max_samples and rasterised and not calls.flags & (TRANSPARENT | STROKE):
            sampled = self.targets.get("sampled", size, self._light, depth=True, samples=samples)
            sampled.start()
            passes.draw(self._device, calls, COLOR_PASS, seen)
            gl.copy_framebuffer(total.framebuffer, sampled.framebuffer)
            return total
        total.start()
        for jitter in SAMPLE_PATTERNS[samples].tolist():
            light = self._layers(calls, size, lit | passes.seen_from(view, view.eye, calls.extent, jitter))
            self._blend(light, total, _ADDED, 1 / samples)
        return total

    def _gather_distorted(
        self, calls: DrawCalls, view: View, lit: Settings, samples: int, distortion: Distortion
    ) -> Target:
        gl, total = self._device.gl, self.targets.get("total", view.intrinsics.size, self._light, depth=False)
        distortion.rays.use(UNITS["rays"])
        total.start()
        for facet in distortion.facets(ray_tested=samples == 1):
            settings = lit | facet.aim(view, calls.extent)
            self._layers(calls, facet.intrinsics.size, settings).images[0].use(UNITS["light"])
            total.resume(facet.viewport)
            gl.enable_only(gl.NOTHING)
            values = settings.uniforms | uniforms(offsets=SAMPLE_PATTERNS[samples])
            draw_fullscreen(self._device, "distort.frag", features(SAMPLES=samples), values)
        return total

    def _layers(self, calls: DrawCalls, size: Size, settings: Settings) -> Target:
        """The light at one sample of each pixel. What is see-through is peeled front to back (Everitt 2001)."""
        solid = self.targets.get("solid", size, self._light, depth=True)
        solid.start()
        passes.draw(self._device, calls, COLOR_PASS, settings, transparent=False)
        if not calls.flags & TRANSPARENT:
            return solid
        front = self.targets.get("front", size, ("layers",), depth=False)
        layer = self.targets.get("layer", size, ("layers",), depth=True)
        ends, previous = (self.targets.get(name, size, ("depth",), depth=True) for name in ("even", "odd"))
        front.start()
        previous.start((2, 0, 0, 0))
        solid.nearness.use(UNITS["opaque_nearness"])
        while True:
            ends.start()
            front.images[0].use(UNITS["light"])
            previous.images[0].use(UNITS["previous_ends"])
            previous.images[0].use(UNITS["layer_ends"])  # No program may read the image that it draws into.
            with self._device.query:
                passes.draw(self._device, calls, COLOR_PASS, settings | _FINDING, transparent=True)
            if not self._device.query.samples:
                break
            layer.start()
            ends.images[0].use(UNITS["layer_ends"])
            self._device.gl.blend_func = _OVER
            passes.draw(self._device, calls, COLOR_PASS, settings | _BLENDING, transparent=True, blend=True)
            self._blend(layer, front, _UNDER)
            ends, previous = previous, ends
        self._blend(solid, front, _UNDER)
        return front

    def _blend(self, source: Target, target: Target, factors: tuple[int, int], weight: float = 1.0) -> None:
        gl = self._device.gl
        source.images[0].use(UNITS["light"])
        target.resume()
        gl.enable_only(gl.BLEND)
        gl.blend_func = factors
        draw_fullscreen(self._device, "blend.frag", frozenset(), uniforms(weight=weight))


def _floor(floor: FloorPlane | None, view: View) -> Uniforms:
    """Empty if there is no floor to be seen."""
    if floor is None or (planes := floor.squares_from_pixels(view)) is None:
        return {}
    return uniforms(
        floor_from_pixel=planes,
        floor_normal=floor.normal / np.linalg.norm(floor.normal),
        floor_color=floor.color,
        floor_radius=floor.radius,
        floor_contrast=floor.contrast,
    )
