"""Joints as arrays: from a vector of values to the local matrix of every jointed body, with no Python for each.

By Rodrigues' formula, the matrix of a turn or slide by q is a weighted sum of four constant matrices, with the weights
1, sin q, 1 - cos q and q. So all joints, at any number of poses, are posed by one matrix product.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from marey.maths.arrays import Floats, Ints, as_floats
from marey.motion.names import unknown


class Mimic(NamedTuple):
    """Ties a joint to another: its value is `multiplier * leader + offset`."""

    leader: str
    multiplier: float = 1.0
    offset: float = 0.0


class Freedom(NamedTuple):
    """One degree of freedom: a turn about a unit axis through `anchor`, or a slide along it, by value - `reference`."""

    name: str
    turns: bool
    axis: Floats
    anchor: tuple[float, ...] = (0.0, 0.0, 0.0)
    lower: float = -math.inf
    upper: float = math.inf
    reference: float = 0.0
    rest: float = 0.0


class JointModel(NamedTuple):
    """A joint, as kinematics needs it. It makes its slides first, and then its turns, each about axes that stay."""

    name: str
    body: int
    freedoms: tuple[Freedom, ...]
    mimic: Mimic | None = None


class Step(NamedTuple):
    """One factor of a body's local matrix: a turn or slide by `multiplier * values[column] + offset`."""

    freedom: Freedom
    column: int
    multiplier: float
    offset: float


class JointSpace:
    """The joints of some bodies. A body's local matrix is its origin times the motion of each of its joints in turn.

    Every body has a joint that moves. `names`, `turns`, `limits` and `rest` describe the vector of free values.
    """

    def __init__(self, joints: Sequence[JointModel], origins: Floats) -> None:
        by_name = {joint.name: joint for joint in joints}
        self._followers = _resolve_mimics(by_name)
        self._parts = {joint.name: tuple(each.name for each in joint.freedoms) for joint in joints}
        free = [each for joint in joints if joint.name not in self._followers for each in joint.freedoms]
        self.origins = origins
        self.names = tuple(each.name for each in free)
        self.turns = np.array([each.turns for each in free], bool)
        self.limits = np.array([(each.lower, each.upper) for each in free], float).reshape(-1, 2)
        self.rest = np.array([each.rest for each in free], float)
        self._columns = {name: column for column, name in enumerate(self.names)}
        self._last_selection: tuple[Any, ...] = (None, None, None)
        if len(self._columns) < len(self.names):
            raise ValueError("a joint has the same name as one of a planar, ball or floating joint's values")

        self.steps: list[list[Step]] = [[] for _ in origins]
        """For each body, in the order of their product."""
        for joint in joints:
            for freedom in _in_order_of_product(joint.freedoms):
                leader, multiplier, offset = self._followers.get(freedom.name, (freedom.name, 1.0, 0.0))
                self.steps[joint.body].append(
                    Step(freedom, self._columns[leader], multiplier, offset - freedom.reference)
                )

        # In the tables each body's first step comes first, then any second steps, and so on.
        depths = range(max(map(len, self.steps), default=0))
        rows = [[body for body, steps in enumerate(self.steps) if len(steps) > depth] for depth in depths]
        steps = [self.steps[body][depth] for depth in depths for body in rows[depth]]
        self._later_rows = [np.array(each) for each in rows[1:]]
        self._sources = np.array([step.column for step in steps], int)
        self._multipliers = np.array([step.multiplier for step in steps])
        self._offsets = np.array([step.offset for step in steps])
        terms = np.array([_terms(step.freedom) for step in steps]).reshape(-1, 4, 4, 4)
        terms[: len(origins)] = origins[:, None] @ terms[: len(origins)]
        self._terms = terms.reshape(-1, 4, 16)

    def column(self, name: str, beside: Collection[str] = ()) -> int | None:
        """Where `name` is in a vector of values.

        Logs of real robots list mimic joints too, so one is let through, as None, if its leader is in `beside`.
        """
        if name in self._columns:
            return self._columns[name]
        if name in self._followers:
            leader = self._followers[name][0]
            if leader in beside:
                return None
            raise ValueError(f"joint {name!r} mimics {leader!r} and has no value of its own; set {leader!r}")
        if name not in self._parts:
            raise unknown("joint", name, self.names)
        if parts := self._parts[name]:
            raise ValueError(f"joint {name!r} has several values: {', '.join(parts)}")
        raise ValueError(f"joint {name!r} is fixed and takes no value")

    def columns_of(self, name: str) -> list[int]:
        """Where all the values of a joint are, or the one value that has this name."""
        return [column for each in self._parts.get(name) or [name] if (column := self.column(each)) is not None]

    def rotation_columns(self, name: str) -> list[int]:
        """Where the roll, pitch and yaw of a ball or floating joint are."""
        columns = [column for column in self.columns_of(name) if self.turns[column]]
        if len(columns) != 3:
            raise ValueError(f"joint {name!r} takes no rotation: only ball and floating joints do")
        return columns

    def select(self, named: dict[str, Any]) -> tuple[Ints, Floats]:
        """The columns of some named values, and the values (..., columns). Numbers and arrays may be mixed."""
        names, (last_names, columns, kept) = tuple(named), self._last_selection
        if names != last_names:
            found = [self.column(name, named) for name in names]
            kept = np.array([place for place, column in enumerate(found) if column is not None], int)
            columns = np.array([column for column in found if column is not None], int)
            self._last_selection = names, columns, kept
        try:
            values = np.array(list(named.values()), float)
        except (TypeError, ValueError):
            values = np.array(np.broadcast_arrays(*(as_floats(named[name], f"joint {name!r}") for name in names)))
        values = values.take(kept, 0)
        return columns, values if values.ndim == 1 else np.moveaxis(values, 0, -1)

    def matrices(self, values: Floats) -> Floats:
        """The local matrices (bodies, poses, 4, 4) for `values` (poses, names)."""
        amounts = (values.take(self._sources, 1) * self._multipliers + self._offsets).T
        weights = np.empty((4, *amounts.shape))
        weights[0] = 1.0
        np.sin(amounts, out=weights[1])
        np.subtract(1.0, np.cos(amounts), out=weights[2])
        weights[3] = amounts
        steps = (weights.transpose(1, 2, 0) @ self._terms).reshape(*amounts.shape, 4, 4)
        done = len(self.origins)
        matrices = steps[:done]
        for rows in self._later_rows:
            matrices[rows] = matrices[rows] @ steps[done : done + len(rows)]
            done += len(rows)
        return matrices


