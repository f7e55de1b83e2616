"""Animations as clips.

A channel keys some numbers of one of a node's transforms. A track keys a whole position, rotation or scale, so each
node's stack of transforms is evaluated at a run of times and split into those three.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from marey import limits
from marey.formats.bezier import bezier, parameter_at
from marey.formats.collada import transforms
from marey.formats.collada.document import Document
from marey.formats.collada.geometry import Sources
from marey.formats.errors import note
from marey.formats.markup import Element
from marey.formats.numerals import vector
from marey.maths.quaternion import Quaternion
from marey.motion.clip import DEFAULT_FPS, Clip
from marey.motion.track import Track, as_times
from marey.scene.graph.node import Node

_TARGET = re.compile(r"(.+?)/(?:.*/)?([^/(]+?)(?:\.(X|Y|Z|ANGLE)|((?:\(\d{1,2}\)){1,2}))?")
_MEMBERS = {"X": 0, "Y": 1, "Z": 2, "ANGLE": 3}
"""Enough to find where a Bézier curve reaches a time as exactly as files write it."""


class Instance(NamedTuple):
    """A node that was made from a <node>, and the change of unit and up axis that comes before its transforms."""

    node: Node
    conversion: np.ndarray


class _Curve:
    """A <sampler>: `values` (K, width) at `times`."""

    def __init__(self, sampler: Element, sources: Sources, width: int) -> None:
        given = {each.get("semantic"): each for each in sampler.all("input")}
        if not {"INPUT", "OUTPUT"} <= given.keys():
            raise ValueError("a <sampler> needs an INPUT and an OUTPUT")
        self.times, self.values = sources.table(given["INPUT"], 1)[:, 0], sources.table(given["OUTPUT"], width)
        if len(self.times) != len(self.values):
            raise ValueError(f"it has {len(self.times):,} times, but {len(self.values):,} values")
        if len(self.times):
            as_times(self.times - self.times[0])
        kinds = sources.names(given["INTERPOLATION"]) if "INTERPOLATION" in given else []
        self.kinds = np.resize(kinds or ["LINEAR"], len(self.times))
        self._handles = None
        if "BEZIER" in kinds and {"IN_TANGENT", "OUT_TANGENT"} <= given.keys():
            handles = [sources.table(given[each], 2 * width) for each in ("OUT_TANGENT", "IN_TANGENT")]
            if all(len(each) == len(self.times) for each in handles):
                self._handles = [each.reshape(-1, width, 2) for each in handles]

    def __call__(self, times: np.ndarray) -> np.ndarray:
        before = (np.searchsorted(self.times, times, side="right") - 1).clip(0)
        after = np.minimum(before + 1, len(self.times) - 1)
        start, stop = self.times[before, None], self.times[after, None]
        kinds, low, high = self.kinds[before, None], self.values[before], self.values[after]
        share = ((times[:, None] - start) / np.where(stop > start, stop - start, 1)).clip(0, 1)
        values = low + np.where(kinds == "STEP", 0, share) * (high - low)
        if self._handles is None:
            return values
        leaving, arriving = self._handles[0][before], self._handles[1][after]
        along = parameter_at(start, leaving[..., 0], arriving[..., 0], stop, times[:, None])
        curved = bezier(low, leaving[..., 1], arriving[..., 1], high, along)
        return np.where((kinds == "BEZIER") & (stop > start) & (share > 0), curved, values)


class _Channel(NamedTuple):
    node: Element
    step: Element
    columns: slice
    curve: _Curve


def clips(document: Document, instances: Mapping[Element, list[Instance]]) -> list[Clip]:
    """One for each <animation_clip>, or else one of everything."""
    channels: dict[Element, _Channel] = {}
    for animation in document.root.all("library_animations//animation"):
        sources = Sources(document, animation)
        for element in animation.all("channel"):
            with element.place():
                if channel := _channel(document, element, sources):
                    channels[element] = channel

    found = []
    for listed in document.root.all("library_animation_clips/animation_clip"):
        with listed.place():
            animations = (document.require("animation", each.attribute("url")) for each in listed.all("*[@url]"))
            own = [
                channels[each] for animation in animations for each in animation.all(".//channel") if each in channels
            ]
            start, end = (vector(listed.get(name, "0"), 1, f"its {name}")[0] for name in ("start", "end"))
            tracks = _tracks(own, instances, start, end if end > start else np.inf)
            found.append(Clip(tracks, name=listed.get("name") or listed.get("id")))
    found = found or [Clip(_tracks(list(channels.values()), instances, 0, np.inf), name=document.path.stem)]
    return [clip for clip in found if clip.tracks]


def _channel(document: Document, element: Element, sources: Sources) -> _Channel | None:
    target = _TARGET.fullmatch(element.get("target", ""))
    node = document.find("node", target[1]) if target else None
    steps = {} if node is None else transforms.steps(node)
    step = next((each for each in steps if target and each.get("sid") == target[2]), None)
    if target is None or node is None or step is None:
        note(document.path, "its animation of things other than nodes' transforms is left out")
        return None
    size = len(steps[step])
    columns = slice(0, size)
    if target[3] or target[4]:  # a matrix's entry is written (column)(row)
        places = [_MEMBERS[target[3]]] if target[3] else list(map(int, re.findall(r"\d+", target[4])))
        place = sum(each * 4**power for power, each in enumerate(places))
        if place >= size:
            raise ValueError(f"<{step.tag}> has no member {target[3] or target[4]}")
        columns = slice(place, place + 1)
    curve = _Curve(document.require("sampler", element.attribute("source")), sources, columns.stop - columns.start)
    return _Channel(node, step, columns, curve) if len(curve.times) else None


def _tracks(
    channels: list[_Channel], instances: Mapping[Element, list[Instance]], start: float, end: float
) -> Iterator[Track]:
    by_node = defaultdict(list)
    for channel in channels:
        by_node[channel.node].append(channel)
    for element, own in by_node.items():
        with element.place():
            times = _sample_times(own, start, end)
            steps = {step: np.tile(values, (len(times), 1)) for step, values in transforms.steps(element).items()}
            for _, step, columns, curve in own:
                steps[step][:, columns] = curve(times)
            for node, conversion in instances.get(element, ()):
                yield from _split(node, times - start, conversion @ transforms.product(steps))


def _sample_times(channels: list[_Channel], start: float, end: float) -> np.ndarray:
    """The keys' times, with more between them where a track's own blend would not follow the file's."""
    times = [channel.curve.times for channel in channels]
    first, last = min(each[0] for each in times), max(each[-1] for each in times)
    times += [np.nextafter(each.times[1:][each.kinds[:-1] == "STEP"], -np.inf) for *_, each in channels]
    # Whole matrices are baked keys, between which a blend of their entries would shrink the node.
    if any(each.step.tag != "matrix" for each in channels):
        limits.check("frames", (last - first) * DEFAULT_FPS, limits.FRAMES)
        times.append(np.arange(first, last, 1 / DEFAULT_FPS))
    return np.unique(np.concatenate(times).clip(start, end))


def _split(node: Node, times: np.ndarray, matrices: np.ndarray) -> list[Track]:
    linear = matrices[:, :3, :3]
    scales = np.linalg.norm(linear, axis=1)
    volumes = np.linalg.det(linear)
    scales[volumes < 0, 0] *= -1
    solid = np.abs(volumes) > 1e-6 * np.abs(scales.prod(axis=1))  # a scale of zero is how animations hide a part
    turns = np.tile(np.eye(3), (len(times), 1, 1))
    turns[solid] = linear[solid] / scales[solid, None]
    return [
        Track(node, "position", times, matrices[:, :3, 3]),
        Track(node, "rotation", times, Quaternion.from_matrix(turns)),
        Track(node, "scale", times, scales),
    ]
