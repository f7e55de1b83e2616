"""Coarse shading: lighting a triangle only at the corners of a patch of 16x16 pixels, and blending between them.

That is done where `marey.shading.smoothness` proves that no pixel changes by more than one level, as it nearly always
can on floors, walls and the faces of boxes. Shadows have no such bound, so a pass that has them is shaded in full.

A candidate is a triangle in a patch. Sixteen are shaded and judged at a time, one in each lane.
"""

from marey.backends.raster.coverage.depth_planes import depth_plane, origins_of
from marey.backends.raster.coverage.samples import block_at, corner_of, first_block_of, patch_at
from marey.backends.raster.coverage.underlay import need_samples
from marey.backends.raster.fragments.collection import add_fragment, look_up_texels
from marey.backends.raster.layout import (
    BEHIND,
    BLOCK,
    BLOCKS,
    COLOR_ONLY,
    COLUMNS,
    DRAW_NUMBER,
    HEAD,
    NOBODY,
    NORMAL_PLANES,
    PATCH,
    PIXELS,
    SLOPES,
    TEXELS,
    Tile,
)
from marey.backends.raster.pbr.shade import lights_at
from marey.backends.raster.pbr.surfaces import eye_ray, surface_steps
from marey.drawlist.draws import MATERIAL_SIZE, STROKE, TRANSPARENT
from marey.jit.bits import count_bits, lowest_bit, set_bits
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Floats,
    Ints,
    absolute,
    all_lanes,
    any_lane,
    float_bits,
    iota,
    lane,
    lane_bits,
    maximum,
    minimum,
    rsqrt,
    sqrt,
    to_float,
    to_int,
    where,
)
from marey.jit.memory import append, gather, gather_rows, load, load_many, read, read_lane, store, write
from marey.jit.stages import Stage, call
from marey.jit.vectors import Vector, dot, planes_at, plus, plus_scaled, product, saturate, scaled
from marey.shading.smoothness import VectorBound, interpolation_errors
from marey.shading.srgb import KNEE, STEEPEST, encode, packed
from marey.shading.surface import Surface

_TOLERANCE = 0.75
"""In levels. With the step of 0.2 at the knee of `encode`, and 0.02 in `_fill`, it stays under 1, so two roundings
differ by at most 1."""
_SPAN = PATCH - 1
"""From a patch's first pixel to its last."""
_FEWEST_BLOCKS, _FEWEST_IN_TILE = 3, 12
"""Fewer blocks than these, of one candidate or of all, are sooner shaded in full."""
_BATCH = 48
"""So many blocks have their texels looked up together."""

_OWNER, _MAPS, _FIRST_BLOCK, _PLACES, _OWNED_BLOCK = range(0, 5 * BLOCKS, BLOCKS)
"""The columns of `Tile.candidates`: the triangle, its maps, the patch's top-left block, a bit for each place in the
patch whose block the triangle fills, and one such block."""
_ALL_PLACES = 2**WIDTH - 1
_HALF, _LOW_BYTES, _OPAQUE = 0x80, 0x00FF00FF, -0x01000000
"""For `_in_fixed_point`: half a level, the low byte of each half of a word, and an alpha of 255 in the upper half."""
_RAMP = 4 * WIDTH
_OFFSETS = 3 * _RAMP
"""While candidates are judged, `Tile.light` holds a ramp for each channel: of levels, or for a triangle whose colour
varies, of the gain on its texels. From here on are the ramps of the light that does not depend on the texel."""


@Stage
def shade_coarsely(tile: Tile) -> None:
    """Write the pixels of the blocks that pass, and leave the others pending."""
    candidates, count = tile.candidates, _find_candidates(tile)
    store(tile.finished, 0, 0)
    for first in range(0, count, WIDTH):
        passed = _judge(tile, minimum(iota() + first, count - 1)) & ((1 << minimum(count - first, WIDTH)) - 1)
        mapped = lane_bits(load(candidates, _MAPS + first) >= 0)
        if passed & mapped:
            call(tile.pass_.shade_maps_coarsely, tile, first, passed & mapped)
        for number in set_bits(passed & ~mapped):
            _fill(tile, first + number)
        for number in set_bits(passed):
            patch = patch_at(*corner_of(read(candidates, _FIRST_BLOCK + first + number)))
            write(tile.finished, patch, read(tile.finished, patch) | read(candidates, _PLACES + first + number))

    count, unfinished = 0, lane_bits(load(tile.finished, 0) != _ALL_PLACES)
    for patch in set_bits(unfinished):
        waiting = (to_int(read(tile.finished, patch)) >> iota() & 1) == 0
        count = append(tile.pending, count, waiting, block_at(first_block_of(patch), iota()))
    tile.pending_count = count
    need_samples(tile, unfinished)
    tile.unwritten = 0  # The others will not be read.


