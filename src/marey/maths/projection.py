"""From a camera's space to OpenGL's normalised device coordinates (NDC), and from there to the screen or to pixels.

The camera looks along -Z. NDC run from -1 to 1: x to the right, y up, and z from the near plane to the far one.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from marey.maths.affine import scale, translate
from marey.maths.arrays import as_field_of_view, as_number, as_positive, as_size, as_vector
from marey.maths.steps import General
from marey.maths.transform import Transform, from_step


def perspective(fov_y: float, aspect: float, near: float, far: float) -> Transform:
    """Take a frustum to NDC, like `gluPerspective` in radians. `aspect` is width / height; `far` may be infinite."""
    fov_y, aspect, near = as_field_of_view(fov_y), as_positive(aspect, "aspect"), as_positive(near, "near")
    far = math.inf if far == math.inf else as_number(far, "far")
    require_near_before_far(near, far)
    up = math.tan(fov_y / 2)
    across = up * aspect
    # Written in near / far, which is simply 0 when there is no far plane.
    slope, shift = -(1 + near / far) / (1 - near / far), -2 * near / (1 - near / far)
    forward = np.array([[1 / across, 0, 0, 0], [0, 1 / up, 0, 0], [0, 0, slope, shift], [0, 0, -1, 0]])
    backward = np.array([[across, 0, 0, 0], [0, up, 0, 0], [0, 0, 0, -1], [0, 0, 1 / shift, slope / shift]])
    return from_step(General(forward, backward, f"perspective({fov_y:g}, {aspect:g}, {near:g}, {far:g})"))


def orthographic(left: float, right: float, bottom: float, top: float, near: float, far: float) -> Transform:
    """Take a box to NDC, like `glOrtho`: a move of its centre to the origin, then a scale."""
    sides = {"left": left, "right": right, "bottom": bottom, "top": top, "near": near, "far": far}
    names, values = list(sides), [as_number(value, name) for name, value in sides.items()]
    for index in (0, 2, 4):
        if values[index] == values[index + 1]:
            raise ValueError(f"{names[index]} and {names[index + 1]} must differ, but both are {values[index]:g}")
    low, high = np.reshape(values, (3, 2)).T * (1, 1, -1)
    return scale(2 / (high - low)) @ translate(-(low + high) / 2)


def ndc_to_screen(width: int, height: int) -> Transform:
    """Take 2D NDC to a `Framebuffer`'s screen space: y up, with (0, 0) at the centre of the bottom-left pixel."""
    return translate((-0.5, -0.5)) @ scale(as_size((width, height))) @ scale((0.5, 0.5)) @ translate((1, 1))


def viewport(width: int, height: int, *, corner: ArrayLike = (0, 0)) -> Transform:
    """Take 3D NDC to an image's pixels, y down as in `Camera.project`, and z to 0..1.

    `corner` is the viewport's top-left pixel, where it is part of a larger image.
    """
    (width, height), (x, y) = as_size((width, height)), as_vector(corner, "corner", 2)
    return translate((x + (width - 1) / 2, y + (height - 1) / 2, 0.5)) @ scale((width / 2, -height / 2, 0.5))


def require_near_before_far(near: float | None, far: float | None) -> None:
    """Raise `ValueError` if both depths are given, and in the wrong order."""
    if near is not None and far is not None and far <= near:
        raise ValueError(f"far must be greater than near, but near is {near:g} and far is {far:g}")
