"""Textures as fixed-function OpenGL filters them: repeating pictures and seamless cube maps, with trilinear filtering.

They are `Sampler`s. Each level of a cube map is its six faces one below another, each inside a border of the texels
beyond its edges. A level is the bilinear reduction of the last, as `glGenerateMipmap` makes it.

Chequers, grids and flat paint are mostly of one colour at a time, which needs no filtering. So an opaque picture with
plain parts has a coarse map of them after its last level: each cell's colour, and how far around that colour goes on.
"""

import numpy as np

from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Floats,
    Ints,
    Mask,
    absolute,
    any_lane,
    float_bits,
    floor,
    from_bits,
    iota,
    lane,
    maximum,
    minimum,
    sqrt,
    to_float,
    to_int,
    where,
)
from marey.jit.memory import gather, read, repeat_row, store, write
from marey.jit.stages import Stage
from marey.jit.structs import Struct, array, integer, struct
from marey.jit.vectors import Vector, either, minus, plus_scaled, product, saturate, scaled
from marey.shading.textures import BITS, UNITS, WHITE, Sampler, bilinear_weights, blend, blend_texels, codes_of, fetch

_CELLS, _MOST_REACH = 64, 16
"""Along each side of the map of plain parts; and the most of them that a colour is followed for."""
_PLAIN_MAP = 2 * _CELLS * _CELLS
_SUPPORT = 2.25
"""A look-up depends on nothing more than 2 of its coarser level's texels away. Rounding a level's size down makes them
up to an eighth larger, in the levels that are fine enough for `_MOST_REACH`."""
_MIDDLE_LANE = 5


class _Source(Struct):
    sampler = struct(Sampler)
    pixels, codes = array(np.uint8), array(np.int32)
    channels, faces = integer(), integer()
    face_stride = integer()
    """0 if all faces show one picture."""


def flat_sampler(pixels: np.ndarray, srgb: bool) -> Sampler:
    """From (H, W, 3) or (H, W, 4) bytes. If they are `srgb`, they are decoded to linear light."""
    sampler, (height, width, channels) = _sampler(pixels[None], 1, srgb), pixels.shape
    if channels == 3:
        cells = _plain_map(sampler.texels[: (height + 2) * (width + 2)].reshape(height + 2, width + 2)[1:-1, 1:-1])
        if cells[..., 1].any():
            sampler.texels[-_PLAIN_MAP:] = cells.ravel()
            sampler.levels = np.vstack([sampler.levels, np.array([len(sampler.texels) - _PLAIN_MAP, _CELLS], np.int32)])
    return sampler


def cube_sampler(pixels: np.ndarray) -> Sampler:
    """From (6, N, N, 3) bytes in the order +x, -x, +y, -y, +z, -z, or from (1, N, N, 3) for all of them."""
    return _sampler(pixels, 6, False)


def _sampler(pixels: np.ndarray, faces: int, srgb: bool) -> Sampler:
    pictures, height, width, channels = pixels.shape
    sizes = np.maximum(np.array([width, height]) >> np.arange(max(width, height).bit_length())[:, None], 1)
    starts = np.cumsum([0, *(faces * (sizes + 2).prod(axis=1))])
    sampler = Sampler(
        texels=np.empty(starts[-1] + WIDTH + _PLAIN_MAP * (faces == 1), np.int32),
        alphas=np.zeros((starts[-1] + WIDTH) * (channels == 4), np.float32),
        levels=np.column_stack([starts[:-1], sizes[:, 0] + 2]).astype(np.int32),
        sizes=sizes.astype(np.float32),
        last_level=len(sizes) - 1,
        srgb=srgb,
    )
    source = _Source(sampler=sampler, pixels=pixels, codes=codes_of(srgb), channels=channels, faces=faces)
    source.face_stride = pixels[0].size * (pictures > 1)
    _fill_levels(source)
    return sampler


