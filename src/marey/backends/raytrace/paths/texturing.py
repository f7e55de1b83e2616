"""Textures and vertex colours at hits. A beam's width there chooses the mip level (Akenine-Moeller et al. 2019)."""

from marey.backends.raytrace.hits import at_corners, blend, face_of, interpolated
from marey.backends.raytrace.layout import MATRIX, PLACEMENT
from marey.backends.raytrace.meshes import TRIANGLE
from marey.backends.raytrace.paths.layout import (
    ALPHA,
    BEHIND,
    BSDF,
    COLOR,
    CONE,
    EMISSION,
    EXTENSION_TEXELS,
    FACE_NORMAL,
    HITS,
    INSTANCE,
    METALLIC,
    NORMAL,
    TO_EYE,
    TRIANGLE_ROW,
    WEIGHTS,
    Worker,
)
from marey.drawlist.draws import FLAT
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Mask, absolute, any_lane, float_bits, highest_lane, maximum, rsqrt, to_float, where
from marey.jit.memory import gather, gather_rows, load, load_many, read, repeat_row, store
from marey.jit.stages import Stage
from marey.jit.vectors import Vector, cross, dot, either, minus, product, saturate, scaled, times
from marey.shading.maps import COLOR_MAP, EMISSIVE_MAP, METALLIC_ROUGHNESS_MAP, NORMAL_MAP, OCCLUSION_MAP
from marey.shading.surface import cotangent_frame, mapped_normal, tangent_frame
from marey.shading.textures import level_of_detail, sample, transformed

_SHARPNESS = 0.6
"""A look-up spans this share of a pixel, since the pixel's paths average many."""


@Stage
def apply_maps(worker: Worker, count: int) -> None:
    """Occlusion maps are left out: the paths find the true occlusion."""
    world, hits, one = worker.photo.world, worker.hits, to_float(1)
    for at in range(0, count * HITS // WIDTH, HITS):
        for texel in range(EXTENSION_TEXELS, BSDF if worker.photo.extensions.size else 0, WIDTH):
            store(hits, at + texel, 1)
        instances = float_bits(load(hits, at + INSTANCE))
        waiting = where(gather(world.map_numbers, maximum(instances, 0)) >= 0, instances, -1)
        if not any_lane(waiting >= 0):
            continue
        triangle = gather_rows(world.triangles, float_bits(load(hits, at + TRIANGLE_ROW)) * TRIANGLE, TRIANGLE)
        weights = load_many(hits, at + WEIGHTS, 3)
        slant = absolute(dot(load_many(hits, at + FACE_NORMAL, 3), load_many(hits, at + TO_EYE, 3)))
        width = load(hits, at + CONE) * _SHARPNESS * rsqrt(slant + 0.01)
        while any_lane(waiting >= 0):
            instance = highest_lane(waiting)
            mine, waiting = waiting == instance, where(waiting == instance, -1, waiting)
            maps = world.maps[read(world.map_numbers, instance)]
            varyings, faces = world.varyings[read(world.geometry_numbers, instance)], where(mine, face_of(triangle), 0)
            matrix = repeat_row(world.placements, instance * PLACEMENT + MATRIX, 9)
            first = times(matrix, minus(triangle[3:6], triangle[0:3]))
            second = times(matrix, minus(triangle[6:9], triangle[0:3]))
            tint = one, one, one, one
            if varyings.color_at >= 0:
                tint = interpolated(varyings, faces, varyings.color_at, weights)
            alpha = tint[3]
            _multiply(worker, at + COLOR, mine, tint[0:3])

            for kind in range(maps.kinds):
                sampler = maps.samplers[kind]
                if kind == OCCLUSION_MAP or not sampler.levels.size:
                    continue
                a, b, c = at_corners(varyings, faces, 4 * sampler.uv_set)
                u, v, _ = blend(a[0:3], b[0:3], c[0:3], weights)
                u, v, du1, dv1, du2, dv2 = transformed(
                    sampler, (u, v, b[0] - a[0], b[1] - a[1], c[0] - a[0], c[1] - a[1])
                )
                along1, along2 = width * rsqrt(dot(first, first) + 1e-30), width * rsqrt(dot(second, second) + 1e-30)
                level = level_of_detail(sampler, (du1 * along1, dv1 * along1, du2 * along2, dv2 * along2))
                red, green, blue, opacity = sample(sampler, u, v, level, mine)
                if kind == NORMAL_MAP:
                    normal, behind = load_many(hits, at + NORMAL, 3), load(hits, at + BEHIND) > 0
                    along_u, along_v = cotangent_frame(normal, first, second, (du1, dv1, du2, dv2), behind)
                    if varyings.tangent_at >= 0 and not read(world.flags, instance) & FLAT:
                        x, y, z, handedness = interpolated(varyings, faces, varyings.tangent_at, weights)
                        side = where(behind, -1.0, 1.0)
                        mirror = where(dot(matrix[0:3], cross(matrix[3:6], matrix[6:9])) < 0, -side, side)
                        tangent = scaled(times(matrix, (x, y, z)), side)
                        along_u, along_v = tangent_frame(normal, tangent, handedness * mirror)
                    bumped = mapped_normal(normal, along_u, along_v, (red, green, blue), to_float(sampler.strength))
                    store(hits, at + NORMAL, either(mine, bumped, normal))
                elif kind == METALLIC_ROUGHNESS_MAP:
                    _multiply(worker, at + METALLIC, mine, (blue, green, one))
                else:
                    field = EXTENSION_TEXELS + 3 * WIDTH * (kind - OCCLUSION_MAP - 1)
                    field = COLOR if kind == COLOR_MAP else EMISSION if kind == EMISSIVE_MAP else field
                    _multiply(worker, at + field, mine, (red, green, blue))
                    alpha *= opacity if kind == COLOR_MAP else one
            if maps.opacity >= 0 and maps.cutoff < 0:  # What a cut-off drops, no ray has hit.
                _multiply(worker, at + ALPHA, mine, (saturate(alpha) * maps.opacity, one, one))


@inline
def _multiply(worker: Worker, at: int, mine: Mask, factors: Vector) -> None:
    values = load_many(worker.hits, at, 3)
    store(worker.hits, at, either(mine, product(values, factors), values))
