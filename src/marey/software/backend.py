"""The software back end: it fills in a `Job` for each pass, and has a crew of threads cull it and draw its tiles.

A frame takes one pass for each shadow map, one for colour and one for the sensors. The last two are one pass where
they would find the same samples.
"""

import math
from collections.abc import Collection

import numpy as np

from marey.drawlist.backgrounds import background_pixels
from marey.drawlist.lighting import Lamp, Lighting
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
from marey.drawlist.shadows import shadow_views
from marey.drawlist.snapshot import OUTPUTS, SAMPLE_PATTERNS, Ground, Snapshot
from marey.drawlist.view import View
from marey.kernels.stages import Stage
from marey.maths.arrays import Size
from marey.scene.background import Background
from marey.software import sensors
from marey.software.bent_triangles import cover_bent_triangles
from marey.software.coarse import shade_coarsely
from marey.software.culling import cull
from marey.software.developing import develop
from marey.software.grid import grid_of, tile_counts
from marey.software.ground import lay_ground
from marey.software.layout import BLOCK, TILE_HEIGHT, TILE_WIDTH, Source
from marey.software.painting import paint, peel
from marey.software.records import describe
from marey.software.shading import shader
from marey.software.spots import collect
from marey.software.strokes import cover_strokes
from marey.software.texturing import sample_textures
from marey.software.tiles import compact, draw_tile
from marey.software.tinting import tint
from marey.software.triangles import cover_triangles
from marey.software.workshop import Workshop

_OFFSETS = {samples: np.array(pattern, np.float32) for samples, pattern in SAMPLE_PATTERNS.items()}
_NOTHING = {name: np.empty(0, dtype) for name, (dtype, _) in OUTPUTS.items()} | {"alpha": np.empty(0, np.uint8)}
_MEASURED = frozenset({"normals", "faces", "barycentrics"})
_MOST_BANDS = 1 << 16


