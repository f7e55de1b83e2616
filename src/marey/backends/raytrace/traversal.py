"""Finding what a batch of rays hits.

One ray at a time, a processor mostly waits: each step needs the one before, and the branch between them cannot be
guessed. So here every ray has a stack of its own, and waits in the queue for its next kind of step. A step tests one
ray against 16 boxes or 16 triangles. No step branches, and those of different rays overlap.

Of hits at the same distance the first instance and face win, so no result depends on the shape of the tree.
"""

import numpy as np

from marey.backends.raytrace.bvh import BOXES, INDEX, INSTANCE, KIND, LEAF, LOCAL, NODE, NOTHING, SLACK
from marey.backends.raytrace.layout import BATCH, LIMIT, MISSED, NO_HIT, PLACEMENT, POSITION, RAY, REMAINDER, Tracer
from marey.backends.raytrace.meshes import CORNERS, TRIANGLE
from marey.drawlist.draws import COPLANAR, DOUBLE_SIDED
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
    lowest_bit,
    lowest_lane,
    maximum,
    minimum,
    rarely,
    to_float,
    where,
)
from marey.jit.memory import gather, gather_rows, load, load_many, prefetch, read, repeat_row, store, store_rows, write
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
_AXIS = 3 * WIDTH
_AHEAD = 6
_MARGIN = np.float32(1 + COPLANAR)
"""A filter also sees the hits that lie in the plane of the nearest so far, and may bring them forward."""


@Stage
def trace(tracer: Tracer, count: int, mode: int) -> None:
    """Follow the first `count` rays, and leave their `distances`, `instances` and `triangles`."""
    for first in range(0, count, WIDTH):
        ray = gather_rows(tracer.rays, (iota() + first) * RAY, 8)
        store_rows(tracer.frames, 2 * first * WIDTH, 2 * WIDTH, _frame(ray[0:3], ray[3:6]))
        store(tracer.distances, first, ray[LIMIT])
        store(tracer.instances, first, MISSED)
        store(tracer.triangles, first, 0)
        store(tracer.items, first, NODE)
        store(tracer.heights, first, 0)
    tracer.mode, lengths = mode, 0
    for ray in range(count):
        write(tracer.queues, NODE * BATCH + lengths, ray)
        lengths += read(tracer.distances, ray) > 0

    kind = NODE
    while lengths & (1 << _DONE * _COUNT_BITS) - 1:
        waiting = lengths >> kind * _COUNT_BITS & (1 << _COUNT_BITS) - 1
        lengths -= waiting << kind * _COUNT_BITS
        if kind == NODE:
            _test_boxes(tracer, waiting)
        elif kind == LEAF:
            _test_triangles(tracer, waiting, mode)
        elif kind == INSTANCE:
            _enter(tracer, waiting)
        else:
            _resume(tracer, waiting)
        for index in range(waiting):
            move = read(tracer.moves, index)
            shift = (move & KIND) * _COUNT_BITS
            write(tracer.queues, (move & KIND) * BATCH + (lengths >> shift & (1 << _COUNT_BITS) - 1), move >> INDEX)
            lengths += 1 << shift
        kind = (kind + 1) & 3

    # Until now a hit was a slot of a leaf.
    for ray in range(count if mode & ANY_HIT == 0 else 0):
        triangle = read(tracer.world.members, read(tracer.triangles, ray))
        write(tracer.triangles, ray, triangle)
        prefetch(tracer.world.triangles, triangle * TRIANGLE, TRIANGLE)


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
    axis = from_bits(where(along_x, 0, where(along_y, _AXIS, 2 * _AXIS)))
    slabs = ix, iy, iz, ox * ix, oy * iy, oz * iz, absolute(ix), absolute(iy), absolute(iz)
    return (*slabs, x, y, z, -u * per_w, -v * per_w, per_w, axis)


@inline
def _reciprocal(x: Floats) -> Floats:
    return 1 / where(absolute(x) < _LEAST_SLOPE, _LEAST_SLOPE, x)


@inline
def _later(tracer: Tracer, kind: int, index: int, waiting: int) -> int:
    """The node or leaf that is wanted a few steps from now, which is how long it takes to fetch."""
    return read(tracer.items, read(tracer.queues, kind * BATCH + minimum(index + _AHEAD, waiting - 1))) >> INDEX


@inline
def _test_boxes(tracer: Tracer, waiting: int) -> None:
    for index in range(waiting):
        later = _later(tracer, NODE, index, waiting)
        prefetch(tracer.world.boxes, later * BOXES, BOXES)
        prefetch(tracer.world.children, later * WIDTH, WIDTH)
        ray = read(tracer.queues, NODE * BATCH + index)
        item = read(tracer.items, ray)
        ix, iy, iz, px, py, pz, ax, ay, az = repeat_row(tracer.frames, (2 * ray * WIDTH) + 2 * (item & LOCAL), 9)
        x, y, z, wide, deep, tall = load_many(tracer.world.boxes, (item >> INDEX) * BOXES, 6)
        x, y, z = fma(x, ix, -px), fma(y, iy, -py), fma(z, iz, -pz)
        enter = maximum(maximum(fma(-wide, ax, x), fma(-deep, ay, y)), maximum(fma(-tall, az, z), 0))
        leave = minimum(fma(wide, ax, x), fma(deep, ay, y))
        leave = minimum(leave, minimum(fma(tall, az, z), read(tracer.distances, ray)))
        # A key sorts as the distance does, and names its child.
        keys = where(enter <= leave * (1 + SLACK), float_bits(enter) & -WIDTH | iota(), _NO_KEY)
        _descend(tracer, index, ray, item, keys, read(tracer.heights, ray))


