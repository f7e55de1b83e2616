"""A link's <visual> and <collision> elements as meshes."""

from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from marey import limits
from marey.formats.errors import holding_warnings, reading, warn
from marey.formats.markup import Element
from marey.formats.meshes.paint import dress, unit_colors
from marey.formats.meshes.pictures import Pictures
from marey.formats.numerals import vector
from marey.formats.options import LoadOptions
from marey.formats.registry import COLLADA, GLTF, URDF, identify
from marey.formats.robots.packages import Packages
from marey.formats.robots.values import number, origin, triple
from marey.scene.drawable import Drawable
from marey.scene.geometry import primitives
from marey.scene.geometry.geometry import Geometry
from marey.scene.graph.node import Node
from marey.scene.material import Material
from marey.scene.mesh import Mesh
from marey.scene.upright import YUp

_SHAPES = ("box", "cylinder", "sphere", "capsule", "ellipsoid", "mesh")
_UP_IN_RVIZ = {COLLADA: "z", GLTF: "y"}
"""RViz ignores the up axis of a DAE file, but stands a glTF file upright. Other formats have none."""
_LINKS_COMPARED = 4


class Visuals:
    """Builds a robot's shapes. Those that are alike share their geometry and their material."""

    def __init__(self, path: Path, robot: Element, packages: Packages, mesh_up: str | None) -> None:
        self._path, self._packages, self._mesh_up = path, packages, mesh_up
        self._pictures = Pictures(path, packages.locate)
        self._files: dict[str, tuple[Node, Material | None]] = {}
        self._node_count = 0
        self._materials: dict[tuple[Element | None, bool], Material] = {}
        self._primitive: Callable[..., Geometry] = cache(lambda make, *sizes: make(*sizes))
        # A name may be defined at the top or in any visual, before or after its use. The first at the top wins.
        described = filter(_describes, robot.all("material") + robot.all("link/visual/material"))
        self._named = {each.get("name"): each for each in reversed(list(described)) if each.get("name")}

    def build(self, visual: Element, link_names: Container[str]) -> list[Node]:
        """The node that shows a visual, if it has a shape."""
        shape = visual.first("geometry/*")
        if shape is None:
            return []
        if shape.tag not in _SHAPES:
            warn(self._path, f"the shape <{shape.tag}> is not one of {', '.join(_SHAPES)}, and is left out")
            return []
        material = visual.first("material")
        if material is not None and not _describes(material):
            material = self._named.get(material.get("name"))
        if shape.tag == "mesh":
            node, scale = self._mesh(shape.attribute("filename"), material), _scale(shape)
        else:
            geometry, scale = self._geometry(shape)
            node = Mesh(geometry, self._material(material, double_sided=False))
        node.matrix = origin(visual) * (*scale, 1)
        if visual.get("name") not in link_names:  # `find` must give the link
            node.name = visual.get("name") or None
        return [node]

    def _geometry(self, shape: Element) -> tuple[Geometry, np.ndarray]:
        if shape.tag == "box":
            size = vector(shape.attribute("size"), 3, "the size of <box>")
            return self._primitive(primitives.box, tuple(np.abs(size))), np.ones(3)
        if shape.tag == "ellipsoid":
            return self._primitive(primitives.sphere, 1.0), np.array([number(shape, axis) for axis in "abc"])
        sizes = (abs(number(shape, name)) for name in (("radius",) if shape.tag == "sphere" else ("radius", "length")))
        return self._primitive(getattr(primitives, shape.tag), *sizes), np.ones(3)

    def _mesh(self, reference: str, material: Element | None) -> Node:
        """As in RViz, a file's own materials stay, and the robot's covers the surfaces that have none."""
        if reference not in self._files:
            with reading(f"mesh {reference!r}"):
                self._files[reference] = self._read(self._packages.locate(reference))
        original, plain = self._files[reference]
        self._node_count += sum(1 for _ in original.walk())
        limits.check("nodes", self._node_count, limits.NODES)
        node = original.copy()
        for part in node.walk():
            if isinstance(part, Mesh) and part.material is plain and material is not None:
                part.material = dress(part.geometry, self._material(material, plain.double_sided))
        return node

    def _read(self, path: Path) -> tuple[Node, Material | None]:
        """The file's shapes alone, without its names, cameras and lights."""
        kind = identify(path)
        if kind is URDF:
            raise ValueError("a robot cannot be a part of another; join them with <xacro:include>")
        contents = kind.read(path, LoadOptions())
        top = Node()
        usual = _UP_IN_RVIZ.get(kind)
        top.add(*contents.upright(usual and (self._mesh_up or usual)))
        for node in list(top.walk()):
            node.name = None
            if type(node) not in (Node, YUp) and not isinstance(node, Drawable):
                node.set_parent(None, keep_world=False)
        return top, contents.plain

    def _material(self, element: Element | None, double_sided: bool) -> Material:
        if (element, double_sided) not in self._materials:
            material = Material(double_sided=double_sided) if element is None else self._convert(element, double_sided)
            self._materials[element, double_sided] = material
        return self._materials[element, double_sided]

    def _convert(self, element: Element, double_sided: bool) -> Material:
        color = texture = None
        with element.place():
            if (given := element.first("color[@rgba]")) is not None:
                rgba = given.attribute("rgba")
                try:
                    color = unit_colors(vector(rgba, 3 if len(rgba.split()) == 3 else 4, "the rgba of <color>"))
                except ValueError as error:  # ROS carries on too, so such files are published
                    warn(self._path, f"{error}; grey is used")
            if (picture := element.first("texture")) is not None and picture.get("filename"):
                texture = self._pictures.get(picture.attribute("filename"))
        return Material(color=color, texture=texture, double_sided=double_sided, name=element.get("name") or None)


def look_turned(links: Iterable[Element], as_usual: Visuals, unturned: Visuals) -> bool:
    """Whether collision shapes show that a robot's glTF visuals were saved Z-up, as those for SAPIEN are."""

    def box(visuals: Visuals, link: Element, tag: str) -> np.ndarray:
        holder = Node()
        holder.add(*(node for shape in link.all(tag) for node in visuals.build(shape, ())))
        return holder.bounds()

    def has_gltf(link: Element) -> bool:
        suffixes = (Path(mesh.get("filename", "")).suffix.lower() for mesh in link.all("visual/geometry/mesh"))
        return link.first("collision") is not None and any(each in GLTF.suffixes for each in suffixes)

    with holding_warnings(), suppress(ValueError):  # nobody asked for the collision shapes, so they may be missing
        for link in islice(filter(has_gltf, links), _LINKS_COMPARED):
            solid = box(unturned, link, "collision")
            usual, other = (np.abs(box(each, link, "visual") - solid).max() for each in (as_usual, unturned))
            if abs(usual - other) > max(0.2 * np.ptp(solid, axis=0).max(), 2 * min(usual, other)):
                return bool(other < usual)
    return False


def _describes(material: Element) -> bool:
    return any(each.get("rgba") or each.get("filename") for each in material)


def _scale(mesh: Element) -> np.ndarray:
    if len(mesh.get("scale", "").split()) == 1:
        return np.full(3, number(mesh, "scale"))
    return triple(mesh, "scale", (1, 1, 1))
