"""What stands in for glTF's extensions where there are no rays to follow."""

from marey.jit.compiler import inline
from marey.jit.exponentials import exp
from marey.jit.lanes import Floats, maximum, minimum, to_float, where
from marey.jit.vectors import Vector, plus_scaled, product, saturate, scaled
from marey.shading.bsdf import Bsdf, Extensions, greatest
from marey.shading.lights import Lights, ambient_diffuse, ambient_specular
from marey.shading.surface import Surface

FROST = 0.75
"""The share of the light through the roughest glass that is scattered, and shows nothing of what is behind."""


@inline
def without_glass(surface: Surface, extensions: Extensions) -> tuple[Surface, Extensions, Floats]:
    """Glass as see-through plastic, and the share of light that passes it straight, apart from what it reflects.

    Blending cannot tint what is behind, so a colour that passes more than the others is scattered instead.
    """
    color, (r, g, b), depth = surface.base_color, extensions.absorption, -extensions.thickness
    tint = product(color, (exp(r * depth), exp(g * depth), exp(b * depth)))
    least, mean = minimum(minimum(tint[0], tint[1]), tint[2]), (tint[0] + tint[1] + tint[2]) * (1 / 3)
    clear, share = (
        0.5 * (least + mean) * (1 - FROST * surface.roughness),
        extensions.transmission * (1 - surface.metallic),
    )
    scattered = maximum(tint[0] - clear, 0), maximum(tint[1] - clear, 0), maximum(tint[2] - clear, 0)
    color = plus_scaled(scaled(color, 1 - share), scattered, share)
    opaque = Extensions(*extensions[0:6], to_float(0), *extensions[7:10])
    return Surface(*surface[0:2], color, *surface[3:7]), opaque, share * clear


@inline
def seen_through(bsdf: Bsdf, clear: Floats, radiance: Vector) -> tuple[Vector, Floats]:
    """The colour and the alpha to blend with. A highlight on glass is as opaque as it needs to be to keep its light."""
    passed = saturate(bsdf.under - bsdf.specular_albedo[1])
    alpha = maximum(1 - clear * where(bsdf.thin, passed, passed * passed), saturate(greatest(radiance)))
    return scaled(radiance, 1 / maximum(alpha, 1e-6)), alpha


@inline
def split(surface: Surface, extensions: Extensions, bsdf: Bsdf) -> tuple[Surface, Surface, Floats]:
    """Plain surfaces whose diffuse light, and whose specular light times a gain, are those of an extended one."""
    position, normal, color, metallic, roughness, occlusion, emission = surface
    plastic = (1 - metallic) * extensions.specular
    f0 = scaled(plus_scaled(scaled(extensions.f0, plastic), color, metallic), 1 / maximum(plastic + metallic, 1e-9))
    return (
        Surface(position, normal, scaled(color, bsdf.under), metallic, roughness, occlusion, emission),
        Surface(position, normal, f0, to_float(1), roughness, occlusion, emission),
        (plastic + metallic) * bsdf.under,
    )


@inline
def ambient_layers(lights: Lights, surface: Surface, extensions: Extensions, bsdf: Bsdf, to_eye: Vector) -> Vector:
    """What the sheen and the clearcoat make of the sky and the ground."""
    position, normal, _, _, _, occlusion, emission = surface
    zero, sheen = to_float(0), bsdf.sheen_albedo
    cloth = Surface(position, normal, sheen, zero, zero, occlusion, emission)
    coat = Surface(position, bsdf.coat_normal, sheen, zero, extensions.clearcoat_roughness, occlusion, emission)
    return plus_scaled(ambient_diffuse(lights, cloth), ambient_specular(lights, coat, to_eye), bsdf.coat)
