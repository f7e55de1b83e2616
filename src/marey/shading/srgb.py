"""The sRGB transfer function (IEC 61966-2-1), as polynomials. Every byte survives decoding and encoding again."""

from marey.jit.compiler import inline
from marey.jit.lanes import Floats, Ints, float_bits, sqrt, to_float, where
from marey.jit.vectors import Vector

KNEE = 0.0031308
"""The light at which the straight part of the curve ends."""
STEEPEST = 185.0
"""At a light L, the slope of `encode` is within s = STEEPEST / sqrt(max(L, KNEE)), and its curvature within s / 2 L."""
_ROUNDER_BITS = 0x4B000000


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
    return _rounded(red) + (_rounded(green) << 8) + (_rounded(blue) << 16) + ((_rounded(alpha) << 24) - _ROUNDER_BITS)


@inline
def _rounded(value: Floats) -> Ints:
    """The nearest whole number, plus `_ROUNDER_BITS`: floats from 2**23 on have no bits for a fraction."""
    return float_bits(value + 2**23)


@inline
def decoded(pixel: Ints) -> tuple[Vector, Floats]:
    """The linear colour of a pixel's four bytes, and its alpha from 0 to 1."""
    return (decode(_share(pixel)), decode(_share(pixel >> 8)), decode(_share(pixel >> 16))), _share(pixel >> 24)


@inline
def _share(word: Ints) -> Floats:
    return to_float(word & 255) * (1 / 255)
