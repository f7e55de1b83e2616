"""Covering a tile with segments and points: every sample within half a width of one belongs to it."""

from marey.kernels.compiler import inline
from marey.kernels.lanes import (
    WIDTH,
    Floats,
    absolute,
    lane_bits,
    lowest_bit,
    maximum,
    minimum,
    sqrt,
    to_float,
    where,
)
from marey.kernels.memory import load_many, read, store
from marey.kernels.stages import Stage
from marey.kernels.vectors import Vector, minus, plus_scaled, saturate
from marey.software.layout import BOXES, COLUMNS, PIXELS, ROWS, Job, Tile
from marey.software.projection import from_origin, nearness_of, project, w_of
from marey.software.samples import claim_block, overlapping, place_in


@Stage
def cover_strokes(tile: Tile, number: int, packet: int, owner: int) -> int:
    """Like `cover_triangles`."""
    job, spill, window = tile.job, tile.spill, tile.window
    draw = job.draws[number]
    radius = draw.width / 2 * read(window, 6)
    a, b, _ = project(job, number, packet)
    a, b = from_origin(tile, a), from_origin(tile, b)

    # Cut each segment down to the part in front of the tile, which also removes all that is behind the eye.
    wa, wb = w_of(job, a), w_of(job, b)
    span = to_float(0), to_float(1)
    for axis in range(2):
        origin = read(window, axis)
        low, high = read(window, 2 + axis) - origin - radius, read(window, 4 + axis) - origin + radius
        span = _cut(span, a[axis] - wa * low, b[axis] - wb * low)
        span = _cut(span, wa * high - a[axis], wb * high - b[axis])
    a, b = plus_scaled(a, minus(b, a), span[0]), plus_scaled(a, minus(b, a), span[1])
    wa, wb = w_of(job, a), w_of(job, b)
    bits = lane_bits((span[0] <= span[1]) & (wa > 0) & (wb > 0))

    x, y = a[0] / wa, a[1] / wa
    dx, dy = b[0] / wb - x, b[1] / wb - y
    lift = job.stroke_lift * maximum(radius, 0.75) / job.focal
    start, end = _lifted(job, a[2], wa * lift), _lifted(job, b[2], wb * lift)
    store(spill, 0, (x, y, dx, dy, 1 / (dx * dx + dy * dy + 1e-12), start, end - start))
    store(spill, 7 * WIDTH, (x + minimum(dx, 0), y + minimum(dy, 0), x + maximum(dx, 0), y + maximum(dy, 0)))

    won = 0
    while bits:
        lane = lowest_bit(bits)
        bits &= bits - 1
        left, top = read(spill, 7 * WIDTH + lane) - radius, read(spill, 8 * WIDTH + lane) - radius
        box = left, top, read(spill, 9 * WIDTH + lane) + radius, read(spill, 10 * WIDTH + lane) + radius
        rows = overlapping(tile, ROWS, box)
        while rows:
            row = lowest_bit(rows)
            rows &= rows - 1
            columns = overlapping(tile, row, box)
            if columns & (columns >> 2):
                columns &= _along(tile, row, lane, radius)
            while columns:
                block = row * COLUMNS + lowest_bit(columns)
                columns &= columns - 1
                won |= _cover_block(tile, block, lane, radius, owner + lane, draw.flags & job.peeled != 0)
    return won


@inline
def _lifted(job: Job, depth: Floats, lift: Floats) -> Floats:
    """The nearness of a depth once lifted. It goes at most halfway to the near plane, so that it is not cut off."""
    room = maximum(depth - nearness_of(job, to_float(job.nearest)), 0)
    return nearness_of(job, depth - minimum(lift, room * 0.5))


@inline
def _cut(span: Vector, at_start: Floats, at_end: Floats) -> Vector:
    """Narrow a span of 0..1 to where a linear function is not negative (Liang and Barsky)."""
    crossing = at_start / (at_start - at_end)
    start = where(at_start < 0, maximum(where(at_end < 0, 2, crossing), span[0]), span[0])
    return start, where(at_end < 0, minimum(crossing, span[1]), span[1])


@inline
def _along(tile: Tile, row: int, lane: int, radius: float) -> int:
    """A bit for each block of a row that comes within `radius` of a segment's line."""
    spill = tile.spill
    left, top, right, bottom = load_many(tile.job.grid.boxes, tile.entry * BOXES + 4 * WIDTH * row, 4)
    dx, dy = read(spill, 2 * WIDTH + lane), read(spill, 3 * WIDTH + lane)
    twice_off = (left + right - 2 * read(spill, lane)) * dy - (top + bottom - 2 * read(spill, WIDTH + lane)) * dx
    twice_reach = (right - left) * absolute(dy) + (bottom - top) * absolute(dx) + 2 * radius * sqrt(dx * dx + dy * dy)
    return lane_bits(absolute(twice_off) <= twice_reach)


@inline
def _cover_block(tile: Tile, block: int, lane: int, radius: float, owner: int, peeled: bool) -> int:
    job, spill, won = tile.job, tile.spill, 0
    dx, dy = read(spill, 2 * WIDTH + lane), read(spill, 3 * WIDTH + lane)
    for sample in range(job.samples):
        x, y = place_in(tile, block, read(job.offsets, 2 * sample), read(job.offsets, 2 * sample + 1))
        x, y = x - read(spill, lane), y - read(spill, WIDTH + lane)
        along = saturate((x * dx + y * dy) * read(spill, 4 * WIDTH + lane))
        x, y = x - along * dx, y - along * dy
        # Of two samples that are both exactly a radius away, the nudge keeps the top or left one.
        x, y = x + 1e-3, y + 1e-3
        nearness = along * read(spill, 6 * WIDTH + lane) + read(spill, 5 * WIDTH + lane)
        inside = (x * x + y * y <= radius * radius) & (nearness <= job.nearest)
        won |= claim_block(tile, sample * PIXELS + block * WIDTH, inside, nearness, owner, peeled)
    return won
