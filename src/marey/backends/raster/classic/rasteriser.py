"""The rasteriser, set up for the classic model. It owns the memory, and its caller's kernel fills in each frame."""

from typing import NamedTuple

import numpy as np

from marey.backends.raster.classic import (
    backdrops,
    blending,
    fragments,
    lightmaps,
    painting,
    shadows,
    texturing,
    vertices,
)
from marey.backends.raster.classic.layout import (
    BATCH,
    BY_BLOCKS,
    LIGHTMAP,
    LOOKUPS,
    MAIN_VIEW,
    MIRROR_PASS,
    MIRROR_VIEW,
    MOST_LIGHTS,
    SHADOW_VIEWS,
    TERMS,
    ClassicFrame,
    ClassicScratch,
)
from marey.backends.raster.classic.wires import cover_wires
from marey.backends.raster.coverage.sample_grid import regular_grid
from marey.backends.raster.coverage.small_triangles import depth_test
from marey.backends.raster.coverage.triangle_setup import cover_triangles
from marey.backends.raster.coverage.underlay import write_underlay
from marey.backends.raster.geometry.culling import cull
from marey.backends.raster.geometry.precise_setup import set_up_precisely
from marey.backends.raster.layout import (
    BLOCKS,
    MOST_BANDS,
    PIXELS,
    SLICE,
    TEXELS,
    PassData,
    SceneData,
    Tile,
    ViewData,
)
from marey.backends.raster.output.sensors import write_depth_and_ids
from marey.backends.raster.tiles import draw_tiles, run_length
from marey.backends.raster.workspace import reserve_coverage, reserve_survivors
from marey.drawlist.draws import COLOR_PASS, DRAW, SHADOW_PASS, TRANSPARENT
from marey.drawlist.snapshot import SAMPLE_PATTERNS
from marey.jit.lanes import WIDTH
from marey.jit.structs import aligned
from marey.jit.thread_pool import ThreadPool
from marey.maths.arrays import Size

_OFFSETS = {samples: (SAMPLE_PATTERNS[samples] * (1, -1)).astype(np.float32) for samples in (1, 4)}
"""OpenGL's y runs up."""
_MOST_LEVELS = 32


class Tally(NamedTuple):
    """What a frame has in it."""

    draws: int
    grids: int
    shadows: int
    blended: int
    """Whether any draw is `TRANSPARENT` or has a twin."""
    strokes: int
    wires: int


class Images(NamedTuple):
    """What to fill, top row first, or None."""

    color: np.ndarray | None
    depth: np.ndarray | None
    """As `ClassicFrame.depth`."""
    ids: np.ndarray | None


