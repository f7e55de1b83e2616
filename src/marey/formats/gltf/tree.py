"""Which of a file's nodes are loaded, and under which parents."""

import re
from collections.abc import Iterable, Iterator

from marey import limits
from marey.formats.errors import reading
from marey.formats.gltf.document import Document
from marey.formats.gltf.element import Element

Children = dict[Element, list[Element]]

_NODE_POINTER = re.compile(r"/nodes/(\d{1,9})/(translation|rotation|scale|weights)")


class Tree:
    """The nodes of the default scene, and any outside it that its skins and animations refer to."""

    def __init__(self, document: Document) -> None:
        nodes = document.all("nodes")
        limits.check("nodes", len(nodes), limits.NODES)
        self.children: Children = {
            node: list(dict.fromkeys(document.many("nodes", node, "children"))) for node in nodes
        }
        self.parents = parents = _parents(self.children)
        channels = (channel for animation in document.all("animations") for channel in animation.children("channels"))
        self.animated = dict.fromkeys(filter(None, (target_of(document, channel) for channel in channels)))
        """Each node that some channel moves, with the channel's path."""
        tops = [node for node in nodes if node not in parents]
        reached = self._below(tops)
        if len(reached) < len(nodes):
            raise _cycle(next(node for node in nodes if node not in reached), parents)

        self.shown = self._below(_scene_nodes(document) if document.all("scenes") else tops)
        """The nodes whose meshes, cameras and lights are in the scene."""
        self.nodes = dict(self.shown)
        """Those, and the bare nodes outside the scene that it needs, with their ancestors."""
        for needed in (*_joints(document, self.shown), *(node for node, _ in self.animated)):
            above: Element | None = needed
            while above is not None and above not in self.nodes:
                self.nodes[above] = None
                above = parents.get(above)
        self.roots = [node for node in self.nodes if parents.get(node) not in self.nodes]

    def lineage(self, node: Element) -> Iterator[Element]:
        """A node, and then each one above it."""
        above: Element | None = node
        while above in self.nodes:
            yield above
            above = self.parents.get(above)

    def _below(self, level: list[Element]) -> dict[Element, None]:
        """The given nodes and their descendants, each once. Some exporters list both in a scene."""
        found: dict[Element, None] = {}
        depth = 0
        while level := [node for node in level if node not in found]:
            depth += 1
            with reading(level[0].place):
                limits.check("levels of nesting", depth, limits.NESTING)
            found |= dict.fromkeys(level)
            level = [child for node in dict.fromkeys(level) for child in self.children[node]]
        return found


def target_of(document: Document, channel: Element) -> tuple[Element, str] | None:
    """The node that a channel moves, and its path. None if it moves something else, by way of an extension."""
    target = channel.child("target")
    if "node" in target:
        return document.one("nodes", target, "node"), target.text("path")
    if match := _NODE_POINTER.fullmatch(pointer_of(channel)):
        reference = Element({"pointer": int(match[1])}, target.place)
        return document.one("nodes", reference, "pointer"), match[2]
    return None


def pointer_of(channel: Element) -> str:
    return channel.child("target").child("extensions").child("KHR_animation_pointer").text("pointer", "")


def _scene_nodes(document: Document) -> list[Element]:
    root = document.root
    scene = document.one("scenes", root, "scene") if "scene" in root else document.all("scenes")[0]
    return document.many("nodes", scene, "nodes")


def _joints(document: Document, shown: Iterable[Element]) -> Iterator[Element]:
    for skin in dict.fromkeys(document.one("skins", node, "skin") for node in shown if "skin" in node):
        yield from document.many("nodes", skin, "joints")


def _parents(children: Children) -> dict[Element, Element]:
    parents: dict[Element, Element] = {}
    for parent, own in children.items():
        for child in own:
            if parents.setdefault(child, parent) is not parent:
                raise ValueError(f"{child.place} is a child of both {parents[child].place} and {parent.place}")
    return parents


def _cycle(node: Element, parents: dict[Element, Element]) -> ValueError:
    """The error for a node that is under no root, and so is in a cycle or hangs from one."""
    seen = set()
    while node not in seen:
        seen.add(node)
        node = parents[node]
    return ValueError(f"{node.place} is its own ancestor: the nodes form a cycle")
