"""Casting a user's rays at what the sensors see."""

import numpy as np

from marey.backends.raytrace.hits import candidates, face_of, hit_on
from marey.backends.raytrace.layout import BATCH, MISSED, NO_HIT, PLACEMENT, RAY, Tracer
from marey.backends.raytrace.meshes import TRIANGLE
from marey.backends.raytrace.traversal import FRONTS_ONLY, in_frame, trace
from marey.backends.raytrace.world import World
from marey.drawlist.draws import SENSOR_ALPHA, SENSOR_PASS, VARYING_ALPHA
from marey.drawlist.recycling import Recycler
from marey.drawlist.snapshot import Snapshot
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Doubles,
    any_lane,
    iota,
    maximum,
    minimum,
    sqrt,
    to_double,
    to_float,
    to_int,
    to_single,
    where,
)
from marey.jit.memory import gather, gather_rows, load, load_many, prefetch, repeat_row, store, store_rows
from marey.jit.stages import Stage, call
from marey.jit.structs import Struct, aligned, array, integer, struct
from marey.jit.thread_pool import ThreadPool
from marey.jit.triples import load_triples, store_triples
from marey.jit.vectors import Vector, dot, either, minus, plus_scaled, scaled

_RESULTS = {
    "distance": (np.float64, ()),
    "ids": (np.int32, ()),
    "faces": (np.int32, ()),
    "points": (np.float64, (3,)),
    "normals": (np.float32, (3,)),
    "barycentrics": (np.float32, (3,)),
}
_RUN = 3 * WIDTH
_RAYS_AT_ONCE = 1 << 20
"""Ctrl-C is heard between runs of so many."""


class _Cast(Struct):
    origins, directions = array(np.float64), array(np.float64)
    """Each has three numbers for every ray, or three for all."""
    limits = array(np.float64)
    """The world's origin, the centre and radius of a sphere around it, and the least and greatest distance."""
    instance_ids = array(np.int32)
    first, count, mode, trace = integer(), integer(), integer(), integer()
    distance, points = array(np.float64), array(np.float64)
    ids, faces = array(np.int32), array(np.int32)
    normals, barycentrics = array(np.float32), array(np.float32)


class _Worker(Struct):
    cast, tracer = struct(_Cast), struct(Tracer)
    starts = array(np.float64)
    """For each 16 rays: their origins, their unit directions, and the distance at which tracing begins."""


