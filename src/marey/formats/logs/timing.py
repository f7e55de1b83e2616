"""When each frame of a recording happens."""

from collections.abc import Callable

import numpy as np

from marey.formats.errors import warn
from marey.formats.logs.archives import Archive
from marey.formats.logs.labels import FRAME, TIME, UNITS, fold, split_unit, unit_size
from marey.maths.arrays import Floats

_RATES = ("fps", "frame_rate", "framerate", "mocap_frame_rate", "mocap_framerate", "sample_rate", "frequency", "hz")
_STEPS = ("dt", "frame_time", "frame_duration", "timestep", "time_step")
_STAMPS = (*TIME, *(fold(f"{name}_{unit}") for name in TIME for unit in UNITS["time"]))
_WHOLE, _PART = ("sec", "secs"), ("nanosec", "nsecs")
# As seconds this is over 3,000 years, so a larger time is a date in a finer unit, and there is no telling which.
_LATEST = 1e11
# Seconds. A longer motion whose frames are a second or more apart is more likely to be timed in milliseconds.
_LONG = 200
_SAYS_SECONDS = (*_WHOLE, "seconds")


def seconds(label: str, stamps: np.ndarray, place: Callable[[int], str]) -> Floats:
    """Times from 0, given rising stamps in the unit that `label` names. `place` says where a row is."""
    rising = stamps[1:] > stamps[:-1]
    if not rising.all():
        row = int(rising.argmin()) + 1
        raise ValueError(f"{place(row)}: {label!r} must increase, but {stamps[row]} follows {stamps[row - 1]}")
    unit = split_unit(label)[1]
    if unit is None and (largest := max(-float(stamps[0]), float(stamps[-1]))) > _LATEST:
        raise ValueError(
            f"{label!r} reaches {largest:.3g}, too much for seconds; name its unit: time_ms, time_us or time_ns"
        )
    times = (stamps.astype(float) - float(stamps[0])) * unit_size(label, unit or "s", "time")
    if (
        unit is None
        and fold(label) not in (*FRAME, *_SAYS_SECONDS)
        and times[-1] > _LONG
        and np.median(np.diff(times)) >= 1
    ):
        warn(
            None,
            f"{label!r} is read as seconds, so its {len(times):,} frames last {times[-1]:,.0f} s; "
            "name its unit: time_ms if it is in milliseconds, or else time_s",
        )
    return times


def stored_times(archive: Archive, frames: int) -> Floats | None:
    """The times that an archive holds for its frames, from 0."""

    def per_frame(values: np.ndarray) -> bool:  # a single stamp only says when the file was made
        return values.size > 1 or frames == 1

    whole, part = archive.find(_WHOLE, holding=per_frame), archive.find(_PART, holding=per_frame)
    if whole and part:  # as ROS writes them
        key, stamps = whole, archive.numbers(whole) - archive.numbers(whole).min() + 1e-9 * archive.numbers(part)
    elif found := archive.find(_STAMPS, holding=per_frame):
        key, stamps = found, archive.numbers(found).squeeze()
    else:
        return None
    if stamps.ndim > 1 or stamps.size != frames:
        raise ValueError(f"{key!r} has shape {stamps.shape}, but there are {frames} frames")
    return seconds(key, stamps.ravel(), "frame {}".format)


def stored_fps(archive: Archive) -> float | None:
    """The rate that an archive states, as a rate or as the time between frames."""
    rate = archive.find(_RATES)
    key = rate or archive.find(_STEPS)
    if key is None:
        return None
    values = np.unique(archive.numbers(key))
    if len(values) > 1 or not 1e-9 < values[0] < 1e9:
        raise ValueError(f"{key!r} must be one positive number")
    return float(values[0]) if rate else 1 / float(values[0])


def is_timing(key: str) -> bool:
    """Whether an archive's key holds a rate, or a part of a time stamp."""
    return fold(key.rpartition("/")[2]) in (*_RATES, *_STEPS, *_WHOLE, *_PART)
