"""From an FBX file to nodes in metres, with a clip for each take."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from marey import limits
from marey.formats.contents import Contents
from marey.formats.errors import EmptyFile, note, reading, warn
from marey.formats.fbx.deformers import BlendShapes, Clusters
from marey.formats.fbx.document import Document, Object
from marey.formats.fbx.geometry import Polygons
from marey.formats.fbx.materials import Materials
from marey.formats.fbx.takes import Take, takes
from marey.formats.fbx.transforms import SCALING, Hierarchy, Placements
from marey.formats.meshes.materials import adapted
from marey.formats.options import LoadOptions
from marey.maths.arrays import Floats, Ints
from marey.maths.quaternion import Quaternion
from marey.motion.clip import Clip
from marey.motion.skeleton import add_bones, leftward
from marey.motion.track import Track, track_for_each
from marey.scene.geometry.geometry import Geometry
from marey.scene.graph.group import NodeGroup
from marey.scene.graph.node import Node
from marey.scene.mesh import Mesh

MOST_POSES = 50_000_000
"""Of one model at one time, in all of a file's takes together."""
_JOINTS = ("LimbNode", "Limb", "Root")
_CURVED = ("Nurb", "Nurbs", "NurbsSurface", "TrimNurbsSurface", "Patch")
_UNEVEN = 1e-4
"""A scale whose axes differ by less than this share is even: the rest is an exporter's rounding."""


@np.errstate(all="ignore")  # Numbers that are not finite are refused where they matter, with their place.
def read(path: Path, options: LoadOptions) -> Contents:
    document = Document(path)
    hierarchy = _hierarchy(document)
    played = [] if options.as_part else takes(document)
    moves = list(_moves(hierarchy, played))
    rig = _Rig(hierarchy, moves)
    surfaces = _Surfaces(document, rig.nodes)
    motions = [[*rig.tracks(take, move), *surfaces.tracks(take)] for take, move in zip(played, moves, strict=True)]

    up, left, scale = _axes(document.settings)
    top = Node(scale=scale)
    top.add(*rig.roots)
    joints = [node for model, node in rig.nodes.items() if model.subtype in _JOINTS]
    if joints and (seen := leftward(joints)) is not None:
        left = seen
    if not surfaces.meshes and not options.as_part:
        add_bones(joints or list(rig.nodes.values()), motions, options.bone_size)
    clips = [Clip(tracks, name=take.name, fps=take.fps) for take, tracks in zip(played, motions, strict=True) if tracks]
    return Contents([top], clips=clips, up=up, left=left, plain=surfaces.materials.plain)


def _axes(settings: Object) -> tuple[str, Floats, Floats]:
    """The up axis, the way to a character's left, and the scale that gives metres and right-handed axes."""
    axes = np.zeros((3, 3))
    for row, name in enumerate(("CoordAxis", "UpAxis", "FrontAxis")):
        axes[row, int(settings.number(name, row)) % 3] = -1 if settings.number(f"{name}Sign", 1) < 0 else 1
    left, up, _ = axes
    centimetres = settings.number("UnitScaleFactor", 1)
    if centimetres <= 0:
        raise ValueError(f"its UnitScaleFactor must be more than 0, not {centimetres}")
    mirror = 1 - 2 * np.abs(left) * (np.linalg.det(axes) < 0)
    return "-" * int(up.sum() < 0) + "xyz"[np.abs(up).argmax()], left * mirror, mirror * centimetres / 100


def _hierarchy(document: Document) -> Hierarchy:
    everything = document.all("Model")
    if not everything:
        raise EmptyFile("it has no models")
    limits.check("nodes", len(everything), limits.NODES)
    children: dict[Object | None, list[Object]] = {}
    for model in everything:
        above = [each for each, slot in model.outputs if each.kind == "Model" and slot is None]
        children.setdefault(above[-1] if above else None, []).append(model)
    models: list[Object] = []
    parents: list[int] = []
    pending = [(model, -1) for model in reversed(children.get(None, ()))]
    while pending:
        model, parent = pending.pop()
        pending += [(child, len(models)) for child in reversed(children.get(model, ()))]
        models.append(model)
        parents.append(parent)
    if len(models) < len(everything):
        reached = set(models)
        raise ValueError(
            f"the parents of {next(each for each in everything if each not in reached).name!r} form a circle"
        )
    return Hierarchy(models, parents)


