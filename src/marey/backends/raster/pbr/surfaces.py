"""What the shader needs to know of each fragment: its material, its normal and its place. A small G-buffer.

It is filled a few fragments at a time, by loops that are short enough for the processor to overlap their turns.
"""

from marey.backends.raster.layout import (
    BEHIND,
    DRAW_NUMBER,
    FRAGMENT,
    HEAD,
    NORMAL_PLANES,
    SURFACE,
    SURFACES,
    Tile,
    ViewData,
)
from marey.drawlist.draws import MATERIAL_SIZE
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Floats, float_bits, from_bits, minimum, to_float
from marey.jit.memory import gather_rows, load, load_many, store
from marey.jit.stages import Stage
from marey.jit.vectors import Vector, normalised, planes_at, plus_scaled, product, scaled

NORMAL, DRAW, MATERIAL, POSITION, TO_EYE = (WIDTH * lanes for lanes in (0, 3, 4, 12, 15))
"""The parts of a `SURFACE`. The material is the first eight numbers of its row, times the colour texel."""


@Stage
def gather_surfaces(tile: Tile, first: int, mapped: int) -> None:
    """Fill `Tile.surfaces` for the fragments from `first` on."""
    scene, surfaces, count = tile.scene, tile.surfaces, minimum(tile.fragment_count - first, SURFACES)
    for index in range(count):
        x, y, _, _, owner = load_many(tile.fragments, (first + index) * FRAGMENT, 5)
        attributes = gather_rows(tile.attributes, float_bits(owner) * scene.attribute_stride, HEAD)
        store(surfaces, index * SURFACE + NORMAL, planes_at(attributes[NORMAL_PLANES:DRAW_NUMBER], x, y))
        store(surfaces, index * SURFACE + DRAW, from_bits(float_bits(attributes[DRAW_NUMBER]) & ~BEHIND))
    for index in range(count):
        row = float_bits(load(surfaces, index * SURFACE + DRAW)) * MATERIAL_SIZE
        material = gather_rows(scene.materials, row, 8)
        color, alpha = material[0:3], material[3]
        if mapped:
            texel = load_many(tile.texels, (first + index) * scene.texel_stride, 4)
            color, alpha = product(color, texel[0:3]), alpha * texel[3]
        store(surfaces, index * SURFACE + MATERIAL, (*color, alpha, *material[4:8]))
    for index in range(count):
        x, y, nearness = load_many(tile.fragments, (first + index) * FRAGMENT, 3)
        position, to_eye = eye_ray(tile, x, y, nearness)
        store(surfaces, index * SURFACE + NORMAL, normalised(load_many(surfaces, index * SURFACE + NORMAL, 3)))
        store(surfaces, index * SURFACE + POSITION, (*position, *to_eye))


@inline
def eye_ray(tile: Tile, x: Floats, y: Floats, nearness: Floats) -> tuple[Vector, Vector]:
    """The point that is seen, measured from the eye, and the unit vector back toward the eye."""
    view = tile.view_
    ray = planes_at(view.rays, x + tile.origin_x, y + tile.origin_y)
    if view.orthographic:
        return plus_scaled(ray, view.forward, -nearness), scaled(view.forward, to_float(-1))
    return scaled(ray, 1 / nearness), normalised(scaled(ray, to_float(-1)))


@inline
def surface_steps(view: ViewData, position: Vector, slopes: Vector) -> tuple[Vector, Vector]:
    """How the point that is seen moves for a step right, and for a step down, over w. `slopes` are of its nearness."""
    rays, recedes = view.rays, view.forward if view.orthographic else position
    right = plus_scaled((rays[0], rays[3], rays[6]), recedes, -slopes[0])
    return right, plus_scaled((rays[1], rays[4], rays[7]), recedes, -slopes[1])
