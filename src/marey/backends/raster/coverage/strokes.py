"""Covering a tile with segments and points: every sample within half a width of one belongs to it."""

from marey.backends.raster.coverage.samples import (
    block_boxes,
    claim_block,
    clip_plane,
    near_limit,
    overlapping,
    place_in,
    steps_in,
)
from marey.backends.raster.geometry.projection import from_origin, nearness_of, project, w_of
from marey.backends.raster.layout import COLUMNS, PIXELS, ROWS, Tile, ViewData
from marey.jit.bits import set_bits
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Floats, Mask, absolute, lane_bits, maximum, minimum, sqrt, to_float, where
from marey.jit.memory import read, read_lane, store
from marey.jit.stages import Stage
from marey.jit.vectors import Vector, minus, plus_scaled, saturate


@Stage
def cover_strokes(tile: Tile, number: int, packet: int, owner: int) -> int:
    """`cover_packet` for segments and points."""
    a, b, _ = project(tile, number, packet)
    return cover_segments(tile, number, a, b, owner, 1, False)


@inline
def cover_segments(tile: Tile, number: int, a: Vector, b: Vector, owner: int, step: int, as_lines: bool) -> int:
    """Let segments in screen space claim samples for draw `number`, as `owner` plus `step` for each lane.

    `as_lines` gives them OpenGL's shape: no caps, and with one sample a width that is measured along the minor axis.
    """
    view, pass_ = tile.view_, tile.pass_
    draw = tile.scene.draws[number]
    radius, layered = draw.width / 2, draw.flags & pass_.layered != 0
    reach = radius * tile.pixel_size
    a, b, live = _trimmed(tile, from_origin(tile, a), from_origin(tile, b), reach)

    wa, wb = w_of(view, a), w_of(view, b)
    x, y = a[0] / wa, a[1] / wa
    dx, dy = b[0] / wb - x, b[1] / wb - y
    lift = pass_.stroke_lift * maximum(radius, 0.75) / view.focal
    start, end = _lifted(view, a[2], wa * lift), _lifted(view, b[2], wb * lift)
    if view.clip.size:
        slope_x, slope_y, constant = clip_plane(tile)
        cut = slope_x * x + constant + slope_y * y
        start, end = start - cut, end - (slope_x * dx + cut + slope_y * dy)
    box = x + minimum(dx, 0) - reach, y + minimum(dy, 0) - reach, x + maximum(dx, 0) + reach, y + maximum(dy, 0) + reach
    store(tile.spill, 0, (*box, x, y, dx, dy, start, end - start))

    won, lanes = 0, lane_bits(live & (wa > 0) & (wb > 0))
    for lane in set_bits(lanes):
        bounds, stroke = read_lane(tile.spill, lane, 4), read_lane(tile.spill, 4 * WIDTH + lane, 6)
        for row in set_bits(overlapping(block_boxes(tile, ROWS), bounds)):
            columns = overlapping(block_boxes(tile, row), bounds)
            if columns & (columns >> 2):
                columns &= _along(block_boxes(tile, row), stroke, reach)
            for column in set_bits(columns):
                block = row * COLUMNS + column
                won |= _cover_block(tile, block, stroke, radius, owner + step * lane, layered, as_lines)
    return won


@inline
def _trimmed(tile: Tile, a: Vector, b: Vector, reach: float) -> tuple[Vector, Vector, Mask]:
    """The part of each segment within `reach` of the tile, and whether it has one. None of it is behind the eye."""
    wa, wb = w_of(tile.view_, a), w_of(tile.view_, b)
    left, right = tile.left - tile.origin_x - reach, tile.right - tile.origin_x + reach
    top, bottom = tile.top - tile.origin_y - reach, tile.bottom - tile.origin_y + reach
    span = _cut((to_float(0), to_float(1)), a[0] - wa * left, b[0] - wb * left)
    span = _cut(span, wa * right - a[0], wb * right - b[0])
    span = _cut(span, a[1] - wa * top, b[1] - wb * top)
    start, end = _cut(span, wa * bottom - a[1], wb * bottom - b[1])
    return plus_scaled(a, minus(b, a), start), plus_scaled(a, minus(b, a), end), start <= end


@inline
def _lifted(view: ViewData, depth: Floats, lift: Floats) -> Floats:
    """The nearness of a depth once lifted. It goes at most halfway to the near plane, so that it is not cut off."""
    room = maximum(depth - nearness_of(view, to_float(view.nearest)), 0)
    return nearness_of(view, depth - minimum(lift, room * 0.5))


@inline
def _cut(span: Vector, at_start: Floats, at_end: Floats) -> Vector:
    """Narrow a span of 0..1 to where a linear function is not negative (Liang and Barsky)."""
    crossing = at_start / (at_start - at_end)
    start = where(at_start < 0, maximum(where(at_end < 0, 2, crossing), span[0]), span[0])
    return start, where(at_end < 0, minimum(crossing, span[1]), span[1])


@inline
def _along(boxes: Vector, stroke: Vector, reach: float) -> int:
    """A bit for each box that comes within `reach` of a stroke's line."""
    (left, top, right, bottom), (x, y, dx, dy) = boxes, stroke[0:4]
    twice_off = (left + right - 2 * x) * dy - (top + bottom - 2 * y) * dx
    twice_reach = (right - left) * absolute(dy) + (bottom - top) * absolute(dx) + 2 * reach * sqrt(dx * dx + dy * dy)
    return lane_bits(absolute(twice_off) <= twice_reach)


@inline
def _cover_block(
    tile: Tile, block: int, stroke: Vector, radius: float, owner: int, layered: bool, as_line: bool
) -> int:
    view, pass_ = tile.view_, tile.pass_
    won = 0
    x, y = place_in(tile, block, 0.0, 0.0)
    x, y, dx, dy = x - stroke[0], y - stroke[1], to_float(stroke[2]), to_float(stroke[3])
    if view.grid.distorted:  # A width counts pixels of the picture, not of the pinhole behind its lens.
        a, b, c, d = steps_in(tile, block)
        scale = 1 / (a * d - b * c)
        x, y = (d * x - c * y) * scale, (a * y - b * x) * scale
        dx, dy = (d * dx - c * dy) * scale, (a * dy - b * dx) * scale
    per_length = 1 / (dx * dx + dy * dy + 1e-12)
    for sample in range(pass_.samples):
        # Of two samples that are both exactly a radius away, the nudge keeps the top or left one.
        u, v = x + (read(pass_.offsets, 2 * sample) + 1e-3), y + (read(pass_.offsets, 2 * sample + 1) + 1e-3)
        along = (u * dx + v * dy) * per_length
        if as_line and pass_.samples == 1:
            along = where(absolute(dx) >= absolute(dy), u / dx, v / dy)
        within = saturate(along)
        u, v, nearness = u - within * dx, v - within * dy, within * stroke[5] + stroke[4]
        inside = (u * u + v * v <= radius * radius) & (nearness <= near_limit(tile))
        if as_line:
            inside &= along == within
        won |= claim_block(tile, sample * PIXELS + block * WIDTH, inside, nearness, owner, layered)
    return won
