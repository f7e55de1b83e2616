"""The rigid parts of a scene's objects, as BOP's models: in millimetres, about the centres of their boxes."""

import hashlib
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from marey.batches.objects import Object
from marey.maths.arrays import Floats, unit_vectors
from marey.maths.bulk import moved
from marey.motion.model import Model, model_of
from marey.scene.color import to_linear, to_srgb
from marey.scene.geometry.shape import Shape
from marey.scene.graph.node import Node, rigid_pose
from marey.scene.mesh import Mesh

MILLIMETRES = 1000
_digests: WeakKeyDictionary[Shape, bytes] = WeakKeyDictionary()


class Part(NamedTuple):
    """Meshes that move as one with a node."""

    thing: Object
    node: Node
    meshes: list[Mesh]

    @property
    def name(self) -> str:
        return self.thing.class_name + ("" if self.node is self.thing.node else f"/{self.node.name or 'unnamed'}")

    @property
    def key(self) -> tuple[object, ...]:
        return self.thing.class_name, *(_digest(mesh.shape) for mesh in self.meshes)

    def placements(self) -> Floats:
        """(N, 4, 4): each mesh's matrix in the node's frame, with all the scale."""
        return np.linalg.inv(rigid_pose(self.node)) @ np.array([mesh.world_matrix for mesh in self.meshes])


