"""trimesh's objects, read through their attributes so that marey need not import or depend on trimesh."""

from typing import Any

import numpy as np

from marey.formats.contents import Contents
from marey.formats.meshes.materials import adapted
from marey.formats.options import LoadOptions
from marey.scene.color import to_srgb
from marey.scene.geometry.geometry import Geometry
from marey.scene.graph.node import Node
from marey.scene.material import Material
from marey.scene.mesh import Mesh
from marey.scene.strokes import Lines, Points


def read(source: Any, _options: LoadOptions) -> Contents:
    """A `Scene` with its graph, or one `Trimesh`, `PointCloud` or `Path3D`."""
    if not hasattr(source, "graph"):
        return Contents([_drawable(source)])
    graph = source.graph
    drawables: dict[str, Node] = {}
    nodes = {name: Node(str(name)) for name in graph.transforms.nodes}
    for name, node in nodes.items():
        shown = graph.transforms.node_data[name].get("geometry")
        if shown in source.geometry:
            if shown not in drawables:
                drawables[shown] = _drawable(source.geometry[shown])
            nodes[name] = drawables[shown].copy()
            nodes[name].name = node.name
    for child, parent in graph.transforms.parents.items():
        nodes[child].matrix = graph.transforms.edge_data[parent, child].get("matrix", np.eye(4))
        nodes[parent].add(nodes[child])
    return Contents([nodes[graph.base_frame]] if graph.base_frame in nodes else [])


def _drawable(source: Any) -> Node:
    if hasattr(source, "faces"):
        geometry = Geometry.from_trimesh(source)
        material = _material(getattr(source.visual, "material", None))
        return Mesh(geometry, adapted(geometry, material or Material(double_sided=True)))
    if hasattr(source, "entities"):
        points = np.asarray(source.vertices)
        curves = [np.asarray(each.discrete(points)) for each in source.entities]
        ends = np.concatenate([np.repeat(curve, 2, axis=0)[1:-1] for curve in curves] or [points[:0]])
        return Lines(np.pad(ends, ((0, 0), (0, 3 - ends.shape[1]))), segments=np.arange(len(ends)).reshape(-1, 2))
    if hasattr(source, "vertices"):
        return Points(source.vertices, colors=source.colors if len(source.colors) else None)
    raise ValueError(f"marey takes trimesh's Scene, Trimesh, PointCloud and Path, not its {type(source).__name__}")


def _material(source: Any) -> Material | None:
    if hasattr(source, "baseColorFactor"):
        factor = np.ones(4) if source.baseColorFactor is None else source.baseColorFactor / 255
        return Material(
            color=to_srgb(factor[:3]),  # these are glTF's factors, which are linear
            opacity=1.0 if source.alphaMode == "OPAQUE" else factor[3],
            texture=source.baseColorTexture,
            metallic=source.metallicFactor,
            roughness=source.roughnessFactor,
            emissive=None if source.emissiveFactor is None else to_srgb(source.emissiveFactor),
            metallic_roughness_texture=source.metallicRoughnessTexture,
            normal_texture=source.normalTexture,
            emissive_texture=source.emissiveTexture,
            occlusion_texture=source.occlusionTexture,
            alpha_mode=source.alphaMode and source.alphaMode.lower(),
            alpha_cutoff=0.5 if source.alphaCutoff is None else source.alphaCutoff,
            double_sided=bool(source.doubleSided),
            name=source.name,
        )
    if hasattr(source, "diffuse"):
        color = source.diffuse / 255 if source.image is None else None
        return Material(color=color, texture=source.image, double_sided=True, name=source.name)
    return None
