"""The second stage: find the nearest primitive at each sample of a tile, and hand the tile on to be finished."""

from marey.backends.raster.coverage.samples import cover_packet, settle_hits, survivor
from marey.backends.raster.coverage.underlay import need_samples, start_blank
from marey.backends.raster.layout import (
    ALL_PATCHES,
    BLOCKS,
    NOBODY,
    PACKET,
    SLICE,
    TILE_HEIGHT,
    TILE_WIDTH,
    Tile,
)
from marey.drawlist.draws import STROKE
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, any_lane, iota, minimum
from marey.jit.memory import append, load, prefetch, read, store, write
from marey.jit.stages import Stage, call

_AHEAD = 2
"""A packet is fetched so many turns before it is needed."""
_RUNS_PER_THREAD = 24
"""Enough for threads to finish together, though some tiles take far longer than others."""


def run_length(tiles: int, threads: int) -> int:
    """How many of a picture's tiles a thread takes at a time."""
    return max(tiles // (_RUNS_PER_THREAD * threads), 1)


@Stage
def draw_views(tile: Tile, thread: int) -> None:
    """Draw one thread's share of a schedule. Whole views need no waiting between their passes."""
    schedule, own_view, own_pass, tile.band = tile.schedule, tile.view_, tile.pass_, -1
    for number in range(thread, schedule.view_count, schedule.threads):
        for step in range(schedule.pass_count):
            tile.view_, tile.pass_ = schedule.views[step * schedule.view_count + number], schedule.passes[step]
            if tile.view_.grid.tiles:
                for index in range(tile.scene.slice_draws.size):
                    call(schedule.cull, tile, index)
                call(schedule.draw_tiles, tile, 0)
                if tile.pass_.reduce_depths:
                    call(tile.pass_.reduce_depths, tile, 0)
                tile.band = -1
    tile.view_, tile.pass_ = own_view, own_pass


@Stage
def draw_tiles(tile: Tile, run: int) -> None:
    """Draw a run of neighbouring tiles, which share their list of packets and some cache lines of the picture."""
    pass_ = tile.pass_
    for index in range(run * pass_.run_length, minimum((run + 1) * pass_.run_length, tile.view_.grid.tiles)):
        _draw_tile(tile, index)


@inline
def _draw_tile(tile: Tile, index: int) -> None:
    view, pass_ = tile.view_, tile.pass_
    grid = view.grid
    row = index // grid.columns
    tile.x, tile.y, tile.entry = (index - row * grid.columns) * TILE_WIDTH, row * TILE_HEIGHT, index * grid.distorted
    if grid.distorted:
        window = grid.windows[index]
        tile.origin_x, tile.origin_y, tile.pixel_size = window.origin_x, window.origin_y, window.pixel_size
        tile.left, tile.top, tile.right, tile.bottom = window.left, window.top, window.right, window.bottom
    else:
        tile.origin_x, tile.origin_y, tile.pixel_size = tile.x, tile.y, 1
        tile.left, tile.right = tile.x - 0.5, minimum(tile.x + TILE_WIDTH, grid.width) - 0.5
        tile.top, tile.bottom = tile.y - 0.5, minimum(tile.y + TILE_HEIGHT, grid.height) - 0.5
    if tile.band != view.serial + row:
        tile.band = view.serial + row
        _list_band(tile, row)

    for block in range(0, BLOCKS, WIDTH):
        store(tile.pending, block, iota() + block)
    tile.pending_count, tile.winner_count, tile.set_up_count = BLOCKS, 0, 0

    start_blank(tile)
    tile.layer, tile.deferred_count, tile.precise_packet = 0, 0, -1
    _cover(tile, _list_packets(tile))
    if tile.deferred_count or not pass_.reads_only_winners:
        need_samples(tile, ALL_PATCHES)
    tile.has_layers = tile.deferred_count
    if tile.has_layers:
        call(pass_.draw_layers, tile)
    elif pass_.shade_layer:
        call(pass_.shade_layer, tile)
    if pass_.resolve:
        call(pass_.resolve, tile)
    if pass_.write_depth_and_ids:
        call(pass_.write_depth_and_ids, tile)
    if pass_.write_surfaces:
        call(pass_.write_surfaces, tile)


@inline
def _list_band(tile: Tile, row: int) -> None:
    """Note the packets that touch a row of tiles. Tiles are handed out in order, so the list serves several."""
    scene, view = tile.scene, tile.view_
    count = 0
    boxes, half = view.survivor_boxes, tile.band_spans.size >> 1
    top, bottom, pixel_size = tile.top, tile.bottom, tile.pixel_size
    if view.grid.distorted:
        band = view.grid.bands[row]
        top, bottom, pixel_size = band.top, band.bottom, band.pixel_size
    top, bottom = top - scene.stroke_radius * pixel_size, bottom + scene.stroke_radius * pixel_size
    for index in range(scene.slice_draws.size):
        start, length = index * SLICE, read(view.survivor_counts, index)
        for group in range(0, length, WIDTH):
            at = 4 * start + group
            touch = (load(boxes, at + SLICE) <= bottom) & (load(boxes, at + 3 * SLICE) >= top)
            touch &= iota() < length - group
            if any_lane(touch):
                append(tile.band_spans, count, touch, load(boxes, at))
                append(tile.band_spans, half + count, touch, load(boxes, at + 2 * SLICE))
                count = append(tile.band_packets, count, touch, iota() + (start + group) << 1)
    tile.band_length = count


@inline
def _list_packets(tile: Tile) -> int:
    """Note the packets that touch the tile, and count them."""
    spans, length, margin = tile.band_spans, tile.band_length, tile.scene.stroke_radius * tile.pixel_size
    left, right, count = tile.left - margin, tile.right + margin, 0
    for group in range(0, length, WIDTH):
        touch = (load(spans, group) <= right) & (load(spans, (spans.size >> 1) + group) >= left)
        count = append(tile.packets, count, touch & (iota() < length - group), load(tile.band_packets, group))
    return count


@inline
def _cover(tile: Tile, count: int) -> None:
    """Let each opaque packet over the tile claim samples, in the scene's order. One that may have won takes a slot."""
    scene, pass_ = tile.scene, tile.pass_
    for index in range(count):
        number, packet = survivor(tile, read(tile.packets, minimum(index + _AHEAD, count - 1)))
        prefetch(scene.packs[scene.draws[number].geometry].corners, packet * PACKET, PACKET)
        number, packet = survivor(tile, read(tile.packets, index))
        flags = scene.draws[number].flags
        if flags & pass_.layered:
            write(tile.deferred, tile.deferred_count, read(tile.packets, index))
            tile.deferred_count += 1
            continue
        if flags & STROKE or tile.view_.grid.distorted:
            settle_hits(tile)
            need_samples(tile, ALL_PATCHES)
        if tile.winner_count == tile.slots.size:
            settle_hits(tile)
            call(pass_.compact, tile)
        slot = tile.winner_count
        write(tile.winners, 2 * slot, number)
        write(tile.winners, 2 * slot + 1, packet)
        won = cover_packet(tile, number, packet, NOBODY if flags & pass_.held_out else slot * WIDTH)
        tile.winner_count = slot + (won != 0)
    settle_hits(tile)
