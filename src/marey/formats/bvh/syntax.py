"""The text of a BVH file: a hierarchy of joints, then one row of channel values for each frame."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import NoReturn

import numpy as np

from marey import limits
from marey.formats.numerals import LARGEST, USABLE, blocks, number, usable
from marey.maths.arrays import Floats

_MOTION = re.compile(r"MOTION\s+Frames[\s:]*([^\s:]\S*)\s+Frame\s*Time[\s:]*([^\s:]\S*).*", re.IGNORECASE)
_WORD = re.compile(r"[{}]|[^\s{}]+")
_CHANNELS = frozenset(axis + kind for axis in "xyz" for kind in ("position", "rotation", "scale"))


@dataclass
class Hierarchy:
    """Joints and End Sites in file order, so that a parent comes before its children. A root's parent is -1."""

    names: list[str] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    offsets: list[list[float]] = field(default_factory=list)
    channels: list[list[str]] = field(default_factory=list)
    """Lower case, as in "zrotation"."""


@dataclass(frozen=True)
class Capture:
    hierarchy: Hierarchy
    frame_time: float
    rows: Floats
    """(frames, channels), with the channels in the hierarchy's order. There may be more than were declared."""
    declared_frames: int


def parse(text: str) -> Capture:
    """Parse a whole file whose lines end in "\\n". A fault raises `ValueError` that starts with its line."""
    motion = _MOTION.search(text)
    if motion is None:
        _HierarchyParser(re.split(r"(?im)^[ \t]*MOTION\b", text, maxsplit=1)[0]).parse()
        line = _line_at(text, text.rfind("}")) + 1
        raise ValueError(f"line {line}: expected MOTION, 'Frames:' and 'Frame Time:' after the hierarchy")
    hierarchy = _HierarchyParser(text[: motion.start()]).parse()

    count, step = motion.groups()
    count_line, step_line = (_line_at(text, motion.start(group)) for group in (1, 2))
    if not (number(count).is_integer() and 0 <= number(count) <= limits.FRAMES):
        raise ValueError(f"line {count_line}: Frames must be from 0 to the limit of {limits.FRAMES:,}, not {count!r}")
    frames, frame_time = int(number(count)), number(step)

    # Old Windows programs end a file with Ctrl-Z, and some C programs with their buffer's NULs.
    lines = text[motion.end() :].rstrip("\0\x1a \t\n").split("\n")
    rows = _rows(lines, step_line, frames, sum(map(len, hierarchy.channels)))
    limits.check("frames", len(rows), limits.FRAMES)
    if not usable(frame_time) or (frame_time < 1e-9 and len(rows) > 1):
        raise ValueError(f"line {step_line}: Frame Time must be a positive number of seconds, not {step!r}")
    return Capture(hierarchy, frame_time, rows, frames)


