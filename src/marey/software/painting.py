"""Turning the owners of a tile's samples into light, one layer at a time."""

import math

from marey.drawlist.parts import LOOK
from marey.kernels.lanes import WIDTH, any_lane, float_bits, to_float, where
from marey.kernels.memory import gather, load, load_many, read, store
from marey.kernels.stages import Stage, call
from marey.software.layout import BLOCKS, NOBODY, PIXELS, SPOT, TEXELS, Tile
from marey.software.spots import is_finished

_DARK = 1 / 512
"""Once the layers in front let less than this through, nothing behind them can show."""


@Stage
def paint(tile: Tile) -> None:
    """Add the light of the current layer."""
    job = tile.job
    call(job.describe, tile)
    if tile.layer == 0:
        tile.finished = 0
        if job.shade_coarsely and tile.winner_count:
            call(job.shade_coarsely, tile)
        for block in range(BLOCKS):
            if not is_finished(tile, block):
                store(tile.light, block * TEXELS, (0, 0, 0, 0))
    if tile.winner_count:
        call(job.collect, tile)
        if job.mapped:
            call(job.sample_maps, tile)
        call(job.shade, tile, job.mapped)


@Stage
def peel(tile: Tile) -> int:
    """Dim each sample by its owner's alpha, and clear those that light still gets through. Returns 0 if none."""
    job = tile.job
    if not job.paint:
        tile.finished = 0
        call(job.describe, tile)
        call(job.collect, tile)
        call(job.sample_maps, tile)
    if tile.layer == 0:
        for at in range(0, job.samples * PIXELS, WIDTH):
            store(tile.clearness, at, where(load(tile.owners, at) == NOBODY, 0.0, 1.0))

    for spot in range(tile.spot_count):
        weight, bits = load_many(tile.spots, spot * SPOT + 3 * WIDTH, 2)
        owner = where(weight > 0, float_bits(bits), NOBODY)
        alpha = load(tile.texels, spot * job.texels + 3 * WIDTH) if job.mapped else to_float(1)
        if job.paint:
            alpha *= gather(job.looks, gather(tile.winners, (float_bits(bits) >> 4) * 2) * LOOK + 3)
        else:
            alpha = where(alpha >= job.solid_alpha, 1.0, 0.0)
        for at in range(read(tile.spot_blocks, spot) * WIDTH, job.samples * PIXELS, PIXELS):
            clearness = load(tile.clearness, at)
            store(tile.clearness, at, where(load(tile.owners, at) == owner, clearness * (1 - alpha), clearness))

    more = 0
    for at in range(0, job.samples * PIXELS, WIDTH):
        owner, nearness, clearness = load(tile.owners, at), load(tile.nearness, at), load(tile.clearness, at)
        again = (owner != NOBODY) & (clearness > _DARK)
        if is_finished(tile, (at >> 4) & (BLOCKS - 1)):
            again &= owner == NOBODY
        store(tile.ceilings, at, where(again, nearness, -math.inf))
        store(tile.nearness, at, where(again, job.farthest, nearness))
        store(tile.owners, at, where(again, NOBODY, owner))
        store(tile.clearness, at, where(again, clearness, 0))
        more |= any_lane(again)
    return more