@dataclass(frozen=True, eq=False)
class RigidModel:
    id: int
    part: Part
    placements: Floats
    centre: Floats
    """In the frame of the part's node."""

    def save(self, path: Path) -> dict[str, Any]:
        """Write an ASCII PLY with normals and colours, and give its entry of models_info.json."""
        tables: list[Floats] = []
        faces = []
        for mesh, matrix in zip(self.part.meshes, self.placements, strict=True):
            used, corners = np.unique(mesh.shape.topology.faces, return_inverse=True)
            points = moved(mesh.shape.positions[used].astype(float), matrix[:3, :3], after=matrix[:3, 3] - self.centre)
            faces.append(
                corners.reshape(-1, 3)[:, :: -1 if np.linalg.det(matrix) < 0 else 1] + sum(len(each) for each in tables)
            )
            tables.append(np.hstack([points * MILLIMETRES, _normals(mesh.shape, matrix)[used], _colors(mesh)[used]]))
        vertices, triangles = np.concatenate(tables), np.concatenate(faces)
        header = ["ply", "format ascii 1.0", f"element vertex {len(vertices)}"]
        header += [f"property float {name}" for name in ("x", "y", "z", "nx", "ny", "nz")]
        header += [f"property uchar {name}" for name in ("red", "green", "blue")]
        header += [f"element face {len(triangles)}", "property list uchar int vertex_indices", "end_header\n"]
        rows = ("%.7g %.7g %.7g %.4f %.4f %.4f %d %d %d\n", vertices), ("3 %d %d %d\n", triangles)
        with path.open("w", newline="\n") as file:
            file.write("\n".join(header))
            for pattern, table in rows:
                for block in np.array_split(table, len(table) // 4096 + 1):
                    file.write(pattern * len(block) % tuple(block.ravel().tolist()))
        points = vertices[:, :3]
        box = {"min": points.min(axis=0).tolist(), "size": np.ptp(points, axis=0).tolist()}
        entries = {f"{name}_{axis}": values["xyz".index(axis)] for name, values in box.items() for axis in "xyz"}
        return {"name": self.part.name, "diameter": diameter(points), **entries}


class RigidModels:
    """One for each different part of the scene as it was built, numbered from 1 in the order of the classes."""

    def __init__(self, built: list[Object], class_ids: dict[str, int]) -> None:
        self.all: list[RigidModel] = []
        self._by_key: dict[tuple[object, ...], list[RigidModel]] = {}
        for thing in sorted(built, key=lambda each: class_ids[each.class_name]):
            if not (parts := parts_of(thing)):
                warnings.warn(f"BOP holds only rigid meshes, so it leaves out {thing.name!r}", stacklevel=1)
            for part in (part for part in parts if not self._match(part)):
                placements = part.placements()
                points = np.concatenate(
                    [
                        moved(mesh.shape.drawn_positions.astype(float), matrix[:3, :3], after=matrix[:3, 3])
                        for mesh, matrix in zip(part.meshes, placements, strict=True)
                    ]
                )
                self.all.append(RigidModel(len(self.all) + 1, part, placements, (points.min(0) + points.max(0)) / 2))
                self._by_key.setdefault(part.key, []).append(self.all[-1])
        if not self.all:
            raise ValueError("BOP holds only rigid meshes, and the scene as it was built has no such object")

    def of(self, part: Part) -> RigidModel:
        if model := self._match(part):
            return model
        raise ValueError(
            f"BOP needs a fixed model of {part.name!r}, but the scene as it was built has none of this shape and size: "
            "put each one in it, hidden if need be, and then only move, show or copy them"
        )

    def _match(self, part: Part) -> RigidModel | None:
        placements = part.placements()
        slack = 1e-6 * abs(placements[:, :3]).max(axis=(1, 2), keepdims=True)
        alike = self._by_key.get(part.key, ())
        return next((model for model in alike if (abs(model.placements - placements) <= slack).all()), None)


def parts_of(thing: Object) -> list[Part]:
    """Each link of a robot, each mesh of an animated model, or else the whole. None of an object that deforms."""
    if any(_plays_vertices(model) for model in set(map(model_of, thing.meshes)) if model):
        return []
    meshes: dict[Node, list[Mesh]] = {}
    for mesh, link in thing.meshes.items():
        if isinstance(mesh, Mesh) and len(mesh.geometry.faces):
            if mesh.deforms:
                return []
            model = model_of(mesh)
            meshes.setdefault(mesh if model and model.clips and not model.joint_names else link, []).append(mesh)
    return [Part(thing, *item) for item in meshes.items()]


def _plays_vertices(model: Model) -> bool:
    return any(channel == "vertices" for clip in model.clips for _, channel in clip.channels)


def diameter(points: Floats) -> float:
    """The greatest distance between two points.

    Cells are halved until each holds one point, and only the pairs of them that may still beat the best are kept.
    """
    centred = (points - (points.min(axis=0) + points.max(axis=0)) / 2).T
    far = centred[:, [_squares(centred).argmax()]]
    best = _squares(centred - far).max()
    centred = centred[:, np.sqrt(_squares(centred)) + np.sqrt(_squares(far)) >= np.sqrt(best) * (1 - 1e-9)]
    cells = centred.take(np.arange(1 << (centred.shape[1] - 1).bit_length()), 1, mode="wrap")[:, None]
    low, high, pairs = cells.min(axis=2), cells.max(axis=2), np.zeros((2, 1), int)
    while pairs.size and (half := cells.shape[2] // 2):
        order = cells[(high - low).argmax(axis=0), np.arange(cells.shape[1])].argpartition(half, axis=1)
        cells = np.take_along_axis(cells, order[None], 2).reshape(3, -1, half)
        pairs = (2 * pairs[..., None] + [[(0, 0, 1, 1)], [(0, 1, 0, 1)]]).reshape(2, -1)
        a, b = pairs = pairs[:, pairs[0] <= pairs[1]]
        low, high, reach = cells.min(axis=2), cells.max(axis=2), _squares(cells).max(axis=1)
        best = max(best, _squares(cells[:, a, 0] - cells[:, b, 0]).max())
        by_boxes = _squares(np.maximum(high[:, a] - low[:, b], high[:, b] - low[:, a]))
        # |p - q|^2 = 2 |p|^2 + 2 |q|^2 - |p + q|^2, which is the far tighter bound on balls and rims.
        least_sum = np.maximum(low[:, a] + low[:, b], -high[:, a] - high[:, b]).clip(0)
        by_reach = 2 * (reach[a] + reach[b]) - _squares(least_sum)
        kept, places = np.unique(pairs[:, np.minimum(by_boxes, by_reach) > best * (1 + 1e-12)], return_inverse=True)
        cells, low, high, pairs = cells[:, kept], low[:, kept], high[:, kept], places.reshape(2, -1)
    return float(np.sqrt(best))


def _squares(vectors: Floats) -> Floats:
    """The squared lengths of (3, ...)."""
    return np.einsum("i...,i...->...", vectors, vectors)


def _digest(shape: Shape) -> bytes:
    if shape not in _digests:
        _digests[shape] = hashlib.sha256(shape.positions.tobytes() + shape.topology.faces.tobytes()).digest()
    return _digests[shape]


def _normals(shape: Shape, matrix: Floats) -> Floats:
    """(V, 3): the mean of the corners at each vertex."""
    corners, count = shape.normals[shape.normal_indices.ravel()], len(shape.positions)
    sums = np.column_stack([np.bincount(shape.topology.faces.ravel(), axis, count) for axis in corners.T])
    return unit_vectors(sums @ np.linalg.pinv(matrix[:3, :3]))


def _colors(mesh: Mesh) -> Floats:
    """(V, 3) sRGB up to 255: the material's colour, times that of each vertex and of its texel."""
    topology, material = mesh.shape.topology, mesh.material.frozen
    linear = np.tile(material.color[:3], (len(mesh.shape.positions), 1))
    if topology.colors is not None:
        linear = linear * topology.colors[:, :3]
    if (texture := material.textures[0]) and texture.uv_set < len(topology.uv_sets):
        pixels, transform = texture.image.pixels, np.reshape(texture.transform, (2, 3))
        uvs, size = topology.uv_sets[texture.uv_set] @ transform[:, :2].T + transform[:, 2], pixels.shape[1::-1]
        x, y = np.minimum(np.where(uvs == 1, 1, uvs % 1) * size, np.subtract(size, 1)).astype(int).T
        linear = linear * to_linear(pixels[y, x, :3] / 255)
    return np.rint(255 * np.clip(to_srgb(linear), 0, 1))
