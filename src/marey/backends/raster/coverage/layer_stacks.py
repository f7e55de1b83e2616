"""A stack of see-through layers for each sample, nearest first: a k-buffer (Bavoil and others 2007).

Layers are put on as they come, and sorted afterwards, the 16 stacks of a block side by side. Those that run out of
room are sorted sooner and cut back to `STACK` layers, and from then on refuse whatever is behind those.
"""

import math
from typing import Any

import numpy as np

from marey.backends.raster.layout import NOBODY, PIXELS, STACK, STACK_ROOM, Tile
from marey.drawlist.draws import COPLANAR, STROKE
from marey.jit.bits import count_bits, lowest_bit, set_bits
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Floats,
    Ints,
    Mask,
    absolute,
    any_lane,
    float_bits,
    from_bits,
    highest_lane,
    lane_bits,
    maximum,
    minimum,
    rarely,
    to_int,
    where,
)
from marey.jit.memory import load, load_many, read, store, write

EMPTY = -math.inf
"""The nearness of a place in a stack that holds nothing."""

_BATCH = 4
"""Claims whose lanes have a bit each in one integer."""
_FEW = 10
"""Fewer lanes than this are sooner pushed one by one, as their stacks are seldom equally high."""

Layer = tuple[Floats, Ints]
"""The nearness and the owner, for each sample of a block."""


@inline
def clear_stacks(tile: Tile, at: int) -> None:
    """`at` is always the place of a block's samples in the tile's arrays."""
    store(tile.stack_counts, at, 0)
    store(tile.stack_floors, at, EMPTY)


@inline
def push_claims(tile: Tile) -> bool:
    """Put the tile's claims on their stacks, where they can show. Gives whether any can, in this round or later."""
    notes, counts, stacks, stride, shown = tile.claim_notes, tile.stack_counts, tile.stacks, _stride(tile), False
    for first in range(0, tile.claim_count, _BATCH):
        last, singles, highest = minimum(first + _BATCH, tile.claim_count), 0, 0
        for claim in range(first, last):
            at, owner, nearness = read(notes, 2 * claim), read(notes, 2 * claim + 1), load(tile.claims, claim * WIDTH)
            lanes = _shows(tile, at, (nearness, owner))
            shown |= any_lane(lanes)
            lanes &= _is_above_floor(tile, at, (nearness, owner))
            if count_bits(lane_bits(lanes)) < _FEW:
                singles |= lane_bits(lanes) << WIDTH * (claim - first)
            else:
                highest = maximum(highest, _push(tile, at, lanes, nearness, owner))
        for single in set_bits(singles):
            note = first * WIDTH + single
            at, owner = read(notes, 2 * (note >> 4)), read(notes, 2 * (note >> 4) + 1)
            level = read(counts, at + (note & 15))
            write(counts, at + (note & 15), level + 1)
            place, highest = level * stride + 2 * at + (note & 15), maximum(highest, level)
            write(stacks, place, read(tile.claims, note))
            write(stacks, place + WIDTH, np.int32(owner).view(np.float32))
        if highest >= STACK_ROOM - _BATCH:
            for claim in range(first, last):
                if any_lane(load(counts, read(notes, 2 * claim)) > STACK_ROOM - _BATCH):
                    _cut_back(tile, read(notes, 2 * claim))
    return shown


@inline
def _shows(tile: Tile, at: int, layer: Layer) -> Mask:
    """Whether a layer is before what is opaque, and behind those of earlier rounds, which let some light through."""
    shows = _is_level_with(layer[0], load(tile.opaque_nearness, at))
    if tile.layer:
        ceiling = load(tile.ceilings, at), load(tile.ceiling_owners, at)
        shows &= _is_before(ceiling, layer) & (load(tile.transmittance, at) > 0)
    return shows


@inline
def _is_above_floor(tile: Tile, at: int, layer: Layer) -> Mask:
    """Whether a layer is before the last that was kept when the stack was cut back."""
    floor = load(tile.stack_floors, at)
    if rarely(any_lane(layer[0] == floor)):
        return _is_before(layer, (floor, layer_at(tile, at, STACK - 1)[1]))
    return layer[0] > floor


@inline
def _push(tile: Tile, at: int, lanes: Mask, nearness: Floats, owner: int) -> int:
    """Put a layer on some of a block's stacks: together, on those that are equally high. Gives the highest level."""
    counts, waiting, highest = load(tile.stack_counts, at), lane_bits(lanes), 0
    while waiting:
        level = read(tile.stack_counts, at + lowest_bit(waiting))
        takes, (other, other_owner) = lanes & (counts == level), layer_at(tile, at, level)
        _put(tile, at, level, (where(takes, nearness, other), where(takes, owner, other_owner)))
        waiting, highest = waiting & ~lane_bits(takes), maximum(highest, level)
    store(tile.stack_counts, at, where(lanes, counts + 1, counts))
    return highest


@inline
def finish_stacks(tile: Tile, at: int) -> Layer:
    """Put a block's layers in the order in which they are blended. Gives the last, in the stacks that are full."""
    height = _cut_back(tile, at)
    write(tile.stack_heights, at >> 4, height)
    last = layer_at(tile, at, STACK - 1) if height == STACK else (load(tile.stack_floors, at), to_int(NOBODY))
    if tile.scene.stroke_radius > 0:
        _merge_joints(tile, at, height)
    if _level_ties(tile, at, height):
        _sort(tile, at, height)
    return last


