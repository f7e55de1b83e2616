"""From the triangles that rays met to points, normals and texture coordinates, sixteen at a time."""

from typing import NamedTuple

from marey.backends.raytrace.layout import FLAGS, NO_HIT, Tracer, Varyings
from marey.backends.raytrace.meshes import TRIANGLE
from marey.drawlist.draws import FLAT, VARYING_ALPHA
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Floats, Ints, Mask, absolute, float_bits, maximum, to_float, where
from marey.jit.memory import gather, gather_rows, load, load_many, read
from marey.jit.triples import gather_triples
from marey.jit.vectors import (
    Vector,
    clamped_weights,
    cross,
    dot,
    either,
    minus,
    normalised,
    plus_scaled,
    scaled,
)
from marey.shading.maps import COLOR_MAP, MapSet
from marey.shading.textures import sample, transformed


class Hit(NamedTuple):
    weights: Vector
    """Of the three corners."""
    face_normal: Vector
    normal: Vector
    """The smooth one. Both are unit vectors in the world, on the side that the ray came from."""
    behind: Mask


@inline
def face_of(triangle: Vector) -> Ints:
    return float_bits(triangle[TRIANGLE - 1])


@inline
def hit_on(triangle: Vector, placement: Vector, origin: Vector, direction: Vector) -> Hit:
    """Where a ray, given in the instance's frame, crosses a triangle (Moeller and Trumbore 1997)."""
    first, second = minus(triangle[3:6], triangle[0:3]), minus(triangle[6:9], triangle[0:3])
    across, lever = cross(first, second), cross(minus(origin, triangle[0:3]), direction)
    facing = dot(across, direction)
    per_facing = 1 / facing
    weights = clamped_weights(-dot(second, lever) * per_facing, dot(first, lever) * per_facing)

    side = where(facing > 0, -1.0, 1.0)
    longest = maximum(maximum(absolute(across[0]), absolute(across[1])), maximum(absolute(across[2]), 1e-37))
    face_normal = normal_in_world(placement, scaled(across, side / longest))
    smooth = blend(
        corner_normal(triangle[9:11]), corner_normal(triangle[11:13]), corner_normal(triangle[13:15]), weights
    )
    normal = normal_in_world(placement, scaled(smooth, side))
    is_flat = (float_bits(placement[FLAGS]) & FLAT != 0) | (dot(normal, normal) < 0.5)
    return Hit(weights, face_normal, either(is_flat, face_normal, normal), facing > 0)


@inline
def blend(a: Vector, b: Vector, c: Vector, weights: Vector) -> Vector:
    return plus_scaled(plus_scaled(scaled(a, weights[0]), b, weights[1]), c, weights[2])


@inline
def corner_normal(words: Vector) -> Vector:
    """`NORMAL_STEPS` long."""
    xy, z = float_bits(words[0]), float_bits(words[1])
    return to_float(xy << 16 >> 16), to_float(xy >> 16), to_float(z << 16 >> 16)


@inline
def normal_in_world(placement: Vector, normal: Vector) -> Vector:
    return normalised(blend(placement[0:3], placement[3:6], placement[6:9], normal))


@inline
def at_corners(varyings: Varyings, faces: Ints, place: int) -> tuple[Vector, Vector, Vector]:
    """The four values from `place` on in the rows of some faces' vertices."""
    a, b, c = gather_triples(varyings.indices, 3 * faces)
    values, stride = varyings.values, varyings.stride
    return (
        gather_rows(values, a * stride + place, 4),
        gather_rows(values, b * stride + place, 4),
        gather_rows(values, c * stride + place, 4),
    )


@inline
def interpolated(varyings: Varyings, faces: Ints, place: int, weights: Vector) -> Vector:
    a, b, c = at_corners(varyings, faces, place)
    return (*blend(a[0:3], b[0:3], c[0:3], weights), dot((a[3], b[3], c[3]), weights))


@inline
def candidates(tracer: Tracer, instance: int, leaf: int) -> tuple[Floats, Floats]:
    """For a filter: the distance at which its ray meets each triangle of a leaf, and what the maps leave of alpha."""
    world, (distance, b, c) = tracer.world, load_many(tracer.spill, 0, 3)
    if not read(world.flags, instance) & VARYING_ALPHA:
        return distance, to_float(1)
    maps, varyings = (
        world.maps[read(world.map_numbers, instance)],
        world.varyings[read(world.geometry_numbers, instance)],
    )
    faces = float_bits(gather(world.triangles, load(world.members, leaf * WIDTH) * TRIANGLE + (TRIANGLE - 1)))
    return distance, _alpha_at(maps, varyings, faces, (1 - b - c, b, c), distance < NO_HIT)


@inline
def _alpha_at(maps: MapSet, varyings: Varyings, faces: Ints, weights: Vector, wanted: Mask) -> Floats:
    """The alpha of a surface on which it varies, from its sharpest texture."""
    alpha, sampler, zero = to_float(maps.opacity), maps.samplers[COLOR_MAP], to_float(0)
    if sampler.alphas.size:
        u, v, _, _ = interpolated(varyings, faces, 4 * sampler.uv_set, weights)
        u, v = transformed(sampler, (u, v, zero, zero, zero, zero))[0:2]
        alpha *= sample(sampler, u, v, zero, wanted)[3]
    if varyings.color_at >= 0:
        alpha *= interpolated(varyings, faces, varyings.color_at, weights)[3]
    return where(alpha >= maps.cutoff, 1.0, 0.0) if maps.cutoff >= 0 else alpha
