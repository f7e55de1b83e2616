"""What the software back end keeps between frames: a scene's tables, and each thread's scratch memory."""

from typing import Any, NamedTuple

import numpy as np

from marey.backends.raster.coverage.small_triangles import HIT_ROOM
from marey.backends.raster.coverage.underlay import UNDERLAY_ROOM
from marey.backends.raster.geometry.packing import pack_of
from marey.backends.raster.layout import (
    ALL_MAPS,
    BLOCKS,
    COLOR_ONLY,
    FETCH,
    FRAGMENT,
    HEAD,
    LOOKUP,
    NO_MAPS,
    PACKET,
    PIXELS,
    PLACEMENT,
    PRECISE,
    PROBES,
    QUEUE,
    QUEUES,
    SLICE,
    SPILL,
    STACK_ROOM,
    SURFACE,
    SURFACES,
    TAIL,
    TANGENT,
    TEXELS,
    Pack,
    PassData,
    SceneData,
    Schedule,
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
from marey.drawlist.geometry import BufferGeometry
from marey.drawlist.tables import Table
from marey.jit.lanes import WIDTH
from marey.jit.structs import Slices, StructList, aligned
from marey.jit.thread_pool import ThreadPool
from marey.scene.color import WHITE
from marey.shading.maps import MapSet, map_set

_FLOOR_MATERIAL = np.frombuffer(pack_material(WHITE, glossy=False), np.float32)
_MOST_FETCHES = QUEUE * 2 * WIDTH
"""In each look-up of a queue, each lane may need two mip levels of its own."""


class Needs(NamedTuple):
    """What kinds of draw a scene has."""

    flags: int
    has_triangles: bool
    has_strokes: bool
    has_textures: bool
    has_modulation: bool
    mapped: int
    """As `SceneData.mapped`."""
    may_run_out: bool
    """Whether a tile can have more winners than slots."""
    sensed_as_painted: bool
    """Whether the sensors would find the same owners as the colour pass."""


class Workspace:
    needs: Needs

    def __init__(self, threads: int, own_attributes: int) -> None:
        """`own_attributes` are the lighting model's."""
        self._own_attributes = own_attributes
        self.scene, self.pass_ = SceneData(), PassData()
        self.view = ViewData(serial=0, shadow_texels=aligned(0), thread=0)
        self.schedule = Schedule(threads=threads)
        self._tiles = [_tile(self.scene, self.view, self.pass_, self.schedule) for _ in range(threads)]
        self.pool = ThreadPool(self._tiles)
        self._draw_list: DrawList | None = None
        self._samples = 0
        self._packs, self._maps = _Packs(), _Maps()
        self._layout: tuple[object, ...] | None = None

    def fit(self, draw_list: DrawList, samples: int) -> None:
        """Make ready to draw `draw_list` with up to `samples` for each pixel."""
        if draw_list is self._draw_list and samples <= self._samples:
            return
        scene, draws, earlier = self.scene, draw_list.draws, self._draw_list
        self._draw_list, self._samples = draw_list, max(samples, self._samples)
        scene.draws, scene.packs, scene.maps = draws, self._packs.follow(draw_list), self._maps.follow(draw_list.maps)
        if earlier is None or draw_list.materials is not earlier.materials:
            scene.materials = np.concatenate([draw_list.materials.ravel(), _FLOOR_MATERIAL])
            scene.has_emission = bool(draw_list.materials[:, 8:11].T.copy().any())
        sizes, flags = self._packs.sizes.take(draws["geometry"]), draws["flags"].copy()
        scene.stroke_radius = draws["width"].max(initial=0) / 2
        layout = sizes.tobytes(), flags.tobytes(), self._maps.kinds, self._packs.has_tangents, self._samples
        if layout != self._layout:
            self._lay_out(flags, sizes)
            self._layout = layout

    def allow_for(self, maps: int) -> None:
        """Make room for what is read from so many depth maps."""
        for tile in self._tiles:
            tile.reserve(visibility=(self._samples * BLOCKS + PROBES) * maps * WIDTH)

    def views(self, count: int) -> ViewData:
        """Copies of `view`, in which each thread has memory of its own for what culling leaves."""
        views, threads = self.view.copy((count,)), self.schedule.threads
        views.thread = np.arange(count) % threads
        for name in "placements", "survivor_counts", "survivor_boxes", "survivors":
            one = getattr(self.view, name)
            room = -(-one.size // WIDTH) * WIDTH
            setattr(views, name, Slices(aligned(threads * room, one.dtype), views.thread * room, one.size))
        return views

    def _lay_out(self, flags: np.ndarray, sizes: np.ndarray) -> None:
        scene, maps, samples = self.scene, self._maps.kinds, self._samples
        in_some, in_all = int(np.bitwise_or.reduce(flags)), int(np.bitwise_and.reduce(flags))
        tails_end, has_tangents = HEAD + TAIL * maps.pairs, maps.level == ALL_MAPS and self._packs.has_tangents
        scene.mapped, scene.tangent_at = maps.level, tails_end * has_tangents
        scene.attribute_stride = tails_end + TANGENT * has_tangents + self._own_attributes
        scene.map_kinds = maps.kinds if maps.level == ALL_MAPS else 1
        scene.texel_stride = TEXELS * (scene.map_kinds + (maps.level == ALL_MAPS))

        scene.starts = np.concatenate([[0], sizes.cumsum()])
        packets = int(scene.starts[-1])
        scene.slice_draws = scene.starts.searchsorted(np.arange(0, packets, SLICE), "right") - 1
        room = len(scene.slice_draws) * SLICE
        reserve_survivors(self.view, len(flags), room)

        # Memory that is never touched costs nothing, so there is room for the worst case.
        enough = 2 * samples * PIXELS
        layered = int(sizes[flags & TRANSPARENT != 0].sum()) if in_some & TRANSPARENT else 0
        may_run_out = packets >= enough + layered
        slots = enough + layered if may_run_out else room + 1
        fragments = samples * BLOCKS
        for tile in self._tiles:
            reserve_coverage(tile, room)
            tile.reserve(slots=slots)
            tile.reserve(winners=2 * tile.slots.size, attributes=(tile.slots.size + 1) * WIDTH * scene.attribute_stride)
            tile.reserve(fragments=(fragments + PROBES) * FRAGMENT, fragment_blocks=fragments, probes=fragments)
            tile.reserve(texels=fragments * scene.texel_stride, radiance=fragments * TEXELS)
            tile.reserve(nearness=samples * PIXELS, owners=samples * PIXELS)
            if layered:
                _reserve_layers(tile, samples, layered)

        self.needs = Needs(
            flags=in_some,
            has_triangles=not in_all & STROKE,
            has_strokes=bool(in_some & STROKE),
            has_textures=bool(maps.textured),
            has_modulation=bool(maps.modulated),
            mapped=maps.level,
            may_run_out=may_run_out,
            sensed_as_painted=not (~in_all & (COLOR_PASS | SENSOR_PASS) or in_some & (TRANSPARENT | HOLD_OUT | STROKE)),
        )


def reserve_survivors(view: ViewData, draws: int, packets: int) -> None:
    """Make room for what culling leaves. `packets` is a whole number of slices."""
    view.reserve(placements=(draws | SLICE - 1) * PLACEMENT, survivor_counts=packets // SLICE)
    view.reserve(survivor_boxes=4 * packets, survivors=2 * packets)


def reserve_coverage(tile: Tile, packets: int) -> None:
    """Make room to cover a tile, in a scene of so many packets."""
    tile.reserve(band_spans=2 * (packets + WIDTH), band_packets=packets + WIDTH, packets=packets + WIDTH)
    tile.reserve(precise=PRECISE, underlay=UNDERLAY_ROOM, spill=SPILL, spill_ints=SPILL)
    tile.reserve(hits=HIT_ROOM, hit_nearness=HIT_ROOM)


class _Packs:
    """The pack of each geometry of the latest draw list. Only those that have changed are looked at."""

    def __init__(self) -> None:
        self.sizes = np.empty(0, np.int64)
        """In packets."""
        self._with_tangents: set[int] = set()
        self._geometries: Table[BufferGeometry] = Table()
        self._packs: list[Pack] = []
        self._addresses, self._mapped = np.empty(0, np.int64), np.empty(0, bool)

    def follow(self, draw_list: DrawList) -> StructList:
        geometries, draws, count = draw_list.geometries, draw_list.draws, len(draw_list.geometries)
        changes, mapped = geometries.changes_from(self._geometries), np.zeros(count, bool)
        if draw_list.maps:
            mapped[draws["geometry"][draws["maps"] >= 0]] = True
            changes = sorted({*changes, *(mapped > _resized(self._mapped, count)).nonzero()[0].tolist()})
        packs = [pack_of(geometries[number], mapped[number]) for number in changes]
        self._geometries, self._mapped = geometries, mapped
        self._addresses = _put(self._packs, self._addresses, changes, packs, count)
        self.sizes = _resized(self.sizes, count)
        self.sizes[changes] = [pack.corners.size // PACKET for pack in packs]
        self._with_tangents = {number for number in self._with_tangents.difference(changes) if number < count}
        self._with_tangents.update(number for number in changes if geometries[number].tangents is not None)
        return StructList(self._packs, self._addresses)

    @property
    def has_tangents(self) -> bool:
        return bool(self._with_tangents)


class _MapKinds(NamedTuple):
    """What some maps call for. For a whole scene, each is the greatest among its maps."""

    level: int
    """`NO_MAPS`, `COLOR_ONLY` or `ALL_MAPS`."""
    kinds: int
    pairs: int
    textured: int
    modulated: int


class _Maps:
    """The same for the maps."""

    def __init__(self) -> None:
        self.kinds = _MapKinds(NO_MAPS, 0, 0, False, False)
        self._maps: Table[MaterialMaps] = Table()
        self._sets: list[MapSet] = []
        self._addresses, self._kinds = np.empty(0, np.int64), np.empty((0, len(self.kinds)), np.int64)

    def follow(self, table: Table[MaterialMaps]) -> StructList:
        if table is not self._maps:
            changes = table.changes_from(self._maps)
            outgoing = {self._maps[number]: self._sets[number] for number in self._maps.changes_from(table)}
            sets = [outgoing.get(table[number]) or map_set(table[number]) for number in changes]
            self._maps, self._addresses = table, _put(self._sets, self._addresses, changes, sets, len(table))
            self._kinds = _resized(self._kinds, len(table))
            for number in changes:
                self._kinds[number] = _kinds_of(table[number])
            self.kinds = _MapKinds(*(int(column.max(initial=0)) for column in self._kinds.T))
        return StructList(self._sets, self._addresses)


def _kinds_of(maps: MaterialMaps) -> _MapKinds:
    return _MapKinds(
        level=ALL_MAPS if any(maps.textures[1:]) else COLOR_ONLY,
        kinds=len(maps.textures),
        pairs=maps.uv_sets + 2 * maps.vertex_colors,
        textured=any(maps.textures),
        modulated=maps.vertex_colors or maps.opacity is not None,
    )


def _put(structs: list[Any], addresses: np.ndarray, numbers: list[int], new: list[Any], count: int) -> np.ndarray:
    """Put `new` structs at some rising `numbers` of a list, cut it to `count`, and give all their addresses."""
    for number, struct in zip(numbers, new, strict=True):
        structs[number : number + 1] = [struct]
    del structs[count:]
    addresses = _resized(addresses, count)
    addresses[numbers] = [struct.address for struct in new]
    return addresses


def _resized(array: np.ndarray, length: int) -> np.ndarray:
    """A copy with more or fewer rows. New ones are not filled in."""
    copy = np.empty((length, *array.shape[1:]), array.dtype)
    copy[: len(array)] = array[:length]
    return copy


def _tile(scene: SceneData, view: ViewData, pass_: PassData, schedule: Schedule) -> Tile:
    tile = Tile(scene=scene, view_=view, pass_=pass_, schedule=schedule, band=-1)
    tile.reserve(light=BLOCKS * TEXELS, pixels=PIXELS)
    tile.reserve(
        spare=2 * PIXELS,
        places=3 * PIXELS,
        pending=BLOCKS + WIDTH,
        finished=WIDTH,
        candidates=5 * BLOCKS,
        surfaces=SURFACES * SURFACE,
        queues=2 * QUEUES,
        lookups=QUEUES * QUEUE * LOOKUP,
        lookup_places=QUEUES * QUEUE,
        fetches=_MOST_FETCHES * FETCH,
        fetch_notes=_MOST_FETCHES * 2,
    )
    return tile


def _reserve_layers(tile: Tile, samples: int, packets: int) -> None:
    count, stacked = samples * PIXELS, 2 * STACK_ROOM * (samples * PIXELS + WIDTH)
    tile.reserve(deferred=packets, deferred_depths=packets, claims=count * WIDTH, claim_notes=2 * count)
    tile.reserve(stacks=stacked, stack_heights=samples * BLOCKS, stack_counts=count, stack_floors=count)
    tile.reserve(ceilings=count, ceiling_owners=count, opaque_nearness=count, opaque_owners=count, transmittance=count)
