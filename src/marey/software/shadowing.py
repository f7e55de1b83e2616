"""How much of a lamp reaches a point, from its shadow map."""

from marey.drawlist.shadows import DEPTH_OFFSET, NORMAL_OFFSET, REACH, STEEPEST
from marey.kernels.compiler import inline
from marey.kernels.lanes import Floats, Mask, any_lane, floor, maximum, minimum, to_float, to_int, where
from marey.kernels.memory import gather_rows
from marey.kernels.vectors import Vector, dot, plus, plus_scaled, times
from marey.software.layout import Source

_NORMALISER = (35 / 32 / REACH) ** 2
"""The weights sum to the integral of their bell, to within a thousandth."""


@inline
def unshadowed(source: Source, position: Vector, normal: Vector, wanted: Mask) -> Floats:
    """From 0 in full shadow to 1, by a bell-shaped mean of depth comparisons.

    Each comparison follows the receiver's own plane, so a wide filter needs almost no bias, and shadows start at the
    feet of what casts them.
    """
    point, normal = plus(times(source.turn, position), source.shift), times(source.turn, normal)
    texel = (point[2] if source.local else to_float(1)) / source.focal
    x, y, depth = plus_scaled(point, normal, texel * NORMAL_OFFSET)
    column, row = x / texel + source.centre_x, y / texel + source.centre_y
    width, height = source.shadow_width, source.shadow_height
    inside = wanted & (column >= REACH - 1) & (column < width - REACH) & (row >= REACH - 1) & (row < height - REACH)
    inside &= texel > 0
    if not any_lane(inside):
        return to_float(1)

    facing = dot(normal, point) / point[2] if source.local else normal[2]
    slope_x, slope_y = _slope(normal[0], facing) * texel, _slope(normal[1], facing) * texel
    column, row = where(inside, column, REACH) - (REACH - 1), where(inside, row, REACH) - (REACH - 1)
    left, up = floor(column) - column - (REACH - 1), floor(row) - row - (REACH - 1)
    at, depth = to_int(row) * width + to_int(column), depth - texel * DEPTH_OFFSET + slope_x * left + slope_y * up
    lit = to_float(0)
    for side in range(0, 2 * REACH, 4):
        across = (
            _weight(left + side),
            _weight(left + (side + 1)),
            _weight(left + (side + 2)),
            _weight(left + (side + 3)),
        )
        for line in range(2 * REACH):
            a, b, c, d = gather_rows(source.shadow, at + (line * width + side), 4)
            first = depth + slope_x * side + slope_y * line
            near = where(a > first, across[0], 0) + where(b > first + slope_x, across[1], 0)
            far = where(c > first + 2 * slope_x, across[2], 0) + where(d > first + 3 * slope_x, across[3], 0)
            lit += (near + far) * _weight(up + line)
    return where(inside, lit * _NORMALISER, 1)


@inline
def _slope(sideways: Floats, facing: Floats) -> Floats:
    return minimum(maximum(-sideways / facing, -STEEPEST), STEEPEST)


@inline
def _weight(distance: Floats) -> Floats:
    bell = 1 - distance * distance * (1 / REACH**2)
    return bell * bell * bell
