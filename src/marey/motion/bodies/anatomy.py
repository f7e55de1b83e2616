"""The axes of a body's parts, which are the same for every rig, whatever axes its bones have and however it rests.

The trunk, the head and the feet have X forward, Y left and Z up when the body stands. The other parts have X along the
bone, and Z on the axis about which the elbow or the knee bends.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from marey.maths.arrays import Floats, unit_vectors
from marey.maths.quaternion import Quaternion
from marey.motion.bodies.humanoid import Humanoid, Limb
from marey.scene.graph.node import Node

Points = Mapping[Node, Floats]
"""Where each joint is: (3,), or (frames, 3)."""

BodyAxes = tuple[Quaternion, Quaternion, dict[Node, Quaternion]]
"""Those of the pelvis, of the chest, and of each bone."""

X, Y, Z = np.eye(3)

_INSTEP = np.array([np.cos(np.radians(25)), 0, -np.sin(np.radians(25))])
"""The way from the ankle to the ball of a flat foot."""
_LEVEL = np.cos(np.radians(20))
"""A body that stands this near to an axis of its file was meant to stand along it."""
_CLEARLY = 0.03
"""By how much the rest pose must be the more neutral, to be taken."""
_POSED = 0.2
"""With more faults than this, a bare skeleton is in mid action, and its trunk cannot be taken to be straight."""


class Stance:
    """A body in its most neutral pose, such as a T or an A, and the axes that its parts have there.

    That is the pose that defines it, unless its rest pose is better. A BVH file rests in its first frame, and a
    character may have been saved in mid stride, but some rigs' bones make no human shape until they are turned.
    """

    def __init__(self, body: Humanoid) -> None:
        self.body = body
        poses = _turned(body, _defining_turns(body)), body.rest
        faults = [_posture_faults(body, _points(pose)) + _CLEARLY * (pose is body.rest) for pose in poses]
        self.matrices = poses[int(np.argmin(faults))]
        self._is_neutral = bool(body.skinned or body.model.joints) or min(faults) < _POSED
        self.points = _points(self.matrices)
        self.facing = _facing(body, self.points)

    @cached_property
    def axes(self) -> dict[Node, Quaternion]:
        body, points = self.body, self.points
        level = (*body.spine, *body.neck, *body.collars, *(leg.end for leg in body.legs), *body.toes)
        axes = dict.fromkeys(filter(None, level), self.facing)
        if self._is_neutral:
            axes |= _limb_axes(body, points, self.facing, self.facing)
        else:
            _, chest, shown = axes_from_points(body, points)
            axes |= dict.fromkeys(filter(None, body.collars), chest) | shown
            axes |= {toe: shown[leg.end] for leg, toe in zip(body.legs, body.toes, strict=True) if toe}
        for arm, fingers in zip(body.arms, body.fingers, strict=True):
            for finger in filter(None, fingers):
                first, second = (aimed(axes[arm.end], points[b] - points[a]) for a, b in pairwise(finger))
                axes |= zip(finger, (first, second, second), strict=True)
        return axes

    @property
    def is_upright(self) -> bool:
        """Whether its legs go on from its trunk, as an animal's do not."""
        hip, shoulder, ankle = _levels(self.body, self.points)
        return float(unit_vectors(shoulder - hip) @ unit_vectors(hip - ankle)) > 0.6

    def height_over_sole(self, joint: Node) -> float:
        return float(self.points[joint] @ self.facing.apply(Z)) - self._sole

    @cached_property
    def _sole(self) -> float:
        """The level of the lowest of the feet's skin, or else of their joints."""
        body, up = self.body, self.facing.apply(Z)
        feet = {bone for leg in body.legs for top in leg[1:] for bone in top.walk() if bone in self.matrices}
        levels = []
        for mesh in body.skinned:
            assert mesh.skin is not None
            heaviest = np.take_along_axis(mesh.skin.indices, mesh.skin.weights.argmax(axis=1)[:, None], axis=1)[:, 0]
            for index, joint in enumerate(mesh.skin.joints):
                if joint in feet and len(vertices := mesh.geometry.positions[heaviest == index]):
                    row = up @ (self.matrices[joint] @ mesh.skin.inverse_binds[index])[:3]
                    levels.append((vertices @ row[:3]).min() + row[3])
        return float(min(levels or [self.points[bone] @ up for bone in feet]))


