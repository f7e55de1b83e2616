"""Shadow maps that are never drawn.

A map has some sixteen million texels, and a fragment reads one of them. So each fragment finds the centre of its texel,
and the light's triangles are tested at those points alone: an irregular z-buffer (Johnson and others 2005; Aila and
Laine 2004). The answer is the map's own, with its steps and its polygon offset.

A point is a column, a row and a nearness, which is infinite if there is nothing to test, and NaN once it is in shadow.
Each fragment has a box around its points.
"""

import math

import numpy as np

from marey.backends.raster.classic.layout import (
    BY_BLOCKS,
    SHADOW_VIEWS,
    ClassicScratch,
    centres_of,
    frame_at,
    scratch_at,
)
from marey.backends.raster.coverage.samples import touching
from marey.backends.raster.geometry.projection import back_turn, nearness_plane, project, w_of
from marey.backends.raster.layout import BOUNDS, MIRROR, PLACEMENT, SLICE, TEXELS, Tile, ViewData
from marey.jit.bits import count_bits, set_bits
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Floats,
    Mask,
    absolute,
    any_lane,
    floor,
    highest_lane,
    iota,
    lane_bits,
    lowest_lane,
    maximum,
    minimum,
    to_float,
    where,
)
from marey.jit.memory import load, load_many, read, read_lane, repeat_row, store, write
from marey.jit.stages import Stage
from marey.jit.vectors import Vector, cross, dot, planes_at, plus, plus_scaled, scaled

_SLOPE_OFFSET, _CONSTANT_OFFSET = 1.5, 4 / 2**24
"""Triangles are pushed from the light by so many texels of their slope, and by this share of the range of nearness."""
_ROUNDING = 4e-6
"""Points come toward the light by this share, which is more than float32 can be out by in placing them."""
_OVERLAP = 1 / 512
"""Triangles grow by this much of a texel, so that rounding opens no crack between them."""
_FAR = 1e30
_BOX = 5 * WIDTH
"""In `ClassicScratch.point_boxes`: the left, top, right, bottom and least nearness of sixteen fragments."""


@Stage
def cast_shadows(tile: Tile, light: int, count: int) -> None:
    """Add a light's term to the first, in those of its `count` lit fragments that it reaches."""
    frame, scratch, view, pass_ = frame_at(tile.view_.lighting), scratch_at(tile.own), tile.view_, tile.pass_
    box = _place_points(tile, light, count)
    if box[0] <= box[2]:
        tile.view_, tile.pass_ = frame.views[SHADOW_VIEWS + light], frame.passes[SHADOW_VIEWS + light]
        _test_packets(tile, box, count)
        tile.view_, tile.pass_ = view, pass_
    for index in range(count):
        at, nearness = read(scratch.lit, index) * TEXELS, load(scratch.points, (3 * index + 2) * WIDTH)
        first, added = load_many(scratch.colors, at, 3), load_many(scratch.added, index * TEXELS, 3)
        store(scratch.colors, at, plus_scaled(first, added, where(nearness == nearness, 1.0, 0.0)))


@inline
def _place_points(tile: Tile, light: int, count: int) -> Vector:
    """Fill in the points, and give the box around them."""
    frame, scratch = frame_at(tile.view_.lighting), scratch_at(tile.own)
    view, from_ortho = frame.views[SHADOW_VIEWS + light], tile.view_.orthographic
    to_ortho, size, farthest = view.orthographic, to_float(view.grid.width), to_float(view.farthest)
    m = repeat_row(frame.light_from_pixels, 16 * light, 15)
    rays, shift = (*m[0:2], *_ray(tile, m, 0), *m[3:5], *_ray(tile, m, 1), *m[6:8], *_ray(tile, m, 2)), m[12:15]
    stretch, box = 1 + 2 / size, (to_float(_FAR), to_float(_FAR), to_float(-_FAR), to_float(-_FAR))
    for index in range(count):
        fragment = read(scratch.lit, index)
        (x, y), depth = centres_of(read(scratch.blocks, fragment)), load(scratch.places, 4 * WIDTH * fragment)
        if from_ortho:
            x, y, depth = plus_scaled(plus(planes_at(rays, x, y), shift), m[9:12], depth)
        else:
            x, y, depth = plus_scaled(shift, planes_at(rays, x, y), depth)
        nearness = -depth if to_ortho else 1 / depth
        per_w = stretch if to_ortho else nearness * stretch

        # The map has a border of one texel, which is read and not drawn.
        x, y = floor(x * per_w + (0.5 * stretch - 1)), floor(y * per_w + (0.5 * stretch - 1))
        waiting = (x >= 0) & (y >= 0) & (maximum(x, y) < size) & (per_w > 0)
        red, green, blue = load_many(scratch.added, index * TEXELS, 3)
        waiting &= (load(scratch.fragments, (2 * fragment + 1) * WIDTH) > 0) & (red + green + blue > 0)
        nearness = maximum(nearness + absolute(nearness) * _ROUNDING, farthest)
        store(scratch.points, 3 * WIDTH * index, (x, y, where(waiting, nearness, math.inf)))
        box = _widened(box, waiting, x, y)
    return _around(box)


