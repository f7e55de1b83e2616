"""Joints: the ways in which a link may move relative to its parent, as URDF and MJCF define them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from marey.maths.arrays import Floats, as_finite, as_number, frozen
from marey.motion.kinematics.joint_space import Freedom, Mimic
from marey.scene.graph.node import Node

KINDS = ("fixed", "revolute", "continuous", "prismatic", "planar", "ball", "floating")


@dataclass(frozen=True, eq=False)
class Joint:
    """Moves `node` relative to its parent: `node.matrix = origin @ motion(value)`.

    `kind` is "revolute", "continuous", "prismatic", "planar", "ball", "floating" or "fixed". Several joints of one node
    multiply in the order in which the model is given them.

    `origin` is the node's local matrix at the moment when the joint is made, where its value is `reference`. `axis`,
    and the point `anchor` about which it turns, are in the node's own frame.
    A model starts with the joint's values at `rest`, which is the reference unless given.
    Only `Model.reach` keeps to `lower` and `upper`: no value that you give is clamped. A continuous joint has none.

    A planar joint called "j" has the values "j.x", "j.y" and "j.yaw", in the plane normal to `axis`. A ball has
    "j.roll", "j.pitch" and "j.yaw", which mean what they do in a URDF's `origin`, and a floating one has "j.x", "j.y"
    and "j.z" before those.
    """

    name: str
    node: Node = field(repr=False)
    kind: str = "revolute"
    _: KW_ONLY
    axis: ArrayLike = (1.0, 0.0, 0.0)
    anchor: ArrayLike = (0.0, 0.0, 0.0)
    reference: float = 0.0
    rest: ArrayLike | None = None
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
        vars(self).update(
            origin=frozen(np.array(self.node.matrix)),
            axis=self._unit_axis(),
            anchor=tuple(as_finite(self.anchor, f"the anchor of joint {self.name!r}", (3,)).tolist()),
            reference=as_number(self.reference, f"the reference of joint {self.name!r}"),
        )
        if self.kind not in ("revolute", "prismatic"):
            vars(self).update(lower=-math.inf, upper=math.inf)
        if self.reference and len(self.freedoms) != 1:
            raise ValueError(f"joint {self.name!r} is {self.kind}, so it takes no reference")

    @cached_property
    def freedoms(self) -> tuple[Freedom, ...]:
        """The joint's degrees of freedom, in the order in which its values are given."""
        freedoms = self._motions()
        rest = np.full(len(freedoms), self.reference) if self.rest is None else np.ravel(self.rest)
        values = as_finite(rest, f"the rest of joint {self.name!r}", (len(freedoms),)).tolist()
        return tuple(each._replace(rest=value) for each, value in zip(freedoms, values, strict=True))

    def _motions(self) -> tuple[Freedom, ...]:
        axis, anchor = np.array(self.axis), cast("tuple[float, ...]", self.anchor)
        turns = dict(zip(("roll", "pitch", "yaw"), np.eye(3), strict=True))
        match self.kind:
            case "fixed":
                return ()
            case "planar":
                parts = dict(zip(("x", "y", "yaw"), (*_plane_axes(axis), axis), strict=True))
            case "ball":
                parts = turns
            case "floating":
                parts = dict(zip("xyz", np.eye(3), strict=True)) | turns
            case kind:
                return (Freedom(self.name, kind != "prismatic", axis, anchor, self.lower, self.upper, self.reference),)
        return tuple(Freedom(f"{self.name}.{part}", part in turns, along, anchor) for part, along in parts.items())

    def _unit_axis(self) -> tuple[float, ...]:
        if self.kind in ("fixed", "ball", "floating"):  # exporters write any axis here, often zero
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
