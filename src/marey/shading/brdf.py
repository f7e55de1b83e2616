"""glTF's metallic-roughness BRDF: a Lambertian term, plus a microfacet term D V F.

n is the normal, l and v are the unit vectors toward the light and the eye, and h lies halfway between them.
"""

import math

from marey.jit.compiler import inline
from marey.jit.exponentials import exp, log
from marey.jit.lanes import Floats, absolute, maximum, minimum, rsqrt, sqrt, where
from marey.jit.vectors import Vector, dot, plus_scaled, scaled
from marey.shading.surface import Surface

DIELECTRIC_F0 = 0.04
"""What a non-metal reflects at normal incidence: that of a refractive index of 1.5."""
LEAST_ALPHA = 0.005
"""A point of light on a perfect mirror would fall between the pixels."""
LEAST_SHEEN_ALPHA = 0.02
"""A smoother sheen would be only a line along the silhouette."""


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
def v_smith_ggx_exact(n_dot_l: Floats, n_dot_v: Floats, alpha: Floats) -> Floats:
    """The same with its roots (Heitz 2014, "Understanding the masking-shadowing function", equation 99)."""
    return 0.5 / (n_dot_l * _smith_root(n_dot_v, alpha) + n_dot_v * _smith_root(n_dot_l, alpha) + 1e-12)


@inline
def g1_smith_ggx(n_dot_v: Floats, alpha: Floats) -> Floats:
    """The share of the facets facing a direction that others do not hide (Walter et al. 2007, equation 34)."""
    return 2 * n_dot_v / (n_dot_v + _smith_root(n_dot_v, alpha))


@inline
def _smith_root(cosine: Floats, alpha: Floats) -> Floats:
    return sqrt(cosine * cosine * (1 - alpha * alpha) + alpha * alpha)


@inline
def d_charlie(n_dot_h: Floats, alpha: Floats) -> Floats:
    """The distribution of fibres (Estevez and Kulla 2017, "Production friendly microfacet sheen BRDF")."""
    return (2 + 1 / alpha) * exp(log(maximum(1 - n_dot_h * n_dot_h, 0)) * (0.5 / alpha)) * (0.5 / math.pi)


@inline
def v_neubelt(n_dot_l: Floats, n_dot_v: Floats) -> Floats:
    """Visibility for cloth (Neubelt and Pettineo 2013, "Crafting a next-gen material pipeline for The Order: 1886")."""
    return 0.25 / (n_dot_l + n_dot_v - n_dot_l * n_dot_v + 1e-6)


@inline
def f_dielectric(cosine: Floats, eta: Floats) -> Floats:
    """Fresnel's own equations, for unpolarised light that meets an index `eta` times its own. 1 if none passes."""
    inner = sqrt(maximum(1 - (1 - cosine * cosine) / (eta * eta), 0))
    s, p = (cosine - eta * inner) / (cosine + eta * inner), (eta * cosine - inner) / (eta * cosine + inner)
    return where(inner > 0, 0.5 * (s * s + p * p), 1)


@inline
def schlick_weight(v_dot_h: Floats) -> Floats:
    x = 1 - v_dot_h
    return (x * x) * (x * x) * x


@inline
def f_schlick(f0: Vector, v_dot_h: Floats) -> Vector:
    """Fresnel reflectance (Schlick 1994, "An inexpensive BRDF model for physically-based rendering")."""
    weight = schlick_weight(v_dot_h)
    return plus_scaled((weight, weight, weight), f0, 1 - weight)


@inline
def f0_of(surface: Surface) -> Vector:
    """Reflectance at normal incidence. That of a metal is its colour."""
    dielectric = DIELECTRIC_F0 * (1 - surface.metallic)
    return plus_scaled((dielectric, dielectric, dielectric), surface.base_color, surface.metallic)


@inline
def alpha_of(surface: Surface) -> Floats:
    return maximum(surface.roughness * surface.roughness, LEAST_ALPHA)
