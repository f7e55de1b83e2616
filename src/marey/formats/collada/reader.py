"""A COLLADA file's visual scene as nodes, in metres."""

import math
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import numpy as np

from marey import limits
from marey.formats.collada.document import Document
from marey.formats.collada.geometry import LINES, SURFACES, Primitive, Sources
from marey.formats.collada.materials import Materials, says_double_sided
from marey.formats.contents import Contents
from marey.formats.errors import warn
from marey.formats.markup import Element
from marey.formats.meshes.paint import dress
from marey.formats.numerals import vector
from marey.formats.options import LoadOptions
from marey.maths.quaternion import Quaternion
from marey.scene.geometry.geometry import Geometry
from marey.scene.graph.node import Node
from marey.scene.material import Material
from marey.scene.mesh import Mesh

_UP_AXES = {"X_UP": "x", "Y_UP": "y", "Z_UP": "z"}
_INSTANCES = ("instance_geometry", "instance_controller")


def read(path: Path, _options: LoadOptions) -> Contents:
    document = Document(path)
    root = document.root
    unit = root.first("asset/unit")
    metres = 1.0 if unit is None else vector(unit.get("meter", "1"), 1, "the meter of <unit>")[0]
    if metres <= 0:
        raise ValueError(f"the meter of <unit> must be positive, not {metres:g}")
    if root.first("library_animations//channel") is not None:
        warn(path, "its animation is left out; export it as glTF to keep that")
    builder = _Builder(document)
    top = builder.build(_scene(document))
    top.scale = metres
    up = _UP_AXES.get(root.findtext("asset/up_axis", "").strip().upper(), "y")
    return Contents([top], up=up, plain=builder.plain)


def _scene(document: Document) -> Element:
    scenes, chosen = document.root.all(".//visual_scene"), document.root.first("scene/instance_visual_scene")
    if not scenes:
        raise ValueError("it has no <visual_scene>")
    if chosen is None or len(scenes) == 1:
        return scenes[0]
    return document.require("visual_scene", chosen.attribute("url"))


