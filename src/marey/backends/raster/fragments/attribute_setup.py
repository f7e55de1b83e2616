"""Attribute set-up: for each primitive of a winning packet, its attributes as planes across the screen.

A value divided by w is linear on the screen, so three coefficients give it at any pixel with perspective allowed for.
They are worked out once here, 16 primitives at a time, and shading needs no vertices.
"""

from marey.backends.raster.coverage.slots import mark_owners
from marey.backends.raster.geometry.projection import (
    barycentric_planes,
    from_origin,
    is_steep,
    nearness_plane,
    project,
    w_of,
)
from marey.backends.raster.layout import (
    BEHIND,
    HEAD,
    MIRROR,
    NEARNESS_PLANE,
    NORMAL_MATRIX,
    PACKET,
    PAIR,
    PLACEMENT,
    TAIL,
    TURN,
    WEIGHT_PLANES,
    Pack,
    Tile,
)
from marey.drawlist.draws import FLAT, STROKE
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Floats, absolute, any_lane, minimum, rarely, sqrt, to_float, to_int, where
from marey.jit.memory import load, load_many, prefetch, read, repeat_row, store_rows, write
from marey.jit.stages import Stage, call
from marey.jit.vectors import Vector, cross, minus, normalised, plus_scaled, scaled, times

_AHEAD = 4
"""A packet's normals are fetched so many turns before they are needed."""
_CROWDED = 32
"""With more winners than this for each sample of a pixel, it pays to find those that have since been hidden."""


@Stage
def set_up_attributes(tile: Tile) -> None:
    """Write the attributes of the packets that have won since the last call, or of those that still own a sample."""
    scene = tile.scene
    count = _list_needed(tile)
    for index in range(count):
        _prefetch_normals(tile, read(tile.slots, minimum(index + _AHEAD, count - 1)))
        slot = read(tile.slots, index)
        number, packet = read(tile.winners, 2 * slot), read(tile.winners, 2 * slot + 1)
        draw = scene.draws[number]
        pack = scene.packs[draw.geometry]
        weights, slopes, turn = weight_planes(tile, number, packet)

        # A normal is to be normalised, so its planes need no divisor. Those of a back face point the other way.
        a, b, c = _corner_normals(pack, packet, draw.flags)
        world = repeat_row(tile.view_.placements, number * PLACEMENT + NORMAL_MATRIX, 9)
        facing = where(turn * read(tile.view_.placements, number * PLACEMENT + MIRROR) > 0, -1.0, 1.0)
        a, b, c = scaled(times(world, a), facing), scaled(times(world, b), facing), scaled(times(world, c), facing)
        at = slot * WIDTH * scene.attribute_stride
        store_rows(
            tile.attributes,
            at,
            scene.attribute_stride,
            (*_vector_planes(weights, a, b, c), where(facing < 0, number | BEHIND, number), *slopes),
        )

        for pair in range(pack.pairs if draw.maps >= 0 else 0):
            values = load_many(pack.varyings, (packet * pack.pairs + pair) * PAIR, 6)
            u, v = (
                plane_of(weights, values[0], values[2], values[4]),
                plane_of(weights, values[1], values[3], values[5]),
            )
            store_rows(
                tile.attributes,
                at + HEAD + pair * TAIL,
                scene.attribute_stride,
                (*u, *v, weights[0][2], to_int(draw.maps)),
            )
        if draw.maps >= 0 and scene.tangent_at:
            nil = to_float(0)
            tangent = nil, nil, nil, nil, nil, nil, nil, nil, nil, nil
            if pack.tangents.size and not draw.flags & FLAT:
                mirror = read(tile.view_.placements, number * PLACEMENT + MIRROR)
                tangent = _tangent_planes(pack, packet, weights, world, facing * mirror)
            store_rows(tile.attributes, at + scene.tangent_at, scene.attribute_stride, (*tangent, nil, nil))
        if draw.maps < 0 and scene.mapped:
            nothing = to_int(-1)
            store_rows(
                tile.attributes, at + HEAD + TAIL - 4, scene.attribute_stride, (nothing, nothing, nothing, nothing)
            )
    tile.set_up_count = tile.winner_count


@inline
def _list_needed(tile: Tile) -> int:
    """Put the slots to set up in `Tile.slots`, and count them."""
    slots, samples, count = tile.slots, tile.pass_.samples, 0
    if tile.has_layers or tile.winner_count - tile.set_up_count <= _CROWDED * samples:
        for slot in range(tile.set_up_count, tile.winner_count):
            write(slots, slot - tile.set_up_count, slot)
        return tile.winner_count - tile.set_up_count
    mark_owners(tile)
    for slot in range(tile.winner_count):
        is_shown = read(slots, slot)
        write(slots, count, slot)
        count += is_shown
    return count


