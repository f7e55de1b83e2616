"""Finding what a batch of rays hits.

One ray at a time, a processor mostly waits: each step needs the one before, and the branch between them cannot be
guessed. So here every ray has a stack of its own, and waits in the queue for its next kind of step. A step tests one
ray against 16 boxes or 16 triangles. No step branches, and those of different rays overlap.

Of hits at the same distance the first instance and face win, so no result depends on the shape of the tree.
"""

import numpy as np

from marey.backends.raytrace.bvh import BOXES, INDEX, INSTANCE, KIND, LEAF, LOCAL, NODE, NOTHING, SLACK
from marey.backends.raytrace.layout import (
    BATCH,
    LIMIT,
    MISSED,
    NO_HIT,
    PLACEMENT,
    POSITION,
    QUEUE,
    RAY,
    REMAINDER,
    Tracer,
)
from marey.backends.raytrace.meshes import CORNERS, TRIANGLE
from marey.drawlist.draws import COPLANAR, DOUBLE_SIDED
from marey.jit.bits import lowest_bit
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Floats,
    Ints,
    absolute,
    any_lane,
    float_bits,
    fma,
    from_bits,
    iota,
    lane_bits,
    lowest_lane,
    maximum,
    minimum,
    rarely,
    to_int,
    where,
)
from marey.jit.memory import (
    gather,
    gather_rows,
    load,
    load_many,
    prefetch,
    read,
    read_lane,
    repeat_row,
    store,
    store_rows,
    write,
)
from marey.jit.stages import Stage, call
from marey.jit.vectors import Vector, either, minus, plus, times

ANY_HIT, FRONTS_ONLY = 1, 2
"""Modes: stop at the first hit found, and pass through the backs of one-sided surfaces."""

_DONE = 4
"""The queue after those of the kinds of item. That of `NOTHING` holds the rays that must go back to their stacks."""
_COUNT_BITS = 12
"""The lengths of all the queues are packed into one integer."""
_NO_KEY = 2**31 - 1
_LEAST_SLOPE = 1e-18
_XYZ, _YZX, _ZXY = (3 * WIDTH * (x | y << 8 | z << 16) for x, y, z in ((0, 1, 2), (1, 2, 0), (2, 0, 1)))
"""An order of the axes: a byte for where each lies in a leaf."""
_AHEAD = 6
_ZERO = np.float32(0)


@Stage
def trace(tracer: Tracer, count: int, mode: int) -> None:
    """Follow the first `count` rays, and leave their `distances`, `instances` and `triangles`."""
    tracer.mode, lengths = mode, 0
    for first in range(0, count, WIDTH):
        ray = gather_rows(tracer.rays, (iota() + first) * RAY, 8)
        store_rows(tracer.frames, 2 * first * WIDTH, 2 * WIDTH, _frame(ray[0:3], ray[3:6]))
        store(tracer.distances, first, ray[LIMIT])
        store(tracer.instances, first, MISSED)
        store(tracer.triangles, first, 0)
        store(tracer.queued_items, NODE * QUEUE + first, NODE)
    for number in range(count):
        write(tracer.queued_spots, NODE * QUEUE + lengths, number)
        lengths += read(tracer.distances, number) > 0

    kind = NODE
    while lengths & (1 << _DONE * _COUNT_BITS) - 1:
        waiting = _length(lengths, kind)
        lengths -= waiting << kind * _COUNT_BITS
        if kind == LEAF:
            lengths += _test_triangles(tracer, waiting, _length(lengths, NOTHING)) << NOTHING * _COUNT_BITS
        elif kind == INSTANCE:
            _enter(tracer, waiting, _length(lengths, NODE))
            lengths += waiting << NODE * _COUNT_BITS
        else:
            if kind == NODE:
                _test_boxes(tracer, waiting)
            lengths = _descend(tracer, kind, waiting, lengths)
        kind = (kind + 1) & 3

    # Until now a hit was a slot of a leaf.
    for number in range(count if mode & ANY_HIT == 0 else 0):
        triangle = read(tracer.world.members, read(tracer.triangles, number))
        write(tracer.triangles, number, triangle)
        prefetch(tracer.world.triangles, triangle * TRIANGLE, TRIANGLE)


