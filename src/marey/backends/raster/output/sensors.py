"""The outputs that describe what lies at each pixel's centre."""

from typing import Any

from marey.backends.raster.coverage.samples import extent, offset_of, place_in
from marey.backends.raster.fragments.attribute_setup import weight_planes
from marey.backends.raster.geometry.projection import nearness_of
from marey.backends.raster.layout import BLOCKS, NOBODY, PIXELS, Tile
from marey.drawlist.draws import STROKE
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, all_lanes, any_lane, maximum, to_float, to_int, where
from marey.jit.memory import gather, gather_rows, load, load_quads, read, store, store_rows, write
from marey.jit.stages import Stage, call
from marey.jit.vectors import clamped_weights, normalised, planes_at


@Stage
def write_depth_and_ids(tile: Tile) -> None:
    """Write depth and ids."""
    view = tile.view_
    if view.depth.size:
        for at in range(0, PIXELS, WIDTH):
            depth = nearness_of(view, load(tile.nearness, at)) if tile.winner_count else to_float(0)
            store(tile.light, at, where(load(tile.owners, at) == NOBODY, tile.pass_.no_depth, depth))
        deliver(tile, tile.light, view.depth)
    if view.ids.size:
        for slot in range(tile.winner_count):
            write(tile.slots, slot, tile.scene.draws[read(tile.winners, 2 * slot)].id)
        for at in range(0, PIXELS, WIDTH):
            slots, first = load(tile.owners, at) >> 4, read(tile.owners, at) >> 4
            if all_lanes(slots == first):
                ids = to_int(0 if first == NOBODY else read(tile.slots, first))
            else:
                ids = where(slots == NOBODY, 0, gather(tile.slots, maximum(slots, 0)))
            store(tile.pixels, at, ids)
        deliver(tile, tile.pixels, view.ids)


@Stage
def write_surfaces(tile: Tile) -> None:
    """Write faces, normals and barycentrics."""
    scene, view = tile.scene, tile.view_
    if view.faces.size:
        for at in range(PIXELS):
            owner = face = read(tile.owners, at)
            if owner != NOBODY:
                number, packet = read(tile.winners, 2 * (owner >> 4)), read(tile.winners, 2 * (owner >> 4) + 1)
                faces = scene.packs[scene.draws[number].geometry].faces
                face = read(faces, min(packet * WIDTH + (owner & 15), faces.size - 1))
            write(tile.pixels, at, face)
        deliver(tile, tile.pixels, view.faces)
    if view.normals.size:
        call(tile.pass_.set_up_attributes, tile)
        _deliver_planes(tile, False, view.normals)
    if view.barycentrics.size:
        for slot in range(tile.winner_count):
            number, zero = read(tile.winners, 2 * slot), to_float(0)
            whole, second, third = weight_planes(tile, number, read(tile.winners, 2 * slot + 1))[0]
            if scene.draws[number].flags & STROKE:
                third = zero, zero, zero
            store_rows(
                tile.attributes,
                slot * WIDTH * scene.attribute_stride,
                scene.attribute_stride,
                (*whole, *second, *third, zero, zero, zero),
            )
        _deliver_planes(tile, True, view.barycentrics)


@inline
def _deliver_planes(tile: Tile, are_weights: bool, image: Any) -> None:
    """Evaluate the three planes at the head of each owner's attributes, and write them as an image of vectors."""
    for block in range(BLOCKS):
        owner, a, b, c = load(tile.owners, block * WIDTH), to_float(0), to_float(0), to_float(0)
        if any_lane(owner != NOBODY):
            x, y = place_in(tile, block, 0.0, 0.0)
            values = planes_at(
                gather_rows(tile.attributes, maximum(owner, 0) * tile.scene.attribute_stride, 12)[0:9], x, y
            )
            if are_weights:
                a, b, c = clamped_weights(values[1] / values[0], values[2] / values[0])
            else:
                a, b, c = normalised(values)
            seen = (owner != NOBODY) & (a == a)
            a, b, c = where(seen, a, 0), where(seen, b, 0), where(seen, c, 0)
        store(tile.light, block * WIDTH, a)
        store(tile.light, PIXELS + block * WIDTH, b)
        store(tile.light, 2 * PIXELS + block * WIDTH, c)
    width, height = extent(tile)
    for y in range(height):
        for x in range(width):
            for axis in range(3):
                value = read(tile.light, axis * PIXELS + offset_of(x, y))
                write(image, 3 * ((tile.y + y) * tile.view_.grid.width + tile.x + x) + axis, value)


@inline
def deliver(tile: Tile, blocks: Any, image: Any) -> None:
    """Copy a value for each pixel of the tile into an image."""
    width, height = extent(tile)
    for y in range(height):
        start = (tile.y + y) * tile.view_.grid.width + tile.x
        for x in range(0, width & -WIDTH, WIDTH):
            store(image, start + x, load_quads(blocks, offset_of(x, y), WIDTH))
        for x in range(width & -WIDTH, width):
            write(image, start + x, read(blocks, offset_of(x, y)))
