"""Filling in the `SampleGrid` of a lens: `Lens.undistort` for every pixel, and the steps and boxes that follow.

The lanes here are the 16 blocks of a row, so that what is summed up over a block needs no sum across lanes.
"""

import math
from typing import Any

import numpy as np

from marey.backends.raster.layout import BLOCK, BLOCKS, BOXES, COLUMNS, ROWS, TILE_HEIGHT, TILE_WIDTH, Tile
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Doubles,
    Floats,
    absolute,
    any_lane,
    highest_lane,
    iota,
    lowest_lane,
    maximum,
    minimum,
    rint,
    sqrt,
    to_double,
    to_float,
    to_int,
    to_single,
    where,
)
from marey.jit.memory import gather_squares, load, load_many, read, store, store_rows, write
from marey.jit.stages import Stage
from marey.jit.structs import Struct, array, dereference, integer
from marey.jit.vectors import Vector, planes_at
from marey.scene.cameras import lens
from marey.scene.cameras.intrinsics import Intrinsics
from marey.scene.cameras.lens import GAINS, MOST_STEPS

_bend, _newton_step = inline(lens.bend), inline(lens.newton_step)

_SETTLED = 1e-11
"""After a step this short (squared), what is left of Newton's error is far less than float32 can show of a pixel."""
_TERMS = 14
"""The length of `Lens.terms`."""
_ROW = 2 * WIDTH * WIDTH
_GOALS, _GUESSES = ROWS * _ROW, (ROWS + 1) * _ROW
"""`Tile.places` has a row's x and y for each pixel of a block in turn. Two more such rows follow the tile's own."""


class Optics(Struct):
    """A camera's `Intrinsics`."""

    bent_from_pixel, pixel_from_ray = array(np.float64), array(np.float64)
    """3x3 each. The first also takes the tilt out."""
    terms = array(np.float64)
    """`Lens.terms`, and then those of `Lens.smooth` if that is another lens."""
    gains = array(np.float32)
    fisheye = integer()


_optics_at = dereference(Optics)


def optics_of(intrinsics: Intrinsics) -> Optics:
    model, matrix = intrinsics.lens, intrinsics.matrix
    assert model is not None
    bent_from_pixel = np.linalg.inv(matrix if model.tilt is None else matrix @ model.tilt)
    terms = np.array([each.terms for each in dict.fromkeys([model, model.smooth])])
    return Optics(
        bent_from_pixel=bent_from_pixel, pixel_from_ray=matrix, terms=terms, gains=model.gains, fisheye=model.fisheye
    )


@Stage
def place_samples(tile: Tile, index: int) -> None:
    """Write one tile's entries in the tables of the view's grid."""
    grid = tile.view_.grid
    optics, window = _optics_at(grid.optics), grid.windows[index]
    left, top = index % grid.columns * TILE_WIDTH, index // grid.columns * TILE_HEIGHT
    box = _nothing()
    for row in range(ROWS):
        at = row * _ROW
        _undistort_row(tile.places, at, optics, left, top + row * BLOCK)
        for place in range(at, at + _ROW, 2 * WIDTH):
            x, y = load_many(tile.places, place, 2)
            if optics.fisheye:
                gain = _tangent_over_angle(x * x + y * y)
                x, y = x * gain, y * gain
            x, y, _ = planes_at(_matrix(optics.pixel_from_ray), x, y)
            store(tile.places, place, (x, y))
            box = _grown(box, (to_single(x), to_single(y), to_single(x), to_single(y)))
    box = _across_lanes(box)
    origin_x, origin_y = _nearest_zero(box[0], box[2]), _nearest_zero(box[1], box[3])

    box, longest, row_boxes = _nothing(), to_float(0), index * BOXES + 4 * WIDTH * ROWS
    store(grid.boxes, row_boxes, _or_nan(box))
    for row in range(ROWS):
        first = index * BLOCKS + row * COLUMNS
        around = _write_centres(tile, row, origin_x, origin_y, 2 * WIDTH * first)
        right, down = _typical_step(tile.spare, 1, BLOCK), _typical_step(tile.spare, BLOCK, 1)
        store_rows(grid.steps, 4 * first, 4, (*right[0:2], *down[0:2]))
        dx, dy = (absolute(right[0]) + absolute(down[0])) * 0.5, (absolute(right[1]) + absolute(down[1])) * 0.5
        around = around[0] - dx, around[1] - dy, around[2] + dx, around[3] + dy
        store(grid.boxes, index * BOXES + 4 * WIDTH * row, _or_nan(around))
        whole = _or_nan(_across_lanes(around))
        for side in range(4):
            write(grid.boxes, row_boxes + side * WIDTH + row, whole[side])
        box, longest = _grown(box, around), maximum(maximum(right[2], down[2]), longest)
    whole = _or_nan(_across_lanes(box))
    window.origin_x, window.origin_y, window.pixel_size = origin_x, origin_y, highest_lane(longest)
    window.left, window.right = whole[0] + origin_x, whole[2] + origin_x
    window.top, window.bottom = whole[1] + origin_y, whole[3] + origin_y


