"""A COLLADA file's visual scene as nodes, in metres."""

import math
from collections import defaultdict
from functools import cache, partial
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import numpy as np

from marey import limits
from marey.formats.collada import transforms
from marey.formats.collada.animations import Instance, clips
from marey.formats.collada.controllers import Controlled
from marey.formats.collada.document import Document
from marey.formats.collada.geometry import LINES, SURFACES, Primitive, Sources, Surface
from marey.formats.collada.materials import BoundMaterial, Materials, says_double_sided
from marey.formats.collada.transforms import Coordinates
from marey.formats.contents import Contents
from marey.formats.errors import EmptyFile, note, warn
from marey.formats.markup import Element
from marey.formats.meshes.materials import adapted
from marey.formats.numerals import vector
from marey.formats.options import LoadOptions
from marey.scene.cameras.camera import Camera
from marey.scene.graph.node import Node
from marey.scene.material import Material
from marey.scene.mesh import Mesh

_INSTANCES = ("instance_geometry", "instance_controller")


@np.errstate(all="ignore")  # Numbers that are not finite are refused where they matter, with their place.
def read(path: Path, options: LoadOptions) -> Contents:
    document = Document(path)
    coordinates = Coordinates().within(document.root)
    builder = _Builder(document, options.as_part)
    top = builder.build(_scene(document), coordinates)
    if options.as_part:
        return Contents([top], up=coordinates.up, plain=builder.plain)
    if any(element.first("instance_light") is not None for element in builder.instances):
        note(path, "its lights are left out, since COLLADA gives them no unit; the default ones are used")
    return Contents([top], clips=clips(document, builder.instances), up=coordinates.up, plain=builder.plain)


def _scene(document: Document) -> Element:
    scenes, chosen = document.root.all(".//visual_scene"), document.root.first("scene/instance_visual_scene")
    if not scenes:
        raise EmptyFile("it has no <visual_scene>")
    if chosen is None or len(scenes) == 1:
        return scenes[0]
    return document.require("visual_scene", chosen.attribute("url"))


