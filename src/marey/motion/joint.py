"""Joints: the ways in which a link may move relative to its parent, as URDF defines them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from marey.maths.arrays import Floats, frozen
from marey.scene.graph.node import Node

KINDS = ("fixed", "revolute", "continuous", "prismatic", "planar", "floating")


class Mimic(NamedTuple):
    """Ties a joint to another: its value is `multiplier * leader + offset`."""

    leader: str
    multiplier: float = 1.0
    offset: float = 0.0


class Freedom(NamedTuple):
    """One degree of freedom: a turn about, or a slide along, a unit axis."""

    name: str
    turns: bool
    axis: Floats


@dataclass(frozen=True, eq=False)
class Joint:
    """Moves `node` relative to its parent: `node.matrix = origin @ motion(value)`.

    `kind` is "revolute", "continuous", "prismatic", "planar", "floating" or "fixed", as in URDF.

    `origin` is the node's local matrix at the moment when the joint is made, and `axis` is in the node's own frame.
    `lower` and `upper` are information: no value is ever clamped to them. A continuous joint has none.

    A planar joint called "j" has the values "j.x", "j.y" and "j.yaw", in the plane normal to `axis`. A floating one has
    "j.x", "j.y", "j.z", "j.roll", "j.pitch" and "j.yaw", which mean what they do in a URDF's `origin`.
    """

    name: str
    node: Node = field(repr=False)
    kind: str = "revolute"
    _: KW_ONLY
    axis: ArrayLike = (1.0, 0.0, 0.0)
    lower: float = -math.inf
    upper: float = math.inf
    mimic: Mimic | None = None
    origin: Floats = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(
                f"joint {self.name!r} has the unknown type {self.kind!r}; the types are {', '.join(KINDS)}"
            )
        if self.mimic is not None and not np.isfinite(self.mimic[1:]).all():
            raise ValueError(f"joint {self.name!r} needs a finite mimic multiplier and offset, not {self.mimic[1:]}")
        vars(self).update(origin=frozen(np.array(self.node.matrix)), axis=self._unit_axis())
        if self.kind not in ("revolute", "prismatic"):
            vars(self).update(lower=-math.inf, upper=math.inf)

    @property
    def freedoms(self) -> tuple[Freedom, ...]:
        """The joint's degrees of freedom, in the order in which its values are given."""
        axis = np.array(self.axis)
        if self.kind == "fixed":
            return ()
        if self.kind == "planar":
            parts = zip(("x", "y", "yaw"), (*_plane_axes(axis), axis), strict=True)
        elif self.kind == "floating":
            parts = zip(("x", "y", "z", "roll", "pitch", "yaw"), (*np.eye(3), *np.eye(3)), strict=True)
        else:
            return (Freedom(self.name, self.kind != "prismatic", axis),)
        return tuple(Freedom(f"{self.name}.{part}", part not in ("x", "y", "z"), along) for part, along in parts)

    def _unit_axis(self) -> tuple[float, ...]:
        if self.kind in ("fixed", "floating"):  # exporters write any axis here, often zero
            return (1.0, 0.0, 0.0)
        axis = np.asarray(self.axis, float)
        length = math.hypot(*axis) if axis.shape == (3,) else 0.0
        if not 0 < length < math.inf:
            raise ValueError(f"joint {self.name!r} needs an axis of three finite numbers, not all 0; got {self.axis}")
        return tuple((axis / length).tolist())


def _plane_axes(normal: Floats) -> tuple[Floats, Floats]:
    """Axes that make a right-handed frame with `normal`: X and Y for Z, Y and Z for X, Z and X for Y."""
    following = np.eye(3)[(np.abs(normal).argmax() + 1) % 3]
    first = following - normal * (following @ normal)
    first /= np.linalg.norm(first)
    return first, np.cross(normal, first)


def doubt_of_radians(joints: Mapping[str, Joint], values: Mapping[Any, ArrayLike]) -> str | None:
    """A warning, if the `values` of some joint, by its name, make no sense as radians."""
    for name, given in values.items():
        joint, angles = joints.get(name), np.asarray(given)
        if joint is None or joint.kind != "revolute" or joint.lower >= joint.upper:
            continue
        if max(joint.lower - angles.min(), angles.max() - joint.upper) > math.tau:
            return f"{name!r} goes over a full turn past its limits; if it is in degrees, give degrees=True (--degrees)"
    return None