class ClassicRasteriser:
    """What it draws is `frame`, its views' `matrices`, `draws`, and `starts` as in `SceneData`."""

    def __init__(self, threads: int) -> None:
        self.scene, self.frame = SceneData(), ClassicFrame()
        frame, count = self.frame, SHADOW_VIEWS + MOST_LIGHTS
        frame.reserve(eye=3, lens=4, lights=2 * MOST_LIGHTS, light_from_pixels=16 * MOST_LIGHTS)
        frame.views = [ViewData(lighting=frame.address, screen_from_world=np.zeros(12), serial=0) for _ in range(count)]
        frame.views[MIRROR_VIEW].reserve(clip=3)
        stages = {
            "cover_triangles": cover_triangles,
            "set_up_precisely": set_up_precisely,
            "write_underlay": write_underlay,
            "depth_test": depth_test,
            "draw_layers": painting.paint,
        }
        shadow = PassData(shown=SHADOW_PASS, samples=1, offsets=_OFFSETS[1])
        frame.passes = [
            PassData(shown=COLOR_PASS, resolve=painting.resolve, layered=TRANSPARENT | BY_BLOCKS, **stages),
            PassData(
                shown=MIRROR_PASS, run_length=1, shade_layer=painting.paint, layered=TRANSPARENT | BY_BLOCKS, **stages
            ),
            *[shadow] * MOST_LIGHTS,
        ]
        frame.passes[MIRROR_VIEW].reads_only_winners = True
        frame.cull, frame.draw_tiles, frame.cover_filled = cull, draw_tiles, cover_triangles
        frame.cover_backdrops, frame.shade_batch = backdrops.cover_backdrops, painting.shade_batch
        frame.light_vertices, frame.fill_lightmap = vertices.light_vertices, lightmaps.fill_lightmap
        frame.place_fragments, frame.apply_textures = fragments.place_fragments, texturing.apply_textures
        frame.shade_term, frame.add_reflection = fragments.shade_term, fragments.add_reflection

        mirrors = [self._tile(MIRROR_VIEW, ClassicScratch(mirrored=1)) for _ in range(threads)]
        tiles = [self._tile(MAIN_VIEW, ClassicScratch(mirror=mirror)) for mirror in mirrors]
        self._tiles, self._pool, self._threads = tiles + mirrors, ThreadPool(tiles), threads
        self._slices = 0
        self._layout: tuple[object, ...] = ()
        self._plan: tuple[object, ...] = ()
        self.reserve(64)

    def _tile(self, view: int, scratch: ClassicScratch) -> Tile:
        lanes, lookups = WIDTH * BATCH, LOOKUPS + WIDTH
        scratch.reserve(sole_owners=BLOCKS, block_planes=3 * BLOCKS, block_bounds=2 * BLOCKS)
        scratch.reserve(blocks=BATCH, traits=BATCH, fragments=2 * lanes, places=4 * lanes, cells=lanes, needed=lanes)
        scratch.reserve(texels=4 * lanes, colors=4 * lanes, lit=BATCH, corners=3 * lanes, added=4 * lanes)
        scratch.reserve(lookups=4 * WIDTH * lookups, lookup_notes=2 * lookups)
        scratch.reserve(fetches=8 * WIDTH * _MOST_LEVELS * lookups, fetch_notes=2 * _MOST_LEVELS * lookups)
        scratch.reserve(points=3 * lanes, point_boxes=5 * (BATCH + 4 * WIDTH), candidates=BATCH)
        scratch.reserve(undercoat=4 * BLOCKS * TEXELS)
        tile = Tile(scene=self.scene, view_=self.frame.views[view], pass_=self.frame.passes[view], own=scratch, band=-1)
        tile.reserve(light=BLOCKS * TEXELS, pixels=PIXELS)
        tile.reserve(pending=BLOCKS, nearness=4 * PIXELS, owners=4 * PIXELS)
        tile.reserve(claims=4 * PIXELS * WIDTH, claim_notes=8 * PIXELS)
        return tile

    def reserve(self, draws: int) -> None:
        """Make room for so many draws. Those that were there are lost."""
        self.draws, self.starts = np.zeros(draws, DRAW), np.zeros(draws + 1, np.int64)
        self.frame.reserve(surfaces=draws, grids=draws)
        upright = aligned(16 * draws, np.float64)
        for number, view in enumerate(self.frame.views):
            view.matrices = aligned(16 * draws, np.float64) if number == MIRROR_VIEW else upright
        self._layout = ()

    def set_sizes(self, picture: Size, shadow_map: int) -> None:
        """Views can be aimed once this is done."""
        drawn = max(shadow_map - 2, 1)
        for number, view in enumerate(self.frame.views):
            view.grid = regular_grid(picture if number < SHADOW_VIEWS else (drawn, drawn))
        tiles = self.frame.views[MAIN_VIEW].grid.tiles
        self.frame.passes[MAIN_VIEW].run_length = run_length(tiles, self._threads)

    def draw(self, tally: Tally, samples: int, images: Images) -> None:
        """`samples` is 1 or 4."""
        frame, view, (color, depth, ids) = self.frame, self.frame.views[MAIN_VIEW], images
        if (layout := (self.starts[: tally.draws + 1].tobytes(), tally)) != self._layout:
            self._lay_out(tally)
            self._layout = layout
        if (plan := (tally[2:], samples, color is None, depth is None, ids is None)) != self._plan:
            self._choose_stages(tally, samples, images)
            self._plan = plan
        view.serial = frame.views[MIRROR_VIEW].serial = view.serial + MOST_BANDS
        fields = [(view, "color", color), (frame, "depth", depth), (view, "ids", ids)]
        given = [field for field in fields if field[2] is not None]
        for struct, name, image in given:
            setattr(struct, name, image)
        try:
            self._pool.run(painting.prepare, 2 * tally.grids + self._slices)
            self._pool.run(draw_tiles, -(-view.grid.tiles // frame.passes[MAIN_VIEW].run_length))
        finally:
            for struct, name, _ in given:
                delattr(struct, name)

    def _lay_out(self, tally: Tally) -> None:
        scene = self.scene
        scene.draws, scene.starts = self.draws[: tally.draws], self.starts[: tally.draws + 1]
        scene.slice_draws = scene.starts.searchsorted(np.arange(0, scene.starts[-1], SLICE), "right") - 1
        self._slices = len(scene.slice_draws)
        room = self._slices * SLICE
        self.frame.reserve(lightmaps=tally.grids * (tally.shadows + 2) * LIGHTMAP)
        for view in self.frame.views[: SHADOW_VIEWS + tally.shadows]:
            reserve_survivors(view, tally.draws, room)
        # Memory that is never touched costs nothing, so there is room for every packet to win.
        for tile in self._tiles:
            reserve_coverage(tile, room)
            tile.reserve(slots=room, winners=2 * room, deferred=room)
            tile.reserve(attributes=min(room, WIDTH * BATCH) * WIDTH * (TERMS + 4 + 4 * tally.shadows))
            if len(vars(tile.own).get("needed_places", ())) < room:
                tile.own.needed_places = np.zeros(room, np.int32)

    def _choose_stages(self, tally: Tally, samples: int, images: Images) -> None:
        """Those that a scene does not need are not compiled."""
        frame = self.frame
        if tally.shadows:
            frame.cast_shadows = shadows.cast_shadows
        for pass_ in frame.passes[:SHADOW_VIEWS]:
            pass_.samples, pass_.offsets = samples, _OFFSETS[samples]
            pass_.cover_triangles = cover_wires if tally.wires else cover_triangles
            if tally.strokes:
                pass_.cover_strokes = cover_wires
            if tally.blended:
                frame.draw_blended, frame.blend = blending.draw_blended, blending.blend
        main = frame.passes[MAIN_VIEW]
        main.shade_layer = 0 if images.color is None else painting.paint
        main.write_depth_and_ids = 0 if images.ids is None else write_depth_and_ids
        main.reads_only_winners = images.depth is None and images.ids is None
