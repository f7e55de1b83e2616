"""The checks on a pose that a caller assigns. Ordinary values pass in a microsecond or two."""

from math import isfinite
from typing import Any

import numpy as np

from marey.maths.arrays import Floats, as_floats, as_vector, require_finite
from marey.maths.components import Components
from marey.maths.quaternion import RotationLike, as_rotation, components_of

_LAST_ROW = np.array([0.0, 0.0, 0.0, 1.0])
_LAST_ROW_BYTES = _LAST_ROW.tobytes()

# A last row this near to (0, 0, 0, 1) comes from inverting or multiplying in single precision.
_ROUNDING = 1e-5


def as_triple(value: Any, name: str) -> Components:
    """Three finite floats."""
    if type(value) is tuple or type(value) is list:
        try:
            x, y, z = value
            if isfinite(x) and isfinite(y) and isfinite(z):
                return float(x), float(y), float(z)
        except (TypeError, ValueError):
            pass
    return as_vector(value, name).tolist()


def as_scale(value: Any) -> Components:
    """Three finite floats, from three or from one."""
    is_one = not hasattr(value, "__len__") or getattr(value, "shape", None) == ()
    return as_triple((value,) * 3 if is_one else value, "scale")


def as_turn(value: RotationLike) -> Components:
    """The components of one rotation."""
    xyzw = components_of(as_rotation(value))
    if type(xyzw[0]) is float:
        return xyzw
    if np.size(xyzw[0]) != 1:
        raise ValueError(f"a node has one rotation, not a batch of shape {np.shape(xyzw[0])}: see NodeGroup.rotations")
    return [part.item() for part in xyzw]


def as_affine(value: Any, name: str, shape: tuple[int, ...] = (4, 4)) -> Floats:
    """Finite matrices that end in the row (0, 0, 0, 1), from an array or a `Transform`. Not always a copy."""
    matrices = value if type(value) is np.ndarray else getattr(value, "matrix", value)
    matrices = as_floats(matrices, name)
    if matrices.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {matrices.shape}")
    if b"\0" in np.isfinite(matrices).tobytes():
        require_finite(matrices, name)
    last_rows = matrices[..., 3, :]
    if last_rows.tobytes() == _LAST_ROW_BYTES * (matrices.size // 16):
        return matrices
    is_wrong = (abs(last_rows - _LAST_ROW) > _ROUNDING).any(axis=-1)
    if is_wrong.any():
        place = f"[{is_wrong.argmax()}]" if is_wrong.ndim else ""
        raise ValueError(
            f"{name}{place} must end in the row (0, 0, 0, 1), not {tuple(last_rows[is_wrong][0].tolist())}: "
            "the translation goes in the last column, so transpose a matrix that was made for row vectors"
        )
    matrices = matrices.copy()
    matrices[..., 3, :] = _LAST_ROW
    return matrices
