"""A link's <visual> and <collision> elements as meshes."""

from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from pathlib import Path

import numpy as np

from marey import limits
from marey.formats.errors import EmptyFile, LoadError, reading, warn
from marey.formats.markup import Element
from marey.formats.meshes.images import ImageLoader
from marey.formats.meshes.materials import adapted, unit_colors
from marey.formats.numerals import vector
from marey.formats.options import LoadOptions
from marey.formats.registry import COLLADA, GLTF, STL, URDF, Format, identify
from marey.formats.robots.attributes import number, origin, triple
from marey.formats.robots.packages import Packages
from marey.scene.drawable import Drawable
from marey.scene.geometry import primitives
from marey.scene.geometry.geometry import Geometry
from marey.scene.graph.node import Node
from marey.scene.material import Material
from marey.scene.mesh import Mesh
from marey.scene.upright import UPRIGHT_FROM_FILE, stand_up

_SHAPES = ("box", "cylinder", "sphere", "capsule", "ellipsoid", "mesh")
_UP_IN_RVIZ = {COLLADA: "z", GLTF: "y"}
"""RViz ignores the up axis of a DAE file, but stands a glTF file upright. Other formats have none."""


@dataclass(frozen=True, eq=False)
class MeshFile:
    """A file's `shapes` alone, without its names, cameras and lights."""

    path: Path
    format: Format
    shapes: Node
    plain: Material | None
    up: str
    other_up: str | None
    """What programs other than RViz take its up axis to be, if that differs and the caller has not settled it."""

    def up_given(self, switched: Container["MeshFile"]) -> str:
        return self.other_up if self.other_up and self in switched else self.up

    @cached_property
    def bounds(self) -> np.ndarray:
        return self.shapes.bounds()