@inline
def _resume(tracer: Tracer, waiting: int) -> None:
    """Take up the latest node that has children left, apart from those that a hit has since hidden."""
    for index in range(waiting):
        ray = read(tracer.queues, NOTHING * BATCH + index)
        height = read(tracer.heights, ray) - 1
        keys = load(tracer.stack_keys, (height * BATCH + ray) * WIDTH)
        limit = float_bits(to_float(read(tracer.distances, ray)) * (1 + SLACK)) | WIDTH - 1
        item = read(tracer.stack_items, height * BATCH + ray)
        _descend(tracer, index, ray, item, where(keys <= limit, keys, _NO_KEY), height)


@inline
def _descend(tracer: Tracer, index: int, ray: int, item: int, keys: Ints, height: int) -> None:
    """Send a ray to the nearest of a node's children, and put any others on its stack."""
    nearest, met = lowest_lane(keys), lane_bits(keys != _NO_KEY)
    store(tracer.stack_keys, (height * BATCH + ray) * WIDTH, where(keys == nearest, _NO_KEY, keys))
    write(tracer.stack_items, height * BATCH + ray, item)
    write(tracer.heights, ray, height + (met & (met - 1) != 0))
    child = read(tracer.world.children, (item >> INDEX) * WIDTH + (nearest & WIDTH - 1))
    write(tracer.items, ray, child)
    write(tracer.moves, index, ray << INDEX | where(met != 0, child & KIND, NOTHING + (height == 0)))


@inline
def _test_triangles(tracer: Tracer, waiting: int, mode: int) -> None:
    """The watertight test of Woop, Benthin and Wald (2013), which looks along the ray at sheared corners."""
    world, corners = tracer.world, tracer.world.corners
    for index in range(waiting):
        prefetch(corners, _later(tracer, LEAF, index, waiting) * CORNERS, CORNERS)
        ray = read(tracer.queues, LEAF * BATCH + index)
        item = read(tracer.items, ray)
        leaf, at = item >> INDEX, 2 * ray * WIDTH + 2 * (item & LOCAL)
        instance = where(item & LOCAL != 0, read(tracer.within, ray), leaf)
        ox, oy, oz, shear_x, shear_y, per_w = repeat_row(tracer.frames, at + 9, 6)
        last = np.float32(read(tracer.frames, at + 15)).view(np.int32)
        xs = load_many(corners, leaf * CORNERS + where(last == 2 * _AXIS, 0, last + _AXIS), 3)
        ys = load_many(corners, leaf * CORNERS + where(last == 0, 2 * _AXIS, last - _AXIS), 3)
        az, bz, cz = minus(load_many(corners, leaf * CORNERS + last, 3), (oz, oz, oz))
        ax, bx, cx = fma(az, shear_x, xs[0] - ox), fma(bz, shear_x, xs[1] - ox), fma(cz, shear_x, xs[2] - ox)
        ay, by, cy = fma(az, shear_y, ys[0] - oy), fma(bz, shear_y, ys[1] - oy), fma(cz, shear_y, ys[2] - oy)

        # Two triangles that share an edge compare the same two rounded products, so one of them takes the ray.
        a1, a2, b1, b2, c1, c2 = bx * cy, by * cx, cx * ay, cy * ax, ax * by, ay * bx
        inside = ((a1 >= a2) & (b1 >= b2) & (c1 >= c2)) | ((a1 <= a2) & (b1 <= b2) & (c1 <= c2))
        a, b, c = a1 - a2, b1 - b2, c1 - c2
        area, flags, reach = a + b + c, read(world.flags, instance), read(tracer.distances, ray)
        distance = (a * az + b * bz + c * cz) * per_w / area
        one_sided = np.float32((mode & FRONTS_ONLY != 0) & (flags & DOUBLE_SIDED == 0))
        inside &= (distance >= 0) & (distance <= reach * _MARGIN) & (area * per_w * one_sided <= 0)
        distance = where(inside, distance, NO_HIT)
        if flags & world.filtered and any_lane(inside):
            store(tracer.spill, 0, (distance, where(inside, b / area, 0), where(inside, c / area, 0)))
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
        is_done = (read(tracer.heights, ray) == 0) | (wins & (mode & ANY_HIT != 0))
        write(tracer.moves, index, ray << INDEX | NOTHING + is_done)


@inline
def _enter(tracer: Tracer, waiting: int) -> None:
    """Take rays into their instances' frames, sixteen at a time."""
    for first in range(0, waiting, WIDTH):
        start = INSTANCE * BATCH + first
        rays = where(iota() < waiting - first, load(tracer.queues, start), read(tracer.queues, start))
        placement = gather_rows(tracer.world.placements, (gather(tracer.items, rays) >> INDEX) * PLACEMENT, 16)
        given = gather_rows(tracer.rays, rays * RAY, RAY)
        origin, direction = in_frame(placement, given[0:3], given[8:11], given[3:6])
        store_rows(tracer.spill, 0, WIDTH, _frame(origin, direction))
        for index in range(first, minimum(first + WIDTH, waiting)):
            ray = read(tracer.queues, INSTANCE * BATCH + index)
            instance = read(tracer.items, ray) >> INDEX
            store(tracer.frames, (2 * ray + 1) * WIDTH, load(tracer.spill, (index - first) * WIDTH))
            write(tracer.within, ray, instance)
            write(tracer.items, ray, read(tracer.world.roots, instance))
            write(tracer.moves, index, ray << INDEX | NODE)
