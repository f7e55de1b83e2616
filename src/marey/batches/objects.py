"""Which nodes of a scene are its objects, and their instance ids, classes, links and keypoints."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from marey.maths.arrays import Floats, as_finite
from marey.motion.model import Model, models_in
from marey.scene.drawable import Drawable
from marey.scene.graph.node import Node
from marey.scene.mesh import Ground, Mesh

Classes = Mapping[str, str | Sequence[str]] | Sequence[str]
"""Each class's name, with the patterns of its objects' names. A name alone is its own pattern."""
Keypoints = Mapping[str, Mapping[str, Any] | Sequence[str]]
"""For some classes, each keypoint's name with a point, a node's name, or a node's name and a point in its frame."""


class Keypoint(NamedTuple):
    node: str | None
    """None for the object itself."""
    point: Floats | None
    """None for the node's origin."""


@dataclass(eq=False)
class Object:
    """A labelled node, with all below it that is shown and is not another object's."""

    node: Node
    class_name: str
    instance: int = 0
    meshes: dict[Drawable, Node] = field(default_factory=dict)
    """Each with the nearest link above it or, failing that, the object."""
    links: list[Node] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.node.name or self.class_name


class Catalogue:
    """The classes and the objects of a scene as it was built, hidden objects too. Both are numbered from 1."""

    def __init__(self, subject: Node, classes: Classes | None, keypoints: Keypoints | None, *, varies: bool) -> None:
        self._subject, self._patterns = subject, None if classes is None else _as_patterns(classes)
        self.built = self._found(hidden_too=True)
        self._instances = {each.node: number for number, each in enumerate(self.built, 1)}
        for each in self.built:
            each.instance = self._instances[each.node]
        firsts = {each.class_name: each for each in reversed(self.built)}
        names = self._patterns or dict.fromkeys(each.class_name for each in self.built)
        self.class_ids = {name: number for number, name in enumerate(names, 1)}
        for name in (name for name in names if name not in firsts):
            known = ", ".join(dict.fromkeys(node.name for node in subject.walk() if node.name))
            problem = f"no node with a mesh is of the class {name!r}; the scene's names are {known:.300}"
            if not varies:
                raise ValueError(problem)
            warnings.warn(f"unless vary adds one, {problem}", stacklevel=1)

        self.keypoints = {name: _own_keypoints(firsts.get(name)) for name in names}
        for name, given in (keypoints or {}).items():
            if name not in names:
                raise ValueError(f"keypoints are given for {name!r}, but the classes are {', '.join(names):.300}")
            self.keypoints[name] = _as_keypoints(given, firsts.get(name))
        self._skeletons = {name: _skeleton(self.keypoints[name], firsts.get(name)) for name in names}

    def objects(self) -> list[Object]:
        """Those that are shown now. Any that have been added get the instance ids after those that were built."""
        objects, last = self._found(hidden_too=False), len(self.built)
        for each in objects:
            if each.class_name not in self.class_ids:
                raise ValueError(
                    f"vary added {each.node!r}, but no object of the scene has that name, so it has no class: "
                    "list the classes to label, as classes={'mug': 'mug*'}"
                )
            last += each.node not in self._instances
            each.instance = self._instances.get(each.node, last)
        return sorted(objects, key=lambda each: each.instance)

    def labels(self) -> dict[str, Any]:
        """What all pictures share."""
        return {
            "classes": {number: name for name, number in self.class_ids.items()},
            "instances": {each.instance: each.name for each in self.built},
            "keypoints": {name: list(keypoints) for name, keypoints in self.keypoints.items()},
            "skeletons": self._skeletons,
        }

    def _found(self, *, hidden_too: bool) -> list[Object]:
        links = {link for model in models_in(self._subject) if _is_articulated(model) for link in model.links}
        tops = set(_tops(self._subject)) if self._patterns is None else set()
        objects: list[Object] = []
        pending: list[tuple[Node, Object | None, Node, bool]] = [(self._subject, None, self._subject, True)]
        while pending:
            node, owner, link, is_shown = pending.pop()
            if node.helper or not (node.visible or hidden_too):
                continue
            name = (node.name or "unnamed") if node in tops else self._class_of(node)
            # A mesh or a link is often named after what holds it, and is not another object. The next link is.
            if name and (
                not owner or name != owner.class_name or isinstance(node, Model) or {node, owner.node} <= links
            ):
                objects.append(owner := Object(node, name))
                link, is_shown = node, True
            else:
                is_shown &= node.visible
            if owner and node in links:
                owner.links.append(link := node)
            if (
                owner
                and is_shown
                and isinstance(node, Drawable)
                and (node is owner.node or not isinstance(node, Ground))
            ):
                owner.meshes[node] = link
            pending += ((child, owner, link, is_shown) for child in reversed(node.children))
        return [each for each in objects if each.meshes]

    def _class_of(self, node: Node) -> str | None:
        for name, patterns in (self._patterns or {}).items():
            if node.name and any(node.name == each or fnmatchcase(node.name, each) for each in patterns):
                return name
        return None


def _tops(subject: Node) -> Iterator[Node]:
    """The outermost models, meshes and named groups of meshes. The subject is not one for its name alone."""
    pending = [subject]
    while pending:
        node = pending.pop()
        if isinstance(node, Model | Drawable) or (node.name and node is not subject and not models_in(node)):
            yield node
        else:
            pending += node.children


def _is_articulated(model: Model) -> bool:
    return bool(model.joint_names or model.clips) or any(isinstance(node, Mesh) and node.skin for node in model.walk())


def _own_keypoints(first: Object | None) -> dict[str, Keypoint]:
    """The origins of its links. Where it has a skin, only those that are bones."""
    if first is None:
        return {}
    bones = {joint for mesh in first.meshes if isinstance(mesh, Mesh) and mesh.skin for joint in mesh.skin.joints}
    return {link.name: Keypoint(link.name, None) for link in first.links if link.name and (link in bones or not bones)}


def _skeleton(keypoints: dict[str, Keypoint], first: Object | None) -> list[tuple[int, int]]:
    """Each keypoint at a link's origin, after the nearest such above it. They count from 1, as in COCO."""
    by_name = {node: number for number, (node, point) in enumerate(keypoints.values(), 1) if point is None}
    numbers = {link: by_name[link.name] for link in (first.links if first else ()) if link.name in by_name}
    parents = ((next(filter(None, map(numbers.get, link.ancestors())), 0), number) for link, number in numbers.items())
    return [(parent, child) for parent, child in parents if parent]


def _as_patterns(classes: Classes) -> dict[str, list[str]]:
    listed = [classes] if isinstance(classes, str) else classes
    given = listed if isinstance(listed, Mapping) else {name: name for name in listed}
    patterns = {name: [each] if isinstance(each, str) else list(each) for name, each in given.items()}
    if not patterns or not all(isinstance(text, str) for name, each in patterns.items() for text in (name, *each)):
        raise ValueError(
            f"classes must be names, or names with patterns, such as {{'mug': 'mug*'}}, not {classes!r:.200}"
        )
    return patterns


def _as_keypoints(given: Mapping[str, Any] | Sequence[str], first: Object | None) -> dict[str, Keypoint]:
    keypoints = {}
    for name, place in given.items() if isinstance(given, Mapping) else zip(given, given, strict=True):
        node, point = (place, None) if isinstance(place, str) else place if len(place) == 2 else (None, place)
        if node is not None and first:
            first.node.find(node)
        keypoints[name] = Keypoint(node, None if point is None else as_finite(point, f"the keypoint {name!r}", (3,)))
    return keypoints
