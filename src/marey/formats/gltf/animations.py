"""Animations, as the tracks of clips."""

from typing import NamedTuple

import numpy as np

from marey.formats.errors import reading
from marey.formats.gltf.accessors import read_finite
from marey.formats.gltf.document import Document
from marey.formats.gltf.element import Element
from marey.formats.gltf.nodes import Nodes, as_rotations
from marey.motion.track import Track, as_times
from marey.scene.graph.node import Node

_PROPERTIES = {
    "translation": ("position", "VEC3"),
    "rotation": ("rotation", "VEC4"),
    "scale": ("scale", "VEC3"),
    "weights": ("weights", "SCALAR"),
}
"""For each path that a channel may have, a track's channel and the type of the output accessor."""
_INTERPOLATIONS = {"STEP": "step", "LINEAR": "linear", "CUBICSPLINE": "cubic"}


class _Curve(NamedTuple):
    """All that the keys of a track depend on. Channels that agree in it share them."""

    input: Element
    output: Element
    interpolation: str
    path: str
    width: int


class Animations:
    """Turns each animation's channels into tracks."""

    def __init__(self, document: Document, nodes: Nodes) -> None:
        self._document, self._nodes = document, nodes
        self._times: dict[Element, np.ndarray] = {}
        self._tracks: dict[_Curve, Track] = {}

    def tracks(self, animation: Element) -> list[Track]:
        document, samplers = self._document, animation.children("samplers")
        tracks: dict[tuple[Node, str], Track] = {}
        for channel in animation.children("channels"):
            target = channel.child("target")
            if "node" not in target:  # An extension says what it moves.
                continue
            target.choice("path", _PROPERTIES)
            if (index := channel.integer("sampler")) >= len(samplers):
                raise channel.fault("sampler", f"refers to samplers[{index}], but the animation has {len(samplers)}")
            sampler, path = samplers[index], target.text("path")
            for node, width in self._targets(document.one("nodes", target, "node"), path):
                curve = _Curve(
                    document.one("accessors", sampler, "input"),
                    document.one("accessors", sampler, "output"),
                    sampler.choice("interpolation", _INTERPOLATIONS, "LINEAR"),
                    path,
                    width,
                )
                if curve not in self._tracks:
                    with reading(sampler.place):
                        self._tracks[curve] = self._read(curve, node)
                tracks[node, path] = self._tracks[curve].on(node)
        return list(tracks.values())

    def _targets(self, source: Element, path: str) -> list[tuple[Node, int]]:
        """What a channel moves, and how many of its output's elements make one value for each."""
        if path == "weights":
            return [(mesh, len(mesh.weights)) for mesh in self._nodes.morphing.get(source, ())]
        return [(self._nodes.made[source], 1)]

    def _read(self, curve: _Curve, node: Node) -> Track:
        if curve.input not in self._times:
            self._times[curve.input] = as_times(read_finite(self._document, curve.input, "SCALAR")[:, 0])
        times = self._times[curve.input]
        channel, kind = _PROPERTIES[curve.path]
        is_cubic = curve.interpolation == "cubic"
        parts = 3 if is_cubic else 1  # A cubic key is the tangent that arrives, the value and the tangent that leaves.
        output = read_finite(self._document, curve.output, kind, count=len(times) * parts * curve.width)
        keys = output.reshape(len(times), parts, -1)
        values = keys[:, parts // 2]
        return Track(
            node,
            channel,
            times,
            as_rotations(values) if channel == "rotation" else values,
            interpolation=curve.interpolation,
            tangents=(keys[:, 0], keys[:, 2]) if is_cubic else None,
        )
