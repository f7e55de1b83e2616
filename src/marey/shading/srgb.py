"""The sRGB transfer function (IEC 61966-2-1), as polynomials. Every byte survives decoding and encoding again."""

from marey.jit.compiler import inline
from marey.jit.lanes import Floats, Ints, sqrt, to_float, to_int, where
from marey.jit.vectors import Vector

KNEE = 0.0031308
"""The light at which the straight part of the curve ends."""
STEEPEST = 185.0
"""At a light L, the slope of `encode` is within s = STEEPEST / sqrt(max(L, KNEE)), and its curvature within s / 2 L."""


@inline
def encode(linear: Floats) -> Floats:
    """From 0..1 to 0..255, within 0.2."""
    t = sqrt(linear)
    curve = (((t * -78.94595273 + 214.92718245) * t - 240.95407456) * t + 369.21927172) * t - 9.43666172
    return where(linear < KNEE, linear * (12.92 * 255), curve)


@inline
def decode(s: Floats) -> Floats:
    """From 0..1 to 0..1, within a twentieth of a byte's step."""
    curve = (((s * -0.11679151 + 0.52651553) * s + 0.56036783) * s + 0.02840518) * s + 0.00104621
    return where(s < 0.04045, s * (1 / 12.92), curve)


@inline
def packed(red: Floats, green: Floats, blue: Floats, alpha: Floats) -> Ints:
    """Four values from 0 to 255, rounded to the bytes of a pixel."""
    return to_int(red + 0.5) | to_int(green + 0.5) << 8 | to_int(blue + 0.5) << 16 | to_int(alpha + 0.5) << 24


@inline
def unpacked(pixel: Ints) -> Vector:
    """A pixel's four bytes, from 0 to 255."""
    return to_float(pixel & 255), to_float(pixel >> 8 & 255), to_float(pixel >> 16 & 255), to_float(pixel >> 24 & 255)
