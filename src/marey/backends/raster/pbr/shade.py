"""The fragment shader: it makes a `Surface` of what `surfaces` has gathered, applies its maps, and lights it."""

from functools import cache

from marey.backends.raster.layout import (
    ALL_MAPS,
    FRAGMENT,
    HEAD,
    SURFACE,
    SURFACES,
    TANGENT,
    TEXELS,
    Tile,
)
from marey.backends.raster.pbr.surfaces import DRAW, MATERIAL, NORMAL, POSITION, TO_EYE, surface_steps
from marey.drawlist.draws import EXTENSION_SIZE, MATERIAL_SIZE
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Ints, any_lane, float_bits, maximum, minimum, to_float
from marey.jit.memory import gather_rows, load, load_many, store
from marey.jit.stages import Stage, call
from marey.jit.structs import dereference
from marey.jit.vectors import dot, either, planes_at, plus, plus_scaled, product, saturate
from marey.shading.brdf import diffuse_brdf, specular_brdf
from marey.shading.bsdf import Extensions, bsdf_of, evaluate_layers, extensions_of, with_maps
from marey.shading.lights import Lights, ambient_diffuse, ambient_specular, incident
from marey.shading.maps import EMISSIVE_MAP, METALLIC_ROUGHNESS_MAP, NORMAL_MAP, OCCLUSION_MAP, SPECULAR_MAP
from marey.shading.prefiltered import KEY_FADE, environment_light
from marey.shading.preview import ambient_layers, seen_through, split, without_glass
from marey.shading.surface import Surface, cotangent_frame, mapped_normal, tangent_frame

lights_at = dereference(Lights)

_EMISSIVE = 8
"""Its place in a material's row."""


@cache
def shader(shadowed: bool, detailed: bool, rich: bool) -> Stage:
    """A stage that holds the code for shadows, maps other than colour and `Features.rich` only if a scene has them."""

    def shade(tile: Tile, mapped: int) -> None:
        scene, surfaces, lights = tile.scene, tile.surfaces, lights_at(tile.view_.lighting)
        if shadowed:
            call(lights.find_visibility, tile)
        for fragment in range(tile.fragment_count):
            if fragment % SURFACES == 0:
                call(tile.pass_.gather_surfaces, tile, fragment, mapped)
            at = fragment % SURFACES * SURFACE
            red, green, blue, alpha, metallic, roughness, glossy, lit = load_many(surfaces, at + MATERIAL, 8)
            color, draw = (red, green, blue), float_bits(load(surfaces, at + DRAW))
            if not any_lane(lit > 0):
                store(tile.radiance, fragment * TEXELS, (*color, alpha))
                continue

            normal, position = load_many(surfaces, at + NORMAL, 3), load_many(surfaces, at + POSITION, 3)
            to_eye = load_many(surfaces, at + TO_EYE, 3)
            emission = to_float(0), to_float(0), to_float(0)
            if scene.has_emission:
                emission = gather_rows(scene.materials, draw * MATERIAL_SIZE + _EMISSIVE, 4)[0:3]
            occlusion, shares = to_float(1), fragment * lights.shares * WIDTH
            if shadowed and lights.occluded:
                occlusion = load(tile.visibility, shares)
            surface = Surface(position, normal, color, metallic, roughness, occlusion, emission)
            if detailed and mapped == ALL_MAPS:
                surface = _with_maps(tile, fragment, surface)

            # Only the helper floor is lit and not glossy, and it never shares a fragment.
            is_glossy, radiance, body, gloss, gain = (
                any_lane(glossy > 0),
                surface.emission,
                surface,
                surface,
                to_float(1),
            )
            # Lamps and ambient light see a matte `body` and a `gloss` times `gain`. Glass lets `clear` through.
            if rich:
                extensions = _extensions_at(tile, fragment, draw, mapped)
                surface, extensions, clear = without_glass(surface, extensions)
                bsdf = bsdf_of(lights.albedos, surface, extensions, normal, to_eye, clear < 0)
                (body, gloss, gain), hidden = split(surface, extensions, bsdf), to_float(0)
                radiance = plus(radiance, ambient_layers(lights, surface, extensions, bsdf, to_eye))

            radiance = plus(radiance, ambient_diffuse(lights, body))
            if is_glossy:
                radiance = plus_scaled(radiance, ambient_specular(lights, gloss, to_eye), gain)
            for number in range(lights.count):
                light = lights.punctual[number]
                to_light, attenuation = incident(light, position)
                n_dot_l, seen = maximum(dot(surface.normal, to_light), 0), to_float(1)
                share = n_dot_l * attenuation
                if not any_lane(share > 0):
                    continue
                if shadowed and light.shadow_count:
                    seen = load(tile.visibility, shares + light.share * WIDTH)
                if rich:
                    if number == lights.key:  # Its light is already in the environment. Only its shadow is wanted.
                        hidden = (1 - seen) * saturate(KEY_FADE * n_dot_l)
                        continue
                    layers = product(evaluate_layers(bsdf, to_eye, to_light), light.irradiance)
                    radiance = plus_scaled(radiance, layers, attenuation * seen)
                brdf = diffuse_brdf(body)
                if is_glossy:
                    brdf = plus_scaled(brdf, specular_brdf(gloss, to_eye, to_light), gain)
                radiance = plus_scaled(radiance, product(brdf, light.irradiance), share * seen)

            if rich:
                if lights.surrounded:
                    around = environment_light(lights.environment, bsdf, to_eye, hidden)
                    radiance = plus_scaled(radiance, around, surface.occlusion)
                radiance, opacity = seen_through(bsdf, clear, radiance)
                alpha *= opacity
            store(tile.radiance, fragment * TEXELS, (*either(lit > 0, radiance, color), alpha))

    shade.__name__ = shade.__qualname__ = f"shade_{shadowed:d}{detailed:d}{rich:d}"
    return Stage(shade)