def _moves(hierarchy: Hierarchy, played: list[Take]) -> Iterator[Placements | None]:
    """Where each take puts the models that it moves. Pivots and Euler angles have no other form than samples."""
    poses = 0
    for take in played:
        with reading(f"take {take.name!r}"):
            keyed = {model for model, name in take.drivers if name in hierarchy.at_rest}
            rows = hierarchy.affected(keyed, {model for model, name in take.drivers if name == SCALING})
            poses += max(len(rows), len(take.drivers) // 3, 1) * len(take.times)
            limits.check("poses of nodes", poses, MOST_POSES)
            values = {name: rest[rows].repeat(len(take.times), axis=1) for name, rest in hierarchy.at_rest.items()}
            for name, table in values.items():
                for row, samples in zip(rows.tolist(), table, strict=True):
                    take.sample(hierarchy.models[row], name, samples)
            move = hierarchy.place(rows, values) if len(rows) else None
        yield move


class _Rig:
    """A node for each model. One that sheds an uneven scale of its parent's hangs from one more, which undoes it."""

    def __init__(self, hierarchy: Hierarchy, moves: list[Placements | None]) -> None:
        self._list = [Node(model.name or None) for model in hierarchy.models]
        self.nodes = dict(zip(hierarchy.models, self._list, strict=True))
        self._undoers: dict[int, Node] = {}
        for move in filter(None, [hierarchy.rest, *moves]):
            uneven = (np.abs(move.undone / move.undone[..., :1] - 1) > _UNEVEN).any(axis=(1, 2))
            self._undoers |= {row: Node() for row in move.rows[uneven].tolist()}
        self.roots: list[Node] = []
        for row, (node, parent) in enumerate(zip(self._list, hierarchy.parents, strict=True)):
            if row in self._undoers:
                self._undoers[row].add(node)
            (self._list[parent].add if parent >= 0 else self.roots.append)(self._undoers.get(row, node))
        for nodes, channel, values in self._channels(hierarchy.rest):
            setattr(NodeGroup(nodes), f"{channel}s", values[:, 0])

    def tracks(self, take: Take, move: Placements | None) -> Iterator[Track]:
        for nodes, channel, values in self._channels(move) if move else ():
            if channel != "rotation":  # Exporters key everything, and most of it never leaves its place of rest.
                differs = ~np.isclose(values, getattr(NodeGroup(nodes), f"{channel}s")[:, None], 1e-6, 1e-9).all(
                    axis=(1, 2)
                )
                nodes, values = [nodes[index] for index in np.flatnonzero(differs)], values[differs]
            yield from track_for_each(nodes, channel, take.clip_times, values)

    def _channels(self, move: Placements) -> Iterator[tuple[list[Node], str, Any]]:
        nodes = [self._list[row] for row in move.rows.tolist()]
        hangs = np.isin(move.rows, list(self._undoers))
        yield nodes, "position", np.where(hangs[:, None, None], move.position * move.undone, move.position)
        yield nodes, "rotation", move.rotation
        yield nodes, "scale", np.where(hangs[:, None, None], move.scale, move.scale / move.undone)
        if hangs.any():
            yield [self._undoers[row] for row in move.rows[hangs].tolist()], "scale", 1 / move.undone[hangs]


class _Surfaces:
    """The meshes of all models: one for each material. Instances share their geometry."""

    def __init__(self, document: Document, nodes: dict[Object, Node]) -> None:
        self.materials = Materials(document)
        self.meshes: dict[Object, list[Mesh]] = {}
        self._nodes = nodes
        self._sources: dict[Object, tuple[Polygons, Clusters | None, BlendShapes]] = {}
        self._geometries: dict[tuple[Any, ...], tuple[Geometry, Ints]] = {}
        self._morphed: list[tuple[Mesh, BlendShapes]] = []
        for model, node in nodes.items():
            # In version 6 a model is its own geometry.
            source = next(iter(model.sources("Geometry", "Mesh")), model)
            if source.record.all("Vertices"):
                with model.place():
                    self.meshes[model] = list(self._meshes(model, source))
                node.add(*self.meshes[model])
            elif model.subtype in _CURVED:
                warn(None, "its NURBS and patch surfaces are left out; convert them to polygons")
            elif model.subtype in ("Light", "Camera") and not model.name.startswith("Producer "):
                note(None, "its cameras and lights are left out")
            elif model.subtype == "LodGroup":
                for coarser in node.children[1:]:
                    coarser.visible = False
            if source.sources("Deformer", "VertexCacheDeformer"):
                warn(None, "its vertex caches are not played")

    def tracks(self, take: Take) -> Iterator[Track]:
        for mesh, shapes in self._morphed:
            if shapes.are_keyed(take):
                yield Track(mesh, "weights", take.clip_times, shapes.weights(take))
        for model, name in take.drivers:
            if name == "Visibility" and model in self.meshes:
                shown = take.sample(model, name, np.full((len(take.times), 1), model.number(name, 1), float)) > 0
                for mesh in self.meshes[model]:
                    if shown.any() and not mesh.visible:  # A clip can hide it only by its scale.
                        mesh.visible, mesh.scale = True, 0
                    if not (shown.all() and np.any(mesh.scale)):
                        scales = shown * model.vector("GeometricScaling", 1)
                        yield Track(mesh, "scale", take.clip_times, scales, interpolation="step")

    def _meshes(self, model: Object, source: Object) -> Iterator[Mesh]:
        if source not in self._sources:
            polygons = Polygons(source.record)
            skins, count = source.sources("Deformer", "Skin"), len(polygons.positions)
            self._sources[source] = polygons, Clusters(skins[0], count) if skins else None, BlendShapes(source, count)
        polygons, clusters, shapes = self._sources[source]
        materials, textures = (dict(enumerate(model.sources(kind))) for kind in ("Material", "Texture"))
        placement = Node(
            position=model.vector("GeometricTranslation"),
            rotation=Quaternion.from_euler_degrees("xyz", model.vector("GeometricRotation")),
            scale=model.vector("GeometricScaling", 1),
        )
        for slot, texture_slot, triangles in polygons.parts():
            material, uv_set = self.materials.get(materials.get(slot, materials.get(0)), textures.get(texture_slot))
            if (key := (source, slot, texture_slot, uv_set, material.texture is None)) not in self._geometries:
                self._geometries[key] = polygons.geometry(triangles, uv_set, with_colors=material.texture is None)
            geometry, rows = self._geometries[key]
            mesh = Mesh(
                geometry,
                adapted(geometry, material),
                skin=clusters.skin(rows, self._nodes, model, placement.matrix) if clusters else None,
                morphs=shapes.morphs(rows),
                position=placement.position,
                rotation=placement.rotation,
                scale=placement.scale,
            )
            mesh.visible = model.number("Visibility", 1) > 0
            if mesh.morphs:
                mesh.weights = shapes.weights()[0]
                self._morphed.append((mesh, shapes))
            yield mesh
