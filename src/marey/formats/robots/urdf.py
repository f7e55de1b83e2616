"""URDF: a node for each link, and a joint for each joint."""

import math
from pathlib import Path

from marey import limits
from marey.formats import markup
from marey.formats.contents import Contents
from marey.formats.errors import warn
from marey.formats.markup import Element
from marey.formats.numerals import numbers
from marey.formats.options import LoadOptions
from marey.formats.robots.packages import Packages
from marey.formats.robots.values import number, origin, triple
from marey.formats.robots.visuals import Visuals, look_turned
from marey.motion.joint import Joint, Mimic
from marey.motion.names import unknown
from marey.scene.graph.node import Node


def read(path: Path, options: LoadOptions) -> Contents:
    """Read a URDF file, or a xacro file that gives one."""
    packages = Packages(path, options.packages)
    robot = markup.parse(markup.read_markup(path))
    if path.suffix.lower() == ".xacro" or _needs_xacro(robot):
        from marey.formats.robots.macros import expand

        robot = markup.parse(expand(path, packages, options.arguments), numbered=False)
    if robot.tag != "robot":
        raise ValueError(f"its root element is <{robot.tag}>, not <robot>")

    link_elements, joint_elements = _by_name(robot, "link"), _by_name(robot, "joint")
    if not link_elements:
        hint = "; if it only defines macros, open the file that calls them" if path.suffix.lower() == ".xacro" else ""
        raise ValueError(f"it has no <link>{hint}")
    order = _from_the_root(link_elements, joint_elements)
    links = {name: Node(name) for name in link_elements}
    visuals = Visuals(path, robot, packages, options.mesh_up)
    # A robot that was written for a simulator alone may have nothing else to show.
    shown = "collision" if options.collision or robot.first("link/visual/geometry/*") is None else "visual"
    joints: dict[str, list[Joint]] = {}
    for name, joint in order:
        if joint is not None:
            with joint.place():
                joints[joint.attribute("name")] = _attach(joint, links[_link(joint, "parent")], links[name])
        with link_elements[name].place():
            for shape in link_elements[name].all(shown):
                links[name].add(*visuals.build(shape, link_elements.keys()))
    unturned = Visuals(path, robot, packages, "z")
    if shown == "visual" and options.mesh_up is None and look_turned(link_elements.values(), visuals, unturned):
        warn(path, "its glTF meshes fit its collision shapes only if they are Z-up: give mesh_up='z' (--mesh-up z)")
    return Contents([links[order[0][0]]], [joint for name in joint_elements for joint in joints[name]])


def _needs_xacro(robot: Element) -> bool:
    """Files called .urdf sometimes hold macros, or a substitution such as $(find name)."""
    values = (value for each in robot.all("link//*") + robot.all("joint/*") for _, value in each.items())
    return any(each.prefix == "xacro" for each in robot.all(".//*")) or any("$(" in value for value in values)


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    named: dict[str, Element] = {}
    elements = [each for each in robot.all(tag) if not each.prefix]
    limits.check(f"{tag}s", len(elements), limits.NODES)
    for element in elements:
        with element.place():
            if named.setdefault(element.attribute("name"), element) is not element:
                raise ValueError(f"another {tag} has this name")
    return named


def _link(joint: Element, end: str) -> str:
    return joint.child(end).attribute("link")


def _from_the_root(links: dict[str, Element], joints: dict[str, Element]) -> list[tuple[str, Element | None]]:
    """Each link and the joint that carries it, parents first, once it is known that they form one tree."""
    carriers: dict[str, Element] = {}
    children: dict[str, list[str]] = {name: [] for name in links}
    for joint in joints.values():
        with joint.place():
            parent, child = _link(joint, "parent"), _link(joint, "child")
            for name in (parent, child):
                if name not in links:
                    raise ValueError(str(unknown("link", name, links)))
            if carriers.setdefault(child, joint) is not joint:
                raise ValueError(f"link {child!r} is already the child of joint {carriers[child].get('name')!r}")
            children[parent].append(child)
    order = [name for name in links if name not in carriers]
    if len(order) > 1:
        raise ValueError(f"a robot has one root, but no joint carries the links {', '.join(map(repr, order[:8]))}")
    depths = dict.fromkeys(order, 0)
    for name in order:
        limits.check("levels of nesting", depths[name], limits.NESTING)
        order += children[name]
        depths.update(dict.fromkeys(children[name], depths[name] + 1))
    if len(order) < len(links):
        name, passed = next(name for name in links if name not in depths), set()
        while name not in passed:
            passed.add(name)
            name = _link(carriers[name], "parent")
        with carriers[name].place():
            raise ValueError(f"it closes a cycle: link {name!r} is its own ancestor")
    return [(name, carriers.get(name)) for name in order]


def _attach(joint: Element, parent: Node, child: Node) -> list[Joint]:
    name, kind = joint.attribute("name"), joint.attribute("type").strip().lower()
    if kind in ("spherical", "ball"):
        return _attach_ball(name, joint, parent, child)
    parent.add(child)
    child.matrix = origin(joint)
    if kind == "fixed":  # whatever else it holds is left over from a time when it moved
        return [Joint(name, child, kind)]
    lower, upper, mimic = -math.inf, math.inf, None
    if (limit := joint.first("limit")) is not None and {"lower", "upper"} & set(limit.keys()):
        lower, upper = _bound(limit, "lower"), _bound(limit, "upper")
    if (tie := joint.first("mimic")) is not None:
        mimic = Mimic(tie.attribute("joint"), number(tie, "multiplier", 1), number(tie, "offset", 0))
    axis = triple(joint.first("axis"), "xyz", (1, 0, 0))
    return [Joint(name, child, kind, axis=axis, lower=lower, upper=upper, mimic=mimic)]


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
