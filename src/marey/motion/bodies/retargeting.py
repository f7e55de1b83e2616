"""`retarget`: one body's clip, for another."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion
from marey.motion.bodies.anatomy import Stance, leg_length, local_matrix, middle
from marey.motion.bodies.foot_locking import leg_turns, plant
from marey.motion.bodies.humanoid import Humanoid, NotHumanoid
from marey.motion.bodies.source_motion import SourceMotion
from marey.motion.clip import Clip
from marey.motion.model import ClipLike, Model
from marey.motion.track import Track
from marey.scene.graph.node import Node

_UNCHANGED = 1e-6
"""A bone gets no track for what differs from its rest by less, as a share of its size."""


def retarget(source: Model, target: Model, clip: ClipLike = 0) -> Clip:
    """A clip in which `target` does what `source` does in `clip`. Both are humanoids, of any build and rest pose.

    The limbs point as the source's do, the path is scaled by the length of the legs, and planted feet stay planted.
    Neither model is changed. One that is not a humanoid raises `ValueError`.

    Args:
        source: A motion capture, a character, a skeleton of bare joint positions, or a humanoid robot.
        target: A character or a skeleton.
        clip: One of the source's clips, or its name or number.
    """
    for role, model in ("source", source), ("target", target):
        if not isinstance(model, Model):
            raise TypeError(f"the {role} must be a Model, such as marey.load gives, not {type(model).__name__}")
    clip = source.check(clip)
    if target.joints:
        raise NotHumanoid(
            f"{_label(target)} is a robot, whose joints cannot turn as a person's do; retarget moves the bones of a "
            "character, such as marey.mannequin()"
        )
    stance = Stance(_humanoid(target))
    if not stance.is_upright:
        raise NotHumanoid(f"{_label(target)} is not a humanoid: its legs are not in line with its trunk")
    motion = SourceMotion(_humanoid(source), clip)
    follower = _Follower(stance, dict(_matched_axes(motion, stance)))
    follower.stand(motion)
    return Clip(follower.tracks(motion.times), name=clip.name, fps=clip.fps)


def _label(model: Model) -> str:
    return "the model" if model.name is None else repr(model.name)


def _humanoid(model: Model) -> Humanoid:
    try:
        return Humanoid(model)
    except NotHumanoid as error:
        raise NotHumanoid(f"{_label(model)} is not a humanoid: {error}") from None


def _matched_axes(motion: SourceMotion, stance: Stance) -> Iterator[tuple[Node, Quaternion]]:
    """The axes that the source gives each of a body's bones."""
    theirs, ours, axes = motion.body, stance.body, motion.axes
    neck = [motion.chest, *(axes[bone] for bone in theirs.neck if bone in axes)]
    spine = [motion.pelvis, *(axes[bone] for bone in theirs.spine[1:-1]), motion.chest]
    yield from zip(ours.spine, _spread(spine, len(ours.spine)), strict=True)
    yield from zip(ours.neck, _spread(neck, len(ours.neck) + 1)[1:], strict=True)
    pairs: list[tuple[Node | None, Node | None]] = [
        *zip(theirs.collars + theirs.toes, ours.collars + ours.toes, strict=True)
    ]
    for their_part, our_part in zip(_chains(theirs), _chains(ours), strict=True):
        pairs += zip(their_part, our_part, strict=False)
    yield from ((bone, axes[leader]) for leader, bone in pairs if bone and leader and leader in axes)


def _chains(body: Humanoid) -> list[Sequence[Node]]:
    return [*body.arms, *body.legs, *body.fingers[0], *body.fingers[1]]


def _spread(axes: list[Quaternion], count: int) -> list[Quaternion]:
    """The bend of a chain of bones, shared among `count` of them."""
    places = np.linspace(0, len(axes) - 1, count)
    return [axes[int(place)].slerp(axes[int(np.ceil(place))], place % 1) for place in places]


