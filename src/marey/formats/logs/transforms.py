"""The base's pose from a bag: along a chain of /tf's transforms, or from odometry."""

from collections.abc import Callable, Iterable

import numpy as np

from marey.formats.logs.columns import BASE_POSITION, Column, base_quaternion, columns_of
from marey.formats.logs.joint_states import Clock
from marey.formats.logs.messages import Pose
from marey.formats.logs.orders import root_link
from marey.formats.logs.series import tidy
from marey.maths.quaternion import Quaternion
from marey.motion.model import Model
from marey.motion.names import listed
from marey.motion.track import Track

_Edge = list[tuple[int, Pose]]
"""Poses of one frame, each with its time of receipt."""


def may_carry(model: Model) -> Callable[[str], bool]:
    """A test for the frames that `from_tree` needs: all but the links that the model's joints move."""
    moved = {node.name for node in model.walk()}.difference(_rigid_links(model))
    return lambda frame: _link(frame) not in moved


def from_tree(poses: Iterable[tuple[int, Pose]], fixed: str, model: Model, clock: Clock) -> tuple[list[Column], str]:
    """The pose of one of the model's links, and its name, in the frame `fixed` or else at the top of the tree."""
    edges: dict[str, _Edge] = {}
    rigid = _rigid_links(model)
    for receipt, pose in poses:
        edges.setdefault(pose.child.lstrip("/"), []).append((receipt, pose))
    parents = {child: edge[-1][1].parent.lstrip("/") for child, edge in edges.items()}
    carried = [child for child, parent in parents.items() if _link(child) in rigid and _link(parent) not in rigid]
    if len(carried) != 1:
        found = f"several, {listed(carried)}" if carried else f"none; its frames are {listed(parents) or 'none'}"
        raise ValueError(f"one transform must carry the model's base, {listed(rigid, 3)}, but /tf has {found}")
    chain = carried
    while (parent := parents[chain[-1]]) in parents and parent != fixed and parent not in chain:
        chain.append(parent)
    if fixed and parent != fixed:
        raise ValueError(f"/tf has no frame {fixed!r} above {chain[0]!r}, only {listed(map(parents.get, chain))}")
    own = [[each for each in edges[child] if each[1].parent.lstrip("/") == parents[child]] for child in chain]
    return _composed(own, clock), _link(chain[0])


def from_odometry(poses: _Edge, model: Model, clock: Clock) -> tuple[list[Column], str | None]:
    """The pose, and the link that it is of if the model has that."""
    link = _link(poses[0][1].child)
    return _composed([poses], clock), link if link in _rigid_links(model) else None


def _link(frame: str) -> str:
    """A frame's name, without its robot's prefix."""
    return frame.rpartition("/")[2]


def _rigid_links(model: Model) -> list[str]:
    """The links that no joint moves relative to the root link."""
    moved = {joint.node for joint in model.joints.values() if joint.freedoms}
    nodes = [root_link(model)]
    for node in nodes:
        nodes += [child for child in node.children if child not in moved]
    return [node.name for node in nodes if node.name]


def _composed(chain: list[_Edge], clock: Clock) -> list[Column]:
    """The product of some edges, innermost first, at the times of the one that has most."""
    tracks = []
    for edge in chain:
        receipts, stamps = np.array([(receipt, pose.stamp) for receipt, pose in edge]).T
        values = np.array([pose.values for _, pose in edge])
        values[~(np.abs(np.linalg.norm(values[:, 3:], axis=1) - 1) < 0.1)] = np.nan  # not yet known, so a gap
        times, values = tidy(clock.of_others(receipts, stamps), values, "pose {}".format)[0]
        if not len(times):
            raise ValueError(f"no pose of {edge[0][1].child or 'the base'!r} has a valid quaternion")
        tracks.append(
            (
                Track(None, "position", times, values[:, :3]),
                Track(None, "rotation", times, Quaternion.from_xyzw(values[:, 3:])),
            )
        )
    times = np.unique(np.maximum(max((moves.times for moves, _ in tracks), key=len), 0))
    position, rotation = np.zeros((len(times), 3)), Quaternion.identity(len(times))
    for moves, turns in tracks:
        turn = turns.sample(times)
        position, rotation = moves.sample(times) + turn.apply(position), turn @ rotation
    return columns_of(
        (*BASE_POSITION, *base_quaternion("xyzw")), np.hstack([position, rotation.as_xyzw()]), times=times
    )