class _Builder:
    def __init__(self, document: Document) -> None:
        self.plain = Material()
        self._document, self._materials = document, Materials(document)
        self._geometries: dict[tuple[Element, str | None, bool], Geometry | None] = {}
        self._sources: dict[Element, Sources] = {}
        # Lines beside surfaces are the outlines that SketchUp and Blender leave, which no robot viewer draws.
        self._has_surfaces = any(each.tag in SURFACES for each in document.root.all(".//geometry/mesh/*"))

    def build(self, scene: Element) -> Node:
        children = self._graph(scene)
        top = Node()
        pending = [(scene, top)]
        while pending:
            element, node = pending.pop()
            with element.place():
                node.matrix = _local_matrix(element)
            for instance in element.all():
                if instance.tag in _INSTANCES:
                    node.add(*self._instantiate(instance))
            below = [Node(child.get("name") or child.get("id")) for child in children[element]]
            node.add(*below)
            pending += zip(children[element], below, strict=True)
        return top

    def _graph(self, scene: Element) -> dict[Element, list[Element]]:
        """Each node's children, once it is known that instances neither form a cycle nor multiply past the limit."""
        children: dict[Element, list[Element]] = {}
        pending = [scene]
        while pending:
            element = pending.pop()
            if element not in children:
                with element.place():
                    urls = [each.attribute("url") for each in element.all("instance_node")]
                    children[element] = element.all("node") + [self._document.require("node", url) for url in urls]
                pending += children[element]
        counts: dict[Element, int] = {}
        try:
            for element in TopologicalSorter(children).static_order():
                counts[element] = len(element) + sum(counts[child] for child in children[element])
                limits.check("nodes", counts[element], limits.NODES)
        except CycleError as error:
            with error.args[1][0].place():
                raise ValueError("it contains an instance of itself") from None
        return children

    def _instantiate(self, instance: Element) -> list[Node]:
        with instance.place():
            geometry, bind_shape = self._resolve(instance)
        bindings = {each.get("symbol"): each for each in instance.all("bind_material/technique_common/*")}
        mesh = geometry.first("mesh")
        if mesh is None:
            warn(self._document.path, f"geometry {geometry.get('id')!r} is not a mesh, and is left out")
            return []
        if mesh not in self._sources:
            self._sources[mesh] = Sources(self._document, mesh)
        sources, double_sided = self._sources[mesh], says_double_sided(geometry)
        primitives = [each for each in mesh.all() if each.tag in (SURFACES if self._has_surfaces else LINES)]
        nodes: list[Node] = []
        node: Node | None
        for element in primitives:
            with element.place():
                if self._has_surfaces:
                    node = self._mesh(element, sources, bindings, double_sided, len(primitives) == 1)
                else:
                    node = Primitive(element, sources).lines()
            if node is not None:
                node.matrix = bind_shape
                nodes.append(node)
        return nodes

    def _resolve(self, instance: Element) -> tuple[Element, np.ndarray]:
        """The <geometry> that is shown, and its matrix. A skin stands in its bind pose, and a morph as its base."""
        url, matrix = instance.attribute("url"), np.eye(4)
        passed = set()
        while instance.tag == "instance_controller" and url not in passed:  # a geometry may have its controller's id
            controller = self._document.find("controller", url)
            if controller is None:
                break
            passed.add(url)
            if (bind_shape := controller.first("skin/bind_shape_matrix")) is not None:
                matrix = matrix @ _transform("matrix", bind_shape.text)
            url = controller.child("*[@source]").attribute("source")
        return self._document.require("geometry", url), matrix

    def _mesh(
        self, element: Element, sources: Sources, bindings: dict[str | None, Element], double_sided: bool, whole: bool
    ) -> Mesh | None:
        symbol = element.get("material")
        binding = next(iter(bindings.values())) if len(bindings) == 1 and symbol else bindings.get(symbol)
        look = self._materials.get((symbol if binding is None else binding.get("target")) or "", double_sided)
        sets = {} if binding is None else {each.get("semantic"): each.get("input_set") for each in binding.all()}
        uv_set = None if look is None else sets.get(look.texcoord)
        textured = look is not None and look.material.texture is not None
        key = (element, uv_set, textured)
        if key not in self._geometries:
            self._geometries[key] = Primitive(element, sources).geometry(uv_set, colors=not textured, whole=whole)
        geometry = self._geometries[key]
        return None if geometry is None else Mesh(geometry, dress(geometry, look.material if look else self.plain))


def _local_matrix(node: Element) -> np.ndarray:
    matrix = np.eye(4)
    for step in node:
        if step.tag in ("matrix", "translate", "scale", "rotate", "lookat", "skew"):
            matrix = matrix @ _transform(step.tag, step.text)
    return matrix


def _transform(kind: str, text: str | None) -> np.ndarray:
    values = vector(text, {"matrix": 16, "rotate": 4, "lookat": 9, "skew": 7}.get(kind, 3), f"<{kind}>")
    matrix = np.eye(4)
    if kind == "matrix":
        matrix[:3] = values[:12].reshape(3, 4)
    elif kind == "translate":
        matrix[:3, 3] = values
    elif kind == "scale":
        matrix[:3, :3] = np.diag(values)
    elif kind == "rotate" and values[:3].any():
        matrix[:3, :3] = Quaternion.from_axis_angle(values[:3], math.radians(values[3])).as_matrix()
    elif kind == "lookat":
        eye, target, up = values.reshape(3, 3)
        right = np.cross(up, eye - target)
        axes = np.column_stack([right, np.cross(eye - target, right), eye - target])
        if right.any():
            matrix[:3] = np.column_stack([axes / np.linalg.norm(axes, axis=0), eye])
    elif kind == "skew" and values[0]:
        raise ValueError("<skew> is not supported; export with the transforms baked into matrices")
    return matrix
