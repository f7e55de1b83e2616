"""Parquet files: a column for each joint, or columns of arrays, as in a LeRobot data set."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from marey import limits
from marey.formats.logs import images
from marey.formats.logs.archives import Archive, Sources
from marey.formats.logs.array_logs import ArrayLog, episode_names, episode_number
from marey.formats.logs.labels import EPISODE
from marey.formats.logs.log import ImageStream
from marey.formats.logs.options import LogOptions
from marey.formats.logs.vocabulary import Vocabulary
from marey.formats.resources import check_file


class Parquet(ArrayLog):
    kind = "a Parquet file"

    def __init__(self, path: Path) -> None:
        check_file(path)
        self._stream = pa.OSFile(str(path))  # never a name, which pyarrow might take for a URL
        try:
            self._file = pq.ParquetFile(self._stream)
        except pa.ArrowException as error:
            raise ValueError(f"it cannot be read as Parquet: {error}") from error
        limits.check("frames", self._file.metadata.num_rows, limits.FRAMES)
        self._types = {field.name: field.type for field in self._file.schema_arrow}

    def close(self) -> None:
        self._stream.close()

    def episodes(self) -> list[str]:
        return episode_names(self._indices)

    def archive(self, episode: str | None) -> Archive:
        return Archive(self.sources(episode))

    def sources(self, episode: str | None) -> Sources:
        """Each column but the images, and each field of a column of records."""
        cameras = self.cameras(episode)
        paths: list[tuple[str, ...]] = [(name,) for name in self._types if name not in cameras and name[:2] != "__"]
        sources: Sources = {}
        for path in paths:
            kind = self._types[path[0]]
            for name in path[1:]:
                kind = kind.field(name).type
            if pa.types.is_struct(kind):
                paths += [(*path, field.name) for field in kind]
            else:
                sources["/".join(path)] = partial(self._read, path, episode)
        return sources

    def cameras(self, episode: str | None) -> list[str]:
        """Columns of images, as Hugging Face's `datasets` stores them."""
        return [
            name
            for name, kind in self._types.items()
            if pa.types.is_struct(kind) and "bytes" in [each.name for each in kind]
        ]

    def camera(self, name: str, episode: str | None, vocabulary: Vocabulary, options: LogOptions) -> ImageStream:
        groups, rows = self._rows(episode)

        def decoded(first: int) -> Iterator[np.ndarray]:
            cells = (cell for batch in self._file.iter_batches(16, groups, [name]) for cell in batch.column(0))
            for cell in islice(compress(cells, rows), first, None):
                if (data := cell["bytes"].as_py()) is None:
                    raise ValueError("its images are not in the file")
                yield images.from_file(data)

        return ImageStream(self.row_times(self.archive(episode), int(rows.sum()), options), decoded)

    @cached_property
    def _indices(self) -> np.ndarray:
        name = next((name for name in EPISODE if name in self._types), None)
        indices = np.empty(0) if name is None else self._read((name,), None).ravel()
        return indices if indices.dtype.kind in "iuf" else np.empty(0)

    def _rows(self, episode: str | None) -> tuple[list[int], np.ndarray]:
        """The groups of rows that hold an episode, and a mask of its rows within them."""
        sizes = [self._file.metadata.row_group(index).num_rows for index in range(self._file.num_row_groups)]
        mask = np.ones(sum(sizes), bool) if episode is None else self._indices == episode_number(episode)
        groups = {index: part for index, part in enumerate(np.split(mask, np.cumsum(sizes)[:-1])) if part.any()}
        if not groups:
            raise ValueError(f"it has no rows{f' of {episode}' if episode else ''}")
        return list(groups), np.concatenate(list(groups.values()))

    def _read(self, path: tuple[str, ...], episode: str | None) -> np.ndarray:
        groups, rows = self._rows(episode)
        column = self._file.read_row_groups(groups, [path[0]], use_threads=False).column(path[0])
        column = (column if rows.all() else column.take(np.flatnonzero(rows))).combine_chunks()
        for name in path[1:]:
            column = column.field(name)
        return _as_array(column)


def _as_array(column: Any) -> np.ndarray:
    """Lists become a further axis, and a missing one a row of NaN."""
    column = getattr(column, "storage", column)
    if not hasattr(column, "value_lengths") or not hasattr(column.type, "value_type"):
        values = column.to_numpy(zero_copy_only=False)
        return np.array(values.tolist()) if values.dtype.hasobject else values
    lengths = column.value_lengths().fill_null(0).to_numpy()
    values, filled = _as_array(column.flatten()), lengths > 0
    if (uneven := filled & (lengths != lengths.max())).any():
        raise ValueError(f"row {uneven.argmax()} has {lengths[uneven.argmax()]} values, not {lengths.max()}")
    values = values.reshape(filled.sum(), lengths.max(), *values.shape[1:])
    if filled.all():
        return values
    whole = np.full((len(lengths), *values.shape[1:]), np.nan)
    whole[filled] = values
    return whole
