"""From lines of a table to its cells and their numbers."""

import csv
import math
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import compress
from typing import Any

import numpy as np

from marey import limits
from marey.formats.numerals import blocks, number
from marey.maths.arrays import Floats

if sys.version_info >= (3, 11):
    from datetime import datetime

    datetime_fromisoformat = datetime.fromisoformat
else:  # whose own knows neither "Z" nor nanoseconds
    from backports.datetime_fromisoformat import datetime_fromisoformat

NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+(\.\d*|,\d+)?|[.,]\d+)([eE][-+]?\d+)?")
GAPS = ("", "nan", "-nan", "na", "n/a", "#n/a", "null", "none")
"""What a cell without a value holds, in any letter case."""
# In order of preference: a comma may be a decimal mark, and a space may be padding.
_DELIMITERS = ("\t", ";", "|", " ", ",")
# Without a fraction, two parts may be hours and minutes.
_CLOCK = re.compile(r"(?:(\d{1,9}):|(?=.*[.,]))(\d\d?):(\d\d(?:[.,]\d+)?)")
_TELLING_CHARACTERS = 10_000
_COMMENT = re.compile(r"\s*#(?![A-Z/]{3,}[!?0,;\t])")  # but not a spreadsheet's #N/A or #REF!
_Marks = dict[str, tuple[int, str]]
"""For each decimal mark that a table uses, the line and the text of the first number that has it."""
_CONTENT = re.compile(r'[^\s,;|"\x1a]')


def with_content(lines: list[str]) -> list[int]:
    """The numbers of the lines that are more than an empty row of cells."""
    return list(compress(range(len(lines)), map(_CONTENT.search, lines)))


def split(line: str, delimiter: str) -> list[str]:
    """A line's cells, without padding or quotes. A space as the delimiter stands for any run of spaces and tabs."""
    if delimiter == " ":
        line = line.replace("\t", " ").strip()
    if '"' not in line:
        return line.split() if delimiter == " " else list(map(str.strip, line.split(delimiter)))
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:  # an overlong cell, which is no label and no number
        return [line]


def likeliest_delimiter(line: str) -> str:
    """The delimiter that makes the most of a line's cells numbers."""
    present = [delimiter for delimiter in _DELIMITERS if delimiter in line.strip()]
    return max(present, key=lambda delimiter: _numeric_share(line, delimiter), default=";")


def is_comment(line: str) -> bool:
    return "#" in line and _COMMENT.match(line) is not None


def is_data(line: str) -> bool:
    """Whether a line is mostly numbers."""
    return not is_comment(line) and _numeric_share(line, likeliest_delimiter(line)) > 0.5


def numbers(lines: list[str], places: Sequence[int], delimiter: str, width: int) -> Floats:
    """The lines as (rows, width), with NaN where a cell holds no number. `places` are their line numbers."""
    limits.check("bytes of values", 8 * width * len(lines), limits.FILE_BYTES)
    if width * len(lines) > 8 * sum(map(len, lines)) + 10_000:
        raise ValueError(f"its rows are far shorter than the {width:,} columns that it starts with")
    values = np.full((len(lines), width), math.nan, order="F")  # They are read by the column.
    marks: _Marks = {}
    for block in blocks(lines):
        rows = _at_once(lines[block], delimiter, marks)
        margin = "" if rows is None else delimiter * (rows.shape[1] - width)  # of empty cells, after the last column
        if rows is not None and _end_in(lines[block], margin):
            values[block, : rows.shape[1]] = rows[:, :width]
        else:
            _cell_by_cell(lines[block], places[block], delimiter, marks, values[block])
    return values


def clock_times(cells: list[str]) -> Floats:
    """Seconds, for ISO dates or for hours, minutes and seconds. They stop before a cell that is unlike the first."""
    times: list[float] = []
    with suppress(ValueError, TypeError):  # a date with a time zone cannot be compared with one without
        start = None if _CLOCK.fullmatch(cells[0]) else datetime_fromisoformat(cells[0])
        for cell in cells:
            if start:
                times.append((datetime_fromisoformat(cell) - start).total_seconds())
            elif parts := _CLOCK.fullmatch(cell):
                times.append(3600 * int(parts[1] or 0) + 60 * int(parts[2]) + number(parts[3]))
            else:
                break
    return np.array(times)


def _end_in(lines: list[str], margin: str) -> bool:
    """Spaces between cells never leave one empty."""
    return not margin or (" " not in margin and all(line.endswith(margin) for line in lines))


def _numeric_share(line: str, delimiter: str) -> float:
    cells = [cell for cell in split(line[:_TELLING_CHARACTERS], delimiter) if cell]
    return sum(bool(NUMBER.fullmatch(cell)) for cell in cells) / max(len(cells), 1)


def _at_once(lines: list[str], delimiter: str, marks: _Marks) -> Floats | None:
    """The lines as NumPy reads them; None if it cannot, or if they bring a new decimal mark."""
    text = "\n" + "\n".join(lines) + "\n"
    if any(mark in text for mark in ".," if mark != delimiter and mark not in marks):
        return None
    if delimiter != ",":
        text = text.replace(",", ".")
    # A column of remarks must not slow the others down.
    first = enumerate(split(lines[0], delimiter))
    remarks: Any = {column: cache(number) for column, cell in first if cell and math.isnan(number(cell))}

    def parsed(text: str) -> Floats | None:
        with suppress(ValueError):
            filled, separator = text.split("\n"), delimiter.strip(" ") or None
            rows = np.loadtxt(filled, delimiter=separator, comments=None, quotechar='"', ndmin=2, converters=remarks)
            return rows if len(rows) == len(lines) else None
        return None

    if (rows := parsed(text)) is not None or delimiter == " ":
        return rows
    # NumPy refuses empty cells. Matches do not overlap, so a run of them takes two passes.
    for before, after in ("\n", delimiter), (delimiter, "\n"), (delimiter, delimiter), (delimiter, delimiter):
        text = text.replace(before + after, f"{before}nan{after}")
    return parsed(text)


def _cell_by_cell(lines: list[str], places: Sequence[int], delimiter: str, marks: _Marks, values: Floats) -> None:
    width = values.shape[1]
    for place, line, row in zip(places, lines, values, strict=True):
        cells = split(line, delimiter)
        if any(cells[width:]):
            hint = "; if its commas are decimal marks, separate the columns with semicolons" * (delimiter == ",")
            raise ValueError(f"line {place}: it has {len(cells)} cells, but the table has {width} columns{hint}")
        row[: len(cells)] = [number(cell) for cell in cells[:width]]
        for mark in ".,":
            if mark not in marks and (users := [cell for cell in cells if mark in cell and NUMBER.fullmatch(cell)]):
                marks[mark] = place, users[0]
        if len(marks) == 2:
            (first_place, first), (_, second) = marks.values()
            raise ValueError(
                f"line {place}: {second!r} and {first!r} on line {first_place} differ in their decimal mark, "
                "so one may group thousands; write every number with the same mark and no grouping"
            )
