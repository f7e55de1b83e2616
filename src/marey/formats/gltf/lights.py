"""Punctual lights, and the exposure that takes them from glTF's units to marey's.

glTF gives lux and candela, and leaves the exposure to the viewer. Viewers show a white surface under pi lux as white,
but exporters that convert from watts write hundreds or thousands of lux. So a file's lights are divided by pi, and
then dimmed, all by one factor, if they would still burn out the model.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from marey.formats.errors import reading
from marey.formats.gltf.document import Document
from marey.formats.gltf.element import Element
from marey.scene.color import to_srgb
from marey.scene.graph.group import NodeGroup
from marey.scene.graph.node import Node
from marey.scene.lights import DirectionalLight, Light, PointLight, SpotLight
from marey.scene.mesh import Mesh

_KINDS = {"directional": DirectionalLight, "point": PointLight, "spot": SpotLight}
_SAMPLES = 32
"""The light is metered at this many triangles on each of this many meshes."""
_BRIGHT_QUANTILE = 0.9
_BRIGHTEST = 0.7
"""The most light that the model may get. It leaves room for the ambient light that glTF expects a viewer to add."""


def read_light(document: Document, reference: Element) -> Light:
    source = document.one("lights", reference, "light")
    kind = source.choice("type", _KINDS)
    color = source.numbers("color", (1.0, 1.0, 1.0))
    excess = max(*color, 1.0)
    settings = {
        "color": to_srgb(np.divide(color, excess)),
        "intensity": source.number("intensity", 1.0) * excess / math.pi,
    }
    if kind is not DirectionalLight:
        settings["range"] = source.number("range", 0.0) or math.inf
    if kind is SpotLight:
        cone = source.child("spot")
        # A right angle in single precision is a little over pi / 2.
        settings["inner_angle"] = min(cone.number("innerConeAngle", 0.0), math.pi / 2)
        settings["outer_angle"] = min(cone.number("outerConeAngle", math.pi / 4), math.pi / 2)
    with reading(source.place):
        light: Light = kind(name=source.name, **settings)
    return light


def expose(roots: Sequence[Node]) -> None:
    """Dim the lights under `roots` until no more than a tenth of the model is over `_BRIGHTEST`."""
    nodes = [node for root in roots for node in root.walk(visible_only=True)]
    lights = [node for node in nodes if isinstance(node, Light)]
    meshes = [node for node in nodes if isinstance(node, Mesh) and len(node.geometry.faces)]
    points = np.concatenate([_centres(mesh) for mesh in _some(meshes)] or [np.zeros((1, 3))])
    brightness = np.zeros((len(points), 3))
    for light, position in zip(lights, NodeGroup(lights).world_positions, strict=True):
        brightness += np.outer(_reach(light, points - position), light.radiance)
    excess = np.quantile(brightness.max(axis=1), _BRIGHT_QUANTILE) / _BRIGHTEST
    if excess > 1:
        for node in (node for root in roots for node in root.walk()):
            if isinstance(node, Light):
                node.intensity /= excess


def _some(items: Any) -> Any:
    return items[:: -(-len(items) // _SAMPLES) or 1]


def _centres(mesh: Mesh) -> np.ndarray:
    """The middles, in the world, of some of a mesh's triangles. Each mesh gives as many, so each counts alike."""
    faces = np.resize(_some(mesh.geometry.faces), (_SAMPLES, 3))
    return mesh.to_world(mesh.shape.positions[faces].mean(axis=1, dtype=float))


def _reach(light: Light, offsets: np.ndarray) -> np.ndarray:
    """The share of a light's intensity that arrives at these offsets from it. Its cone is ignored: it may be swung."""
    squares = np.einsum("ij,ij->i", offsets, offsets)
    if not isinstance(light, PointLight | SpotLight):
        return np.ones_like(squares)
    return np.divide(1, squares, out=np.zeros_like(squares), where=(squares > 1e-12) & (squares**0.5 < light.range))
