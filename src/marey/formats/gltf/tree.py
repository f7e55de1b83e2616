"""Which of a file's nodes are loaded, and under which parents."""

from collections.abc import Iterable, Iterator

from marey import limits
from marey.formats.errors import reading
from marey.formats.gltf.document import Document
from marey.formats.gltf.element import Element

Children = dict[Element, list[Element]]


class Tree:
    """The nodes of the default scene, and any outside it that its skins and animations refer to."""

    def __init__(self, document: Document) -> None:
        nodes = document.all("nodes")
        limits.check("nodes", len(nodes), limits.NODES)
        self.children: Children = {
            node: list(dict.fromkeys(document.many("nodes", node, "children"))) for node in nodes
        }
        parents = _parents(self.children)
        tops = [node for node in nodes if node not in parents]
        reached = self._below(tops)
        if len(reached) < len(nodes):
            raise _cycle(next(node for node in nodes if node not in reached), parents)

        self.shown = self._below(_scene_nodes(document) if document.all("scenes") else tops)
        """The nodes whose meshes, cameras and lights are in the scene."""
        self.nodes = dict(self.shown)
        """Those, and the bare nodes outside the scene that it needs, with their ancestors."""
        for needed in _joints_and_targets(document, self.shown):
            above: Element | None = needed
            while above is not None and above not in self.nodes:
                self.nodes[above] = None
                above = parents.get(above)
        self.roots = [node for node in self.nodes if parents.get(node) not in self.nodes]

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


def _scene_nodes(document: Document) -> list[Element]:
    root = document.root
    scene = document.one("scenes", root, "scene") if "scene" in root else document.all("scenes")[0]
    return document.many("nodes", scene, "nodes")


def _joints_and_targets(document: Document, shown: Iterable[Element]) -> Iterator[Element]:
    for skin in dict.fromkeys(document.one("skins", node, "skin") for node in shown if "skin" in node):
        yield from document.many("nodes", skin, "joints")
    for animation in document.all("animations"):
        targets = (channel.child("target") for channel in animation.children("channels"))
        yield from (document.one("nodes", target, "node") for target in targets if "node" in target)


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
