"""FBX's chain of pivots, offsets and rotations, as a position, a rotation and a scale.

The SDK's manual ("Computing transformation matrices") gives the local matrix as
T Roff Rp Rpre R Rpost^-1 Rp^-1 Soff Sp S Sp^-1.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from marey.formats.fbx.document import Object
from marey.maths.arrays import Floats, Ints
from marey.maths.quaternion import Quaternion

TRANSLATION, ROTATION, SCALING = "Lcl Translation", "Lcl Rotation", "Lcl Scaling"
_ORDERS = dict(enumerate(("xyz", "xzy", "yzx", "yxz", "zxy", "zyx")))
_BY_AXIS, _AS_MATRIX, _NOT_AT_ALL = range(3)
"""The values of InheritType: how a model takes its parent's scale. The last is Maya's segment scale compensation."""


class Placements(NamedTuple):
    """The poses (models, times, ...) of some `rows` of a `Hierarchy`."""

    rows: Ints
    position: Floats
    rotation: Quaternion
    scale: Floats
    undone: Floats
    """The part of its parent's scale that acts on a model's position, but not on its axes."""


class Hierarchy:
    """Models, parents first, and what places each of them at rest."""

    def __init__(self, models: Sequence[Object], parents: Sequence[int]) -> None:
        self.models, self.parents = models, parents
        self.at_rest = {name: self._vectors(name, name == SCALING) for name in (TRANSLATION, ROTATION, SCALING)}
        self._orders = np.array([euler_order(model) for model in models])
        self._inheritance = [model.number("InheritType", _AS_MATRIX) for model in models]
        active = np.array([_has_rotation_space(model) for model in models])[:, None, None]
        self._pre, self._post = (active * self._vectors(name) for name in ("PreRotation", "PostRotation"))
        self._scaling_pivot, pivot = self._vectors("ScalingPivot"), self._vectors("RotationPivot")
        self._outer = self._vectors("RotationOffset") + pivot
        self._inner = self._vectors("ScalingOffset") + self._scaling_pivot - pivot
        self._resting_scales: dict[int, Floats] = {}
        self.rest = self.place(np.arange(len(models)), self.at_rest)
        self._resting_scales = dict(enumerate(self.rest.scale))

    def affected(self, keyed: set[Object], scaled: set[Object]) -> Ints:
        """The rows of the `keyed` models, and of those that make up for the scale of one that is `scaled`."""
        rescaled: set[int] = set()
        for row, model in enumerate(self.models):
            if model in scaled or (self._inheritance[row] != _AS_MATRIX and self.parents[row] in rescaled):
                rescaled.add(row)
        return np.array([row for row, model in enumerate(self.models) if model in keyed or row in rescaled], int)

    def place(self, rows: Ints, values: dict[str, Floats]) -> Placements:
        """From each of the three local properties, as (rows, times, 3)."""
        xyzw = np.empty((*values[ROTATION].shape[:2], 4))
        for order in set(self._orders[rows].tolist()):
            same, columns = self._orders[rows] == order, ["xyz".index(axis) for axis in order]
            xyzw[same] = Quaternion.from_euler_degrees(order, values[ROTATION][same][..., columns]).as_xyzw()
        pre, post = (Quaternion.from_euler_degrees("xyz", each[rows]) for each in (self._pre, self._post))
        rotation = pre @ Quaternion.from_xyzw(xyzw)
        if self._post.any():
            rotation = rotation @ post.inverse()
        position = values[TRANSLATION] + self._outer[rows]
        if (arm := self._inner[rows] - values[SCALING] * self._scaling_pivot[rows]).any():
            position = position + rotation.apply(arm)

        scale, undone = values[SCALING].copy(), np.ones_like(values[SCALING])
        scales = self._resting_scales | dict(zip(rows.tolist(), scale, strict=True))
        for index, row in enumerate(rows.tolist()):
            if (parent := self.parents[row]) >= 0 and self._inheritance[row] in (_BY_AXIS, _NOT_AT_ALL):
                undone[index] = np.where(scales[parent], scales[parent], 1)
                if (giver := self._scale_giver(row)) >= 0:
                    scale[index] *= scales[giver]
        return Placements(rows, position, rotation, scale, undone)

    def _scale_giver(self, row: int) -> int:
        """The model whose scale this one takes axis by axis, or -1. Skipping a parent's own leaves what that took."""
        while row >= 0 and self._inheritance[row] == _NOT_AT_ALL:
            row = self.parents[row]
        return self.parents[row] if row >= 0 and self._inheritance[row] == _BY_AXIS else -1

    def _vectors(self, name: str, default: float = 0.0) -> Floats:
        return np.array([model.vector(name, default) for model in self.models], float).reshape(-1, 1, 3)


def euler_order(model: Object) -> str:
    return _ORDERS.get(int(model.number("RotationOrder", 0)), "xyz") if _has_rotation_space(model) else "xyz"


def _has_rotation_space(model: Object) -> bool:
    """Whether its order of rotation, and its pre- and post-rotation, count."""
    return bool(model.number("RotationActive", 1)) and not model.number("RotationSpaceForLimitOnly", 0)
