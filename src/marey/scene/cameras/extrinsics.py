"""OpenCV's extrinsics, in the forms that its functions and calibration files give them, as a camera's pose."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from marey.maths.arrays import Floats, as_finite, as_floats, as_vector
from marey.maths.quaternion import Quaternion, RotationLike, as_rotation, is_rotation
from marey.maths.transform import Transform
from marey.scene.graph.pose_checks import as_affine

Extrinsics: TypeAlias = "ArrayLike | Transform | tuple[ArrayLike | RotationLike, ArrayLike]"

OPTICAL_FROM_CAMERA = Quaternion.from_xyzw((1, 0, 0, 0))
"""Half a turn about X: from +Y up and -Z forward to OpenCV's +Y down and +Z forward."""

# A rotation matrix that was typed with two decimals is this near to orthonormal.
_ROUNDING = 0.02


def as_camera_pose(extrinsics: Extrinsics) -> tuple[Quaternion, Floats]:
    """The world rotation and position of the camera that has this camera_from_world."""
    if isinstance(extrinsics, tuple | list) and len(extrinsics) == 2:
        turn, shift = _as_turn(extrinsics[0]), as_vector(as_floats(extrinsics[1], "tvec").ravel(), "tvec")
    else:
        matrix = as_finite(getattr(extrinsics, "matrix", extrinsics), "camera_from_world", (4, 4), (3, 4))
        if len(matrix) == 4:
            as_affine(matrix, "camera_from_world")
        turn, shift = _as_turn(matrix[:3, :3]), matrix[:3, 3]
    back = turn.inverse()
    return back @ OPTICAL_FROM_CAMERA, -back.apply(shift)


def _as_turn(value: Any) -> Quaternion:
    """From a rotation, an `rvec` or a matrix. As in `cv2.Rodrigues`, a rounded matrix gives the nearest rotation."""
    if is_rotation(value):
        return as_rotation(value)
    array = as_finite(value, "the rotation of camera_from_world", (3,), (3, 1), (1, 3), (3, 3))
    if array.size == 3:
        return Quaternion.from_rotvec(array.ravel())
    if np.abs(array @ array.T - np.eye(3)).max() > _ROUNDING:
        raise ValueError(
            f"camera_from_world must only turn and move, but {array.tolist()} scales or shears;"
            " if it is a projection matrix P, give inv(K) @ P"
        )
    if np.linalg.det(array) < 0:
        raise ValueError("camera_from_world mirrors: OpenCV's axes are right-handed, +X right, +Y down and +Z forward")
    return Quaternion.from_matrix(array)