class Caster:
    """One thread at a time uses one."""

    def __init__(self, threads: int) -> None:
        self._world, self._cast, self._recycler = World(SENSOR_PASS, VARYING_ALPHA), _Cast(trace=trace), Recycler()
        self._workers = [
            _Worker(cast=self._cast, tracer=Tracer(self._world.data), starts=aligned(7 * BATCH, np.float64))
            for _ in range(threads)
        ]
        self._pool = ThreadPool(self._workers)

    def cast(
        self, snapshot: Snapshot, origins: np.ndarray, directions: np.ndarray, span: tuple[float, float], backs: bool
    ) -> dict[str, np.ndarray]:
        """The `_RESULTS` of N rays. `origins` and `directions` are each contiguous float64, (N, 3) or (1, 3)."""
        world, cast, (count, _) = self._world, self._cast, np.broadcast_shapes(origins.shape, directions.shape)
        world.follow(snapshot)
        if (world.data.map_numbers >= 0).any():
            world.data.filter, world.data.filtered = _cut_out, VARYING_ALPHA
        for worker in self._workers:
            worker.tracer.allow_for(world.depth)
        low, high = world.bounds
        cast.limits = np.array([*world.origin, *(low + high) / 2, np.linalg.norm(high - low), *span])
        cast.instance_ids, cast.mode = np.append(world.draws["id"], np.int32(0)), 0 if backs else FRONTS_ONLY

        padded = -(-count // WIDTH) * WIDTH
        results = {name: self._recycler.empty(name, (padded, *shape), kind) for name, (kind, shape) in _RESULTS.items()}
        arrays = {"origins": origins, "directions": directions, **results}
        for name, values in arrays.items():
            setattr(cast, name, values)
        try:
            for cast.first in range(0, count, _RAYS_AT_ONCE):
                cast.count = min(count - cast.first, _RAYS_AT_ONCE)
                self._pool.run(_cast_batch, -(-cast.count // BATCH))
        finally:
            for name in arrays:
                delattr(cast, name)
        return {name: values[:count] for name, values in results.items()}


@Stage
def _cast_batch(worker: _Worker, batch: int) -> None:
    cast = worker.cast
    first, count = cast.first + batch * BATCH, minimum(cast.count - batch * BATCH, BATCH)
    for ray in range(0, count, WIDTH):
        _launch(worker, first + ray, ray)
    call(cast.trace, worker.tracer, count, cast.mode)
    for ray in range(0, count, WIDTH):
        _report(worker, first + ray, ray)


@inline
def _launch(worker: _Worker, number: int, ray: int) -> None:
    """Rays from afar first come near in float64, so that float32 has only the world itself to span."""
    cast, tracer = worker.cast, worker.tracer
    x, y, z, cx, cy, cz, radius, near, far = repeat_row(cast.limits, 0, 9)
    origin, direction = _rows(cast.origins, number), _rows(cast.directions, number)
    direction = scaled(direction, 1 / sqrt(dot(direction, direction)))
    offset = minus(origin, (x, y, z))
    start = maximum(dot(minus((cx, cy, cz), offset), direction) - radius, near)
    store(worker.starts, 7 * ray, (*origin, *direction, start))
    offset = plus_scaled(offset, direction, start)
    rounded, zero = _singles(offset), to_float(0)
    remainder = _singles(minus(offset, (to_double(rounded[0]), to_double(rounded[1]), to_double(rounded[2]))))
    is_ray = dot(rounded, _singles(direction)) * 0 == 0
    limit = where(is_ray, minimum(to_single(far - start) * (1 + 2.0**-22), 1e30), 0)
    store_rows(tracer.rays, ray * RAY, RAY, (*rounded, *_singles(direction), limit, zero, *remainder, zero))


@inline
def _rows(vectors: np.ndarray, number: int) -> Vector:
    if vectors.size == 3:
        return repeat_row(vectors, 0, 3)
    if 3 * (number + BATCH + WIDTH) <= vectors.size:  # These arrive while this batch is traced.
        prefetch(vectors, 3 * (number + BATCH), _RUN)
    return load_triples(vectors, number)


@inline
def _singles(vector: tuple[Doubles, Doubles, Doubles]) -> Vector:
    return to_single(vector[0]), to_single(vector[1]), to_single(vector[2])


@inline
def _report(worker: _Worker, number: int, ray: int) -> None:
    cast, tracer, world = worker.cast, worker.tracer, worker.tracer.world
    instances, start = load(tracer.instances, ray), load_many(worker.starts, 7 * ray, 7)
    met, zero = instances != MISSED, to_float(0)
    distance = start[6] + to_double(where(met, load(tracer.distances, ray), np.inf))
    store(cast.distance, number, distance)
    x, y, z = plus_scaled(start[0:3], start[3:6], where(met, distance, np.nan))
    store_triples(cast.points, number, x, y, z)
    ids, faces, normal, weights = to_int(0), to_int(-1), (zero, zero, zero), (zero, zero, zero)
    if any_lane(met):
        instances = maximum(instances, 0)
        triangle = gather_rows(world.triangles, where(met, load(tracer.triangles, ray), 0) * TRIANGLE, TRIANGLE)
        placement = gather_rows(world.placements, instances * PLACEMENT, 16)
        given = gather_rows(tracer.rays, (iota() + ray) * RAY, RAY)
        origin, direction = in_frame(placement, given[0:3], given[8:11], given[3:6])
        hit = hit_on(triangle, placement, origin, direction)
        ids, faces = where(met, gather(cast.instance_ids, instances), 0), where(met, face_of(triangle), -1)
        normal, weights = either(met, hit.normal, normal), either(met, hit.weights, weights)
    store(cast.ids, number, ids)
    store(cast.faces, number, faces)
    store_triples(cast.normals, number, normal[0], normal[1], normal[2])
    store_triples(cast.barycentrics, number, weights[0], weights[1], weights[2])


@Stage
def _cut_out(tracer: Tracer, ray: int, instance: int, leaf: int) -> None:
    """Drop the hits at which a surface is too clear for the sensors."""
    distance, alpha = candidates(tracer, instance, leaf)
    store(tracer.spill, 0, where(alpha >= SENSOR_ALPHA, distance, NO_HIT))
