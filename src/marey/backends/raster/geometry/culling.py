"""The first stage: place each draw before the camera, and find the packets in view and their boxes on the screen."""

from typing import Any

from marey.backends.raster.geometry.projection import column_of, screen_from_model
from marey.backends.raster.layout import (
    BOUNDS,
    LEAST_W,
    MIRROR,
    NORMAL_MATRIX,
    PLACEMENT,
    SLICE,
    PassData,
    Tile,
    ViewData,
)
from marey.drawlist.draws import DOUBLE_SIDED, STROKE
from marey.jit.bits import set_bits
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Floats, absolute, ceil, iota, lane_bits, maximum, minimum, sqrt, to_float, where
from marey.jit.memory import load_many, read, repeat_row, store, write
from marey.jit.stages import Stage
from marey.jit.vectors import Vector, cross, dot, plus_scaled, scaled

_NEAREST_SHARE, _FARTHEST_PIXEL = 1 / 128, 2.0**18
_ROUNDING = 1e-6
"""Boxes grow by this share of their coordinates, which is more than float32 can be out by in placing them."""
_SNAP = 1 / 64
"""In pixels: more than a vertex moves when it is snapped."""


@Stage
def cull(tile: Tile, index: int) -> None:
    """Fill one slice of the view's survivors."""
    scene, view, pass_ = tile.scene, tile.view_, tile.pass_
    start, count = index * SLICE, 0
    for number in range(read(scene.slice_draws, index), scene.draws.size):
        first = read(scene.starts, number)
        if first >= start + SLICE:
            break
        draw = scene.draws[number]
        if not draw.flags & pass_.shown:
            continue
        pack = scene.packs[draw.geometry]
        _place(view, 16 * draw.node, pack.origin, number * PLACEMENT)
        matrix = repeat_row(view.placements, number * PLACEMENT, 12)
        low, high = maximum(start - first, 0), minimum(start + SLICE, read(scene.starts, number + 1)) - first
        for group in range(low & -WIDTH, high, WIDTH):
            bounds = load_many(pack.bounds, (group >> 4) * BOUNDS, 10)
            box, seen = _screen_box(tile, matrix, bounds[0:3], bounds[3:6])
            seen &= (iota() >= low - group) & (iota() < high - group)
            if high > 1 and not (pass_.two_sided or draw.flags & DOUBLE_SIDED):
                seen &= ~_faces_away(view, matrix, bounds)
            if not (view.grid.distorted or draw.flags & STROKE):
                seen &= _holds_a_sample(pass_, box)
            store(tile.spill, 0, box)
            for lane in set_bits(lane_bits(seen)):
                for side in range(4):
                    write(view.survivor_boxes, 4 * start + side * SLICE + count, read(tile.spill, side * WIDTH + lane))
                write(view.survivors, 2 * (start + count), number)
                write(view.survivors, 2 * (start + count) + 1, group + lane)
                count += 1
    write(view.survivor_counts, index, count)


@inline
def _place(view: ViewData, matrix: int, origin: Any, at: int) -> None:
    """Write a draw's `PLACEMENT`. Composing in float64 leaves float32 only what is near the camera to round."""
    world, out, rows = view.matrices, view.placements, screen_from_model(view, matrix, origin)
    x, y, z = column_of(world, matrix), column_of(world, matrix + 1), column_of(world, matrix + 2)
    # Normals turn by the cofactors, which exist even for a flattened mesh.
    across_x, across_y, across_z = cross(y, z), cross(z, x), cross(x, y)
    mirror = -1.0 if dot(x, across_x) < 0 else 1.0
    scale = mirror / sqrt(dot(across_x, across_x) + dot(across_y, across_y) + dot(across_z, across_z))
    for row in range(3):
        for column in range(4):
            write(out, at + 4 * row + column, rows[row][column])
        write(out, at + NORMAL_MATRIX + 3 * row, across_x[row] * scale)
        write(out, at + NORMAL_MATRIX + 3 * row + 1, across_y[row] * scale)
        write(out, at + NORMAL_MATRIX + 3 * row + 2, across_z[row] * scale)
    write(out, at + MIRROR, mirror)
    # A vertex is rounded by about 1e-7 of the way to the mesh's origin, however near to the eye it is itself.
    aside = maximum(absolute(rows[0][3]), absolute(rows[1][3]))
    least = (aside / view.focal + absolute(rows[2][3])) * _NEAREST_SHARE
    write(out, at + LEAST_W, where(aside > _FARTHEST_PIXEL, 1.0, 0.0) if view.orthographic else least)