class _Builder:
    def __init__(self, document: Document, as_part: bool) -> None:
        self.plain = Material()
        self._top = Node()
        self._joints: dict[Element, dict[str | None, Node]] = {}
        self.instances: dict[Element, list[Instance]] = defaultdict(list)
        self._document, self._materials, self._as_part = document, Materials(document), as_part
        self._surfaces: dict[tuple[Element, str | None, bool, bool], Surface | None] = {}
        self._sources = cache(partial(Sources, document))
        # Lines beside surfaces are the outlines that SketchUp and Blender leave, which no robot viewer draws.
        has_surfaces = any(each.tag in SURFACES for each in document.root.all(".//geometry/mesh/*"))
        self._drawn = SURFACES if as_part and has_surfaces else SURFACES + LINES

    def build(self, scene: Element, coordinates: Coordinates) -> Node:
        children = self._graph(scene)
        pending = [(scene, self._top, coordinates)]
        shown = []
        while pending:
            element, node, outer = pending.pop()
            with element.place():
                inner = outer.within(*self._document.scopes(element))
                conversion = outer.matrix_from(inner)
                node.matrix = conversion @ transforms.product(transforms.steps(element))
                if element.findtext("extra/technique/visibility", "").strip() in ("0", "false"):
                    node.visible = False
            self.instances[element].append(Instance(node, conversion))
            shown += [(each, node, inner) for each in element.all() if each.tag in (*_INSTANCES, "instance_camera")]
            below = [Node(child.get("name") or child.get("id")) for child in children[element]]
            node.add(*below)
            pending += [(*pair, inner) for pair in zip(children[element], below, strict=True)]
        for instance, node, inner in shown:  # last, since a skin's joints may come after it
            if instance.tag in _INSTANCES:
                node.add(*self._instantiate(instance, inner))
            elif not self._as_part:
                node.add(*self._cameras(instance, coordinates.metres))
        self._top.matrix = np.diag([*[coordinates.metres] * 3, 1]) @ self._top.matrix
        return self._top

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

    def _instantiate(self, instance: Element, coordinates: Coordinates) -> list[Node]:
        with instance.place():
            controlled = Controlled(self._document, instance)
            geometry = controlled.geometry
            matrix = coordinates.matrix_from(coordinates.within(*self._document.scopes(geometry)))
            matrix = controlled.bind_shape @ matrix
        bindings = {each.get("symbol"): each for each in instance.all("bind_material/technique_common/*")}
        mesh = geometry.first("mesh")
        if mesh is None:
            warn(self._document.path, f"geometry {geometry.get('id')!r} is not a mesh, and is left out")
            return []
        sources, double_sided = self._sources(mesh), says_double_sided(geometry)
        primitives = [each for each in mesh.all() if each.tag in self._drawn]
        whole = sum(each.tag in SURFACES for each in primitives) == 1
        nodes: list[Node] = []
        for element in primitives:
            with element.place():
                bound, uv_set = self._material(element, bindings, double_sided)
                material = bound and bound.material
                if element.tag in LINES:
                    if (lines := Primitive(element, sources).lines()) is not None:
                        lines.color = None if material is None else material.color
                        nodes.append(lines)
                elif surface := self._surface(element, sources, uv_set, material, whole):
                    self.plain.double_sided |= double_sided and material is None
                    morphs, weights = controlled.morphs(surface.rows)
                    skin = controlled.bound(surface.rows, partial(self._joint, instance), self._top)
                    material = adapted(surface.geometry, material or self.plain)
                    nodes.append(Mesh(surface.geometry, material, skin=skin, morphs=morphs, weights=weights))
        for node in nodes:
            node.matrix = matrix
        return nodes

    def _material(
        self, primitive: Element, bindings: dict[str | None, Element], double_sided: bool
    ) -> tuple[BoundMaterial | None, str | None]:
        """A primitive's material, and the set of texture coordinates that is bound to it."""
        symbol = primitive.get("material")
        binding = next(iter(bindings.values())) if len(bindings) == 1 and symbol else bindings.get(symbol)
        bound = self._materials.get((symbol if binding is None else binding.get("target")) or "", double_sided)
        sets = {} if binding is None else {each.get("semantic"): each.get("input_set") for each in binding.all()}
        return bound, None if bound is None else sets.get(bound.texcoord)

    def _surface(
        self, primitive: Element, sources: Sources, uv_set: str | None, material: Material | None, whole: bool
    ) -> Surface | None:
        key = (primitive, uv_set, material is None, material is None or material.texture is None)
        if key not in self._surfaces:
            self._surfaces[key] = Primitive(primitive, sources).geometry(uv_set, material, whole=whole)
        return self._surfaces[key]

    def _joint(self, instance: Element, name: str) -> Node:
        """A skin names its joints by their `sid` below its <skeleton>. Exporters also use ids and names."""
        if instance not in self._joints:
            roots = [self._document.find("node", each.text) for each in instance.all("skeleton")]
            below = [each for root in roots if root is not None for each in (root, *root.all(".//node"))]
            known = self._joints[instance] = {}
            for elements in (below, self.instances):
                for key in ("sid", "id", "name"):
                    for element in elements:
                        if element in self.instances:
                            known.setdefault(element.get(key), self.instances[element][0].node)
        if name not in self._joints[instance]:
            raise ValueError(f"the scene has no joint {name!r}")
        return self._joints[instance][name]

    def _cameras(self, instance: Element, metres: float) -> list[Camera]:
        """The camera, if it can take a picture. It has no clipping planes, since exporters leave any numbers there."""
        source = self._document.find("camera", instance.get("url"))
        lens = None if source is None else source.first("optics/technique_common/*")
        if source is None or lens is None:
            return []
        try:
            given = {each.tag: vector(each.text, 1, f"<{each.tag}>")[0] for each in lens if each.tag[0] != "z"}
            aspect = given.get("aspect_ratio") or 1
            if lens.tag == "orthographic":
                camera = Camera.orthographic(2 * metres * (given.get("ymag") or given.get("xmag", 0) / aspect))
            else:
                across = math.tan(math.radians(given.get("xfov", 0)) / 2)
                camera = Camera.perspective(math.radians(given.get("yfov", 0)) or 2 * math.atan(across / aspect))
        except ValueError as error:
            note(self._document.path, f"camera {source.get('id')!r} is left out: {error}")
            return []
        camera.name = source.get("id")
        return [camera]
