"""LeRobot data sets. Version 2 has files for each episode; version 3 packs episodes together, with an index."""

import json
import math
import re
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from marey import inputs
from marey.formats.errors import reading
from marey.formats.logs.archives import Archive
from marey.formats.logs.array_logs import ArrayLog, episode_names, episode_number
from marey.formats.logs.log import ImageStream, VideoSpan
from marey.formats.logs.options import LogOptions
from marey.formats.logs.parquet import Parquet
from marey.formats.logs.producers import LEROBOT, Producer
from marey.formats.logs.vocabulary import Vocabulary
from marey.formats.resources import check_file
from marey.formats.text import read_text

INFO = "meta/info.json"
_ONE_EPISODE = re.compile(r"episode_(\d{1,18})")


class LeRobot(ArrayLog):
    """A data set's folder, or one of its Parquet files."""

    def __init__(self, path: Path) -> None:
        self._only = None if inputs.is_folder(path) else path.absolute()
        self._root = path if self._only is None else self._only.parents[2]
        with reading(INFO):
            info = json.loads(read_text(self._root / INFO))
            self._features: dict[str, Any] = dict(info["features"])
            self._fps = info.get("fps")
        self.kind = f"a LeRobot data set, {info.get('codebase_version')}, of the robot {info.get('robot_type')}"
        self._open: dict[Path, Parquet] = {}

    def close(self) -> None:
        for file in self._open.values():
            file.close()

    def episodes(self) -> list[str]:
        """Those whose files are there: people often download only a few."""
        if not self._files:
            raise ValueError("it has no episodes: no Parquet file is in its data folder")
        return list(self._files)

    def producer(self, archive: Archive) -> Producer:
        return LEROBOT

    def archive(self, episode: str | None) -> Archive:
        sources = self._data(episode).sources(episode)
        for key, feature in self._features.items():
            names = _names(feature.get("names"))
            if key in sources and names and [len(names)] == feature.get("shape"):
                sources[f"{key}/names"] = partial(np.array, names)
        return Archive(sources | ({"fps": partial(np.array, self._fps)} if self._fps else {}))

    def cameras(self, episode: str | None) -> list[str]:
        videos = [key for key, feature in self._features.items() if feature.get("dtype") == "video"]
        return videos + self._data(episode).cameras(episode)

    def camera(
        self, name: str, episode: str | None, vocabulary: Vocabulary, options: LogOptions
    ) -> ImageStream | VideoSpan:
        if name in self._data(episode).cameras(episode):
            return self._data(episode).camera(name, episode, vocabulary, options)
        span = 0.0, math.inf
        if (place := f"videos/{name}") + "/file_index" in self._index:
            row = self._index["episode_index"].index(episode_number(str(episode)))
            found = [self._root / f"{self._packed(place, row)}.mp4"]
            span = self._index[f"{place}/from_timestamp"][row], self._index[f"{place}/to_timestamp"][row]
        else:
            found = [file for file in inputs.glob(self._root, f"videos/*/*/{episode}.mp4") if file.parent.name == name]
        if not (found and inputs.is_file(found[0])):
            raise ValueError(f"the video of {name!r} for {episode} is not in its videos folder")
        check_file(found[0])
        stamps = self._data(episode).sources(episode).get("timestamp")
        rows = self.row_times(self.archive(episode), len(stamps()), options) if stamps else None
        return VideoSpan(found[0], *span, rows)

    def _parquet(self, path: Path) -> Parquet:
        if path not in self._open:
            with reading(path.name):
                self._open[path] = Parquet(path)
        return self._open[path]

    def _data(self, episode: str | None) -> Parquet:
        return self._parquet(self._files[str(episode)])

    @cached_property
    def _files(self) -> dict[str, Path]:
        """The file of each episode."""
        files = [self._only] if self._only else inputs.glob(self._root, "data/*/*.parquet")
        found: dict[int, Path] = {}
        listed: dict[Path, list[int]] = {}
        if not self._only:
            for row, index in enumerate(self._index.get("episode_index", ())):
                listed.setdefault(self._root / f"{self._packed('data', row)}.parquet", []).append(index)
        for file in files:
            if name := _ONE_EPISODE.fullmatch(file.stem):
                found[int(name[1])] = file
            else:
                found |= dict.fromkeys(listed.get(file) or map(episode_number, self._parquet(file).episodes()), file)
        return dict(zip(episode_names(list(found)), map(found.__getitem__, sorted(found)), strict=True))

    @cached_property
    def _index(self) -> dict[str, list[Any]]:
        """The columns of version 3's table of episodes that say where each is."""
        columns: dict[str, list[Any]] = {}
        for file in inputs.glob(self._root, "meta/episodes/*/*.parquet"):
            for key, read in self._parquet(file).sources(None).items():
                if key == "episode_index" or key.startswith(("data/", "videos/")):
                    columns.setdefault(key, []).extend(read().tolist())
            self._open.pop(file).close()
        return columns

    def _packed(self, place: str, row: int) -> str:
        chunk, file = (int(self._index[f"{place}/{part}_index"][row]) for part in ("chunk", "file"))
        return f"{place}/chunk-{chunk:03d}/file-{file:03d}"


def _names(names: Any) -> list[str]:
    """A feature's names, which may be nested in a list, or under a key such as "motors"."""
    if isinstance(names, dict):
        is_numbered = all(isinstance(place, int) for place in names.values())
        names = sorted(names, key=names.__getitem__) if is_numbered else list(names.values())
    if isinstance(names, list):
        return [name for each in names for name in _names(each)]
    return [] if names is None else [str(names)]
