"""What the software back end keeps between frames: a scene's tables, and each thread's scratch memory."""

from typing import NamedTuple

import numpy as np

from marey.backends.raster.fragments.maps import map_set
from marey.backends.raster.geometry.packing import pack_of
from marey.backends.raster.layout import (
    ALL_MAPS,
    BLOCKS,
    COLOR_ONLY,
    FETCH,
    FRAGMENT,
    HEAD,
    NO_MAPS,
    PACKET,
    PIXELS,
    PLACEMENT,
    SLICE,
    TAIL,
    TEXELS,
    UV_SLOPES,
    MapSet,
    PassData,
    SceneData,
    Tile,
    ViewData,
)
from marey.drawlist.draws import (
    COLOR_PASS,
    HOLD_OUT,
    SENSOR_PASS,
    STROKE,
    TRANSPARENT,
    DrawList,
    MaterialMaps,
    pack_material,
)
from marey.jit.lanes import WIDTH
from marey.jit.structs import aligned
from marey.jit.thread_pool import ThreadPool
from marey.scene.color import WHITE

_FLOOR_MATERIAL = np.frombuffer(pack_material(WHITE, glossy=False), np.float32)
_SPILL = 27 * WIDTH
_MOST_FETCHES = (WIDTH * 5 + 2) * 16
"""A full batch, and a fragment whose every lane has five textures of its own and needs all their levels."""


class Needs(NamedTuple):
    """What kinds of draw a scene has."""

    flags: int
    has_triangles: bool
    has_strokes: bool
    has_textures: bool
    has_modulation: bool
    has_details: bool
    """Whether it has textures other than colour."""
    may_run_out: bool
    """Whether a tile can have more winners than slots."""
    sensed_as_painted: bool
    """Whether the sensors would find the same owners as the colour pass."""


class Workspace:
    needs: Needs

    def __init__(self, threads: int) -> None:
        self.scene, self.pass_ = SceneData(), PassData()
        self.view = ViewData(screen_from_world=np.zeros((3, 4)), serial=0)
        self._tiles = [_tile(self.scene, self.view, self.pass_) for _ in range(threads)]
        self.pool = ThreadPool(self._tiles)
        self._draw_list: DrawList | None = None
        self._samples = 0
        self._maps: dict[MaterialMaps, MapSet] = {}
        self._layout: tuple[object, ...] | None = None

    def fit(self, draw_list: DrawList, samples: int) -> None:
        """Make ready to draw `draw_list` with up to `samples` for each pixel."""
        if draw_list is self._draw_list and samples <= self._samples:
            return
        scene, draws = self.scene, draw_list.draws
        self._draw_list, self._samples = draw_list, max(samples, self._samples)
        self._maps = {maps: self._maps.get(maps) or map_set(maps) for maps in draw_list.maps}
        scene.draws, scene.maps = draws, list(self._maps.values())
        mapped = set(draws["geometry"][draws["maps"] >= 0].tolist())
        scene.packs = [pack_of(geometry, number in mapped) for number, geometry in enumerate(draw_list.geometries)]
        scene.materials = np.concatenate([draw_list.materials.ravel(), _FLOOR_MATERIAL])
        scene.has_emission = bool(draw_list.materials[:, 8:].any())
        sizes = np.array([pack.corners.size // PACKET for pack in scene.packs], np.int64)[draws["geometry"]]
        layout = sizes.tobytes(), draws["flags"].tobytes(), draws["width"].tobytes(), draw_list.maps, self._samples
        if layout != self._layout:
            self._lay_out(draw_list, sizes)
            self._layout = layout

    def _lay_out(self, draw_list: DrawList, sizes: np.ndarray) -> None:
        scene, flags, samples = self.scene, draw_list.draws["flags"], self._samples
        strokes = flags & STROKE != 0
        plain = (flags & (COLOR_PASS | SENSOR_PASS | TRANSPARENT | HOLD_OUT | STROKE) == COLOR_PASS | SENSOR_PASS).all()
        scene.stroke_radius = draw_list.draws["width"].max(initial=0) / 2
        detailed = any(any(maps.textures[1:]) for maps in draw_list.maps)
        scene.mapped = ALL_MAPS if detailed else COLOR_ONLY if draw_list.maps else NO_MAPS
        scene.texel_stride = TEXELS * (UV_SLOPES + 1 if detailed else 1)
        scene.attribute_stride = HEAD + TAIL * max(
            (maps.uv_sets + 2 * maps.vertex_colors for maps in draw_list.maps), default=0
        )

        scene.starts = np.concatenate([[0], sizes.cumsum()])
        packets = int(scene.starts[-1])
        scene.slice_draws = scene.starts.searchsorted(np.arange(0, packets, SLICE), "right") - 1
        room = len(scene.slice_draws) * SLICE
        _reserve(self.view, placements=len(flags) * PLACEMENT, survivor_counts=room // SLICE)
        _reserve(self.view, survivor_boxes=4 * room, survivors=2 * room)

        # Memory that is never touched costs nothing, so there is room for the worst case.
        enough = 2 * samples * PIXELS
        may_run_out = packets >= enough or bool((flags & TRANSPARENT).any())
        slots = enough if may_run_out else room + 1
        fragments = samples * BLOCKS
        for tile in self._tiles:
            _reserve(tile, band_spans=2 * room, band_packets=2 * room, slots=slots)
            _reserve(
                tile, winners=2 * tile.slots.size, attributes=(tile.slots.size + 1) * WIDTH * scene.attribute_stride
            )
            _reserve(
                tile, fragments=fragments * FRAGMENT, fragment_blocks=fragments, texels=fragments * scene.texel_stride
            )
            _reserve(tile, **dict.fromkeys(("nearness", "owners", "ceilings", "transmittance"), samples * PIXELS))

        self.needs = Needs(
            flags=int(np.bitwise_or.reduce(flags)),
            has_triangles=not strokes.all(),
            has_strokes=bool(strokes.any()),
            has_textures=any(any(maps.textures) for maps in draw_list.maps),
            has_modulation=any(maps.vertex_colors or maps.opacity is not None for maps in draw_list.maps),
            has_details=detailed,
            may_run_out=may_run_out,
            sensed_as_painted=bool(plain),
        )


def _tile(scene: SceneData, view: ViewData, pass_: PassData) -> Tile:
    tile = Tile(scene=scene, view_=view, pass_=pass_, band=-1)
    _reserve(tile, light=2 * BLOCKS * TEXELS, pixels=PIXELS, spill=_SPILL, spill_ints=_SPILL)
    _reserve(
        tile,
        pending=BLOCKS,
        sole_owners=BLOCKS,
        candidates=BLOCKS,
        fetches=_MOST_FETCHES * FETCH,
        fetch_notes=_MOST_FETCHES * 4,
    )
    return tile


def _reserve(struct: ViewData | Tile, **sizes: int) -> None:
    """See that some of a struct's arrays are at least so long. What they held is lost."""
    for name, size in sizes.items():
        if name not in vars(struct) or getattr(struct, name).size < size:
            setattr(struct, name, aligned(size, vars(type(struct))[name].dtype))
