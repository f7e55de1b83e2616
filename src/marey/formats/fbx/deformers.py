"""A mesh's skin and blend shapes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from marey import limits
from marey.formats.errors import note
from marey.formats.fbx.document import Object
from marey.formats.fbx.syntax import Record
from marey.formats.fbx.takes import Take
from marey.formats.meshes.indexing import first_outside
from marey.formats.meshes.polygons import runs
from marey.maths.arrays import Floats, Ints
from marey.scene.geometry.deformation import Morphs, Skin
from marey.scene.graph.node import Node


class Clusters:
    """A skin: for each joint, the vertices that follow it. Those that follow none stay with the mesh's own model."""

    def __init__(self, skin: Object, vertex_count: int) -> None:
        if skin.record.value("SkinningType") in ("DualQuaternion", "Blend"):
            note(None, "its dual-quaternion skin is blended linearly")
        self._links: list[Object] = []
        binds, members, shares = [], [], []
        for cluster in skin.sources("Deformer", "Cluster"):
            vertices, weights = cluster.record.indices("Indexes"), cluster.record.array("Weights")
            if len(vertices) != len(weights):
                raise ValueError(
                    f"cluster {cluster.name!r} has {len(weights):,} weights for {len(vertices):,} vertices"
                )
            if links := cluster.sources("Model"):
                # The SDK calls Transform the mesh's place in the world, but the file holds it relative to the joint.
                matrix = cluster.record.array("Transform", 16)
                binds.append(matrix[0].reshape(4, 4).T if len(matrix) else np.eye(4))
                used = (weights > 0) & (vertices >= 0) & (vertices < vertex_count)
                self._links.append(links[0])
                members.append(vertices[used])
                shares.append(weights[used])
        self._binds = np.array([*binds, np.eye(4)])
        self._binds[:, 3] = 0, 0, 0, 1

        vertices = np.concatenate([np.zeros(0, int), *members])
        order, counts = np.argsort(vertices, kind="stable"), np.bincount(vertices, minlength=vertex_count)
        shape = vertex_count, counts.max(initial=1)
        limits.check("skin weights", shape[0] * int(shape[1]), limits.VERTICES)
        self._indices, self._weights = np.full(shape, len(self._links), np.int32), np.zeros(shape, np.float32)
        cells = vertices[order], runs(counts)
        self._indices[cells] = np.repeat(np.arange(len(members)), list(map(len, members)))[order]
        self._weights[cells] = np.concatenate([[], *shares])[order]
        self._weights[counts == 0, 0] = 1
        self._has_loose_vertices = not counts.all()

    def skin(self, rows: Ints, nodes: Mapping[Object, Node], model: Object, model_from_mesh: Floats) -> Skin | None:
        """For the vertices at these `rows` of the file's positions."""
        if not self._links:
            return None
        joints = [nodes[link] for link in self._links] + [nodes[model]] * self._has_loose_vertices
        return Skin(joints, self._indices[rows], self._weights[rows], self._binds[: len(joints)] @ model_from_mesh)


class _Channel(NamedTuple):
    """A slider, which is the property `percent` of `owner`. Each of its `shapes` is whole at one of `stops`."""

    name: str
    owner: Object
    percent: str
    shapes: list[Record]
    stops: Floats

    def weights(self, percents: Floats) -> Floats:
        """(times, shapes). It blends the two shapes on either side of it, of which the mesh itself is the one at 0."""
        stops = np.append(self.stops, 0)
        order = np.argsort(stops)
        after = stops[order].searchsorted(percents).clip(1, len(stops) - 1)
        low, high = order[after - 1], order[after]
        share = np.nan_to_num((percents - stops[low]) / (stops[high] - stops[low]), posinf=0, neginf=0)
        weights, times = np.zeros((len(percents), len(stops))), np.arange(len(percents))
        weights[times, low], weights[times, high] = 1 - share, share
        return weights[:, :-1]


class BlendShapes:
    def __init__(self, geometry: Object, vertex_count: int) -> None:
        whole = np.array([100.0])
        names = [(str(shape.values[0]), shape) for shape in geometry.record.all("Shape")]  # as version 6 has them
        self._channels = [_Channel(name, geometry, name, [shape], whole) for name, shape in names]
        masks: dict[Record, Floats] = {}
        for deformer in geometry.sources("Deformer", "BlendShape"):
            for channel in deformer.sources("Deformer", "BlendShapeChannel"):
                if shapes := [each.record for each in channel.sources("Geometry")]:
                    stops = channel.record.array("FullWeights")
                    if len(shapes) == 1 and len(stops) > 1:  # Blender keeps a weight for each vertex there.
                        masks[shapes[0]] = stops[:, None] / 100
                    if len(stops) != len(shapes) or len(shapes) == 1:
                        stops = np.linspace(0, 100, len(shapes) + 1)[1:]
                    self._channels.append(_Channel(channel.name, channel, "DeformPercent", shapes, stops))
        shapes = [shape for channel in self._channels for shape in channel.shapes]
        limits.check("vertices of blend shapes", len(shapes) * vertex_count, limits.VERTICES)
        self._offsets = np.zeros((len(shapes), vertex_count, 3), np.float32)
        for offsets, shape in zip(self._offsets, shapes, strict=True):
            vertices, moves = shape.indices("Indexes"), shape.array("Vertices", 3)
            if len(vertices) != len(moves) or first_outside(vertices, vertex_count) is not None:
                raise ValueError(
                    f"the Indexes of a blend shape do not fit its Vertices and the mesh's {vertex_count:,}"
                )
            offsets[vertices] = moves * masks[shape] if len(masks.get(shape, ())) == len(moves) else moves

    def morphs(self, rows: Ints) -> Morphs | None:
        """For the vertices at these `rows` of the file's positions, unless none of them moves."""
        if not (offsets := self._offsets[:, rows]).any():
            return None
        names = [
            each.name if stop == each.stops[-1] else f"{each.name} at {stop:g}"
            for each in self._channels
            for stop in each.stops
        ]
        return Morphs(offsets, names=names)

    def are_keyed(self, take: Take) -> bool:
        return any((each.owner, each.percent) in take.drivers for each in self._channels)

    def weights(self, take: Take | None = None) -> Floats:
        """(times, shapes) during a take, or one row at rest."""
        columns = []
        for channel in self._channels:
            rest = channel.owner.number(channel.percent, channel.owner.record.value("DeformPercent", 0))
            percents = np.full((len(take.times) if take else 1, 1), rest, float)
            columns.append(
                channel.weights((take.sample(channel.owner, channel.percent, percents) if take else percents)[:, 0])
            )
        return np.hstack(columns)