@inline
def layer_at(tile: Tile, at: int, level: int) -> Layer:
    return _layer(tile.stacks, 2 * at + level * _stride(tile))


@inline
def _layer(stacks: Any, place: int) -> Layer:
    nearness, owner = load_many(stacks, place, 2)
    return nearness, float_bits(owner)


@inline
def _is_before(layer: Layer, other: Layer) -> Mask:
    """The strict order of layers, by which rounds neither skip one nor repeat one."""
    return (layer[0] > other[0]) | ((layer[0] == other[0]) & (layer[1] > other[1]))


@inline
def _is_level_with(nearness: Floats, other: Floats) -> Mask:
    """Whether a layer is before another, or in its plane."""
    return nearness + absolute(nearness) * COPLANAR >= other


@inline
def _cut_back(tile: Tile, at: int) -> int:
    """Sort a block's stacks and keep the nearest `STACK` layers of each. Gives the height of the highest."""
    counts = load(tile.stack_counts, at)
    height = highest_lane(counts)
    for level in range(height):
        if any_lane(counts <= level):
            nearness, owner = layer_at(tile, at, level)
            _put(tile, at, level, (where(counts > level, nearness, EMPTY), where(counts > level, owner, NOBODY)))
    _sort(tile, at, height)
    if height >= STACK:
        store(tile.stack_counts, at, minimum(counts, STACK))
        store(tile.stack_floors, at, layer_at(tile, at, STACK - 1)[0])
    return minimum(height, STACK)


@inline
def _sort(tile: Tile, at: int, height: int) -> None:
    """Insertion, for as long as the layers seem to have come nearly in order."""
    stacks, stride, moves = tile.stacks, _stride(tile), 0
    for start in range(1, height):
        here = 2 * at + start * stride
        while here > 2 * at and any_lane(_is_before(_layer(stacks, here), _layer(stacks, here - stride))):
            _exchange(stacks, here - stride, here)
            here, moves = here - stride, moves + 1
        if moves > 2 * start + 8:
            _merge_exchange(stacks, 2 * at, stride, height)
            return


@inline
def _merge_exchange(stacks: Any, first: int, stride: int, height: int) -> None:
    """Batcher's sorting network, whose steps are the same for all lanes: Knuth's algorithm 5.2.2M, with his letters."""
    top = 1
    while 2 * top < height:
        top *= 2
    p = top
    while p:
        q, r, d = top, 0, p
        while d:
            i = r
            while i + d < height:
                _exchange(stacks, first + i * stride, first + (i + d) * stride)
                i = (i | p) + 1 & ~p | r  # The next that has i & p == r.
            q, r, d = q >> 1, p, q - p
        p >>= 1


@inline
def _exchange(stacks: Any, upper: int, lower: int) -> None:
    """Put the nearer of two layers at the place `upper`."""
    a, b = _layer(stacks, upper), _layer(stacks, lower)
    swap = _is_before(b, a)
    store(stacks, upper, (maximum(a[0], b[0]), from_bits(where(swap, b[1], a[1]))))
    store(stacks, lower, (minimum(a[0], b[0]), from_bits(where(swap, a[1], b[1]))))


@inline
def _merge_joints(tile: Tile, at: int, height: int) -> None:
    """Where strokes of one draw meet, keep only the first."""
    for level in range(1, height):
        (nearness, owners), (above, others) = layer_at(tile, at, level), layer_at(tile, at, level - 1)
        lanes = lane_bits((nearness > EMPTY) & (nearness == above))
        if lanes:
            store(tile.spill_ints, 0, (owners, others))
            for lane in set_bits(lanes):
                number = read(tile.winners, 2 * (read(tile.spill_ints, lane) >> 4))
                other = read(tile.winners, 2 * (read(tile.spill_ints, WIDTH + lane) >> 4))
                if number == other and tile.scene.draws[number].flags & STROKE:
                    write(tile.spill_ints, WIDTH + lane, NOBODY)
            _put(tile, at, level - 1, (above, load(tile.spill_ints, WIDTH)))


@inline
def _level_ties(tile: Tile, at: int, height: int) -> bool:
    """Give layers that only rounding tells apart one nearness, so that the later goes on top. Gives whether any did."""
    tied = False
    if height > 1:
        plane = above = layer_at(tile, at, 0)[0]
        for level in range(1, height):
            nearness, owner = layer_at(tile, at, level)
            plane, above = where(_is_level_with(nearness, above), plane, nearness), nearness
            if any_lane(plane > nearness):
                _put(tile, at, level, (plane, owner))
                tied = True
    return tied


@inline
def _put(tile: Tile, at: int, level: int, layer: Layer) -> None:
    store(tile.stacks, 2 * at + level * _stride(tile), (layer[0], from_bits(layer[1])))


@inline
def _stride(tile: Tile) -> int:
    """Stacks lie level by level, so that the deep ones of most scenes are memory that is never touched."""
    return 2 * (tile.pass_.samples * PIXELS + WIDTH)
