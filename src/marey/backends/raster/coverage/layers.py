"""Order-independent transparency: each sample's see-through layers are sorted by depth, and shaded from the front.

What is opaque is covered first. Each see-through packet is then covered once, into a stack for each sample (a k-buffer:
Bavoil and others 2007). Where a stack overflows and light still gets through it, another round finds the layers behind.
"""

import math

from marey.backends.raster.coverage.samples import cover_packet
from marey.backends.raster.fragments.collection import look_up_texels
from marey.backends.raster.layout import BLOCKS, BOUNDS, FRAGMENT, NOBODY, PIXELS, PLACEMENT, STACK, TEXELS, Tile
from marey.drawlist.draws import COPLANAR, DARK, STROKE
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Floats,
    Ints,
    Mask,
    absolute,
    any_lane,
    float_bits,
    lane_bits,
    lowest_bit,
    maximum,
    to_float,
    where,
)
from marey.jit.memory import load, load_many, read, store, write
from marey.jit.stages import Stage, call

_EMPTY = -math.inf
"""The nearness of a place in a stack that holds nothing."""


@Stage
def draw_layers(tile: Tile) -> None:
    """Finish a tile whose opaque packets are covered and whose see-through ones wait in `deferred`.

    For sensors and shadows, each sample is left with the first layer that counts as solid.
    """
    pass_ = tile.pass_
    first = _take_slots(tile)
    for at in range(0, pass_.samples * PIXELS, WIDTH):
        store(tile.opaque_nearness, at, load(tile.nearness, at))
        store(tile.opaque_owners, at, load(tile.owners, at))
        store(tile.transmittance, at, 1)
        store(tile.ceilings, at, math.inf)
        store(tile.ceiling_owners, at, NOBODY)

    more = True
    while more:
        level = tile.layer % STACK
        if level == 0:
            _fill_stacks(tile, first)
        _pop(tile, level)
        if pass_.shade_layer:
            call(pass_.shade_layer, tile)
        else:
            call(pass_.set_up_attributes, tile)
            call(pass_.collect_fragments, tile)
            look_up_texels(tile)
        more = _dim(tile, level)
        tile.layer += 1


