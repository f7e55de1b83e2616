"""The back end of photos. It traces their light, and leaves lines, helpers and the sensors to a rasteriser."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from marey.backends.raytrace.layout import zeros
from marey.backends.raytrace.paths import camera, denoising, floor, integrator, lighting, scattering, surfaces
from marey.backends.raytrace.paths.area_lights import gather_lamps
from marey.backends.raytrace.paths.environment import aim_at_environment, look_at_environment
from marey.backends.raytrace.paths.layout import (
    APRON,
    BOUNCED,
    DIRECT,
    GLOSSY,
    PLANES,
    SPARE,
    TILE_HEIGHT,
    TILE_WIDTH,
    Photo,
    Worker,
)
from marey.backends.raytrace.paths.resolve import resolve
from marey.backends.raytrace.paths.shadow_catcher import catch_wave, light_kept
from marey.backends.raytrace.paths.texturing import apply_maps
from marey.backends.raytrace.paths.transparency import peel, see_through
from marey.backends.raytrace.traversal import trace
from marey.backends.raytrace.world import World
from marey.drawlist.backgrounds import background_pixels
from marey.drawlist.draws import (
    COLOR_PASS,
    DOUBLE_SIDED,
    EXTENDED,
    HOLD_OUT,
    SENSOR_PASS,
    STROKE,
    TRANSMISSIVE,
    TRANSPARENT,
    DrawList,
)
from marey.drawlist.lighting import DEFAULT_ANGLE, Lighting, PunctualLight
from marey.drawlist.snapshot import Backend, Snapshot
from marey.drawlist.view import View
from marey.jit.lanes import WIDTH
from marey.jit.thread_pool import ThreadPool
from marey.maths.arrays import Size
from marey.progress import progress_if_slow
from marey.scene.background import Background
from marey.scene.color import to_linear
from marey.shading.albedo import albedo_tables
from marey.shading.environment import environment_map
from marey.shading.lights import Lights

_PICTURES = ("color", "linear")
_PATHS_AT_ONCE = 1 << 19
"""For each thread. Between so many, progress is shown and Ctrl-C is heard."""
_GLASS_CLEARNESS = 0.92
"""What the two faces of a pane do not reflect."""
_COLOR, _ALPHA, _METALLIC = slice(3), 3, 4
_SPECULAR, _SHEEN, _CLEARCOAT, _TRANSMISSION, _THICKNESS = 3, (4, 5, 6), 8, 10, 15
"""Columns of the materials, and of the extensions."""
_NO_PIXELS, _NO_FLOATS = np.empty(0, np.int32), np.empty(0, np.float32)


class PhotoBackend:
    name = "photo"
    draws_stacks = False

    def __init__(self, threads: int, rasteriser: Backend) -> None:
        self.paths, self.seed, self._rasteriser = 1, 0, rasteriser
        self._world = World(SENSOR_PASS, SENSOR_PASS)
        self._photo = photo = Photo(world=self._world.data, trace=trace, launch=camera.launch)
        photo.sort_hits, photo.find_surfaces = surfaces.sort_hits, surfaces.find_surfaces
        photo.illuminate, photo.connect, photo.bounce = lighting.illuminate, lighting.connect, integrator.bounce
        self._workers = [Worker(photo) for _ in range(threads)]
        self._pool = ThreadPool(self._workers)
        self._draw_list: DrawList | None = None
        self._overlay: DrawList | None = None
        self._film: Size | None = None
        self._backdrop: tuple[Background, Size] | None = None

    @np.errstate(over="ignore")
    def draw(
        self, snapshot: Snapshot, view: View, outputs: Collection[str], *, samples: int, shadows: bool
    ) -> dict[str, np.ndarray]:
        images = {}
        if sensors := [name for name in outputs if name not in _PICTURES]:
            images = self._rasteriser.draw(snapshot, view, sensors, samples=1, shadows=False)
        if len(sensors) < len(outputs):
            self._set_scene(snapshot, view, shadows)
            self._set_film(view.intrinsics.size, snapshot.background)
            photo = self._photo
            photo.kept = _NO_FLOATS
            if snapshot.floor and snapshot.floor.style == "shadow":
                photo.catches, photo.trace_wave = True, catch_wave
                self._trace_rounds(samples)
                photo.kept = light_kept(photo)
            photo.catches, photo.trace_wave = False, integrator.trace_wave
            self._trace_rounds(samples)
            images |= self._resolve(self._overlaid(snapshot, view, samples), outputs)
        return images

    def _set_scene(self, snapshot: Snapshot, view: View, shadows: bool) -> None:
        photo, world = self._photo, self._world
        world.follow(snapshot)
        for worker in self._workers:
            worker.tracer.allow_for(world.depth)
            worker.shadows.allow_for(world.depth)
        if snapshot.draw_list is not self._draw_list:
            self._set_materials(snapshot.draw_list)
            self._draw_list, self._overlay = snapshot.draw_list, _overlay_of(snapshot.draw_list)
        glow = gather_lamps(photo, world, snapshot.draw_list)
        floor.lay(photo, snapshot.floor, world.origin)
        camera.aim(photo, view, world.origin)
        photo.gain, photo.neutral = snapshot.tone
        self._set_lights(snapshot.lighting, shadows)
        self._white = max(1 / photo.gain, _brightness(snapshot.lighting, glow, world))

    def _set_lights(self, given: Lighting, shadows: bool) -> None:
        photo, (sky, ground, lights, environment) = self._photo, given
        photo.sizes = np.array([_size_of(light) for light in lights], np.float32)
        photo.casts = np.array([shadows and (light.shadows or light.shadows_if_traced) for light in lights], np.int32)
        photo.environment = photo.aim_at_environment = photo.shows_environment = 0
        if environment:
            is_even = environment.panorama.is_even
            photo.environment, photo.shows_environment = (
                environment_map(environment, sampled=not is_even),
                environment.backdrop,
            )
            if is_even:
                sky, ground = environment.panorama.pixels[0, 0] * environment.radiance + np.array([sky, ground])
            else:
                photo.aim_at_environment = aim_at_environment
            if environment.backdrop or not is_even:
                photo.look_at_environment = look_at_environment
        photo.lights = Lights(Lighting(sky, ground, lights))
        photo.lights.measure_from(self._world.origin)

    def _set_materials(self, draw_list: DrawList) -> None:
        photo, world, data = self._photo, self._world, self._world.data
        flags = int(np.bitwise_or.reduce(data.flags))
        photo.materials = draw_list.materials[world.rows]
        photo.extensions = draw_list.extensions[world.rows if flags & EXTENDED else slice(0)]
        is_layered = bool(photo.extensions[:, [*_SHEEN, _CLEARCOAT, _TRANSMISSION]].any())
        is_matte = flags & EXTENDED and not (photo.materials[:, _METALLIC] + photo.extensions[:, _SPECULAR]).any()
        (photo.prepare, photo.evaluate), self._is_glossy = scattering.stages(is_layered), is_layered or not is_matte
        photo.albedo_tables = albedo_tables(bool(flags & TRANSMISSIVE))
        photo.apply_maps = apply_maps if data.maps else 0
        photo.has_layers = data.filtered = flags & (TRANSPARENT | HOLD_OUT)
        if photo.has_layers:
            data.filter, photo.peel, data.opacities = see_through, peel, _opacities(photo.materials, photo.extensions)

    def _set_film(self, size: Size, background: Background) -> None:
        photo, (width, height) = self._photo, size
        if size != self._film:
            self._film, photo.stride = size, -(-width // WIDTH) * WIDTH + 2 * APRON
            photo.film, photo.counts = zeros(height * PLANES * photo.stride), zeros(height * photo.stride, np.int32)
        if (background, size) != self._backdrop:
            self._backdrop, pixels = (background, size), background_pixels(background, size)
            photo.background, photo.is_opaque = self._padded(pixels), bool(pixels[..., 3].min() == 255)
            self._mean_background = to_linear(pixels[..., :3].mean(axis=(0, 1)) / 255)
        # A plain background lights nothing, but glass that did not show it would look like grey plastic.
        photo.backdrop = *self._mean_background / photo.gain, photo.is_opaque and not photo.environment

    def _trace_rounds(self, samples: int) -> None:
        """Give every pixel a few paths, and then more to those that are noisy or hold an edge."""
        photo, paths = self._photo, self.paths
        photo.paths, photo.samples = paths, samples
        photo.pilot = paths if paths < 8 else max(4, 1 << paths.bit_length() - 4)
        photo.pattern = camera.sample_pattern(photo.pilot, samples) if samples > photo.pilot else _NO_FLOATS
        photo.brightest, photo.least_roughness = max(8, paths / 4) * self._white, min(paths**-0.25, 0.5)
        tiles = -(-photo.width // TILE_WIDTH) * -(-photo.height // TILE_HEIGHT)
        with progress_if_slow("Tracing paths") as report:
            for round, effort in enumerate([photo.pilot, max(paths - photo.pilot, samples * (samples > photo.pilot))]):
                if not effort:
                    break
                photo.round, photo.seed = (
                    round,
                    int(np.random.SeedSequence([self.seed, round]).generate_state(1)[0]) >> 2,
                )
                if round:
                    self._pool.run(denoising.plan, photo.height)
                at_once = len(self._workers) * max(_PATHS_AT_ONCE // (effort * TILE_WIDTH * TILE_HEIGHT), 4)
                for photo.first_tile in range(0, tiles, at_once):
                    report(round * tiles + photo.first_tile, 2 * tiles)
                    self._pool.run(integrator.trace_tile, min(at_once, tiles - photo.first_tile))
        self._denoise()

    def _denoise(self) -> None:
        photo = self._photo
        self._pool.run(denoising.demodulate, photo.height)
        for layer in [DIRECT] * bool(photo.sizes.any()) + [BOUNCED] + [GLOSSY] * self._is_glossy:
            photo.layer, photo.source, photo.target = layer, layer, SPARE
            for photo.step in denoising.STEPS + (1,) * (layer == BOUNCED):
                self._pool.run(denoising.smooth, photo.height)
                photo.source, photo.target = photo.target, photo.source
            if layer == BOUNCED:
                self._pool.run(denoising.blend_edges, photo.height)

    def _overlaid(self, snapshot: Snapshot, view: View, samples: int) -> np.ndarray:
        """The lines and helpers, as a fast picture shows them, on nothing."""
        if self._overlay is None:
            return _NO_PIXELS
        light = snapshot.lighting.environment and snapshot.lighting.environment._replace(backdrop=False)
        lights = snapshot.lighting._replace(environment=light)
        alone = replace(snapshot, draw_list=self._overlay, lighting=lights, background=None, floor=None)
        images = self._rasteriser.draw(alone, view, ["color"], samples=samples, shadows=False)
        return self._padded(np.dstack([images["color"], images["alpha"]]))

    def _resolve(self, overlay: np.ndarray, outputs: Collection[str]) -> dict[str, np.ndarray]:
        photo, shape = self._photo, self._photo.background.shape[:2]
        photo.overlay, photo.color, photo.alpha = overlay, np.empty((*shape, 3), np.uint8), np.empty(shape, np.uint8)
        photo.linear = np.empty((*shape, 3) if "linear" in outputs else 0, np.float32)
        self._pool.run(resolve, photo.height)
        names = [name for name in _PICTURES if name in outputs]
        names += ["alpha"] * ("color" in outputs and not photo.is_opaque)
        return {name: np.ascontiguousarray(getattr(photo, name)[:, : photo.width]) for name in names}

    def _padded(self, pixels: np.ndarray) -> np.ndarray:
        """(H, W, 4) or (H, 1, 4) bytes as the rows that `resolve` reads."""
        packed = np.ascontiguousarray(pixels).view(np.int32)
        return np.pad(packed, ((0, 0), (0, self._photo.stride - 2 * APRON - pixels.shape[1]), (0, 0)), "edge")


def _size_of(light: PunctualLight) -> float:
    if light.position is not None:
        return light.radius
    return math.sin(min(DEFAULT_ANGLE if light.angle is None else light.angle, math.pi) / 2)


def _brightness(lighting: Lighting, glow: float, world: World) -> float:
    """Roughly how bright a white surface is in the world, whose emissive meshes have the power `glow`."""
    low, high = world.bounds + world.origin
    size = math.dist(low, high) or 1.0
    level = max(*lighting.sky, *lighting.ground) + glow / size**2
    for light in lighting.lights:
        distance = 1 if light.position is None else max(math.dist(light.position, (low + high) / 2), size / 2)
        level += max(light.radiance) / distance**2
    if environment := lighting.environment:
        pixels = environment.panorama.pixels
        level += max(environment.radiance) * float(pixels[:: len(pixels) // 64 + 1].mean())
    return level


def _opacities(materials: np.ndarray, extensions: np.ndarray) -> np.ndarray:
    """Rows of `OPACITY`. Light goes through two faces of a solid, which share its tint."""
    clear = np.zeros((len(materials), 3), np.float32)
    if len(extensions):
        transmission, is_thin = (
            extensions[:, [_TRANSMISSION]] * (1 - materials[:, [_METALLIC]]),
            extensions[:, [_THICKNESS]] == 0,
        )
        clear = transmission * (materials[:, _COLOR] * _GLASS_CLEARNESS) ** np.where(is_thin, 1, 0.5)
    return np.hstack([materials[:, [_ALPHA]], clear], dtype=np.float32)


def _overlay_of(draw_list: DrawList) -> DrawList | None:
    """The draws that have no place in the light, with the opaque ones among the others left only to hide them."""
    traced = draw_list.having(SENSOR_PASS) & ~draw_list.having(STROKE)
    if not (draw_list.having(COLOR_PASS) & ~traced).any():
        return None
    draws = draw_list.draws.copy()
    draws["flags"][traced] = (draws["flags"][traced] & (DOUBLE_SIDED | COLOR_PASS)) | HOLD_OUT
    draws["flags"][traced & draw_list.having(TRANSPARENT)], draws["maps"][traced] = 0, -1
    return replace(draw_list, draws=draws)
