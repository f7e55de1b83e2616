"""What a `Transform` is made of. A step knows its matrix, its inverse, how to go part of the way, and its name."""

from __future__ import annotations

import math
from typing import NamedTuple, Protocol

import numpy as np

from marey.maths import matrices, rotations
from marey.maths.arrays import Floats, brief
from marey.maths.components import Components


class Step(Protocol):
    def matrix(self) -> Floats: ...

    def inverse(self) -> Step: ...

    def partway(self, t: float) -> Step: ...


class Translation(NamedTuple):
    offset: Components

    def matrix(self) -> Floats:
        return matrices.affine(matrices.diagonal([1.0] * len(self.offset)), self.offset)

    def inverse(self) -> Step:
        return self.partway(-1.0)

    def partway(self, t: float) -> Step:
        return Translation([t * part + 0.0 for part in self.offset])

    def __repr__(self) -> str:
        return f"translate({brief(self.offset)})"


class Scaling(NamedTuple):
    factors: Components
    pivot: Components

    def matrix(self) -> Floats:
        return matrices.about(matrices.diagonal(self.factors), self.pivot)

    def inverse(self) -> Step:
        for axis, factor in zip("XYZ", self.factors, strict=False):
            if factor == 0 or math.isinf(1 / factor):
                raise ValueError(f"{self} is singular and has no inverse: its zero scale flattens the {axis} axis")
        return Scaling([1 / factor for factor in self.factors], self.pivot)

    def partway(self, t: float) -> Step:
        return Scaling([1 - t + t * factor for factor in self.factors], self.pivot)

    def __repr__(self) -> str:
        factors = ", ".join(map(brief, self.factors))  # One by one, since a tiny factor is not rounding dust.
        return f"scale(({factors}){_unless_origin('pivot', self.pivot)})"


class Turn(NamedTuple):
    axis: Components | None
    """A unit vector, or None in the plane."""
    angle: float
    pivot: Components

    def matrix(self) -> Floats:
        if self.axis is None:
            cosine, sine = math.cos(self.angle), math.sin(self.angle)
            return matrices.about([(cosine, -sine), (sine, cosine)], self.pivot)
        entries = rotations.to_matrix(rotations.from_axis_angle(self.axis, (self.angle,)))
        return matrices.about([entries[:3], entries[3:6], entries[6:]], self.pivot)

    def inverse(self) -> Step:
        return self.partway(-1.0)

    def partway(self, t: float) -> Step:
        return Turn(self.axis, t * self.angle, self.pivot)

    def __repr__(self) -> str:
        start = "rotate_2d(" if self.axis is None else f"rotate({brief(self.axis)}, "
        return f"{start}{brief(self.angle)}{_unless_origin('pivot', self.pivot)})"


class Reflection(NamedTuple):
    normal: Components
    point: Components

    def matrix(self) -> Floats:
        return self.partway(1.0).matrix()

    def inverse(self) -> Step:
        return self

    def partway(self, t: float) -> Step:
        """Every point goes straight through the mirror."""
        linear = np.eye(len(self.normal)) - 2 * t * np.outer(self.normal, self.normal)
        return General(matrices.about(linear.tolist(), self.point))

    def __repr__(self) -> str:
        return f"reflect({brief(self.normal)}{_unless_origin('point', self.point)})"


class General(NamedTuple):
    """Any matrix, with its inverse and a name if it has them."""

    forward: Floats
    backward: Floats | None = None
    name: str | None = None

    def matrix(self) -> Floats:
        return self.forward

    def inverse(self) -> Step:
        backward = matrices.inverse(self.forward) if self.backward is None else self.backward
        if backward is None:
            raise ValueError(f"{self} is singular and has no inverse: it flattens space, as a zero scale does")
        return Undoing(self, backward)

    def partway(self, t: float) -> Step:
        return General(matrices.blend(np.eye(len(self.forward)), self.forward, t))

    def __repr__(self) -> str:
        rows = ", ".join(map(brief, self.forward))
        return self.name or f"Transform([{rows}])"


class Undoing(NamedTuple):
    step: Step
    backward: Floats

    def matrix(self) -> Floats:
        return self.backward

    def inverse(self) -> Step:
        return self.step

    def partway(self, t: float) -> Step:
        """The way there, retraced."""
        return General(self.step.partway(1 - t).matrix() @ self.backward)

    def __repr__(self) -> str:
        return f"{self.step}.inverse()"


class Lifted(NamedTuple):
    """A step of the plane, done in space with Z left alone."""

    step: Step

    def matrix(self) -> Floats:
        return matrices.in_3d(self.step.matrix())

    def inverse(self) -> Step:
        return Lifted(self.step.inverse())

    def partway(self, t: float) -> Step:
        return Lifted(self.step.partway(t))

    def __repr__(self) -> str:
        return f"{self.step}.as_3d()"


def _unless_origin(keyword: str, point: Components) -> str:
    return f", {keyword}={brief(point)}" if any(point) else ""
