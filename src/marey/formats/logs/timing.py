"""When each frame of a recording happens."""

import math
from collections.abc import Callable, Collection

import numpy as np

from marey.formats.errors import note
from marey.formats.logs.archives import Archive
from marey.formats.logs.labels import FRAME, TIME, UNITS, fold, split_unit, unit_size
from marey.formats.logs.options import LogOptions, Scale
from marey.formats.logs.producers import Producer
from marey.maths.arrays import Floats
from marey.motion.clip import DEFAULT_FPS

_RATES = (
    *("fps", "frame_rate", "framerate", "mocap_frame_rate", "mocap_framerate", "sample_rate", "frequency", "hz"),
    *("rate", "rate_hz", "freq", "control_freq", "control_frequency", "control_hz", "control_rate"),
)
_ROW_STEPS = ("control_dt", "ctrl_dt", "step_dt", "frame_time", "frame_duration")
_STEPS = (*_ROW_STEPS, "dt", "timestep", "time_step", "delta_t")
_SUBSTEPS = ("decimation", "frame_skip", "n_substeps")
"""A simulator's steps in one step of its controller. Beside this, a plain "dt" may be either."""
_STAMPS = (*TIME, *(fold(f"{name}_{unit}") for name in TIME for unit in UNITS["time"]))
WHOLE, PART = (
    tuple(before + name for before in ("", "stamp_", "header_stamp_", "time_") for name in names)
    for names in (("sec", "secs"), ("nanosec", "nsec", "nsecs"))
)
"""The two parts of a ROS stamp."""
_TIMING_WORDS = {"time", "times", "timestamp", "timestamps", "stamp", "stamps", "clock", "millis", "micros", "ts"}
_RATE_WORDS = {"rate", "freq", "frequency", "fps", "hz", "dt", "period", "timestep"}
_OTHER_RATES = ("fs", "ts", "duration", *WHOLE)
"""These tell a rate only as whole keys."""
_COUNTERS = {"frame", "frames", "index", "indices", "idx", "id", "ids", "step", "steps", "seq"}
_DATES = 9e8, 4e9
"""Seconds from 1970 to 1998 and to 2096."""
_LATEST = 1e11
"""As seconds this is over 3,000 years."""


def elapsed(label: str, stamps: np.ndarray, scale: Scale | None = None) -> Floats:
    """Seconds since the earliest of some stamps. Unless `scale` or `label` gives a unit, they must show it."""
    times = (stamps - stamps.min()).astype(float)
    if scale and not scale.unit:
        return times * scale.factor
    unit = scale.unit if scale else split_unit(label)[1]
    if unit is None and fold(label) not in (*FRAME, *WHOLE, "seconds"):
        unit = _evident_unit(label, float(np.abs(stamps).max()), np.unique(times))
        if unit != "s":
            note(None, f"{label!r} is read as {unit}, so the motion lasts {times.max() * UNITS['time'][unit]:.4g} s")
    return times * unit_size(label, unit or "s", "time")


def seconds(label: str, stamps: np.ndarray, place: Callable[[int], str]) -> Floats:
    """`elapsed`, for stamps that must rise, in the unit that `label` names. `place` says where a row is."""
    rising = stamps[1:] > stamps[:-1]
    if not rising.all():
        row = int(rising.argmin()) + 1
        raise ValueError(f"{place(row)}: {label!r} must increase, but {stamps[row]} follows {stamps[row - 1]}")
    return elapsed(label, stamps)


def _evident_unit(label: str, largest: float, times: Floats) -> str:
    step = float(np.median(np.diff(times))) if len(times) > 1 else 0.0
    for unit in "ms", "us", "ns":
        if _DATES[0] < largest * UNITS["time"][unit] < _DATES[1] and (unit != "ms" or step < 1e4):
            return unit
    # Waypoints may be some seconds apart, but only a recording has many rows, and none has so few in a second.
    are_waypoints = len(times) < 20 and times[-1] <= 200 and step < 20
    if largest < _LATEST and (step < 1 or are_waypoints or (step < 4 and _DATES[0] < largest < _DATES[1])):
        return "s"
    if largest < _LATEST and 4 <= step <= 200 and len(times) >= 10:
        return "ms"
    raise ValueError(
        f"{label!r} rises by {step:.4g} a row, which may or may not be seconds; name its unit, as time_s, time_ms, "
        "time_us or time_ns, or for joint values with rescale={'time': 'ms'} (--rescale time=ms)"
    )


