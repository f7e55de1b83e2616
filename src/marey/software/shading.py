"""Lighting each spot by glTF's metallic-roughness model, under a sky and a ground.

Radiance is in units where a white matte surface that faces a light of 1 is white, so pi has cancelled throughout.
"""

from functools import cache

from marey.drawlist.parts import LOOK
from marey.kernels.compiler import inline
from marey.kernels.lanes import (
    WIDTH,
    Floats,
    absolute,
    all_lanes,
    any_lane,
    float_bits,
    maximum,
    rsqrt,
    sqrt,
    to_float,
    where,
)
from marey.kernels.memory import gather_rows, load, load_many, read, repeat_row, store
from marey.kernels.stages import Stage
from marey.kernels.vectors import (
    Vector,
    cross,
    dot,
    minus,
    normalised,
    planes_at,
    plus_scaled,
    product,
    saturate,
    scaled,
)
from marey.software.layout import (
    BEHIND,
    GLOW_MAP,
    METAL_MAP,
    NORMAL_MAP,
    OCCLUSION_MAP,
    SPOT,
    TEXELS,
    UV_SLOPES,
    Source,
    Tile,
)
from marey.software.shadowing import unshadowed

_DIELECTRIC = 0.04
"""What a non-metal reflects when seen head on."""
_SMOOTHEST = 0.005
"""The least width of a highlight. A point of light on a perfect mirror would fall between the pixels."""


@cache
def shader(shadowed: bool, detailed: bool) -> Stage:
    """The stage that adds each spot's colour to the tile's light. `detailed` reads maps other than colour."""

    def shade(tile: Tile, mapped: int) -> None:
        job = tile.job
        for spot in range(tile.spot_count):
            x, y, nearness, weight, owner = load_many(tile.spots, spot * SPOT, 5)
            record = gather_rows(tile.records, float_bits(owner) * job.record, 12)
            row, texels = (float_bits(record[9]) & ~BEHIND) * LOOK, spot * job.texels
            red, green, blue, alpha, metallic, roughness, glossy, lit = gather_rows(job.looks, row, 8)
            color = red, green, blue
            if mapped:
                tint = load_many(tile.texels, texels, 4)
                color, alpha = product(color, tint[0:3]), alpha * tint[3]

            result = color
            if any_lane(lit > 0):
                normal = face = normalised(planes_at(record[0:9], x, y))
                position, to_eye = _sight(tile, x, y, nearness)
                occlusion = to_float(1)
                if detailed and mapped > 1:
                    normal = _bumped(
                        tile, texels, normal, position, record[10:12], where(float_bits(record[9]) < 0, -1.0, 1.0)
                    )
                    roughness *= load(tile.texels, texels + METAL_MAP * TEXELS + WIDTH)
                    metallic *= load(tile.texels, texels + METAL_MAP * TEXELS + 2 * WIDTH)
                    openness, _, _, strength = load_many(tile.texels, texels + OCCLUSION_MAP * TEXELS, 4)
                    occlusion = 1 + (openness - 1) * strength

                shines = any_lane(glossy > 0)
                facing = dot(normal, to_eye)
                width = maximum(roughness * roughness, _SMOOTHEST)
                diffuse, sheen, rim = _ambient(tile, normal, to_eye, facing, roughness, occlusion)
                for number in range(job.source_count):
                    source = job.sources[number]
                    radiance, to_light, cosine = _arriving(source, position, normal)
                    if not any_lane(cosine > 0):
                        continue
                    if shadowed and source.shadow.size:
                        cosine *= unshadowed(source, position, face, (cosine > 0) & (weight > 0))
                    diffuse = plus_scaled(diffuse, radiance, cosine)
                    if shines:
                        highlight, fresnel = _highlight(normal, to_eye, to_light, facing, width)
                        sheen = plus_scaled(sheen, radiance, highlight * cosine)
                        rim = plus_scaled(rim, radiance, highlight * cosine * fresnel)

                result = product(color, diffuse)
                if shines:
                    # Schlick: what is reflected head on, and the rest of the way to white toward the rim.
                    base = _DIELECTRIC * (1 - metallic)
                    head_on = plus_scaled((base, base, base), color, metallic)
                    result = plus_scaled(
                        plus_scaled(product(head_on, minus(sheen, rim)), rim, glossy), result, 1 - metallic
                    )
                if job.glows:
                    glow = gather_rows(job.looks, row + 8, 4)[0:3]
                    if detailed and mapped > 1:
                        glow = product(glow, load_many(tile.texels, texels + GLOW_MAP * TEXELS, 3))
                    result = plus_scaled(result, glow, to_float(1))
                if not all_lanes(lit > 0):
                    result = (
                        where(lit > 0, result[0], color[0]),
                        where(lit > 0, result[1], color[1]),
                        where(lit > 0, result[2], color[2]),
                    )

            at, weight = read(tile.spot_blocks, spot) * TEXELS, saturate(weight * alpha)
            light = load_many(tile.light, at, 4)
            result = saturate(result[0]), saturate(result[1]), saturate(result[2])
            store(tile.light, at, (*plus_scaled(light[0:3], result, weight), light[3] + weight))

    shade.__name__ = shade.__qualname__ = f"shade_{shadowed:d}{detailed:d}"
    return Stage(shade)


