"""Mipmapped textures, filtered in linear light.

A texel is one int32, with ten bits for each of red, green and blue. A colour is kept as the square root of its linear
value. That is finer than sRGB's bytes at every brightness, and decoding it, which must come before filtering, is one
multiplication. Alpha has a plane of its own, in the textures that use it.

`sample` is the whole of a look-up. A caller with many to make can run each of its steps for a whole batch in turn.
"""

from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from marey.drawlist.mipmaps import mipmaps
from marey.jit.bits import set_bits
from marey.jit.compiler import inline, kernel
from marey.jit.lanes import (
    Floats,
    Ints,
    Mask,
    absolute,
    bits_in_any_lane,
    float_bits,
    floor,
    maximum,
    minimum,
    rarely,
    rint,
    to_float,
    to_int,
    where,
)
from marey.jit.memory import gather_squares, read, repeat_row, write
from marey.jit.structs import Struct, array, integer, single
from marey.jit.vectors import Vector, plus, saturate
from marey.scene.color import to_linear
from marey.scene.texture import Bitmap, Texture

LEVEL_REACH = 0.75
"""A mip level serves look-ups up to this far from it. Under 1, it is sharper and saves fetches ("brilinear")."""

_REPEAT, _CLAMP, _MIRROR = range(3)
_WRAPS = {"repeat": _REPEAT, "clamp": _CLAMP, "mirror": _MIRROR}
_IDENTITY = (1, 0, 0, 0, 1, 0)
BITS = 10
WHITE = 4 * 255
"""In ten bits. The bytes of a texture that holds no colour stay exact."""
UNITS = tuple(1 / (WHITE << channel * BITS) for channel in range(3))
"""What turns each channel's bits, where they lie in a texel, into 0..1."""

_pyramids: WeakKeyDictionary[Bitmap, dict[tuple[bool, bool], dict[str, np.ndarray]]] = WeakKeyDictionary()


class Sampler(Struct):
    """A `Texture`, for kernels. One with no levels is absent."""

    texels = array(np.int32)
    """Level after level, each inside a border of one texel that repeats it."""
    alphas = array(np.float32)
    """In the same layout, or empty."""
    levels = array(np.int32)
    """Each level's offset, and the length of its rows."""
    sizes = array(np.float32)
    """Each level's width and height."""
    last_level = integer()
    srgb = integer()
    transform = array(np.float32)
    uv_set = integer()
    wrap_u, wrap_v, nearest = integer(), integer(), integer()
    strength = single()
    """A normal map's scale, an occlusion map's strength, or 1."""


def sampler_of(texture: Texture, *, srgb: bool, alpha: bool, strength: float = 1.0) -> Sampler:
    """Unless `srgb`, bytes are read as they are. Unless `alpha`, the picture's alpha plays no part."""
    known, key = _pyramids.setdefault(texture.image, {}), (srgb, alpha and texture.image.has_alpha)
    pyramid = known.get(key) or known.setdefault(key, _pyramid(texture.image, *key))
    return Sampler(
        **pyramid,
        last_level=len(pyramid["levels"]) - 1 if texture.mipmaps else 0,
        srgb=srgb,
        transform=np.array(() if texture.transform == _IDENTITY else texture.transform, np.float32),
        uv_set=texture.uv_set,
        wrap_u=_WRAPS[texture.wrap[0]],
        wrap_v=_WRAPS[texture.wrap[1]],
        nearest=texture.filter == "nearest",
        strength=strength,
    )


@inline
def transformed(sampler: Sampler, uv: Vector) -> Vector:
    """Apply the texture's transform to (u, v) and to its changes for two steps: (u, v, du1, dv1, du2, dv2)."""
    if not sampler.transform.size:
        return uv
    a, b, c, d, e, f = repeat_row(sampler.transform, 0, 6)
    u, v, u1, v1, u2, v2 = uv
    return a * u + b * v + c, d * u + e * v + f, a * u1 + b * v1, d * u1 + e * v1, a * u2 + b * v2, d * u2 + e * v2


@inline
def level_of_detail(sampler: Sampler, duv: Vector) -> Floats:
    """The mip level at which the longer of two steps (du1, dv1, du2, dv2) spans about one texel.

    A float's bits serve as the logarithm, which is therefore up to 0.05 too small.
    """
    width, height = read(sampler.sizes, 0), read(sampler.sizes, 1)
    u1, v1, u2, v2 = duv[0] * width, duv[1] * height, duv[2] * width, duv[3] * height
    level = to_float(float_bits(maximum(u1 * u1 + v1 * v1, u2 * u2 + v2 * v2))) * (0.5 / 2**23) - 63.5
    return minimum(maximum(level, 0), sampler.last_level)


@inline
def level_weight(level: Floats, number: int) -> Floats:
    """The share of mip level `number` in a look-up at `level`."""
    return saturate((LEVEL_REACH - absolute(level - number)) * (1 / (2 * LEVEL_REACH - 1)))


@inline
def levels_for(level: Floats, wanted: Mask) -> int:
    """A bit for each mip level that has a share in some of the `wanted` look-ups."""
    finer, coarser = to_int(level + (1 - LEVEL_REACH)), to_int(level + LEVEL_REACH)
    return bits_in_any_lane(where(wanted, 1 << finer | 1 << coarser, 0))


