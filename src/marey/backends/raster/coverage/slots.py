"""The slots of a tile's winners: finding, and freeing, those of packets that have since been hidden."""

from marey.backends.raster.coverage.underlay import need_samples
from marey.backends.raster.layout import ALL_PATCHES, COLUMNS, NOBODY, PIXELS, Tile
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, maximum
from marey.jit.memory import append, load, read, write
from marey.jit.stages import Stage


@inline
def mark_owners(tile: Tile) -> None:
    """Set `Tile.slots` to 1 for each winner that still owns a sample, and to 0 for the others."""
    need_samples(tile, ALL_PATCHES)
    for slot in range(tile.winner_count):
        write(tile.slots, slot, 0)
    for row in range(0, tile.pass_.samples * PIXELS, COLUMNS * WIDTH):
        count = 0
        for at in range(row, row + COLUMNS * WIDTH, WIDTH):  # Most samples have the slot of the one before.
            slots, before = load(tile.owners, at) >> 4, load(tile.owners, maximum(at - 1, 0)) >> 4
            count = append(tile.spill_ints, count, ((slots != before) | (at == 0)) & (slots >= 0), slots)
        for index in range(count):
            write(tile.slots, read(tile.spill_ints, index), 1)


@Stage
def compact(tile: Tile) -> None:
    """Free the slots of packets that have lost all their samples again. There are more slots than samples."""
    owners, slots, count = tile.owners, tile.slots, 0
    mark_owners(tile)
    for slot in range(tile.winner_count):
        if read(slots, slot):
            write(tile.winners, 2 * count, read(tile.winners, 2 * slot))
            write(tile.winners, 2 * count + 1, read(tile.winners, 2 * slot + 1))
            write(slots, slot, count)
            count += 1
    for at in range(tile.pass_.samples * PIXELS):
        owner = read(owners, at)
        if owner != NOBODY:
            write(owners, at, read(slots, owner >> 4) * WIDTH + (owner & 15))
    tile.winner_count, tile.set_up_count = count, 0
    tile.underlay_owner = NOBODY  # All its samples are written, and its number may now be another triangle's.
