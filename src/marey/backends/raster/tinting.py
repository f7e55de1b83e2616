"""What is left of a spot's colour and alpha once its textures are looked up: vertex colours, opacity and cut-off."""

from marey.backends.raster.layout import Tile
from marey.backends.raster.texturing import pair_of, place_of, varying
from marey.jit.lanes import any_lane, highest_lane, to_float, where
from marey.jit.memory import load_many, store
from marey.jit.stages import Stage
from marey.jit.vectors import saturate


@Stage
def tint(tile: Tile) -> None:
    job = tile.job
    for spot in range(tile.spot_count):
        place, _, record, waiting = place_of(tile, spot)
        red = green = blue = alpha = to_float(1)
        if job.sample_textures:
            red, green, blue, alpha = load_many(tile.texels, spot * job.texels, 4)
        while any_lane(waiting >= 0):
            number = highest_lane(waiting)
            maps, mine = job.maps[number], waiting == number
            waiting, mixed = where(mine, -1, waiting), alpha
            if maps.color_pair >= 0:
                r, g = varying(pair_of(tile, record, maps.color_pair), place)[0:2]
                b, a = varying(pair_of(tile, record, maps.color_pair + 1), place)[0:2]
                red, green = where(mine, red * saturate(r), red), where(mine, green * saturate(g), green)
                blue, mixed = where(mine, blue * saturate(b), blue), alpha * saturate(a)
            if maps.opacity >= 0:
                mixed *= maps.opacity
                alpha = where(mine, where(mixed >= maps.cutoff, 1.0, 0.0) if maps.cutoff >= 0 else mixed, alpha)
        store(tile.texels, spot * job.texels, (red, green, blue, alpha))
