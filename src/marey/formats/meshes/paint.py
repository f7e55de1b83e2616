"""Colours and materials as exporters mean them, which is not always as they write them."""

import numpy as np

from marey.scene.color import WHITE
from marey.scene.geometry import Geometry
from marey.scene.material import Material


def unit_colors(values: np.ndarray) -> np.ndarray:
    """Colours from 0 to 1, whether the file's numbers run to 1 or to 255."""
    values = np.where(np.isfinite(values), values, 0).astype(np.float64)
    if values[..., :3].max(initial=0) > 2:
        values[..., :3] /= 255
    if values[..., 3:].max(initial=0) > 2:
        values[..., 3:] /= 255
    return values.clip(0, 1)


def visible_opacity(opacity: float) -> float:
    """Exporters disagree about which way transparency runs, and none means a surface to vanish, so 0 stands for 1."""
    return opacity if 0 < opacity < 1 else 1.0


def dress(geometry: Geometry, material: Material | None, plain: Material) -> Material:
    """What `geometry` wears: the `material` that the file gives it, or else `plain`.

    Vertex colours multiply a material's, so they replace the grey that exporters write beside them.
    """
    material = material or plain
    if geometry.shape.topology.colors is None or material.texture is not None or np.ptp(material.color[:3]):
        return material
    painted = material.copy()
    painted.color = WHITE
    return painted
