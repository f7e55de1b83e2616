"""Nodes, with what they hold and where they stand."""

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


class Nodes:
    """A file's nodes. One that holds a single primitive, camera or light is that thing; any other is their parent."""

    def __init__(self, document: Document, tree: Tree, materials: Materials) -> None:
        self._document = document
        self._meshes = Meshes(document, materials)
        self.morphing: dict[Element, list[Mesh]] = {}
        """The meshes that follow each node's weights."""
        self.made = {source: self._make(source) if source in tree.shown else Node(source.name) for source in tree.nodes}
        for source, node in self.made.items():
            node.add(*(self.made[child] for child in tree.children[source] if child in self.made))
        self.roots = [self.made[source] for source in tree.roots]
        self._place()
        self._meshes.bind(self.made)

    def _make(self, source: Element) -> Node:
        document = self._document
        instanced = "mesh" in source and any(instancing(source))
        copies = instance_count(document, source) if instanced else int("mesh" in source)
        placements = self._placements(source, copies) if instanced else []
        drawn = [part for _ in range(copies) for part in self._meshes.parts(source)]
        self.morphing[source] = [part for part in drawn if isinstance(part, Mesh) and part.morphs is not None]
        parts = list(drawn)
        if "camera" in source and (camera := read_camera(document, source)) is not None:
            parts.append(camera)
        if light := source.extension("KHR_lights_punctual"):
            parts.append(read_light(document, light))
        if len(parts) == 1 and not instanced:
            node = parts[0]
            node.name = source.name or node.name
        else:
            node = Node(source.name)
            node.add(*parts)
        if instanced and drawn:
            _pose(drawn, *(np.repeat(values, len(drawn) // copies, axis=0) for values in placements))
        if visibility := source.extension("KHR_node_visibility"):
            node.visible = visibility.flag("visible", True)
        return node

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


def _pose(nodes: list[Node], positions: np.ndarray, xyzw: np.ndarray, scales: np.ndarray) -> None:
    if nodes:
        group = NodeGroup(nodes)
        group.positions, group.rotations, group.scales = positions, as_rotations(xyzw), scales
