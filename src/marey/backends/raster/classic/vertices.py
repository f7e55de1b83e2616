"""Lighting at the vertices, and attribute set-up. Only packets that show in some sample are lit."""

from typing import Any

from marey.backends.raster.classic.layout import (
    BACKDROP,
    BY_POSITION,
    COORDINATES,
    GRID,
    HAZE,
    MIRROR_TOP,
    MOST_LIGHTS,
    TERMS,
    UNLIT,
    ClassicFrame,
    frame_at,
    scratch_at,
)
from marey.backends.raster.fragments.attribute_setup import plane_of, weight_planes
from marey.backends.raster.geometry.projection import project
from marey.backends.raster.layout import NORMAL_MATRIX, PACKET, PAIR, PLACEMENT, Tile
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Floats, to_float, to_int, where
from marey.jit.memory import load, load_many, read, repeat_row, store, store_rows
from marey.jit.stages import Stage
from marey.jit.vectors import Vector, normalised, plus, scaled, times
from marey.shading.classic_textures import packed_texel
from marey.shading.phong import lanes_of, reflected


@Stage
def light_vertices(tile: Tile) -> None:
    """Write the attributes of the packets that the batch shows."""
    scene, view, frame, scratch = tile.scene, tile.view_, frame_at(tile.view_.lighting), scratch_at(tile.own)
    stride, nothing = TERMS + 4 * scratch.terms, to_int(0)
    for place in range(scratch.needed_count):
        slot, at = read(scratch.needed, place), place * WIDTH * stride
        number, packet = read(tile.winners, 2 * slot), read(tile.winners, 2 * slot + 1)
        surface, pack = frame.surfaces[number], scene.packs[scene.draws[number].geometry]
        weights = weight_planes(tile, number, packet)[0]
        whole = weights[0]
        if view.orthographic:
            a, b, c = project(tile, number, packet)
            whole = plane_of(weights, -a[2], -b[2], -c[2])

        alphas = packed_texel(lanes_of((surface.alpha, surface.alpha, surface.alpha)))
        if surface.flags & HAZE:
            uvs = load_many(pack.varyings, packet * PAIR, 6)
            alphas = packed_texel((uvs[0], uvs[2], uvs[4]))
        mirrors = nothing
        if surface.flags & MIRROR_TOP and not scratch.mirrored:
            mirrors = where(load(pack.normals, packet * PACKET + 2 * WIDTH) > 0, 1, 0)
        has_coordinates = surface.texture >= 0 or surface.flags & GRID != 0
        head = *whole, *weights[1], *weights[2], to_int(where(has_coordinates, number, -1)), alphas, mirrors
        store_rows(tile.attributes, at, stride, head)
        if has_coordinates:
            planes = _coordinate_planes(pack, packet, surface.flags, weights)
            store_rows(tile.attributes, at + COORDINATES, stride, (*planes, *weights[0][0:2], to_int(number)))
        if surface.flags & GRID:
            continue

        for corner in range(3):
            position = normal = to_float(0), to_float(0), to_float(0)
            if not surface.flags & UNLIT:
                start = packet * PACKET + 3 * corner * WIDTH
                position = from_eye(
                    frame, view.matrices, 16 * scene.draws[number].node, load_many(pack.corners, start, 3)
                )
                normal = turned(view.placements, number, load_many(pack.normals, start, 3))
            light_terms(
                frame,
                surface,
                scratch.mirrored,
                scratch.terms,
                position,
                normal,
                tile.spill_ints,
                corner * WIDTH,
                3 * WIDTH,
            )
        for term in range(scratch.terms):
            corners = load_many(tile.spill_ints, 3 * WIDTH * term, 3)
            store_rows(tile.attributes, at + TERMS + 4 * term, stride, (*corners, nothing))


@inline
def light_terms(
    frame: ClassicFrame,
    surface: Any,
    mirrored: int,
    terms: int,
    position: Vector,
    normal: Vector,
    out: Any,
    at: int,
    step: int,
) -> None:
    """Write the packed colour of each term, `step` apart. With one term, that has all the lights."""
    color = scaled(lanes_of(surface.color), frame.reflectance if mirrored else 1.0)
    to_eye, gloss = normalised(scaled(position, -1.0)), (surface.specular, surface.shininess)
    total, first = scaled(color, surface.emission + frame.ambient), 0
    for term in range(terms):
        last = frame.light_count - terms + term + 1
        if surface.flags & UNLIT:
            total = scaled(color, 0.0 if term and surface.flags & BACKDROP else 1.0)
        else:
            for number in range(first, last):
                light = frame.lights[mirrored * MOST_LIGHTS + number]
                total = plus(total, reflected(light, position, normal, to_eye, color, gloss))
        store(out, at + term * step, packed_texel(total))
        total, first = (to_float(0), to_float(0), to_float(0)), last


@inline
def from_eye(frame: ClassicFrame, matrices: Any, at: int, point: Vector) -> Vector:
    """A model's point along the world's axes, measured from the eye."""
    return (
        _row(matrices, at, point, read(frame.eye, 0)),
        _row(matrices, at + 4, point, read(frame.eye, 1)),
        _row(matrices, at + 8, point, read(frame.eye, 2)),
    )


@inline
def _row(matrices: Any, at: int, point: Vector, eye: float) -> Floats:
    x, y, z = read(matrices, at), read(matrices, at + 1), read(matrices, at + 2)
    return point[0] * x + (read(matrices, at + 3) - eye) + point[1] * y + point[2] * z


@inline
def turned(placements: Any, number: int, normal: Vector) -> Vector:
    return normalised(times(repeat_row(placements, number * PLACEMENT + NORMAL_MATRIX, 9), normal))


@inline
def _coordinate_planes(pack: Any, packet: int, flags: int, weights: Vector) -> Vector:
    if flags & (BY_POSITION | GRID):
        ax, ay, az, bx, by, bz, cx, cy, cz = load_many(pack.corners, packet * PACKET, 9)
    else:
        ax, ay, bx, by, cx, cy = load_many(pack.varyings, packet * PAIR, 6)
        az = bz = cz = to_float(0)
    return *plane_of(weights, ax, bx, cx), *plane_of(weights, ay, by, cy), *plane_of(weights, az, bz, cz)