class Visuals:
    """Builds a robot's shapes. Those that are alike share their geometry and their material."""

    def __init__(self, path: Path, robot: Element, packages: Packages, mesh_up: str | None) -> None:
        self._packages, self._mesh_up = packages, mesh_up
        self._images = ImageLoader(path, packages.locate)
        self._files: dict[str, MeshFile | None] = {}
        self._node_count = 0
        self._materials: dict[tuple[Element | None, bool], Material] = {}
        self._primitive: Callable[..., Geometry] = cache(lambda make, *sizes: make(*sizes))
        self._link_names = {link.get("name") for link in robot.all("link")}
        # As in urdfdom, a name's first definition holds, even against a visual's own. Those at the top come first.
        described = filter(_describes, robot.all("material") + robot.all("link/visual/material"))
        self._named = {each.get("name"): each for each in reversed(list(described)) if each.get("name")}

    def files(self, visuals: Iterable[Element]) -> Iterator[MeshFile]:
        """The mesh files of some visuals, each of which is read only once."""
        return filter(None, map(self._file, _references(visuals)))

    def formats(self, visuals: Iterable[Element]) -> set[Format]:
        """The formats of those files, without reading them."""
        return {identify(self._packages.locate(reference)) for reference in _references(visuals)}

    def build(self, visual: Element, switched: Container[MeshFile]) -> list[Node]:
        """The node that shows a visual, if it has a shape. The `switched` files take their `other_up`."""
        shape = visual.first("geometry/*")
        if shape is None:
            return []
        material = visual.first("material")
        if material is not None:
            material = self._named.get(material.get("name"), material if _describes(material) else None)
        try:
            with visual.place():
                geometry, scale = self._geometry(shape)
                matrix = origin(visual) * (*scale, 1)
        except LoadError as error:  # ROS carries on too, so such files are published
            warn(None, f"{error}; that shape is left out")
            return []
        if geometry is not None:
            node: Node = Mesh(geometry, self._material(material, double_sided=False))
        elif file := self._file(shape.attribute("filename")):
            node = self._mesh(file, file.up_given(switched), material)
        else:
            return []
        node.matrix = matrix
        if visual.get("name") not in self._link_names:  # `find` must give the link
            node.name = visual.get("name") or None
        return [node]

    def corners(self, visual: Element, switched: Container[MeshFile]) -> np.ndarray:
        """(8, 3) in the link's frame: those of a box round what `build` would give. (0, 3) if it would give nothing."""
        shape = visual.child("geometry/*")
        geometry, scale = self._geometry(shape)
        if geometry is not None:
            bounds = np.asarray(geometry.shape.bounds)
        elif (file := self._file(shape.attribute("filename"))) and file.shapes.triangle_count:
            bounds = file.bounds @ np.transpose(UPRIGHT_FROM_FILE[file.up_given(switched)])
        else:
            return np.empty((0, 3))
        matrix = origin(visual)
        return np.array(list(product(*bounds.T))) * scale @ matrix[:3, :3].T + matrix[:3, 3]

    def _geometry(self, shape: Element) -> tuple[Geometry | None, np.ndarray]:
        """A primitive's geometry, or None for a mesh, and its scale."""
        if shape.tag not in _SHAPES:
            raise ValueError(f"<{shape.tag}> is not one of {', '.join(_SHAPES)}")
        if shape.tag == "mesh":
            if not shape.attribute("filename").strip():
                raise ValueError("the filename of <mesh> is empty")
            return None, _scale(shape)
        if shape.tag == "box":
            size = vector(shape.attribute("size"), 3, "the size of <box>")
            return self._primitive(primitives.box, tuple(np.abs(size))), np.ones(3)
        if shape.tag == "ellipsoid":
            return self._primitive(primitives.sphere, 1.0), np.array([number(shape, axis) for axis in "abc"])
        sizes = (abs(number(shape, name)) for name in (("radius",) if shape.tag == "sphere" else ("radius", "length")))
        return self._primitive(getattr(primitives, shape.tag), *sizes), np.ones(3)

    def _mesh(self, file: MeshFile, up: str, material: Element | None) -> Node:
        """As in RViz, a file's own materials stay, and the robot's covers the other surfaces and all of an STL."""
        self._node_count += sum(1 for _ in file.shapes.walk())
        limits.check("nodes", self._node_count, limits.NODES)
        node = file.shapes.copy()
        for part in node.walk():
            if isinstance(part, Mesh) and part.material is file.plain and material is not None:
                if file.format is STL and part.geometry.colors is not None:
                    part.geometry = Geometry(part.geometry.positions, part.geometry.faces)
                part.material = adapted(part.geometry, self._material(material, file.plain.double_sided))
        if up == "z":
            return node
        holder = Node()
        holder.add(*stand_up([node], up))
        return holder

    def _file(self, reference: str) -> MeshFile | None:
        if reference not in self._files:
            with reading(f"mesh {reference!r}"):
                path = self._packages.locate(reference)
                try:
                    self._files[reference] = self._read(path)
                except EmptyFile:
                    self._files[reference] = None
                    warn(path, "it is empty, so its link is not drawn")
        return self._files[reference]

    def _read(self, path: Path) -> MeshFile:
        kind = identify(path)
        if kind is URDF:
            raise ValueError("a robot cannot be a part of another; join them with <xacro:include>")
        contents = kind.read(path, LoadOptions(as_part=True))
        shapes = Node()
        shapes.add(*contents.nodes)
        for node in list(shapes.walk()):
            node.name = None
            if type(node) is not Node and not isinstance(node, Drawable):
                node.set_parent(None, keep_world=False)
        up, other_up = contents.up, None
        if kind in _UP_IN_RVIZ:
            up = self._mesh_up or _UP_IN_RVIZ[kind]
            if self._mesh_up is None and contents.up != "z":
                other_up = contents.up if up == "z" else "z"
        return MeshFile(path, kind, shapes, contents.plain, up, other_up)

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
                    warn(None, f"{error}; grey is used")
            if (picture := element.first("texture")) is not None and picture.get("filename"):
                texture = self._images.get(picture.attribute("filename"))
        return Material(color=color, texture=texture, double_sided=double_sided, name=element.get("name") or None)


def _references(visuals: Iterable[Element]) -> Iterator[str]:
    shapes = (shape for visual in visuals for shape in visual.all("geometry/*")[:1] if shape.tag == "mesh")
    return (name for shape in shapes if (name := shape.get("filename", "")).strip())


def _describes(material: Element) -> bool:
    return any(each.get("rgba") or each.get("filename") for each in material)


def _scale(mesh: Element) -> np.ndarray:
    """One number stands for all three, however many times it is written."""
    if len(words := set(mesh.get("scale", "").split())) == 1:
        return vector(words.pop(), 1, "the scale of <mesh>").repeat(3)
    return triple(mesh, "scale", (1, 1, 1))
