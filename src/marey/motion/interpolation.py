"""Interpolating many tracks at once, at one time or many, with no Python work per track."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from marey.maths.arrays import Floats

Time: TypeAlias = Any
"""Seconds: a float, or an array of them."""

Easing: TypeAlias = Callable[[Any], Any]

EASINGS: dict[str, Easing] = {
    "ease-in": lambda u: u * u,
    "ease-out": lambda u: u * (2 - u),
    "ease-in-out": lambda u: u * u * (3 - 2 * u),
}

# Between rotations nearer than this, slerp's weights are the linear ones to the last digit. It keeps 0/0 out of them.
_SMALLEST_ARC = 1e-8


class Curve(Protocol):
    """What interpolation needs of a `Track`."""

    times: Floats
    keys: Floats
    interpolation: str
    easing: str | Easing | None

    @property
    def is_rotation(self) -> bool: ...

    def slopes(self) -> tuple[Floats, ...]: ...


class Keyframes:
    """Tracks of one channel, width, interpolation and easing, with their keys laid end to end."""

    def __init__(self, tracks: Sequence[Curve]) -> None:
        first = tracks[0]
        self._interpolation, self._turns = first.interpolation, first.is_rotation
        self._easing = EASINGS[first.easing] if isinstance(first.easing, str) else first.easing
        self._values = _joined([track.keys for track in tracks])
        self._starts = np.cumsum([0, *(len(track.times) for track in tracks[:-1])])

        self._shared = all(track.times is first.times or np.array_equal(track.times, first.times) for track in tracks)
        own_times = [first.times] if self._shared else [track.times for track in tracks]
        self._times = _joined(own_times)
        # A track's last key begins an endless span, so it holds.
        self._spans = _joined([np.append(np.diff(times), np.inf) for times in own_times])
        if not self._shared:
            # Numbering keys by track, then by the rank of their time among all, lets one search serve every track.
            self._moments, ranks = np.unique(self._times, return_inverse=True)
            self._bands = np.arange(len(tracks)) * (len(self._moments) + 1)
            self._numbers = np.repeat(self._bands, [len(times) for times in own_times]) + ranks

        if self._interpolation == "cubic":
            self._arriving, self._leaving = map(_joined, zip(*(track.slopes() for track in tracks), strict=True))
        elif self._turns:
            self._arcs = _arcs(self._values, np.roll(self._values, -1, axis=0))

    def __call__(self, time: Time) -> Floats:
        """The values (..., tracks, width) at `time` (...)."""
        keys, share, span = self._locate(time)
        start = self._values.take(keys, 0)
        if self._interpolation == "step":
            return start
        if self._easing:
            share = np.where(span < np.inf, self._easing(share), 0.0)
        end = self._values.take(keys + 1, 0, mode="clip")
        if self._interpolation == "cubic":
            return self._hermite(keys, start, end, share, np.where(span < np.inf, span, 0.0))
        if self._turns:
            return _along_arcs(start, end, self._arcs.take(keys, 0), share)
        return start + share * (end - start)

    def _locate(self, time: Time) -> tuple[Any, Any, Any]:
        """For each track: the key at or before `time`, the share of its span that has passed, and that span."""
        if not self._shared:
            time = np.asarray(time)[..., None]
            numbers = self._bands + self._moments.searchsorted(time, "right")
            time_keys = keys = np.maximum(self._numbers.searchsorted(numbers) - 1, self._starts)
        elif isinstance(time, float):
            key = max(int(self._times.searchsorted(time, "right")) - 1, 0)
            passed, span = time - self._times.item(key), self._spans.item(key)
            return self._starts + key, passed / span if passed > 0 else 0.0, span
        else:
            time = time[..., None]
            time_keys = np.maximum(self._times.searchsorted(time, "right") - 1, 0)
            keys = self._starts + time_keys
        passed, spans = time - self._times[time_keys], self._spans[time_keys]
        shares = np.divide(passed, spans, out=np.zeros(spans.shape), where=passed > 0)
        return keys, shares[..., None], spans[..., None]

    def _hermite(self, keys: Any, start: Floats, end: Floats, u: Any, span: Any) -> Floats:
        """The cubic spline of glTF 2.0, appendix C.5."""
        leaving, arriving = self._leaving.take(keys, 0), self._arriving.take(keys + 1, 0, mode="clip")
        values = start + u * u * (3 - 2 * u) * (end - start) + span * u * (1 - u) * ((1 - u) * leaving - u * arriving)
        if not self._turns:
            return values
        lengths = np.sqrt((values * values).sum(axis=-1, keepdims=True))
        return np.divide(values, lengths, out=start, where=lengths > 0)


def slerp(start: Floats, end: Floats, share: Any) -> Floats:
    """Blend unit quaternions (..., 4) by the short way round."""
    end = np.where((start * end).sum(axis=-1, keepdims=True) < 0, -end, end)
    return _along_arcs(start, end, _arcs(start, end), share)


def _arcs(start: Floats, end: Floats) -> Floats:
    """The angles (..., 1) between unit quaternions, from their chords, which keep their digits when short."""
    gap = end - start
    chords = np.sqrt(np.einsum("...i,...i->...", gap, gap))[..., None]
    # Only the seam between two tracks, where nothing is blended, is longer than a quarter turn's chord.
    return 2 * np.arcsin(0.5 * chords.clip(_SMALLEST_ARC, 1.5))


def _along_arcs(start: Floats, end: Floats, arcs: Floats, share: Any) -> Floats:
    passed, sines = share * arcs, np.sin(arcs)
    return np.sin(arcs - passed) / sines * start + np.sin(passed) / sines * end


def _joined(arrays: Sequence[Floats]) -> Floats:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
