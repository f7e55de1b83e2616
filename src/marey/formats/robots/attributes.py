"""The numbers in a URDF's attributes."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from marey.formats.markup import Element
from marey.formats.numerals import vector
from marey.maths.arrays import frozen
from marey.maths.quaternion import Quaternion

_POSE = ("xyz", "rpy", "quat_xyzw")


def number(element: Element, name: str, default: float | None = None) -> float:
    """Without a `default`, the attribute must be there."""
    if default is not None and not element.get(name, "").strip():
        return default
    return float(vector(element.attribute(name), 1, f"the {name} of <{element.tag}>")[0])


def triple(element: Element | None, name: str, default: ArrayLike) -> np.ndarray:
    if element is None or not element.get(name, "").strip():
        return np.array(default, float)
    return vector(element.get(name), 3, f"the {name} of <{element.tag}>")


def origin(element: Element) -> np.ndarray:
    """The matrix of the element's <origin>: a quaternion, or turns about the fixed X, Y and Z, and then the shift."""
    given = element.first("origin")
    return _pose("", "", "") if given is None else _pose(*(given.get(each, "").strip() for each in _POSE))


@lru_cache(maxsize=1024)  # a robot's limbs repeat their origins
def _pose(xyz: str, rpy: str, xyzw: str) -> np.ndarray:
    matrix = np.eye(4)
    if rpy and xyzw:
        raise ValueError("<origin> has both rpy and quat_xyzw; give one of them")
    if rpy and (angles := vector(rpy, 3, "the rpy of <origin>")).any():
        matrix[:3, :3] = Quaternion.from_euler("xyz", angles).as_matrix()
    if xyzw and (components := vector(xyzw, 4, "the quat_xyzw of <origin>")).any():
        matrix[:3, :3] = Quaternion.from_xyzw(components).as_matrix()
    if xyz:
        matrix[:3, 3] = vector(xyz, 3, "the xyz of <origin>")
    return frozen(matrix)
