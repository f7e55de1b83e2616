"""The built-in robot, made of rounded boxes."""

from copy import copy
from functools import cache
from math import radians

import numpy as np

from marey.maths.quaternion import Quaternion
from marey.motion import gait
from marey.motion.joint import Joint
from marey.motion.model import Model
from marey.scene.geometry.geometry import Geometry
from marey.scene.geometry.primitives import capsule, cylinder, sphere
from marey.scene.graph.node import Node
from marey.scene.material import Material
from marey.scene.mesh import Mesh

Triple = tuple[float, float, float]

_ORIGIN, _X, _Y, _Z = (0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)
_UPPER_ARM, _FOREARM = 0.205, 0.175

_choreography = cache(gait.choreograph)


def figure() -> Model:
    """A box robot, 1.5 m tall, that stands at the origin and faces +X. Its root is the "torso".

    Its clips are "walk", which travels along +X at 0.8 m/s, "wave", and "walk_in_place", one stride that loops.
    """
    robot = _Assembly()
    torso = Node("torso", position=(0, 0, gait.WAIST_HEIGHT))
    pelvis = robot.body(torso)
    robot.head(torso)
    for side in gait.SIDES:
        robot.arm(torso, side)
    for side in gait.SIDES:
        robot.leg(pelvis, side)
    return Model(torso, name="figure", joints=robot.joints, clips=[clip._retargeted({}) for clip in _choreography()])


class _Assembly:
    """Builds the robot's parts, and collects their joints. Links have names; the meshes that clothe them have none."""

    def __init__(self) -> None:
        self.joints: list[Joint] = []
        self.orange = Material(color="#f58233", roughness=0.42)
        self.cream = Material(color="#f7f1e5", roughness=0.42)
        self.slate = Material(color="#414a58", roughness=0.55)
        self.glass = Material(color="#161c26", roughness=0.25)
        self.glow = Material(color="#7df0ff", unlit=True)
        self.teal = Material(color="#27b0bf", roughness=0.4)

    def body(self, torso: Node) -> Node:
        _block(torso, self.orange, (0.25, 0.37, 0.33), (0, 0, 0.18), 0.05)
        _block(torso, self.cream, (0.03, 0.22, 0.15), (0.12, 0, 0.205), 0.014)
        _block(torso, self.cream, (0.08, 0.25, 0.22), (-0.14, 0, 0.195), 0.028)
        _disc(torso, self.teal, 0.032, 0.02, (0.132, -0.048, 0.205), _X)
        for height in (0.181, 0.205, 0.229):
            _block(torso, self.slate, (0.012, 0.07, 0.012), (0.133, 0.046, height), 0.005)
        _disc(torso, self.slate, 0.095, 0.08, _ORIGIN, _Z)
        _disc(torso, self.slate, 0.052, 0.08, (0, 0, 0.365), _Z)
        pelvis = self._link(torso, "pelvis", _ORIGIN, "waist", _Z, (-45, 45))
        _block(pelvis, self.cream, (0.2, 0.31, 0.095), (0, 0, -0.062), 0.035)
        return pelvis

    def head(self, torso: Node) -> None:
        neck = self._link(torso, "neck", (0, 0, 0.385), "neck_yaw", _Z, (-90, 90))
        head = self._link(neck, "head", _ORIGIN, "neck_pitch", _Y, (-30, 30))
        _block(head, self.cream, (0.3, 0.38, 0.28), (0.005, 0, 0.135), 0.06)
        _block(head, self.glass, (0.09, 0.305, 0.195), (0.119, 0, 0.135), 0.04)
        eyes = Node("eyes", position=(0.162, 0, 0.155))
        head.add(eyes)
        for sign in (1, -1):
            _block(eyes, self.glow, (0.04, 0.04, 0.068), (0, sign * 0.066, 0), 0.02).scale = (0.25, 1, 1)
            _disc(head, self.orange, 0.058, 0.04, (0, sign * 0.195, 0.135), _Y)
        head.add(Mesh(_smile(), self.glow, position=(0.163, 0, 0.128)))
        antenna = self._link(head, "antenna", (0, 0, 0.275), "antenna", _Y, (-30, 30))
        _ball(head, self.slate, 0.022, (0, 0, 0.272))
        _disc(antenna, self.slate, 0.007, 0.07, (0, 0, 0.035), _Z)
        _ball(antenna, self.orange, 0.025, (0, 0, 0.065))

    def arm(self, torso: Node, side: str) -> None:
        sign = gait.SIDES[side]
        place = (0, sign * 0.24, 0.28)
        shoulder = self._link(torso, f"{side}_shoulder", place, f"{side}_shoulder_pitch", (0, -1, 0), (-60, 180))
        socket = self._link(shoulder, f"{side}_socket", _ORIGIN, f"{side}_shoulder_roll", (sign, 0, 0), (0, 130))
        upper = self._link(socket, f"{side}_upper_arm", _ORIGIN, f"{side}_shoulder_yaw", (0, 0, sign), (-90, 90))
        lower = self._link(upper, f"{side}_lower_arm", (0, 0, -_UPPER_ARM), f"{side}_elbow", (0, -1, 0), (0, 120))
        hand = Node(f"{side}_hand", position=(0, 0, -_FOREARM))
        lower.add(hand)
        _ball(shoulder, self.slate, 0.058, _ORIGIN)
        _disc(shoulder, self.slate, 0.04, 0.06, (0, -sign * 0.04, 0), _Y)
        _block(upper, self.cream, (0.088, 0.084, 0.145), (0, 0, -0.108), 0.024)
        _disc(lower, self.slate, 0.038, 0.074, _ORIGIN, _Y)
        _block(lower, self.orange, (0.1, 0.096, 0.145), (0, 0, -0.098), 0.026)
        _block(hand, self.slate, (0.088, 0.052, 0.105), (0, 0, -0.042), 0.024)
        _block(hand, self.slate, (0.032, 0.036, 0.066), (0.05, 0, -0.034), 0.015).rotate(_Y, -0.65)

    def leg(self, pelvis: Node, side: str) -> None:
        place = (0, gait.SIDES[side] * gait.HIP_SPREAD, -gait.HIP_DROP)
        hip = self._link(pelvis, f"{side}_hip", place, f"{side}_hip_yaw", _Z, (-45, 45))
        socket = self._link(hip, f"{side}_hip_socket", _ORIGIN, f"{side}_hip_roll", _X, (-35, 35))
        upper = self._link(socket, f"{side}_upper_leg", _ORIGIN, f"{side}_hip_pitch", _Y, (-100, 45))
        lower = self._link(upper, f"{side}_lower_leg", (0, 0, -gait.THIGH), f"{side}_knee", _Y, (0, 120))
        ankle = self._link(lower, f"{side}_ankle", (0, 0, -gait.SHIN), f"{side}_ankle_pitch", _Y, (-45, 45))
        foot = self._link(ankle, f"{side}_foot", _ORIGIN, f"{side}_ankle_roll", _X, (-25, 25))
        _ball(hip, self.slate, 0.058, _ORIGIN)
        _block(upper, self.cream, (0.118, 0.114, 0.205), (0, 0, -0.136), 0.03)
        _disc(lower, self.slate, 0.05, 0.1, _ORIGIN, _Y)
        _block(lower, self.orange, (0.132, 0.126, 0.21), (0, 0, -0.137), 0.032)
        _ball(ankle, self.slate, 0.044, _ORIGIN)
        length, middle, floor = gait.TOE - gait.HEEL, (gait.TOE + gait.HEEL) / 2, -gait.ANKLE_HEIGHT
        rounding = gait.SOLE_ROUNDING
        _block(foot, self.slate, (length, 0.144, 2 * rounding), (middle, 0, floor + rounding), rounding)
        _block(foot, self.cream, (length - 0.016, 0.132, 0.07), (middle, 0, floor + 0.04), 0.028)

    def _link(self, parent: Node, name: str, place: Triple, joint: str, axis: Triple, degrees: tuple[int, int]) -> Node:
        link = Node(name, position=place)
        parent.add(link)
        self.joints.append(Joint(joint, link, axis=axis, lower=radians(degrees[0]), upper=radians(degrees[1])))
        return link


