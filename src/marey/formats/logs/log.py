"""What a reader of logs provides, and how an episode is chosen."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from marey.formats.errors import note
from marey.formats.logs.columns import Columns
from marey.formats.logs.options import LogOptions
from marey.formats.logs.vocabulary import Vocabulary
from marey.maths.arrays import Floats
from marey.motion.names import listed

_NUMBER = re.compile(r"(?:[a-z]+[_-]?)?(\d{1,18})", re.IGNORECASE)


class Entry(NamedTuple):
    """A topic, an array or a table's columns, as `marey info` lists it."""

    name: str
    kind: str
    rate: float | None = None
    columns: tuple[str, ...] = ()


class ImageStream(NamedTuple):
    """A camera whose frames are in the log itself."""

    times: Floats
    """Seconds on the clip's clock. Frames from before the clip have negative ones."""
    images: Callable[[int], Iterator[np.ndarray]]
    """Decodes the frames from an index on, one at a time: RGB (H, W, 3) in bytes, or depth (H, W) in metres."""


class VideoSpan(NamedTuple):
    """A camera whose frames are part of a video, between two of its times. `start` is the clip's 0."""

    file: Path
    start: float
    end: float
    rows: Floats | None = None
    """The times of the log's rows. A video that has a frame for each was taken at these, whatever its own rate."""


class Log(ABC):
    """An open file or folder. `episode` is always one of `episodes()`, or None if there are none."""

    kind: str
    """What to call it, such as "a ROS 1 bag"."""
    heading = "Arrays"
    """What its entries are."""
    has_topics = False

    def episodes(self) -> list[str]:
        return []

    @abstractmethod
    def columns(self, episode: str | None, vocabulary: Vocabulary, options: LogOptions) -> Columns: ...

    @abstractmethod
    def entries(self, episode: str | None) -> list[Entry]: ...

    def holds_points(self) -> bool:
        """Whether it holds positions or vertices, which load as a model, in place of joint values."""
        return False

    def cameras(self, episode: str | None) -> list[str]:
        return []

    def camera(
        self, name: str, episode: str | None, vocabulary: Vocabulary, options: LogOptions
    ) -> ImageStream | VideoSpan:
        """One of `cameras`."""
        raise KeyError(name)

    def close(self) -> None:  # noqa: B027
        """Let go of its files."""


def in_number_order(episodes: Iterable[str]) -> list[str]:
    """demo_2 before demo_10."""
    return sorted(episodes, key=lambda name: _number(name) or 0)


def choose_episode(episodes: list[str], options: LogOptions) -> str | None:
    """The one with the name or the number that is asked for, or that a key lies in; or else the first."""
    wanted = options.episode
    if wanted is None:
        if inside := [part for key in options.keys for part in key.split("/")[:-1] if part in episodes]:
            return inside[0]
        if len(episodes) > 1:
            note(None, f"this is the first of its {len(episodes):,} episodes; choose another with episode= (--episode)")
        return next(iter(episodes), None)
    if wanted in episodes:
        return str(wanted)
    numbers = list(map(_number, episodes))
    numbered: dict[int | None, str | None] = dict(zip(numbers, episodes, strict=True))
    if None in numbered or len(numbered) < len(episodes) or not episodes:
        numbered = dict(enumerate(episodes or [None]))
    if (number := _number(str(wanted))) not in numbered:
        raise ValueError(f"it has no episode {wanted!r}: it holds {listed(episodes) or 'only one motion'}")
    return numbered[number]


def rate_of_rows(times: np.ndarray) -> float | None:
    span = float(np.ptp(times)) if len(times) else 0.0
    return (len(times) - 1) / span if span > 0 else None


def _number(name: str) -> int | None:
    parts = _NUMBER.fullmatch(name)
    return int(parts[1]) if parts else None
