"""The formulas behind `Quaternion`, on components. A quaternion is `(x, y, z, w)` and has unit length."""

from __future__ import annotations

from collections.abc import Callable

from marey.maths.components import Component, Components, choose, cross, dot, functions_for, length, unit

# Two unit vectors whose cross product is shorter than this are parallel: the rest is rounding noise.
_PARALLEL = 1e-12

ORTHONORMAL = 1e-26
"""A matrix whose error, by `matrix_flaws`, is less than this is a rotation or a mirror to within rounding."""


def multiply(a: Components, b: Components) -> Components:
    """Hamilton's product: `b`, then `a`."""
    (ax, ay, az, aw), (bx, by, bz, bw) = a, b
    x = aw * bx + ax * bw + ay * bz - az * by
    y = aw * by + ay * bw + az * bx - ax * bz
    z = aw * bz + az * bw + ax * by - ay * bx
    w = aw * bw - ax * bx - ay * by - az * bz
    # One Newton step toward unit length, so that a long chain of products never drifts.
    correction = 1.5 - 0.5 * (x * x + y * y + z * z + w * w)
    return x * correction, y * correction, z * correction, w * correction


def conjugate(q: Components) -> Components:
    x, y, z, w = q
    return -x, -y, -z, w


def rotate(q: Components, point: Components) -> Components:
    """p + w t + v x t, where v = (x, y, z) and t = 2 v x p."""
    (x, y, z, w), (px, py, pz) = q, point
    tx, ty, tz = 2.0 * (y * pz - z * py), 2.0 * (z * px - x * pz), 2.0 * (x * py - y * px)
    return px + w * tx + y * tz - z * ty, py + w * ty + z * tx - x * tz, pz + w * tz + x * ty - y * tx


def to_matrix(q: Components) -> Components:
    """Nine entries, row by row."""
    x, y, z, w = q
    x2, y2, z2 = x + x, y + y, z + z
    xx, yy, zz, xy, xz, yz, wx, wy, wz = x * x2, y * y2, z * z2, x * y2, x * z2, y * z2, w * x2, w * y2, w * z2
    return 1 - yy - zz, xy - wz, xz + wy, xy + wz, 1 - xx - zz, yz - wx, xz - wy, yz + wx, 1 - xx - yy


def from_matrix(entries: Components) -> Components:
    """Shepperd's method: of four vectors that are all parallel to the quaternion, take the longest."""
    xx, xy, xz, yx, yy, yz, zx, zy, zz = entries
    along_x = 1 + xx - yy - zz, xy + yx, xz + zx, zy - yz
    along_y = xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx
    along_z = xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy
    along_w = zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz
    return unit(choose(zz < 0, choose(xx > yy, along_x, along_y), choose(xx < -yy, along_z, along_w)))


def matrix_flaws(entries: Components) -> Components:
    """A matrix's determinant, and how far its rows are from orthonormal (a sum of squares)."""
    a, b, c = entries[:3], entries[3:6], entries[6:]
    errors = dot(a, a) - 1, dot(b, b) - 1, dot(c, c) - 1, dot(a, b), dot(a, c), dot(b, c)
    return dot(a, cross(b, c)), dot(errors, errors)


def from_axis_angle(axis: Components, angle: Components) -> Components:
    x, y, z = unit(axis, "the axis")
    half = 0.5 * angle[0]
    on = functions_for(half)
    sine = on.sin(half)
    return x * sine, y * sine, z * sine, on.cos(half)


def to_angle(q: Components) -> Component:
    """In [0, pi]. An arc tangent keeps the digits that the arc cosine of w loses near no turn at all."""
    return 2.0 * functions_for(q[3]).arctan2(length(q[:3]), abs(q[3]))


def to_axis(q: Components) -> Components:
    """The axis that goes with `to_angle`; +X where there is no turn."""
    x, y, z = choose(length(q[:3]) == 0, (1.0, 0.0, 0.0), q[:3])
    return unit(choose(q[3] < 0, (-x, -y, -z), (x, y, z)))


def from_rotvec(vector: Components) -> Components:
    angle = length(vector)
    return from_axis_angle(choose(angle == 0, (1.0, 0.0, 0.0), vector), (angle,))


def to_rotvec(q: Components) -> Components:
    angle = to_angle(q)
    return [part * angle for part in to_axis(q)]


def slerp(start: Components, end: Components, t: Components) -> Components:
    step = multiply(conjugate(start), end)
    return multiply(start, from_axis_angle(to_axis(step), (t[0] * to_angle(step),)))


def between(start: Components, end: Components) -> Components:
    """The shortest turn from one direction to another."""
    a, b = unit(start, "start"), unit(end, "end")
    # The sum and the difference are as long as twice the cosine and the sine of half the angle, to full precision.
    total, gap = [p + q for p, q in zip(a, b, strict=True)], [p - q for p, q in zip(a, b, strict=True)]
    cosine, sine = 0.5 * length(total), 0.5 * length(gap)
    x, y, z = _normal(a, b, lambda: _upright_normal(b))
    return x * sine, y * sine, z * sine, cosine


def looking(
    forward: Components,
    up: Components,
    forward_axis: Components = (1.0, 0.0, 0.0),
    up_axis: Components = (0.0, 0.0, 1.0),
) -> Components:
    """The turn that takes `forward_axis` to `forward`, and `up_axis` as near to `up` as it can."""
    ahead, own_ahead = unit(forward, "forward"), unit(forward_axis, "forward_axis")
    own_left = unit(cross(up_axis, own_ahead), "the cross product of up_axis and forward_axis")
    # Looking straight along `up` leaves the roll open, so take the shortest turn.
    left = _normal(unit(up, "up"), ahead, lambda: rotate(between(own_ahead, ahead), own_left))
    return multiply(_from_axes(ahead, left), conjugate(_from_axes(own_ahead, own_left)))


def _from_axes(x: Components, y: Components) -> Components:
    z = cross(x, y)
    return from_matrix((x[0], y[0], z[0], x[1], y[1], z[1], x[2], y[2], z[2]))


def _upright_normal(a: Components) -> Components:
    """The unit normal of `a` that is nearest to +Z, so that turning round keeps a thing upright; +X for +Z itself."""
    return cross(a, _normal((0.0, 0.0, 1.0), a, lambda: (0.0, -1.0, 0.0)))


def _normal(a: Components, b: Components, fallback: Callable[[], Components]) -> Components:
    """The direction of a x b, or `fallback()` where the two unit vectors are parallel."""
    normal = cross(a, b)
    parallel = length(normal) < _PARALLEL
    if functions_for(parallel).any(parallel):
        normal = choose(parallel, fallback(), normal)
    # A short cross product is mostly rounding, and leans: stand it square to `b` again.
    lean = dot(normal, b)
    return unit([n - lean * part for n, part in zip(normal, b, strict=True)])