def _block(link: Node, material: Material, size: Triple, centre: Triple, rounding: float) -> Mesh:
    link.add(mesh := Mesh(copy(_rounded_box(size, rounding)), material, position=centre))
    return mesh


def _disc(link: Node, material: Material, radius: float, length: float, centre: Triple, axis: Triple) -> None:
    turn = Quaternion.between(_Z, axis)
    link.add(Mesh(copy(_CYLINDER), material, position=centre, rotation=turn, scale=(radius, radius, length)))


def _ball(link: Node, material: Material, radius: float, centre: Triple) -> None:
    link.add(Mesh(copy(_SPHERE), material, position=centre, scale=radius))


def _smile() -> Geometry:
    """Short capsules laid end to end round the bottom of a circle."""
    dash = capsule(0.0055, 0.009, segments=8)
    level = Quaternion.between(_Z, _Y).apply(dash.positions) - (0, 0, 0.044)
    turns = [Quaternion.from_axis_angle(_X, angle) for angle in np.linspace(-0.7, 0.7, 8)]
    faces = [dash.faces + index * len(level) for index in range(len(turns))]
    positions = np.vstack([turn.apply(level) for turn in turns])
    return Geometry(positions, np.vstack(faces), normals=np.tile(_X, (len(positions), 1)))


_CYLINDER, _SPHERE = cylinder(1.0, 1.0, segments=32), sphere(1.0, segments=24)


@cache
def _rounded_box(size: Triple, radius: float) -> Geometry:
    """A sphere, cut along its three planes, with its eighths drawn apart to the corners of a box."""
    ticks = np.tan(np.radians([45, 30, 15, 0]))
    slopes, sides = np.concatenate([-ticks, ticks[::-1]]), np.repeat([-1.0, 1.0], len(ticks))
    count = len(slopes)

    def six_faces(across: np.ndarray) -> np.ndarray:
        top = np.stack(np.broadcast_arrays(across[:, None], across, 1.0), axis=-1).reshape(-1, 3)
        return np.concatenate(
            [np.roll(top * flip, turn, axis=1) for flip in ((1, 1, 1), (-1, 1, -1)) for turn in range(3)]
        )

    normals = six_faces(slopes)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    corners = np.arange(6 * count * count).reshape(6, count, count)[:, :-1, :-1].reshape(-1, 1)
    faces = corners + np.array([0, count, count + 1, 0, count + 1, 1])
    positions = six_faces(sides) * (np.array(size) / 2 - radius) + radius * normals
    return Geometry(positions, faces.reshape(-1, 3), normals=normals)