class _Follower:
    """A body whose bones take given axes. Each moves rigidly from where it is in the neutral stance."""

    def __init__(self, stance: Stance, axes: dict[Node, Quaternion]) -> None:
        self._stance, self._body = stance, stance.body
        self._turns = {bone: axes[bone] @ stance.axes[bone].inverse() for bone in axes}
        self._pelvis = self._body.spine[0]
        self._carriers = self._anatomical_parents()
        self._root: Floats = np.zeros(3)

    def stand(self, motion: SourceMotion) -> None:
        """Put the hips on the source's path, and the feet on the ground."""
        body, stance = self._body, self._stance
        scale = leg_length(body, stance.points) / motion.leg_length
        self._root = scale * motion.hips - middle(self._points(), [leg.upper for leg in body.legs])
        points = self._points()
        joints = [(leg.end, toe or leg.end) for leg, toe in zip(body.legs, body.toes, strict=True)]
        feet = np.array([[points[joint] for joint in foot] for foot in joints]).transpose(2, 0, 1, 3)
        heights = np.array([list(map(stance.height_over_sole, foot)) for foot in joints])
        ground = (np.array([[body.rest[joint][2, 3] for joint in foot] for foot in joints]) - heights).min()
        shift, foot_shifts = plant(motion, scale, feet, feet[..., 2] - heights - ground)
        self._root = self._root + shift
        for side, leg in enumerate(body.legs):
            thigh, shin = (points[end] - points[start] for start, end in pairwise(leg))
            for bone, turn in zip(leg[:2], leg_turns(thigh, shin, foot_shifts[:, side]), strict=True):
                self._turns[bone] = Quaternion.from_rotvec(turn) @ self._turns[bone]

    def tracks(self, times: Floats) -> Iterator[Track]:
        body, stance, points = self._body, self._stance, self._points()
        size = leg_length(body, stance.points)
        moves: dict[Node | None, Floats] = {}
        for bone in body.bones:
            above = moves.get(bone.parent, np.eye(4))
            local = local_matrix(stance.matrices, bone)[None]
            parent = stance.matrices.get(bone.parent or bone, np.eye(4))
            moves[bone] = above
            if bone in points:
                turn = self._turn(bone)
                move = moves[bone] = np.tile(np.eye(4), (len(times), 1, 1))
                move[:, :3, :3], move[:, :3, 3] = turn.as_matrix(), points[bone] - turn.apply(stance.points[bone])
                local = np.linalg.inv(above @ parent) @ move @ stance.matrices[bone]
            rest, keyed = local_matrix(body.rest, bone), times[: len(local)]
            if np.abs((local - rest)[:, :3, 3] @ parent[:3, :3].T).max() > _UNCHANGED * size:
                yield Track(bone, "position", keyed, local[:, :3, 3])
            if (
                np.abs((local - rest)[:, :3, :3]).max() > _UNCHANGED * np.abs(rest[:3, :3]).max()
                or bone is self._pelvis
            ):
                yield Track(bone, "rotation", keyed, Quaternion.from_matrix(local[:, :3, :3] * np.sign(bone.scale)))

    def _anatomical_parents(self) -> dict[Node, Node]:
        """What carries each bone, carriers first. It need not be its parent: a rig may hang any bone from its root."""
        body, stance = self._body, self._stance
        chains: list[Sequence[Node | None]] = [[*body.spine, *body.neck]]
        for side, (arm, leg) in enumerate(zip(body.arms, body.legs, strict=True)):
            chains += [body.spine[-1], body.collars[side], *arm], [self._pelvis, *leg, body.toes[side]]
            chains += ([arm.end, *finger] for finger in body.fingers[side])
        carriers = {bone: carrier for chain in chains for carrier, bone in pairwise(filter(None, chain))}
        carriers.pop(self._pelvis, None)
        placed = [self._pelvis, *carriers]
        carried = {each for bone in placed for each in bone.walk()}
        for bone in body.bones:
            if bone in body.weighted and bone not in carried:
                distances = np.linalg.norm([stance.points[each] - stance.points[bone] for each in placed], axis=1)
                carriers[bone] = placed[distances.argmin()]
                carried.update(bone.walk())
        return carriers

    def _turn(self, bone: Node) -> Quaternion:
        return self._turns[bone] if bone in self._turns else self._turn(self._carriers[bone])

    def _points(self) -> dict[Node, Floats]:
        neutral, points = self._stance.points, {self._pelvis: self._root}
        for bone, carrier in self._carriers.items():
            points[bone] = points[carrier] + self._turn(carrier).apply(neutral[bone] - neutral[carrier])
        return points
