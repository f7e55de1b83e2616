"""ROS's JointState messages, from any number of publishers, as a column for each joint on one clock."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from marey.formats.errors import note
from marey.formats.logs.columns import Column
from marey.formats.logs.series import Series, first_reset
from marey.formats.numerals import usable
from marey.maths.arrays import Floats, Ints

_JUMP = 5.0
"""Seconds. Stamps that leap by this much, while the messages keep arriving, come from different clocks."""
_SKEW = 1.0
"""Seconds within which another topic's stamps count as being from the joints' clock."""
_DISAGREEMENT = 0.1
"""Radians or metres between two publishers of one joint, beyond what their delays explain."""


class Stream(NamedTuple):
    """The messages of one publisher that list the same joints. Times are nanoseconds."""

    label: str
    names: tuple[str, ...]
    receipts: Ints
    stamps: Ints
    positions: Floats


class Clock:
    """Seconds from the first message: by the header stamps, or if those are not of one sound clock, by receipt."""

    def __init__(self, streams: list[Stream], choice: str | None) -> None:
        order = np.argsort(receipts := np.concatenate([each.receipts for each in streams]), kind="stable")
        self._receipts, stamps = receipts[order], np.concatenate([each.stamps for each in streams])[order]
        self._by_header = choice != "receipt"
        if choice is None and (fault := _fault(streams, self._receipts, stamps)):
            note(None, f"its header stamps {fault}, so the times of receipt are used")
            self._by_header = False
        self._origin = int((stamps if self._by_header else receipts).min())
        self._times = self.of_joints(self._receipts, stamps)

    def of_joints(self, receipts: Ints, stamps: Ints) -> Floats:
        return ((stamps if self._by_header else receipts) - self._origin).astype(float) / 1e9

    def of_others(self, receipts: Ints, stamps: Ints) -> Floats:
        """For another topic. If its stamps are from another clock, it is placed by the joints that arrived with it."""
        since, known = ((each - self._receipts[0]) * 1e-9 for each in (receipts, self._receipts))
        arrived = since + np.interp(since, known, self._times - known)
        stamped = self.of_joints(receipts, stamps)
        is_sound = np.median(np.abs(stamped - arrived)) < _SKEW and first_reset(stamped) is None
        return stamped if is_sound and (len(stamps) == 1 or np.ptp(stamps)) else np.maximum.accumulate(arrived)


def joint_columns(streams: list[Stream], clock: Clock) -> list[Column]:
    """In the order in which the joints first appear."""
    sources: dict[str, dict[str, Series]] = {}
    for stream in streams:
        times = clock.of_joints(stream.receipts, stream.stamps)
        for name, values in zip(stream.names, stream.positions.T, strict=True):
            sources.setdefault(name, {})[stream.label] = Series(times, np.where(usable(values), values, np.nan))
    merged = {name: _merged(name, each) for name, each in sources.items()}
    return [Column(name, values.view, times=times) for name, (times, values) in merged.items()]


def _fault(streams: list[Stream], receipts: Ints, stamps: Ints) -> str | None:
    if (np.abs(np.diff(stamps)) > 10 * np.diff(receipts) + _JUMP * 1e9).any() and np.ptp(receipts):
        return "leap from one clock to another"
    for stream in streams:
        if 2 * len(np.unique(stream.stamps)) <= len(np.unique(stream.receipts)):
            return "stand still"
        if first_reset((stream.stamps - stream.stamps[0]) * 1e-9) is not None and np.any(stamps != receipts):
            return "go back"
    return None


def _merged(name: str, sources: dict[str, Series]) -> Series:
    """One joint from all its publishers. One that only repeats a default gives way to one that measures."""
    kept = dict(sources)
    for pair in combinations([label for label, each in sources.items() if len(each.times) > 2][:16], 2):
        first, second = (sources[label] for label in pair)
        shared = (first.times > second.times[0]) & (first.times < second.times[-1])
        gaps = np.abs(np.interp(first.times[shared], *second) - first.values[shared])
        still = [label for label in pair if not np.ptp(sources[label].values)]
        if len(gaps) > 1 and len(still) == 1 and gaps.max() > 0:
            kept.pop(still[0], None)
            note(None, f"skipped the constant values of {still[0]}, for joints that another publisher moves")
        elif len(gaps) > 1 and np.median(gaps) > _DISAGREEMENT:
            raise ValueError(f"{pair[0]} and {pair[1]} disagree about {name!r}; choose one with topic= (--topic)")
    if len(kept) == 1:
        return next(iter(kept.values()))
    times, values = map(np.concatenate, zip(*kept.values(), strict=True))
    order = np.argsort(times, kind="stable")
    return Series(times[order], values[order])


def of_topics(streams: list[Stream], topics: tuple[str, ...]) -> list[Stream]:
    """Those that `topics` choose by number, as "/joint_states#2" does, and all those of a topic that has none."""
    numbered = {f"/{topic.lstrip('/')}" for topic in topics if "#" in topic}
    narrowed = {topic.partition("#")[0] for topic in numbered}
    if missing := numbered - {each.label for each in streams}:
        raise ValueError(f"it has no publisher {min(missing)}, only {', '.join(each.label for each in streams)}")
    return [each for each in streams if each.label in numbered or each.label.partition("#")[0] not in narrowed]
