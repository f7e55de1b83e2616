"""An artist's mannequin with SMPL's joints: a trunk that bends smoothly, and shaped limbs on balls.

It is built as SMPL is: in a T, with X to its left, Y up and Z forward, and no joint turned. All sizes are millimetres.
"""

from collections.abc import Iterator
from copy import copy
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from marey.maths.affine import translate
from marey.maths.arrays import Floats, Ints
from marey.maths.quaternion import Quaternion
from marey.motion.bodies.anatomy import ramp
from marey.motion.bodies.lofts import loft
from marey.motion.model import Model
from marey.scene.color import ColorLike
from marey.scene.geometry.deformation import Skin
from marey.scene.geometry.geometry import Geometry
from marey.scene.geometry.primitives import sphere
from marey.scene.graph.node import Node
from marey.scene.material import Material
from marey.scene.mesh import Mesh

CLAY = "#d9b8a0"
_BALL_SHADE = 1.9
"""The power of the colour that the balls have: a deeper shade of it."""

_JOINTS = {
    "pelvis": (None, (0, 960, 0)),
    "left_hip": ("pelvis", (82, 885, 0)),
    "spine1": ("pelvis", (0, 1070, -15)),
    "left_knee": ("left_hip", (94, 490, 0)),
    "spine2": ("spine1", (0, 1185, -15)),
    "left_ankle": ("left_knee", (92, 80, -30)),
    "spine3": ("spine2", (0, 1265, -10)),
    "left_foot": ("left_ankle", (100, 22, 95)),
    "neck": ("spine3", (0, 1470, -30)),
    "left_collar": ("spine3", (70, 1390, -25)),
    "head": ("neck", (0, 1555, -10)),
    "left_shoulder": ("left_collar", (174, 1402, -25)),
    "left_elbow": ("left_shoulder", (450, 1402, -35)),
    "left_wrist": ("left_elbow", (700, 1402, -35)),
    "left_hand": ("left_wrist", (790, 1402, -35)),
}
"""Each with its parent and its place. The right one follows each left one."""

# Sections, as `loft` takes them. Up Y they are: y, x from and to, z from and to.
_TRUNK = (
    (822, -26, 26, -38, 24),
    (850, -84, 84, -92, 56),
    (905, -152, 152, -126, 80),
    (965, -160, 160, -116, 90),
    (1025, -136, 136, -86, 90),
    (1085, -116, 116, -74, 86),
    (1150, -126, 126, -88, 92),
    (1230, -148, 148, -114, 108),
    (1305, -158, 158, -128, 118),
    (1370, -170, 170, -122, 84),
    (1428, -196, 196, -100, 44),
    (1456, -122, 122, -90, 24),
    (1482, -52, 52, -78, 18),
    (1522, -47, 47, -64, 30),
    (1590, -48, 48, -54, 36),
)
_HEAD = (
    (1508, -16, 16, 46, 84),
    (1526, -44, 44, 6, 98),
    (1565, -64, 64, -46, 102),
    (1615, -77, 77, -92, 106),
    (1670, -80, 80, -102, 102),
    (1716, -64, 64, -82, 78),
    (1738, -28, 28, -38, 32),
)
_THIGH = (
    (503, 64, 124, -28, 34),
    (510, 46, 142, -46, 52),
    (570, 38, 148, -52, 62),
    (680, 16, 166, -72, 86),
    (790, 2, 174, -90, 92),
    (865, 6, 174, -92, 84),
    (925, 26, 164, -72, 64),
    (952, 60, 126, -36, 30),
)
_SHIN = (
    (96, 74, 110, -50, -10),
    (102, 64, 120, -60, 0),
    (160, 64, 120, -58, 4),
    (250, 52, 134, -74, 18),
    (345, 34, 154, -96, 34),
    (420, 44, 146, -68, 42),
    (472, 48, 140, -48, 46),
    (479, 66, 122, -28, 28),
)
# Along Z: z, x from and to, y from and to.
_FOOT = (
    (-84, 78, 106, 10, 44),
    (-72, 62, 122, -2, 66),
    (-25, 59, 125, 0, 78),
    (15, 58, 130, 0, 76),
    (60, 54, 140, 0, 52),
    (105, 52, 148, -1, 38),
    (150, 56, 140, 0, 27),
    (172, 70, 112, 5, 20),
)
# Along X, from the line of the arm: x, y from and to, z from and to.
_UPPER_ARM = (
    (124, -14, 18, -6, 26),
    (135, -38, 42, -30, 50),
    (174, -52, 58, -46, 66),
    (230, -48, 56, -45, 63),
    (290, -44, 42, -42, 52),
    (350, -42, 40, -42, 52),
    (405, -34, 34, -35, 38),
    (432, -33, 33, -33, 33),
    (437, -20, 20, -20, 20),
)
_FOREARM = (
    (463, -20, 20, -20, 20),
    (468, -32, 32, -33, 33),
    (520, -40, 40, -43, 43),
    (590, -30, 30, -35, 35),
    (655, -19, 19, -26, 26),
    (686, -19, 19, -26, 26),
    (690, -12, 12, -16, 16),
)
_PALM = (
    (709, -10, 10, -15, 15),
    (715, -18, 16, -27, 28),
    (745, -20, 16, -40, 42),
    (785, -13, 13, -43, 43),
    (803, -11, 9, -40, 41),
)
_FINGERS = ((29, 78, 2), (9.5, 86, 0), (-10, 80, -2), (-29, 63, -5))
"""From the index on: its z, its length, and the degrees by which it spreads forward."""
_BALLS = {"elbow": 33, "wrist": 21, "knee": 45, "ankle": 29}