@inline
def _length(lengths: int, kind: int) -> int:
    return lengths >> kind * _COUNT_BITS & (1 << _COUNT_BITS) - 1


@inline
def in_frame(placement: Vector, origin: Vector, remainder: Vector, direction: Vector) -> tuple[Vector, Vector]:
    """A ray's origin and direction in an instance's frame. Distances along it stay as they were."""
    offset = plus(minus(origin, placement[POSITION:REMAINDER]), minus(remainder, placement[REMAINDER:15]))
    return times(placement[0:9], offset), times(placement[0:9], direction)


@inline
def _frame(origin: Vector, direction: Vector) -> Vector:
    """Nine numbers for the box test, and seven for the triangle test, whose last axis is the ray's longest."""
    (ox, oy, oz), (dx, dy, dz) = origin, direction
    ix, iy, iz = _reciprocal(dx), _reciprocal(dy), _reciprocal(dz)
    along_x, along_y = absolute(ix) <= minimum(absolute(iy), absolute(iz)), absolute(iy) <= absolute(iz)
    x, y, z = either(along_x, (oy, oz, ox), either(along_y, (oz, ox, oy), origin))
    u, v, per_w = either(along_x, (dy, dz, ix), either(along_y, (dz, dx, iy), (dx, dy, iz)))
    axes = from_bits(where(along_x, _YZX, where(along_y, _ZXY, _XYZ)))
    slabs = ix, iy, iz, ox * ix, oy * iy, oz * iz, absolute(ix), absolute(iy), absolute(iz)
    return (*slabs, x, y, z, -u * per_w, -v * per_w, per_w, axes)


@inline
def _reciprocal(x: Floats) -> Floats:
    return 1 / where(absolute(x) < _LEAST_SLOPE, _LEAST_SLOPE, x)


@inline
def _later(tracer: Tracer, kind: int, index: int, waiting: int) -> int:
    """The node or leaf that is wanted a few steps from now, which is how long it takes to fetch."""
    return read(tracer.queued_items, kind * QUEUE + minimum(index + _AHEAD, waiting - 1)) >> INDEX


@inline
def _sixteen(queue: np.ndarray, start: int, count: int) -> Ints:
    """Lanes past `count` repeat the first."""
    return where(iota() < count, load(queue, start), read(queue, start))


@inline
def _test_boxes(tracer: Tracer, waiting: int) -> None:
    """Put each ray's node on its stack, with a key for each child that it meets."""
    boxes, children = tracer.world.boxes, tracer.world.children
    for index in range(waiting):
        later = _later(tracer, NODE, index, waiting)
        prefetch(boxes, later * BOXES, BOXES)
        prefetch(children, later * WIDTH, WIDTH)
        spot, item = read(tracer.queued_spots, NODE * QUEUE + index), read(tracer.queued_items, NODE * QUEUE + index)
        ray = spot & BATCH - 1
        ix, iy, iz, px, py, pz, ax, ay, az = repeat_row(tracer.frames, 2 * (ray * WIDTH + (item & LOCAL)), 9)
        x, y, z, wide, deep, tall = load_many(boxes, (item >> INDEX) * BOXES, 6)
        x, y, z = fma(x, ix, -px), fma(y, iy, -py), fma(z, iz, -pz)
        enter = maximum(maximum(fma(-wide, ax, x), fma(-deep, ay, y)), maximum(fma(-tall, az, z), 0))
        leave = minimum(fma(wide, ax, x), fma(deep, ay, y))
        leave = minimum(leave, minimum(fma(tall, az, z), read(tracer.distances, ray)))
        # A key sorts as the distance does, and names its child.
        keys = where(enter <= leave * (1 + SLACK), float_bits(enter) & -WIDTH | iota(), _NO_KEY)
        store(tracer.stack_keys, spot * WIDTH, keys)
        write(tracer.stack_items, spot, item)


