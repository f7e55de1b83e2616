"""A bound on how far shading can stray, over a square patch, from the bilinear blend of its values at the corners.

The patch is 0..1 in x and y. If a function's second derivatives along x and along y are within K, the blend is within
K / 8 + K / 8 of it. K comes from carrying bounds on a value, its slope and its curvature through the formulas of `brdf`
and `lights`, by the product and chain rules. Nothing is sampled, so no highlight or edge can hide between samples.

A term that is added to those formulas must be added here. Where there is no bound, the result is infinite or NaN.
"""

import math
from typing import NamedTuple

from marey.jit.compiler import inline
from marey.jit.lanes import Floats, absolute, maximum, minimum, sqrt, to_float, where
from marey.jit.vectors import Vector, dot, minus, plus, scaled
from marey.shading.brdf import alpha_of, f0_of
from marey.shading.lights import HORIZON_SHARPNESS, POLISH_GAIN, LightData, Lights
from marey.shading.surface import Surface

_ROUNDING = 1e-6
"""The most that float32 adds to a cosine."""


class VectorBound(NamedTuple):
    """A vector at the patch's centre, and the greatest lengths of its first and second derivatives along x or y.

    Any point is half a step along each axis from the centre, so the vector stays within `slope` of its value there.
    """

    centre: Vector
    slope: Floats
    curvature: Floats


class _Bound(NamedTuple):
    """The same for a number. A kink at which the slope jumps by J does as much harm as a curvature of 2 J."""

    low: Floats
    high: Floats
    slope: Floats
    curvature: Floats


@inline
def interpolation_errors(
    lights: Lights, surface: Surface, position: VectorBound, normal: VectorBound, to_eye: VectorBound
) -> tuple[Floats, Floats]:
    """Bounds on the error in diffuse and in specular radiance, for any channel, with no shadows.

    The material is that of `surface` throughout, or a darker one. `normal` and `to_eye` need not be of unit length.
    """
    n, v = _unit(normal)[0], _unit(to_eye)[0]
    n_dot_v, alpha, f0 = _cosine(n, v), alpha_of(surface), _peak(f0_of(surface))
    diffuse = _peak(lights.ambient_excess) * n.curvature
    specular = _ambient_specular(lights, n, v, n_dot_v, f0, 1 - surface.roughness).curvature
    for number in range(lights.count):
        light = lights.punctual[number]
        to_light, attenuation = _incident(light, position)
        n_dot_l = _saturated(_cosine(n, to_light))
        share, strength = _times(n_dot_l, attenuation), _peak(light.irradiance)
        highlight = _times(share, _specular_brdf(n, v, to_light, n_dot_l, n_dot_v, alpha, f0))
        diffuse += strength * (1 / math.pi) * share.curvature
        specular += where(share.high == 0, 0, strength * highlight.curvature)
    diffuse *= _peak(surface.base_color) * (1 - surface.metallic)
    return diffuse * 0.25, where(n_dot_v.low > 0, specular * 0.25, math.inf)


@inline
def _incident(light: LightData, position: VectorBound) -> tuple[VectorBound, _Bound]:
    zero, one = to_float(0), to_float(1)
    axis = VectorBound(light.toward, zero, zero)
    if not light.local:
        return axis, _Bound(one, one, zero, zero)
    to_light, distance = _unit(VectorBound(minus(light.position, position.centre), position.slope, position.curvature))
    squared = _times(distance, distance)
    reach = _linear(squared, to_float(light.inverse_range * light.inverse_range), zero)
    window = _saturated(_linear(_times(reach, reach), -one, one))
    cone = _saturated(_linear(_cosine(to_light, axis), to_float(light.cone_scale), to_float(light.cone_offset)))
    return to_light, _times(_times(_reciprocal(squared), window), _times(cone, cone))


@inline
def _specular_brdf(
    n: VectorBound, v: VectorBound, to_light: VectorBound, n_dot_l: _Bound, n_dot_v: _Bound, alpha: Floats, f0: Floats
) -> _Bound:
    zero, one = to_float(0), to_float(1)
    sum_ = VectorBound(plus(to_light.centre, v.centre), to_light.slope + v.slope, to_light.curvature + v.curvature)
    h, length = _unit(sum_)
    n_dot_h = _saturated(_cosine(n, h))
    root_d = _reciprocal(_linear(_times(n_dot_h, n_dot_h), alpha * alpha - 1, one))
    masking = _plus(_times(n_dot_l, _linear(n_dot_v, 2 - 2 * alpha, alpha)), _linear(n_dot_v, alpha, zero))
    fresnel = _fresnel(_linear(length, 0.5 * one, zero), f0, one)
    shape = _times(_times(root_d, root_d), _times(_reciprocal(masking), fresnel))
    return _linear(shape, alpha * alpha * (0.5 / math.pi), zero)


