"""Meshes: each primitive becomes a `Mesh`, `Lines` or `Points`."""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from marey.formats.errors import reading
from marey.formats.gltf.accessors import read_finite
from marey.formats.gltf.document import Document
from marey.formats.gltf.element import Element
from marey.formats.gltf.materials import Materials
from marey.formats.gltf.textures import texels_at
from marey.formats.gltf.vertices import Vertices
from marey.scene.color import linear_colors, srgb_colors
from marey.scene.geometry.deformation import Morphs, Skin
from marey.scene.geometry.geometry import Geometry
from marey.scene.graph.node import Node
from marey.scene.material import Material
from marey.scene.mesh import Mesh
from marey.scene.strokes import Lines, Points
from marey.scene.texture import Texture


class Meshes:
    """Makes the nodes that draw a file's meshes. Primitives that name the same data share one geometry."""

    def __init__(self, document: Document, materials: Materials) -> None:
        self._document = document
        self._materials = materials
        self._shapes: dict[Hashable, _Primitive] = {}
        self._primitives: dict[Element, list[tuple[_Primitive, Material]]] = {}
        self._skinned: list[tuple[Mesh, _Primitive, Element]] = []

    def parts(self, node: Element, has_animated_weights: bool) -> list[Node]:
        """New nodes that draw the mesh of `node`, one for each primitive."""
        mesh = self._document.one("meshes", node, "mesh")
        if mesh not in self._primitives:
            self._primitives[mesh] = [
                (self._shape(primitive, mesh), self._materials.of(primitive))
                for primitive in drawn_primitives(self._document, mesh)
            ]
        parts: list[Node] = []
        for primitive, material in self._primitives[mesh]:
            weights = (0.0,) * len(primitive.targets)
            weights = weights and node.numbers("weights", mesh.numbers("weights", weights))
            primitive.require_support("skin" in node, has_animated_weights or any(weights))
            if primitive.geometry is None:
                parts.append(primitive.strokes(None if material is self._materials.plain else material))
                continue
            part = Mesh(primitive.geometry, material, morphs=primitive.morphs)
            if primitive.morphs is not None:
                with reading(node.place):
                    part.weights = weights
            if "skin" in node and primitive.influences is not None:
                self._skinned.append((part, primitive, self._document.one("skins", node, "skin")))
            parts.append(part)
        return parts

    def bind(self, nodes: dict[Element, Node]) -> None:
        """Give the skinned parts their skins, now that the joints exist."""
        skeletons: dict[Element, tuple[list[Node], np.ndarray | None]] = {}
        skins: dict[tuple[_Primitive, Element], Skin] = {}
        for part, primitive, skin in self._skinned:
            if skin not in skeletons:
                joints = [nodes[joint] for joint in self._document.many("nodes", skin, "joints")]
                skeletons[skin] = joints, self._inverse_binds(skin, len(joints))
            if (primitive, skin) not in skins:
                skins[primitive, skin] = primitive.skin(skin, *skeletons[skin])
            part.skin = skins[primitive, skin]

    def _shape(self, primitive: Element, mesh: Element) -> "_Primitive":
        key = shape_key(self._document, primitive, mesh)
        if key not in self._shapes:
            self._shapes[key] = _Primitive(self._document, primitive, mesh)
        return self._shapes[key]

    def _inverse_binds(self, skin: Element, count: int) -> np.ndarray | None:
        if "inverseBindMatrices" not in skin:
            return None
        columns = read_finite(self._document, self._document.one("accessors", skin, "inverseBindMatrices"), "MAT4")
        if len(columns) < count:
            raise skin.fault("inverseBindMatrices", f"holds {len(columns):,} matrices for {count:,} joints")
        matrices = columns[:count].reshape(-1, 4, 4).transpose(0, 2, 1)
        matrices[:, 3] = 0, 0, 0, 1
        return matrices


def drawn_primitives(document: Document, mesh: Element) -> list[Element]:
    """The primitives of a mesh, without any that have no positions, which the specification says to skip."""
    primitives = mesh.children("primitives")
    drawn = [primitive for primitive in primitives if "POSITION" in primitive.child("attributes")]
    if len(drawn) < len(primitives):
        document.note("skipped primitives that have no POSITION")
    return drawn


def shape_key(document: Document, primitive: Element, mesh: Element) -> Hashable:
    """What is equal for primitives that differ in nothing but their material."""
    data = primitive.fingerprint("attributes", "indices", "mode", "targets", "extensions")
    return data, _needs_tangents(document, primitive), *_target_names(mesh)


def _needs_tangents(document: Document, primitive: Element) -> bool:
    """They serve only a normal map, and the specification says to ignore them where there are no normals."""
    attributes = primitive.child("attributes")
    if "TANGENT" not in attributes or "NORMAL" not in attributes or "material" not in primitive:
        return False
    return "normalTexture" in document.one("materials", primitive, "material")


