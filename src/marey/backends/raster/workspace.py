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
from marey.drawlist.parts import HOLD_OUT, PAINTED, SEE_THROUGH, SENSED, STROKE, Maps, Parts, look
from marey.jit.lanes import WIDTH
from marey.jit.structs import aligned
from marey.jit.thread_pool import ThreadPool
from marey.scene.color import WHITE

_FLOOR_LOOK = np.frombuffer(look(WHITE, glossy=False), np.float32)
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
        self._parts: Parts | None = None
        self._samples = 0
        self._maps: dict[Maps, MapSet] = {}
        self._layout: tuple[object, ...] | None = None

    def fit(self, parts: Parts, samples: int) -> None:
        """Make ready to draw `parts` with up to `samples` for each pixel."""
        if parts is self._parts and samples <= self._samples:
            return
        scene, draws = self.scene, parts.draws
        self._parts, self._samples = parts, max(samples, self._samples)
        self._maps = {maps: self._maps.get(maps) or map_set(maps) for maps in parts.maps}
        scene.draws, scene.maps = draws, list(self._maps.values())
        mapped = set(draws["batch"][draws["maps"] >= 0].tolist())
        scene.packs = [pack_of(batch, number in mapped) for number, batch in enumerate(parts.batches)]
        scene.looks = np.concatenate([parts.looks.ravel(), _FLOOR_LOOK])
        scene.has_emission = bool(parts.looks[:, 8:].any())
        sizes = np.array([pack.corners.size // PACKET for pack in scene.packs], np.int64)[draws["batch"]]
        layout = sizes.tobytes(), draws["flags"].tobytes(), draws["width"].tobytes(), parts.maps, self._samples
        if layout != self._layout:
            self._lay_out(parts, sizes)
            self._layout = layout

    def _lay_out(self, parts: Parts, sizes: np.ndarray) -> None:
        scene, flags, samples = self.scene, parts.draws["flags"], self._samples
        strokes = flags & STROKE != 0
        plain = (flags & (PAINTED | SENSED | SEE_THROUGH | HOLD_OUT | STROKE) == PAINTED | SENSED).all()
        scene.stroke_radius = parts.draws["width"].max(initial=0) / 2
        detailed = any(any(maps.textures[1:]) for maps in parts.maps)
        scene.mapped = ALL_MAPS if detailed else COLOR_ONLY if parts.maps else NO_MAPS
        scene.texel_stride = TEXELS * (UV_SLOPES + 1 if detailed else 1)
        scene.attribute_stride = HEAD + TAIL * max(
            (maps.uv_sets + 2 * maps.vertex_colors for maps in parts.maps), default=0
        )

        scene.starts = np.concatenate([[0], sizes.cumsum()])
        packets = int(scene.starts[-1])
        scene.slice_draws = scene.starts.searchsorted(np.arange(0, packets, SLICE), "right") - 1
        room = len(scene.slice_draws) * SLICE
        _reserve(self.view, placements=len(flags) * PLACEMENT, survivor_counts=room // SLICE)
        _reserve(self.view, survivor_boxes=4 * room, survivors=2 * room)

        # Memory that is never touched costs nothing, so there is room for the worst case.
        enough = 2 * samples * PIXELS
        may_run_out = packets >= enough or bool((flags & SEE_THROUGH).any())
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
            has_textures=any(any(maps.textures) for maps in parts.maps),
            has_modulation=any(maps.vertex_colors or maps.opacity is not None for maps in parts.maps),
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
