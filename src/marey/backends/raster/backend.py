"""The software back end: it fills in the data of each pass, and has a pool of threads cull it and draw its tiles.

A frame takes one pass for each shadow map, one for colour and one for the sensors. The last two are one pass where
they would find the same samples.
"""

import math
from collections.abc import Collection

import numpy as np

from marey.backends.raster.coverage.distorted_triangles import cover_distorted_triangles
from marey.backends.raster.coverage.layers import draw_layers
from marey.backends.raster.coverage.sample_grid import grid_of, tile_counts
from marey.backends.raster.coverage.strokes import cover_strokes
from marey.backends.raster.coverage.triangles import cover_triangles
from marey.backends.raster.fragments.attribute_setup import set_up_attributes
from marey.backends.raster.fragments.collection import collect_fragments
from marey.backends.raster.fragments.floor import shade_floor
from marey.backends.raster.fragments.layer import shade_layer
from marey.backends.raster.fragments.texturing import modulate, sample_textures
from marey.backends.raster.geometry.culling import cull
from marey.backends.raster.geometry.precise_setup import set_up_precisely
from marey.backends.raster.layout import BLOCK, TILE_HEIGHT, TILE_WIDTH
from marey.backends.raster.lighting_model import Features, LightingModel
from marey.backends.raster.output import sensors
from marey.backends.raster.pbr.model import PbrModel
from marey.backends.raster.tiles import compact, draw_tiles
from marey.backends.raster.workspace import Needs, Workspace
from marey.drawlist.backgrounds import background_pixels
from marey.drawlist.draws import (
    COLOR_PASS,
    HOLD_OUT,
    SENSOR_ALPHA,
    SENSOR_PASS,
    SHADOW_ALPHA,
    SHADOW_PASS,
    STROKE_LIFT,
    TRANSPARENT,
    VARYING_ALPHA,
)
from marey.drawlist.recycling import Recycler
from marey.drawlist.snapshot import OUTPUTS, SAMPLE_PATTERNS, FloorPlane, Snapshot
from marey.drawlist.view import View
from marey.jit.stages import Stage
from marey.maths.arrays import Size
from marey.scene.background import Background
from marey.scene.cameras.intrinsics import Intrinsics

_OFFSETS = {samples: np.array(pattern, np.float32) for samples, pattern in SAMPLE_PATTERNS.items()}
_SURFACE_OUTPUTS = frozenset({"normals", "faces", "barycentrics"})
_MOST_BANDS = 1 << 16
_RUNS_PER_THREAD = 24