class _Piece(NamedTuple):
    vertices: Floats
    faces: Ints
    weights: dict[str, ArrayLike]
    """By joint: one for all the vertices, or one for each."""

    def mirrored(self) -> "_Piece":
        weights = {joint.replace("left", "right"): weight for joint, weight in self.weights.items()}
        return _Piece(self.vertices * (-1, 1, 1), self.faces[:, ::-1], weights)


class _Skinned(NamedTuple):
    geometry: Geometry
    indices: Ints
    weights: Floats


def mannequin(color: ColorLike = CLAY) -> Model:
    """A skinned body, 1.74 m tall, that stands at the origin in a T and faces +X. `retarget` gives it motion.

    Its `links` are SMPL's 24 joints, in SMPL's order and with its axes: X to the left, Y up and Z forward.
    """
    joints, meshes = mannequin_parts(color)
    stand = Node(rotation=Quaternion.from_matrix(((0, 0, 1), (1, 0, 0), (0, 1, 0))))
    stand.add(joints[0], *meshes)
    return Model(stand, name="mannequin", links=joints)


def mannequin_parts(color: ColorLike = CLAY) -> tuple[list[Node], list[Mesh]]:
    """A new mannequin's joints and its meshes, in SMPL's axes."""
    joints: dict[str, Node] = {}
    for name, (parent, place) in _layout().items():
        joints[name] = Node(name, position=place if parent is None else place - _layout()[parent][1])
        if parent is not None:
            joints[parent].add(joints[name])
    binds = [translate(-place).matrix for _, place in _layout().values()]
    surface = Material(color=color, roughness=0.45)
    balls = Material(color=0.9 * np.power(surface.color[:3], _BALL_SHADE), roughness=0.35)
    meshes = [
        Mesh(copy(geometry), material, skin=Skin([*joints.values()], indices, weights, binds), name=name)
        for name, material, (geometry, indices, weights) in zip(
            ("surface", "balls"), (surface, balls), _meshes(), strict=True
        )
    ]
    return list(joints.values()), meshes


def joint_names() -> list[str]:
    return list(_layout())


@cache
def _layout() -> dict[str, tuple[str | None, Floats]]:
    """All the joints, in metres."""
    layout = {}
    for name, (parent, place) in _JOINTS.items():
        layout[name] = parent, np.divide(place, 1000)
        if parent and name.startswith("left"):
            layout[name.replace("left", "right")] = parent.replace("left", "right"), layout[name][1] * (-1, 1, 1)
    return layout


@cache
def _meshes() -> list[_Skinned]:
    limbs, balls = list(_left_limbs()), [_ball(f"left_{joint}", radius) for joint, radius in _BALLS.items()]
    surface = [_trunk(), _Piece(*loft(_HEAD, 1, around=40), {"head": 1}), *limbs, *map(_Piece.mirrored, limbs)]
    return [_joined(surface), _joined([*balls, *map(_Piece.mirrored, balls)])]


