"""The software back end: it fills in a `Job` for each pass, and has a pool of threads cull it and draw its tiles.

A frame takes one pass for each shadow map, one for colour and one for the sensors. The last two are one pass where
they would find the same samples.
"""

import math
from collections.abc import Collection

import numpy as np

from marey.backends.raster import sensors
from marey.backends.raster.bent_triangles import cover_bent_triangles
from marey.backends.raster.coarse import shade_coarsely, shade_maps_coarsely
from marey.backends.raster.culling import cull
from marey.backends.raster.developing import develop
from marey.backends.raster.grid import grid_of, tile_counts
from marey.backends.raster.ground import lay_ground
from marey.backends.raster.layout import BLOCK, TILE_HEIGHT, TILE_WIDTH
from marey.backends.raster.painting import paint, peel
from marey.backends.raster.records import describe
from marey.backends.raster.shading import shader
from marey.backends.raster.sources import Sources
from marey.backends.raster.spots import collect
from marey.backends.raster.strokes import cover_strokes
from marey.backends.raster.texturing import sample_textures
from marey.backends.raster.tiles import compact, draw_tiles
from marey.backends.raster.tinting import tint
from marey.backends.raster.triangles import cover_triangles
from marey.backends.raster.workspace import Needs, Workspace
from marey.drawlist.backgrounds import background_pixels
from marey.drawlist.lighting import Lighting
from marey.drawlist.parts import (
    CASTING_ALPHA,
    CASTS,
    HOLD_OUT,
    PAINTED,
    PATCHY,
    SEE_THROUGH,
    SENSED,
    SENSED_ALPHA,
    STROKE_LIFT,
)
from marey.drawlist.recycling import Recycler
from marey.drawlist.shadows import shadow_views
from marey.drawlist.snapshot import OUTPUTS, SAMPLE_PATTERNS, Ground, Snapshot
from marey.drawlist.view import View
from marey.jit.stages import Stage
from marey.maths.arrays import Size
from marey.scene.background import Background
from marey.scene.cameras.intrinsics import Intrinsics
from marey.scene.color import BLACK

_OFFSETS = {samples: np.array(pattern, np.float32) for samples, pattern in SAMPLE_PATTERNS.items()}
_MEASURED = frozenset({"normals", "faces", "barycentrics"})
_MOST_BANDS = 1 << 16
_JOBS_PER_THREAD = 24