@inline
def _ray(tile: Tile, matrix: Vector, row: int) -> tuple[Floats]:
    """The constant of a row, once pixels are measured from the tile's origin."""
    return (matrix[3 * row] * tile.origin_x + matrix[3 * row + 2] + matrix[3 * row + 1] * tile.origin_y,)


@inline
def _widened(box: Vector, chosen: Mask, x: Floats, y: Floats) -> Vector:
    left, top = where(chosen, minimum(x, box[0]), box[0]), where(chosen, minimum(y, box[1]), box[1])
    return left, top, where(chosen, maximum(x, box[2]), box[2]), where(chosen, maximum(y, box[3]), box[3])


@inline
def _enclose_points(scratch: ClassicScratch, count: int) -> None:
    boxes, empty = scratch.point_boxes, (to_float(_FAR), to_float(_FAR), to_float(-_FAR), to_float(-_FAR))
    for at in range(count // WIDTH * _BOX, (count | 4 * WIDTH - 1) // WIDTH * _BOX + 1, _BOX):
        store(boxes, at + 4 * WIDTH, math.inf)
    for index in range(count):
        (x, y, nearness), at = load_many(scratch.points, 3 * WIDTH * index, 3), (index >> 4) * _BOX + (index & 15)
        box = *_around(_widened(empty, nearness < math.inf, x, y)), lowest_lane(minimum(nearness, math.inf))
        for side in range(5):
            write(boxes, at + side * WIDTH, box[side])


@inline
def _around(boxes: Vector) -> Vector:
    return lowest_lane(boxes[0]), lowest_lane(boxes[1]), highest_lane(boxes[2]), highest_lane(boxes[3])


@inline
def _test_packets(tile: Tile, whole: Vector, count: int) -> None:
    """Go through what culling has left in the light's view. Most tiles meet only a floor, and need no boxes."""
    view, scratch, enclosed = tile.view_, scratch_at(tile.own), False
    boxes = view.survivor_boxes
    for index in range(tile.scene.slice_draws.size):
        start, length = index * SLICE, read(view.survivor_counts, index)
        for group in range(0, length, WIDTH):
            at = 4 * start + group
            sides = load(boxes, at), load(boxes, at + SLICE), load(boxes, at + 2 * SLICE), load(boxes, at + 3 * SLICE)
            for lane in set_bits(lane_bits(touching(sides, whole) & (iota() < length - group))):
                left, top = maximum(read(boxes, at + lane), whole[0]), maximum(read(boxes, at + SLICE + lane), whole[1])
                right = minimum(read(boxes, at + 2 * SLICE + lane), whole[2])
                bottom = minimum(read(boxes, at + 3 * SLICE + lane), whole[3])
                box, survivor = (left, top, right, bottom), 2 * (start + group + lane)
                if tile.scene.draws[read(view.survivors, survivor)].flags & BY_BLOCKS:
                    _test_everywhere(tile, survivor, box, count)
                    continue
                if not enclosed:
                    _enclose_points(scratch, count)
                    enclosed = True
                _test_packet(tile, survivor, box, count)


@inline
def _test_everywhere(tile: Tile, survivor: int, box: Vector, count: int) -> None:
    points = scratch_at(tile.own).points
    _set_up(tile, survivor, box[0], box[1])
    for lane in set_bits(_near(load_many(tile.spill, 0, 9), box, box[0], box[1])):
        triangle = read_lane(tile.spill, lane, 13)
        for at in range(0, 3 * WIDTH * count, 3 * WIDTH):
            x, y, nearness = load_many(points, at, 3)
            store(points, at + 2 * WIDTH, where(_hides(triangle, x - box[0], y - box[1], nearness), math.nan, nearness))


@inline
def _test_packet(tile: Tile, survivor: int, box: Vector, count: int) -> None:
    """The packet is set up only if some point is found in its box, and beyond it."""
    scratch, found, nearest = scratch_at(tile.own), 0, _nearest(tile, survivor)
    for first in range(0, count, 4 * WIDTH):
        fragments = 0
        for group in range(4):
            boxes = load_many(scratch.point_boxes, ((first >> 4) + group) * _BOX, 5)
            fragments |= lane_bits(touching(boxes[0:4], box) & (boxes[4] < nearest)) << WIDTH * group
        for lane in set_bits(fragments):
            fragment = first + lane
            x, y, nearness = load_many(scratch.points, 3 * WIDTH * fragment, 3)
            points = lane_bits(touching((x, y, x, y), box) & (nearness < nearest))
            write(scratch.candidates, found, fragment << WIDTH | points)
            found += points != 0
    if found and _set_up(tile, survivor, box[0], box[1]):
        for index in range(found):
            candidate = read(scratch.candidates, index)
            _test_fragment(tile, scratch, candidate >> WIDTH, candidate & 2**WIDTH - 1, box[0], box[1])


@inline
def _nearest(tile: Tile, survivor: int) -> float:
    """A bound on a packet's nearness."""
    view = tile.view_
    number, packet = read(view.survivors, survivor), read(view.survivors, survivor + 1)
    bounds, row = tile.scene.packs[tile.scene.draws[number].geometry].bounds, number * PLACEMENT + 8
    box, depth = read_lane(bounds, (packet >> 4) * BOUNDS + (packet & 15), 6), read(view.placements, row + 3)
    for axis in range(3):
        depth += box[axis] * read(view.placements, row + axis) - box[3 + axis] * abs(read(view.placements, row + axis))
    return -depth if view.orthographic else np.float32(1) / maximum(depth, np.float32(1e-30))


@inline
def _set_up(tile: Tile, survivor: int, x: float, y: float) -> bool:
    """Spill each triangle's three edges, its offset plane of nearness and where the near plane cuts that off.

    They are measured from (x, y), and homogeneous, so a triangle may reach behind the light. False if none casts.
    """
    view = tile.view_
    number = read(view.survivors, survivor)
    a, b, c = project(tile, number, read(view.survivors, survivor + 1))
    p, q, r = _from(view, a, x, y), _from(view, b, x, y), _from(view, c, x, y)
    slope_x, slope_y, constant = nearness_plane(view, (*p[0:2], a[2]), (*q[0:2], b[2]), (*r[0:2], c[2]))
    offset = maximum(absolute(slope_x), absolute(slope_y)) * _SLOPE_OFFSET
    offset += (view.nearest - view.farthest) * _CONSTANT_OFFSET
    turn = dot(cross(q, r), p)
    casts = (turn != 0) & (turn * back_turn(tile, number) <= 0) & (offset < _FAR)
    if frame_at(view.lighting).back_faces_cast:
        casts, offset = turn * read(view.placements, number * PLACEMENT + MIRROR) > 0, to_float(0)
    side = where(casts, where(turn > 0, 1.0, -1.0), math.nan)
    edges = *_edge(p, q, side), *_edge(q, r, side), *_edge(r, p, side)
    store(tile.spill, 0, (*edges, slope_x, slope_y, constant - offset, view.nearest - offset))
    return any_lane(casts)


@inline
def _from(view: ViewData, corner: Vector, x: float, y: float) -> Vector:
    w = w_of(view, corner)
    return corner[0] - w * x, corner[1] - w * y, w


@inline
def _edge(p: Vector, q: Vector, side: Floats) -> Vector:
    a, b, c = scaled(cross(p, q), side)
    return a, b, c + (absolute(a) + absolute(b)) * _OVERLAP


@inline
def _test_fragment(
    tile: Tile, scratch: ClassicScratch, fragment: int, points: int, origin_x: float, origin_y: float
) -> None:
    """Try the spilt triangles on some of a fragment's points, going through whichever there are fewer of."""
    at, triangles = 3 * WIDTH * fragment, load_many(tile.spill, 0, 13)
    near = _near(
        triangles[0:9], read_lane(scratch.point_boxes, (fragment >> 4) * _BOX + (fragment & 15), 4), origin_x, origin_y
    )
    if count_bits(near) <= count_bits(points):
        x, y, nearness = load_many(scratch.points, at, 3)
        x, y, shadowed = x - origin_x, y - origin_y, iota() < 0
        for lane in set_bits(near):
            shadowed |= _hides(read_lane(tile.spill, lane, 13), x, y, nearness)
        store(scratch.points, at + 2 * WIDTH, where(shadowed, math.nan, nearness))
    else:
        hidden = 0
        for lane in set_bits(points):
            x, y, nearness = read_lane(scratch.points, at + lane, 3)
            hidden |= (
                any_lane(_hides(triangles, to_float(x - origin_x), to_float(y - origin_y), to_float(nearness))) << lane
            )
        kept = load(scratch.points, at + 2 * WIDTH)
        store(scratch.points, at + 2 * WIDTH, where(hidden >> iota() & 1 != 0, math.nan, kept))


@inline
def _near(edges: Vector, box: Vector, x: float, y: float) -> int:
    """A bit for each triangle that may reach into a box. Its edges are measured from (x, y)."""
    box = to_float(box[0] - x), to_float(box[1] - y), to_float(box[2] - x), to_float(box[3] - y)
    return lane_bits((_best(edges[0:3], box) >= 0) & (_best(edges[3:6], box) >= 0) & (_best(edges[6:9], box) >= 0))


@inline
def _best(edge: Vector, box: Vector) -> Floats:
    """An edge's greatest value in a box."""
    return edge[0] * where(edge[0] > 0, box[2], box[0]) + edge[2] + edge[1] * where(edge[1] > 0, box[3], box[1])


@inline
def _hides(triangle: Vector, x: Floats, y: Floats, nearness: Floats) -> Mask:
    first, second, third = planes_at(triangle[0:9], x, y)
    own = triangle[9] * x + triangle[11] + triangle[10] * y
    return (first >= 0) & (second >= 0) & (third >= 0) & (own > nearness) & (own <= triangle[12])
