"""A model's joints as arrays: from a vector of values to every joint's matrix, with no Python work per joint.

By Rodrigues' formula, the matrix of a turn or slide by q is a weighted sum of four constant matrices, with the weights
1, sin q, 1 - cos q and q. So all joints, at any number of poses, are posed by one matrix product.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from marey.maths.arrays import Floats, Ints, as_floats
from marey.motion.joint import Freedom, Joint
from marey.motion.names import unknown


class Linkage:
    """The arithmetic of a set of joints. It holds names and numbers but no nodes, so copies of a model share it.

    `moving` names the joints that are not fixed; `names`, `turns` and `limits` describe the free values.
    """

    def __init__(self, joints: dict[str, Joint]) -> None:
        freedoms = {name: each for name, joint in joints.items() if (each := joint.freedoms)}
        self.moving = tuple(freedoms)
        self._fixed = joints.keys() - freedoms.keys()
        self._followers = _resolve_mimics(joints, freedoms)
        free = [(joints[name], each) for name in freedoms if name not in self._followers for each in freedoms[name]]
        self.names = tuple(each.name for _, each in free)
        self.turns = np.array([each.turns for _, each in free], bool)
        self.limits = np.array([(joint.lower, joint.upper) for joint, _ in free], float).reshape(-1, 2)
        self._columns = {name: column for column, name in enumerate(self.names)}
        self._compound = {
            name: tuple(each.name for each in parts) for name, parts in freedoms.items() if len(parts) > 1
        }
        self._last_selection: tuple[Any, ...] = (None, None, None)
        if len(self._columns) < len(self.names):
            raise ValueError("a joint has the same name as one of a planar or floating joint's values")

        # A step is one turn or slide. Each joint's first step comes first, then any second steps, and so on.
        chains = [_in_order_of_product(each) for each in freedoms.values()]
        depths = range(max(map(len, chains), default=0))
        rows = [[row for row, chain in enumerate(chains) if len(chain) > depth] for depth in depths]
        steps = [chains[row][depth] for depth in depths for row in rows[depth]]
        ties = [self._followers.get(step.name, (step.name, 1.0, 0.0)) for step in steps]
        self._later_rows = [np.array(each) for each in rows[1:]]
        self._sources = np.array([self._columns[leader] for leader, _, _ in ties], int)
        self._multipliers = np.array([multiplier for _, multiplier, _ in ties])
        self._offsets = np.array([offset for _, _, offset in ties])
        terms = np.array([_terms(step) for step in steps]).reshape(-1, 4, 4, 4)
        origins = np.array([joints[name].origin for name in freedoms]).reshape(-1, 4, 4)
        terms[: len(chains)] = origins[:, None] @ terms[: len(chains)]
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
        if name in self._compound:
            raise ValueError(f"joint {name!r} has several values: {', '.join(self._compound[name])}")
        if name in self._fixed:
            raise ValueError(f"joint {name!r} is fixed and takes no value")
        raise unknown("joint", name, self.names)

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
        """The local matrices (moving joints, poses, 4, 4) for `values` (poses, names)."""
        amounts = (values.take(self._sources, 1) * self._multipliers + self._offsets).T
        weights = np.empty((4, *amounts.shape))
        weights[0] = 1.0
        np.sin(amounts, out=weights[1])
        np.subtract(1.0, np.cos(amounts), out=weights[2])
        weights[3] = amounts
        steps = (weights.transpose(1, 2, 0) @ self._terms).reshape(*amounts.shape, 4, 4)
        done = len(self.moving)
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
        terms[2] = terms[1] @ terms[1]
    else:
        terms[3, :3, 3] = step.axis
    return terms


def _resolve_mimics(
    joints: dict[str, Joint], freedoms: dict[str, tuple[Freedom, ...]]
) -> dict[str, tuple[str, float, float]]:
    """For each mimic joint: the free joint at the head of its chain, and the whole chain's multiplier and offset."""
    ties = {name: mimic for name in freedoms if (mimic := joints[name].mimic) is not None}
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
                if len(freedoms.get(each, ())) != 1:
                    raise ValueError(f"joint {name!r} cannot mimic {leader!r}: {each!r} is {joints[each].kind}")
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
