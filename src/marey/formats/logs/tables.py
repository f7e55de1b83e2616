"""Tables of numbers in text, as programs and spreadsheets save them."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import NoReturn

import numpy as np

from marey import limits
from marey.formats.logs.cells import (
    GAPS,
    NUMBER,
    clock_times,
    is_comment,
    is_data,
    likeliest_delimiter,
    numbers,
    split,
    with_content,
)
from marey.formats.logs.labels import is_unit
from marey.formats.numerals import USABLE, number, usable
from marey.maths.arrays import Floats

SUFFIXES = (".csv", ".tsv", ".txt")

_LONGEST_LINE = 1_000_000
_TITLE_ROWS = 100
_TELLING_LABELS = 200


class Table:
    """Rows of numbers under an optional header. Titles, comments, empty rows and a closing note are left out.

    The numbers are parsed when they are first needed, so a wrong header is reported at once.

    Args:
        text: The whole table, with "\\n" for line ends.
        expected: Recognises column labels, which tells the header from the titles above it.
    """

    def __init__(self, text: str, expected: Callable[[str], bool]) -> None:
        limits.check("lines", text.count("\n") - _TITLE_ROWS, limits.FRAMES)
        lines = text.split("\n")
        if len(longest := max(lines, key=len)) > _LONGEST_LINE:
            raise ValueError(f"line {lines.index(longest) + 1}: it is past the limit of {_LONGEST_LINE:,} characters")
        filled = with_content(lines)
        start, header, delimiter = _find_header([lines[index] for index in filled[:_TITLE_ROWS]], expected)
        self.header_place = f"line {filled[start - 1] + 1}" if header else ""
        repeat = lines[filled[start - 1]] if header else None  # logs that were joined hold their header again
        body = [row for row in filled[start:] if (line := lines[row]) != repeat and not is_comment(line)]
        if not body:
            raise ValueError("it has no rows of numbers")
        if delimiter not in lines[body[0]].strip() and (header is None or len(header) > 1):
            delimiter = likeliest_delimiter(lines[body[0]])

        first = split(lines[body[0]], delimiter)
        units = [cell.strip("()[]-") for cell in first]
        if header and (any(map(is_unit, units)) or not any(units)) and not any(map(NUMBER.fullmatch, units)):
            header = [f"{name} ({unit})" if unit else name for name, unit in zip_longest(header, units, fillvalue="")]
            body = body[1:] or body
        if sum(map(bool, header or first)) > 1:
            while len(body) > 1 and _is_note(split(lines[body[-1]], delimiter)):
                del body[-1]
        if header and (garbled := [label for label in header if "\N{REPLACEMENT CHARACTER}" in label]):
            raise ValueError(f"{self.header_place}: {garbled[0]!r} is not UTF-8; save the table as 'CSV UTF-8'")

        self._lines, self._places = [lines[row] for row in body], [row + 1 for row in body]
        self._delimiter, self._header, self._width = delimiter, header, len(header or first)
        self._named = [column for column, label in enumerate(header or ()) if label]
        labels = [label for label in header or () if label]
        self.labels = labels if labels and (not _is_numbering(labels) or all(map(expected, labels))) else None
        """The header's labels, if it has names. A row of units under it is added to them, as in "elbow (deg)"."""

    def __len__(self) -> int:
        return len(self._lines)

    @cached_property
    def columns(self) -> Sequence[int]:
        """The columns that count: not an empty margin, nor the row numbers that pandas writes without a label."""
        values = self._values
        filled = np.flatnonzero(~np.isnan(values).all(axis=0)).tolist()
        if self._header is None:
            return range(min(filled, default=0), max(filled, default=-1) + 1)
        named = self._named
        for column in sorted({*filled} - {*named}):
            if column > named[0] or (values[:, column] != np.floor(values[:, column])).any():
                raise ValueError(f"{self.header_place}: column {column + 1} holds values but has no name")
        return named

    def is_remarks(self, index: int) -> bool:
        """Whether one of the labelled columns holds no number at all."""
        column = self._named[index]
        return not NUMBER.fullmatch(self._cell(0, column)) and bool(np.isnan(self._values[:, column]).all())

    def check_first_row(self, indices: Iterable[int]) -> None:
        """Refuse labelled columns that start with no number, before the time to parse a long table is spent."""
        first = dict(enumerate(split(self._lines[0], self._delimiter)))
        for index in indices if self.labels else ():
            if not usable(number(cell := first.get(self._named[index], ""))) and cell.casefold() not in GAPS:
                self._refuse(0, index, self._named[index], USABLE)

    def place(self, row: int) -> str:
        return f"line {self._places[row]}"

    def read(self, index: int, *, gaps: bool = False) -> Floats:
        """The values of one of `columns`. Only a column that is asked for has to hold numbers, or `gaps`, as NaN."""
        column = self.columns[index]
        sound = usable(self._values[:, column])
        if gaps and not sound.all():
            sound |= self._gaps[:, column]
        if not sound.all():
            self._refuse(int(sound.argmin()), index, column, USABLE)
        return self._values[:, column]

    def read_times(self, index: int, *, gaps: bool = False) -> Floats:
        """`read` for a labelled column that may hold clock times or ISO dates, which it gives in seconds."""
        column = self._named[index]
        if ":" not in self._cell(0, column):
            return self.read(index, gaps=gaps)
        times = clock_times(self.words(index))
        if len(times) < len(self):
            self._refuse(len(times), index, column, "a time like 2024-05-01 13:02:03.5 or 0:02:03.5, in every row")
        return times

    def words(self, index: int) -> list[str]:
        """The text of one of the labelled columns."""
        return [self._cell(row, self._named[index]) for row in range(len(self))]

    def _cell(self, row: int, column: int) -> str:
        return "".join(split(self._lines[row], self._delimiter)[column : column + 1])

    def _refuse(self, row: int, index: int, column: int, wanted: str) -> NoReturn:
        label, cell = repr(self.labels[index]) if self.labels else column + 1, self._cell(row, column)
        found = f"holds {cell!r:.40}, which is not {wanted}" if cell else "is empty"
        raise ValueError(f"{self.place(row)}: column {label} {found}")

    @cached_property
    def _gaps(self) -> np.ndarray:
        """Which cells are empty or say that they have no value. Those that a short row lacks are not among them."""
        gaps = np.zeros(self._values.shape, bool)
        for row in np.flatnonzero(np.isnan(self._values).any(axis=1)).tolist():
            cells = split(self._lines[row], self._delimiter)[: self._width]
            gaps[row, : len(cells)] = [cell.casefold() in GAPS for cell in cells]
        return gaps

    @cached_property
    def _values(self) -> Floats:
        return numbers(self._lines, self._places, self._delimiter, self._width)


