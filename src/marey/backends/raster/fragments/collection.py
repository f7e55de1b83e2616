"""Fragments, the points to shade: one for each primitive in each pixel, at the middle of the samples that it owns."""

import numpy as np

from marey.backends.raster.coverage.samples import place_in
from marey.backends.raster.layout import FRAGMENT, NOBODY, PIXELS, Tile
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Floats, Ints, all_lanes, any_lane, from_bits, highest_lane, to_float, to_int, where
from marey.jit.memory import load, read, store, write
from marey.jit.stages import Stage, call


@Stage
def collect_fragments(tile: Tile) -> None:
    """List the fragments of the pending blocks."""
    tile.fragment_count = 0
    samples, share = tile.pass_.samples, np.float32(1 / tile.pass_.samples)
    for index in range(tile.pending_count):
        block = read(tile.pending, index)
        owner, nearness = load(tile.owners, block * WIDTH), load(tile.nearness, block * WIDTH)
        differences = to_int(tile.layer)
        for at in range(PIXELS + block * WIDTH, samples * PIXELS, PIXELS):
            differences, nearness = differences | owner ^ load(tile.owners, at), nearness + load(tile.nearness, at)
        if any_lane(differences != 0):
            _collect_samples(tile, block)
        elif any_lane(owner != NOBODY):  # No edge crosses a pixel, and the middle of all its samples is its centre.
            x, y = place_in(tile, block, 0.0, 0.0)
            add_fragment(tile, block, x, y, nearness * share, where(owner != NOBODY, 1.0, 0.0), _filled(owner))


@inline
def add_fragment(tile: Tile, block: int, x: Floats, y: Floats, nearness: Floats, weight: Floats, owner: Ints) -> None:
    """What is shaded there will be added to the light of `block`. Every lane needs an owner that has attributes."""
    store(tile.fragments, tile.fragment_count * FRAGMENT, (x, y, nearness, weight, from_bits(owner)))
    write(tile.fragment_blocks, tile.fragment_count, block)
    tile.fragment_count += 1


@inline
def look_up_texels(tile: Tile) -> None:
    """Fill in the texels of the fragments."""
    if tile.pass_.sample_textures:
        call(tile.pass_.sample_textures, tile)
    if tile.pass_.modulate:
        call(tile.pass_.modulate, tile)


@inline
def _filled(owner: Ints) -> Ints:
    """Idle lanes borrow a neighbour's owner, so that a block with one primitive fetches one row of attributes."""
    return owner if all_lanes(owner != NOBODY) else where(owner != NOBODY, owner, highest_lane(owner))


@inline
def _collect_samples(tile: Tile, block: int) -> None:
    """In each round, every pixel picks the primitive of its first sample that is still waiting."""
    pass_, waiting = tile.pass_, tile.spill_ints
    owner = to_int(NOBODY)
    for sample in range(pass_.samples):
        at = sample * PIXELS + block * WIDTH
        mine = load(tile.owners, at)
        if tile.layer:
            mine = where(load(tile.transmittance, at) > 0, mine, NOBODY)
        store(waiting, sample * WIDTH, mine)
        owner = where(owner == NOBODY, mine, owner)

    while any_lane(owner != NOBODY):
        count = weight = dx = dy = nearness = to_float(0)
        following = to_int(NOBODY)
        for sample in range(pass_.samples):
            at, mine = sample * PIXELS + block * WIDTH, load(waiting, sample * WIDTH)
            taken = (mine == owner) & (mine != NOBODY)
            count = where(taken, count + 1, count)
            dx = where(taken, dx + read(pass_.offsets, 2 * sample), dx)
            dy = where(taken, dy + read(pass_.offsets, 2 * sample + 1), dy)
            nearness = where(taken, nearness + load(tile.nearness, at), nearness)
            if tile.layer:
                weight = where(taken, weight + load(tile.transmittance, at), weight)
            mine = where(taken, NOBODY, mine)
            store(waiting, sample * WIDTH, mine)
            following = where(following == NOBODY, mine, following)
        share = where(count > 0, 1 / count, 0)
        x, y = place_in(tile, block, dx * share, dy * share)
        weight = (weight if tile.layer else count) * (1 / pass_.samples)
        add_fragment(tile, block, x, y, nearness * share, weight, _filled(owner))
        owner = following