class _HierarchyParser:
    """Reads word by word, since exporters disagree on line breaks and letter case."""

    def __init__(self, text: str) -> None:
        limits.check("joints", text.count("{"), limits.NODES)
        self._text = text
        self._words = text.replace("{", " { ").replace("}", " } ").split()
        self._next = 0
        self._tree = Hierarchy()
        self._open: list[int] = []

    def parse(self) -> Hierarchy:
        self._skip_preamble()
        while self._next < len(self._words):
            word = self._take(1)[0]
            keyword = word.upper()
            if keyword in ("ROOT", "JOINT"):
                self._open_joint(self._name() or f"joint{len(self._tree.names)}")
            elif not self._open:
                if keyword != "HIERARCHY":
                    self._fail(f"expected ROOT or MOTION, not {word!r}")
            elif keyword == "OFFSET":
                self._read_offset()
            elif keyword == "CHANNELS":
                self._read_channels()
            elif keyword in ("END", "ENDSITE"):
                self._name()
                self._open_joint(f"{self._tree.names[self._open[-1]]}_end")
            elif keyword == "}":
                self._close_joint()
            else:
                self._fail(f"expected OFFSET, CHANNELS, JOINT, End Site or '}}', not {word!r}")
        if self._open:
            self._fail(f"the hierarchy ends before the '}}' of {self._tree.names[self._open[-1]]!r}")
        if not self._tree.names:
            self._fail("the hierarchy has no ROOT")
        return self._tree

    def _skip_preamble(self) -> None:
        start = re.search(r"(?im)^[ \t]*(HIERARCHY|ROOT)\b", self._text)
        if start is None:
            raise ValueError("line 1: expected HIERARCHY, which starts a BVH file")
        self._next = len(_WORD.findall(self._text, 0, start.start()))

    def _name(self) -> str:
        """The words up to the next brace: a name may hold spaces."""
        start = self._next
        while (word := self._take(1)[0]) != "{":
            if word in ("OFFSET", "CHANNELS", "JOINT", "}"):
                self._fail(f"expected '{{' before {word}")
        return " ".join(self._words[start : self._next - 1])

    def _open_joint(self, name: str) -> None:
        tree = self._tree
        if len(self._open) >= limits.NESTING:
            self._fail(f"the hierarchy is past the limit of {limits.NESTING:,} levels")
        tree.parents.append(self._open[-1] if self._open else -1)
        self._open.append(len(tree.names))
        tree.names.append(name)
        tree.offsets.append([])
        tree.channels.append([])

    def _close_joint(self) -> None:
        joint = self._open.pop()
        if not self._tree.offsets[joint]:
            self._fail(f"{self._tree.names[joint]!r} has no OFFSET")

    def _read_offset(self) -> None:
        joint, words = self._open[-1], self._take(3)
        offset = [number(word) for word in words]
        if not all(abs(value) < LARGEST for value in offset):
            self._fail(f"OFFSET needs 3 numbers, not {' '.join(words)!r}", back=4)
        if self._tree.offsets[joint]:
            self._fail(f"{self._tree.names[joint]!r} has a second OFFSET")
        self._tree.offsets[joint] = offset

    def _read_channels(self) -> None:
        joint, count = self._open[-1], self._take(1)[0]
        if self._tree.channels[joint] or joint != len(self._tree.names) - 1:
            self._fail(f"the CHANNELS of {self._tree.names[joint]!r} must come once, before its children")
        if len(count) != 1 or count not in "0123456789":
            self._fail(f"CHANNELS needs a count from 0 to 9, not {count!r}")
        channels = [word.lower() for word in self._take(int(count))]
        if not _CHANNELS.issuperset(channels):
            wrong = next(word for word in channels if word not in _CHANNELS)
            self._fail(f"expected {count} channels such as Xposition or Zrotation, not {wrong!r}", back=len(channels))
        if len(set(channels)) < len(channels) and not _repeats_as_euler_angles_may(channels):
            self._fail(f"the CHANNELS of {self._tree.names[joint]!r} repeat one another", back=len(channels))
        self._tree.channels[joint] = channels

    def _take(self, count: int) -> list[str]:
        self._next += count
        if self._next > len(self._words):
            self._fail("the hierarchy ends in the middle of a joint")
        return self._words[self._next - count : self._next]

    def _fail(self, cause: str, back: int = 1) -> NoReturn:
        """Blame the line of the word that was taken `back` words ago."""
        index = min(self._next - back, len(self._words) - 1)
        word = next(islice(_WORD.finditer(self._text), index, None))
        raise ValueError(f"line {_line_at(self._text, word.start())}: {cause}")


def _repeats_as_euler_angles_may(channels: list[str]) -> bool:
    """Z, X, Z is a proper order of turns. Nothing else may come twice."""
    turns = [word for word in channels if word.endswith("rotation")]
    return len(turns) == 3 and turns[0] == turns[2] != turns[1] and len(set(channels)) == len(channels) - 1


def _rows(lines: list[str], first_line: int, frames: int, width: int) -> Floats:
    """The motion's values as (rows, width)."""
    counts = (len(line.split()) for line in lines)
    one_to_a_line = next(filter(None, counts), width) == width
    if width and one_to_a_line and (held := sum(1 for line in lines if line and not line.isspace())) < frames:
        last = first_line + len(lines) - 1
        raise ValueError(f"line {last}: the file ends after {held:,} of the {frames:,} frames that it declares")

    parts = [
        _values(lines[block], first_line + block.start, width if one_to_a_line else None) for block in blocks(lines)
    ]
    values = np.concatenate(parts)
    if not one_to_a_line and len(values) != frames * width:  # not a long row wrapped, so the first line is at fault
        _values(lines, first_line, width)
    return values.reshape(len(values) // max(width, 1), width)


def _values(lines: list[str], first_line: int, width: int | None) -> Floats:
    """The numbers in some lines, in one flat array. If `width` is given, each line holds that many or none."""
    if any(map(str.strip, lines)):
        with suppress(ValueError):
            rows = np.loadtxt([line.replace(",", ".") for line in lines], ndmin=2, comments=None)
            if width in (None, rows.shape[1]) and usable(rows).all():
                return rows.ravel()
    values: list[float] = []
    for place, line in enumerate(lines, first_line):
        words = line.split()
        if words and width not in (None, len(words)):
            raise ValueError(f"line {place}: the frame has {len(words)} values, but the hierarchy has {width} channels")
        row = [number(word) for word in words]
        if not (fine := usable(row)).all():
            raise ValueError(f"line {place}: {words[fine.argmin()]!r:.40} is not {USABLE}")
        values += row
    return np.array(values)


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
