"""glTF's metallic-roughness BRDF: a Lambertian term, plus a microfacet term D V F.

n is the normal, l and v are the unit vectors toward the light and the eye, and h lies halfway between them.
"""

import math

from marey.jit.compiler import inline
from marey.jit.lanes import Floats, absolute, maximum, minimum, rsqrt
from marey.jit.vectors import Vector, dot, plus_scaled, scaled
from marey.shading.surface import Surface

DIELECTRIC_F0 = 0.04
"""What a non-metal reflects at normal incidence: that of a refractive index of 1.5."""
LEAST_ALPHA = 0.005
"""A point of light on a perfect mirror would fall between the pixels."""


@inline
def diffuse_brdf(surface: Surface) -> Vector:
    """Lambert's. A metal has none."""
    return scaled(surface.base_color, (1 - surface.metallic) * (1 / math.pi))


@inline
def specular_brdf(surface: Surface, to_eye: Vector, to_light: Vector) -> Vector:
    """D V F (Cook and Torrance 1982), where V is G / (4 n.l n.v)."""
    n_dot_l, n_dot_v, l_dot_v = dot(surface.normal, to_light), dot(surface.normal, to_eye), dot(to_light, to_eye)
    # h is (l + v) / |l + v|. The floor under that length serves where l and v are opposite.
    squared_length = maximum(2 + 2 * l_dot_v, 4e-6)
    per_length = rsqrt(squared_length)
    n_dot_h, v_dot_h = (n_dot_l + n_dot_v) * per_length, 0.5 * squared_length * per_length
    alpha = alpha_of(surface)
    d, v = d_ggx(n_dot_h, alpha), v_smith_ggx(absolute(n_dot_l), absolute(n_dot_v), alpha)
    return scaled(f_schlick(f0_of(surface), v_dot_h), d * v)


@inline
def d_ggx(n_dot_h: Floats, alpha: Floats) -> Floats:
    """The distribution of normals (Walter et al. 2007, "Microfacet models for refraction through rough surfaces")."""
    alpha2 = alpha * alpha
    denominator = minimum(n_dot_h * n_dot_h, 1) * (alpha2 - 1) + 1
    return alpha2 * (1 / math.pi) / (denominator * denominator)


@inline
def v_smith_ggx(n_dot_l: Floats, n_dot_v: Floats, alpha: Floats) -> Floats:
    """Height-correlated Smith visibility, without its roots (Hammon 2017, "PBR diffuse lighting for GGX+Smith")."""
    return 0.5 / (2 * n_dot_l * n_dot_v * (1 - alpha) + (n_dot_l + n_dot_v) * alpha + 1e-6)  # Finite at the horizon.


@inline
def f_schlick(f0: Vector, v_dot_h: Floats) -> Vector:
    """Fresnel reflectance (Schlick 1994, "An inexpensive BRDF model for physically-based rendering")."""
    x = 1 - v_dot_h
    weight = (x * x) * (x * x) * x
    return plus_scaled((weight, weight, weight), f0, 1 - weight)


@inline
def f0_of(surface: Surface) -> Vector:
    """Reflectance at normal incidence. That of a metal is its colour."""
    dielectric = DIELECTRIC_F0 * (1 - surface.metallic)
    return plus_scaled((dielectric, dielectric, dielectric), surface.base_color, surface.metallic)


@inline
def alpha_of(surface: Surface) -> Floats:
    return maximum(surface.roughness * surface.roughness, LEAST_ALPHA)
