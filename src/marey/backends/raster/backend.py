"""The software back end: it fills in the data of each pass, and has a pool of threads cull it and draw its tiles.

A frame takes one pass for each shadow map, one for colour and one for the sensors. The last two are one pass where
they would find the same samples. For N views the data of each pass has N rows, and each thread draws whole views.
"""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from marey.backends.raster.coverage.distorted_grid import place_samples
from marey.backends.raster.coverage.distorted_triangles import cover_distorted_triangles
from marey.backends.raster.coverage.layers import draw_layers
from marey.backends.raster.coverage.sample_grid import grid_of, tile_counts
from marey.backends.raster.coverage.slots import compact
from marey.backends.raster.coverage.small_triangles import depth_test
from marey.backends.raster.coverage.strokes import cover_strokes
from marey.backends.raster.coverage.triangle_setup import cover_triangles
from marey.backends.raster.coverage.underlay import write_underlay
from marey.backends.raster.fragments.attribute_setup import set_up_attributes
from marey.backends.raster.fragments.collection import collect_fragments
from marey.backends.raster.fragments.filtering import filter_textures
from marey.backends.raster.fragments.floor import catch_shadows, shade_floor
from marey.backends.raster.fragments.layer import shade_layer
from marey.backends.raster.fragments.texturing import modulate, sample_textures
from marey.backends.raster.geometry.culling import cull
from marey.backends.raster.geometry.precise_setup import set_up_precisely
from marey.backends.raster.layout import BLOCK, MOST_BANDS, TILE_HEIGHT, TILE_WIDTH, PassData, SampleGrid, ViewData
from marey.backends.raster.lighting_model import Features, LightingModel
from marey.backends.raster.output import sensors
from marey.backends.raster.output.depth_maps import add_sheer_layer, reduce_depths, write_sheer_layers
from marey.backends.raster.pbr.model import PbrModel
from marey.backends.raster.tiles import draw_tiles, draw_views, run_length
from marey.backends.raster.workspace import Needs, Workspace
from marey.drawlist.backgrounds import background_pixels
from marey.drawlist.draws import (
    COLOR_PASS,
    HOLD_OUT,
    SENSOR_ALPHA,
    SENSOR_PASS,
    SHADOW_ALPHA,
    SHADOW_PASS,
    SHEER_PASS,
    STROKE_LIFT,
    TRANSPARENT,
    VARYING_ALPHA,
)
from marey.drawlist.recycling import Recycler
from marey.drawlist.shadows import MapPlan
from marey.drawlist.snapshot import AS_IT_IS, COLOR_OUTPUTS, OUTPUTS, SAMPLE_PATTERNS, FloorPlane, Snapshot
from marey.drawlist.view import View
from marey.jit.stages import Stage
from marey.jit.structs import Slices, StructList
from marey.maths.arrays import Size
from marey.scene.background import Background
from marey.shading.depth_maps import DepthMap

_OFFSETS = {samples: np.array(pattern, np.float32) for samples, pattern in SAMPLE_PATTERNS.items()}
_KINDS = OUTPUTS | {"alpha": (np.uint8, ())}
_PAINTED = frozenset({*COLOR_OUTPUTS, "alpha"})
_SURFACE_OUTPUTS = frozenset({"normals", "faces", "barycentrics"})
_WORTH_SHARING = 4096
"""Texels in a level of a pyramid."""