def axes_from_points(body: Humanoid, points: Points) -> BodyAxes:
    """As far as the places of the joints alone tell them."""
    hips, shoulders, _ = _levels(body, points)
    waist = middle(points, body.spine[1:]) if len(body.spine) > 2 else (hips + shoulders) / 2
    # A spine curves, and its joints lie towards the back, so each half is taken to lean half as much as it seems to.
    trunk = unit_vectors(shoulders - hips)
    pelvis = _upright_axes(trunk + unit_vectors(waist - hips), across(points, body.legs))
    chest = _upright_axes(trunk + unit_vectors(shoulders - waist), across(points, body.arms))
    shares = np.linspace(0, 1, len(body.spine))
    axes = {bone: pelvis.slerp(chest, share) for bone, share in zip(body.spine, shares, strict=True)}
    if body.neck:  # Where the joint of a head is varies from rig to rig, so only its changes count.
        head = unit_vectors(points[body.neck[-1]] - (points[body.neck[0]] if len(body.neck) > 1 else shoulders))
        usual = chest.inverse().apply(head).reshape(-1, 3).mean(axis=0)
        axes |= dict.fromkeys(body.neck, aimed(chest, head, usual) if usual.any() else chest)
    axes |= _limb_axes(body, points, pelvis, chest)
    for leg, toe in zip(body.legs, body.toes, strict=True):
        square = axes[leg.lower] @ Quaternion.look_rotation(-Y, -X)
        axes[leg.end] = aimed(square, points[toe] - points[leg.end], _INSTEP) if toe else square
    return pelvis, chest, axes


def _limb_axes(body: Humanoid, points: Points, pelvis: Quaternion, chest: Quaternion) -> dict[Node, Quaternion]:
    """Those of the arms, the hands, the thighs and the shins."""
    axes: dict[Node, Quaternion] = {}
    for side, arm, leg in zip((1, -1), body.arms, body.legs, strict=True):
        hanging = np.array([0, side, -1.0])  # the middle of an arm's range, from which its elbow bends forward
        axes |= _hinged(arm, points, chest @ Quaternion.look_rotation(hanging, np.cross(hanging, X)))
        axes |= _hinged(leg, points, pelvis @ Quaternion.look_rotation(-Z, Y))
        axes[arm.end] = forearm = axes[arm.lower]
        if knuckles := body.knuckles(arm):
            hand = unit_vectors(middle(points, knuckles) - points[arm.end])
            is_sound = dot(hand, forearm.apply(X)) > 0.5  # Many files end a hand with a stub that points anywhere.
            axes[arm.end] = aimed(forearm, hand * is_sound)
    return axes


def _hinged(limb: Limb, points: Points, usual: Quaternion) -> dict[Node, Quaternion]:
    """A bent limb shows its hinge. A straight one is taken to have swung from its `usual` axes without a twist."""
    upper, lower = (unit_vectors(points[end] - points[start]) for start, end in pairwise(limb))
    swung, bend = aimed(usual, upper), np.cross(upper, lower)
    shown = ramp(np.arccos(dot(upper, lower).clip(-1, 1)), np.radians(12), np.radians(35))
    along, across = dot(bend, swung.apply(Z)), dot(bend, -swung.apply(Y))
    twist = np.arctan2(across, along)
    twist *= shown * ramp(np.abs(twist), np.pi, 0.7 * np.pi)  # Past that, the joint is bent backward.
    axes = swung @ Quaternion.from_rotvec(twist * X)
    return {limb.upper: axes, limb.lower: aimed(axes, lower)}


def aimed(axes: Quaternion, direction: Floats, axis: Floats = X) -> Quaternion:
    """`axes`, after the least turn that points one of them along `direction`. A zero direction leaves them."""
    present = axes.apply(axis)
    return Quaternion.between(present, np.where(direction.any(axis=-1, keepdims=True), direction, present)) @ axes


def _upright_axes(up: Floats, left: Floats) -> Quaternion:
    return Quaternion.look_rotation(left, up, forward_axis=Y, up_axis=Z)


def middle(points: Points, joints: Sequence[Node]) -> Floats:
    return np.mean([points[joint] for joint in joints], axis=0)


def across(points: Points, limbs: Sequence[Limb]) -> Floats:
    """From the right hip or shoulder to the left."""
    return points[limbs[0].upper] - points[limbs[1].upper]


def leg_length(body: Humanoid, points: Points) -> float:
    bones = [points[end] - points[start] for leg in body.legs for start, end in pairwise(leg)]
    return 2 * float(np.linalg.norm(bones, axis=-1).mean())