def stored_stamps(archive: Archive, frames: int, near: str = "") -> tuple[str, np.ndarray] | None:
    """The stamps that an archive holds for its frames, with their label."""

    def per_frame(values: np.ndarray) -> bool:  # a single stamp only says when the file was made
        return values.size > 1 or frames == 1

    def fitting(values: np.ndarray) -> bool:
        return values.size == frames

    # Stamps of another length are a fault only if they are in the values' own group. A camera has its own.
    beside = archive.part({key: key for key in archive.keys if key.rpartition("/")[0] == near.rpartition("/")[0]})
    whole, part = (archive.find(names, holding=per_frame, near=near) for names in (WHOLE, PART))
    if whole and part:
        key, stamps = whole, ros_seconds(archive.numbers(whole), archive.numbers(part))
    elif found := archive.find(_STAMPS, holding=fitting, near=near) or beside.find(_STAMPS, holding=per_frame):
        key, stamps = found, archive.numbers(found).squeeze()
    else:
        return None
    if stamps.ndim > 1 or stamps.size != frames:
        raise ValueError(f"{key!r} has shape {stamps.shape}, but there are {frames} frames")
    return "time_s" if key == whole else key if fold(key) in _STAMPS else key.rpartition("/")[2], stamps.ravel()


def ros_seconds(whole: np.ndarray, nanoseconds: np.ndarray) -> Floats:
    return whole - np.fmin.reduce(whole, axis=None) + 1e-9 * nanoseconds


def stored_times(archive: Archive, frames: int) -> Floats | None:
    """The times that an archive holds for its frames, from 0."""
    stored = stored_stamps(archive, frames)
    return None if stored is None else seconds(*stored, "frame {}".format)


def stored_fps(archive: Archive) -> float | None:
    """The rate that an archive states, as a rate or as the time between frames."""

    def constant(values: np.ndarray) -> bool:
        return values.dtype.kind != "O" and len(np.unique(values)) == 1

    rate = archive.find(_RATES, holding=constant)
    key = rate or archive.find(_ROW_STEPS if archive.find(_SUBSTEPS) else _STEPS, holding=constant)
    if key is None:
        return None
    values = np.unique(archive.numbers(key))
    if not 1e-9 < values[0] < 1e9:
        raise ValueError(f"{key!r} must be one positive number")
    return float(values[0]) if rate else 1 / float(values[0])


def rate_for(stored: float | None, producer: Producer, options: LogOptions) -> float:
    """The rate of rows that have no times."""
    return stored or options.fps or producer.usual_fps or DEFAULT_FPS


def is_timing(key: str) -> bool:
    """Whether an archive's key holds a rate, a time stamp or a part of one."""
    return fold(key.rpartition("/")[2]) in (*_RATES, *_STEPS, *_STAMPS, *WHOLE, *PART)


def refuse_other_timing(archive: Archive, frames: int, flag: str, known: Collection[str] = ()) -> None:
    """A motion must not play at the default rate while the file seems to hold another.

    `flag` is the one that gives the rate. The `known` keys hold something else.
    """
    remedy = f"give the rate with fps= ({flag})"
    if skip := archive.find(_SUBSTEPS):
        raise ValueError(f"with {skip!r}, a row may last one time step or several; {remedy}")
    for key in archive.keys:
        name, size = key.rpartition("/")[2], math.prod(shape := archive.shape(key))
        if key in known or size not in (1, frames):
            continue
        is_a_clock = shape[:1] == (frames,) and runs_like_a_clock(name, archive.array(key).ravel())
        if is_a_clock or _tells_rate(name) or (size > 1 and tells_time(name)):
            raise ValueError(
                f"{key!r} may say when its frames are, but it is not a key that is known, such as time, fps or dt; "
                f"rename it, or {remedy}"
            )


def runs_like_a_clock(label: str, values: np.ndarray) -> bool:
    """Whether values always rise, mostly by even steps, and are not a count of the rows."""
    if values.dtype.kind not in "fiuMm" or len(values) < 3 or not _COUNTERS.isdisjoint(fold(label).split("_")):
        return False
    steps = np.diff(values.astype(float))
    if not (steps > 0).all() or (steps == 1).all():
        return False
    return bool(np.mean(abs(steps / np.median(steps) - 1) < 0.5) > 0.8)


def tells_time(label: str) -> bool:
    """Whether an unusual label, such as "wall_clock", seems to be that of a time."""
    return not _TIMING_WORDS.isdisjoint(fold(label).split("_"))


def _tells_rate(key: str) -> bool:
    """Whether an unusual key, such as "sim_dt", seems to be that of a rate or a time step."""
    return fold(key) in _OTHER_RATES or not _RATE_WORDS.isdisjoint(fold(key).split("_"))
