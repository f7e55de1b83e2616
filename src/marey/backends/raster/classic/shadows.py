"""Shadow maps that are never drawn.

A map has some sixteen million texels, and a fragment reads one of them. So each fragment finds the centre of its texel,
and the light's triangles are tested at those points alone: an irregular z-buffer (Johnson and others 2005; Aila and
Laine 2004). The answer is the map's own, with its steps and its polygon offset.

A point is a column, a row and a nearness, which is infinite if there is nothing to test, and NaN once it is in shadow.
Each fragment has a box around its points, and each group of sixteen fragments a box around theirs.
"""

import math
from typing import Any

from marey.backends.raster.classic.fragments import centres_of, colors_of
from marey.backends.raster.classic.layout import BATCH, SHADOW_VIEWS, Canvas, canvas_at, look_at
from marey.backends.raster.geometry.projection import back_turn, nearness_of, nearness_plane, project, w_of
from marey.backends.raster.layout import SLICE, Tile, ViewData
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Floats,
    Mask,
    absolute,
    any_lane,
    count_bits,
    floor,
    highest_lane,
    iota,
    lane_bits,
    lowest_bit,
    lowest_lane,
    maximum,
    minimum,
    to_float,
    where,
)
from marey.jit.memory import load, load_many, read, read_lane, repeat_row, store, write
from marey.jit.stages import Stage
from marey.jit.vectors import Vector, cross, dot, planes_at, plus_scaled, scaled

_SLOPE_OFFSET, _CONSTANT_OFFSET = 1.5, 4 / 2**24
"""Triangles are pushed from the light by so many texels of their slope, and by this share of the range of nearness."""
_ROUNDING = 4e-6
"""Points come toward the light by this share, which is more than float32 can be out by in placing them."""
_OVERLAP = 1 / 512
"""Triangles grow by this much of a texel, so that rounding opens no crack between them."""
_FAR = 1e30
_BOX, _GROUPS = 4 * WIDTH, 4 * BATCH
"""In `Canvas.point_boxes`: the length of the left, top, right and bottom of sixteen, and the place of the groups'."""


@Stage
def cast_shadows(tile: Tile, light: int) -> None:
    """Add a light's term to the first, in the fragments that it reaches."""
    look, canvas, view, pass_ = look_at(tile.view_.lighting), canvas_at(tile.own), tile.view_, tile.pass_
    term = (5 + 3 * light) * WIDTH
    box = _place_points(tile, light, term)
    if box[0] <= box[2]:
        tile.view_, tile.pass_ = look.views[SHADOW_VIEWS + light], look.passes[SHADOW_VIEWS + light]
        _test_packets(tile, box)
        tile.view_, tile.pass_ = view, pass_
    for fragment in range(canvas.count):
        at, nearness = colors_of(canvas, fragment), load(canvas.points, (3 * fragment + 2) * WIDTH)
        first, added = load_many(canvas.colors, at + 2 * WIDTH, 3), load_many(canvas.colors, at + term, 3)
        store(canvas.colors, at + 2 * WIDTH, plus_scaled(first, added, where(nearness == nearness, 1.0, 0.0)))


@inline
def _place_points(tile: Tile, light: int, term: int) -> Vector:
    """Fill in the points and their boxes, and give the box around all."""
    look, canvas = look_at(tile.view_.lighting), canvas_at(tile.own)
    view, boxes = look.views[SHADOW_VIEWS + light], canvas.point_boxes
    size, matrix = view.grid.width, repeat_row(look.light_from_camera, 12 * light, 12)
    centre_x, centre_y, per_x, per_y = repeat_row(look.lens, 0, 4)
    for at in range(0, _GROUPS + _BOX, _BOX):
        store(boxes, at, (_FAR, _FAR, -_FAR, -_FAR))
    for fragment in range(canvas.count):
        at, (x, y) = colors_of(canvas, fragment), centres_of(read(canvas.blocks, fragment))
        depth, added = load(canvas.colors, at + WIDTH), load_many(canvas.colors, at + term, 3)
        w = to_float(1) if tile.view_.orthographic else depth
        point = (x + tile.origin_x - centre_x) * per_x * w, (y + tile.origin_y - centre_y) * per_y * w, depth
        x, y = dot(matrix[0:3], point) + matrix[3], dot(matrix[4:7], point) + matrix[7]
        nearness = nearness_of(view, dot(matrix[8:11], point) + matrix[11])
        per_w = to_float(1) if view.orthographic else nearness

        # The map has a border of one texel, which is read and not drawn.
        x, y = floor((x * per_w + 0.5) * (1 + 2 / size)) - 1, floor((y * per_w + 0.5) * (1 + 2 / size)) - 1
        waiting = (minimum(x, y) >= 0) & (maximum(x, y) < size) & (x + y >= 0) & (per_w > 0)
        waiting &= (added[0] + added[1] + added[2] > 0) & (load(canvas.fragments, (2 * fragment + 1) * WIDTH) > 0)
        nearness = maximum(nearness + absolute(nearness) * _ROUNDING, view.farthest)
        store(canvas.points, 3 * WIDTH * fragment, (x, y, where(waiting, nearness, math.inf)))
        if any_lane(waiting):
            lows, highs = (
                (where(waiting, x, _FAR), where(waiting, y, _FAR)),
                (where(waiting, x, 0), where(waiting, y, 0)),
            )
            _put_box(boxes, (fragment >> 4) * _BOX + (fragment & 15), _around((*lows, *highs)))
    for group in range((canvas.count + WIDTH - 1) >> 4):
        _put_box(boxes, _GROUPS + group, _around(load_many(boxes, group * _BOX, 4)))
    return _around(load_many(boxes, _GROUPS, 4))


