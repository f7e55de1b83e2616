"""Choosing directions in proportion to a lobe or a light, and the density of each choice, for each steradian.

`u` and `v` are numbers from 0 to 1. A choice that ends on the wrong side of its surface is the zero vector.
"""

import math

from marey.jit.compiler import inline
from marey.jit.lanes import Floats, maximum, sqrt, to_float, where
from marey.jit.vectors import Vector, dot, either, minus, normalised, plus, plus_scaled, scaled
from marey.shading.brdf import d_ggx, g1_smith_ggx
from marey.shading.bsdf import Bsdf, glass_reflectance, half_cosines


@inline
def in_cone(axis: Vector, depth: Floats, u: Floats, v: Floats) -> Vector:
    """Evenly among the unit vectors whose cosine with `axis` is at least 1 - `depth`."""
    (x, y, z), drop, (cosine, sine) = axis, u * depth, _on_circle(v)
    radius = sqrt(maximum(drop * (2 - drop), 0))
    # Two axes across this one (Duff et al. 2017, "Building an orthonormal basis, revisited").
    sign = where(z < 0, -1.0, 1.0)
    a = -1 / (sign + z)
    first, second = (1 + sign * x * x * a, sign * x * y * a, -sign * x), (x * y * a, sign + y * y * a, -y)
    return plus_scaled(plus_scaled(scaled(axis, 1 - drop), first, radius * cosine), second, radius * sine)


@inline
def cosine_direction(normal: Vector, u: Floats, v: Floats) -> Vector:
    """Toward an even point on the unit sphere that stands on the surface."""
    return normalised(plus(normal, in_cone(normal, to_float(2), u, v)))


@inline
def cosine_pdf(normal: Vector, to_light: Vector) -> Floats:
    return maximum(dot(normal, to_light), 0) * (1 / math.pi)


@inline
def visible_facet(normal: Vector, to_eye: Vector, alpha: Floats, u: Floats, v: Floats) -> Vector:
    """The normal of a GGX facet that the eye sees (Dupuy and Benyoub 2023, "Sampling visible GGX normals")."""
    eye = _stretched(to_eye, normal, alpha)
    return _stretched(plus(eye, in_cone(normal, 1 + dot(eye, normal), u, v)), normal, alpha)


@inline
def reflected(normal: Vector, facet: Vector, to_eye: Vector) -> Vector:
    way = minus(scaled(facet, 2 * dot(facet, to_eye)), to_eye)
    return scaled(way, where(dot(way, normal) > 0, 1.0, 0.0))


@inline
def reflection_pdf(normal: Vector, to_eye: Vector, to_light: Vector, alpha: Floats) -> Floats:
    """Of reflection in a `visible_facet`."""
    n_dot_l, n_dot_v, n_dot_h, _ = half_cosines(normal, to_eye, to_light)
    return where(n_dot_l > 0, d_ggx(n_dot_h, alpha) * g1_smith_ggx(n_dot_v, alpha) / (4 * n_dot_v), 0)


@inline
def through_glass(bsdf: Bsdf, facet: Vector, to_eye: Vector, matte: Vector, u: Floats) -> Vector:
    """Reflected or refracted by a `visible_facet`, with Fresnel's odds, or as haze by a `cosine_direction`."""
    normal, v_dot_h, per_eta = bsdf.normal, dot(facet, to_eye), 1 / bsdf.eta
    mirrored = reflected(normal, facet, to_eye)
    inner = sqrt(maximum(1 - (1 - v_dot_h * v_dot_h) * per_eta * per_eta, 0))
    bent = plus_scaled(scaled(to_eye, -per_eta), facet, v_dot_h * per_eta - inner)
    bent = scaled(bent, where(dot(bent, normal) < 0, 1.0, 0.0))
    passed = either(bsdf.thin, plus_scaled(mirrored, normal, -2 * dot(mirrored, normal)), bent)
    haze = bsdf.haze[0] + bsdf.haze[1]
    sharp = either(u - haze < glass_reflectance(bsdf, v_dot_h) * (1 - haze), mirrored, passed)
    return either(u < haze, scaled(matte, where(u < bsdf.haze[0], 1.0, -1.0)), sharp)


@inline
def _stretched(vector: Vector, normal: Vector, alpha: Floats) -> Vector:
    """Scaled by `alpha` across the normal, and made a unit long again."""
    return normalised(plus_scaled(scaled(vector, alpha), normal, dot(vector, normal) * (1 - alpha)))


@inline
def _on_circle(turns: Floats) -> tuple[Floats, Floats]:
    """A cosine and a sine, to six places, by Taylor's series for half the angle."""
    x = (turns - 0.5) * math.pi
    square = x * x
    sine = x * (1 + square * (-1 / 6 + square * (1 / 120 + square * (-1 / 5040 + square * (1 / 372000)))))
    cosine = 1 + square * (-1 / 2 + square * (1 / 24 + square * (-1 / 720 + square * (1 / 40320 - square / 3697000))))
    return cosine * cosine - sine * sine, 2 * sine * cosine
