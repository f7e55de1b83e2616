"""Animation curves: one number, keyed over time."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from marey.formats.bezier import bezier, parameter_at
from marey.formats.fbx.document import Document
from marey.formats.fbx.syntax import Record
from marey.maths.arrays import Floats, Ints

INSTANT = 2e-5
"""Seconds. Exporters round the times of frames differently, and those that are this near are one."""

# A key's flags, as in the SDK's FbxAnimCurveDef.
_CONSTANT, _LINEAR, _CUBIC = 0x2, 0x4, 0x8
_TAKES_NEXT, _USER_TANGENT = 0x100, 0x400
_CLAMPED, _TIME_INDEPENDENT, _NO_OVERSHOOT = 0x1000, 0x2000, 0x4000
_WEIGHTED = np.array([0x1000000, 0x2000000])
_THIRD = 1 / 3


class _Spans(NamedTuple):
    """How the curve runs from each key to the next. `slopes` and `weights` are (keys, 2): leaving and arriving."""

    flags: Ints
    slopes: Floats
    weights: Floats


class Curve:
    def __init__(self, record: Record, times: Floats, values: Floats, spans: Callable[[], _Spans]) -> None:
        if len(times) != len(values):
            raise ValueError(f"a curve has {len(times):,} times for {len(values):,} values")
        self.times, self.values, self._read_spans = times, values, spans
        self.is_constant = values.tobytes() == values[:1].tobytes() * len(values)
        self._record = record

    @classmethod
    def read(cls, record: Record, document: Document) -> "Curve":
        """From an AnimationCurve, whose keys share their attributes in runs."""
        times = document.key_times(record)

        def spans() -> _Spans:
            flags, data = record.indices("KeyAttrFlags"), record.array("KeyAttrDataFloat", 4)
            if not len(flags):
                return _Spans(np.full(len(times), _LINEAR), np.zeros((len(times), 2)), np.full((len(times), 2), _THIRD))
            are_bits = not document.is_binary and document.version >= 7200
            data = data.astype(np.int64).astype(np.uint32).view(np.float32) if are_bits else data.astype(np.float32)
            ends = np.cumsum(record.indices("KeyAttrRefCount"))
            if not len(flags) == len(data) == len(ends):
                raise ValueError("a curve's KeyAttrFlags, KeyAttrDataFloat and KeyAttrRefCount differ in length")
            runs = ends.searchsorted(np.arange(len(times)), "right").clip(max=len(ends) - 1)
            # The third number's bits are two weights, in ten-thousandths.
            weights = (data.view(np.uint32)[:, 2:3] >> np.array([0, 16]) & 0xFFFF) / 1e4
            weights = np.where(flags[:, None] & _WEIGHTED, weights, _THIRD)
            return _Spans(flags[runs], data[runs, :2].astype(float), weights[runs])

        return cls(record, times, record.array("KeyValueFloat"), spans)

    @classmethod
    def read_channel(cls, record: Record, document: Document) -> "Curve":
        """From a Channel of version 6. Each key is a time, a value, a capital letter, and what that letter needs."""
        words = record.child("Key").values
        marks = [index for index, word in enumerate(words) if word in ("U", "L", "C")]
        times, values = (np.array([words[mark - back] for mark in marks], float) for back in (2, 1))

        def spans() -> _Spans:
            rows = [_span_of(words[mark : mark + 7]) for mark in marks]
            return _Spans(*(np.array(column) for column in zip(*rows, strict=True)))

        return cls(record, times / document.ticks_per_second, values, spans)

    @cached_property
    def _spans(self) -> _Spans:
        flags, slopes, weights = self._read_spans()
        automatic = np.flatnonzero(flags & (_CUBIC | _USER_TANGENT) == _CUBIC)
        if len(automatic):
            found = _automatic_slopes(self.times, self.values.astype(float), flags)
            slopes[automatic, 0] = slopes[automatic - 1, 1] = found[automatic]
        return _Spans(flags, slopes, weights)

    @cached_property
    def _extrapolations(self) -> list[tuple[str, int]]:
        """Before and after the keys: a letter for how it goes on, and how many times, or -1 for ever."""
        records = (self._record.child(f"{side}-Extrapolation") for side in ("Pre", "Post"))
        return [(each.value("Type", "C"), each.value("Repetition", -1)) for each in records]

    @property
    def goes_on(self) -> bool:
        """Whether it still changes after its last key."""
        return not self.is_constant and self._record.child("Post-Extrapolation").value("Type", "C") != "C"

    def jumps(self) -> Floats:
        """Times close beside its steps. Samples there keep the steps sharp."""
        flags = self._spans.flags[:-1]
        steps = np.flatnonzero((flags & _CONSTANT != 0) & (self.values[1:] != self.values[:-1]))
        return np.where(
            flags[steps] & _TAKES_NEXT, self.times[steps] + 5 * INSTANT, self.times[steps + 1] - 5 * INSTANT
        )

    def sample(self, times: Floats) -> Floats:
        if self.is_constant:
            return self.values[:1]
        first, last = self.times[0], self.times[-1]
        inside, added = times.clip(first, last), np.zeros(len(times))
        for (mode, most), end, outside in zip(
            self._extrapolations, (0, -1), (times < first, times > last), strict=True
        ):
            if mode == "K":  # it keeps its slope
                slope = np.diff(self._within(self.times[end] + np.array([-1, 1]) * 10 * INSTANT)) / (10 * INSTANT)
                added[outside] = (times - inside)[outside] * slope
            elif mode in ("R", "M", "A") and last > first:  # it repeats: as it is, mirrored, or from where it ended
                reach = most if most >= 0 else np.inf
                turns, share = np.divmod(((times[outside] - first) / (last - first)).clip(-reach, reach + 1 - 1e-9), 1)
                inside[outside] = first + (last - first) * np.where((mode == "M") & (turns % 2 == 1), 1 - share, share)
                added[outside] = (mode == "A") * turns * (self.values[-1] - self.values[0])
        return self._within(inside) + added

    def _within(self, times: Floats) -> Floats:
        keys = (self.times.searchsorted(times + INSTANT, "right") - 1).clip(0, len(self.times) - 2)
        start, end, span = self.values[keys], self.values[keys + 1], self.times[keys + 1] - self.times[keys]
        passed = times - self.times[keys]
        share = np.where(passed >= span - INSTANT, 1, np.where(passed <= INSTANT, 0, passed / span))
        flags, slopes, weights = (each[keys] for each in self._spans)
        stepped = np.where(flags & _TAKES_NEXT, share > 0, share == 1)
        values = start + (end - start) * np.where(flags & _CONSTANT, stepped, share)
        if (cubic := (flags & _CUBIC != 0) & (share % 1 > 0)).any():
            leaving, arriving = (slopes * weights * span[:, None]).T
            values = np.where(
                cubic, bezier(start, start + leaving, end - arriving, end, _along(weights, share)), values
            )
        return values


def _span_of(words: list) -> tuple[int, list[float], list[float]]:
    mode, detail, *rest = [*words, ""]
    weights = [_THIRD, _THIRD]
    if mode == "U" and detail in ("s", "b"):
        for place, side in enumerate({"a": (0, 1), "r": (0,), "l": (1,)}.get(rest[2], ()), 3):
            weights[side] = float(rest[place])
        return _CUBIC | _USER_TANGENT, [float(rest[0]), float(rest[1])], weights
    flags = {
        "U": _CUBIC | _TIME_INDEPENDENT | _NO_OVERSHOOT,
        "L": _LINEAR,
        "C": _CONSTANT | _TAKES_NEXT * (detail == "n"),
    }
    return flags[mode], [0.0, 0.0], weights


def _automatic_slopes(times: Floats, values: Floats, flags: Ints) -> Floats:
    """The slope at each key, which the file leaves to be found from its neighbours."""
    gaps = np.diff(times)
    chords = np.nan_to_num(np.diff(values) / gaps, posinf=0, neginf=0)
    before, after = np.append(chords[0], chords), np.append(chords, chords[-1])
    share = np.nan_to_num(np.append(0, gaps) / (np.append(0, gaps) + np.append(gaps, 0)))
    slopes = np.where(flags & _TIME_INDEPENDENT, before * share + after * (1 - share), (before + after) / 2)
    steepest = 3 * np.minimum(np.abs(before), np.abs(after)) * (before * after > 0)
    steepest[[0, -1]] = 0
    slopes = np.where(flags & _NO_OVERSHOOT, slopes.clip(-steepest, steepest), slopes)
    return np.where((flags & _CLAMPED != 0) & (before * after == 0), 0, slopes)


def _along(weights: Floats, share: Floats) -> Floats:
    """The Bézier parameter at which a `share` of the time has passed. Weighted tangents make the two differ."""
    if (weights == _THIRD).all():
        return share
    return parameter_at(0.0, weights[:, 0], 1 - weights[:, 1], 1.0, share)