@inline
def _sight(tile: Tile, x: Floats, y: Floats, nearness: Floats) -> tuple[Vector, Vector]:
    """The point that is seen, measured from the eye, and the unit vector back toward the eye."""
    rays = repeat_row(tile.job.rays, 0, 12)
    ray = planes_at(rays[0:9], x + read(tile.window, 0), y + read(tile.window, 1))
    if tile.job.orthographic:
        return plus_scaled(ray, rays[9:12], -nearness), scaled(rays[9:12], to_float(-1))
    return scaled(ray, 1 / nearness), scaled(ray, -rsqrt(dot(ray, ray)))


@inline
def _ambient(
    tile: Tile, normal: Vector, to_eye: Vector, facing: Floats, roughness: Floats, occlusion: Floats
) -> tuple[Vector, Vector, Vector]:
    """What sky and ground give a matte surface, what they give a mirror, and the part of that which a rim adds."""
    ambient = repeat_row(tile.job.ambient, 0, 6)
    mean, excess = scaled(ambient[0:3], occlusion), scaled(ambient[3:6], occlusion)
    # A polished surface mirrors a sharper horizon, and more contrast than a matte one gathers: that is how metal reads.
    rise = 2 * saturate((2 * facing * normal[2] - to_eye[2]) * (2.5 - 2 * roughness) + 0.5) - 1
    mirrored = scaled(plus_scaled(mean, excess, rise), 1 + (1 - roughness) * (rise + 0.2))
    return (
        plus_scaled(mean, excess, normal[2]),
        mirrored,
        scaled(mirrored, _fifth(1 - absolute(facing)) * (1 - roughness)),
    )


@inline
def _arriving(source: Source, position: Vector, normal: Vector) -> tuple[Vector, Vector, Floats]:
    """A lamp's colour, the unit vector toward it, and the share of it that falls on a unit of surface."""
    numbers = repeat_row(source.numbers, 0, 12)
    if not source.local:
        return numbers[0:3], numbers[3:6], maximum(dot(normal, numbers[3:6]), 0)
    offset = minus(numbers[6:9], position)
    squared = dot(offset, offset) + 1e-30
    closeness = rsqrt(squared)
    to_light, reach = scaled(offset, closeness), squared * numbers[9]
    cone = saturate(dot(to_light, numbers[3:6]) * numbers[10] + numbers[11])
    falloff = closeness * closeness * saturate(1 - reach * reach) * cone * cone
    return numbers[0:3], to_light, maximum(dot(normal, to_light), 0) * falloff


@inline
def _highlight(normal: Vector, to_eye: Vector, to_light: Vector, facing: Floats, width: Floats) -> Vector:
    """GGX with Hammon's (2017) approximation of Smith's visibility, and Schlick's weight for the rim."""
    lit, half_squared = dot(normal, to_light), maximum(0.5 + 0.5 * dot(to_light, to_eye), 1e-6)
    # The half vector is (to_light + to_eye) / (2 sqrt(half_squared)), and that root is its cosine with either.
    sum_, width_squared = lit + facing, width * width
    spread = maximum(half_squared - 0.25 * sum_ * sum_ * (1 - width_squared), half_squared * width_squared)
    lit, facing = absolute(lit), absolute(facing)
    shading = 2 * lit * facing * (1 - width) + (lit + facing) * width + 1e-6
    peak = width * half_squared
    return 0.5 * peak * peak / (spread * spread * shading), _fifth(1 - sqrt(half_squared))


@inline
def _fifth(x: Floats) -> Floats:
    squared = x * x
    return squared * squared * x


@inline
def _bumped(tile: Tile, texels: int, normal: Vector, position: Vector, slopes: Vector, face_side: Floats) -> Vector:
    """The normal as its map bends it, in a frame found from how position and UV change (Schueler 2013)."""
    rays = repeat_row(tile.job.rays, 0, 12)
    red, green, blue, scale = load_many(tile.texels, texels + NORMAL_MAP * TEXELS, 4)
    ux, vx, uy, vy = load_many(tile.texels, texels + UV_SLOPES * TEXELS, 4)
    recedes = rays[9:12] if tile.job.orthographic else position
    right = plus_scaled((rays[0], rays[3], rays[6]), recedes, -slopes[0])
    down = plus_scaled((rays[1], rays[4], rays[7]), recedes, -slopes[1])
    beside_down, beside_right = cross(down, normal), cross(normal, right)
    # Seen from behind, a bump is a dent. The normal has turned round already, and here the rest of the frame does.
    side = where(dot(right, beside_down) < 0, -1e9, 1e9) * face_side
    along_u = normalised(scaled(plus_scaled(scaled(beside_down, ux), beside_right, uy), side))
    along_v = normalised(scaled(plus_scaled(scaled(beside_down, vx), beside_right, vy), side))
    # A normal map's green points up the picture, against v.
    across = plus_scaled(scaled(along_u, 2 * red - 1), along_v, 1 - 2 * green)
    across = where(scale != 0, across[0], 0), where(scale != 0, across[1], 0), where(scale != 0, across[2], 0)
    return normalised(plus_scaled(scaled(normal, 2 * blue - 1), across, scale))
