"""The helper floor: a last layer behind everything, found for each pixel with no geometry."""

from marey.drawlist.snapshot import CHEQUER_CONTRAST
from marey.kernels.compiler import inline
from marey.kernels.lanes import WIDTH, Floats, absolute, any_lane, maximum, minimum, rint, to_float, to_int, where
from marey.kernels.memory import load, read, repeat_row, store, store_rows
from marey.kernels.stages import Stage, call
from marey.kernels.vectors import planes_at, saturate, scaled
from marey.software.layout import TEXELS, Tile
from marey.software.samples import place_in
from marey.software.spots import add_spot


@Stage
def lay_ground(tile: Tile) -> None:
    """Add the floor's light wherever the tile is not yet opaque."""
    job = tile.job
    ground = repeat_row(job.ground, 0, 19)
    # It is shaded like any surface, as the owner of a slot past the last, and with a look past the last.
    slot, zero = tile.slots.size, to_float(0)
    record = zero, zero, ground[12], zero, zero, ground[13], zero, zero, ground[14], to_int(job.draws.size), zero, zero
    store_rows(tile.records, slot * WIDTH * job.record, job.record, record)

    tile.spot_count = 0
    for index in range(tile.pending_count):
        block = read(tile.pending, index)
        x, y = place_in(tile, block, 0.0, 0.0)
        column, row = x + read(tile.window, 0), y + read(tile.window, 1)
        u, v, scale = planes_at(ground[0:9], column, row)
        w = 1 / scale
        u, v = u * w, v * w
        fade = saturate(1 - (u * u + v * v) * ground[18])
        weight = where(scale > 0, fade * fade * fade * (1 - load(tile.light, block * TEXELS + 3 * WIDTH)), 0)
        if any_lane(weight > 1e-3):
            w *= read(tile.window, 6)
            u_width = (absolute(ground[0] - u * ground[6]) + absolute(ground[1] - u * ground[7])) * w
            v_width = (absolute(ground[3] - v * ground[6]) + absolute(ground[4] - v * ground[7])) * w
            shade = 1 + CHEQUER_CONTRAST * _stripes(u, u_width) * _stripes(v, v_width)
            store(tile.texels, tile.spot_count * job.texels, (*scaled(ground[15:18], shade), 1))
            add_spot(
                tile, block, x, y, ground[9] * column + ground[10] * row + ground[11], weight, to_int(slot * WIDTH)
            )
    call(job.shade, tile, 1)


@inline
def _stripes(u: Floats, width: Floats) -> Floats:
    """1 and -1 in alternate units of u, averaged over `width`, and fading to 0 where stripes would alias."""
    from_middle = absolute(u - 0.5 - 2 * rint((u - 0.5) * 0.5))
    limit = saturate(1.5 - 1.5 * width)
    return minimum(maximum((1 - 2 * from_middle) / width, -limit), limit)
