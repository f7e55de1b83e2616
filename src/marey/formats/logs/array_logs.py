"""Logs that are named arrays: NPY, NPZ, JSON and pickles here, and the basis of HDF5, Parquet and LeRobot."""

import re
from abc import abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from marey.formats.logs.archives import Archive, names_in
from marey.formats.logs.columns import Columns
from marey.formats.logs.labels import EPISODE
from marey.formats.logs.layouts import Layout, names_of, rate_of, usual_values
from marey.formats.logs.log import Entry, Log, in_number_order, rate_of_rows
from marey.formats.logs.options import LogOptions
from marey.formats.logs.producers import PBHC, Producer, matching, producer_of
from marey.formats.logs.timing import elapsed, rate_for, stored_stamps
from marey.formats.logs.vocabulary import Vocabulary
from marey.maths.arrays import Floats

EPISODE_GROUP = re.compile(r"(?:data/)?(?:demo|episode|ep|traj|trajectory|rollout)[_-]?\d+", re.IGNORECASE)


class ArrayLog(Log):
    @abstractmethod
    def archive(self, episode: str | None) -> Archive:
        """The arrays of one episode, with those that all share."""

    def producer(self, archive: Archive) -> Producer:
        return producer_of(archive.keys)

    def columns(self, episode: str | None, vocabulary: Vocabulary, options: LogOptions) -> Columns:
        archive = self.archive(episode)
        return Layout(archive, self.producer(archive), vocabulary, options).columns()

    def entries(self, episode: str | None) -> list[Entry]:
        archive = self.archive(episode)
        shapes = {key: archive.shape(key) for key in archive.keys}
        entries, rates = [], {}
        for key, shape in shapes.items():
            folder, _, name = key.rpartition("/")
            if name == "names" and folder in shapes:
                continue
            entry = Entry(key or "(no name)", " x ".join(map(str, shape)))
            with suppress(ValueError):
                if not shape or shape == (1,):
                    entry = entry._replace(kind=f"= {archive.array(key).item()!s:.60}".partition("\n")[0])
                elif len(shape) == 1 and shape[0] < 1000 and names_in(archive.array(key)):
                    entry = entry._replace(columns=tuple(archive.words(key)))
                elif len(shape) > 1 and shape[0] > 1:
                    if f"{key}/names" in shapes:
                        entry = entry._replace(columns=tuple(names_of(archive, key) or ()))
                    if shape[0] not in rates:
                        rates[shape[0]] = self._rate(archive, shape[0], key)
                    entry = entry._replace(rate=rates[shape[0]])
            entries.append(entry)
        return entries

    def row_times(self, archive: Archive, rows: int, options: LogOptions) -> Floats:
        """The seconds on the clip's clock of an array's rows."""
        if stamps := stored_stamps(archive, rows):
            return elapsed(*stamps, options.rescale.get("time"))
        producer = self.producer(archive)
        return np.arange(rows) / rate_for(rate_of(archive, producer), producer, options)

    def _rate(self, archive: Archive, rows: int, key: str) -> float | None:
        stamps = stored_stamps(archive, rows, key)
        if stamps is None:
            return rate_of(archive, self.producer(archive))
        return rate_of_rows(elapsed(*stamps))


class ArchiveLog(ArrayLog):
    """Its episodes are groups of arrays, or else the rows that share a value of `episode_index`."""

    def __init__(self, source: Path | Archive) -> None:
        self._whole = source if isinstance(source, Archive) else Archive(source)
        self.kind = "a file of arrays"

    def episodes(self) -> list[str]:
        return list(self._groups) or episode_names(self._indices)

    def archive(self, episode: str | None) -> Archive:
        whole = self._whole
        if episode is None:
            return whole
        if not self._groups:
            return whole.part({key: key for key in whole.keys}, self._indices == episode_number(episode))
        groups, own = tuple(self._groups.values()), self._groups[episode]
        shared = {key: key for key in whole.keys if not key.startswith(groups)}
        return whole.part(shared | {key: key.removeprefix(own) for key in whole.keys if key.startswith(own)})

    def holds_points(self) -> bool:
        archive = self.archive(next(iter(self.episodes()), None))
        values = usual_values(archive, self.producer(archive))
        return any(len(archive.shape(key)) > 2 for key in (archive.keys if values is None else [values])) or bool(
            archive.find(("parents", "faces", "betas")) and not self.producer(archive).name
        )

    @cached_property
    def _groups(self) -> dict[str, str]:
        """By the name of each episode, the start of its keys."""
        keys, mark = self._whole.keys, PBHC.marks[0]
        starts = [key.removesuffix(mark) for key in matching(mark, keys) if key != mark] or in_number_order(
            dict.fromkeys(
                found[0] for key in keys if (found := EPISODE_GROUP.match(key)) and key[found.end() :][:1] == "/"
            )
        )
        groups = {start.rstrip("/").rpartition("/")[2]: start.rstrip("/") + "/" for start in starts}
        return groups if len(groups) == len(starts) else {start.rstrip("/"): start for start in starts}

    @cached_property
    def _indices(self) -> np.ndarray:
        key = self._whole.find(EPISODE, holding=lambda values: values.size > 1 and values.dtype.kind in "iuf")
        return np.empty(0) if key is None else self._whole.numbers(key).ravel()


def episode_names(indices: Iterable[float]) -> list[str]:
    """For the values of an `episode_index`."""
    return [f"episode_{int(index):06d}" for index in np.unique(np.asarray(indices))]


def episode_number(name: str) -> int:
    return int(name.removeprefix("episode_"))