def _plain_map(picture: np.ndarray) -> np.ndarray:
    """A cell has the texels whose centres are in it. Its reach is in texels of the picture's shorter side."""
    least = most = picture
    for axis in 1, 0:  # Rows first, which is several times faster.
        length = picture.shape[axis]
        firsts = np.ceil(np.arange(_CELLS) * length / _CELLS - 0.5).astype(int).clip(0, length - 1)
        least, most = np.minimum.reduceat(least, firsts, axis), np.maximum.reduceat(most, firsts, axis)
    plain, reach = np.where(least == most, least, -1), np.zeros_like(least)
    for _ in range(_MOST_REACH):
        for axis in range(2):
            plain[(plain != np.roll(plain, 1, axis)) | (plain != np.roll(plain, -1, axis))] = -1
        if plain.max() < 0:
            break
        reach += plain >= 0
    return np.dstack([least, reach * min(picture.shape) // _CELLS])


@inline
def has_plain_parts(sampler: Sampler) -> bool:
    return sampler.levels.size > sampler.sizes.size


@inline
def plain_color(sampler: Sampler, u: Floats, v: Floats, level: Floats, wanted: Mask) -> tuple[bool, Vector]:
    """Whether all that the wanted look-ups in a picture would filter is of one colour, and that colour."""
    middle_u, middle_v = lane(u, _MIDDLE_LANE), lane(v, _MIDDLE_LANE)
    cell = minimum(int(middle_v * _CELLS), _CELLS - 1) * _CELLS + minimum(int(middle_u * _CELLS), _CELLS - 1)
    texel, reach = repeat_row(sampler.texels, read(sampler.levels, sampler.sizes.size) + 2 * cell, 2)
    side = minimum(read(sampler.sizes, 0), read(sampler.sizes, 1))
    coarser_texel = from_bits(127 - to_int(floor(-level)) << 23)
    needed = maximum(absolute(u - middle_u), absolute(v - middle_v)) * side + coarser_texel * _SUPPORT
    color = unpacked_texel(texel)
    return not any_lane(wanted & (needed > to_float(reach))), product(color, color) if sampler.srgb else color


@inline
def flat_coordinates(sampler: Sampler, point: Vector, right: Vector, down: Vector) -> Vector:
    """The u, v, face and mip level, from a point (u, v, _) and its changes for a step right and down."""
    width, height = read(sampler.sizes, 0), read(sampler.sizes, 1)
    u1, v1, u2, v2 = right[0] * width, right[1] * height, down[0] * width, down[1] * height
    level = _level(maximum(u1 * u1 + v1 * v1, u2 * u2 + v2 * v2))
    return saturate(point[0] - floor(point[0])), saturate(point[1] - floor(point[1])), to_float(0), level


@inline
def cube_coordinates(sampler: Sampler, point: Vector, right: Vector, down: Vector) -> Vector:
    """The same from a direction (OpenGL 2.1, section 3.8.6)."""
    s, t, major, face = _on_face(point, point)
    scale = 1 / major
    s, t = s * scale, t * scale
    s1, t1, m1, _ = _on_face(point, right)
    s2, t2, m2, _ = _on_face(point, down)
    s1, t1, s2, t2, scale = s1 - s * m1, t1 - t * m1, s2 - s * m2, t2 - t * m2, scale * read(sampler.sizes, 0) * 0.5
    level = _level(maximum(s1 * s1 + t1 * t1, s2 * s2 + t2 * t2) * scale * scale)
    return saturate(s * 0.5 + 0.5), saturate(t * 0.5 + 0.5), face, level


@inline
def _on_face(direction: Vector, vector: Vector) -> Vector:
    """A vector across, down and out of the face that `direction` points at, and the number of that face."""
    (x, y, z), sizes = vector, (absolute(direction[0]), absolute(direction[1]), absolute(direction[2]))
    is_z, is_y = sizes[2] >= maximum(sizes[0], sizes[1]), sizes[1] >= sizes[0]
    sign = where(where(is_z, direction[2], where(is_y, direction[1], direction[0])) < 0, -1.0, 1.0)
    s, t, major = either(is_z, (x * sign, -y, z), either(is_y, (x, z * sign, y), (-z * sign, -y, x)))
    return s, t, major * sign, where(is_z, 4.5, where(is_y, 2.5, 0.5)) - 0.5 * sign


@inline
def _level(square: Floats) -> Floats:
    """Half the logarithm of a squared step. As in Mesa, a float's bits serve as the logarithm."""
    return to_float(float_bits(square)) * (0.5 / 2**23) - 63.5


@inline
def footprint(sampler: Sampler, level: int, u: Floats, v: Floats, face: Floats) -> tuple[Ints, Floats, Floats]:
    """As `textures.footprint`, for a place from 0 to 1 on a face."""
    x, y = u * read(sampler.sizes, 2 * level) + 0.5, v * read(sampler.sizes, 2 * level + 1) + 0.5
    return _offset(sampler, level, face, floor(x), floor(y)), x - floor(x), y - floor(y)


@inline
def _offset(sampler: Sampler, level: int, face: Floats, column: Floats, row: Floats) -> Ints:
    """Columns and rows count the border as 0."""
    row = face * (read(sampler.sizes, 2 * level + 1) + 2) + row
    return to_int(row) * read(sampler.levels, 2 * level + 1) + to_int(column) + read(sampler.levels, 2 * level)


@Stage
def _fill_levels(source: _Source) -> None:
    """Rows are written in order, so what sixteen lanes write past the end of one is written over later."""
    sampler = source.sampler
    for level in range(sampler.last_level + 1):
        width, height = int(read(sampler.sizes, 2 * level)), int(read(sampler.sizes, 2 * level + 1))
        for face in range(source.faces):
            for row in range(height):
                at = read(sampler.levels, 2 * level) + (face * (height + 2) + row + 1) * (width + 2) + 1
                if level == 0:
                    _copy_row(source, face * source.face_stride + row * width * source.channels, width, at)
                    continue
                for column in range(0, width, WIDTH):
                    u, v = saturate((to_float(iota() + column) + 0.5) / width), to_float((row + 0.5) / height)
                    _reduce(sampler, level - 1, footprint(sampler, level - 1, u, v, to_float(face)), at + column)
        for face in range(source.faces):
            _fill_border(source, level, face, width, height)


@inline
def _reduce(sampler: Sampler, level: int, footprint: Vector, at: int) -> None:
    """Write sixteen texels of the next level. Mesa blends bytes and rounds halves up, so levels grow lighter."""
    offsets, right, down = footprint
    texels, weights = fetch(sampler, sampler.texels, level, offsets), bilinear_weights(right, down, to_float(1))
    if sampler.srgb:
        red, green, blue = blend_texels(texels, weights, True)
        color = sqrt(red), sqrt(green), sqrt(blue)
    else:
        upper = _mixed_bytes(unpacked_texel(texels[0]), unpacked_texel(texels[1]), right)
        color = _mixed_bytes(upper, _mixed_bytes(unpacked_texel(texels[2]), unpacked_texel(texels[3]), right), down)
    store(sampler.texels, at, packed_texel(color))
    if sampler.alphas.size:
        store(sampler.alphas, at, blend(fetch(sampler, sampler.alphas, level, offsets), weights))


@inline
def _mixed_bytes(a: Vector, b: Vector, share: Floats) -> Vector:
    red, green, blue = scaled(plus_scaled(a, minus(b, a), share), 255.0)
    return scaled((floor(red + 0.501), floor(green + 0.501), floor(blue + 0.501)), 1 / 255)


@inline
def packed_texel(color: Vector) -> Ints:
    """Three values, clamped to 0..1, as one texel."""
    red, green, blue = saturate(color[0]) * WHITE, saturate(color[1]) * WHITE, saturate(color[2]) * WHITE
    return to_int(red + 0.5) | to_int(green + 0.5) << BITS | to_int(blue + 0.5) << 2 * BITS


@inline
def unpacked_texel(bits: Ints) -> Vector:
    return product(_channels(bits), UNITS)


@inline
def blend_corners(corners: Vector, second: Floats, third: Floats) -> Vector:
    """Three packed colours, by the weights of the last two."""
    total = plus_scaled(scaled(_channels(corners[0]), 1 - second - third), _channels(corners[1]), second)
    return product(plus_scaled(total, _channels(corners[2]), third), UNITS)


@inline
def _channels(bits: Ints) -> Vector:
    """A channel's bits stay where they are, to be scaled instead."""
    mask = 2**BITS - 1
    return to_float(bits & mask), to_float(bits & mask << BITS), to_float(bits & mask << 2 * BITS)


@inline
def _copy_row(source: _Source, start: int, width: int, at: int) -> None:
    sampler, pixels, codes = source.sampler, source.pixels, source.codes
    for column in range(width):
        pixel = start + column * source.channels
        red, green = read(codes, read(pixels, pixel)), read(codes, read(pixels, pixel + 1))
        write(sampler.texels, at + column, red | green << BITS | read(codes, read(pixels, pixel + 2)) << 2 * BITS)
        if sampler.alphas.size:
            write(sampler.alphas, at + column, read(pixels, pixel + 3) / 255)


@inline
def _fill_border(source: _Source, level: int, face: int, width: int, height: int) -> None:
    sampler = source.sampler
    for side in range(4):
        length = (width if side < 2 else height) + 2
        for start in range(0, length, WIDTH):
            along = to_float(minimum(iota() + start, length - 1))
            column, row = (
                (along, to_float(side * (height + 1))) if side < 2 else (to_float((side - 2) * (width + 1)), along)
            )
            u, v, beyond = (column - 0.5) / width, (row - 0.5) / height, to_float(0)
            if source.faces == 1:
                u, v = u - floor(u), v - floor(v)
            else:
                direction = _direction(face, 2 * u - 1, 2 * v - 1)
                u, v, beyond, _ = cube_coordinates(sampler, direction, direction, direction)
            x, y = minimum(floor(u * width) + 1, width), minimum(floor(v * height) + 1, height)
            sources, targets = (
                _offset(sampler, level, beyond, x, y),
                _offset(sampler, level, to_float(face), column, row),
            )
            texels = gather(sampler.texels, sources)
            for index in range(WIDTH):
                write(sampler.texels, lane(targets, index), lane(texels, index))
                if sampler.alphas.size:
                    write(sampler.alphas, lane(targets, index), read(sampler.alphas, lane(sources, index)))


@inline
def _direction(face: int, s: Floats, t: Floats) -> Vector:
    """The inverse of `_on_face`."""
    sign = to_float(-1 if face & 1 else 1)
    if face < 2:
        return sign, -t, -s * sign
    return (s, sign, t * sign) if face < 4 else (s * sign, -t, sign)