class SoftwareBackend:
    def __init__(self, threads: int) -> None:
        self._shop = Workshop(threads)
        self._job = self._shop.job
        self._lighting: Lighting | None = None
        self._backdrop: tuple[Background, Size] | None = None
        self._opaque, self._pooled = True, False

    def draw(
        self, snapshot: Snapshot, view: View, outputs: Collection[str], *, samples: int, shadows: bool
    ) -> dict[str, np.ndarray]:
        width, height = view.intrinsics.size
        self._shop.fit(snapshot.parts, samples)
        self._job.matrices = snapshot.matrices
        images = {name: np.empty((height, width, *OUTPUTS[name][1]), OUTPUTS[name][0]) for name in outputs}
        sensed = {name: image for name, image in images.items() if name != "color"}
        if "color" not in images:
            self._pass(view, SENSED, sensed)
            return images

        self._light(snapshot, view, shadows)
        self._hang_background(snapshot.background, (width, height))
        self._job.lay_ground = self._place_ground(snapshot.ground, view)
        if not self._opaque:
            images["alpha"] = np.empty((height, width), np.uint8)
        if sensed and not (samples == 1 and self._shop.stock.sensed_as_painted):
            self._pass(view, PAINTED, {name: images[name] for name in images.keys() - sensed}, samples)
            self._pass(view, SENSED, sensed)
        else:
            self._pass(view, PAINTED, images, samples)
        return images

    def _pass(self, view: View, shown: int, images: dict[str, np.ndarray], samples: int = 1) -> None:
        """Draw the draws that have the flag `shown` into `images`."""
        job, crew = self._job, self._shop.crew
        self._aim(view)
        self._choose_stages(shown, samples, frozenset(images), view.intrinsics.lens is not None)
        job.serial += _MOST_BANDS
        for name, image in images.items():
            setattr(job, name, image)
        try:
            crew.run(cull, len(job.slice_draws))
            crew.run(draw_tile, math.prod(tile_counts(view.intrinsics.size)))
        finally:
            for name in images:
                setattr(job, name, _NOTHING[name])

    def _aim(self, view: View) -> None:
        job, intrinsics = self._job, view.intrinsics
        job.grid, job.orthographic, job.focal = grid_of(intrinsics), intrinsics.orthographic, intrinsics.fy
        job.screen_from_world[:] = view.screen_from_world
        job.rays[:3], job.rays[3] = view.rays, view.forward
        if intrinsics.orthographic:
            job.nearest, job.farthest = -view.near, -view.far
        else:
            job.nearest, job.farthest = 1 / view.near if view.near > 1e-30 else 1e30, 1 / view.far

    def _choose_stages(self, shown: int, samples: int, outputs: frozenset[str], bent: bool) -> None:
        job, stock = self._job, self._shop.stock
        painted = shown == PAINTED
        job.shown, job.samples, job.offsets = shown, samples, _OFFSETS[samples]
        job.peeled, job.held_out = (SEE_THROUGH, HOLD_OUT) if painted else (PATCHY, 0)
        job.stroke_lift = STROKE_LIFT * painted
        job.two_sided = shown == CASTS
        job.solid_alpha, job.no_depth = (CASTING_ALPHA, math.inf) if shown == CASTS else (SENSED_ALPHA, 0)

        peels = stock.flags & job.peeled
        shaded = painted or peels
        job.cover_triangles = _if(stock.has_triangles, cover_bent_triangles if bent else cover_triangles)
        job.cover_strokes = _if(stock.has_strokes, cover_strokes)
        job.compact = _if(self._shop.may_run_out, compact)
        job.peel = _if(peels, peel)
        job.describe = _if(shaded or "normals" in outputs, describe)
        job.collect = _if(shaded, collect)
        job.sample_textures = _if(shaded and stock.has_textures, sample_textures)
        job.tint = _if(shaded and stock.has_tints, tint)
        job.paint, job.develop = _if(painted, paint), _if(painted, develop)
        job.sense = _if("depth" in outputs or "ids" in outputs, sensors.sense)
        job.measure = _if(outputs & _MEASURED, sensors.measure)
        if painted:
            shadowed = any(source.shadow.size for source in job.sources)
            job.shade = shader(shadowed, job.mapped > 1)
            job.shade_coarsely = _if(not (shadowed or bent or self._pooled), shade_coarsely)

    def _light(self, snapshot: Snapshot, view: View, shadows: bool) -> None:
        job, lighting = self._job, snapshot.lighting
        if lighting is not self._lighting:
            self._lighting = lighting
            # A pool of light with an edge can lie between the points that coarse shading tries.
            self._pooled = any(lamp.outer_angle is not None or lamp.range < math.inf for lamp in lighting.lamps)
            sky, ground = np.array(lighting.sky), np.array(lighting.ground)
            job.ambient = np.array([(sky + ground) / 2, (sky - ground) / 2], np.float32)
            job.sources, job.source_count = [_source(lamp) for lamp in lighting.lamps], len(lighting.lamps)
        casting = shadow_views(snapshot, view) if shadows else [None] * job.source_count
        for lamp, source, light_view in zip(lighting.lamps, job.sources, casting, strict=True):
            if lamp.position is not None:
                source.numbers[6:9] = lamp.position - view.eye
            if light_view is not None:
                self._cast(source, light_view, view)
            elif source.shadow.size:
                source.shadow = _NOTHING["depth"]

    def _cast(self, source: Source, light_view: View, view: View) -> None:
        intrinsics, light_from_world = light_view.intrinsics, light_view.camera_from_world
        source.shadow_width, source.shadow_height = intrinsics.size
        source.shadow = np.empty(intrinsics.size[::-1], np.float32)
        turn, shift = light_from_world[:3, :3], light_from_world[:3, 3]
        lens = intrinsics.fx, intrinsics.cx, intrinsics.cy
        source.shadow_numbers = np.concatenate([turn.ravel(), turn @ view.eye + shift, lens], dtype=np.float32)
        self._pass(light_view, CASTS, {"depth": source.shadow})

    def _hang_background(self, background: Background, size: Size) -> None:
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
        self._job.ground = np.concatenate(
            [planes.ravel(), ground.normal, ground.color, [ground.radius**-2]], dtype=np.float32
        )
        return lay_ground.address


def _if(needed: object, stage: Stage) -> int:
    """A stage is compiled only when it is needed."""
    return stage.address if needed else 0


def _source(lamp: Lamp) -> Source:
    toward = [-part for part in lamp.direction]
    numbers = np.array([*lamp.radiance, *toward, 0, 0, 0, min(lamp.range**-2, 1e30), *lamp.cone], np.float32)
    return Source(numbers=numbers, local=lamp.position is not None, shadow=_NOTHING["depth"])
