"""Exponentials and logarithms of float lanes, to about six digits."""

import math

from marey.jit.compiler import inline
from marey.jit.lanes import Floats, float_bits, from_bits, maximum, minimum, rint, to_float, to_int

_LN2 = math.log(2)
_ROOT_OF_HALF = 0x3F3504F3
"""As the bits of a float32."""


@inline
def exp(x: Floats) -> Floats:
    """Past 80 each way it goes no further, and NaN counts as -80."""
    x = minimum(maximum(x, -80), 80)
    twos = rint(x * (1 / _LN2))
    r = x - twos * _LN2
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return from_bits(float_bits(series) + (to_int(twos) << 23))


@inline
def log(x: Floats) -> Floats:
    """For `x` of 0 or more. That of 0 is about -88."""
    twos = float_bits(x) - _ROOT_OF_HALF >> 23
    mantissa = from_bits(float_bits(x) - (twos << 23))
    s = (mantissa - 1) / (mantissa + 1)
    return to_float(twos) * _LN2 + s * (2 + s * s * (2 / 3 + s * s * (2 / 5 + s * s * (2 / 7))))
