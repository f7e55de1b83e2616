"""Lighting each spot, and adding the result to its block."""

from functools import cache

from marey.backends.raster.details import bumped, factors
from marey.backends.raster.layout import ALL_MAPS, BEHIND, SPOT, TEXELS, Tile
from marey.backends.raster.reflection import Light, ambient, arriving, highlight, reflected
from marey.backends.raster.shadowing import unshadowed
from marey.drawlist.parts import LOOK
from marey.jit.compiler import inline
from marey.jit.lanes import Floats, any_lane, float_bits, rsqrt, to_float
from marey.jit.memory import gather_rows, load_many, read, store
from marey.jit.stages import Stage
from marey.jit.vectors import (
    Vector,
    dot,
    either,
    normalised,
    planes_at,
    plus,
    plus_scaled,
    product,
    saturate,
    scaled,
)


@cache
def shader(shadowed: bool, detailed: bool) -> Stage:
    """A stage that holds the code for shadows, and for maps other than colour, only if a scene has them."""

    def shade(tile: Tile, mapped: int) -> None:
        job = tile.job
        for spot in range(tile.spot_count):
            x, y, nearness, weight, owner = load_many(tile.spots, spot * SPOT, 5)
            record, at = gather_rows(tile.records, float_bits(owner) * job.record, 12), spot * job.texels
            draw = float_bits(record[9])
            look = (draw & ~BEHIND) * LOOK
            red, green, blue, alpha, metallic, roughness, glossy, lit = gather_rows(job.looks, look, 8)
            color = red, green, blue
            if mapped:
                tint = load_many(tile.texels, at, 4)
                color, alpha = product(color, tint[0:3]), alpha * tint[3]
            if not any_lane(lit > 0):
                _add(tile, spot, color, weight * alpha)
                continue

            normal = smooth = normalised(planes_at(record[0:9], x, y))
            position, to_eye = _sight(tile, x, y, nearness)
            occlusion = to_float(1)
            glow = occlusion, occlusion, occlusion
            if detailed and mapped == ALL_MAPS:
                normal = bumped(tile, at, normal, position, record[10:12], draw < 0)
                metal_factor, rough_factor, occlusion, glow = factors(tile, at)
                metallic, roughness = metallic * metal_factor, roughness * rough_factor

            shines = any_lane(glossy > 0)
            diffuse, sheen, rim = ambient(job, normal, to_eye, roughness, occlusion)
            for number in range(job.source_count):
                source = job.sources[number]
                to_light, share = arriving(source, position, normal)
                if not any_lane(share > 0):
                    continue
                if shadowed and source.shadow_count:
                    share *= unshadowed(source, position, smooth, (share > 0) & (weight > 0))
                radiance = scaled(source.radiance, share)
                diffuse = plus(diffuse, radiance)
                if shines:
                    to_sheen, to_rim = highlight(normal, to_eye, to_light, roughness)
                    sheen, rim = plus_scaled(sheen, radiance, to_sheen), plus_scaled(rim, radiance, to_rim)

            result = reflected(Light(diffuse, sheen, rim), color, metallic) if shines else product(color, diffuse)
            if job.glows:
                result = plus(result, product(glow, gather_rows(job.looks, look + 8, 4)[0:3]))
            _add(tile, spot, either(lit > 0, result, color), weight * alpha)

    shade.__name__ = shade.__qualname__ = f"shade_{shadowed:d}{detailed:d}"
    return Stage(shade)


@inline
def _sight(tile: Tile, x: Floats, y: Floats, nearness: Floats) -> tuple[Vector, Vector]:
    """The point that is seen, measured from the eye, and the unit vector back toward the eye."""
    job = tile.job
    ray = planes_at(job.rays, x + tile.origin_x, y + tile.origin_y)
    if job.orthographic:
        return plus_scaled(ray, job.forward, -nearness), scaled(job.forward, to_float(-1))
    return scaled(ray, 1 / nearness), scaled(ray, -rsqrt(dot(ray, ray)))


@inline
def _add(tile: Tile, spot: int, color: Vector, weight: Floats) -> None:
    """Light past white is cut off here, before it is averaged, or a bright edge would stay jagged."""
    at, weight = read(tile.spot_blocks, spot) * TEXELS, saturate(weight)
    light, color = load_many(tile.light, at, 4), (saturate(color[0]), saturate(color[1]), saturate(color[2]))
    store(tile.light, at, (*plus_scaled(light[0:3], color, weight), light[3] + weight))
