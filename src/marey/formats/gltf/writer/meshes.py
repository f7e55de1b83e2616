"""Meshes, lines and points as glTF's meshes. Nodes that share all their data share one."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from marey.formats.gltf.writer.document import INDICES, VERTICES, Document, Json
from marey.formats.gltf.writer.materials import Materials
from marey.scene.geometry.buffers import bounds_of
from marey.scene.geometry.deformation import Morphs, Skin
from marey.scene.geometry.shape import Shape
from marey.scene.material import Material
from marey.scene.mesh import Mesh
from marey.scene.strokes import FrozenStroke

_POINTS, _LINES = 0, 1


class Meshes:
    def __init__(self, document: Document) -> None:
        self._document, self._materials = document, Materials(document)
        self._meshes, self._primitives = cache(self._mesh), cache(self._primitive)

    def of(self, mesh: Mesh, frames: Sequence[Shape]) -> int:
        """`frames` of a vertex sequence become morph targets, after the mesh's own."""
        return self._meshes(mesh.material, mesh.geometry.shape, mesh.style == "flat", mesh.skin, mesh.morphs, *frames)

    def of_stroke(self, stroke: FrozenStroke) -> int:
        document, colors = self._document, stroke.colors
        attributes = {"POSITION": stroke.positions} | ({} if colors is None else {"COLOR_0": colors})
        fades = bool(stroke.color[3] < 1 or (colors is not None and colors[:, 3].min() < 1))
        primitive = {
            "attributes": self._accessors(attributes),
            "material": self._materials.of_stroke(stroke.color, fades),
            "mode": _POINTS if stroke.segments is None else _LINES,
        }
        if stroke.segments is not None:
            primitive["indices"] = document.accessor(stroke.segments.ravel(), INDICES, np.uint32)
        return document.add("meshes", {"primitives": [primitive]})

    def _mesh(
        self, material: Material, shape: Shape, flat: bool, skin: Skin | None, morphs: Morphs | None, *frames: Shape
    ) -> int:
        thickness = float(np.ptp(shape.bounds, axis=0).min()) if material.transmission else 0.0
        look = {"material": self._materials.of(material, len(shape.topology.uv_sets), thickness)}
        mesh: Json = {"primitives": [self._primitives(shape, flat, skin, morphs, *frames) | look]}
        if morphs is not None and morphs.names and not frames:
            mesh["extras"] = {"targetNames": morphs.names}
        return self._document.add("meshes", mesh)

    def _primitive(self, shape: Shape, flat: bool, skin: Skin | None, morphs: Morphs | None, *frames: Shape) -> Json:
        # glTF has one index for all of a vertex's attributes, so a vertex on a crease becomes one for each side.
        topology, corners = shape.topology, shape.topology.faces.ravel()
        pairs = corners.astype(np.int64) << 32 | (0 if flat else shape.normal_indices.ravel())
        _, first_corners, indices = np.unique(pairs, return_index=True, return_inverse=True)
        vertices = corners[first_corners]

        def surface(posed: Shape) -> dict[str, np.ndarray]:
            normals = {} if flat else {"NORMAL": _unit(posed.normals[posed.normal_indices.ravel()[first_corners]])}
            return {"POSITION": posed.positions[vertices], **normals}

        def offsets(posed: Shape) -> dict[str, np.ndarray]:
            return {name: values - attributes[name] for name, values in surface(posed).items()}

        attributes = surface(shape) | {f"TEXCOORD_{n}": uvs[vertices] for n, uvs in enumerate(topology.uv_sets)}
        if topology.colors is not None:
            attributes["COLOR_0"] = topology.colors[vertices]
        if shape.tangents is not None and not flat:
            attributes["TANGENT"] = np.column_stack([_unit(shape.tangents[vertices, :3]), shape.tangents[vertices, 3]])
        if skin is not None:
            attributes |= _influences(skin.indices[vertices], skin.weights[vertices])

        targets = []
        for number in range(len(morphs or ())):
            assert morphs is not None
            given = {"POSITION": morphs.positions, "NORMAL": morphs.normals, "TANGENT": morphs.tangents}
            target = {
                name: each[number, vertices] for name, each in given.items() if each is not None and name in attributes
            }
            if shape.vertex_normals is None:  # marey's normals follow the surface, and a viewer's would not.
                moved = shape.positions + morphs.positions[number]
                target = offsets(Shape(topology, moved, bounds_of(moved))) | target
            targets.append(self._accessors(target))
        targets += [self._accessors(offsets(frame)) for frame in frames]
        small = np.uint16 if len(vertices) < 2**16 - 1 else np.uint32
        primitive = {
            "attributes": self._accessors(attributes),
            "indices": self._document.accessor(indices, INDICES, small),
        }
        return primitive | ({"targets": targets} if targets else {})

    def _accessors(self, attributes: dict[str, np.ndarray]) -> dict[str, int]:
        return {
            name: self._document.accessor(values, VERTICES, np.uint16 if name.startswith("JOINTS") else np.float32)
            for name, values in attributes.items()
        }


def _unit(vectors: np.ndarray) -> np.ndarray:
    """A face with no area has no normal, and glTF demands one."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.where(lengths > 1e-12, vectors / np.maximum(lengths, 1e-12), (0, 0, 1))


def _influences(joints: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """Sets of four, the strongest first, with no joint twice, and weights whose float32 sum is exactly 1."""
    weights = weights.astype(float)
    for later in range(1, joints.shape[1]):
        first = (joints[:, :later] == joints[:, later, None]).argmax(axis=1)
        (rows,) = np.nonzero(np.take_along_axis(joints, first[:, None], 1)[:, 0] == joints[:, later])
        weights[rows, first[rows]] += weights[rows, later]
        weights[rows, later] = 0
    order = np.argsort(-weights, axis=1, kind="stable")[:, : np.count_nonzero(weights, axis=1).max()]
    weights = np.rint(np.take_along_axis(weights, order, 1) * 2**23) / 2**23
    weights[:, 0] += 1 - weights.sum(axis=1)
    padding = (0, 0), (0, -order.shape[1] % 4)
    joints, weights = np.pad(np.take_along_axis(joints, order, 1) * (weights > 0), padding), np.pad(weights, padding)
    return {
        f"{name}_{start // 4}": values[:, start : start + 4]
        for start in range(0, joints.shape[1], 4)
        for name, values in (("JOINTS", joints), ("WEIGHTS", weights))
    }
