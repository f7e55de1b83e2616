"""Turning the owners of a tile's samples into light, one layer at a time."""

import math

from marey.backends.raster.layout import NOBODY, PIXELS, SPOT, TEXELS, Tile
from marey.backends.raster.spots import look_up
from marey.drawlist.parts import LOOK
from marey.jit.lanes import WIDTH, any_lane, float_bits, to_float, where
from marey.jit.memory import gather, load, load_many, read, store
from marey.jit.stages import Stage, call

_DARK = 1 / 512
"""Once the layers in front let less than this through, nothing behind them can show."""


@Stage
def paint(tile: Tile) -> None:
    """Add the light of the current layer."""
    job = tile.job
    call(job.describe, tile)
    if tile.layer == 0:
        if job.shade_coarsely and tile.winner_count:
            call(job.shade_coarsely, tile)
        for index in range(tile.pending_count):
            store(tile.light, read(tile.pending, index) * TEXELS, (0, 0, 0, 0))
    if tile.winner_count:
        call(job.collect, tile)
        look_up(tile)
        call(job.shade, tile, job.mapped)


@Stage
def peel(tile: Tile) -> int:
    """Dim each sample by its owner's alpha, and clear those that light still gets through. Returns 0 if none."""
    job = tile.job
    if not job.paint:
        call(job.describe, tile)
        call(job.collect, tile)
        look_up(tile)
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
        store(tile.ceilings, at, -math.inf)
    for index in range(tile.pending_count * job.samples):
        at = read(tile.pending, index // job.samples) * WIDTH + index % job.samples * PIXELS
        owner, nearness, clearness = load(tile.owners, at), load(tile.nearness, at), load(tile.clearness, at)
        again = (owner != NOBODY) & (clearness > _DARK)
        store(tile.ceilings, at, where(again, nearness, -math.inf))
        store(tile.nearness, at, where(again, job.farthest, nearness))
        store(tile.owners, at, where(again, NOBODY, owner))
        store(tile.clearness, at, where(again, clearness, 0))
        more |= any_lane(again)
    return more