@inline
def _prefetch_normals(tile: Tile, slot: int) -> None:
    normals = tile.scene.packs[tile.scene.draws[read(tile.winners, 2 * slot)].geometry].normals
    if normals.size:
        prefetch(normals, read(tile.winners, 2 * slot + 1) * PACKET, PACKET)


@inline
def weight_planes(tile: Tile, number: int, packet: int) -> tuple[Vector, Vector, Floats]:
    """The planes of 1 / w, and of the second and third barycentric weights over w.

    Also the slopes of nearness, and a number whose sign tells the winding.
    """
    view = tile.view_
    a, b, c = project(tile, number, packet)
    a, b, c = from_origin(tile, a), from_origin(tile, b), from_origin(tile, c)
    if tile.scene.draws[number].flags & STROKE:
        b, c = _stand_in(a, b, w_of(view, a), w_of(view, b))
    elif rarely(any_lane(is_steep(tile, number, w_of(view, a), w_of(view, b), w_of(view, c)))):
        call(tile.pass_.set_up_precisely, tile, number, packet)
        planes, slopes = load_many(tile.precise, WEIGHT_PLANES, 9), load_many(tile.precise, NEARNESS_PLANE, 2)
        return (planes[0:3], planes[3:6], planes[6:9]), slopes, load(tile.precise, TURN)
    weights, turn = barycentric_planes((*a[0:2], w_of(view, a)), (*b[0:2], w_of(view, b)), (*c[0:2], w_of(view, c)))
    return weights, (nearness_plane(view, a, b, c) if view.orthographic else weights[0])[0:2], turn


@inline
def plane_of(weights: Vector, a: Floats, b: Floats, c: Floats) -> Vector:
    """The plane of a value over w, from what it is at the three corners."""
    return plus_scaled(plus_scaled(scaled(weights[0], a), weights[1], b - a), weights[2], c - a)


@inline
def _tangent_planes(pack: Pack, packet: int, weights: Vector, normal_matrix: Vector, sign: Floats) -> Vector:
    """Three planes for the tangent, and its handedness. Both change `sign` in a mirror, and on a back face.

    The cofactors of the normals' matrix are the model's own matrix, times a factor that is negative in a mirror.
    """
    x, y, z = normal_matrix[0:3], normal_matrix[3:6], normal_matrix[6:9]
    world = (*cross(y, z), *cross(z, x), *cross(x, y))
    ax, ay, bx, by, cx, cy, az, handedness, bz, _, cz, _ = load_many(pack.tangents, 2 * packet * PAIR, 12)
    a = scaled(normalised(times(world, (ax, ay, az))), sign)
    b = scaled(normalised(times(world, (bx, by, bz))), sign)
    c = scaled(normalised(times(world, (cx, cy, cz))), sign)
    return (*_vector_planes(weights, a, b, c), handedness * sign)


@inline
def _vector_planes(weights: Vector, a: Vector, b: Vector, c: Vector) -> Vector:
    x, y = plane_of(weights, a[0], b[0], c[0]), plane_of(weights, a[1], b[1], c[1])
    return (*x, *y, *plane_of(weights, a[2], b[2], c[2]))


@inline
def _stand_in(a: Vector, b: Vector, wa: Floats, wb: Floats) -> tuple[Vector, Vector]:
    """Two corners that make a triangle of a stroke, so that its values change along it and not across it."""
    dx, dy = b[0] * wa - a[0] * wb, b[1] * wa - a[1] * wb
    length = sqrt(dx * dx + dy * dy)
    dot_like = length <= absolute(wa * wb)
    end = where(dot_like, a[0] + 1024 * wa, b[0]), where(dot_like, a[1], b[1]), where(dot_like, a[2], b[2])
    across = 16 * wa / length
    return end, (a[0] - where(dot_like, 0, dy * across), a[1] + where(dot_like, wa, dx * across), a[2])


@inline
def _corner_normals(pack: Pack, packet: int, flags: int) -> tuple[Vector, Vector, Vector]:
    at = packet * PACKET
    if flags & STROKE:
        nothing = to_float(0), to_float(0), to_float(0)
        return nothing, nothing, nothing
    if flags & FLAT:
        corners = load_many(pack.corners, at, 9)
        normal = cross(normalised(minus(corners[3:6], corners[0:3])), normalised(minus(corners[6:9], corners[0:3])))
        return normal, normal, normal
    normals = load_many(pack.normals, at, 9)
    return normals[0:3], normals[3:6], normals[6:9]
