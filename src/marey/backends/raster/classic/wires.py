"""Lines, and wireframes: the edges of the polygons that face the eye. An edge is shaded as part of its triangle."""

import math

from marey.backends.raster.classic.layout import GRID, QUADS, WIRE, frame_at
from marey.backends.raster.classic.lightmaps import grid_line
from marey.backends.raster.coverage.samples import settle_hits
from marey.backends.raster.coverage.strokes import cover_segments
from marey.backends.raster.coverage.underlay import need_samples
from marey.backends.raster.geometry.projection import back_turn, project, w_of
from marey.backends.raster.layout import ALL_PATCHES, PLACEMENT, Tile
from marey.drawlist.draws import STROKE
from marey.jit.lanes import WIDTH, iota, lane_bits, to_float, where
from marey.jit.memory import repeat_row
from marey.jit.stages import Stage, call
from marey.jit.vectors import cross, dot, planes_at, scaled


@Stage
def cover_wires(tile: Tile, number: int, packet: int, owner: int) -> int:
    """`cover_packet` for segments, and for the triangles of a frame that has wireframes."""
    view, frame = tile.view_, frame_at(tile.view_.lighting)
    surface, is_line = frame.surfaces[number], tile.scene.draws[number].flags & STROKE
    if not (is_line or surface.flags & WIRE):
        return call(frame.cover_filled, tile, number, packet, owner)
    need_samples(tile, ALL_PATCHES)
    settle_hits(tile)
    a, b, c = project(tile, number, packet)
    turn = dot(cross((*b[0:2], w_of(view, b)), (*c[0:2], w_of(view, c))), (*a[0:2], w_of(view, a)))
    shown, won = (turn != 0) & (turn * back_turn(tile, number) <= 0), 0
    sets, columns = 2 if surface.flags & QUADS else 3, (int(surface.grid[0].cells) + 2) // WIDTH + 1
    if is_line:
        shown, sets = iota() >= 0, 1
    elif surface.flags & GRID:
        sets = (columns + (int(surface.grid[1].cells) + 2) // WIDTH + 1) * (lane_bits(shown) & 1)
    for index in range(sets):
        if surface.flags & GRID:
            m, is_row = repeat_row(view.placements, number * PLACEMENT, 12), index >= columns
            plane, one = (*m[0:2], *m[3:6], *m[7:10], m[11]), to_float(1)
            line = grid_line(surface.grid[int(is_row)], to_float(iota() + WIDTH * (index - columns * is_row)))
            start = planes_at(plane, -one, line) if is_row else planes_at(plane, line, -one)
            end = planes_at(plane, one, line) if is_row else planes_at(plane, line, one)
        else:
            start, end, a, b, c = scaled(a, where(shown, 1.0, math.nan)), b, b, c, a
        won |= cover_segments(tile, number, start, end, owner, not surface.flags & GRID, True)
    return won
