"""A whole material, which neither makes nor loses light: clearcoat over sheen over metal, plastic or glass.

Each layer dims those under it by its own albedo toward the eye (Kulla and Conty 2017, "Revisiting physically based
shading at Imageworks"). Rough metal and thin glass get back what bounces between their facets in the lobes that lost it
(Turquin 2019, "Practical multiple scattering compensation for microfacet models"). Solid glass gets it as haze, a matte
lobe on each side, since most of it ends in the glass wherever it came from. So a white surface of any kind vanishes in
even light.

Lobes leave out the cosine. Refraction does not scale radiance, since light that enters a solid also leaves it.
"""

import math
from typing import NamedTuple

import numpy as np

from marey.drawlist.draws import NO_EXTENSIONS
from marey.jit.compiler import inline
from marey.jit.lanes import Floats, Mask, absolute, any_lane, maximum, minimum, sqrt, to_float, where
from marey.jit.vectors import Vector, dot, either, normalised, plus, plus_scaled, product, saturate, scaled
from marey.shading.albedo import glass_albedo, reflection_albedos
from marey.shading.brdf import (
    DIELECTRIC_F0,
    LEAST_ALPHA,
    LEAST_SHEEN_ALPHA,
    alpha_of,
    d_charlie,
    d_ggx,
    f_dielectric,
    g1_smith_ggx,
    schlick_weight,
    v_neubelt,
    v_smith_ggx_exact,
)
from marey.shading.surface import Surface

LEAST_IOR = 1.002
"""At 1, refraction has no half vector."""
_HAZY_IOR = 1.25
"""Under this, facets bend light too little for all that meets several to end as haze."""
_GRAZING = 1e-4
"""The least n.v. Shading normals can face away from the eye."""
_PLAIN = tuple(np.frombuffer(NO_EXTENSIONS, np.float32).tolist())


class Extensions(NamedTuple):
    """`scene.material.Extensions` at some points."""

    f0: Vector
    specular: Floats
    sheen: Vector
    sheen_roughness: Floats
    clearcoat: Floats
    clearcoat_roughness: Floats
    transmission: Floats
    ior: Floats
    absorption: Vector
    thickness: Floats
    """0 for a thin wall."""


class Bsdf(NamedTuple):
    """The lobes of a surface that is seen from one direction, each already dimmed by the layers over it."""

    normal: Vector
    diffuse: Vector
    """Its albedo."""
    f0: Vector
    f90: Vector
    alpha: Floats
    specular_albedo: Vector
    glass: Floats
    """Its albedo, if it is clear."""
    glass_gain: Floats
    """On what single facets scatter."""
    haze: Vector
    """The shares of the light that are matte: on the eye's side, and on the other."""
    tint: Vector
    """Of the light that it lets through."""
    specular: Floats
    eta: Floats
    """The refractive index on the far side, over that on the eye's."""
    thin: Mask
    sheen: Vector
    sheen_alpha: Floats
    sheen_albedo: Vector
    coat: Floats
    coat_normal: Vector
    coat_alpha: Floats
    coat_albedo: Floats
    under: Floats
    """What the clearcoat and the sheen leave for the rest."""


@inline
def extensions_of(row: Vector) -> Extensions:
    """From a row of `DrawList.extensions`."""
    return Extensions(row[0:3], row[3], row[4:7], row[7], row[8], row[9], row[10], row[11], row[12:15], row[15])


@inline
def plain_extensions() -> Extensions:
    zero, f0, ior = to_float(0), to_float(_PLAIN[0]), to_float(_PLAIN[11])
    return Extensions(
        (f0, f0, f0), to_float(1), (zero, zero, zero), zero, zero, zero, zero, ior, (zero, zero, zero), zero
    )


@inline
def with_maps(extensions: Extensions, texels: tuple[Vector, ...]) -> Extensions:
    """`texels` are the red, green and blue of each kind of map from `SPECULAR_MAP` on, and 1 where there is none."""
    f0, specular, sheen, sheen_roughness, coat, coat_roughness, transmission, ior, absorption, thickness = extensions
    return Extensions(
        product(f0, texels[1]),
        specular * texels[0][0],
        product(sheen, texels[2]),
        sheen_roughness * texels[3][0],
        coat * texels[4][0],
        coat_roughness * texels[5][1],
        transmission * texels[6][0],
        ior,
        absorption,
        thickness,
    )