@inline
def _screen_box(tile: Tile, matrix: Vector, centre: Vector, half: Vector) -> tuple[Vector, Any]:
    """Left, top, right and bottom around boxes in model space, and whether each can be in the picture."""
    slack = (absolute(centre[0]) + absolute(centre[1]) + absolute(centre[2]) + half[0] + half[1] + half[2]) * _ROUNDING
    depth_row, half = matrix[8:11], (half[0] + slack, half[1] + slack, half[2] + slack)
    depth, reach = dot(depth_row, centre) + matrix[11], _reach(depth_row, half)
    nearest, farthest = maximum(depth - reach, 0), depth + reach
    if tile.view_.orthographic:
        seen = (-nearest >= tile.view_.farthest) & (-farthest <= tile.view_.nearest)
        depth_row, depth = scaled(depth_row, to_float(0)), to_float(1)
        nearest = farthest = depth
    else:
        seen = (nearest * tile.view_.farthest <= 1) & (farthest * tile.view_.nearest >= 1)
    width, height, ws = tile.view_.grid.width, tile.view_.grid.height, (depth, nearest, farthest)
    left, right = _span(matrix[0:3], matrix[3], depth_row, ws, centre, half, width)
    top, bottom = _span(matrix[4:7], matrix[7], depth_row, ws, centre, half, height)
    if not tile.view_.grid.distorted:
        margin = tile.scene.stroke_radius + 1
        seen &= (right > -margin) & (left < width + margin) & (bottom > -margin) & (top < height + margin)
    return (left, top, right, bottom), seen


@inline
def _holds_a_sample(pass_: PassData, box: Vector) -> Any:
    """In a small picture of a fine mesh, many packets fall between the samples."""
    left, top, right, bottom = box[0] - _SNAP, box[1] - _SNAP, box[2] + _SNAP, box[3] + _SNAP
    holds = left > right
    for sample in range(pass_.samples):
        x, y = read(pass_.offsets, 2 * sample), read(pass_.offsets, 2 * sample + 1)
        holds |= ~((ceil(left - x) > right - x) | (ceil(top - y) > bottom - y))
    return holds


@inline
def _span(
    row: Vector, shift: Floats, w_row: Vector, ws: Vector, centre: Vector, half: Vector, length: int
) -> tuple[Floats, Floats]:
    """Bounds on one screen coordinate. Measured from the middle's own image, they are tight wherever that lies."""
    w, least_w, most_w = ws
    scaled_middle = dot(row, centre) + shift
    middle = where(least_w > 0, scaled_middle / w, length / 2)
    offset, reach = scaled_middle - middle * w, _reach(plus_scaled(row, w_row, -middle), half)
    low, high = offset - reach, offset + reach
    return middle + low / where(low < 0, least_w, most_w), middle + high / where(high > 0, least_w, most_w)


@inline
def _reach(row: Vector, half: Vector) -> Floats:
    return absolute(row[0]) * half[0] + absolute(row[1]) * half[1] + absolute(row[2]) * half[2]


@inline
def _faces_away(view: ViewData, matrix: Vector, bounds: Vector) -> Any:
    """Whether every face of each packet has its back to the eye. In model space, mirrors and shears do not matter."""
    x, y, z = matrix[0:3], matrix[4:7], matrix[8:11]
    ahead = cross(x, y)
    scale = 1 / dot(ahead, z)
    if view.orthographic:
        sight, radius = scaled(ahead, scale), to_float(0)
    else:
        from_eye = plus_scaled(plus_scaled(scaled(cross(y, z), matrix[3]), cross(z, x), matrix[7]), ahead, matrix[11])
        sight, radius = plus_scaled(bounds[0:3], from_eye, scale), sqrt(dot(bounds[3:6], bounds[3:6]))
    return dot(sight, bounds[6:9]) > bounds[9] * sqrt(dot(sight, sight)) + radius
