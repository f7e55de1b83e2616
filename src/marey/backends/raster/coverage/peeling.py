"""Depth peeling: after a layer with something see-through in it, making ready for the next."""

import math

from marey.backends.raster.fragments.collection import look_up_texels
from marey.backends.raster.layout import FRAGMENT, NOBODY, PIXELS, Tile
from marey.drawlist.draws import MATERIAL_SIZE
from marey.jit.lanes import WIDTH, any_lane, float_bits, to_float, where
from marey.jit.memory import gather, load, load_many, read, store
from marey.jit.stages import Stage, call

_DARK = 1 / 512
"""Once the layers in front let less than this through, nothing behind them can show."""


@Stage
def peel(tile: Tile) -> int:
    """Dim each sample by its owner's alpha, and clear those that light still gets through. Returns 0 if none."""
    scene, pass_ = tile.scene, tile.pass_
    if not pass_.shade_layer:
        call(pass_.set_up_attributes, tile)
        call(pass_.collect_fragments, tile)
        look_up_texels(tile)
    if tile.layer == 0:
        for at in range(0, pass_.samples * PIXELS, WIDTH):
            store(tile.transmittance, at, where(load(tile.owners, at) == NOBODY, 0.0, 1.0))

    for fragment in range(tile.fragment_count):
        weight, bits = load_many(tile.fragments, fragment * FRAGMENT + 3 * WIDTH, 2)
        owner = where(weight > 0, float_bits(bits), NOBODY)
        alpha = load(tile.texels, fragment * scene.texel_stride + 3 * WIDTH) if scene.mapped else to_float(1)
        if pass_.shade_layer:
            alpha *= gather(scene.materials, gather(tile.winners, (float_bits(bits) >> 4) * 2) * MATERIAL_SIZE + 3)
        else:
            alpha = where(alpha >= pass_.solid_alpha, 1.0, 0.0)
        for at in range(read(tile.fragment_blocks, fragment) * WIDTH, pass_.samples * PIXELS, PIXELS):
            transmittance = load(tile.transmittance, at)
            store(
                tile.transmittance,
                at,
                where(load(tile.owners, at) == owner, transmittance * (1 - alpha), transmittance),
            )

    more = 0
    for at in range(0, pass_.samples * PIXELS, WIDTH):
        store(tile.ceilings, at, -math.inf)
    for index in range(tile.pending_count * pass_.samples):
        at = read(tile.pending, index // pass_.samples) * WIDTH + index % pass_.samples * PIXELS
        owner, nearness, transmittance = load(tile.owners, at), load(tile.nearness, at), load(tile.transmittance, at)
        again = (owner != NOBODY) & (transmittance > _DARK)
        store(tile.ceilings, at, where(again, nearness, -math.inf))
        store(tile.nearness, at, where(again, tile.view_.farthest, nearness))
        store(tile.owners, at, where(again, NOBODY, owner))
        store(tile.transmittance, at, where(again, transmittance, 0))
        more |= any_lane(again)
    return more