@inline
def _descend(tracer: Tracer, kind: int, waiting: int, lengths: int) -> int:
    """Send each ray to the nearest child of its node that no hit hides. The node stays on its stack if it has more."""
    for first in range(0, waiting, WIDTH):
        spots, limit = _sixteen(tracer.queued_spots, kind * QUEUE + first, waiting - first), to_int(_NO_KEY - 1)
        if kind == NODE:
            nodes = _sixteen(tracer.queued_items, NODE * QUEUE + first, waiting - first)
        else:
            nodes = gather(tracer.stack_items, spots)
            limit = float_bits(gather(tracer.distances, spots & BATCH - 1) * (1 + SLACK)) | WIDTH - 1
        keys = gather_rows(tracer.stack_keys, spots * WIDTH, WIDTH)
        low, high = (
            _merged(_least_two(keys[0:4]), _least_two(keys[4:8])),
            _merged(_least_two(keys[8:12]), _least_two(keys[12:16])),
        )
        nearest, second = _merged(low, high)
        slots, goes = nearest & WIDTH - 1, nearest <= limit
        children = gather(tracer.world.children, (nodes >> INDEX) * WIDTH + slots)
        children = where(goes, children, where(spots < BATCH, _DONE, NOTHING))
        onward = spots + where(goes, where(second <= limit, BATCH, 0), -BATCH)
        store(tracer.moves, 0, (spots * WIDTH + slots, onward, children, children & KIND))
        for number in range(minimum(waiting - first, WIDTH)):
            taken, spot, child, queue = read_lane(tracer.moves, number, 4)
            write(tracer.stack_keys, taken, _NO_KEY)
            place = queue * QUEUE + _length(lengths, queue)
            write(tracer.queued_spots, place, spot)
            write(tracer.queued_items, place, child)
            lengths += 1 << queue * _COUNT_BITS
    return lengths


@inline
def _least_two(keys: Vector) -> tuple[Ints, Ints]:
    a, b, c, d = keys
    return _merged((minimum(a, b), maximum(a, b)), (minimum(c, d), maximum(c, d)))


@inline
def _merged(one: tuple[Ints, Ints], other: tuple[Ints, Ints]) -> tuple[Ints, Ints]:
    return minimum(one[0], other[0]), minimum(maximum(one[0], other[0]), minimum(one[1], other[1]))


