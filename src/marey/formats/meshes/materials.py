"""Colours and materials as exporters mean them, which is not always as they write them."""

from collections.abc import Iterable

import numpy as np

from marey.formats.errors import note
from marey.scene.color import WHITE
from marey.scene.geometry.geometry import Geometry
from marey.scene.graph.node import Node
from marey.scene.material import Material
from marey.scene.mesh import Mesh

_PLAIN = 0.1
"""The most that the channels of a plain picture vary."""
_FACTORS: dict[str, dict[str, int | None]] = {
    "texture": {"color": None},
    "metallic_roughness_texture": {"metallic": 2, "roughness": 1},
    "emissive_texture": {"emissive": None},
    "specular_texture": {"specular": 3},
    "specular_color_texture": {"specular_color": None},
    "sheen_texture": {"sheen": None},
    "sheen_roughness_texture": {"sheen_roughness": 3},
    "clearcoat_texture": {"clearcoat": 0},
    "clearcoat_roughness_texture": {"clearcoat_roughness": 1},
    "transmission_texture": {"transmission": 0},
}
"""What each texture multiplies, and by which channel: None for its colour."""


def unit_colors(values: np.ndarray) -> np.ndarray:
    """Colours from 0 to 1, whether the file's numbers run to 1 or to 255."""
    values = np.where(np.isfinite(values), values, 0).astype(np.float64)
    if values[..., :3].max(initial=0) > 2:
        values[..., :3] /= 255
    if values[..., 3:].max(initial=0) > 2:
        values[..., 3:] /= 255
    return values.clip(0, 1)


def visible_opacity(opacity: float, others: Iterable[float]) -> float:
    """Some exporters write 0 for every solid surface. So 0 stands for 1, unless one of the file's `others` says 1."""
    if opacity <= 0:
        return 0.0 if any(other >= 1 for other in others) else 1.0
    return min(opacity, 1.0)


def one_sided(material: Material) -> Material:
    """For faces with a reversed twin that looks different: drawn from both sides, the two would hide each other."""
    material = material.copy()
    material.double_sided = False
    return material


def adapted(geometry: Geometry, material: Material) -> Material:
    """`material`, or a copy of it that suits `geometry`."""
    if material.texture is None and geometry.shape.topology.colors is not None and not np.ptp(material.color[:3]):
        material = material.copy()
        material.color = (*WHITE, *material.color[3:])  # it would dim the vertex colours with an exporter's grey
    return material


def average_unmapped_textures(root: Node) -> None:
    """Where a mesh has no coordinates for a texture, the texture's mean takes its place.

    Some robots colour their STL meshes with a plain picture. Any other picture is named in a note.
    """
    copies: dict[tuple[Material, int], Material] = {}
    for mesh in root.walk():
        if isinstance(mesh, Mesh) and any(mesh.material.frozen.textures):
            key = mesh.material, len(mesh.geometry.extra_uvs) + (mesh.geometry.uvs is not None)
            if names := mesh.material.frozen.unmapped(key[1]):
                mesh.material = copies.get(key) or copies.setdefault(key, _averaged(mesh.material, names))


def _averaged(material: Material, names: list[str]) -> Material:
    material = material.copy()
    for name in names:
        pixels = getattr(material, name).image.pixels
        sample = pixels[:: len(pixels) // 32 + 1, :: pixels.shape[1] // 32 + 1].reshape(-1, 4) / 255
        if np.ptp(sample, axis=0).max() > _PLAIN:
            note(None, f"a mesh has no texture coordinates for its {name}, so that is drawn as one even value")
        setattr(material, name, None)
        mean = sample.mean(axis=0)
        for factor, channel in _FACTORS.get(name, {}).items():
            old = getattr(material, factor)
            setattr(material, factor, (*old[:3] * mean[:3], *old[3:]) if channel is None else old * mean[channel])
    return material
