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
    Mask,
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
    for number in range(ROWS * WIDTH):  # Each pixel of a block, for each row of blocks.
        column, row = left + (number & 3), top + (number >> 2)
        x, y = _pinhole_place(optics, to_double(to_float(iota() * BLOCK + column)), to_double(row))
        store(tile.places, 2 * WIDTH * number, (x, y))
        box = _grown(box, (to_single(x), to_single(y), to_single(x), to_single(y)))
    box = _across_lanes(box)
    x, y = _nearest_zero(box[0], box[2]), _nearest_zero(box[1], box[3])

    box, longest, row_boxes = _nothing(), to_float(0), index * BOXES + 4 * WIDTH * ROWS
    store(grid.boxes, row_boxes, _or_nan(box))
    for row in range(ROWS):
        first = index * BLOCKS + row * COLUMNS
        around = _write_centres(tile, row, x, y, 2 * WIDTH * first)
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
    window.origin_x, window.origin_y, window.pixel_size = x, y, highest_lane(longest)
    window.left, window.top, window.right, window.bottom = whole[0] + x, whole[1] + y, whole[2] + x, whole[3] + y


@inline
def _pinhole_place(optics: Optics, column: Doubles, row: Doubles) -> tuple[Doubles, Doubles]:
    """Where a pinhole would put the ray of each pixel, or NaN if it has none."""
    u, v, w = planes_at(_matrix(optics.bent_from_pixel), column, row)
    scale = where(w > 0, 1 / w, math.nan)
    u, v = u * scale, v * scale
    gain = to_double(_first_gain(optics.gains, to_single(u * u + v * v)))
    x = y = to_double(math.nan)
    for at in range(0, optics.terms.size, _TERMS):
        x, y, found = _solve(optics.terms[at:], (u, v), u * gain, v * gain, (x, y))
        if not any_lane(~found):
            break
    if optics.fisheye:
        gain = _tangent_over_angle(x * x + y * y)
        x, y = x * gain, y * gain
    return planes_at(_matrix(optics.pixel_from_ray), x, y)[0:2]


@inline
def _matrix(m: Any) -> Vector:
    return read(m, 0), read(m, 1), read(m, 2), read(m, 3), read(m, 4), read(m, 5), read(m, 6), read(m, 7), read(m, 8)


@inline
def _first_gain(gains: Any, squared_radius: Floats) -> Floats:
    place = minimum(squared_radius / (1 + squared_radius) * (GAINS - 1), GAINS - 1.001)
    before, after, _, _ = gather_squares(gains, to_int(place), 0)
    return before + (after - before) * (place - to_float(to_int(place)))


@inline
def _solve(terms: Any, goal: Vector, x: Doubles, y: Doubles, known: Vector) -> tuple[Doubles, Doubles, Mask]:
    """Newton's method from (x, y), in the lanes where the `known` ray is NaN. Also gives the lanes that have one."""
    found_x, found_y = known
    going = ~(found_x == found_x)
    for _ in range(MOST_STEPS):
        u, v, jacobian, inside = _bend(terms, x, y)
        step_x, step_y = _newton_step(jacobian, goal[0] - u, goal[1] - v)
        x, y, step = x + step_x, y + step_y, step_x * step_x + step_y * step_y
        settled = going & inside & (step <= _SETTLED)
        found_x, found_y = where(settled, x, found_x), where(settled, y, found_y)
        going &= inside & (step > _SETTLED)
        if not any_lane(going):
            break
    return found_x, found_y, found_x == found_x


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
        x, y = load_many(tile.places, 2 * WIDTH * (row * WIDTH + pixel), 2)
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
