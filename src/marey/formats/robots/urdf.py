"""URDF: a node for each link, and a joint for each joint."""

import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from marey.formats import markup
from marey.formats.contents import Contents
from marey.formats.errors import note, warn
from marey.formats.markup import Element
from marey.formats.numerals import numbers
from marey.formats.options import LoadOptions
from marey.formats.robots import mesh_axes
from marey.formats.robots.attributes import number, origin, triple
from marey.formats.robots.packages import Packages
from marey.formats.robots.tree import Tree, linked
from marey.formats.robots.visuals import Visuals
from marey.maths.affine import rotate, translate
from marey.motion.joint import Joint, Mimic
from marey.scene.graph.node import Node

_ONE_VALUE = ("revolute", "continuous", "prismatic")


def read(path: Path, options: LoadOptions) -> Contents:
    """Read a URDF file, or a xacro file that gives one."""
    packages = Packages(path, options.packages)
    robot = _robot(path, packages, options.arguments)
    if robot.tag != "robot":
        raise ValueError(f"its root element is <{robot.tag}>, not <robot>")
    tree = Tree(robot)
    if not tree.links:
        hint = "; if it only defines macros, open the file that calls them" if path.suffix.lower() == ".xacro" else ""
        raise ValueError(f"it has no <link>{hint}")

    links = {name: Node(name) for name in tree.links}
    visuals = Visuals(path, robot, packages, options.mesh_up)
    # A robot that was written for a simulator alone may have nothing else to show.
    shown = "collision" if options.collision or robot.first("link/visual/geometry/*") is None else "visual"
    switched = mesh_axes.to_switch(tree, visuals, shown)
    kinds = _kinds(tree.joints)
    mimics = _mimics(tree.joints, kinds)
    still = _held_still(mimics, kinds)
    joints: dict[str, list[Joint]] = {}
    for link, joint in tree.order:
        if joint is not None:
            with joint.place():
                name, parent = joint.attribute("name"), links[linked(joint, "parent")]
                joints[name] = _attach(joint, kinds[name], mimics.get(name), still.get(name), parent, links[link])
        with tree.links[link].place():
            for shape in tree.links[link].all(shown):
                links[link].add(*visuals.build(shape, switched))
    return Contents([links[tree.order[0][0]]], [joint for name in tree.joints for joint in joints[name]])


def _robot(path: Path, packages: Packages, arguments: Mapping[str, object]) -> Element:
    """The root element, with any xacro expanded. Files called .urdf sometimes hold macros, or $(find name)."""
    text = markup.read_markup(path)
    robot = markup.parse(text)
    directives = [each for each in robot.all(".//*") if each.prefix == "xacro"]
    parts = robot.all("link//*") + robot.all("joint/*") if "$" in text else []
    values = " ".join(value for each in parts for _, value in each.items())
    is_source = path.suffix.lower() == ".xacro" or "$(" in values
    if not (is_source or directives):
        if arguments:
            note(None, f"it is not xacro, so it does not use the arguments {', '.join(map(repr, arguments))}")
        return robot

    from marey.formats.robots.macros import expand

    try:
        return markup.parse(expand(path, packages, arguments), numbered=False)
    except ValueError as error:
        wraps_parts = any(
            each.first(f".//{tag}") is not None for each in directives for tag in ("link", "joint", "visual")
        )
        if is_source or wraps_parts or "${" in values or robot.first("link") is None:
            raise
        warn(None, f"its leftover xacro tags are ignored, as in ROS, since they cannot be expanded: {error}")
        return robot


def _kinds(joints: dict[str, Element]) -> dict[str, str]:
    """Each joint's type. One whose axis is zero has no way to move."""
    kinds = {}
    for name, joint in joints.items():
        with joint.place():
            kinds[name] = joint.attribute("type").strip().lower()
            if kinds[name] in (*_ONE_VALUE, "planar") and not _axis(joint).any():
                kinds[name] = "fixed"
                warn(None, f"the axis of joint {name!r} is zero, so it is fixed")
    return kinds


