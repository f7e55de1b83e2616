"""Rotations in 3D, one or a batch."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from marey.maths import rotations
from marey.maths.arrays import Floats, as_floats, as_points, brief, require_finite
from marey.maths.bulk import moved
from marey.maths.components import Components, as_component, evaluate, split, split_finite, unit
from marey.maths.euler import as_order
from marey.maths.transform import SciPyRotation, Transform, as_transform

_NAME_THE_ORDER = "say which order four numbers are in, with Quaternion.from_xyzw(...) or Quaternion.from_wxyz(...)"


class Quaternion:
    """An immutable rotation, or a batch of them of any shape. `Quaternion()` is no turn at all.

    Angles are radians, counter-clockwise seen from the tip of the axis. Batches broadcast as NumPy arrays do.

    >>> quarter = Quaternion.from_axis_angle((0, 0, 1), np.pi / 2)
    >>> (quarter @ quarter).apply((1, 0, 0)).round()
    array([-1.,  0.,  0.])
    """

    __slots__ = ("_xyzw",)
    __array_ufunc__ = None  # Makes `array @ quaternion` a TypeError.
    _xyzw: Components

    def __init__(self, *refused: NoReturn) -> None:
        if refused:
            raise TypeError(f"Quaternion() takes no arguments: {_NAME_THE_ORDER}")
        self._xyzw = (0.0, 0.0, 0.0, 1.0)

    @staticmethod
    def identity(shape: int | tuple[int, ...] = ()) -> Quaternion:
        """No turn, or a batch of that."""
        return Quaternion.from_rotvec(np.zeros((*np.broadcast_shapes(shape), 3)))

    @staticmethod
    def from_xyzw(values: ArrayLike) -> Quaternion:
        """From `(..., 4)` with the scalar last, as in ROS, glTF and SciPy. Any length but zero will do."""
        return from_unit_components(evaluate(_unit_quaternion, split_finite(values, "a quaternion", 4)))

    @staticmethod
    def from_wxyz(values: ArrayLike) -> Quaternion:
        """From `(..., 4)` with the scalar first, as in MuJoCo, Isaac and Blender. Any length but zero will do."""
        w, x, y, z = split_finite(values, "a quaternion", 4)
        return from_unit_components(evaluate(_unit_quaternion, (x, y, z, w)))

    @staticmethod
    def from_axis_angle(axis: ArrayLike, angle: ArrayLike) -> Quaternion:
        """A turn of `angle` `(...)` about `axis` `(..., 3)`, which need not have unit length."""
        return from_unit_components(
            evaluate(rotations.from_axis_angle, split_finite(axis, "axis"), (as_component(angle, "angle"),))
        )

    @staticmethod
    def from_rotvec(vector: ArrayLike) -> Quaternion:
        """From rotation vectors `(..., 3)`: the axis times the angle, like OpenCV's `rvec`."""
        return from_unit_components(evaluate(rotations.from_rotvec, split_finite(vector, "a rotation vector")))

    @staticmethod
    def from_euler(order: str, angles: ArrayLike) -> Quaternion:
        """From angles `(..., len(order))` about up to three axes: "XYZ" move with the body, "xyz" stay fixed.

        A URDF's roll, pitch and yaw are "xyz". With one letter, plain numbers or an array of them will do.
        """
        sequence = as_order(order)
        array = as_floats(angles, "angles")
        if len(order) == 1 and array.shape[-1:] != (1,):
            array = array[..., None]
        return from_unit_components(
            evaluate(sequence.to_quaternion, split_finite(array, f"angles for {order!r}", len(order)))
        )

    @staticmethod
    def from_euler_degrees(order: str, angles: ArrayLike) -> Quaternion:
        """`from_euler`, in degrees."""
        return Quaternion.from_euler(order, np.radians(as_floats(angles, "angles")))

    @staticmethod
    def from_matrix(matrix: ArrayLike) -> Quaternion:
        """From `(..., 3, 3)`, or the upper left of `(..., 4, 4)`.

        A matrix with rounding, scale or shear gives the nearest rotation. One that mirrors or flattens is refused.
        """
        array = as_floats(matrix, "matrix")
        if array.shape[-2:] not in ((3, 3), (4, 4)):
            raise ValueError(f"matrix must have shape (..., 3, 3) or (..., 4, 4), not {array.shape}")
        array = array[..., :3, :3]
        require_finite(array, "matrix")
        entries = _entries(array)
        determinant, error = evaluate(rotations.matrix_flaws, entries)
        some = np.any if array.ndim > 2 else bool
        if some(determinant <= 0):
            raise ValueError(
                f"matrix is not a rotation: it mirrors or flattens (its determinant is {np.min(determinant):g})"
            )
        if some(error > rotations.ORTHONORMAL):
            left, _, right = np.linalg.svd(array)
            entries = _entries(left @ right)
        return from_unit_components(evaluate(rotations.from_matrix, entries))

    @staticmethod
    def from_scipy(rotation: SciPyRotation) -> Quaternion:
        """From a `scipy.spatial.transform.Rotation`, one or a batch."""
        return Quaternion.from_xyzw(rotation.as_quat())

    @staticmethod
    def between(start: ArrayLike, end: ArrayLike) -> Quaternion:
        """The shortest turn that takes the direction `start` to `end`. Opposites turn about an axis near +Z."""
        return from_unit_components(evaluate(rotations.between, split_finite(start, "start"), split_finite(end, "end")))

    @staticmethod
    def look_rotation(
        forward: ArrayLike,
        up: ArrayLike = (0, 0, 1),
        *,
        forward_axis: ArrayLike = (1, 0, 0),
        up_axis: ArrayLike = (0, 0, 1),
    ) -> Quaternion:
        """The turn that points a body's `forward_axis` along `forward`, with its `up_axis` as near to `up` as can be.

        A camera or a light has `forward_axis=(0, 0, -1), up_axis=(0, 1, 0)`. Where `forward` is parallel to `up`,
        this is the shortest turn.
        """
        wanted = split_finite(forward, "forward"), split_finite(up, "up")
        body = split_finite(forward_axis, "forward_axis"), split_finite(up_axis, "up_axis")
        return from_unit_components(evaluate(rotations.looking, *wanted, *body))

    @staticmethod
    def stack(values: Iterable[RotationLike]) -> Quaternion:
        """One batch from several rotations, or from several batches of one shape."""
        return Quaternion.from_xyzw([as_rotation(value).as_xyzw() for value in values])

    def as_xyzw(self) -> Floats:
        """`(..., 4)`, the scalar last."""
        return evaluate(tuple, self._xyzw, packed=True)

    def as_wxyz(self) -> Floats:
        """`(..., 4)`, the scalar first."""
        x, y, z, w = self._xyzw
        return evaluate(tuple, (w, x, y, z), packed=True)

    def as_axis_angle(self) -> tuple[Floats, Any]:
        """The unit axis `(..., 3)` and the angle, in [0, pi]. The axis of no turn is +X."""
        return evaluate(rotations.to_axis, self._xyzw, packed=True), self.angle

    def as_rotvec(self) -> Floats:
        """`(..., 3)`: the axis times the angle."""
        return evaluate(rotations.to_rotvec, self._xyzw, packed=True)

    def as_euler(self, order: str) -> Floats:
        """`(..., 3)` angles that `from_euler` turns back into this rotation. In gimbal lock the last is 0.

        The outer two lie in [-pi, pi]. The middle one lies in [-pi/2, pi/2], or in [0, pi] for an order like "ZXZ".
        """
        sequence = as_order(order)
        if len(order) != 3:
            raise ValueError(f"it takes three axes to describe any rotation, but the order is {order!r}")
        return evaluate(sequence.to_angles, self._xyzw, packed=True)

    def as_euler_degrees(self, order: str) -> Floats:
        """`as_euler`, in degrees."""
        return np.degrees(self.as_euler(order))

    def as_matrix(self) -> Floats:
        """`(..., 3, 3)`, for column vectors."""
        entries = evaluate(rotations.to_matrix, self._xyzw, packed=True)
        return entries.reshape(*entries.shape[:-1], 3, 3)

    def as_transform(self) -> Transform:
        """One rotation as a homogeneous `Transform`."""
        return as_transform(self)

    def as_scipy(self) -> Any:
        """A `scipy.spatial.transform.Rotation`. Needs SciPy."""
        from scipy.spatial.transform import Rotation

        return Rotation.from_quat(self.as_xyzw())

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch: `()` for one rotation."""
        return getattr(self._xyzw[0], "shape", ())

    @property
    def angle(self) -> Any:
        """How far this turns, in [0, pi]."""
        return rotations.to_angle(self._xyzw)

    def angle_to(self, other: RotationLike) -> Any:
        """The angle of the shortest turn from this rotation to `other`, in [0, pi]."""
        return (self.inverse() @ as_rotation(other)).angle

    def inverse(self) -> Quaternion:
        """The rotation that undoes this one."""
        return from_unit_components(rotations.conjugate(self._xyzw))

    def apply(self, points: ArrayLike) -> Floats:
        """Turn points or directions `(..., 3)` about the origin. A batch of rotations pairs up with them."""
        array = as_points(points)
        if array.ndim > 1 and not self.shape:
            return moved(array, self.as_matrix())
        return evaluate(rotations.rotate, self._xyzw, split(array), packed=True)

    def slerp(self, other: RotationLike, t: ArrayLike) -> Quaternion:
        """Share `t` of the way to `other`, at constant speed and the short way round. Past 0 and 1 it carries on."""
        return from_unit_components(
            evaluate(rotations.slerp, self._xyzw, as_rotation(other)._xyzw, (as_component(t, "t"),))
        )

    def __matmul__(self, other: RotationLike) -> Quaternion:
        """`other` first, then this. With a `Transform` on either side, the result is a `Transform`."""
        if not isinstance(other, Quaternion):
            if isinstance(other, np.ndarray | list | tuple):
                raise TypeError(f"@ composes rotations; to turn points, use apply(points), or else {_NAME_THE_ORDER}")
            if not is_rotation(other):
                return NotImplemented
            other = Quaternion.from_scipy(other)
        return from_unit_components(evaluate(rotations.multiply, self._xyzw, other._xyzw))

    def __rmatmul__(self, other: SciPyRotation) -> Quaternion:
        return as_rotation(other) @ self

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("this Quaternion is one rotation, not a batch")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> Quaternion:
        if not self.shape:
            raise TypeError("this Quaternion is one rotation, not a batch; its numbers are as_xyzw() or as_wxyz()")
        parts = [part[index] for part in self._xyzw]
        return from_unit_components(parts if parts[0].ndim else [float(part) for part in parts])

    def __iter__(self) -> Iterator[Quaternion]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise TypeError("a Quaternion is not an array: ask for as_xyzw(), as_wxyz() or as_matrix()")

    def __eq__(self, other: object) -> bool:
        """Exactly the same rotations, counting `q` and `-q` as one. For nearly the same, see `angle_to`."""
        if not isinstance(other, Quaternion):
            return NotImplemented
        a, b = self.as_xyzw(), other.as_xyzw()
        return a.shape == b.shape and bool(((a == b).all(axis=-1) | (a == -b).all(axis=-1)).all())

    def __hash__(self) -> int:
        return hash(np.abs(self.as_xyzw()).tobytes())

    def __repr__(self) -> str:
        if self.shape:
            return f"<Quaternion batch of shape {self.shape}>"
        return f"Quaternion.from_xyzw({brief(self.as_xyzw())})"


RotationLike: TypeAlias = Quaternion | SciPyRotation


def is_rotation(value: object) -> bool:
    """Whether `as_rotation` accepts `value`."""
    return isinstance(value, Quaternion) or hasattr(value, "as_quat")


def as_rotation(value: RotationLike) -> Quaternion:
    """A `Quaternion` as it is, or a SciPy `Rotation` as one. Bare numbers are refused, since their order is a guess."""
    if isinstance(value, Quaternion):
        return value
    if is_rotation(value):
        return Quaternion.from_scipy(value)
    raise TypeError(
        f"a rotation must be a Quaternion or a SciPy Rotation, not {type(value).__name__}: {_NAME_THE_ORDER};"
        " for angles or a matrix, use Quaternion.from_euler(order, angles) or Quaternion.from_matrix(...)"
    )


def components_of(quaternion: Quaternion) -> Components:
    """Its own x, y, z and w, with no copy, for the formulas of `rotations`."""
    return quaternion._xyzw


def from_unit_components(xyzw: Components) -> Quaternion:
    """With no check and no copy, for code that has already made them finite and of unit length."""
    quaternion = object.__new__(Quaternion)
    quaternion._xyzw = xyzw
    return quaternion


def _unit_quaternion(values: Components) -> Components:
    return unit(values, "a quaternion")


def _entries(matrices: Floats) -> Components:
    return split(matrices.reshape(*matrices.shape[:-2], 9))