@inline
def sample(sampler: Sampler, u: Floats, v: Floats, level: Floats, wanted: Mask) -> Vector:
    """Linear red, green, blue and alpha, from the nearest mip levels (Williams 1983). They are 0 where not `wanted`."""
    zero, level = to_float(0), minimum(maximum(level, 0), sampler.last_level)
    color, alpha = (zero, zero, zero), zero if sampler.alphas.size else where(wanted, 1.0, 0.0)
    u, v = wrapped(u, sampler.wrap_u), wrapped(v, sampler.wrap_v)
    for number in set_bits(levels_for(level, wanted)):
        offsets, right, down = footprint(sampler, u, v, number)
        weights = bilinear_weights(right, down, where(wanted, level_weight(level, number), 0))
        color = plus(color, blend_texels(fetch(sampler, sampler.texels, number, offsets), weights, sampler.srgb))
        if sampler.alphas.size:
            alpha += blend(fetch(sampler, sampler.alphas, number, offsets), weights)
    return color[0], color[1], color[2], alpha


@inline
def wrapped(u: Floats, wrap: int) -> Floats:
    """A coordinate brought into 0..1."""
    if wrap == _REPEAT:
        return maximum(u - floor(u), 0)
    return saturate(absolute(u - 2 * rint(u * 0.5)) if wrap == _MIRROR else u)


@inline
def footprint(sampler: Sampler, u: Floats, v: Floats, level: int) -> tuple[Ints, Floats, Floats]:
    """The offset of the 2x2 texels of a level around each `wrapped` point, and how far right and down in them it is."""
    column, right = _between(u, read(sampler.sizes, 2 * level), sampler.wrap_u)
    row, down = _between(v, read(sampler.sizes, 2 * level + 1), sampler.wrap_v)
    if rarely(sampler.nearest != 0 and level == 0):
        right, down = floor(right + 0.5), floor(down + 0.5)
    return row * read(sampler.levels, 2 * level + 1) + column + read(sampler.levels, 2 * level), right, down


@inline
def fetch(sampler: Sampler, plane: np.ndarray, level: int, offsets: Ints) -> Vector:
    """The four elements of a `footprint`, from a sampler's `texels` or its `alphas`."""
    return gather_squares(plane, offsets, read(sampler.levels, 2 * level + 1))


@inline
def bilinear_weights(right: Floats, down: Floats, total: Floats) -> Vector:
    lower = down * total
    upper = total - lower
    return upper - upper * right, upper * right, lower - lower * right, lower * right


@inline
def blend_texels(texels: Vector, weights: Vector, srgb: int) -> Vector:
    """Linear red, green and blue. A channel's bits stay where they are, and its sum is scaled instead."""
    return _channel(texels, weights, 0, srgb), _channel(texels, weights, 1, srgb), _channel(texels, weights, 2, srgb)


@inline
def _channel(texels: Vector, weights: Vector, channel: int, srgb: int) -> Floats:
    mask, unit = 2**BITS - 1 << channel * BITS, np.float32(UNITS[channel])
    a, b, c, d = texels
    a, b, c, d = to_float(a & mask), to_float(b & mask), to_float(c & mask), to_float(d & mask)
    if srgb:
        a, b, c, d, unit = a * a, b * b, c * c, d * d, unit * unit
    return blend((a, b, c, d), weights) * unit


@inline
def blend(values: Vector, weights: Vector) -> Floats:
    return values[0] * weights[0] + values[1] * weights[1] + values[2] * weights[2] + values[3] * weights[3]


@inline
def blend_quads(upper: Vector, lower: Vector, right: Floats, down: Floats) -> Vector:
    """Between 2x2 texels of four floats, which come as two rows of eight."""
    weights = bilinear_weights(right, down, 1)
    return (
        blend((upper[0], upper[4], lower[0], lower[4]), weights),
        blend((upper[1], upper[5], lower[1], lower[5]), weights),
        blend((upper[2], upper[6], lower[2], lower[6]), weights),
        blend((upper[3], upper[7], lower[3], lower[7]), weights),
    )


@inline
def _between(u: Floats, length: float, wrap: int) -> tuple[Ints, Floats]:
    """The texel before a point, counting the border as 0, and how far the point lies toward the next."""
    place = u * length + 0.5
    if wrap != _REPEAT:
        place = minimum(maximum(place, 1), length)
    return to_int(place), place - floor(place)


def _pyramid(image: Bitmap, srgb: bool, alpha: bool) -> dict[str, np.ndarray]:
    images = list(mipmaps(image.pixels, srgb=srgb, alpha=alpha))
    sizes = np.array([pixels.shape[1::-1] for pixels in images])
    starts = np.cumsum([0, *(sizes + 2).prod(axis=1)])
    texels, alphas = np.empty(starts[-1], np.int32), np.empty(starts[-1] * alpha, np.float32)
    for pixels, start in zip(images, starts.tolist(), strict=False):
        _frame(pixels, codes_of(srgb), start, texels, alphas)
    levels = np.column_stack([starts[:-1], sizes[:, 0] + 2]).astype(np.int32)
    return {"texels": texels, "alphas": alphas, "levels": levels, "sizes": sizes.astype(np.float32)}


@cache
def codes_of(srgb: bool) -> np.ndarray:
    """The ten bits for each byte."""
    values = np.arange(256) / 255
    return np.rint(WHITE * (np.sqrt(to_linear(values)) if srgb else values)).astype(np.int32)


@kernel
def _frame(pixels: np.ndarray, codes: np.ndarray, at: int, texels: np.ndarray, alphas: np.ndarray) -> None:
    """Write one level and its border, from the offset `at` on."""
    height, width, _ = pixels.shape
    for y in range(-1, height + 1):
        row = where(y < 0, height - 1, where(y < height, y, 0)) * width
        for x in range(-1, width + 1):
            pixel = 4 * (row + where(x < 0, width - 1, where(x < width, x, 0)))
            red, green = read(codes, read(pixels, pixel)), read(codes, read(pixels, pixel + 1))
            write(texels, at, red | green << BITS | read(codes, read(pixels, pixel + 2)) << 2 * BITS)
            if alphas.size:
                write(alphas, at, read(pixels, pixel + 3) / 255)
            at += 1
