"""Transparency in the order of the draws, whatever their depth.

MuJoCo blends its see-through geoms from the first to the last, and then again from the last to the first. The second
round is the first one seen from the other side, so each fragment is shaded once: it is painted over the undercoat, and
also laid beneath what the second round has so far.

An opaque draw that its twin hides is blended too: it passes the depth test when each later term is added.
"""

from marey.backends.raster.classic.layout import ADDITIVE, BATCH, HAZE, ONCE, TWICE, UNDERCOAT, frame_at, scratch_at
from marey.backends.raster.classic.painting import at_most_white, collect
from marey.backends.raster.coverage.samples import cover_packet, survivor
from marey.backends.raster.layout import BLOCKS, NOBODY, PIXELS, TEXELS, Tile
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, any_lane, maximum, to_float, to_int, where
from marey.jit.memory import gather, load, load_many, read, store, write
from marey.jit.stages import Stage, call
from marey.jit.vectors import plus_scaled, saturate, scaled


@Stage
def draw_blended(tile: Tile) -> None:
    """Blend the packets in `deferred` over the undercoat, and add the result to `Tile.light`."""
    frame, scratch = frame_at(tile.view_.lighting), scratch_at(tile.own)
    scratch.mode, scratch.hidden = ADDITIVE, 1
    while scratch.terms > 1 and _pass_to_twins(tile):
        _shade_twins(tile)
    for at in range(0, tile.pass_.samples * PIXELS, WIDTH):
        store(tile.owners, at, NOBODY)
    scratch.terms, scratch.hidden = 1, 0
    for slot in range(tile.deferred_count):
        at = read(tile.deferred, slot)
        number, packet = survivor(tile, at)
        write(tile.winners, 2 * slot, number)
        write(tile.winners, 2 * slot + 1, packet)
        mode = ONCE if frame.surfaces[number].flags & HAZE else frame.blending
        if slot and mode != scratch.mode:
            _shade_all(tile)
        scratch.mode, tile.claim_count = mode, 0
        cover_packet(tile, number, packet, slot * WIDTH)
        _grant_claims(tile, mode == ONCE)
    _shade_all(tile)

    for block in range(BLOCKS):
        total = load_many(tile.light, block * TEXELS, 3)
        for sample in range(4):
            under = load_many(scratch.undercoat, (4 * block + sample) * TEXELS, 4)
            total = plus_scaled(total, at_most_white(under[0:3]), under[3] * 0.25)
        store(tile.light, block * TEXELS, at_most_white(total))


@inline
def _pass_to_twins(tile: Tile) -> bool:
    """Give each winner's slot to its twin, or to -1. False if none has one."""
    surfaces, found = frame_at(tile.view_.lighting).surfaces, False
    for at in range(0, 2 * tile.winner_count, 2):
        if read(tile.winners, at) >= 0:
            write(tile.winners, at, surfaces[read(tile.winners, at)].twin)
            found |= read(tile.winners, at) >= 0
    return found


@inline
def _shade_twins(tile: Tile) -> None:
    for block in range(BLOCKS):
        sole = read(scratch_at(tile.own).sole_owners, block)
        for at in range(block * WIDTH, tile.pass_.samples * PIXELS, PIXELS):
            owner = load(tile.owners, at) if sole == NOBODY else to_int(sole)
            store(tile.owners, at, where(gather(tile.winners, maximum(owner, 0) >> 4 << 1) < 0, NOBODY, owner))
        _collect(tile, block)
    call(frame_at(tile.view_.lighting).shade_batch, tile)


@inline
def _collect(tile: Tile, block: int) -> None:
    if scratch_at(tile.own).count > BATCH - 4:
        call(frame_at(tile.view_.lighting).shade_batch, tile)
    collect(tile, block)


@inline
def _grant_claims(tile: Tile, hides: bool) -> None:
    """A block gathers owners until one would cover another, so that small triangles share their fragments."""
    for claim in range(tile.claim_count):
        at, nearness = read(tile.claim_notes, 2 * claim), load(tile.claims, claim * WIDTH)
        shows = nearness >= load(tile.nearness, at)
        if any_lane(shows & (load(tile.owners, at) != NOBODY)):
            _take(tile, (at & (PIXELS - 1)) >> 4)
        store(tile.owners, at, where(shows, read(tile.claim_notes, 2 * claim + 1), load(tile.owners, at)))
        if hides:
            store(tile.nearness, at, where(shows, nearness, load(tile.nearness, at)))


@inline
def _take(tile: Tile, block: int) -> None:
    _collect(tile, block)
    for sample in range(tile.pass_.samples):
        store(tile.owners, sample * PIXELS + block * WIDTH, NOBODY)


@inline
def _shade_all(tile: Tile) -> None:
    for block in range(BLOCKS):
        _take(tile, block)
    call(frame_at(tile.view_.lighting).shade_batch, tile)


@Stage
def blend(tile: Tile) -> None:
    """Blend the batch into the samples that it covers."""
    scratch = scratch_at(tile.own)
    for fragment in range(scratch.count):
        block, samples = read(scratch.blocks, fragment), load(scratch.fragments, (2 * fragment + 1) * WIDTH)
        red, green, blue, alpha = load_many(scratch.colors, fragment * TEXELS, 4)
        alpha = to_float(1) if scratch.mode == UNDERCOAT else saturate(alpha)
        color, weight = at_most_white((red, green, blue)), to_float(0)
        for sample in range(4):
            at, share = (4 * block + sample) * TEXELS, where(samples & (1 << sample) != 0, alpha, 0)
            under = load_many(scratch.undercoat, at, 4)
            kept = under[0:3] if scratch.mode == ADDITIVE else scaled(under[0:3], 1 - share)
            taken = under[3] * share if scratch.mode == TWICE else to_float(0)
            store(scratch.undercoat, at, (*plus_scaled(kept, color, share), under[3] - taken))
            weight += taken
        store(tile.light, block * TEXELS, plus_scaled(load_many(tile.light, block * TEXELS, 3), color, weight * 0.25))