@inline
def _undistort_row(places: Any, at: int, optics: Optics, left: int, top: int) -> None:
    """Write what the polynomial bends to each pixel of a row of blocks, or NaN, to `places` from `at` on.

    Each step is taken for the whole row before the next. One pixel's steps would wait for each other's divisions.
    """
    for pixel in range(WIDTH):
        column, row = to_double(to_float(iota() * BLOCK + (left + (pixel & 3)))), to_double(top + (pixel >> 2))
        u, v, w = planes_at(_matrix(optics.bent_from_pixel), column, row)
        scale = where(w > 0, 1 / w, math.nan)
        store(places, _GOALS + 2 * WIDTH * pixel, (u * scale, v * scale))
        store(places, at + 2 * WIDTH * pixel, (math.nan, math.nan))
    for first in range(0, optics.terms.size, _TERMS):
        for place in range(0, _ROW, 2 * WIDTH):
            u, v = load_many(places, _GOALS + place, 2)
            gain = to_double(_first_gain(optics.gains, to_single(u * u + v * v)))
            store(places, _GUESSES + place, (u * gain, v * gain))
        for _ in range(MOST_STEPS):
            if not _improve(places, at, optics.terms[first:]):
                break


@inline
def _improve(places: Any, at: int, terms: Any) -> bool:
    """One Newton step. A guess that settles goes to `at`, and its goal becomes NaN. Gives whether any is left."""
    going = False
    for place in range(0, _ROW, 2 * WIDTH):
        (x, y), (goal_u, goal_v) = load_many(places, _GUESSES + place, 2), load_many(places, _GOALS + place, 2)
        u, v, jacobian, inside = _bend(terms, x, y)
        step_x, step_y = _newton_step(jacobian, goal_u - u, goal_v - v)
        x, y, step = where(inside, x + step_x, math.nan), y + step_y, step_x * step_x + step_y * step_y
        settled, found = inside & (step <= _SETTLED), load_many(places, at + place, 2)
        store(places, _GUESSES + place, (x, y))
        store(places, _GOALS + place, where(settled, math.nan, goal_u))
        store(places, at + place, (where(settled, x, found[0]), where(settled, y, found[1])))
        going |= any_lane(inside & (step > _SETTLED))
    return going


@inline
def _matrix(m: Any) -> Vector:
    return read(m, 0), read(m, 1), read(m, 2), read(m, 3), read(m, 4), read(m, 5), read(m, 6), read(m, 7), read(m, 8)


@inline
def _first_gain(gains: Any, squared_radius: Floats) -> Floats:
    place = minimum(squared_radius / (1 + squared_radius) * (GAINS - 1), GAINS - 1.001)
    before, after, _, _ = gather_squares(gains, to_int(place), 0)
    return before + (after - before) * (place - to_float(to_int(place)))


@inline
def _tangent_over_angle(squared_angle: Doubles) -> Doubles:
    """Lambert's continued fraction. Ten terms are exact to rounding, up to a right angle."""
    above, below = to_double(21), to_double(1)
    for odd in range(19, 0, -2):
        above, below = above * odd - squared_angle * below, above
    return below / above


@inline
def _write_centres(tile: Tile, row: int, origin_x: float, origin_y: float, at: int) -> Vector:
    """Write a row's centres to the grid, and as they are in the lanes to `Tile.spare`. Gives each block's box."""
    box = _nothing()
    for pixel in range(WIDTH):
        x, y = load_many(tile.places, row * _ROW + 2 * WIDTH * pixel, 2)
        u, v = to_single(x - origin_x), to_single(y - origin_y)
        store(tile.spare, pixel * WIDTH, u)
        store(tile.spare, (WIDTH + pixel) * WIDTH, v)
        box = _grown(box, (u, v, u, v))
    for part in range(0, 2 * WIDTH, 4):
        store_rows(tile.view_.grid.centres, at + part, 2 * WIDTH, load_many(tile.spare, part * WIDTH, 4))
    return box


@inline
def _typical_step(centres: Any, along: int, across: int) -> Vector:
    """A block's mean step, cut to its shortest: at a fisheye's rim, one step can be thousands of times the next.

    Gives x, y and the length, which are zero in a block where some pixel has no ray.
    """
    x, y, shortest = to_float(0), to_float(0), to_float(math.inf)
    for line in range(BLOCK):
        for step in range(BLOCK - 1):
            at = (line * across + step * along) * WIDTH
            dx = load(centres, at + along * WIDTH) - load(centres, at)
            dy = load(centres, at + (WIDTH + along) * WIDTH) - load(centres, at + WIDTH * WIDTH)
            x, y, shortest = x + dx, y + dy, minimum(dx * dx + dy * dy, shortest)
    scale = sqrt(shortest / (x * x + y * y))
    whole = scale < math.inf
    return where(whole, x * scale, 0), where(whole, y * scale, 0), where(whole, sqrt(shortest), 0)


@inline
def _nearest_zero(low: float, high: float) -> float:
    """The whole number of a range from which float32 has most digits for all of it."""
    return rint(minimum(maximum(low, 0), high)) if low <= high else 0


@inline
def _nothing() -> Vector:
    """The box that any point grows."""
    return to_float(math.inf), to_float(math.inf), to_float(-math.inf), to_float(-math.inf)


@inline
def _grown(box: Vector, by: Vector) -> Vector:
    """NaN in `by` changes nothing."""
    return minimum(by[0], box[0]), minimum(by[1], box[1]), maximum(by[2], box[2]), maximum(by[3], box[3])


@inline
def _across_lanes(box: Vector) -> Vector:
    return lowest_lane(box[0]), lowest_lane(box[1]), highest_lane(box[2]), highest_lane(box[3])


@inline
def _or_nan(box: Vector) -> Vector:
    """Nothing overlaps a box of NaN, not even an endless one."""
    nan = where(box[0] <= box[2], 0.0, math.nan)
    return box[0] + nan, box[1] + nan, box[2] + nan, box[3] + nan
