"""Edits of clips. Each makes one function of time from others, so that nothing is baked and no key is lost."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from marey.maths.arrays import Floats
from marey.motion.interpolation import EASINGS, Time
from marey.motion.poses import Layout, Pose, Sampler, blend, clamp


class Edit(Protocol):
    def sampler(self, sources: list[Sampler], layout: Layout) -> Sampler: ...


@dataclass(frozen=True)
class Window:
    """Plays from `start` to `stop`, which may be backward, in `duration` seconds."""

    start: float
    stop: float
    duration: float

    def sampler(self, sources: list[Sampler], layout: Layout) -> Sampler:
        rate = (self.stop - self.start) / self.duration if self.duration else 0.0
        first, last = sorted((self.start, self.stop))
        return lambda time: sources[0](clamp(self.start + rate * time, first, last))


@dataclass(frozen=True)
class Loop:
    """Starts again every `period` seconds, for `duration` seconds."""

    period: float
    duration: float
    travel: bool

    def sampler(self, sources: list[Sampler], layout: Layout) -> Sampler:
        (source,) = sources
        stride = _ground_gap(source(0.0), source(self.period), layout) if self.travel else {}
        # A whole number of laps ends on the last key, not the first, whichever way the division rounds.
        last_lap = max(np.ceil(self.duration / self.period - 1e-9) - 1, 0.0)

        def sample(time: Time) -> Pose:
            time = clamp(time, 0.0, self.duration)
            lap = clamp(time // self.period, 0.0, last_lap)
            pose = source(time - lap * self.period)
            return _shifted(pose, {part: np.multiply.outer(lap, gap) for part, gap in stride.items()})

        return sample


@dataclass(frozen=True)
class Resampling:
    """Keeps the poses at `times`, and goes straight from each to the next."""

    times: Floats

    def sampler(self, sources: list[Sampler], layout: Layout) -> Sampler:
        (source,), times = sources, self.times
        if len(times) == 1:
            return source

        def sample(time: Time) -> Pose:
            time = clamp(time, 0.0, times[-1])
            key = np.minimum(times.searchsorted(time, "right"), len(times) - 1)
            before, after = times[key - 1], times[key]
            return blend(source(before), source(after), (time - before) / (after - before))

        return sample


@dataclass(frozen=True)
class Succession:
    """Plays sources in turn. Each begins at its `starts`, and takes over from the one before during its `fades`."""

    starts: tuple[float, ...] = (0.0,)
    fades: tuple[float, ...] = (0.0,)
    travels: tuple[bool, ...] = (False,)

    def extended(self, start: float, fade: float, travel: bool) -> Succession:
        return Succession((*self.starts, start), (*self.fades, fade), (*self.travels, travel))

    def sampler(self, sources: list[Sampler], layout: Layout) -> Sampler:
        starts = np.array(self.starts)
        shifts: dict[int, Pose] = {}

        def alone(turn: int, time: Time) -> Pose:
            return _shifted(sources[turn](time - self.starts[turn]), shifts.get(turn, {}))

        def faded(turn: int, time: Time) -> Pose:
            pose, passed, fade = alone(turn, time), time - self.starts[turn], self.fades[turn]
            if not fade or np.all(passed >= fade):
                return pose
            return blend(alone(turn - 1, time), pose, EASINGS["ease-in-out"](clamp(passed / fade, 0.0, 1.0)))

        def sample(time: Time) -> Pose:
            turns = starts[1:].searchsorted(time, "right")
            if isinstance(time, float):
                return faded(int(turns), time)
            pose = {part: np.empty(time.shape + rest.shape) for part, rest in layout.rest.items()}
            for turn in np.unique(turns).tolist():
                during = turns == turn
                for part, values in faded(turn, time[during]).items():
                    pose[part][during] = values
            return pose

        for turn in np.flatnonzero(self.travels).tolist():
            middle = self.starts[turn] + self.fades[turn] / 2
            shifts[turn] = _ground_gap(alone(turn, middle), alone(turn - 1, middle), layout)
        return sample


def _ground_gap(start: Pose, end: Pose, layout: Layout) -> Pose:
    """The changes that carry whatever travels along the ground from one pose to another."""
    gaps: Pose = {}
    for part, places, level in layout.travellers:
        moved = (end[part] - start[part]).take(places).mean(axis=0)
        gaps.setdefault(part, np.zeros(start[part].shape)).reshape(-1)[places] = level @ moved
    return gaps


def _shifted(pose: Pose, shifts: Pose) -> Pose:
    return pose | {part: pose[part] + shift for part, shift in shifts.items()}
