"""The lighting equation of fixed-function OpenGL (specification 2.1, section 2.14.1), with a local viewer.

Ambient and diffuse reflectance are one colour. Nothing is in linear light: the result is the value to display.
"""

from typing import Any

import numpy as np

from marey.jit.compiler import inline
from marey.jit.lanes import Floats, any_lane, float_bits, from_bits, maximum, rint, rsqrt, to_float, to_int, where
from marey.jit.vectors import Vector, dot, minus, normalised, plus, scaled

PHONG_LIGHT = np.dtype(
    [("is_spot", "i4")]
    + [(name, "f4") for name in ("cos_cutoff", "exponent")]
    + [(name, "f4", 3) for name in ("position", "direction", "attenuation", "ambient", "diffuse", "specular")]
)
"""A spot light, or a directional one. `position` is measured from the eye, and `direction` is a unit vector."""

_ROOT_HALF_BITS = 0x3F3504F3


@inline
def reflected(light: Any, position: Vector, normal: Vector, to_eye: Vector, color: Vector, gloss: Vector) -> Vector:
    """What a point gives back of one light. `gloss` is its specular reflectance and its exponent."""
    direction = lanes_of(light.direction)
    to_light, share = scaled(direction, -1.0), to_float(1)
    if light.is_spot:
        to_light = minus(lanes_of(light.position), position)
        square = dot(to_light, to_light) + 1e-30
        inverse, (constant, linear, quadratic) = rsqrt(square), lanes_of(light.attenuation)
        to_light = scaled(to_light, inverse)
        cosine = -dot(to_light, direction)
        share = power(cosine, light.exponent) / (constant + (linear * inverse + quadratic) * square)
        share = where(cosine >= light.cos_cutoff, share, 0)
    lambert, specular = maximum(dot(normal, to_light), 0), to_float(0)
    if gloss[0] and any_lane(lambert * share > 0):
        specular = where(lambert > 0, power(dot(normal, normalised(plus(to_light, to_eye))), gloss[1]) * gloss[0], 0)
    return (
        ((lambert * light.diffuse[0] + light.ambient[0]) * color[0] + specular * light.specular[0]) * share,
        ((lambert * light.diffuse[1] + light.ambient[1]) * color[1] + specular * light.specular[1]) * share,
        ((lambert * light.diffuse[2] + light.ambient[2]) * color[2] + specular * light.specular[2]) * share,
    )


@inline
def lanes_of(triple: Any) -> Vector:
    return to_float(triple[0]), to_float(triple[1]), to_float(triple[2])


@inline
def power(base: Floats, exponent: float) -> Floats:
    """To four digits, for a base up to 1 and an exponent from 0 to 128. A base under 0 counts as 0."""
    bits = float_bits(maximum(base, 1e-30))
    octave = (bits - _ROOT_HALF_BITS) >> 23
    mantissa = from_bits(bits - (octave << 23))
    t = (mantissa - 1) / (mantissa + 1)  # The logarithm is 2 artanh t, and t is under 0.18.
    logarithm = maximum((to_float(octave) + t * (2.88539 + t * t * (0.961797 + t * t * 0.589))) * exponent, -60)
    whole = rint(logarithm)
    rest = logarithm - whole
    series = 1 + rest * (0.693147 + rest * (0.240227 + rest * (0.0558 + rest * 0.00967)))
    return from_bits(float_bits(series) + (to_int(whole) << 23))