@Stage
def shade_maps_coarsely(tile: Tile, first: int, lanes: int) -> None:
    """Fill the blocks of some candidates whose colour varies. Light is a gain times the texel, plus an offset."""
    while lanes:
        batch = tile.fragment_count = 0
        while lanes and tile.fragment_count < _BATCH:
            number = lowest_bit(lanes)
            lanes, batch = lanes ^ 1 << number, batch | 1 << number
            block, owner = (
                read(tile.candidates, _FIRST_BLOCK + first + number),
                read(tile.candidates, _OWNER + first + number),
            )
            for place in set_bits(read(tile.candidates, _PLACES + first + number)):
                x, y = load_many(tile.view_.grid.centres, 2 * WIDTH * block_at(block, place), 2)
                add_fragment(tile, block_at(block, place), x, y, to_float(0), to_float(1), to_int(owner))
        look_up_texels(tile)
        at = 0
        for number in set_bits(batch):
            at = _fill_mapped(tile, first + number, at)


@inline
def _fill_mapped(tile: Tile, index: int, at: int) -> int:
    """Fill the blocks of a candidate from the texels at `at`, and give the place after them."""
    block, places = read(tile.candidates, _FIRST_BLOCK + index), read(tile.candidates, _PLACES + index)
    gains, offsets = read_lane(tile.light, index & 15, 12), read_lane(tile.light, _OFFSETS + (index & 15), 12)
    for row in range(BLOCK):
        (gain, gain_slope), (offset, offset_slope) = _along_row(gains, row), _along_row(offsets, row)
        for column in range(BLOCK):
            if places >> (row * BLOCK + column) & 1:
                x, texel = _columns_of(column), load_many(tile.texels, at, 3)
                r, g, b = plus(product(texel, plus_scaled(gain, gain_slope, x)), plus_scaled(offset, offset_slope, x))
                pixels = packed(encode(saturate(r)), encode(saturate(g)), encode(saturate(b)), to_float(255))
                store(tile.pixels, (block + row * COLUMNS + column) * WIDTH, pixels)
                at += tile.scene.texel_stride
    return at


@inline
def _fill(tile: Tile, index: int) -> None:
    """Fill the blocks of a candidate of one colour."""
    block, places = read(tile.candidates, _FIRST_BLOCK + index), read(tile.candidates, _PLACES + index)
    ramps = read_lane(tile.light, index & 15, 12)
    for row in range(BLOCK):
        starts, slopes = _along_row(ramps, row)
        red_blue, green_alpha = _in_fixed_point(plus_scaled(starts, slopes, _columns_of(0)), to_float(1))
        red_blue, green_alpha = red_blue + (_HALF << 16 | _HALF), green_alpha + (_OPAQUE | _HALF)
        steps = _in_fixed_point(slopes, to_float(BLOCK))
        for column in range(BLOCK):
            if places >> (row * BLOCK + column) & 1:
                pixels = red_blue >> 8 & _LOW_BYTES | green_alpha & ~_LOW_BYTES
                store(tile.pixels, (block + row * COLUMNS + column) * WIDTH, pixels)
            red_blue, green_alpha = red_blue + steps[0], green_alpha + steps[1]


@inline
def _in_fixed_point(levels: Vector, factor: Floats) -> tuple[Ints, Ints]:
    """Red and blue in one word and green in another, each with eight bits of fraction. One sum then steps two."""
    red, green, blue = scaled(levels, factor * 256)
    return to_int(red) + (to_int(blue) << 16), to_int(green)


