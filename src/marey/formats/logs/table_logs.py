"""Logs in text: a table of numbers, a table with arrays in its cells, or what ROS's tools print."""

import csv
import re
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np

from marey.formats.logs import echoes
from marey.formats.logs.archives import Archive
from marey.formats.logs.array_logs import ArchiveLog, episode_names, episode_number
from marey.formats.logs.columns import Column, Columns
from marey.formats.logs.labels import EPISODE, fold, split_unit
from marey.formats.logs.log import Entry, Log, rate_of_rows
from marey.formats.logs.options import STILL, LogOptions
from marey.formats.logs.tables import Table
from marey.formats.logs.timing import PART, WHOLE, elapsed, ros_seconds
from marey.formats.logs.vocabulary import Vocabulary
from marey.formats.numerals import number
from marey.formats.text import read_text
from marey.motion.model import Model

_HEAD = 2**16
_ARRAY_CELL = re.compile(r"""(?:^|[,;\t])"?\[\s*[-+]?(?:\.?\d|nan|np\.)[^\[\]]*\]"?(?:[,;\t]|$)""", re.MULTILINE)
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
"""How NumPy 2 prints the numbers in a list."""


def open_table(path: Path) -> Log:
    text = read_text(path)
    if echoes.is_echo(head := text[:_HEAD]):
        return echoes.EchoLog(text, head)
    cell = _ARRAY_CELL.search(head)
    if cell and (header := text[: text.rfind("\n", 0, cell.start() + 1) + 1].rstrip("\n,;\t ")):
        return ArchiveLog(_with_arrays_in_cells(text[header.rfind("\n") + 1 :]))
    return TableLog(text)


class TableLog(Log):
    kind, heading = "a table", "Columns"

    def __init__(self, text: str) -> None:
        self._text, self._general = text, Vocabulary(Model())
        self._table = cache(lambda vocabulary: Table(text, vocabulary.knows))

    def episodes(self) -> list[str]:
        return episode_names(self._indices(self._general)) if "episode" in self._text[:_HEAD].casefold() else []

    def columns(self, episode: str | None, vocabulary: Vocabulary, options: LogOptions) -> Columns:
        if options.base not in (None, STILL):
            raise ValueError(
                "a table's base is in its columns base_x, base_y and so on, which joints= (--joints) can name"
            )
        table = self._table(vocabulary)
        labels = table.labels or [""] * len(table.columns)
        rows = (
            np.arange(len(table))
            if episode is None
            else np.flatnonzero(self._indices(vocabulary) == episode_number(episode))
        )

        def read(index: int) -> np.ndarray:
            return (table.read_times(index, gaps=True) if table.labels else table.read(index, gaps=True))[rows]

        values = [Column(label, partial(read, index)) for index, label in enumerate(labels)]
        columns = Columns(values, is_flat=True, table=table, place=lambda row: table.place(rows[row]))
        # A ROS stamp's two parts are the time, unless the exporter has added one of its own.
        whole, part = (
            [index for index, label in enumerate(labels) if re.fullmatch(f"(.*_)?({'|'.join(names)})", fold(label))]
            for names in (WHOLE, PART)
        )
        if whole and part:
            if all(vocabulary.kind(label) != "time" for at, label in enumerate(labels) if at not in whole + part):
                columns.others = [Column("time_s", lambda: ros_seconds(read(whole[0]), read(part[0])))]
            for index in whole + part:
                values[index] = values[index]._replace(label="index")
        return columns

    def entries(self, episode: str | None) -> list[Entry]:
        columns = self.columns(episode, self._general, LogOptions())
        clock = next(
            (each for each in (*columns.values, *columns.others) if self._general.kind(each.label) == "time"), None
        )
        table, rate = self._table(self._general), None
        rows = len(table) if episode is None else int((self._indices(self._general) == episode_number(episode)).sum())
        if clock:
            with suppress(ValueError):
                rate = rate_of_rows(elapsed(clock.label, clock.read()))
        return [
            Entry(
                "named" if table.labels else "(no names)",
                f"{rows} x {len(columns.values)}",
                rate,
                tuple(table.labels or ()),
            )
        ]

    def holds_points(self) -> bool:
        labels = [split_unit(label)[0] for label in self._table(self._general).labels or ()]
        coordinates = [label for label in labels if label[-1:] in ("x", "y", "z") and not self._general.knows(label)]
        return 2 * len(coordinates) > len(labels)

    def _indices(self, vocabulary: Vocabulary) -> np.ndarray:
        table = self._table(vocabulary)
        labels = list(map(fold, table.labels or ()))
        index = next((labels.index(name) for name in EPISODE if name in labels), None)
        return np.empty(0) if index is None or table.is_remarks(index) else table.read(index)


def _with_arrays_in_cells(text: str) -> Archive:
    """A table whose first line is its header, as pandas writes one with a column of arrays or lists."""
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    reader = csv.reader(text.splitlines(keepends=True), delimiter=delimiter)
    header = next(reader)
    rows = [
        (reader.line_num - 1, row) for row in reader if any(cell.strip() for cell in row[1:]) or "[" in "".join(row)
    ]
    for line, row in rows:
        if len(row) != len(header):
            raise ValueError(f"line {line} below the header: it has {len(row)} cells, not {len(header)}")

    def read(index: int) -> np.ndarray:
        cells = [row[index].strip() for _, row in rows]
        if not any(cell.startswith("[") for cell in cells):
            values = np.array([number(cell) for cell in cells])
            return np.array(cells) if np.isnan(values).any() else values
        arrays = [
            _NUMPY_SCALAR.sub(r"\1", cell).strip("[]").replace(",", " ").replace("'", " ").split() for cell in cells
        ]
        width = max(map(len, arrays))
        for (line, _), array in zip(rows, arrays, strict=True):
            if array and len(array) != width:
                raise ValueError(f"line {line} below the header: it has {len(array)} values, not {width}")
        return np.array([array or ["nan"] * width for array in arrays])

    return Archive({label.strip(): partial(read, index) for index, label in enumerate(header) if label.strip()})