class SoftwareBackend:
    name = "software"

    def __init__(self, threads: int) -> None:
        self._space = Workspace(threads)
        self._job = self._space.job
        self._threads = threads
        self._recycler = Recycler()
        self._sources = Sources(Lighting(BLACK, BLACK, ()))
        self._plan: tuple[object, ...] | None = None
        self._intrinsics: Intrinsics | None = None
        self._backdrop: tuple[Background, Size] | None = None
        self._opaque, self._shadowed = True, False

    @np.errstate(over="ignore")  # What float32 cannot hold becomes infinite, and the kernels allow for that.
    def draw(
        self, snapshot: Snapshot, view: View, outputs: Collection[str], *, samples: int, shadows: bool
    ) -> dict[str, np.ndarray]:
        (width, height), empty = view.intrinsics.size, self._recycler.empty
        self._space.fit(snapshot.parts, samples)
        self._job.matrices = snapshot.matrices
        images = {name: empty(name, (height, width, *OUTPUTS[name][1]), OUTPUTS[name][0]) for name in outputs}
        sensed = {name: image for name, image in images.items() if name != "color"}
        if "color" not in images:
            self._pass(view, SENSED, sensed)
            return images

        self._light(snapshot, view, shadows)
        self._set_background(snapshot.background, (width, height))
        self._job.lay_ground = self._place_ground(snapshot.ground, view)
        if not self._opaque:
            images["alpha"] = empty("alpha", (height, width), np.uint8)
        if sensed and not (samples == 1 and self._space.needs.sensed_as_painted):
            self._pass(view, PAINTED, {name: images[name] for name in images.keys() - sensed}, samples)
            self._pass(view, SENSED, sensed)
        else:
            self._pass(view, PAINTED, images, samples)
        return images

    def _pass(self, view: View, shown: int, images: dict[str, np.ndarray], samples: int = 1) -> None:
        """Draw the draws that have the flag `shown` into `images`."""
        job, pool, needs = self._job, self._space.pool, self._space.needs
        self._aim(view)
        bent, shadowed = view.intrinsics.lens is not None, shown == PAINTED and self._shadowed
        if (plan := (shown, samples, frozenset(images), bent, shadowed, self._sources, needs)) != self._plan:
            self._choose_stages(*plan)
            self._plan = plan
        job.serial += _MOST_BANDS
        tiles = job.grid.windows.size
        job.run_length = max(tiles // (_JOBS_PER_THREAD * self._threads), 1)
        for name, image in images.items():
            setattr(job, name, image)
        try:
            pool.run(cull, len(job.slice_draws))
            pool.run(draw_tiles, -(-tiles // job.run_length))
        finally:
            for name in images:
                delattr(job, name)

    def _aim(self, view: View) -> None:
        job, intrinsics = self._job, view.intrinsics
        if intrinsics != self._intrinsics:
            job.grid, job.orthographic, job.focal = grid_of(intrinsics), intrinsics.orthographic, intrinsics.fy
            self._intrinsics = intrinsics
        job.screen_from_world[:] = view.screen_from_world
        job.rays, job.forward = view.rays.ravel(), view.forward
        if intrinsics.orthographic:
            job.nearest, job.farthest = -view.near, -view.far
        else:
            job.nearest, job.farthest = 1 / view.near if view.near > 1e-30 else 1e30, 1 / view.far

    def _choose_stages(
        self,
        shown: int,
        samples: int,
        outputs: frozenset[str],
        bent: bool,
        shadowed: bool,
        sources: Sources,
        needs: Needs,
    ) -> None:
        job, painted = self._job, shown == PAINTED
        job.shown, job.samples, job.offsets = shown, samples, _OFFSETS[samples]
        job.peeled, job.held_out = (SEE_THROUGH, HOLD_OUT) if painted else (PATCHY, 0)
        job.stroke_lift = STROKE_LIFT * painted
        job.two_sided = shown == CASTS
        job.solid_alpha, job.no_depth = (CASTING_ALPHA, math.inf) if shown == CASTS else (SENSED_ALPHA, 0)

        peels = needs.flags & job.peeled
        shaded = painted or peels
        job.cover_triangles = _if(needs.has_triangles, cover_bent_triangles if bent else cover_triangles)
        job.cover_strokes = _if(needs.has_strokes, cover_strokes)
        job.compact = _if(needs.may_run_out, compact)
        job.peel = _if(peels, peel)
        job.describe = _if(shaded or "normals" in outputs, describe)
        job.collect = _if(shaded, collect)
        job.sample_textures = _if(shaded and needs.has_textures, sample_textures)
        job.tint = _if(shaded and needs.has_tints, tint)
        job.paint, job.develop = _if(painted, paint), _if(painted, develop)
        job.sense = _if("depth" in outputs or "ids" in outputs, sensors.sense)
        job.measure = _if(outputs & _MEASURED, sensors.measure)
        if painted:
            job.shade = shader(shadowed, needs.has_details)
            job.shade_coarsely = _if(not (shadowed or bent or sources.pooled), shade_coarsely)
            job.shade_maps_coarsely = _if(job.shade_coarsely and job.mapped, shade_maps_coarsely)

    def _light(self, snapshot: Snapshot, view: View, shadows: bool) -> None:
        job, sources = self._job, self._sources
        if snapshot.lighting != sources.lighting:
            sources = self._sources = Sources(snapshot.lighting)
            sky, ground = np.array(snapshot.lighting.sky), np.array(snapshot.lighting.ground)
            job.ambient_mean, job.ambient_excess = (sky + ground) / 2, (sky - ground) / 2
            job.sources, job.source_count = sources.each, len(sources.each)
        maps = sources.aim(view, shadow_views(snapshot, view) if shadows else [[]] * len(sources.each))
        for light_view, depth in maps:
            self._pass(light_view, CASTS, {"depth": depth})
        self._shadowed = bool(maps)

    def _set_background(self, background: Background, size: Size) -> None:
        if (background, size) == self._backdrop:
            return
        self._backdrop = background, size
        pixels, (columns, rows) = background_pixels(background, size), tile_counts(size)
        by_row = pixels.shape[1] == 1
        width = BLOCK if by_row else columns * TILE_WIDTH
        padding = (0, rows * TILE_HEIGHT - size[1]), (0, width - pixels.shape[1]), (0, 0)
        self._job.background = np.pad(pixels, padding, "edge").view(np.int32)
        self._job.background_stride, self._job.background_mask = width, 0 if by_row else -1
        self._opaque = bool(pixels[..., 3].min() == 255)

    def _place_ground(self, ground: Ground | None, view: View) -> int:
        if ground is None or (planes := ground.squares_from_pixels(view)) is None:
            return 0
        job = self._job
        job.ground_planes, job.ground_normal = planes.ravel(), ground.normal
        job.ground_color, job.ground_radius = ground.color, ground.radius
        return lay_ground.address


def _if(needed: object, stage: Stage) -> int:
    """A stage is compiled only when it is needed."""
    return stage.address if needed else 0
