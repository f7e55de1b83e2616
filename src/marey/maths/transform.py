"""Invertible maps of the plane or of space, which remember the steps that they were made from."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from operator import matmul
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from marey.maths import matrices, rotations
from marey.maths.arrays import Floats, as_finite, as_floats, as_number, as_points, frozen
from marey.maths.bulk import moved
from marey.maths.components import Components, evaluate, functions_for, length, split, split_finite, unit
from marey.maths.steps import General, Lifted, Step, Turn

# A longer composition is folded into one step, so that `pose = step @ pose` can go on for ever in constant memory.
_MOST_STEPS = 256


class SciPyRotation(Protocol):
    """What marey needs of `scipy.spatial.transform.Rotation`, which it never imports for this."""

    def as_quat(self) -> Any: ...


class _Quaternion(Protocol):
    def as_xyzw(self) -> Floats: ...


RotationLike: TypeAlias = _Quaternion | SciPyRotation
"""A `Quaternion`, whose module is built on this one, or a SciPy `Rotation`."""


class Transform:
    """An immutable 2D or 3D transform, from a 3x3 or 4x4 homogeneous matrix for column vectors.

    Call it on points. `a @ b` applies `b` first.

    >>> from marey import scale, translate
    >>> place = translate((10, 0)) @ scale((2, 3))
    >>> place((1, 1))
    array([12.,  3.])
    >>> place.inverse()
    scale((0.5, 0.333333)) @ translate((-10, 0))
    """

    __slots__ = ("_inverse", "_matrix", "_steps")
    __array_ufunc__ = None  # Hands `array @ transform` to `__rmatmul__`.
    _inverse: Transform | None
    _matrix: Floats
    _steps: tuple[Step, ...]

    def __init__(self, matrix: ArrayLike) -> None:
        self._matrix = frozen(as_finite(matrix, "a transform's matrix", (3, 3), (4, 4)))
        self._steps, self._inverse = (General(self._matrix),), None

    @staticmethod
    def identity(dimensions: int = 3) -> Transform:
        """The transform that changes nothing, and has no steps."""
        if dimensions not in (2, 3):
            raise ValueError(f"a transform has 2 or 3 dimensions, not {dimensions!r}")
        return _made_of((), np.eye(dimensions + 1))

    @property
    def matrix(self) -> Floats:
        """(3, 3) in 2D and (4, 4) in 3D. Read-only."""
        return self._matrix

    @property
    def dimensions(self) -> int:
        """2 or 3."""
        return len(self._matrix) - 1

    def inverse(self) -> Transform:
        """The transform that undoes this one: each step's own inverse, in reverse order.

        Raises `ValueError`, naming the step, if one of them flattens space.
        """
        if self._inverse is None:
            steps = [step.inverse() for step in self._steps]
            matrix = matrices.rigid_inverse(self._matrix)
            if matrix is None:
                matrix = reduce(np.dot, [step.matrix() for step in steps])
            inverse = _made_of(tuple(reversed(steps)), matrix)
            self._inverse, inverse._inverse = inverse, self
        return self._inverse

    def as_3d(self) -> Transform:
        """A 2D transform as a 3D one that leaves Z alone."""
        return self if self.dimensions == 3 else _made_of(tuple(map(Lifted, self._steps)), matrices.in_3d(self._matrix))

    # Applying

    def apply(self, points: ArrayLike) -> Floats:
        """Move points `(n,)` or `(..., n)`. A perspective divides by w, and gives NaN where that is 0."""
        matrix, array = self._matrix, self._as_points(points, "points")
        if matrices.is_affine(matrix):
            return moved(array, matrix[:-1, :-1], after=matrix[:-1, -1])
        return evaluate(_dehomogenised, split(moved(array, matrix[:, :-1], after=matrix[:, -1])), packed=True)

    __call__ = apply

    def apply_to_directions(self, directions: ArrayLike, *, at: ArrayLike | None = None) -> Floats:
        """Turn and stretch differences of points, such as velocities, without moving them.

        What a perspective does to a direction depends on the point that it starts `at`.
        """
        matrix, array = self._matrix, self._as_points(directions, "directions")
        if matrices.is_affine(matrix):
            return moved(array, matrix[:-1, :-1])
        places, change = self._anchors(at, "direction"), moved(array, matrix[:, :-1])
        w = places @ matrix[-1, :-1] + matrix[-1, -1]
        return (change[..., :-1] - self.apply(places) * change[..., -1:]) / w[..., None]  # The quotient rule.

    def apply_to_normals(self, normals: ArrayLike, *, at: ArrayLike | None = None) -> Floats:
        """Give unit normals that are still square to their surfaces, and on the same side. Zero stays zero.

        That takes the transpose of the inverse. A perspective also needs the points that the normals are `at`.
        """
        matrix, back, array = self._matrix, self.inverse()._matrix, self._as_points(normals, "normals")
        turned = moved(array, back[:-1, :-1].T)
        if not matrices.is_affine(matrix):  # What is carried is the whole tangent plane, (n, -n . p).
            places = self._anchors(at, "normal")
            w = places @ matrix[-1, :-1] + matrix[-1, -1]
            turned = (turned - (array * places).sum(axis=-1, keepdims=True) * back[-1, :-1]) * w[..., None]
        return evaluate(_unit_or_zero, split(turned), packed=True)

    # Taking it slowly

    @property
    def steps(self) -> tuple[Transform, ...]:
        """What this was composed of, in the order in which a point meets them: right to left, as it prints."""
        return tuple(map(from_step, self._steps))

    def stages(self, points: ArrayLike) -> Floats:
        """The points before the first step and after each one: `(len(steps) + 1, ..., n)`."""
        stages = [self._as_points(points, "points")]
        for step in self.steps:
            stages.append(step(stages[-1]))
        return np.stack(stages)

    def partway(self, t: float) -> Transform:
        """Share `t` of the way through the steps, one after another: the identity at 0, and all of this at 1.

        Each step takes an equal share. A turn sweeps its whole angle about its pivot.
        """
        t = as_number(t, "t")
        if t >= 1 or not self._steps:
            return self
        done, share = divmod(max(t, 0.0) * len(self._steps), 1.0)
        steps = self._steps[: int(done)] + ((self._steps[int(done)].partway(share),) if share else ())
        return compose(map(from_step, reversed(steps))) if steps else Transform.identity(self.dimensions)

    def interpolate(self, other: Transform | RotationLike, t: float) -> Transform:
        """Share `t` of the way straight to `other`, turning the short way, so that what is rigid stays rigid."""
        return Transform(matrices.blend(self._matrix, self._paired(other)._matrix, as_number(t, "t")))

    def __matmul__(self, other: Transform | RotationLike) -> Transform:
        """`other` first, then this."""
        other = self._paired(other)
        steps, matrix = other._steps + self._steps, self._matrix.dot(other._matrix)
        if len(steps) > _MOST_STEPS:
            backward = None
            with suppress(ValueError):  # Only a call of `inverse` should complain that there is none.
                backward = _made_of(steps, matrix).inverse()._matrix
            steps = (General(matrix, backward),)
        return _made_of(steps, matrix)

    def __rmatmul__(self, other: RotationLike) -> Transform:
        return as_transform(other) @ self

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self._matrix, dtype=dtype)

    def __eq__(self, other: object) -> bool:
        """Exactly the same matrix, whatever the steps."""
        return np.array_equal(self._matrix, other._matrix) if isinstance(other, Transform) else NotImplemented

    def __hash__(self) -> int:
        return hash((self._matrix + 0.0).tobytes())  # The sum turns -0.0 into 0.0.

    def __reduce__(self) -> tuple[Any, ...]:
        return _made_of, (self._steps, self._matrix)

    def __repr__(self) -> str:
        return " @ ".join(map(repr, reversed(self._steps))) or f"Transform.identity({self.dimensions})"

    def _paired(self, value: Transform | RotationLike) -> Transform:
        other = as_transform(value)
        if len(other._matrix) != len(self._matrix):
            raise ValueError(
                f"cannot combine the {self.dimensions}D {self!r:.80} with the {other.dimensions}D {other!r:.80}:"
                " as_3d() lifts a 2D transform into space"
            )
        return other

    def _as_points(self, value: ArrayLike, name: str) -> Floats:
        array = as_floats(value, name)
        if array.shape[-1:] == (3,) and len(self._matrix) == 3:
            raise ValueError(
                f"this transform is 2D, so {name} must have shape (2,) or (..., 2), not {array.shape}: as_3d() lifts it"
                " into space, and a 3x3 rotation matrix belongs in Quaternion.from_matrix"
            )
        return as_points(array, name, len(self._matrix) - 1)

    def _anchors(self, at: ArrayLike | None, what: str) -> Floats:
        if at is None:
            raise ValueError(f"what a perspective does to a {what} depends on where it is: give the points as at=")
        return self._as_points(at, "at")


def compose(transforms: Iterable[Transform | RotationLike]) -> Transform:
    """`compose([a, b, c])` is `a @ b @ c`, which applies `c` first. With nothing to compose, it is the 3D identity."""
    factors = [as_transform(transform) for transform in transforms]
    return reduce(matmul, factors) if factors else Transform.identity()


def as_transform(value: Transform | RotationLike) -> Transform:
    """A `Transform` as it is, or one rotation as a `Transform`."""
    if isinstance(value, Transform):
        return value
    if (read := getattr(value, "as_xyzw", None) or getattr(value, "as_quat", None)) is None:
        raise TypeError(
            f"a Transform combines with a Transform or a rotation, not {type(value).__name__}:"
            " to move points, call it, as in transform(points); for a matrix, use Transform(matrix)"
        )
    xyzw = np.asarray(read())
    if xyzw.ndim > 1:
        raise ValueError(f"a Transform holds one rotation, not a batch of shape {xyzw.shape[:-1]}")
    turn = unit(split_finite(xyzw, "rotation", 4))
    return from_step(Turn(list(rotations.to_axis(turn)), rotations.to_angle(turn), (0.0, 0.0, 0.0)))


def from_step(step: Step) -> Transform:
    """The transform of one step."""
    return _made_of((step,), step.matrix())


def _made_of(steps: tuple[Step, ...], matrix: Floats) -> Transform:
    transform = object.__new__(Transform)
    transform._steps, transform._matrix, transform._inverse = steps, frozen(matrix), None
    return transform


def _dehomogenised(point: Components) -> Components:
    *parts, w = point
    w = functions_for(w).where(w == 0, np.nan, w)
    return [part / w for part in parts]


def _unit_or_zero(vector: Components) -> Components:
    size = length(vector)
    size = size + (size == 0)
    return [part / size for part in vector]
