"""The linear part of a pose as rotation @ shear @ scale. The formulas take one pose or a batch, as components.

Factors are 16 numbers: a quaternion (x, y, z, w), a scale (the signed length of each axis), and a 3x3 shear whose
columns are the directions of the axes before the rotation. The shear is the identity unless a matrix with slanted axes
was assigned, as happens when a turned node leaves an unevenly scaled parent and keeps its world pose.

A 3x3 matrix is nine components, row by row, except the shear, which goes column by column.
"""

from marey.maths import rotations
from marey.maths.components import Component, Components, choose, cross, dot, functions_for, length, unit

ROTATION = slice(0, 4)
SCALE = slice(4, 7)
SHEAR = slice(7, 16)

AXES = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
NO_SHEAR = [*AXES[0], *AXES[1], *AXES[2]]
AT_REST = [0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, *NO_SHEAR]

# Unit axes that are square, or flat, to within this are taken to be exactly so: the rest is rounding.
_ROUNDING = 1e-13
# The sine of an angle between axes that is wide enough for their cross product to need no correction.
_WELL_APART = 1e-2


def recompose(rotation: Components, scale: Components, shear: Components | None) -> Components:
    """Multiply the factors into a matrix. No shear may be given as None, which is quicker."""
    if shear is None:
        xx, xy, xz, yx, yy, yz, zx, zy, zz = rotations.to_matrix(rotation)
    else:
        (xx, yx, zx), (xy, yy, zy), (xz, yz, zz) = (rotations.rotate(rotation, shear[i : i + 3]) for i in (0, 3, 6))
    x, y, z = scale
    return xx * x, xy * y, xz * z, yx * x, yy * y, yz * z, zx * x, zy * y, zz * z


def decompose(linear: Components, rotation: Components | None = None) -> Components:
    """Split a matrix into factors, around `rotation` if that is given.

    Otherwise a mirror is put down to one negative scale, on the axis that leaves the smallest rotation.
    """
    axes, lengths = _unit_axes(linear)
    if rotation is None:
        x, y, z = axes
        signs = choose(y[1] < x[0], (1, -1, 1), (-1, 1, 1))
        signs = choose((z[2] < x[0]) & (z[2] < y[1]), (1, 1, -1), signs)
        signs = choose(_volume(axes) < -_ROUNDING, signs, (1, 1, 1))
        rotation = _square_up(*(_times(axis, sign) for axis, sign in zip(axes, signs, strict=True)))
    scale: list[Component] = []
    shear: list[Component] = []
    for index, (axis, size, square) in enumerate(zip(axes, lengths, AXES, strict=True)):
        slanted = rotations.rotate(rotations.conjugate(rotation), axis)
        sign = 1 - 2 * (slanted[index] < 0)
        is_square = length([slanted[index - 1], slanted[index - 2]]) < _ROUNDING
        scale.append(sign * size)
        shear.extend(choose(is_square, square, _times(slanted, sign)))
    return *rotation, *scale, *shear


def carried(linear: Components, rotation: Components) -> Components:
    """Give the rotation whose X axis and XZ plane are where one matrix takes those of one `rotation`."""
    a, b, c, d, e, f, g, h, i = linear
    turned = rotations.to_matrix(rotation)
    x, y, z = (
        (a * u + b * v + c * w, d * u + e * v + f * w, g * u + h * v + i * w)
        for u, v, w in (turned[0::3], turned[1::3], turned[2::3])
    )
    left = cross(z, x)
    if length(left) > _WELL_APART * length(x) * length(z):
        x_axis, y_axis = unit(x), unit(left)
        # Axes as rows make the inverse rotation.
        return rotations.conjugate(rotations.from_matrix((*x_axis, *y_axis, *cross(x_axis, y_axis))))
    return _square_up(*(unit(axis) if any(axis) else axis for axis in (x, y, z)))


def handedness(linear: Components) -> int:
    """Give 1 for one matrix that keeps handedness, -1 if it mirrors, and 0 if it flattens space."""
    volume = _volume(_unit_axes(linear)[0])
    return 0 if abs(volume) < _ROUNDING else 1 if volume > 0 else -1


def _square_up(x: Components, y: Components, z: Components) -> Components:
    """Gram-Schmidt on unit axes, in the order X, Z, Y. An axis that was scaled to nothing comes from the others."""
    for stand_in in cross(y, z), cross(AXES[1], z), cross(y, AXES[2]), AXES[0]:
        x = _unless_zero(x, stand_in)
    z = _unless_zero(z, _unless_zero(cross(x, y), AXES[2]))
    return rotations.looking(x, z)


def _unit_axes(linear: Components) -> tuple[list[Components], Components]:
    axes = linear[0::3], linear[1::3], linear[2::3]
    lengths = [length(axis) for axis in axes]
    divisors = [functions_for(size).where(size > 0, size, 1.0) for size in lengths]
    return [(x / size, y / size, z / size) for (x, y, z), size in zip(axes, divisors, strict=True)], lengths


def _volume(axes: list[Components]) -> Component:
    return dot(axes[0], cross(axes[1], axes[2]))


def _times(vector: Components, factor: Component) -> Components:
    return [part * factor for part in vector]


def _unless_zero(vector: Components, fallback: Components) -> Components:
    return choose(length(vector) > 0, vector, fallback)
