"""A compiled model's cameras. Those that track a body, or look at one, are placed whenever the model is posed."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from marey.formats.mjcf.bodies import Bodies, pose_matrices
from marey.maths.arrays import Floats
from marey.motion.constraints import Constraint
from marey.scene.cameras.camera import Camera
from marey.scene.graph.group import NodeGroup

_FIXED, _TRACK, _TRACK_CENTRE, _TARGET, _TARGET_CENTRE = range(5)
_ORTHOGRAPHIC, _FISHEYE = 1, 2
_USUAL_HEIGHT = 720


def add_cameras(bodies: Bodies) -> list[Constraint]:
    model, constraints = bodies.model, []
    for index in range(model.ncam):
        camera, name = _camera(model, index), model.camera(index).name or f"camera{index}"
        mode, body, target = model.cam_mode[index], model.cam_bodyid[index], model.cam_targetbodyid[index]
        camera.matrix = pose_matrices(model.cam_pos[index], model.cam_quat[index])
        if mode == _FIXED or (mode >= _TARGET and target < 0):
            bodies.attach(camera, body, "camera", name)
            continue
        watched, spot = _spot(model, target if mode >= _TARGET else body, mode in (_TRACK_CENTRE, _TARGET_CENTRE))
        rule: _Tracking | _Targeting
        if mode >= _TARGET:
            watched, rule = [body, *watched], _Targeting(spot, np.array([*model.cam_pos[index], 1]))
        else:
            offset = (model.cam_pos0 if mode == _TRACK else model.cam_poscom0)[index]
            rule = _Tracking(spot, np.block([[model.cam_mat0[index].reshape(3, 3), offset[:, None]], [0, 0, 0, 1]]))
        bodies.attach(camera, 0, "camera", name)
        constraints.append(Constraint(bodies.world, bodies.group(watched), NodeGroup([camera]), rule))
    return constraints


def _camera(model: Any, index: int) -> Camera:
    # Older versions have only `cam_orthographic`, and none but the latest have distortion.
    projection = getattr(model, "cam_projection", getattr(model, "cam_orthographic", None))[index]  # type: ignore[index]
    distortion = model.cam_distortion[index] if hasattr(model, "cam_distortion") else np.zeros(8)
    fovy, sensor, is_fisheye = float(model.cam_fovy[index]), model.cam_sensorsize[index], projection == _FISHEYE
    if projection == _ORTHOGRAPHIC:
        return Camera.orthographic(fovy, near=0)
    if not (sensor.all() or is_fisheye or distortion.any()):
        return Camera.perspective(math.radians(fovy))
    size = model.cam_resolution[index]
    if size.max() <= 1:
        size = np.array([round(_USUAL_HEIGHT * (sensor[0] / sensor[1] if sensor.all() else 16 / 9)), _USUAL_HEIGHT])
    if sensor.all():
        focal, shift = model.cam_intrinsic[index].reshape(2, 2).astype(float) / sensor * size
    else:
        focal, shift = np.full(2, size[1] / 2 / math.tan(math.radians(fovy) / 2)), np.zeros(2)
    cx, cy = (size - 1) / 2 - shift
    K = [[focal[0], 0, cx], [0, focal[1], cy], [0, 0, 1]]
    coefficients = distortion[:4] if is_fisheye else distortion
    return Camera.from_opencv(K, tuple(size.tolist()), distortion=coefficients, fisheye=is_fisheye)


def _spot(model: Any, body: int, is_centre_of_mass: bool) -> tuple[list[int], Floats]:
    """A body's origin, or the centre of mass of all that it carries: some bodies, and a weighted point (4,) in each."""
    if not is_centre_of_mass:
        return [body], np.array([[0.0, 0, 0, 1]])
    carried = np.arange(model.nbody) == body
    for other in range(body + 1, model.nbody):  # parents come first
        carried[other] = carried[model.body_parentid[other]]
    masses = model.body_mass * carried
    members = np.flatnonzero(masses).tolist() or [body]
    shares = masses[members] / masses.sum() if masses.any() else np.ones(1)
    return members, np.column_stack([model.body_ipos[members], np.ones(len(members))]) * shares[:, None]


def _locate(spot: Floats, matrices: Floats) -> Floats:
    return np.einsum("nij,nj->i", matrices[:, :3], spot)


@dataclass(frozen=True)
class _Tracking:
    """Keeps an `offset` (4, 4) from a spot, and does not turn with it."""

    spot: Floats
    offset: Floats

    def __call__(self, matrices: Floats) -> Floats:
        pose = self.offset.copy()
        pose[:3, 3] += _locate(self.spot, matrices)
        return pose[None]


@dataclass(frozen=True)
class _Targeting:
    """Stays at `eye` (4,) on the first body, and looks, level, at a spot on the others."""

    spot: Floats
    eye: Floats

    def __call__(self, matrices: Floats) -> Floats:
        pose = np.eye(4)
        pose[:3, 3] = matrices[0, :3] @ self.eye
        back = _direction(pose[:3, 3] - _locate(self.spot, matrices[1:]))
        right = _direction(np.array([-back[1], back[0], 0]))
        pose[:3, :3] = np.column_stack([right, np.cross(back, right), back])
        return pose[None]


def _direction(vector: Floats) -> Floats:
    length = np.linalg.norm(vector)
    return vector / length if length > 1e-15 else np.array([1.0, 0, 0])  # MuJoCo's choice
