"""Covering a tile with triangles when a lens has moved its samples off the grid."""

import math

from marey.drawlist.parts import DOUBLE_SIDED
from marey.kernels.compiler import inline
from marey.kernels.lanes import WIDTH, Floats, Mask, fma, lane_bits, lowest_bit, maximum, minimum, to_float, where
from marey.kernels.memory import read, store
from marey.kernels.stages import Stage
from marey.kernels.vectors import Vector, cross, dot, minus, scaled
from marey.software.edges import is_top_left
from marey.software.layout import COLUMNS, PIXELS, PLACEMENT, ROWS, Tile
from marey.software.projection import from_origin, nearness_plane, project
from marey.software.samples import claim_block, overlapping, place_in


@Stage
def cover_bent_triangles(tile: Tile, number: int, packet: int, owner: int) -> int:
    """Like `cover_triangles`. A view with a lens is never orthographic."""
    job, spill = tile.job, tile.spill
    a, b, c = project(job, number, packet)
    a, b, c = from_origin(tile, a), from_origin(tile, b), from_origin(tile, c)
    flags = job.draws[number].flags
    back = 0 if flags & DOUBLE_SIDED else read(job.placements, number * PLACEMENT + 21)
    turn = dot(cross(minus(b, a), minus(c, a)), a)
    side = where(turn > 0, 1.0, -1.0)
    ahead = minimum(minimum(a[2], b[2]), c[2]) > 0
    nearnesses = 1 / a[2], 1 / b[2], 1 / c[2]
    left, right = _spread(ahead, (a[0], b[0], c[0]), nearnesses)
    top, bottom = _spread(ahead, (a[1], b[1], c[1]), nearnesses)
    farthest, nearest = _spread(ahead, (to_float(1), to_float(1), to_float(1)), nearnesses)
    store(spill, 0, (left, top, right, bottom, farthest, nearest, *nearness_plane(job, a, b, c)))
    store(spill, 9 * WIDTH, (*_edge(a, b, side), *_edge(b, c, side), *_edge(c, a, side)))

    won, bits = 0, lane_bits((turn != 0) & (turn * back <= 0))
    while bits:
        lane = lowest_bit(bits)
        bits &= bits - 1
        box = read(spill, lane), read(spill, WIDTH + lane), read(spill, 2 * WIDTH + lane), read(spill, 3 * WIDTH + lane)
        rows = overlapping(tile, ROWS, box)
        while rows:
            row = lowest_bit(rows)
            rows &= rows - 1
            columns = overlapping(tile, row, box)
            while columns:
                block = row * COLUMNS + lowest_bit(columns)
                columns &= columns - 1
                won |= _cover_block(tile, block, lane, owner + lane * (owner >= 0), flags & job.peeled != 0)
    return won


@inline
def _spread(ahead: Mask, values: Vector, nearnesses: Vector) -> tuple[Floats, Floats]:
    a, b, c = values[0] * nearnesses[0], values[1] * nearnesses[1], values[2] * nearnesses[2]
    return where(ahead, minimum(minimum(a, b), c), -math.inf), where(ahead, maximum(maximum(a, b), c), math.inf)


@inline
def _edge(p: Vector, q: Vector, side: Floats) -> Vector:
    """The line through two corners. Both triangles work from the same end, so each gets the other's negative."""
    swap = (p[0] > q[0]) | ((p[0] == q[0]) & ((p[1] > q[1]) | ((p[1] == q[1]) & (p[2] > q[2]))))
    x, y, z = where(swap, q[0], p[0]), where(swap, q[1], p[1]), where(swap, q[2], p[2])
    dx, dy, dz = minus(q, p)
    return scaled((fma(y, dz, -(z * dy)), fma(z, dx, -(x * dz)), fma(x, dy, -(y * dx))), side)


@inline
def _cover_block(tile: Tile, block: int, lane: int, owner: int, peeled: bool) -> int:
    job, spill, won = tile.job, tile.spill, 0
    for sample in range(job.samples):
        x, y = place_in(tile, block, read(job.offsets, 2 * sample), read(job.offsets, 2 * sample + 1))
        inside = _inside(tile, 9 * WIDTH + lane, x, y) & _inside(tile, 12 * WIDTH + lane, x, y)
        inside &= _inside(tile, 15 * WIDTH + lane, x, y)
        nearness = x * read(spill, 6 * WIDTH + lane) + y * read(spill, 7 * WIDTH + lane) + read(spill, 8 * WIDTH + lane)
        nearness = minimum(maximum(nearness, read(spill, 4 * WIDTH + lane)), read(spill, 5 * WIDTH + lane))
        won |= claim_block(
            tile, sample * PIXELS + block * WIDTH, inside & (nearness <= job.nearest), nearness, owner, peeled
        )
    return won


@inline
def _inside(tile: Tile, at: int, x: Floats, y: Floats) -> Mask:
    a, b = to_float(read(tile.spill, at)), to_float(read(tile.spill, at + WIDTH))
    value = fma(a, x, fma(b, y, read(tile.spill, at + 2 * WIDTH)))
    return (value > 0) | ((value == 0) & is_top_left(a, b))
