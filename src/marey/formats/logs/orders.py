"""The orders in which programs list a robot's joints, and the evidence for one of them."""

from collections.abc import Mapping

import numpy as np

from marey.formats.logs.columns import BASE_POSITION, UNORDERED
from marey.formats.logs.options import JOINT_ORDERS
from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion
from marey.motion.joint import Joint
from marey.motion.model import Model
from marey.scene.graph.node import Node

BASE = (*BASE_POSITION, *UNORDERED)

_SAME_PLACE = 0.02
"""Metres. Revisions of one robot's description differ by a centimetre."""
_SLACK = 0.3
"""Radians or metres by which a real joint may pass its limits."""


def bare_layouts(
    model: Model, width: int, order: str | None, *, may_be_own: bool = True
) -> dict[str, list[str | None]]:
    """For `order`, or else for each that there is, the labels of `width` columns without names. Empty if none fit.

    A layout that the model states is the only one, unless another simulator may have written the columns.
    """
    if order is None and may_be_own and (own := _own_layout(model, width)):
        return {"file": own}
    orders = _joint_orders(model)
    root = floating_root(model)
    for left_out in ({"mimics"}, {"mimics", "root"}, {"root"}):  # simulators give each mimic joint a column
        for base in ((), BASE):
            layouts: dict[str, list[str | None]] = {}
            for name in [order] if order else orders:
                joints = [each for each in orders[name] if not (each.mimic and "mimics" in left_out)]
                joints = [each for each in joints if not (each is root and "root" in left_out)]
                layouts[name] = [*base, *(freedom.name for each in joints for freedom in each.freedoms)]
            if all(len(labels) == width for labels in layouts.values()):
                return layouts
    return {}


def what_it_takes(model: Model) -> str:
    joints = model.column_layout or model.joint_names
    with_base = "" if model.column_layout else f", or {len(joints) + len(BASE)} with a moving base"
    return f"the model takes {len(joints)} ({', '.join(joints)}){with_base}"


def floating_root(model: Model) -> Joint | None:
    """The floating joint of the robot, as against those of loose objects. A simulator calls it the base."""
    carried = _carried(model)
    floating = [joint for joint in carried[None] if joint.kind == "floating"]
    return next((joint for joint in floating if carried[joint] or len(carried[None]) == 1), None)


def root_link(model: Model) -> Node:
    """The link whose pose a log means by that of the base."""
    root = floating_root(model)
    return model.base if root is None else root.node


def count_past_limits(model: Model, values: Mapping[str, Floats]) -> int:
    """How many of these joints go clearly past their limits."""
    return sum(
        bool(((values[name] < lower - _SLACK) | (values[name] > upper + _SLACK)).any())
        for name, (lower, upper) in zip(model.joint_names, model.joint_limits, strict=True)
        if name in values and lower < upper
    )


def share_of_bodies(
    model: Model, values: Mapping[str, Floats], base: tuple[Floats, Quaternion], bodies: Floats
) -> float:
    """The share of `bodies` (poses, bodies, 3) that some link stays with, if the model is posed so."""
    poses = np.stack([values.get(name, np.zeros(len(bodies))) for name in model.joint_names], axis=1)
    world = model.forward_kinematics(poses, links=[root_link(model), *model.links])
    links = (np.linalg.inv(world[:, :1]) @ world)[..., :3, 3]
    local = np.einsum("pji,pbj->pbi", base[1].as_matrix(), bodies - base[0][:, None])
    distances = np.linalg.norm(local[:, :, None] - links[:, None], axis=-1).max(axis=0)
    return float((distances.min(axis=1) < _SAME_PLACE).mean())


def _own_layout(model: Model, width: int) -> list[str | None] | None:
    """The layout that a model states. A simulator's state has the velocities after it, and perhaps the time before."""
    layout = model.column_layout or ()
    state: list[str | None] = [*layout, *[None] * (len(layout) - sum(label.endswith(".qw") for label in layout))]
    choices: list[list[str | None]] = [[*layout], state, ["time (s)", *state]]
    return next((labels for labels in choices if layout and len(labels) == width), None)


def _joint_orders(model: Model) -> dict[str, list[Joint]]:
    carried = _carried(model)
    depth_first = [joint for joints in _by_node(model).values() for joint in joints]
    breadth_first: list[Joint] = []
    queue: list[Joint | None] = [None]
    for parent in queue:
        children = sorted(carried[parent], key=lambda joint: joint.name)
        breadth_first += children
        queue += children
    in_file = [joint for joint in model.joints.values() if joint.freedoms]
    return dict(zip(JOINT_ORDERS, (in_file, depth_first, breadth_first), strict=True))


def _by_node(model: Model) -> dict[Node, list[Joint]]:
    """Every node, depth first, with the joints that move it."""
    joints: dict[Node, list[Joint]] = {node: [] for node in model.walk()}
    for joint in model.joints.values():
        if joint.freedoms:
            joints.setdefault(joint.node, []).append(joint)
    return joints


def _carried(model: Model) -> dict[Joint | None, list[Joint]]:
    """For each joint that moves, the next ones below it. Those below None are the outermost."""
    carried: dict[Joint | None, list[Joint]] = {None: []}
    carriers: dict[Node | None, Joint | None] = {}
    for node, joints in _by_node(model).items():
        carrier = carriers.get(node.parent)
        for joint in joints:
            carried[carrier].append(joint)
            carrier, carried[joint] = joint, []
        carriers[node] = carrier
    return carried
