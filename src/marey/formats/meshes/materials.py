"""Colours and materials as exporters mean them, which is not always as they write them."""

from collections.abc import Iterable

import numpy as np

from marey.scene.color import WHITE
from marey.scene.geometry.geometry import Geometry
from marey.scene.material import Material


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
    texture = material.texture
    if texture is not None and geometry.uvs is None:  # some robots colour their STL meshes with a plain picture
        pixels = texture.image.pixels
        sample = pixels[:: len(pixels) // 32 + 1, :: pixels.shape[1] // 32 + 1, :3]
        color = material.color[:3] * sample.mean(axis=(0, 1)) / 255
        material = material.copy()
        material.texture, material.color = None, (*color, *material.color[3:])
    elif texture is None and geometry.shape.topology.colors is not None and not np.ptp(material.color[:3]):
        material = material.copy()
        material.color = (*WHITE, *material.color[3:])  # it would dim the vertex colours with an exporter's grey
    return material
