"""Takes: the curves that drive objects' properties, in layers, over a span of time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from marey import limits
from marey.formats.fbx.curves import INSTANT, Curve
from marey.formats.fbx.document import Document, Object
from marey.formats.fbx.syntax import Record
from marey.formats.fbx.transforms import ROTATION, SCALING, TRANSLATION, euler_order
from marey.maths.arrays import Floats, frozen
from marey.maths.quaternion import Quaternion

Property = tuple[Object, str]
_AXES = {"d|X": 0, "d|Y": 1, "d|Z": 2}
_OLD_NAMES = {"T": TRANSLATION, "R": ROTATION, "S": SCALING}


class _Driver(NamedTuple):
    """One layer's say on one property: for each component a curve, a fixed value, or None."""

    layer: Object | None
    components: list[Curve | float | None]


@dataclass
class Take:
    name: str
    span: tuple[float, float]
    fps: float
    drivers: dict[Property, list[_Driver]] = field(default_factory=dict)

    @cached_property
    def curves(self) -> list[Curve]:
        drivers = (driver for each in self.drivers.values() for driver in each)
        return [part for driver in drivers for part in driver.components if isinstance(part, Curve)]

    @cached_property
    def _clocks(self) -> dict[int, Floats]:
        """The times of the curves' keys, which most of them share, by their identity."""
        return {id(each.times): each.times for each in self.curves}

    @cached_property
    def _baked(self) -> set[int]:
        """The clocks that have a key at each of `times`, so that their curves need no sampling."""
        alike = ((key, clock) for key, clock in self._clocks.items() if len(clock) == len(self.times))
        return {key for key, clock in alike if np.abs(clock - self.times).max() <= INSTANT}

    @cached_property
    def times(self) -> Floats:
        """When it is sampled, on the file's clock: at each frame and each key, from its start to its last key."""
        first, last = min(each[0] for each in self._clocks.values()), max(each[-1] for each in self._clocks.values())
        start, stop = self.span
        if stop <= start or stop < first or last < start:
            start, stop = first, last
        elif last < stop and not any(each.goes_on for each in self.curves):
            stop = min(stop, last)
        limits.check("frames", (stop - start) * self.fps, limits.FRAMES)
        frames = start + np.arange(math.ceil((stop - start) * self.fps)) / self.fps
        moving = [each for each in self.curves if not each.is_constant]
        keys = {id(each.times): each.times for each in moving}
        jumps = [each.jumps() for each in moving if len(each.times) < len(frames)]
        times = np.unique(np.concatenate([frames, [stop], *keys.values(), *jumps]).clip(start, stop))
        return times[np.diff(times, prepend=-np.inf) > INSTANT]

    @cached_property
    def clip_times(self) -> Floats:
        return frozen(self.times - self.times[0])

    def sample(self, target: Object, name: str, values: Floats) -> Floats:
        """Overwrite `values` (times, components), which hold a property at rest, with what the take makes of it."""
        for driver in self.drivers.get((target, name), ()):
            own = values if driver.layer is None else values.copy()
            for axis, part in enumerate(driver.components[: values.shape[1]]):
                if isinstance(part, Curve):
                    own[:, axis] = part.values if id(part.times) in self._baked else part.sample(self.times)
                elif part is not None:
                    own[:, axis] = part
            if driver.layer is not None:
                weight = np.full((len(values), 1), driver.layer.number("Weight", 100), float)
                weight = self.sample(driver.layer, "Weight", weight) if target.kind != "AnimationLayer" else weight
                values[:] = _blend(driver.layer, target, name, values, own, weight.clip(0, 100) / 100)
        return values


def takes(document: Document) -> list[Take]:
    """Those that key anything."""
    stated = {str(each.values[0]): each for each in document.root.child("Takes").all("Take") if each.values}
    found = []
    for stack in document.all("AnimationStack"):
        with stack.place():
            start, stop = stack.number("LocalStart", 0), stack.number("LocalStop", 0)
            if stop <= start and stack.name in stated:
                start, stop = _local_time(stated[stack.name])
            found.append(_take(document, stack.name, (start, stop), _stack_drivers(stack, document)))
    if not found:
        found = [
            _take(document, name, _local_time(each), _old_drivers(each, document)) for name, each in stated.items()
        ]
    return [take for take in found if take.curves]


def _take(
    document: Document, name: str, ticks: tuple[float, float], drivers: Iterator[tuple[Property, _Driver]]
) -> Take:
    take = Take(name, (ticks[0] / document.ticks_per_second, ticks[1] / document.ticks_per_second), document.fps)
    for driven, driver in drivers:
        take.drivers.setdefault(driven, []).append(driver)
    return take


def _local_time(take: Record) -> tuple[float, float]:
    start, stop = take.child("LocalTime").values or (0, 0)
    return start, stop


def _stack_drivers(stack: Object, document: Document) -> Iterator[tuple[Property, _Driver]]:
    for index, layer in enumerate(stack.sources("AnimationLayer")):
        for node in () if layer.number("Mute", 0) else layer.sources("AnimationCurveNode"):
            parts: list[Curve | float | None] = [None] * 3
            for source, slot in node.inputs:
                if source.kind == "AnimationCurve" and len((curve := Curve.read(source.record, document)).times):
                    parts[_AXES.get(slot or "", 0)] = curve
            for slot, axis in _AXES.items():
                if parts[axis] is None and node.properties.get(slot):
                    parts[axis] = node.number(slot, 0)
            for target, name in node.outputs:
                if name:
                    yield (target, name), _Driver(layer if index else None, parts)


def _old_drivers(take: Record, document: Document) -> Iterator[tuple[Property, _Driver]]:
    """Version 6 nests channels in the take, under the name of their model."""
    for model in take.all("Model"):
        if target := document.by_id.get(model.values[0]):
            for outer in model.all("Channel"):
                for channel in outer.all("Channel") if outer.values == ["Transform"] else [outer]:
                    parts: list[Curve | float | None] = []
                    for each in channel.all("Channel") or [channel]:
                        curve = Curve.read_channel(each, document)
                        parts.append(curve if len(curve.times) else each.value("Default"))
                    yield (target, _OLD_NAMES.get(channel.values[0], channel.values[0])), _Driver(None, parts)


def _blend(layer: Object, target: Object, name: str, below: Floats, own: Floats, weight: Floats) -> Floats:
    """A layer adds to those below it, or takes their place, by its weight."""
    adds = layer.number("BlendMode", 0) == 0
    if name == ROTATION and layer.number("RotationAccumulationMode", 0) == 0:
        order = euler_order(target)
        columns = ["xyz".index(axis) for axis in order]
        old, new = (Quaternion.from_euler_degrees(order, each[:, columns]) for each in (below, own))
        return old.slerp(old @ new if adds else new, weight[:, 0]).as_euler_degrees(order)[:, np.argsort(columns)]
    if name == SCALING and layer.number("ScaleAccumulationMode", 0) == 0:
        return (
            np.sign(below * own if adds else own) * np.abs(below) ** (1 if adds else 1 - weight) * np.abs(own) ** weight
        )
    return below + weight * (own if adds else own - below)
