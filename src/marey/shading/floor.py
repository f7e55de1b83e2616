"""The helper floor's pattern."""

from marey.jit.compiler import inline
from marey.jit.lanes import Floats, absolute, maximum, minimum, rint
from marey.jit.vectors import saturate


@inline
def stripes(u: Floats, width: Floats) -> Floats:
    """1 and -1 in alternate units of u, averaged over `width`, and fading to 0 where stripes would alias."""
    from_middle = absolute(u - 0.5 - 2 * rint((u - 0.5) * 0.5))
    limit = saturate(1.5 - 1.5 * width)
    return minimum(maximum((1 - 2 * from_middle) / width, -limit), limit)


@inline
def fade(u: Floats, v: Floats, radius: float) -> Floats:
    """The floor's alpha at a point. All three are in squares."""
    left = saturate(1 - (u * u + v * v) * (1 / (radius * radius)))
    return left * left * left