def _joined(pieces: list[_Piece]) -> _Skinned:
    starts = np.cumsum([0, *(len(piece.vertices) for piece in pieces)])
    vertices = np.concatenate([piece.vertices for piece in pieces]) / 1000
    faces = np.concatenate([piece.faces + start for piece, start in zip(pieces, starts, strict=False)])
    weights, names = np.zeros((len(vertices), len(_layout()))), joint_names()
    for piece, start in zip(pieces, starts, strict=False):
        for joint, weight in piece.weights.items():
            weights[start : start + len(piece.vertices), names.index(joint)] = weight
    heaviest = np.argsort(-weights, axis=1)[:, :4]
    smooth = Geometry(vertices, faces, normals=Geometry(vertices, faces).normals)
    return _Skinned(smooth, heaviest, np.take_along_axis(weights, heaviest, 1))


def _trunk() -> _Piece:
    vertices, faces = loft(_TRUNK, 1, around=56, squareness=2.25)
    x, y, _ = vertices.T
    # Each joint takes over from the one below it, across a band of heights.
    bands = {
        "spine1": (985, 1135),
        "spine2": (1105, 1245),
        "spine3": (1205, 1325),
        "neck": (1445, 1505),
        "head": (1515, 1585),
    }
    above = [np.ones(len(y)), *(ramp(y, *band) for band in bands.values()), np.zeros(len(y))]
    shoulder = ramp(np.abs(x), 40, 165) * ramp(y, 1240, 1390)
    weights: dict[str, ArrayLike] = {
        joint: share * (1 - shoulder) for joint, share in zip(["pelvis", *bands], -np.diff(above, axis=0), strict=True)
    }
    return _Piece(vertices, faces, weights | {"left_collar": shoulder * (x > 0), "right_collar": shoulder * (x < 0)})


def _left_limbs() -> Iterator[_Piece]:
    yield _Piece(*loft(_THIGH, 1), {"left_hip": 1})
    yield _Piece(*loft(_SHIN, 1), {"left_knee": 1})
    vertices, faces = loft(_FOOT, 2, squareness=2.7)
    toes = ramp(vertices[:, 2], 70, 120)
    yield _Piece(vertices, faces, {"left_ankle": 1 - toes, "left_foot": toes})
    arm = np.multiply(_JOINTS["left_wrist"][1], (0, 1, 1))
    for joint, sections, squareness in ("shoulder", _UPPER_ARM, 2), ("elbow", _FOREARM, 2), ("wrist", _PALM, 2.6):
        vertices, faces = loft(sections, 0, around=28, squareness=squareness)
        yield _Piece(vertices + arm, faces, {f"left_{joint}": 1})
    for z, length, spread in _FINGERS:
        vertices, faces = _finger(length + 12, 10, (0, -spread, -6))
        beyond = ramp(vertices[:, 0], 0, 22)
        yield _Piece(vertices + arm + (782, 1, z), faces, {"left_wrist": 1 - beyond, "left_hand": beyond})
    vertices, faces = _finger(94, 13, (55, -46, -18))
    yield _Piece(vertices + arm + (722, -3, 14), faces, {"left_wrist": 1})


def _finger(length: float, radius: float, degrees: tuple[float, float, float]) -> tuple[Floats, Ints]:
    """From the origin along X, curled as at ease, and then turned."""
    profile = (0, 0.6), (0.06, 1.05), (0.5, 0.98), (0.94, 0.82), (1, 0.45)
    vertices, faces = loft(
        [(at * length, *(radius * size * np.array([-1, 1, -1, 1]))) for at, size in profile], 0, around=10
    )
    bend = 0.75 * vertices[:, 0] / length
    reach = length / 0.75 + vertices[:, 1]
    curled = np.column_stack([reach * np.sin(bend), reach * np.cos(bend) - length / 0.75, vertices[:, 2]])
    return Quaternion.from_euler_degrees("xyz", degrees).apply(curled), faces


def _ball(joint: str, radius: float) -> _Piece:
    ball = sphere(radius, segments=24)
    return _Piece(np.add(ball.positions, _JOINTS[joint][1], dtype=float), ball.faces, {joint: 1})
