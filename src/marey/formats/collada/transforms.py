"""A node's stack of transforms, and the unit and up axis in which it is written."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from marey.formats.markup import Element
from marey.formats.numerals import vector
from marey.maths.quaternion import Quaternion
from marey.scene.upright import UPRIGHT_FROM_FILE

_SIZES = {"matrix": 16, "translate": 3, "scale": 3, "rotate": 4, "lookat": 9, "skew": 7}
_UP_AXES = {"X_UP": "x", "Y_UP": "y", "Z_UP": "z"}


class Coordinates(NamedTuple):
    """What an <asset> says of the numbers below it."""

    metres: float = 1.0
    up: str = "y"

    def within(self, *elements: Element) -> "Coordinates":
        """These, as the assets of some elements override them, outermost first."""
        metres, up = self
        for asset in (asset for element in elements for asset in element.all("asset")):
            if (unit := asset.first("unit")) is not None:
                metres = float(vector(unit.get("meter", "1"), 1, "the meter of <unit>")[0])
                if metres <= 0:
                    raise ValueError(f"the meter of <unit> must be positive, not {metres:g}")
            up = _UP_AXES.get(asset.findtext("up_axis", "").strip().upper(), up)
        return Coordinates(metres, up)

    def matrix_from(self, inner: "Coordinates") -> np.ndarray:
        matrix = np.eye(4)
        if inner != self:
            turn = np.transpose(UPRIGHT_FROM_FILE[self.up]) @ UPRIGHT_FROM_FILE[inner.up]
            matrix[:3, :3] = turn * (inner.metres / self.metres)
        return matrix


def steps(node: Element) -> dict[Element, np.ndarray]:
    """A node's transforms in the file's order, with their numbers."""
    return {step: vector(step.text, _SIZES[step.tag], f"<{step.tag}>") for step in node.all() if step.tag in _SIZES}


def product(values: Mapping[Element, np.ndarray]) -> np.ndarray:
    """The matrix of some `steps`. If any has numbers (T, size) for several times, the result is (T, 4, 4)."""
    matrix = np.eye(4)
    for step, numbers in values.items():
        matrix = matrix @ transform(step.tag, numbers)
    return matrix


def transform(kind: str, values: np.ndarray) -> np.ndarray:
    """(..., 4, 4) from the numbers (..., size) of one kind of step."""
    batch = values.shape[:-1]
    matrix = np.zeros((*batch, 4, 4)) + np.eye(4)
    if kind == "matrix":
        matrix[..., :3, :] = values[..., :12].reshape(*batch, 3, 4)
    elif kind == "translate":
        matrix[..., :3, 3] = values
    elif kind == "scale":
        matrix[..., :3, :3] *= values[..., None]
    elif kind == "rotate" and values[..., :3].any(axis=-1).all():
        matrix[..., :3, :3] = Quaternion.from_axis_angle(values[..., :3], np.radians(values[..., 3])).as_matrix()
    elif kind == "lookat":
        eye, back = values[..., :3], values[..., :3] - values[..., 3:6]
        right = np.cross(values[..., 6:], back)
        if right.any(axis=-1).all():
            axes = np.stack([right, np.cross(back, right), back], axis=-1)
            matrix[..., :3, :3], matrix[..., :3, 3] = axes / np.linalg.norm(axes, axis=-2, keepdims=True), eye
    elif kind == "skew" and values[..., 0].any():
        raise ValueError("<skew> is not supported; export with the transforms baked into matrices")
    return matrix
