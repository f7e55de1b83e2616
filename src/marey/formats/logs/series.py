"""One quantity over time, as logs really hold it: with gaps, repeated stamps and angles that wrap."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from marey.maths.arrays import Floats

_LATEST = 0.1
"""Seconds by which a row may come late. A clock that goes back by more has been reset."""
_WAYPOINTS = 0.25
"""Seconds. Rows that are further apart may well have been typed."""
_PAUSE = 1.0
"""Seconds without a message, after which a publisher that is usually ten times as quick counts as silent."""


class Series(NamedTuple):
    times: Floats
    values: Floats


def first_reset(times: Floats) -> int | None:
    """The first row that is too much earlier than one before it to be merely late."""
    reset = np.maximum.accumulate(times) - times > min(_LATEST, np.ptp(times) / 4)
    return int(reset.argmax()) if reset.any() else None


def tidy(times: Floats, values: Floats, place: Callable[[int], str]) -> tuple[Series, int]:
    """The rows of `values` (rows, ...) that are whole, in order, and how many others were at a time that one has."""
    rows = np.flatnonzero(~np.isnan(values).reshape(len(values), -1).any(axis=1))
    if len(rows) < len(times):
        times, values = times[rows], values[rows]
    if (np.diff(times) > 0).all():
        return Series(times, values), 0
    fault = first_reset(times)
    order = np.argsort(times, kind="stable")
    last = np.append(np.diff(times[order]) > 0, True)
    differing = ~last[:-1] & np.diff(values[order], axis=0).reshape(len(order) - 1, -1).any(axis=1)
    if fault is None and differing.any() and (last.sum() == 1 or differing.sum() > 2 * last.sum()):  # a coarse clock
        fault = int(order[differing.argmax() + 1])
    if fault is not None:
        raise ValueError(
            f"{place(int(rows[fault]))}: the time must increase, but {times[fault]:g} s follows {times[fault - 1]:g} s"
        )
    return Series(times[order[last]], values[order[last]]), int((~last).sum())


def holding_through_pauses(series: Series) -> Series:
    """A publisher that falls silent has not been seen to move, so its last value holds until it is due again."""
    times, values = series
    steps = np.diff(times)
    usual = float(np.median(steps)) if len(steps) else 0.0
    after = np.flatnonzero(steps > max(_PAUSE, 10 * usual)) + 1
    if not len(after):
        return series
    return Series(np.insert(times, after, times[after] - usual), np.insert(values, after, values[after - 1], axis=0))


def across_wraps(series: Series, *, is_limited: bool) -> Series:
    """Angles that are wrapped to one turn go the short way: to the seam, where they jump a turn, and on from there.

    Every row keeps its value, which unwrapping would change.
    """
    times, angles = series
    low = -math.pi if angles.min() < 0 else 0.0
    steps = np.diff(angles)
    if angles.min() < low - 1e-3 or angles.max() > low + math.tau + 1e-3:
        return series
    short = math.tau - np.abs(steps)
    # Between waypoints, a whole turn or a long sweep is meant as it is written.
    is_near = np.diff(times) < _WAYPOINTS
    at = np.flatnonzero((short < math.pi) & (is_near | ((short > 0.01) & (short < math.pi / 2) & (not is_limited))))
    if not len(at):
        return series
    leaving = np.where(steps[at] < 0, low + math.tau, low)
    share = np.clip(np.abs(leaving - angles[at]) / np.maximum(short[at], 1e-12), 1e-6, 1 - 1e-6)
    crossings = times[at] + share * (times[at + 1] - times[at])
    seams = np.stack([leaving, 2 * low + math.tau - leaving], axis=1).ravel()
    return Series(
        np.insert(times, (at + 1).repeat(2), crossings.repeat(2)), np.insert(angles, (at + 1).repeat(2), seams)
    )
