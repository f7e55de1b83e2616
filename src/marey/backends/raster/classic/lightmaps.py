"""Planes, which are lit at the vertices of a grid of up to 80,000 triangles.

Those triangles are flat, so a plane is covered as one square. The grid's vertices are lit once a frame into a lightmap,
and a fragment blends the three around it, which gives the same colour.
"""

from typing import Any

from marey.backends.raster.classic.layout import LIGHTMAP, LIGHTMAP_ROW, MIRROR_PASS, ClassicFrame, frame_at
from marey.backends.raster.classic.vertices import from_eye, light_terms
from marey.backends.raster.geometry.projection import column_of
from marey.backends.raster.layout import Tile
from marey.drawlist.draws import TRANSPARENT
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Floats, Ints, floor, iota, maximum, minimum, to_float, to_int
from marey.jit.memory import read
from marey.jit.stages import Stage
from marey.jit.vectors import normalised
from marey.shading.phong import lanes_of


@Stage
def fill_lightmap(tile: Tile, index: int, mirrored: int) -> None:
    frame = frame_at(tile.view_.lighting)
    number = read(frame.grids, index)
    draw, surface, matrices = tile.scene.draws[number], frame.surfaces[number], frame.views[mirrored].matrices
    if mirrored and not draw.flags & MIRROR_PASS:
        return
    terms = 1 if mirrored or draw.flags & TRANSPARENT else 1 + frame.shadow_count
    normal, start = normalised(lanes_of(column_of(matrices, 16 * draw.node + 2))), _start(frame, surface, mirrored)
    for row in range(int(surface.grid[1].cells) + 3):
        y = grid_line(surface.grid[1], to_float(row))
        for column in range(0, int(surface.grid[0].cells) + 3, WIDTH):
            x = grid_line(surface.grid[0], to_float(iota() + column))
            position, at = from_eye(frame, matrices, 16 * draw.node, (x, y, to_float(0))), row * LIGHTMAP_ROW + column
            light_terms(frame, surface, mirrored, terms, position, normal, frame.lightmaps, start + at, LIGHTMAP)


@inline
def set_grid(axis: Any, cells: float, edge: float) -> None:
    axis.cells, axis.edge = cells, edge
    axis.inner_rate, axis.outer_rate = cells / (2 * edge) if cells else 1, 1 / maximum(1 - edge, 1e-9)


@inline
def grid_line(axis: Any, number: Floats) -> Floats:
    return minimum(maximum((number - 1) * (1 / axis.inner_rate) - axis.edge, -1), 1)


@inline
def cell_at(frame: ClassicFrame, surface: Any, mirrored: int, x: Floats, y: Floats) -> tuple[Ints, Floats, Floats]:
    """The place in the lightmaps of the cell around a point of the square, and how far across and up that is."""
    column, across = _along(surface.grid[0], x)
    row, up = _along(surface.grid[1], y)
    return to_int(row * LIGHTMAP_ROW + column) + _start(frame, surface, mirrored), across, up


@inline
def _along(axis: Any, x: Floats) -> tuple[Floats, Floats]:
    x = minimum(maximum(x, -1), 1)
    inner = minimum(maximum(x, -axis.edge), axis.edge)
    place = (inner + axis.edge) * axis.inner_rate + ((x - inner) * axis.outer_rate + 1)
    cell = minimum(maximum(floor(place), 0), axis.cells + 1)
    return cell, place - cell


@inline
def _start(frame: ClassicFrame, surface: Any, mirrored: int) -> int:
    return (surface.lightmap * (frame.shadow_count + 2) + mirrored * (frame.shadow_count + 1)) * LIGHTMAP