def _find_header(lines: list[str], expected: Callable[[str], bool]) -> tuple[int, list[str] | None, str]:
    """The index of the line after the titles and the header, the header if there is one, and its delimiter."""
    best: tuple[int, list[str] | None, str] = 0, None, ","
    most = 0
    for index, line in enumerate(lines):
        if most and is_data(line):
            break
        for delimiter in ";\t|, ":
            cells = split(line.lstrip("#% "), delimiter)  # NumPy and ROS write the header as a comment
            labels = [cell for cell in cells if cell][:_TELLING_LABELS]
            # Joints may be named by numbers, but a row of values is not a header for holding some of those.
            if any(map(NUMBER.fullmatch, labels)):
                known = len(labels) if len(set(labels)) == len(labels) and all(map(expected, labels)) else 0
            else:
                known = sum(map(expected, set(labels)))
            if known > max(most, len(labels) // 2):
                best, most = (index + 1, cells, delimiter), known
    return best if most else _header_above_numbers(lines)


def _header_above_numbers(lines: list[str]) -> tuple[int, list[str] | None, str]:
    """`_find_header` for a table in which no line has the expected labels."""
    start = next((index for index, line in enumerate(lines) if is_data(line)), None)
    if start is None:
        raise ValueError("it has no rows of numbers")
    delimiter = likeliest_delimiter(lines[start])
    first = [cell for cell in split(lines[start], delimiter) if cell]
    if _is_numbering(first) and len(first) > 1 and any("." in line for line in lines[start:]):
        return start + 1, split(lines[start], delimiter), delimiter
    above = split(lines[start - 1].lstrip("#% "), delimiter) if start else []
    names = sum(map(bool, above))
    is_prose = delimiter == " " and names != len(first)
    return start, above if names == len(first) or (names > 1 and not is_prose) else None, delimiter


def _is_numbering(cells: list[str]) -> bool:
    """Whether a row is 0, 1, 2..., the header that pandas gives to an array without names."""
    return cells == list(map(str, range(len(cells))))


def _is_note(cells: list[str]) -> bool:
    """Whether a row is one cell of prose, such as "Exported on Monday", rather than values that were cut short."""
    return not any(cells[1:]) and sum(map(str.isalpha, cells[0])) > 3