@inline
def _ambient_specular(
    lights: Lights, n: VectorBound, v: VectorBound, n_dot_v: _Bound, f0: Floats, polish: Floats
) -> _Bound:
    zero, one, excess = to_float(0), to_float(1), _peak(lights.ambient_excess)
    # The mirrored direction is (2 n n^T - I) v.
    mirrored = VectorBound(
        minus(scaled(n.centre, 2 * dot(n.centre, v.centre)), v.centre),
        v.slope + 2 * n.slope,
        v.curvature + 4 * (n.curvature + n.slope * (n.slope + v.slope)),
    )
    mirrored_z = _cosine(mirrored, VectorBound((zero, zero, one), zero, zero))
    rise = _linear(_saturated(_linear(mirrored_z, 0.5 + HORIZON_SHARPNESS * polish, 0.5 * one)), 2 * one, -one)
    sky = _Bound(zero, _peak(lights.ambient_mean) + excess, excess * rise.slope, excess * rise.curvature)
    return _times(_times(sky, _linear(rise, polish, 1 + POLISH_GAIN * polish)), _fresnel(n_dot_v, f0, polish))


@inline
def _fresnel(cosine: _Bound, f0: Floats, strength: Floats) -> _Bound:
    """Schlick's, for any reflectance up to `f0`."""
    x = _linear(cosine, to_float(-1), to_float(1))
    squared = _times(x, x)
    return _linear(_times(_times(squared, squared), x), strength, f0)


@inline
def _unit(w: VectorBound) -> tuple[VectorBound, _Bound]:
    """A vector's direction, and its length."""
    length = sqrt(dot(w.centre, w.centre))
    shortest = maximum(length - w.slope, 0)
    slope = w.slope / shortest
    curvature = w.curvature / shortest + (2 / 3**0.5) * slope * slope
    direction = VectorBound(scaled(w.centre, 1 / length), slope, curvature)
    return direction, _Bound(shortest, length + w.slope, w.slope, w.curvature + w.slope * slope)


@inline
def _cosine(a: VectorBound, b: VectorBound) -> _Bound:
    """Of the angle between two unit vectors. It changes by the angle's sine, so slowly where they are nearly one."""
    cosine, turn = dot(a.centre, b.centre), a.slope + b.slope
    slope = turn * minimum(sqrt(absolute(1 - cosine * cosine) + _ROUNDING) + turn, 1)
    curvature = a.curvature + b.curvature + 2 * a.slope * b.slope + 4 * _ROUNDING
    return _Bound(maximum(cosine - slope, -1), minimum(cosine + slope, 1), slope, curvature)


@inline
def _saturated(u: _Bound) -> _Bound:
    """The slope jumps where `u` crosses 0 or 1. It turns round between two crossings, so its curvature bounds all but
    one of the jumps at each."""
    flat, kinks = (u.high <= 0) | (u.low >= 1), where(u.low < 0, 2.0, 0.0) + where(u.high > 1, 2.0, 0.0)
    curvature = where(flat, 0, u.curvature + kinks * (u.slope + u.curvature))
    return _Bound(minimum(maximum(u.low, 0), 1), maximum(minimum(u.high, 1), 0), where(flat, 0, u.slope), curvature)


@inline
def _linear(u: _Bound, scale: Floats, offset: Floats) -> _Bound:
    a, b, size = u.low * scale + offset, u.high * scale + offset, absolute(scale)
    return _Bound(where(scale < 0, b, a), where(scale < 0, a, b), u.slope * size, u.curvature * size)


@inline
def _plus(a: _Bound, b: _Bound) -> _Bound:
    return _Bound(a.low + b.low, a.high + b.high, a.slope + b.slope, a.curvature + b.curvature)


@inline
def _times(a: _Bound, b: _Bound) -> _Bound:
    """Of two numbers that are never negative."""
    curvature = a.curvature * b.high + 2 * a.slope * b.slope + a.high * b.curvature
    return _Bound(
        maximum(a.low, 0) * maximum(b.low, 0), a.high * b.high, a.slope * b.high + a.high * b.slope, curvature
    )


@inline
def _reciprocal(u: _Bound) -> _Bound:
    high = 1 / maximum(u.low, 0)
    slope = u.slope * high
    return _Bound(1 / u.high, high, slope * high, (u.curvature * high + 2 * slope * slope) * high)


@inline
def _peak(color: Vector) -> Floats:
    return maximum(maximum(absolute(color[0]), absolute(color[1])), absolute(color[2]))