@inline
def _extensions_at(tile: Tile, fragment: int, draw: Ints, mapped: int) -> Extensions:
    rows = lights_at(tile.view_.lighting).extensions
    extensions = extensions_of(gather_rows(rows, draw * EXTENSION_SIZE, EXTENSION_SIZE))
    if mapped == ALL_MAPS and tile.scene.map_kinds > SPECULAR_MAP:
        t = load_many(tile.texels, fragment * tile.scene.texel_stride + SPECULAR_MAP * TEXELS, 28)
        return with_maps(extensions, (t[0:3], t[4:7], t[8:11], t[12:15], t[16:19], t[20:23], t[24:27]))
    return extensions


@inline
def _with_maps(tile: Tile, fragment: int, surface: Surface) -> Surface:
    """The surface as the maps other than colour leave it."""
    scene, at = tile.scene, fragment * tile.scene.texel_stride
    position, normal, color, metallic, roughness, occlusion, emission = surface
    red, green, blue, scale = load_many(tile.texels, at + NORMAL_MAP * TEXELS, 4)
    x, y, _, _, owner = load_many(tile.fragments, fragment * FRAGMENT, 5)
    attributes = float_bits(owner) * scene.attribute_stride
    _, number, slope_x, slope_y = gather_rows(tile.attributes, attributes + (HEAD - 4), 4)
    right, down = surface_steps(tile.view_, position, (slope_x, slope_y))
    duv, behind = load_many(tile.texels, at + scene.map_kinds * TEXELS, 4), float_bits(number) < 0
    along_u, along_v = cotangent_frame(normal, right, down, duv, behind)
    if scene.tangent_at:
        planes = gather_rows(tile.attributes, attributes + scene.tangent_at, TANGENT)
        own_u, own_v = tangent_frame(normal, planes_at(planes[0:9], x, y), planes[9])
        has_own = dot(own_v, own_v) > 0.5
        along_u, along_v = either(has_own, own_u, along_u), either(has_own, own_v, along_v)
    normal = either(scale != 0, mapped_normal(normal, along_u, along_v, (red, green, blue), scale), normal)

    _, rough, metal = load_many(tile.texels, at + METALLIC_ROUGHNESS_MAP * TEXELS, 3)
    baked, _, _, strength = load_many(tile.texels, at + OCCLUSION_MAP * TEXELS, 4)
    emission = product(emission, load_many(tile.texels, at + EMISSIVE_MAP * TEXELS, 3))
    occlusion = minimum(occlusion, 1 + (baked - 1) * strength)  # The two mostly tell of the same creases.
    return Surface(position, normal, color, metallic * metal, roughness * rough, occlusion, emission)
