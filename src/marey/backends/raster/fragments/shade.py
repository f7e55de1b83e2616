"""Lighting each fragment, and adding the result to its block."""

from functools import cache

from marey.backends.raster.fragments.brdf import GatheredLight, ambient, arriving, highlight, reflected
from marey.backends.raster.fragments.collection import look_up_texels
from marey.backends.raster.fragments.shadow_maps import unshadowed
from marey.backends.raster.layout import (
    ALL_MAPS,
    BEHIND,
    DRAW_NUMBER,
    EMISSIVE_MAP,
    FRAGMENT,
    HEAD,
    METALLIC_ROUGHNESS_MAP,
    NORMAL_MAP,
    NORMAL_PLANES,
    OCCLUSION_MAP,
    SLOPES,
    TEXELS,
    UV_SLOPES,
    Tile,
)
from marey.drawlist.draws import MATERIAL_SIZE
from marey.jit.compiler import inline
from marey.jit.lanes import Floats, Mask, any_lane, float_bits, rsqrt, to_float, where
from marey.jit.memory import gather_rows, load_many, read, store
from marey.jit.stages import Stage, call
from marey.jit.vectors import (
    Vector,
    cross,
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


@Stage
def shade_layer(tile: Tile) -> None:
    """Add the light of the current layer."""
    pass_ = tile.pass_
    call(pass_.set_up_attributes, tile)
    if tile.layer == 0:
        if pass_.shade_coarsely and tile.winner_count:
            call(pass_.shade_coarsely, tile)
        for index in range(tile.pending_count):
            store(tile.light, read(tile.pending, index) * TEXELS, (0, 0, 0, 0))
    if tile.winner_count:
        call(pass_.collect_fragments, tile)
        look_up_texels(tile)
        call(pass_.shade, tile, tile.scene.mapped)


@cache
def shader(shadowed: bool, detailed: bool) -> Stage:
    """A stage that holds the code for shadows, and for maps other than colour, only if a scene has them."""

    def shade(tile: Tile, mapped: int) -> None:
        scene, view = tile.scene, tile.view_
        for fragment in range(tile.fragment_count):
            x, y, nearness, weight, owner = load_many(tile.fragments, fragment * FRAGMENT, 5)
            attributes, at = (
                gather_rows(tile.attributes, float_bits(owner) * scene.attribute_stride, HEAD),
                fragment * scene.texel_stride,
            )
            draw = float_bits(attributes[DRAW_NUMBER])
            material = (draw & ~BEHIND) * MATERIAL_SIZE
            red, green, blue, alpha, metallic, roughness, glossy, lit = gather_rows(scene.materials, material, 8)
            color = red, green, blue
            if mapped:
                tint = load_many(tile.texels, at, 4)
                color, alpha = product(color, tint[0:3]), alpha * tint[3]
            if not any_lane(lit > 0):
                _add(tile, fragment, color, weight * alpha)
                continue

            normal = smooth = normalised(planes_at(attributes[NORMAL_PLANES:DRAW_NUMBER], x, y))
            position, to_eye = _sight(tile, x, y, nearness)
            occlusion = to_float(1)
            emission = occlusion, occlusion, occlusion
            if detailed and mapped == ALL_MAPS:
                normal = _normal_mapped(tile, at, normal, position, attributes[SLOPES:HEAD], draw < 0)
                metal_factor, rough_factor, occlusion, emission = _factors(tile, at)
                metallic, roughness = metallic * metal_factor, roughness * rough_factor

            shines = any_lane(glossy > 0)
            diffuse, specular, grazing = ambient(view, normal, to_eye, roughness, occlusion)
            for number in range(view.light_count):
                light = view.lights[number]
                to_light, share = arriving(light, position, normal)
                if not any_lane(share > 0):
                    continue
                if shadowed and light.shadow_count:
                    share *= unshadowed(light, position, smooth, (share > 0) & (weight > 0))
                radiance = scaled(light.radiance, share)
                diffuse = plus(diffuse, radiance)
                if shines:
                    to_specular, to_grazing = highlight(normal, to_eye, to_light, roughness)
                    specular, grazing = (
                        plus_scaled(specular, radiance, to_specular),
                        plus_scaled(grazing, radiance, to_grazing),
                    )

            result = (
                reflected(GatheredLight(diffuse, specular, grazing), color, metallic)
                if shines
                else product(color, diffuse)
            )
            if scene.has_emission:
                result = plus(result, product(emission, gather_rows(scene.materials, material + 8, 4)[0:3]))
            _add(tile, fragment, either(lit > 0, result, color), weight * alpha)

    shade.__name__ = shade.__qualname__ = f"shade_{shadowed:d}{detailed:d}"
    return Stage(shade)


@inline
def _sight(tile: Tile, x: Floats, y: Floats, nearness: Floats) -> tuple[Vector, Vector]:
    """The point that is seen, measured from the eye, and the unit vector back toward the eye."""
    view = tile.view_
    ray = planes_at(view.rays, x + tile.origin_x, y + tile.origin_y)
    if view.orthographic:
        return plus_scaled(ray, view.forward, -nearness), scaled(view.forward, to_float(-1))
    return scaled(ray, 1 / nearness), scaled(ray, -rsqrt(dot(ray, ray)))


@inline
def _add(tile: Tile, fragment: int, color: Vector, weight: Floats) -> None:
    """Light past white is cut off here, before it is averaged, or a bright edge would stay jagged."""
    at, weight = read(tile.fragment_blocks, fragment) * TEXELS, saturate(weight)
    light, color = load_many(tile.light, at, 4), (saturate(color[0]), saturate(color[1]), saturate(color[2]))
    store(tile.light, at, (*plus_scaled(light[0:3], color, weight), light[3] + weight))


@inline
def _factors(tile: Tile, at: int) -> tuple[Floats, Floats, Floats, Vector]:
    """What to multiply the metallic, the roughness, ambient light and the emission by."""
    _, roughness, metallic = load_many(tile.texels, at + METALLIC_ROUGHNESS_MAP * TEXELS, 3)
    openness, _, _, strength = load_many(tile.texels, at + OCCLUSION_MAP * TEXELS, 4)
    return metallic, roughness, 1 + (openness - 1) * strength, load_many(tile.texels, at + EMISSIVE_MAP * TEXELS, 3)


@inline
def _normal_mapped(tile: Tile, at: int, normal: Vector, position: Vector, slopes: Vector, behind: Mask) -> Vector:
    """The normal as its map tilts it, in a frame found from how position and UV change (Schueler 2013)."""
    view = tile.view_
    rays = view.rays
    red, green, blue, scale = load_many(tile.texels, at + NORMAL_MAP * TEXELS, 4)
    ux, vx, uy, vy = load_many(tile.texels, at + UV_SLOPES * TEXELS, 4)
    recedes = view.forward if view.orthographic else position
    right = plus_scaled((rays[0], rays[3], rays[6]), recedes, -slopes[0])
    down = plus_scaled((rays[1], rays[4], rays[7]), recedes, -slopes[1])
    beside_down, beside_right = cross(down, normal), cross(normal, right)
    # Seen from behind, a bump is a dent: the normal has turned round already, and here the rest of the frame does.
    # The factor is large to keep the squares of these tiny vectors within float32.
    side = where((dot(right, beside_down) < 0) ^ behind, -1e9, 1e9)
    along_u = normalised(scaled(plus_scaled(scaled(beside_down, ux), beside_right, uy), side))
    along_v = normalised(scaled(plus_scaled(scaled(beside_down, vx), beside_right, vy), side))
    # A normal map's green points up the picture, against v.
    across = plus_scaled(scaled(along_u, 2 * red - 1), along_v, 1 - 2 * green)
    return either(scale != 0, normalised(plus_scaled(scaled(normal, 2 * blue - 1), across, scale)), normal)
