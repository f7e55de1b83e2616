"""An environment as the backdrop: a last layer, behind even the helper floor."""

from marey.backends.raster.coverage.samples import place_in
from marey.backends.raster.fragments.collection import add_fragment
from marey.backends.raster.layout import TEXELS, Tile
from marey.backends.raster.pbr.shade import lights_at
from marey.backends.raster.pbr.surfaces import eye_ray
from marey.drawlist.draws import DARK
from marey.jit.lanes import WIDTH, any_lane, to_float, to_int
from marey.jit.memory import load, read, store
from marey.jit.stages import Stage, call
from marey.jit.vectors import scaled
from marey.shading.environment import radiance_from


@Stage
def shade_backdrop(tile: Tile) -> None:
    """Add the environment's light wherever the tile is not yet opaque."""
    environment, tile.fragment_count = lights_at(tile.view_.lighting).backdrop, 0
    for index in range(tile.pending_count):
        block = read(tile.pending, index)
        weight = 1 - load(tile.light, block * TEXELS + 3 * WIDTH)
        if any_lane(weight > DARK):
            x, y = place_in(tile, block, 0.0, 0.0)
            ahead = scaled(eye_ray(tile, x, y, to_float(1))[1], to_float(-1))
            store(tile.radiance, tile.fragment_count * TEXELS, (*radiance_from(environment, ahead), 1))
            add_fragment(tile, block, x, y, to_float(0), weight, to_int(0))
    call(tile.pass_.accumulate, tile)
