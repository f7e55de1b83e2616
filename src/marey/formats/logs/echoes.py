"""A JointState topic as `rostopic echo -p` or `ros2 topic echo --csv` prints it. Every row names its own joints."""

import math
import re
from array import array
from collections import defaultdict
from contextlib import suppress
from decimal import Decimal, InvalidOperation

import numpy as np

from marey import limits
from marey.formats.logs.cells import GAPS, NUMBER, split
from marey.formats.logs.columns import Columns
from marey.formats.logs.joint_states import Clock, Stream, joint_columns, of_topics
from marey.formats.logs.labels import fold
from marey.formats.logs.log import Entry, Log, rate_of_rows
from marey.formats.logs.options import STILL, LogOptions
from marey.formats.logs.vocabulary import Vocabulary
from marey.formats.numerals import number

_ROS1_HEADER = re.compile(r"^.*?([,;\t])[ \"]*field.name0\b.*field.position0\b.*$", re.IGNORECASE | re.MULTILINE)
_ROS2_ROW = re.compile(
    r'^"?\d+"?([,;\t]) *"?\d{1,9}"?\1(?! *"?[-+.\d])[^,;\t\n]*\1 *"?(?!nan\b)[^\W\d].*\d', re.MULTILINE
)
_ROS2_NAMES = 3
"""The names follow the stamp's two parts and the frame."""


def is_echo(head: str) -> bool:
    if _ROS1_HEADER.search(head):
        return True
    row = _ROS2_ROW.search(head)
    return row is not None and all(sum(map(bool, split(line, row[1]))) < 4 for line in head[: row.start()].split("\n"))


class EchoLog(Log):
    kind, heading, has_topics = "an echo of a JointState topic", "Publishers", True

    def __init__(self, text: str, head: str) -> None:
        """`head` is the start of `text`, in which `is_echo` has found it to be one."""
        limits.check("lines", text.count("\n"), limits.FRAMES)
        first = (_ROS1_HEADER if _ROS1_HEADER.search(head) else _ROS2_ROW).search(text)
        assert first is not None
        self._header = list(map(fold, split(first[0], first[1]))) if first.re is _ROS1_HEADER else []
        self._names: list[str] = []
        """Those of the last row, which the next mostly repeats."""
        rows: dict[tuple[str, ...], tuple[array, array]] = defaultdict(lambda: (array("q"), array("d")))
        for place, line in enumerate(text[first.start() :].split("\n"), text.count("\n", 0, first.start()) + 1):
            cells = split(line, first[1])
            if len(cells) > 2 and NUMBER.fullmatch(cells[0]):  # the tools print their warnings among the rows
                try:
                    names, times, positions = self._message(cells)
                except (InvalidOperation, IndexError, ValueError) as error:
                    raise ValueError(f"line {place}: it is not a stamp, joints' names and their positions") from error
                if names:
                    all_times, all_positions = rows[names]
                    all_times.extend(times)
                    all_positions.extend(positions)
        if not rows:
            raise ValueError("it has no rows of numbers")
        self._streams = [
            Stream(
                f"/echo#{index}",
                names,
                np.array(times[::2]),
                np.array(times[1::2]),
                np.reshape(values, (-1, len(names))),
            )
            for index, (names, (times, values)) in enumerate(rows.items(), 1)
        ]

    def columns(self, episode: str | None, vocabulary: Vocabulary, options: LogOptions) -> Columns:
        if options.keys or options.base not in (None, STILL):
            raise ValueError(f"it is {self.kind}, which has no arrays to choose from, and no base")
        streams = of_topics(self._streams, options.topics)
        clock = Clock(streams, options.clock or ("receipt" if self._header else "header"))
        return Columns(joint_columns(streams, clock), place="message {}".format)

    def entries(self, episode: str | None) -> list[Entry]:
        return [
            Entry(each.label, f"{len(each.stamps):,} messages", rate_of_rows(each.receipts * 1e-9), each.names)
            for each in self._streams
        ]

    def _message(self, cells: list[str]) -> tuple[tuple[str, ...], tuple[int, int], list[float]]:
        """A row's names, its receipt and stamp, and its positions."""
        header = self._header
        start = header.index("field_name0") if header else _ROS2_NAMES
        if header:
            receipt = _nanoseconds(cells[0])
            stamp = (
                _nanoseconds(cells[header.index("field_header_stamp")]) if "field_header_stamp" in header else receipt
            )
        else:
            receipt = stamp = _nanoseconds(cells[0]) * 10**9 + _nanoseconds(cells[1])
        known = start + len(self._names) if cells[start : start + len(self._names)] == self._names else start
        end = next((index for index in range(known, len(cells)) if _is_value(cells[index])), len(cells))
        self._names = cells[start:end]
        if header and end == start:  # joints that are named by numbers
            end = header.index("field_position0")
        positions = cells[end : 2 * end - start]
        # Velocities and efforts may follow. An empty cell is a whole list that is empty.
        rest = cells[end:]
        is_even = len(cells) == len(header) or not (len(rest) - rest.count("")) % max(end - start, 1)
        if not (is_even and len(positions) == end - start and all(positions)) or max(abs(receipt), abs(stamp)) >= 2**62:
            raise ValueError
        return tuple(cells[start:end]), (receipt, stamp), _values(positions)


def _values(cells: list[str]) -> list[float]:
    with suppress(ValueError):
        if "_" not in "".join(cells):  # which `float` would pass over
            return list(map(float, cells))
    if not all(map(_is_value, cells)):
        raise ValueError
    return list(map(number, cells))


def _nanoseconds(cell: str) -> int:
    """Exactly, which a float would not be."""
    return int(Decimal(cell.replace(",", ".")).min(Decimal(2**62)))


def _is_value(cell: str) -> bool:
    return cell.casefold() in GAPS or not math.isnan(number(cell))
