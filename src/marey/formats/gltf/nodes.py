"""Nodes, with what they hold and where they stand."""

from functools import reduce

import numpy as np

from marey.formats.errors import reading
from marey.formats.gltf.accessors import read_finite
from marey.formats.gltf.cameras import read_camera
from marey.formats.gltf.claims import instance_count, instancing
from marey.formats.gltf.document import Document
from marey.formats.gltf.element import Element
from marey.formats.gltf.lights import read_light
from marey.formats.gltf.materials import Materials
from marey.formats.gltf.meshes import Meshes
from marey.formats.gltf.tree import Tree
from marey.maths.quaternion import Quaternion
from marey.scene.graph.group import NodeGroup
from marey.scene.graph.node import Node
from marey.scene.mesh import Mesh

_IDENTITY = tuple(np.eye(4).ravel().tolist())
_AT_REST = {"translation": (0.0, 0.0, 0.0), "rotation": (0.0, 0.0, 0.0, 1.0), "scale": (1.0, 1.0, 1.0)}
_LEAST_SCALE = 1e-6


class Nodes:
    """A file's nodes. One that holds a single primitive, camera or light is that thing; any other is their parent."""

    def __init__(self, document: Document, tree: Tree, materials: Materials) -> None:
        self._document, self._tree = document, tree
        self._meshes = Meshes(document, materials)
        self._lifted: list[tuple[Node, Element]] = []
        self._above_joints: dict[Element, set[Element]] = {}
        self.morphing: dict[Element, list[Mesh]] = {}
        """The meshes that follow each node's weights."""
        self.made = {source: self._make(source) if source in tree.shown else Node(source.name) for source in tree.nodes}
        for source, node in self.made.items():
            node.add(*(self.made[child] for child in tree.children[source] if child in self.made))
        self.roots = [self.made[source] for source in tree.roots]
        for part, beside in self._lifted:
            if (parent := self.made[beside].parent) is None:
                self.roots.append(part)
            else:
                parent.add(part)
        self._place()
        self._meshes.bind(self.made)

    def _make(self, source: Element) -> Node:
        document = self._document
        instanced = "mesh" in source and any(instancing(source))
        copies = instance_count(document, source) if instanced else int("mesh" in source)
        placements = self._placements(source, copies) if instanced else []
        drawn = [
            part
            for _ in range(copies)
            for part in self._meshes.parts(source, (source, "weights") in self._tree.animated)
        ]
        self.morphing[source] = [part for part in drawn if isinstance(part, Mesh) and part.morphs is not None]
        parts, name = list(drawn), source.name
        if drawn and not instanced and (flattening := self._flattening(source)):
            parts, name = [], name if self._tree.children[source] else None
            self._lift(drawn, source, flattening)
        if "camera" in source and (camera := read_camera(document, source)) is not None:
            parts.append(camera)
        if light := source.extension("KHR_lights_punctual"):
            parts.append(read_light(document, light))
        if len(parts) == 1 and not instanced:
            node = parts[0]
            node.name = name or node.name
        else:
            node = Node(name)
            node.add(*parts)
        if instanced and drawn:
            _pose(drawn, *(np.repeat(values, len(drawn) // copies, axis=0) for values in placements))
        node.visible = _is_visible(source)
        return node

    def _flattening(self, source: Element) -> Element | None:
        """The highest node that may flatten or mirror a skinned mesh, without doing so to its joints.

        glTF ignores the transform of a skinned mesh's node. A `Skin` undoes it, which it cannot do for these.
        """
        if "skin" not in source:
            return None
        tree, skin = self._tree, self._document.one("skins", source, "skin")
        suspects = [node for node in tree.lineage(source) if (node, "scale") in tree.animated or _flattens(node)]
        if suspects and skin not in self._above_joints:
            lineages = (set(tree.lineage(joint)) for joint in self._document.many("nodes", skin, "joints"))
            self._above_joints[skin] = reduce(set.intersection, lineages, set(tree.nodes))
        return next((node for node in reversed(suspects) if node not in self._above_joints[skin]), None)

    def _lift(self, drawn: list[Node], source: Element, beside: Element) -> None:
        """Set a node's mesh aside, to hang beside a node above it. It takes the name if nothing else needs it."""
        holder = drawn[0] if len(drawn) == 1 else Node()
        holder.add(*(part for part in drawn if part is not holder))
        holder.name = None if self._tree.children[source] else source.name
        holder.visible = all(map(_is_visible, self._tree.lineage(source)))
        self._lifted.append((holder, beside))

    def _placements(self, source: Element, count: int) -> list[np.ndarray]:
        """The translations, rotations and scales of a node's instances."""
        document, attributes = self._document, instancing(source)
        return [
            read_finite(document, document.one("accessors", attributes, key.upper()), f"VEC{len(rest)}", count=count)
            if key.upper() in attributes
            else np.tile(rest, (count, 1))
            for key, rest in _AT_REST.items()
        ]

    def _place(self) -> None:
        factored = []
        for source, node in self.made.items():
            columns = source.numbers("matrix", _IDENTITY)
            if columns != _IDENTITY:
                with reading(source.place):
                    node.matrix = np.reshape(columns, (4, 4)).T
            elif "translation" in source or "rotation" in source or "scale" in source:
                factored.append(source)
        factors = (np.array([source.numbers(key, rest) for source in factored]) for key, rest in _AT_REST.items())
        _pose([self.made[source] for source in factored], *factors)


def as_rotations(xyzw: np.ndarray) -> Quaternion:
    """Rotations from (N, 4). Some exporters write four zeros for no turn, and viewers take it so."""
    return Quaternion.from_xyzw(np.where(xyzw.any(axis=1, keepdims=True), xyzw, _AT_REST["rotation"]))


def _is_visible(source: Element) -> bool:
    visibility = source.extension("KHR_node_visibility")
    return visibility is None or visibility.flag("visible", True)


def _flattens(source: Element) -> bool:
    """Whether a node's own transform mirrors, or shrinks some axis to next to nothing."""
    if "matrix" in source and np.linalg.det(np.reshape(source.numbers("matrix", _IDENTITY), (4, 4))) < _LEAST_SCALE**3:
        return True
    return min(source.numbers("scale", _AT_REST["scale"])) < _LEAST_SCALE


def _pose(nodes: list[Node], positions: np.ndarray, xyzw: np.ndarray, scales: np.ndarray) -> None:
    if nodes:
        group = NodeGroup(nodes)
        group.positions, group.rotations, group.scales = positions, as_rotations(xyzw), scales