@inline
def _find_candidates(tile: Tile) -> int:
    """List each opaque triangle that owns every sample of a few blocks of a patch, and has no map but colour."""
    scene, count, blocks = tile.scene, 0, 0
    for patch in range(BLOCKS // WIDTH):
        block = first_block_of(patch)
        owners = to_int(tile.underlay_owner) if tile.unwritten >> patch & 1 else _sole_owners(tile, block)
        waiting = lane_bits(owners != NOBODY)
        while count_bits(waiting) >= _FEWEST_BLOCKS:
            owner = lane(owners, lowest_bit(waiting))
            places = lane_bits(owners == owner)
            waiting &= ~places
            draw = scene.draws[read(tile.winners, 2 * (owner >> 4))]
            if count_bits(places) < _FEWEST_BLOCKS or draw.flags & (TRANSPARENT | STROKE):
                continue
            if draw.maps < 0 or not scene.maps[draw.maps].detailed:
                write(tile.candidates, _OWNER + count, owner)
                write(tile.candidates, _MAPS + count, draw.maps)
                write(tile.candidates, _FIRST_BLOCK + count, block)
                write(tile.candidates, _PLACES + count, places)
                write(tile.candidates, _OWNED_BLOCK + count, block_at(block, lowest_bit(places)))
                count, blocks = count + 1, blocks + count_bits(places)
    return count if blocks >= _FEWEST_IN_TILE else 0


@inline
def _sole_owners(tile: Tile, first_block: int) -> Ints:
    """For each block of a patch, the owner of all its samples, or nobody."""
    firsts, alike = gather(tile.owners, block_at(first_block, iota()) << 4), iota() >= 0
    for start in range(0, tile.pass_.samples * PIXELS, PIXELS):
        bits = 0
        for place in range(WIDTH):
            at = block_at(first_block, place) * WIDTH
            bits |= all_lanes(load(tile.owners, start + at) == read(tile.owners, at)) << place
        alike &= (to_int(bits) >> iota() & 1) > 0
    return where(alike, firsts, NOBODY)


@inline
def _judge(tile: Tile, indices: Ints) -> int:
    """Shade the corners of 16 candidates' patches, and store their ramps. Returns a bit for each that passes."""
    owners, first = gather(tile.candidates, _OWNER + indices), gather(tile.candidates, _FIRST_BLOCK + indices)
    block, mapped = gather(tile.candidates, _OWNED_BLOCK + indices), gather(tile.candidates, _MAPS + indices) >= 0
    attributes = gather_rows(tile.attributes, owners * tile.scene.attribute_stride, HEAD)
    slope_x, slope_y = attributes[SLOPES:HEAD]
    (left, top), (owned_x, owned_y) = corner_of(first), corner_of(block)
    x, y = to_float(left), to_float(top)
    # The nearness at the patch's first pixel follows from the underlay's plane, or from a sample that is owned.
    dx = to_float(owned_x - left) + read(tile.pass_.offsets, 0)
    dy = to_float(owned_y - top) + read(tile.pass_.offsets, 1)
    underlay = depth_plane(tile.underlay, tile.underlay_lane, to_float(0), to_float(0))
    nearness = origins_of(underlay, first & COLUMNS - 1, first >> 4)
    if any_lane(owners != tile.underlay_owner):
        at_sample = gather(tile.nearness, block * WIDTH)
        nearness = where(owners == tile.underlay_owner, nearness, at_sample - dx * slope_x - dy * slope_y)

    # Four corners with a white texel, and then with a black one if any triangle has texels.
    corners, tile.fragment_count = 8 if any_lane(mapped) else 4, 0
    for corner in range(corners):
        right, down, texel = (corner & 1) * _SPAN, (corner >> 1 & 1) * _SPAN, corner < 4
        store(tile.texels, corner * tile.scene.texel_stride, (texel, texel, texel, 1))
        add_fragment(tile, 0, x + right, y + down, nearness + slope_x * right + slope_y * down, to_float(1), owners)
    call(tile.pass_.shade, tile, COLOR_ONLY)

    middle = _SPAN / 2
    diffuse, specular = _errors(tile, attributes, x + middle, y + middle, nearness + (slope_x + slope_y) * middle)
    passed = lane_bits(owners != NOBODY)
    for channel in range(3):
        a, b, c, d = _corners(tile, channel * WIDTH)
        low, high = minimum(minimum(a, b), minimum(c, d)), maximum(maximum(a, b), maximum(c, d))
        # The levels of a ramp of light are no ramp: the sRGB curve bends them, and white cuts them off.
        spread = where(low < 1, high - low, 0)
        bend = spread * (spread / (8 * maximum(low, KNEE)) + where(high > 1, 0.5, 0.0))
        steepness = STEEPEST * rsqrt(maximum(low - diffuse - specular, KNEE))
        levels = steepness * (diffuse + specular + bend)
        ramp = encode(saturate(a)), encode(saturate(b)), encode(saturate(c)), encode(saturate(d))
        if corners > 4:
            # Any texel may be black, and then the curve is at its steepest for the specular light.
            e, f, g, h = _corners(tile, 4 * TEXELS + channel * WIDTH)
            darkest = minimum(minimum(e, f), minimum(g, h)) - diffuse - specular
            levels = where(mapped, steepness * diffuse + STEEPEST * rsqrt(maximum(darkest, KNEE)) * specular, levels)
            ramp = (
                where(mapped, a - e, ramp[0]),
                where(mapped, b - f, ramp[1]),
                where(mapped, c - g, ramp[2]),
                where(mapped, d - h, ramp[3]),
            )
            store(tile.light, _OFFSETS + channel * _RAMP, _ramp_through((e, f, g, h)))
        store(tile.light, channel * _RAMP, _ramp_through(ramp))
        passed &= lane_bits(levels < _TOLERANCE)
    return passed


@inline
def _errors(tile: Tile, attributes: Vector, x: Floats, y: Floats, nearness: Floats) -> tuple[Floats, Floats]:
    """`interpolation_errors` for the patches about some points."""
    view, slopes, zero, one = tile.view_, attributes[SLOPES:HEAD], to_float(0), to_float(1)
    position, to_eye = eye_ray(tile, x, y, nearness)
    divisor = (one, zero, zero) if view.orthographic else (nearness, slopes[0], slopes[1])
    right, down = surface_steps(view, position, slopes)

    planes, rays = attributes[NORMAL_PLANES:DRAW_NUMBER], view.rays
    normal = scaled(planes_at(planes, x, y), 1 / divisor[0])
    normal_right = plus_scaled((planes[0], planes[3], planes[6]), normal, -divisor[1])
    normal_down = plus_scaled((planes[1], planes[4], planes[7]), normal, -divisor[2])

    back = VectorBound(to_eye, zero, zero)
    if not view.orthographic:
        ray_right, ray_down = (rays[0], rays[3], rays[6]), (rays[1], rays[4], rays[7])
        back = _interpolated(scaled(position, -nearness), ray_right, ray_down, (one, zero, zero))

    material = (float_bits(attributes[DRAW_NUMBER]) & ~BEHIND) * MATERIAL_SIZE
    red, green, blue, _, metallic, roughness, _, lit = gather_rows(tile.scene.materials, material, 8)
    diffuse, specular = interpolation_errors(
        lights_at(view.lighting),
        Surface(position, normal, (red, green, blue), metallic, roughness, one, (zero, zero, zero)),
        _interpolated(position, right, down, divisor),
        _interpolated(normal, normal_right, normal_down, divisor),
        back,
    )
    return where(lit > 0, diffuse, 0), where(lit > 0, specular, 0)


@inline
def _interpolated(centre: Vector, right: Vector, down: Vector, divisor: Vector) -> VectorBound:
    """Of a vector a / q over a patch, where a and q are linear across the screen.

    `divisor` is q at the centre and its two slopes. `right` and `down` are the vector's slopes there, times q.
    """
    q, across, along = divisor[0], absolute(divisor[1]) * _SPAN, absolute(divisor[2]) * _SPAN
    per_least = 1 / maximum(q - (across + along) * 0.5, 0)
    step = sqrt(maximum(dot(right, right), dot(down, down))) * _SPAN
    slope = step * per_least * (q + (across + along) * 0.5) * per_least
    return VectorBound(centre, slope, 2 * slope * maximum(across, along) * per_least)


@inline
def _corners(tile: Tile, at: int) -> Vector:
    radiance = tile.radiance
    return (
        load(radiance, at),
        load(radiance, at + TEXELS),
        load(radiance, at + 2 * TEXELS),
        load(radiance, at + 3 * TEXELS),
    )


@inline
def _ramp_through(corners: Vector) -> Vector:
    """The coefficients of 1, x, y and x y, with x and y in pixels."""
    a, b, c, d = corners
    return a, (b - a) * (1 / _SPAN), (c - a) * (1 / _SPAN), (a - b - c + d) * (1 / _SPAN**2)


@inline
def _along_row(ramps: Vector, row: int) -> tuple[Vector, Vector]:
    """Three ramps at the left side of one of a patch's rows of blocks, and their slopes along it."""
    y = to_float((iota() >> 2) + BLOCK * row)
    starts = y * ramps[2] + ramps[0], y * ramps[6] + ramps[4], y * ramps[10] + ramps[8]
    return starts, (y * ramps[3] + ramps[1], y * ramps[7] + ramps[5], y * ramps[11] + ramps[9])


@inline
def _columns_of(column: int) -> Floats:
    """The x of each pixel in one of a patch's columns of blocks."""
    return to_float((iota() & 3) + BLOCK * column)
