"""Trilinear filtering of many look-ups at a time.

Look-ups wait in a queue for each sampler. One loop then finds the mip levels of all, a second their footprints, and a
third fetches and blends. Each is short enough for the processor to overlap its turns, which one loop of all is not.
"""

import numpy as np

from marey.backends.raster.layout import FETCH, LOOKUP, QUEUE, QUEUES, Tile
from marey.jit.bits import set_bits
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Mask, float_bits, from_bits, lane_bits, minimum, to_float, to_int, where
from marey.jit.memory import load, load_many, read, store, write
from marey.jit.stages import Stage, call
from marey.jit.vectors import Vector, plus
from marey.shading.maps import MAP_KINDS
from marey.shading.textures import (
    Sampler,
    bilinear_weights,
    blend,
    blend_texels,
    fetch,
    footprint,
    level_weight,
    levels_for,
    wrapped,
)

_SPREAD = 5
"""How far apart the queues of successive sets of maps start. It is odd, so that 16 colour maps have one each."""


@inline
def empty_queues(tile: Tile) -> None:
    store(tile.queues, 0, 0)


@inline
def drain_queues(tile: Tile) -> None:
    """Make all look-ups that still wait."""
    for queue in set_bits(lane_bits(load(tile.queues, 0) > 0)):
        call(tile.pass_.filter_textures, tile, queue)


@inline
def join_queue(tile: Tile, number: int, kind: int, count: int) -> int:
    """Make room for look-ups in one kind of map of one set of maps, and give the first's entry in `Tile.lookups`.

    Samplers that fall on the same queue take turns.
    """
    queue, name = number * _SPREAD + kind & QUEUES - 1, number * MAP_KINDS + kind
    length = read(tile.queues, queue)
    if length and (read(tile.queues, QUEUES + queue) != name or length + count > QUEUE):
        call(tile.pass_.filter_textures, tile, queue)
        length = 0
    write(tile.queues, queue, length + count)
    write(tile.queues, QUEUES + queue, name)
    return queue * QUEUE + length


@Stage
def filter_textures(tile: Tile, queue: int) -> None:
    """Make the look-ups that wait in a queue. There is at least one, and each has a lane that wants something."""
    name = read(tile.queues, QUEUES + queue)
    sampler = tile.scene.maps[name // MAP_KINDS].samplers[name % MAP_KINDS]
    first, length, count = queue * QUEUE, read(tile.queues, queue), 0
    alpha = to_float(0 if sampler.alphas.size else sampler.strength)
    for entry in range(first, first + length):
        u, v, level = load_many(tile.lookups, entry * LOOKUP, 3)
        store(tile.lookups, entry * LOOKUP, (wrapped(u, sampler.wrap_u), wrapped(v, sampler.wrap_v)))
        write(tile.spill_ints, entry - first, levels_for(level, level >= 0))
        put_texels(tile, read(tile.lookup_places, entry), level >= 0, (0, 0, 0, alpha))
    for entry in range(first, first + length):
        u, v, level = load_many(tile.lookups, entry * LOOKUP, 3)
        for number in set_bits(read(tile.spill_ints, entry - first)):
            offsets, right, down = footprint(sampler, u, v, number)
            store(tile.fetches, count * FETCH, (from_bits(offsets), right, down, level_weight(level, number)))
            write(tile.fetch_notes, 2 * count, read(tile.lookup_places, entry))
            write(tile.fetch_notes, 2 * count + 1, number)
            count += 1
    if sampler.srgb:  # Each call has a loop of its own, with no branch.
        _add_colors(tile, sampler, count, True)
    else:
        _add_colors(tile, sampler, count, False)
    for index in range(count if sampler.alphas.size else 0):
        at, alphas = read(tile.fetch_notes, 2 * index) + 3 * WIDTH, _fetch(tile, sampler, sampler.alphas, index)
        store(tile.texels, at, load(tile.texels, at) + blend(alphas, _weights(tile, index)))


@inline
def _add_colors(tile: Tile, sampler: Sampler, count: int, srgb: bool) -> None:
    """Each turn fetches the texels for the next, so that the processor has work while they arrive."""
    following = to_int(0), to_int(0), to_int(0), to_int(0)
    for index in range(-1, count):
        texels, following = following, _fetch(tile, sampler, sampler.texels, minimum(index + 1, count - 1))
        if index >= 0:
            at, color = read(tile.fetch_notes, 2 * index), blend_texels(texels, _weights(tile, index), srgb)
            store(tile.texels, at, plus(load_many(tile.texels, at, 3), color))


@inline
def _fetch(tile: Tile, sampler: Sampler, plane: np.ndarray, index: int) -> Vector:
    return fetch(sampler, plane, read(tile.fetch_notes, 2 * index + 1), float_bits(load(tile.fetches, index * FETCH)))


@inline
def _weights(tile: Tile, index: int) -> Vector:
    right, down, weight = load_many(tile.fetches, index * FETCH + WIDTH, 3)
    return bilinear_weights(right, down, weight)


@inline
def put_texels(tile: Tile, at: int, mine: Mask, values: Vector) -> None:
    """Write four values to some lanes of `Tile.texels`."""
    a, b, c, d = load_many(tile.texels, at, 4)
    store(tile.texels, at, (where(mine, values[0], a), where(mine, values[1], b)))
    store(tile.texels, at + 2 * WIDTH, (where(mine, values[2], c), where(mine, values[3], d)))
