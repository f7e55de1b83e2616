"""Order-independent transparency: each sample's see-through layers are sorted by depth, and shaded from the front.

What is opaque is covered first. Each see-through packet is then covered once, into the `layer_stacks`. Where a stack
overflows and light still gets through it, another round finds the layers behind.
"""

from marey.backends.raster.coverage.layer_stacks import (
    EMPTY,
    clear_stacks,
    finish_stacks,
    layer_at,
    push_claims,
)
from marey.backends.raster.coverage.samples import cover_packet, survivor
from marey.backends.raster.fragments.collection import look_up_texels
from marey.backends.raster.layout import (
    BLOCKS,
    BOUNDS,
    FRAGMENT,
    NOBODY,
    PACKET,
    PIXELS,
    PLACEMENT,
    STACK,
    TEXELS,
    Tile,
)
from marey.drawlist.draws import DARK
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    any_lane,
    float_bits,
    maximum,
    minimum,
    to_float,
    where,
)
from marey.jit.memory import load, load_many, prefetch, read, store, write
from marey.jit.stages import Stage, call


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

    `deferred` is left with those slots, nearest first, so that stacks need little sorting and refuse what is hidden.
    """
    scene, count = tile.scene, tile.deferred_count
    if tile.winner_count + count > tile.slots.size:
        call(tile.pass_.compact, tile)
    first = tile.winner_count
    for index in range(count):
        at = read(tile.deferred, index)
        number, packet = survivor(tile, at)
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
            while at >= gap and _goes_first(tile, index, read(tile.deferred, at - gap)):
                write(tile.deferred, at, read(tile.deferred, at - gap))
                at -= gap
            write(tile.deferred, at, index)
    return first


@inline
def _goes_first(tile: Tile, index: int, other: int) -> bool:
    depth, other_depth = read(tile.deferred_depths, index), read(tile.deferred_depths, other)
    return depth < other_depth or (depth == other_depth and index > other)


@inline
def _fill_stacks(tile: Tile, first: int) -> None:
    """Find the nearest `STACK` layers behind each sample's ceiling, and lower the ceiling to the last of them.

    Packets that have nothing more to show leave `deferred`.
    """
    samples, kept = tile.pass_.samples * PIXELS, 0
    for at in range(0, samples, WIDTH):
        clear_stacks(tile, at)
    for index in range(tile.deferred_count):
        slot, tile.claim_count = first + read(tile.deferred, index), 0
        following = 2 * (first + read(tile.deferred, minimum(index + 1, tile.deferred_count - 1)))
        pack = tile.scene.packs[tile.scene.draws[read(tile.winners, following)].geometry]
        prefetch(pack.corners, read(tile.winners, following + 1) * PACKET, PACKET)
        cover_packet(tile, read(tile.winners, 2 * slot), read(tile.winners, 2 * slot + 1), slot * WIDTH)
        write(tile.deferred, kept, slot - first)
        kept += push_claims(tile)
    tile.deferred_count = kept
    for at in range(0, samples, WIDTH):
        nearness, owners = finish_stacks(tile, at)
        store(tile.ceilings, at, nearness)
        store(tile.ceiling_owners, at, owners)


@inline
def _pop(tile: Tile, level: int) -> None:
    """Give each sample that light still reaches to a layer of its stack, or past the last to what is opaque."""
    for stack in range(tile.pass_.samples * BLOCKS):
        at = stack * WIDTH
        reached = load(tile.transmittance, at) > 0
        if any_lane(reached):
            nearness, owner = load(tile.opaque_nearness, at), load(tile.opaque_owners, at)
            if level < read(tile.stack_heights, stack):
                layer = layer_at(tile, at, level)
                nearness, owner = where(layer[0] > EMPTY, layer[0], nearness), where(layer[0] > EMPTY, layer[1], owner)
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
            passed = where((passed > DARK) & (layer_at(tile, stack * WIDTH, level)[0] > EMPTY), passed, 0)
            if pass_.shade_layer and level + 1 == read(tile.stack_heights, stack) < STACK:
                passed = where(load(tile.opaque_owners, stack * WIDTH) != NOBODY, passed, 0)  # Else nothing is left.
        store(tile.transmittance, stack * WIDTH, passed)
        more |= any_lane(passed > 0)
    return more
