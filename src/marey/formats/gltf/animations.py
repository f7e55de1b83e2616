"""Animations, as the tracks of clips."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from marey.formats.errors import reading
from marey.formats.gltf.accessors import read_finite
from marey.formats.gltf.document import Document
from marey.formats.gltf.element import Element
from marey.formats.gltf.nodes import Nodes, as_rotations
from marey.formats.gltf.tree import pointer_of, target_of
from marey.motion.clip import Clip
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
        channels = (channel for animation in document.all("animations") for channel in animation.children("channels"))
        pointers = (pointer_of(channel) for channel in channels if not target_of(document, channel))
        if skipped := sorted({re.sub(r"/\d+", "/*", pointer) for pointer in pointers if pointer}):
            if "KHR_animation_pointer" in document.root.texts("extensionsRequired"):
                raise ValueError(f"it requires the animation of {', '.join(skipped[:8])}, which marey cannot play")
            document.warn(f"skipped the animation of {', '.join(skipped[:8])}")

    def tracks(self, animation: Element) -> list[Track]:
        document, samplers = self._document, animation.children("samplers")
        tracks: dict[tuple[Node, str], Track] = {}
        for channel in animation.children("channels"):
            if (target := target_of(document, channel)) is None:
                continue
            source, path = target
            if path not in _PROPERTIES:
                channel.child("target").choice("path", _PROPERTIES)
            if (index := channel.integer("sampler")) >= len(samplers):
                raise channel.fault("sampler", f"refers to samplers[{index}], but the animation has {len(samplers)}")
            sampler = samplers[index]
            for node, width in self._targets(source, path):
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

    def together(self, clips: Sequence[Clip]) -> Clip | None:
        """The first clip of each thing that moves on its own, as one clip. None if only one thing does.

        Blender saves an animation for each object, and plays them all at once. Clips that move the same node, or the
        same skin's joints, are alternatives, and so are any that a third clip links in that way.
        """
        leaders: dict[Hashable, Hashable] = {}

        def leader(item: Hashable) -> Hashable:
            while (above := leaders.get(item, item)) != item:
                leaders[item], item = leaders.get(above, above), above
            return item

        groups: list[list[Hashable]] = [
            [clip, *((node, channel == "weights") for node, channel in clip.channels)] for clip in clips
        ]
        for skin in self._document.all("skins"):
            joints = self._document.many("nodes", skin, "joints")
            groups.append([skin, *((self._nodes.made[joint], False) for joint in joints if joint in self._nodes.made)])
        for first, *rest in groups:
            for item in rest:
                leaders[leader(item)] = leader(first)
        firsts = {leader(clip): clip for clip in reversed(clips) if clip.channels}
        if len(firsts) < 2:
            return None
        return Clip([track for clip in firsts.values() for track in clip.tracks], name="all together")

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
