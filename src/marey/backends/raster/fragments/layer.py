"""The order in which one layer of a tile is shaded."""

from marey.backends.raster.coverage.underlay import need_samples
from marey.backends.raster.fragments.collection import look_up_texels
from marey.backends.raster.layout import ALL_PATCHES, TEXELS, Tile
from marey.jit.memory import read, store
from marey.jit.stages import Stage, call


@Stage
def shade_layer(tile: Tile) -> None:
    """Add the light of the current layer."""
    pass_ = tile.pass_
    call(pass_.set_up_attributes, tile)
    if tile.layer == 0:
        if pass_.shade_coarsely and tile.winner_count:
            call(pass_.shade_coarsely, tile)
        for index in range(tile.pending_count):
            store(tile.light, read(tile.pending, index) * TEXELS, (0, 0, 0, 0))
    if tile.winner_count:
        need_samples(tile, ALL_PATCHES)
        call(pass_.collect_fragments, tile)
        look_up_texels(tile)
        call(pass_.shade, tile, tile.scene.mapped)
        call(pass_.accumulate, tile)