@inline
def _around(boxes: Vector) -> Vector:
    return lowest_lane(boxes[0]), lowest_lane(boxes[1]), highest_lane(boxes[2]), highest_lane(boxes[3])


@inline
def _put_box(boxes: Any, at: int, box: Vector) -> None:
    for side in range(4):
        write(boxes, at + side * WIDTH, box[side])


@inline
def _touch(boxes: Vector, box: Vector) -> Mask:
    return (boxes[0] <= box[2]) & (boxes[1] <= box[3]) & (boxes[2] >= box[0]) & (boxes[3] >= box[1])


@inline
def _test_packets(tile: Tile, whole: Vector) -> None:
    """Go through what culling has left in the light's view."""
    view = tile.view_
    boxes = view.survivor_boxes
    for index in range(tile.scene.slice_draws.size):
        start, length = index * SLICE, read(view.survivor_counts, index)
        for group in range(0, length, WIDTH):
            at = 4 * start + group
            sides = load(boxes, at), load(boxes, at + SLICE), load(boxes, at + 2 * SLICE), load(boxes, at + 3 * SLICE)
            bits = lane_bits(_touch(sides, whole) & (iota() < length - group))
            while bits:
                lane = lowest_bit(bits)
                bits &= bits - 1
                left, top = maximum(read(boxes, at + lane), whole[0]), maximum(read(boxes, at + SLICE + lane), whole[1])
                right = minimum(read(boxes, at + 2 * SLICE + lane), whole[2])
                bottom = minimum(read(boxes, at + 3 * SLICE + lane), whole[3])
                _test_packet(tile, 2 * (start + group + lane), (left, top, right, bottom))


@inline
def _test_packet(tile: Tile, survivor: int, box: Vector) -> None:
    """The packet is set up only once some point is found in its box."""
    canvas, is_set_up = canvas_at(tile.own), False
    groups = lane_bits(_touch(load_many(canvas.point_boxes, _GROUPS, 4), box))
    while groups:
        group = lowest_bit(groups)
        groups &= groups - 1
        fragments = lane_bits(_touch(load_many(canvas.point_boxes, group * _BOX, 4), box))
        while fragments:
            fragment = group * WIDTH + lowest_bit(fragments)
            fragments &= fragments - 1
            x, y, nearness = load_many(canvas.points, 3 * WIDTH * fragment, 3)
            points = lane_bits(_touch((x, y, x, y), box) & (nearness < math.inf))
            if points:
                if not is_set_up:
                    is_set_up = True
                    if not _set_up(tile, survivor, box[0], box[1]):
                        return
                _test_fragment(tile, canvas, fragment, points, box[0], box[1])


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
def _test_fragment(tile: Tile, canvas: Canvas, fragment: int, points: int, origin_x: float, origin_y: float) -> None:
    """Try the spilt triangles on some of a fragment's points, going through whichever there are fewer of."""
    at, triangles = 3 * WIDTH * fragment, load_many(tile.spill, 0, 13)
    left, top, right, bottom = read_lane(canvas.point_boxes, (fragment >> 4) * _BOX + (fragment & 15), 4)
    box = to_float(left - origin_x), to_float(top - origin_y), to_float(right - origin_x), to_float(bottom - origin_y)
    near = lane_bits(
        (_best(triangles[0:3], box) >= 0) & (_best(triangles[3:6], box) >= 0) & (_best(triangles[6:9], box) >= 0)
    )
    if count_bits(near) <= count_bits(points):
        x, y, nearness = load_many(canvas.points, at, 3)
        x, y, shadowed = x - origin_x, y - origin_y, iota() < 0
        while near:
            shadowed |= _hides(read_lane(tile.spill, lowest_bit(near), 13), x, y, nearness)
            near &= near - 1
        store(canvas.points, at + 2 * WIDTH, where(shadowed, math.nan, nearness))
    else:
        hidden = 0
        while points:
            lane = lowest_bit(points)
            points &= points - 1
            x, y, nearness = read_lane(canvas.points, at + lane, 3)
            hidden |= (
                any_lane(_hides(triangles, to_float(x - origin_x), to_float(y - origin_y), to_float(nearness))) << lane
            )
        kept = load(canvas.points, at + 2 * WIDTH)
        store(canvas.points, at + 2 * WIDTH, where(hidden >> iota() & 1 != 0, math.nan, kept))


@inline
def _best(edge: Vector, box: Vector) -> Floats:
    """An edge's greatest value in a box."""
    return edge[0] * where(edge[0] > 0, box[2], box[0]) + edge[2] + edge[1] * where(edge[1] > 0, box[3], box[1])


@inline
def _hides(triangle: Vector, x: Floats, y: Floats, nearness: Floats) -> Mask:
    first, second, third = planes_at(triangle[0:9], x, y)
    own = triangle[9] * x + triangle[11] + triangle[10] * y
    return (first >= 0) & (second >= 0) & (third >= 0) & (own > nearness) & (own <= triangle[12])
