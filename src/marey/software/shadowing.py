"""How much of a lamp reaches a point, from its shadow map."""

from marey.drawlist.shadows import DEPTH_OFFSET, NORMAL_OFFSET, STEEPEST
from marey.kernels.compiler import inline
from marey.kernels.lanes import Floats, Mask, any_lane, floor, maximum, minimum, to_float, to_int, where
from marey.kernels.memory import gather_rows, repeat_row
from marey.kernels.vectors import Vector, dot, plus_scaled, times
from marey.software.layout import Source


@inline
def unshadowed(source: Source, position: Vector, normal: Vector, wanted: Mask) -> Floats:
    """From 0 in full shadow to 1, by a cubic B-spline over 4x4 depth comparisons.

    Each comparison follows the receiver's own plane, so a wide filter needs almost no bias, and shadows start at the
    feet of what casts them.
    """
    numbers = repeat_row(source.shadow_numbers, 0, 15)
    focal, centre_x, centre_y = numbers[12:15]
    point, normal = plus_scaled(times(numbers[0:9], position), numbers[9:12], to_float(1)), times(numbers[0:9], normal)
    texel = (point[2] if source.local else to_float(1)) / focal
    x, y, depth = plus_scaled(point, normal, texel * NORMAL_OFFSET)
    column, row = x / texel + centre_x, y / texel + centre_y
    width, height = source.shadow_width, source.shadow_height
    inside = wanted & (column >= 1) & (column < width - 2) & (row >= 1) & (row < height - 2) & (texel > 0)
    if not any_lane(inside):
        return to_float(1)

    facing = dot(normal, point) / point[2] if source.local else normal[2]
    slope_x, slope_y = _slope(normal[0], facing) * texel, _slope(normal[1], facing) * texel
    column, row = where(inside, column, 1), where(inside, row, 1)
    right, down = column - floor(column), row - floor(row)
    at = to_int(row) * width + to_int(column) - (width + 1)
    depth -= texel * DEPTH_OFFSET + slope_x * (right + 1) + slope_y * (down + 1)
    across, along = _spline(right), _spline(down)
    lit = to_float(0)
    for line in range(4):
        a, b, c, d = gather_rows(source.shadow, at + line * width, 4)
        near = where(a > depth, across[0], 0) + where(b > depth + slope_x, across[1], 0)
        far = where(c > depth + 2 * slope_x, across[2], 0) + where(d > depth + 3 * slope_x, across[3], 0)
        lit += (near + far) * along[line]
        depth += slope_y
    return where(inside, lit, 1)


@inline
def _slope(sideways: Floats, facing: Floats) -> Floats:
    return minimum(maximum(-sideways / facing, -STEEPEST), STEEPEST)


@inline
def _spline(t: Floats) -> Vector:
    s = 1 - t
    first, last = s * s * s * (1 / 6), t * t * t * (1 / 6)
    second = 2 / 3 - t * t + 3 * last
    return first, second, 1 - first - second - last, last