@inline
def _test_triangles(tracer: Tracer, waiting: int, resuming: int) -> int:
    """The watertight test of Woop, Benthin and Wald (2013), which looks along the ray at sheared corners.

    Gives how many rays it has put behind those that were `resuming`.
    """
    world, corners, filtered, end = tracer.world, tracer.world.corners, tracer.world.filtered, resuming
    both_sides, goes_on = 0 if tracer.mode & FRONTS_ONLY else DOUBLE_SIDED, tracer.mode & ANY_HIT == 0
    for index in range(waiting):
        prefetch(corners, _later(tracer, LEAF, index, waiting) * CORNERS, CORNERS)
        spot, item = read(tracer.queued_spots, LEAF * QUEUE + index), read(tracer.queued_items, LEAF * QUEUE + index)
        ray, leaf = spot & BATCH - 1, item >> INDEX
        at, instance = 2 * (ray * WIDTH + (item & LOCAL)), where(item & LOCAL != 0, read(tracer.within, ray), leaf)
        ox, oy, oz, shear_x, shear_y, per_w = repeat_row(tracer.frames, at + 9, 6)
        axes = np.float32(read(tracer.frames, at + 15)).view(np.int32)
        xs = load_many(corners, leaf * CORNERS + (axes & 255), 3)
        ys = load_many(corners, leaf * CORNERS + (axes >> 8 & 255), 3)
        az, bz, cz = minus(load_many(corners, leaf * CORNERS + (axes >> 16), 3), (oz, oz, oz))
        ax, bx, cx = fma(az, shear_x, xs[0] - ox), fma(bz, shear_x, xs[1] - ox), fma(cz, shear_x, xs[2] - ox)
        ay, by, cy = fma(az, shear_y, ys[0] - oy), fma(bz, shear_y, ys[1] - oy), fma(cz, shear_y, ys[2] - oy)

        # Two triangles that share an edge compare the same two rounded products, so one of them takes the ray.
        a1, a2, b1, b2, c1, c2 = bx * cy, by * cx, cx * ay, cy * ax, ax * by, ay * bx
        a, b, c = a1 - a2, b1 - b2, c1 - c2
        area, flags = a + b + c, read(world.flags, instance)
        distance = (a * az + b * bz + c * cz) * per_w / area
        inside = ((a1 >= a2) & (b1 >= b2) & (c1 >= c2)) | ((a1 <= a2) & (b1 <= b2) & (c1 <= c2))
        inside &= (distance >= 0) & (area * per_w <= where((flags | both_sides) & DOUBLE_SIDED != 0, NO_HIT, _ZERO))
        distance, reach = where(inside, distance, NO_HIT), read(tracer.distances, ray)
        if rarely(flags & filtered != 0):
            # A filter also sees the hits that lie in the plane of the nearest so far, and may bring them forward.
            inside = distance <= reach * (1 + COPLANAR)
            if any_lane(inside):
                weights = where(inside, b / area, 0), where(inside, c / area, 0)
                store(tracer.spill, 0, (where(inside, distance, NO_HIT), *weights))
                call(world.filter, tracer, ray, instance, leaf)
                distance = load(tracer.spill, 0)

        nearest = lowest_lane(distance)
        slot = leaf * WIDTH + lowest_bit(lane_bits(distance == nearest))
        held_instance, held_slot, wins = read(tracer.instances, ray), read(tracer.triangles, ray), nearest < reach
        if rarely(nearest == reach) and held_instance != MISSED:
            wins = instance << 32 | read(world.members, slot) < held_instance << 32 | read(world.members, held_slot)
        write(tracer.distances, ray, minimum(nearest, reach))
        write(tracer.instances, ray, where(wins, instance, held_instance))
        write(tracer.triangles, ray, where(wins, slot, held_slot))
        write(tracer.queued_spots, NOTHING * QUEUE + end, spot - BATCH)
        end += (spot >= BATCH) & (goes_on | ~wins)
    return end - resuming


@inline
def _enter(tracer: Tracer, waiting: int, ahead: int) -> None:
    """Take rays into their instances' frames, and queue them for the roots there, behind those that are `ahead`."""
    for first in range(0, waiting, WIDTH):
        spots = _sixteen(tracer.queued_spots, INSTANCE * QUEUE + first, waiting - first)
        instances = _sixteen(tracer.queued_items, INSTANCE * QUEUE + first, waiting - first) >> INDEX
        placement = gather_rows(tracer.world.placements, instances * PLACEMENT, 16)
        given = gather_rows(tracer.rays, (spots & BATCH - 1) * RAY, RAY)
        origin, direction = in_frame(placement, given[0:3], given[8:11], given[3:6])
        store_rows(tracer.spill, 0, WIDTH, _frame(origin, direction))
        store(tracer.queued_spots, NODE * QUEUE + ahead + first, spots)
        store(tracer.queued_items, NODE * QUEUE + ahead + first, gather(tracer.world.roots, instances))
        store(tracer.moves, 0, (spots & BATCH - 1, instances))
        for number in range(WIDTH):
            ray, instance = read_lane(tracer.moves, number, 2)
            store(tracer.frames, (2 * ray + 1) * WIDTH, load(tracer.spill, number * WIDTH))
            write(tracer.within, ray, instance)