@inline
def _take_slots(tile: Tile) -> int:
    """Give the deferred packets slots in the scene's order, and return the first.

    `deferred` is left with those slots, nearest first, so that most layers are pushed with no need to move others.
    """
    scene, count = tile.scene, tile.deferred_count
    if tile.winner_count + count > tile.slots.size:
        call(tile.pass_.compact, tile)
    first = tile.winner_count
    for index in range(count):
        at = read(tile.deferred, index)
        number, packet = read(tile.band_packets, at), read(tile.band_packets, at + 1)
        write(tile.winners, 2 * (first + index), number)
        write(tile.winners, 2 * (first + index) + 1, packet)
        bounds, row = scene.packs[scene.draws[number].geometry].bounds, number * PLACEMENT + 8
        depth = read(tile.view_.placements, row + 3)
        for axis in range(3):
            centre = read(bounds, (packet >> 4) * BOUNDS + axis * WIDTH + (packet & 15))
            depth += centre * read(tile.view_.placements, row + axis)
        write(tile.deferred_depths, index, depth)
        write(tile.deferred, index, index)
    tile.winner_count = first + count

    gap = count
    while gap > 1:  # Shell's sort
        gap = maximum(gap * 4 // 9, 1)
        for start in range(gap, count):
            index, at = read(tile.deferred, start), start
            depth = read(tile.deferred_depths, index)
            while at >= gap and read(tile.deferred_depths, read(tile.deferred, at - gap)) > depth:
                write(tile.deferred, at, read(tile.deferred, at - gap))
                at -= gap
            write(tile.deferred, at, index)
    return first


@inline
def _fill_stacks(tile: Tile, first: int) -> None:
    """Find the nearest `STACK` layers behind each sample's ceiling, and lower the ceiling to the last of them."""
    stacks = tile.pass_.samples * BLOCKS
    for stack in range(stacks):
        write(tile.stack_heights, stack, 0)
    for index in range(tile.deferred_count):
        slot, tile.claim_count = first + read(tile.deferred, index), 0
        cover_packet(tile, read(tile.winners, 2 * slot), read(tile.winners, 2 * slot + 1), slot * WIDTH)
        for claim in range(tile.claim_count):
            at, owner = read(tile.claim_notes, 2 * claim), read(tile.claim_notes, 2 * claim + 1)
            nearness, ceiling = load(tile.claims, claim * WIDTH), load(tile.ceilings, at)
            shows = _level_with(nearness, load(tile.opaque_nearness, at))
            shows &= _before(ceiling, load(tile.ceiling_owners, at), nearness, owner)
            if any_lane(shows):
                _push(tile, at >> 4, shows, nearness, owner)
    for stack in range(stacks):
        if read(tile.stack_heights, stack) == STACK:
            last = _place(tile, stack, STACK - 1)
            store(tile.ceilings, stack * WIDTH, load(tile.stack_nearness, last))
            store(tile.ceiling_owners, stack * WIDTH, load(tile.stack_owners, last))
        else:
            store(tile.ceilings, stack * WIDTH, _EMPTY)
        if tile.scene.stroke_radius > 0:
            _merge_joints(tile, stack)
        _settle_ties(tile, stack)


@inline
def _push(tile: Tile, stack: int, moving: Mask, nearness: Floats, owner: int) -> None:
    """One step of an insertion sort, in each lane. The place past a full stack takes what falls off it."""
    level = height = read(tile.stack_heights, stack)
    top = _place(tile, stack, height)
    store(tile.stack_nearness, top, _EMPTY)
    store(tile.stack_owners, top, NOBODY)
    while any_lane(moving):
        here, above = _place(tile, stack, level), _place(tile, stack, maximum(level - 1, 0))
        other, other_owner = load(tile.stack_nearness, above), load(tile.stack_owners, above)
        passes = moving & _before(nearness, owner, other, other_owner) if level else moving & ~moving
        kept, kept_owner = load(tile.stack_nearness, here), load(tile.stack_owners, here)
        store(tile.stack_nearness, here, where(passes, other, where(moving, nearness, kept)))
        store(tile.stack_owners, here, where(passes, other_owner, where(moving, owner, kept_owner)))
        moving, level = passes, level - 1
    if height < STACK and any_lane(load(tile.stack_nearness, top) > _EMPTY):
        write(tile.stack_heights, stack, height + 1)


@inline
def _merge_joints(tile: Tile, stack: int) -> None:
    """Where strokes of one draw meet, keep only the first."""
    for level in range(1, read(tile.stack_heights, stack)):
        here, above = _place(tile, stack, level), _place(tile, stack, level - 1)
        nearness = load(tile.stack_nearness, here)
        lanes = lane_bits((nearness > _EMPTY) & (nearness == load(tile.stack_nearness, above)))
        while lanes:
            lane = lowest_bit(lanes)
            lanes &= lanes - 1
            number = read(tile.winners, 2 * (read(tile.stack_owners, here + lane) >> 4))
            other = read(tile.winners, 2 * (read(tile.stack_owners, above + lane) >> 4))
            if number == other and tile.scene.draws[number].flags & STROKE:
                write(tile.stack_owners, above + lane, NOBODY)


@inline
def _settle_ties(tile: Tile, stack: int) -> None:
    """Put the later on top, of layers that only rounding tells apart."""
    for level in range(1, read(tile.stack_heights, stack)):
        here = _place(tile, stack, level)
        nearness, mine = load(tile.stack_nearness, here), load(tile.stack_owners, here)
        rising = mine != NOBODY
        for upper in range(level - 1, -1, -1):
            above = _place(tile, stack, upper)
            other = load(tile.stack_owners, above)
            rising &= (mine > other) & _level_with(nearness, load(tile.stack_nearness, above))
            if not any_lane(rising):
                break
            store(tile.stack_owners, here, where(rising, other, load(tile.stack_owners, here)))
            store(tile.stack_owners, above, where(rising, mine, other))
            here = above


@inline
def _pop(tile: Tile, level: int) -> None:
    """Give each sample that light still reaches to a layer of its stack, or past the last to what is opaque."""
    for stack in range(tile.pass_.samples * BLOCKS):
        at = stack * WIDTH
        reached = load(tile.transmittance, at) > 0
        if any_lane(reached):
            nearness, owner = load(tile.opaque_nearness, at), load(tile.opaque_owners, at)
            if level < read(tile.stack_heights, stack):
                layer = load(tile.stack_nearness, _place(tile, stack, level))
                owner = where(layer > _EMPTY, load(tile.stack_owners, _place(tile, stack, level)), owner)
                nearness = where(layer > _EMPTY, layer, nearness)
            store(tile.nearness, at, where(reached, nearness, load(tile.nearness, at)))
            store(tile.owners, at, where(reached, owner, load(tile.owners, at)))


@inline
def _dim(tile: Tile, level: int) -> bool:
    """Dim each sample by its owner's alpha. Returns whether light still reaches any layer behind."""
    scene, pass_ = tile.scene, tile.pass_
    for fragment in range(tile.fragment_count):
        weight, bits = load_many(tile.fragments, fragment * FRAGMENT + 3 * WIDTH, 2)
        owner = where(weight > 0, float_bits(bits), NOBODY - 1)  # An idle lane matches no sample.
        if pass_.shade_layer:
            alpha = load(tile.radiance, fragment * TEXELS + 3 * WIDTH)
        else:
            alpha = load(tile.texels, fragment * scene.texel_stride + 3 * WIDTH)
            alpha = where(alpha >= pass_.solid_alpha, 1.0, 0.0)
        for at in range(read(tile.fragment_blocks, fragment) * WIDTH, pass_.samples * PIXELS, PIXELS):
            passed = load(tile.transmittance, at)
            store(tile.transmittance, at, where(load(tile.owners, at) == owner, passed * (1 - alpha), passed))

    more = False
    for stack in range(pass_.samples * BLOCKS):
        passed = to_float(0)
        if level < read(tile.stack_heights, stack):
            passed = load(tile.transmittance, stack * WIDTH)
            passed = where(
                (passed > DARK) & (load(tile.stack_nearness, _place(tile, stack, level)) > _EMPTY), passed, 0
            )
            if pass_.shade_layer and level + 1 == read(tile.stack_heights, stack) < STACK:
                passed = where(load(tile.opaque_owners, stack * WIDTH) != NOBODY, passed, 0)  # Else nothing is left.
        store(tile.transmittance, stack * WIDTH, passed)
        more |= any_lane(passed > 0)
    return more


@inline
def _place(tile: Tile, stack: int, level: int) -> int:
    """Stacks lie level by level, so that the deep ones of most scenes are memory that is never touched."""
    return level * (tile.pass_.samples * PIXELS + WIDTH) + stack * WIDTH


@inline
def _before(nearness: Floats, owner: Ints, other: Floats, other_owner: Ints) -> Mask:
    """The strict order of layers, by which rounds neither skip one nor repeat one."""
    return (nearness > other) | ((nearness == other) & (owner > other_owner))


@inline
def _level_with(nearness: Floats, other: Floats) -> Mask:
    """Whether a layer is before another, or in its plane."""
    return nearness + absolute(nearness) * COPLANAR >= other