def _mimics(joints: dict[str, Element], kinds: dict[str, str]) -> dict[str, Mimic]:
    """The ties that can be kept. urdfdom checks none, so published robots name leaders that they have lost."""
    mimics: dict[str, Mimic] = {}
    heads: dict[str, str] = {}
    for name, joint in joints.items():
        if kinds[name] == "fixed" or (tie := joint.first("mimic")) is None:
            continue
        with joint.place():
            mimic = Mimic(tie.attribute("joint"), number(tie, "multiplier", 1), number(tie, "offset", 0))
        head = mimic.leader
        while head in heads:
            head = heads[head]
        if mimic.leader not in kinds:
            fault = "there is no such joint"
        elif kinds[name] not in _ONE_VALUE or kinds[mimic.leader] not in (*_ONE_VALUE, "fixed"):
            fault = "one of them has several values"
        elif head == name:
            fault = "that would close a circle"
        else:
            mimics[name], heads[name] = mimic, head
            continue
        note(None, f"joint {name!r} moves by itself and does not mimic {mimic.leader!r}: {fault}")
    return mimics


def _held_still(mimics: dict[str, Mimic], kinds: dict[str, str]) -> dict[str, float]:
    """The values of the joints that follow a fixed one, directly or through others."""
    followers = defaultdict(list)
    for name, mimic in mimics.items():
        followers[mimic.leader].append(name)
    values = [(name, 0.0) for name, kind in kinds.items() if kind == "fixed"]
    for leader, value in values:
        values += [(name, mimics[name].multiplier * value + mimics[name].offset) for name in followers[leader]]
    return {name: value for name, value in values if name in mimics}


def _attach(
    joint: Element, kind: str, mimic: Mimic | None, held: float | None, parent: Node, child: Node
) -> list[Joint]:
    name = joint.attribute("name")
    if kind in ("spherical", "ball"):
        return _attach_ball(name, joint, parent, child)
    parent.add(child)
    child.matrix = origin(joint)
    if held:
        axis = _axis(joint) / np.linalg.norm(_axis(joint))
        child.matrix = child.matrix @ (translate(held * axis) if kind == "prismatic" else rotate(axis, held)).matrix
    if kind == "fixed" or held is not None:  # whatever else it holds is left over from a time when it moved
        return [Joint(name, child, "fixed")]
    lower, upper = -math.inf, math.inf
    if (limit := joint.first("limit")) is not None and {"lower", "upper"} & set(limit.keys()):
        lower, upper = _bound(limit, "lower"), _bound(limit, "upper")
    return [Joint(name, child, kind, axis=_axis(joint), lower=lower, upper=upper, mimic=mimic)]


def _axis(joint: Element) -> np.ndarray:
    return triple(joint.first("axis"), "xyz", (1, 0, 0))


def _attach_ball(name: str, joint: Element, parent: Node, child: Node) -> list[Joint]:
    """Bullet's and Drake's ball joint, as three turns that mean what they do in an origin's `rpy`."""
    yawed, pitched = Node(), Node()
    yawed.matrix = origin(joint)
    for above, below in ((parent, yawed), (yawed, pitched), (pitched, child)):
        above.add(below)
    turns = (("roll", child, (1, 0, 0)), ("pitch", pitched, (0, 1, 0)), ("yaw", yawed, (0, 0, 1)))
    return [Joint(f"{name}.{part}", node, "continuous", axis=axis) for part, node, axis in turns]


def _bound(limit: Element, name: str) -> float:
    """Unlike other numbers, a limit may be huge or infinite."""
    values = numbers(limit.get(name, "").strip() or "0")
    if len(values) != 1 or math.isnan(values[0]):
        raise ValueError(f"the {name} of <limit> needs a number, not {limit.get(name)!r}")
    return float(values[0])