def dot(a: Floats, b: Floats) -> Floats:
    """(..., 1), so that it can scale vectors."""
    return np.sum(a * b, axis=-1, keepdims=True)


def ramp(values: Floats, zero: float, one: float) -> Floats:
    """Smoothly from 0 to 1, as `values` go from `zero` to `one`."""
    share = ((values - zero) / (one - zero)).clip(0, 1)
    return share * share * (3 - 2 * share)


def _points(pose: dict[Node, Floats]) -> dict[Node, Floats]:
    return {bone: matrix[:3, 3] for bone, matrix in pose.items()}


def _levels(body: Humanoid, points: Points) -> list[Floats]:
    """The middles of the hips, the shoulders and the ankles."""
    hips, _, ankles = zip(*body.legs, strict=True)
    return [middle(points, joints) for joints in (hips, [arm.upper for arm in body.arms], ankles)]


def _facing(body: Humanoid, points: Points) -> Quaternion:
    _, shoulder, ankle = _levels(body, points)
    up = unit_vectors(shoulder - ankle)
    if np.abs(up).max() > _LEVEL:
        up = np.sign(up) * (np.abs(up) > _LEVEL)
    return Quaternion.look_rotation(
        up, across(points, body.legs) + across(points, body.arms), forward_axis=Z, up_axis=Y
    )


def _posture_faults(body: Humanoid, points: Points) -> float:
    """0 for a body that stands straight, alike on both sides, with its arms no higher than level and its toes ahead."""
    hip, shoulder, ankle = _levels(body, points)
    if not (shoulder - ankle).any() or not (across(points, body.legs) + across(points, body.arms)).any():
        return np.inf
    own = _facing(body, points).inverse()
    arms, legs = (
        own.apply(unit_vectors(np.diff([[points[joint] for joint in limb] for limb in limbs], axis=1)))
        for limbs in (body.arms, body.legs)
    )
    feet = [points[toe] - points[leg.end] for leg, toe in zip(body.legs, body.toes, strict=True) if toe]
    faults = [
        1 - own.apply(unit_vectors(shoulder - hip))[2],
        1 + legs[..., 2],
        1 - dot(arms[:, 0], arms[:, 1]),
        (arms[..., 2] - 0.2).clip(0),
        *(1 - dot(limbs[0], limbs[1] * (1, -1, 1)) for limbs in (arms, legs)),
        *(max(0.1 - own.apply(unit_vectors(foot))[0], 0) for foot in feet),
    ]
    return float(sum(map(np.mean, faults)))


def _defining_turns(body: Humanoid) -> dict[Node, Floats]:
    """Local matrices with the bones' rotations in the pose that the skin was bound in, or else with no rotations."""
    pelvis, skins = body.spine[0], [mesh.skin for mesh in body.skinned if mesh.skin]
    if not (skin := next((each for each in skins if {pelvis, body.legs[0].upper} <= set(each.joints)), None)):
        return {} if body.model.joints else {bone: np.eye(4) for bone in pelvis.walk()}
    binds = {bone: bind for bone, bind in zip(skin.joints, skin.inverse_binds, strict=True) if bone in body.rest}
    carried = np.array([(body.rest[bone] @ bind)[:3, :3] for bone, bind in binds.items()])
    if np.ptp(carried, axis=0).max() < 0.02 * np.abs(carried).max():  # It rests as it was bound.
        return {}
    bound = {bone: np.linalg.pinv(bind) for bone, bind in binds.items()}
    bound |= {bone: body.rest[bone] for bone in pelvis.ancestors() if bone in body.rest}
    return {bone: local_matrix(bound, bone) for bone in pelvis.walk() if {bone, bone.parent} <= bound.keys()}


def _turned(body: Humanoid, turns: dict[Node, Floats]) -> dict[Node, Floats]:
    pose: dict[Node, Floats] = {}
    for bone in body.bones:
        local = local_matrix(body.rest, bone)
        if bone in turns:
            local[:3, :3] = unit_vectors(turns[bone][:3, :3].T).T * np.linalg.norm(local[:3, :3], axis=0)
        pose[bone] = pose[bone.parent] @ local if bone.parent in pose else local
    return body.with_stubs(pose)


def local_matrix(pose: Mapping[Node, Floats], bone: Node) -> Floats:
    """A bone's matrix in its parent's frame."""
    return np.linalg.pinv(pose[bone.parent] if bone.parent and bone.parent in pose else np.eye(4)) @ pose[bone]