class SoftwareBackend:
    name = "software"
    draws_stacks = True

    def __init__(self, threads: int, model: LightingModel | None = None) -> None:
        self._model = model or PbrModel()
        self._space = Workspace(threads, self._model.own_attributes)
        self._view, self._pass = self._space.view, self._space.pass_
        self._threads = threads
        self._recycler = Recycler()
        self._plan: tuple[object, ...] | None = None
        self._lit_for: tuple[object, ...] | None = None
        self._aimed_at: View | None = None
        self._scheduled: list[tuple[ViewData, PassData]] = []
        self._backdrop: tuple[Background, Size] | None = None
        self._opaque, self._features = True, Features(False, False, 0)

    @np.errstate(over="ignore")  # What float32 cannot hold becomes infinite, and the kernels allow for that.
    def draw(
        self, snapshot: Snapshot, view: View, outputs: Collection[str], *, samples: int, shadows: bool
    ) -> dict[str, np.ndarray]:
        (width, height), shape = view.intrinsics.size, view.shape
        self._space.fit(snapshot.draw_list, samples)
        painted, names = "color" in outputs or "linear" in outputs, [*outputs]
        if painted:
            self._set_background(snapshot.background, (width, height))
            names += ["alpha"] if "color" in outputs and not self._opaque else []
        images, colors, sensed = {}, dict[str, Any](), dict[str, Any]()
        for name in names:
            dtype, channels = _KINDS[name]
            image = images[name] = self._recycler.empty(name, (*shape, height, width, *channels), dtype)
            (colors if name in _PAINTED else sensed)[name] = Slices.of(image, 2 + len(channels))
        data = self._space.views(*shape) if shape else self._view
        data.matrices = Slices.of(snapshot.matrices, 3)

        if painted:
            self._light(data, snapshot, view, shadows)
        if "linear" in colors:
            self._run_pass(data, view, COLOR_PASS, {"linear": colors.pop("linear")}, samples)
        if colors:
            if samples == 1 and self._space.needs.sensed_as_painted:
                colors, sensed = colors | sensed, {}
            self._run_pass(data, view, COLOR_PASS, colors, samples)
        if sensed:
            self._run_pass(data, view, SENSOR_PASS, sensed)
        if shape:
            self._run_schedule(*shape)
        return images

    def _light(self, data: ViewData, snapshot: Snapshot, view: View, shadows: bool) -> None:
        """Make ready for the colour pass. Without shadows, a floor or glass, nothing in that depends on the pose."""
        setting = None
        if not (shadows or view.shape or snapshot.floor or snapshot.is_rich):
            setting = view, self._space.needs, snapshot.lighting, snapshot.tone
            if setting == self._lit_for:
                return
        maps = self._model.light(data, snapshot, view, shadows)
        self._space.allow_for(len(maps))
        for plan, map_ in maps:
            self._draw_map(data, plan, map_)
        self._choose_features(data, snapshot, view, bool(maps))
        self._place_floor(data, snapshot.floor, view)
        self._lit_for = setting

    def _draw_map(self, data: ViewData, plan: MapPlan, map_: DepthMap) -> None:
        pass_, pool, top = self._pass, self._space.pool, plan.levels + 1
        data.depth_map, pass_.reduce_depths = map_, _if(plan.levels, reduce_depths)
        pass_.first_level, pass_.last_level, pass_.parts = 1, top, 1
        self._run_pass(data, plan.view, plan.shown, {"depth": map_.depth})
        pass_.reduce_depths = 0
        if plan.levels and not data.shape:
            level = 1
            while self._threads > 1 and level < top and map_.width * map_.height >> 2 * level > _WORTH_SHARING:
                pass_.first_level, pass_.last_level, pass_.parts = level, level, 2 * self._threads
                pool.run(reduce_depths, pass_.parts)
                level += 1
            pass_.first_level, pass_.last_level, pass_.parts = level, top, 1
            pool.run(reduce_depths, 1)

    def _run_pass(self, data: ViewData, view: View, shown: int, images: dict[str, Any], samples: int = 1) -> None:
        """Draw the draws that have the flag `shown` into `images`: at once, or for N views with the schedule."""
        pass_, pool, needs = self._pass, self._space.pool, self._space.needs
        if view is not self._aimed_at:
            _aim(data, view, grid_of(view.intrinsics, self._fill_grid))
            self._aimed_at = view
        distorted, features = view.intrinsics.lens is not None, self._features if shown == COLOR_PASS else None
        if (plan := (shown, samples, frozenset(images), distorted, features, needs)) != self._plan:
            self._choose_stages(*plan)
            self._plan = plan
        for name, image in images.items():
            setattr(data, name, image)
        if view.shape:
            pass_.run_length = np.max(data.grid.tiles)
            self._scheduled.append((data.copy(view.shape), pass_.copy(())))
        else:
            data.serial += MOST_BANDS
            pass_.run_length = run_length(data.grid.tiles, self._threads)
            pool.run(cull, len(self._space.scene.slice_draws))
            pool.run(draw_tiles, -(-data.grid.tiles // pass_.run_length))
        for name in images:
            delattr(data, name)

    def _fill_grid(self, grid: SampleGrid) -> None:
        self._view.grid = grid
        self._space.pool.run(place_samples, grid.tiles)

    def _run_schedule(self, count: int) -> None:
        schedule, (views, passes) = self._space.schedule, map(list, zip(*self._scheduled, strict=True))
        schedule.views = StructList(views, np.concatenate([each.address for each in views]))
        schedule.passes, schedule.pass_count, schedule.view_count = passes, len(passes), count
        schedule.cull, schedule.draw_tiles = cull, draw_tiles
        self._space.pool.run(draw_views, min(count, self._threads))
        self._scheduled, schedule.views, self._aimed_at = [], [], None

    def _choose_features(self, data: ViewData, snapshot: Snapshot, view: View, shadowed: bool) -> None:
        environment, toned = snapshot.lighting.environment, snapshot.tone != AS_IT_IS
        distorted, backdrop = view.intrinsics.lens is not None, bool(environment and environment.backdrop)
        data.gain, data.neutral = snapshot.tone
        self._features = Features(shadowed, distorted, self._space.needs.mapped, snapshot.is_rich, backdrop, toned)

    def _choose_stages(
        self,
        shown: int,
        samples: int,
        outputs: frozenset[str],
        distorted: bool,
        features: Features | None,
        needs: Needs,
    ) -> None:
        pass_, painted = self._pass, shown == COLOR_PASS
        pass_.shown, pass_.samples, pass_.offsets = shown, samples, _OFFSETS[samples]
        pass_.layered, pass_.held_out = (TRANSPARENT, HOLD_OUT) if painted else (VARYING_ALPHA, 0)
        pass_.stroke_lift = STROKE_LIFT * painted
        pass_.two_sided = shown in (SHADOW_PASS, SHEER_PASS)
        pass_.solid_alpha, pass_.no_depth = (
            (SENSOR_ALPHA, 0) if painted or shown == SENSOR_PASS else (SHADOW_ALPHA, math.inf)
        )
        if shown == SHEER_PASS:
            pass_.layered = SHEER_PASS

        layered = needs.flags & pass_.layered
        shaded = painted or layered
        pass_.cover_triangles = _if(needs.has_triangles, cover_distorted_triangles if distorted else cover_triangles)
        pass_.set_up_precisely = _if(needs.has_triangles, set_up_precisely)
        pass_.write_underlay = write_underlay
        pass_.depth_test = _if(needs.has_triangles and not distorted, depth_test)
        pass_.cover_strokes = _if(needs.has_strokes, cover_strokes)
        pass_.compact = _if(needs.may_run_out, compact)
        pass_.draw_layers = _if(layered, draw_layers)
        pass_.collect_fragments = _if(shaded, collect_fragments)
        pass_.sample_textures = _if(shaded and needs.has_textures, sample_textures)
        pass_.filter_textures = _if(pass_.sample_textures, filter_textures)
        pass_.modulate = _if(shaded and needs.has_modulation, modulate)
        pass_.shade_layer = _if(painted, shade_layer)
        pass_.write_depth_and_ids = _if("depth" in outputs or "ids" in outputs, sensors.write_depth_and_ids)
        pass_.write_surfaces = _if(outputs & _SURFACE_OUTPUTS, sensors.write_surfaces)
        pass_.reads_only_winners = painted and not (pass_.write_depth_and_ids or pass_.write_surfaces)
        if features:
            for name, stage in self._model.stages(features._replace(linear="linear" in outputs))._asdict().items():
                setattr(pass_, name, stage or 0)
        else:
            pass_.set_up_attributes, pass_.resolve = _if(layered or "normals" in outputs, set_up_attributes), 0
        if shown == SHEER_PASS:
            pass_.shade_layer, pass_.resolve, pass_.write_depth_and_ids = add_sheer_layer, write_sheer_layers, 0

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

    def _place_floor(self, data: ViewData, floor: FloorPlane | None, view: View) -> None:
        if floor is None or (planes := floor.squares_from_pixels(view)) is None:
            data.floor_radius = 0
            return
        data.floor_planes, data.floor_normal = planes.reshape(*view.shape, 12), floor.normal
        data.floor_color, data.floor_radius = floor.color, floor.radius * data.floor_planes.any(axis=-1)
        data.floor_contrast, self._pass.shade_floor = floor.contrast, shade_floor.address
        self._pass.catch_shadows = _if(floor.style == "shadow", catch_shadows)


def _aim(data: ViewData, view: View, grid: SampleGrid) -> None:
    intrinsics = view.intrinsics
    data.grid, data.orthographic, data.focal = grid, intrinsics.orthographic, intrinsics.fy
    data.screen_from_world = Slices.of(np.ascontiguousarray(view.screen_from_world), 2)
    data.rays, data.forward = view.rays.reshape(*view.shape, 9), view.forward
    if intrinsics.orthographic:
        data.nearest, data.farthest = -view.near, -view.far
    else:
        data.nearest, data.farthest = 1 / (view.near + 1e-30), 1 / view.far


def _if(needed: object, stage: Stage) -> int:
    """A stage is compiled only when it is needed."""
    return stage.address if needed else 0