@inline
def opaque_bsdf(tables: np.ndarray, surface: Surface, extensions: Extensions, to_eye: Vector) -> Bsdf:
    """The diffuse and specular lobes alone, which is all that a draw has unless it is `EXTENDED`."""
    normal, color, metallic, zero, one = surface.normal, surface.base_color, surface.metallic, to_float(0), to_float(1)
    a, b, mean = one, zero, one
    if any_lane(metallic + extensions.specular > 0):
        a, b, mean, _ = reflection_albedos(tables, dot(normal, to_eye), surface.roughness)

    plastic = (1 - metallic) * (1 - extensions.transmission)
    gloss, lost = plastic * extensions.specular, 1 / (a + b) - 1
    gain = _metal_gain(color[0], lost, mean), _metal_gain(color[1], lost, mean), _metal_gain(color[2], lost, mean)
    f0 = plus_scaled(scaled(extensions.f0, gloss), product(color, gain), metallic)
    f90 = plus_scaled((gloss, gloss, gloss), gain, metallic)
    diffuse = scaled(color, maximum(plastic - gloss * (greatest(extensions.f0) * a + b), 0))
    base, black = (normal, diffuse, f0, f90, alpha_of(surface), plus_scaled(scaled(f0, a), f90, b)), (zero, zero, zero)
    glass = zero, one, (zero, zero), color, one, one, zero > 0
    return Bsdf(*base, *glass, black, one, black, zero, normal, one, zero, one)


@inline
def bsdf_of(
    tables: np.ndarray, surface: Surface, extensions: Extensions, coat_normal: Vector, to_eye: Vector, inside: Mask
) -> Bsdf:
    """`coat_normal` has no normal map. Where the eye is `inside` a solid, both normals point inward."""
    normal, diffuse, f0, f90, alpha, specular_albedo = opaque_bsdf(tables, surface, extensions, to_eye)[0:6]
    n_dot_v, zero = dot(normal, to_eye), to_float(0)

    coat, coat_roughness, coat_albedo = extensions.clearcoat, extensions.clearcoat_roughness, zero
    if any_lane(coat > 0):
        a, b, _, _ = reflection_albedos(tables, dot(coat_normal, to_eye), coat_roughness)
        coat_albedo = coat * (DIELECTRIC_F0 * a + b)

    sheen, sheen_roughness, white_sheen = scaled(extensions.sheen, 1 - coat_albedo), extensions.sheen_roughness, zero
    if any_lane(greatest(sheen) > 0):
        white_sheen = reflection_albedos(tables, n_dot_v, sheen_roughness)[3]
    sheen = scaled(sheen, 1 / maximum(white_sheen, 1))  # Its visibility term would make light at the horizon.
    sheen_albedo = scaled(sheen, white_sheen)
    under = saturate(1 - coat_albedo - greatest(sheen_albedo))

    thin, ior, tint = extensions.thickness == 0, maximum(extensions.ior, LEAST_IOR), surface.base_color
    glass, eta = under * (1 - surface.metallic) * extensions.transmission, where(inside & ~thin, 1 / ior, ior)
    glass_gain, haze = to_float(1), (zero, zero)
    if any_lane(glass > 0):
        solid, wall, back = glass_albedo(tables, n_dot_v, surface.roughness, eta, extensions.specular)
        matte = where(thin, 0, maximum(1 - solid, 0) * sqrt(saturate((ior - 1) * (1 / (_HAZY_IOR - 1)))))
        glass_gain, haze = (1 - matte) / where(thin, wall, solid), (matte * back, matte * (1 - back))
        tint = either(thin, tint, (sqrt(tint[0]), sqrt(tint[1]), sqrt(tint[2])))  # Light crosses a solid's skin twice.

    return Bsdf(
        normal,
        scaled(diffuse, under),
        scaled(f0, under),
        scaled(f90, under),
        alpha,
        scaled(specular_albedo, under),
        glass,
        glass_gain,
        haze,
        tint,
        extensions.specular,
        eta,
        thin,
        sheen,
        maximum(sheen_roughness * sheen_roughness, LEAST_SHEEN_ALPHA),
        sheen_albedo,
        coat,
        coat_normal,
        maximum(coat_roughness * coat_roughness, LEAST_ALPHA),
        coat_albedo,
        under,
    )


@inline
def evaluate_opaque(bsdf: Bsdf, to_eye: Vector, to_light: Vector) -> Vector:
    """The diffuse and specular lobes, times the cosine."""
    value = diffuse_lobe(bsdf)
    if any_lane(bsdf.f90[0] > 0):
        value = plus(value, specular_lobe(bsdf, to_eye, to_light))
    return scaled(value, maximum(dot(bsdf.normal, to_light), 0))


@inline
def evaluate_layers(bsdf: Bsdf, to_eye: Vector, to_light: Vector) -> Vector:
    """The clearcoat and the sheen, times their cosines."""
    coat = to_float(0)
    if any_lane(bsdf.coat > 0):
        coat = coat_lobe(bsdf, to_eye, to_light) * maximum(dot(bsdf.coat_normal, to_light), 0)
    if not any_lane(greatest(bsdf.sheen) > 0):
        return coat, coat, coat
    return plus_scaled((coat, coat, coat), sheen_lobe(bsdf, to_eye, to_light), maximum(dot(bsdf.normal, to_light), 0))


@inline
def diffuse_lobe(bsdf: Bsdf) -> Vector:
    """Lambert's."""
    return scaled(bsdf.diffuse, 1 / math.pi)


