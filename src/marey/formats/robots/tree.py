"""Which joint carries which link: a URDF's lists of links and joints as one tree."""

from marey import limits
from marey.formats.errors import note
from marey.formats.markup import Element
from marey.motion.names import unknown


class Tree:
    """`links` and `joints` by name, in the file's order, and `order`: each link and its joint, parents first."""

    def __init__(self, robot: Element) -> None:
        self.links, self.joints = _by_name(robot, "link"), _by_name(robot, "joint")
        for joint in self.joints.values():
            with joint.place():
                parent, child = linked(joint, "parent"), linked(joint, "child")
                if parent.lower() == "world":  # Gazebo and Drake supply this link
                    self.links.setdefault(parent, Element("link", name=parent))
                for name in (parent, child):
                    if name not in self.links:
                        raise ValueError(str(unknown("link", name, self.links)))
        self.order = self._from_the_root(self._carriers())

    def _carriers(self) -> dict[str, Element]:
        """The joint above each link. As in urdfdom, of several it is the last by name."""
        carriers: dict[str, Element] = {}
        for name in sorted(self.joints, reverse=True):
            child = linked(self.joints[name], "child")
            if (kept := carriers.setdefault(child, self.joints[name])) is not self.joints[name]:
                del self.joints[name]
                note(None, f"joint {name!r} closes a loop, so link {child!r} follows only {kept.get('name')!r}")
        return carriers

    def _from_the_root(self, carriers: dict[str, Element]) -> list[tuple[str, Element | None]]:
        children: dict[str, list[str]] = {name: [] for name in self.links}
        for joint in self.joints.values():
            children[linked(joint, "parent")].append(linked(joint, "child"))
        order = [name for name in self.links if name not in carriers]
        if len(order) > 1:
            raise ValueError(f"a robot has one root, but no joint carries the links {', '.join(map(repr, order[:8]))}")
        depths = dict.fromkeys(order, 0)
        for name in order:
            limits.check("levels of nesting", depths[name], limits.NESTING)
            order += children[name]
            depths.update(dict.fromkeys(children[name], depths[name] + 1))
        if len(order) < len(self.links):
            name, passed = next(name for name in self.links if name not in depths), set()
            while name not in passed:
                passed.add(name)
                name = linked(carriers[name], "parent")
            with carriers[name].place():
                raise ValueError(f"it closes a cycle: link {name!r} is its own ancestor")
        return [(name, carriers.get(name)) for name in order]


def linked(joint: Element, end: str) -> str:
    """The name of a joint's "parent" or "child"."""
    return joint.child(end).attribute("link")


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    named: dict[str, Element] = {}
    elements = [each for each in robot.all(tag) if not each.prefix]
    limits.check(f"{tag}s", len(elements), limits.NODES)
    for element in elements:
        with element.place():
            if named.setdefault(element.attribute("name"), element) is not element:
                raise ValueError(f"another {tag} has this name")
    return named
