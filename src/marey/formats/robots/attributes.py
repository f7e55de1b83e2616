"""The numbers in a URDF's attributes."""

import numpy as np
from numpy.typing import ArrayLike

from marey.formats.markup import Element
from marey.formats.numerals import vector
from marey.maths.quaternion import Quaternion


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
    matrix = np.eye(4)
    if given is None or given.get("quat_xyzw") is None:
        if (rpy := triple(given, "rpy", (0, 0, 0))).any():
            matrix[:3, :3] = Quaternion.from_euler("xyz", rpy).as_matrix()
    elif given.get("rpy") is not None:
        raise ValueError("<origin> has both rpy and quat_xyzw; give one of them")
    elif (xyzw := vector(given.get("quat_xyzw"), 4, "the quat_xyzw of <origin>")).any():
        matrix[:3, :3] = Quaternion.from_xyzw(xyzw).as_matrix()
    matrix[:3, 3] = triple(given, "xyz", (0, 0, 0))
    return matrix