@inline
def specular_lobe(bsdf: Bsdf, to_eye: Vector, to_light: Vector) -> Vector:
    """D V F (Cook and Torrance 1982), for metal and plastic together."""
    n_dot_l, n_dot_v, n_dot_h, v_dot_h = half_cosines(bsdf.normal, to_eye, to_light)
    dv, grazing = d_ggx(n_dot_h, bsdf.alpha) * v_smith_ggx_exact(n_dot_l, n_dot_v, bsdf.alpha), schlick_weight(v_dot_h)
    return plus_scaled(scaled(bsdf.f0, dv * (1 - grazing)), bsdf.f90, dv * grazing)


@inline
def coat_lobe(bsdf: Bsdf, to_eye: Vector, to_light: Vector) -> Floats:
    """The same for a colourless varnish with a refractive index of 1.5 (KHR_materials_clearcoat)."""
    n_dot_l, n_dot_v, n_dot_h, v_dot_h = half_cosines(bsdf.coat_normal, to_eye, to_light)
    d, v = d_ggx(n_dot_h, bsdf.coat_alpha), v_smith_ggx_exact(n_dot_l, n_dot_v, bsdf.coat_alpha)
    return bsdf.coat * d * v * (DIELECTRIC_F0 + (1 - DIELECTRIC_F0) * schlick_weight(v_dot_h))


@inline
def sheen_lobe(bsdf: Bsdf, to_eye: Vector, to_light: Vector) -> Vector:
    """D V, for fibres that stand up from cloth (KHR_materials_sheen)."""
    n_dot_l, n_dot_v, n_dot_h, _ = half_cosines(bsdf.normal, to_eye, to_light)
    return scaled(bsdf.sheen, d_charlie(n_dot_h, bsdf.sheen_alpha) * v_neubelt(n_dot_l, n_dot_v))


@inline
def glass_lobe(bsdf: Bsdf, to_eye: Vector, to_light: Vector) -> Vector:
    return glass_lobe_and_pdf(bsdf, to_eye, to_light)[0]


@inline
def glass_lobe_and_pdf(bsdf: Bsdf, to_eye: Vector, to_light: Vector) -> tuple[Vector, Floats]:
    """Reflection and refraction (Walter et al. 2007, equations 20 and 21), and the density of `through_glass`.

    What passes a thin wall is the mirror image of what it reflects (KHR_materials_transmission).
    """
    normal, alpha = bsdf.normal, bsdf.alpha
    n_dot_l, n_dot_v = dot(normal, to_light), maximum(dot(normal, to_eye), _GRAZING)
    passes = n_dot_l < 0
    bent = passes & ~bsdf.thin
    to_light = either(passes & bsdf.thin, plus_scaled(to_light, normal, -2 * n_dot_l), to_light)
    half = normalised(plus_scaled(to_eye, to_light, where(bent, bsdf.eta, 1)))
    half = scaled(half, where(dot(half, normal) < 0, -1.0, 1.0))
    v_dot_h, l_dot_h, n_dot_l = dot(to_eye, half), dot(to_light, half), maximum(absolute(n_dot_l), _GRAZING)

    spread = v_dot_h / bsdf.eta + l_dot_h
    refraction = where((v_dot_h > 0) & (l_dot_h < 0), -v_dot_h * l_dot_h / (spread * spread + 1e-12), 0)
    visible, f = (
        d_ggx(dot(normal, half), alpha) * g1_smith_ggx(n_dot_v, alpha) / n_dot_v,
        glass_reflectance(bsdf, v_dot_h),
    )
    density = visible * where(bent, refraction, 0.25) * where(passes, 1 - f, f)
    haze = where(passes, bsdf.haze[1], bsdf.haze[0]) * (1 / math.pi)
    value = bsdf.glass * (bsdf.glass_gain * density * g1_smith_ggx(n_dot_l, alpha) / n_dot_l + haze)
    density = density * (1 - bsdf.haze[0] - bsdf.haze[1]) + haze * n_dot_l
    return either(passes, scaled(bsdf.tint, value), (value, value, value)), density


@inline
def glass_reflectance(bsdf: Bsdf, v_dot_h: Floats) -> Floats:
    """The share that a facet reflects. `specular` scales it, unless the light cannot get out."""
    f = f_dielectric(minimum(absolute(v_dot_h), 1), bsdf.eta)
    return where(f < 1, f * bsdf.specular, 1)


@inline
def half_cosines(normal: Vector, to_eye: Vector, to_light: Vector) -> Vector:
    """n.l, n.v, n.h and v.h. A narrow lobe needs n.h to float32's last place, so h is divided by a true root."""
    half = plus(to_eye, to_light)
    length = sqrt(dot(half, half) + 1e-20)
    n_dot_l, n_dot_v = maximum(dot(normal, to_light), 0), maximum(dot(normal, to_eye), _GRAZING)
    return n_dot_l, n_dot_v, dot(normal, half) / length, 0.5 * length


@inline
def _metal_gain(color: Floats, lost: Floats, mean_albedo: Floats) -> Floats:
    """Light that bounces again is coloured again, each time by the mean of Fresnel's reflectance."""
    f = color + (1 - color) * (1 / 21)
    return 1 + lost * f * mean_albedo / (1 - f * (1 - mean_albedo))


@inline
def greatest(color: Vector) -> Floats:
    return maximum(maximum(color[0], color[1]), color[2])
