"""Well-spread random numbers: pairs from Sobol's sequence (Burley 2020, "Practical hash-based Owen scrambling").

Pixels take their places in the sequence along a Z-shaped curve, so neighbours' errors cancel under the denoiser (Ahmed
and Wonka 2020, "Screen-space blue-noise diffusion of Monte Carlo sampling error via hierarchical ordering of pixels").
"""

from marey.backends.raytrace.paths.layout import BOUNCES, INDEX, Worker
from marey.jit.compiler import inline
from marey.jit.lanes import Floats, Ints, float_bits, to_float
from marey.jit.memory import load

CHOICES, DIFFUSE_DIRECTION, GLOSSY_DIRECTION, GLOSSY_CHOICES, ENVIRONMENT, LAMP, FIRST_LIGHT = range(7)
"""What each pair of a bounce is for."""


@inline
def first_index(x: Ints, y: Ints, number: Ints, total: Ints) -> Ints:
    """The index, with its bits reversed, of a pixel's sample."""
    return _reversed((_spread(x) | _spread(y) << 1) * total + number)


@inline
def pair(worker: Worker, at: int, purpose: int) -> tuple[Floats, Floats]:
    """Two numbers between 0 and 1 for each of some hits."""
    index, bounces = float_bits(load(worker.hits, at + INDEX)), float_bits(load(worker.hits, at + BOUNCES))
    seed = hashed(bounces + (worker.photo.seed + (purpose << 8)))
    first = second = _reversed(_permuted(index, seed))
    # The second dimension's matrix is Pascal's triangle, modulo 2.
    second ^= second >> 1 & 0x55555555
    second ^= second >> 2 & 0x33333333
    second ^= second >> 4 & 0x0F0F0F0F
    second ^= second >> 8 & 0x00FF00FF
    second ^= second >> 16 & 0xFFFF
    first, second = _permuted(first, seed * 0x2C1B3C6D), _permuted(second, seed * 0x297A2D39)
    return fraction(_reversed(first)), fraction(_reversed(second))


@inline
def hashed(x: Ints) -> Ints:
    x = (x ^ (x >> 16 & 0xFFFF)) * 0x7FEB352D
    x = (x ^ (x >> 15 & 0x1FFFF)) * 0x346CA68B
    return x ^ (x >> 16 & 0xFFFF)


@inline
def fraction(x: Ints) -> Floats:
    """From the highest bits. It is neither 0 nor 1."""
    return (to_float(x >> 9 & 0x7FFFFF) + 0.5) * 2.0**-23


@inline
def _permuted(x: Ints, seed: Ints) -> Ints:
    """Each bit is flipped or not according to the bits below it (Laine and Karras 2011)."""
    x = ((x ^ x * 0x3D20ADEA) + seed) * (seed >> 16 | 1)
    x ^= x * 0x05526C56
    return x ^ x * 0x53A22864


@inline
def _reversed(x: Ints) -> Ints:
    x = (x >> 1 & 0x55555555) | (x & 0x55555555) << 1
    x = (x >> 2 & 0x33333333) | (x & 0x33333333) << 2
    x = (x >> 4 & 0x0F0F0F0F) | (x & 0x0F0F0F0F) << 4
    x = (x >> 8 & 0x00FF00FF) | (x & 0x00FF00FF) << 8
    return (x >> 16 & 0xFFFF) | x << 16


@inline
def _spread(x: Ints) -> Ints:
    """The lowest eight bits, with a gap after each."""
    x = (x & 0x0F) | (x & 0xF0) << 4
    x = (x | x << 2) & 0x3333
    return (x | x << 1) & 0x5555