class _Primitive:
    """A primitive's data, which the nodes that draw it share."""

    def __init__(self, document: Document, primitive: Element, mesh: Element) -> None:
        self._document, self._place = document, primitive.place
        self._vertices = vertices = Vertices(document, primitive)
        self._positions = vertices.read("POSITION", "VEC3")
        self._colors = self._read_colors() if "COLOR_0" in vertices else None
        self.geometry: Geometry | None = None
        self.morphs: Morphs | None = None
        self.targets = targets = primitive.children("targets")
        if vertices.elements.shape[1] < 3:
            return
        normals = self._mended(vertices.read("NORMAL", "VEC3")) if "NORMAL" in vertices else None
        uv_sets = [self._mended(vertices.read(name, "VEC2")) for name in vertices.sets("TEXCOORD")]
        offsets = self._offsets(targets, "POSITION")
        # A target leaves alone the attributes that it does not name.
        normal_offsets = None if normals is None else self._mended(self._offsets(targets, "NORMAL"))
        tangents = tangent_offsets = None
        if _needs_tangents(document, primitive):
            tangents = self._mended(vertices.read("TANGENT", "VEC4"))
            if any("TANGENT" in target for target in targets):
                tangent_offsets = self._mended(self._offsets(targets, "TANGENT"))
        with reading(self._place):
            self.geometry = Geometry(
                self._positions,
                vertices.elements,
                normals=normals,
                tangents=tangents,
                uvs=next(iter(uv_sets), None),
                extra_uvs=uv_sets[1:],
                colors=self._colors,
                crease_angle=0,  # A primitive without normals is faceted.
            )
            if targets:
                names = _target_names(mesh)
                self.morphs = Morphs(
                    offsets,
                    normal_offsets,
                    tangents=tangent_offsets,
                    names=names if len(set(names)) == len(targets) else (),
                )

    def require_support(self, is_skinned: bool, is_morphed: bool) -> None:
        """Refuse a deformation that takes effect and that marey would not show."""
        morphed = {name for target in self.targets for name in target} if is_morphed else set()
        if self.geometry is None and ("POSITION" in morphed or (is_skinned and "JOINTS_0" in self._vertices)):
            raise ValueError(
                f"{self._place} is lines or points, which marey cannot skin or morph; "
                "export the model without loose edges and points"
            )
        if names := sorted(name for name in morphed if name == "COLOR_0" or name.startswith("TEXCOORD_")):
            raise ValueError(f"{self._place} morphs {', '.join(names)}, which marey cannot; export it without")

    def strokes(self, material: Material | None) -> Node:
        """Lines and points are not lit, so they show the sum of their material's base colour and its emission.

        Without a material they keep their own default, since glTF's white is lost against a pale background.
        """
        positions, elements, color, colors = self._positions, self._vertices.elements, None, self._colors
        channels = 4 if material is not None and material.alpha_mode == "blend" else 3
        if material is not None:
            linear = material.frozen
            shown = linear.color if material.unlit else np.add(linear.color, linear.emissive)
            color = srgb_colors(np.array([[*shown, linear.opacity]]))[0, :channels]
            colors = self._textured_colors(material.texture)
            if material.alpha_mode == "mask":
                alphas = linear.opacity * (np.ones(len(positions)) if colors is None else colors[:, 3])
                elements = elements[alphas[elements].mean(axis=1) >= material.alpha_cutoff]
                if elements.shape[1] == 1:
                    positions, colors = positions[elements[:, 0]], None if colors is None else colors[elements[:, 0]]
        colors = None if colors is None else colors[:, :channels]
        with reading(self._place):
            if elements.shape[1] == 1:
                return Points(positions, color=color, colors=colors)
            return Lines(positions, elements, color=color, colors=colors)

    @cached_property
    def influences(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Each vertex's joints and their weights, (V, 4 sets)."""
        vertices = self._vertices
        names = vertices.sets("JOINTS")
        if not names:
            return None
        joints = np.hstack([vertices.read(name, "VEC4") for name in names])
        weights = np.hstack(
            [vertices.read(name.replace("JOINTS", "WEIGHTS"), "VEC4", fractions=True) for name in names]
        )
        joints[weights == 0] = 0  # Exporters leave anything in the places that they do not use.
        return joints, weights

    def skin(self, skin: Element, joints: Sequence[Node], inverse_binds: np.ndarray | None) -> Skin:
        assert self.influences is not None
        with reading(f"{self._place} with {skin.place}"):
            self._document.reserve(2 * self.influences[0].nbytes + 128 * len(joints))
            return Skin(joints, *self.influences, inverse_binds)

    def _textured_colors(self, texture: Texture | None) -> np.ndarray | None:
        """The vertices' own colours, times the texture's at each."""
        if texture is None or (uvs := f"TEXCOORD_{texture.uv_set}") not in self._vertices:
            return self._colors
        texels = texels_at(texture, self._mended(self._vertices.read(uvs, "VEC2")))
        if self._colors is None:
            return texels
        return srgb_colors(linear_colors(self._colors, len(texels)) * linear_colors(texels, len(texels)))

    def _read_colors(self) -> np.ndarray:
        given = self._mended(self._vertices.read("COLOR_0", "VEC3", "VEC4", fractions=True))
        linear = np.ones((len(given), 4), np.float32)
        linear[:, : given.shape[1]] = given.clip(0, 1)
        return srgb_colors(linear)

    def _offsets(self, targets: list[Element], name: str) -> np.ndarray:
        offsets = np.zeros((len(targets), len(self._positions), 3), np.float32)
        for offset, target in zip(offsets, targets, strict=True):
            if name in target:
                offset[:] = self._vertices.read_offsets(target, name)
        return offsets

    def _mended(self, values: np.ndarray) -> np.ndarray:
        """Exporters write NaN where a face has no area. It becomes zero, which for a normal means the surface's."""
        if np.isfinite(values).all():
            return values
        self._document.note("some normals, tangents, texture coordinates or colours are not finite, and were replaced")
        return np.where(np.isfinite(values).all(axis=-1, keepdims=True), values, 0)


def _target_names(mesh: Element) -> list[str]:
    """The names of a mesh's morph targets, from where exporters agree to put them. `extras` may hold anything."""
    try:
        return mesh.child("extras").texts("targetNames")
    except ValueError:
        return []