def _in_order_of_product(freedoms: tuple[Freedom, ...]) -> list[Freedom]:
    """Slides, then yaw @ pitch @ roll."""
    return [each for each in freedoms if not each.turns] + [each for each in reversed(freedoms) if each.turns]


def _terms(step: Freedom) -> Floats:
    """The four matrices that 1, sin q, 1 - cos q and q multiply."""
    terms = np.zeros((4, 4, 4))
    terms[0] = np.eye(4)
    if step.turns:
        x, y, z = step.axis
        terms[1, :3, :3] = (0, -z, y), (z, 0, -x), (-y, x, 0)
        terms[1, :3, 3] = -terms[1, :3, :3] @ step.anchor
        terms[2] = terms[1] @ terms[1]
    else:
        terms[3, :3, 3] = step.axis
    return terms


def _resolve_mimics(joints: dict[str, JointModel]) -> dict[str, tuple[str, float, float]]:
    """For each mimic joint: the free joint at the head of its chain, and the whole chain's multiplier and offset."""
    ties = {name: joint.mimic for name, joint in joints.items() if joint.mimic and joint.freedoms}
    resolved: dict[str, tuple[str, float, float]] = {}
    for name in ties:
        chain: dict[str, None] = {}
        while name in ties and name not in resolved:
            leader = ties[name].leader
            if name in chain:
                raise ValueError(f"joints mimic each other in a circle: {' -> '.join([*chain, name])}")
            if leader not in joints:
                raise ValueError(f"joint {name!r} mimics another, but {unknown('joint', leader, joints)}")
            for each in (name, leader):
                if (count := len(joints[each].freedoms)) != 1:
                    fault = f"has {count} values" if count else "is fixed"
                    raise ValueError(f"joint {name!r} cannot mimic {leader!r}: {each!r} {fault}")
            chain[name] = None
            name = leader
        head, multiplier, offset = resolved.get(name, (name, 1.0, 0.0))
        for follower in reversed(chain):
            _, factor, shift = ties[follower]
            multiplier, offset = factor * multiplier, factor * offset + shift
            if not math.isfinite(multiplier + offset):
                raise ValueError(f"the mimic multipliers that lead to joint {follower!r} overflow")
            resolved[follower] = (head, multiplier, offset)
    return resolved