class SoftwareBackend:
    name = "software"

    def __init__(self, threads: int, model: LightingModel | None = None) -> None:
        self._model = model or PbrModel()
        self._space = Workspace(threads, self._model.own_attributes)
        self._view, self._pass = self._space.view, self._space.pass_
        self._threads = threads
        self._recycler = Recycler()
        self._plan: tuple[object, ...] | None = None
        self._intrinsics: Intrinsics | None = None
        self._backdrop: tuple[Background, Size] | None = None
        self._opaque, self._shadowed = True, False

    @np.errstate(over="ignore")  # What float32 cannot hold becomes infinite, and the kernels allow for that.
    def draw(
        self, snapshot: Snapshot, view: View, outputs: Collection[str], *, samples: int, shadows: bool
    ) -> dict[str, np.ndarray]:
        (width, height), empty = view.intrinsics.size, self._recycler.empty
        self._space.fit(snapshot.draw_list, samples)
        self._view.matrices = snapshot.matrices
        images = {name: empty(name, (height, width, *OUTPUTS[name][1]), OUTPUTS[name][0]) for name in outputs}
        sensed = {name: image for name, image in images.items() if name != "color"}
        if "color" not in images:
            self._run_pass(view, SENSOR_PASS, sensed)
            return images

        self._light(snapshot, view, shadows)
        self._set_background(snapshot.background, (width, height))
        self._place_floor(snapshot.floor, view)
        if not self._opaque:
            images["alpha"] = empty("alpha", (height, width), np.uint8)
        if sensed and not (samples == 1 and self._space.needs.sensed_as_painted):
            self._run_pass(view, COLOR_PASS, {name: images[name] for name in images.keys() - sensed}, samples)
            self._run_pass(view, SENSOR_PASS, sensed)
        else:
            self._run_pass(view, COLOR_PASS, images, samples)
        return images

    def _run_pass(self, view: View, shown: int, images: dict[str, np.ndarray], samples: int = 1) -> None:
        """Draw the draws that have the flag `shown` into `images`."""
        data, pass_, pool, needs = self._view, self._pass, self._space.pool, self._space.needs
        self._aim(view)
        distorted, shadowed = view.intrinsics.lens is not None, shown == COLOR_PASS and self._shadowed
        if (plan := (shown, samples, frozenset(images), distorted, shadowed, needs)) != self._plan:
            self._choose_stages(*plan)
            self._plan = plan
        data.serial += _MOST_BANDS
        tiles = data.grid.windows.size
        pass_.run_length = max(tiles // (_RUNS_PER_THREAD * self._threads), 1)
        for name, image in images.items():
            setattr(data, name, image)
        try:
            pool.run(cull, len(self._space.scene.slice_draws))
            pool.run(draw_tiles, -(-tiles // pass_.run_length))
        finally:
            for name in images:
                delattr(data, name)

    def _aim(self, view: View) -> None:
        data, intrinsics = self._view, view.intrinsics
        if intrinsics != self._intrinsics:
            data.grid, data.orthographic, data.focal = grid_of(intrinsics), intrinsics.orthographic, intrinsics.fy
            self._intrinsics = intrinsics
        data.screen_from_world[:] = view.screen_from_world
        data.rays, data.forward = view.rays.ravel(), view.forward
        if intrinsics.orthographic:
            data.nearest, data.farthest = -view.near, -view.far
        else:
            data.nearest, data.farthest = 1 / view.near if view.near > 1e-30 else 1e30, 1 / view.far

    def _choose_stages(
        self, shown: int, samples: int, outputs: frozenset[str], distorted: bool, shadowed: bool, needs: Needs
    ) -> None:
        pass_, painted = self._pass, shown == COLOR_PASS
        pass_.shown, pass_.samples, pass_.offsets = shown, samples, _OFFSETS[samples]
        pass_.layered, pass_.held_out = (TRANSPARENT, HOLD_OUT) if painted else (VARYING_ALPHA, 0)
        pass_.stroke_lift = STROKE_LIFT * painted
        pass_.two_sided = shown == SHADOW_PASS
        pass_.solid_alpha, pass_.no_depth = (SHADOW_ALPHA, math.inf) if shown == SHADOW_PASS else (SENSOR_ALPHA, 0)

        layered = needs.flags & pass_.layered
        shaded = painted or layered
        pass_.cover_triangles = _if(needs.has_triangles, cover_distorted_triangles if distorted else cover_triangles)
        pass_.set_up_precisely = _if(needs.has_triangles, set_up_precisely)
        pass_.cover_strokes = _if(needs.has_strokes, cover_strokes)
        pass_.compact = _if(needs.may_run_out, compact)
        pass_.draw_layers = _if(layered, draw_layers)
        pass_.collect_fragments = _if(shaded, collect_fragments)
        pass_.sample_textures = _if(shaded and needs.has_textures, sample_textures)
        pass_.modulate = _if(shaded and needs.has_modulation, modulate)
        pass_.shade_layer = _if(painted, shade_layer)
        pass_.write_depth_and_ids = _if("depth" in outputs or "ids" in outputs, sensors.write_depth_and_ids)
        pass_.write_surfaces = _if(outputs & _SURFACE_OUTPUTS, sensors.write_surfaces)
        if painted:
            for name, stage in self._model.stages(Features(shadowed, distorted, needs.mapped))._asdict().items():
                setattr(pass_, name, stage or 0)
        else:
            pass_.set_up_attributes, pass_.resolve = _if(layered or "normals" in outputs, set_up_attributes), 0

    def _light(self, snapshot: Snapshot, view: View, shadows: bool) -> None:
        maps = self._model.light(self._view, snapshot, view, shadows)
        for light_view, depth in maps:
            self._run_pass(light_view, SHADOW_PASS, {"depth": depth})
        self._shadowed = bool(maps)

    def _set_background(self, background: Background, size: Size) -> None:
        if (background, size) == self._backdrop:
            return
        self._backdrop = background, size
        pixels, (columns, rows) = background_pixels(background, size), tile_counts(size)
        by_row = pixels.shape[1] == 1
        width = BLOCK if by_row else columns * TILE_WIDTH
        padding = (0, rows * TILE_HEIGHT - size[1]), (0, width - pixels.shape[1]), (0, 0)
        self._view.background = np.pad(pixels, padding, "edge").view(np.int32)
        self._view.background_stride, self._view.background_mask = width, 0 if by_row else -1
        self._opaque = bool(pixels[..., 3].min() == 255)

    def _place_floor(self, floor: FloorPlane | None, view: View) -> None:
        data = self._view
        if floor is None or (planes := floor.squares_from_pixels(view)) is None:
            data.floor_radius = 0
            return
        data.floor_planes, data.floor_normal = planes.ravel(), floor.normal
        data.floor_color, data.floor_radius = floor.color, floor.radius
        self._pass.shade_floor = shade_floor.address


def _if(needed: object, stage: Stage) -> int:
    """A stage is compiled only when it is needed."""
    return stage.address if needed else 0
