"""Numbers written as text, read at NumPy's speed."""

import math
import re
from collections.abc import Iterator, Sequence, Sized

import numpy as np
from numpy.typing import ArrayLike, NDArray

from marey.scene.edits import FLOAT32_MAX

_PIECE = re.compile(r"\S.{0,262144}\S*", re.DOTALL)
_NAN = re.compile(r"[-+]?(1[.,]#\w+|nan(\(\w*\))?)", re.IGNORECASE)
_BLOCK_LINES = 512
LARGEST = 1e20
USABLE = "a finite number under 1e20"
"""What `usable` asks for, as errors put it. Recorders mark gaps with larger ones, and sums of those overflow."""


class BadNumber(ValueError):
    """A word is no number. `index` is its place among the words."""

    def __init__(self, word: str, index: int, whole: bool) -> None:
        super().__init__(f"{word[:40]!r} is not a {'whole ' * whole}number")
        self.index = index


def number(word: str) -> float:
    """The word's value, or NaN. Programs that follow the system's locale write decimal commas and true minus signs."""
    try:
        return float(word.replace(",", ".").replace("\N{MINUS SIGN}", "-").replace("_", "?"))
    except ValueError:
        return math.nan


def usable(values: ArrayLike) -> np.ndarray:
    """Which values can be taken for measurements."""
    return np.abs(values) < np.float64(LARGEST)


def blocks(lines: Sized) -> Iterator[slice]:
    """Runs of lines for NumPy to parse at once. Only a run that it refuses has to be gone through in Python."""
    return (slice(start, start + _BLOCK_LINES) for start in range(0, len(lines), _BLOCK_LINES))


def numbers(text: str | None, dtype: type = np.float64) -> np.ndarray:
    """The float64 or int64 values of the words of `text`. Decimal commas and Microsoft's "-1.#IND" are understood."""
    parts: list[np.ndarray] = [np.empty(0, dtype)]
    for piece in _PIECE.finditer(text or ""):
        line = piece[0].replace("\n", " ")
        try:
            if dtype is np.int64 and not line.encode().translate(None, b"0123456789 "):
                parts.append(np.fromstring(line, dtype, sep=" "))  # thrice as fast, but lax about anything else
            else:
                parts.append(np.loadtxt([line], dtype, comments=None, ndmin=1))
        except ValueError:
            words = enumerate(line.split(), sum(map(len, parts)))
            parts.append(np.array([_number(word, index, dtype is np.int64) for index, word in words], dtype))
    return np.concatenate(parts)


def _number(word: str, index: int, whole: bool) -> float:
    value = number(word.removesuffix(","))
    if not (value.is_integer() and abs(value) < 2**53) if whole else math.isnan(value) and not _NAN.fullmatch(word):
        raise BadNumber(word, index, whole)
    return value


def vector(text: str | None, count: int, what: str) -> NDArray[np.float64]:
    """Exactly `count` numbers that are finite even as float32. An error calls them `what`."""
    values = [number(word.removesuffix(",")) for word in (text or "").split()]
    if len(values) != count or not all(abs(value) <= FLOAT32_MAX for value in values):
        wanted = "a finite number" if count == 1 else f"{count} finite numbers"
        raise ValueError(f"{what} needs {wanted}, not {(text or '').strip()[:80]!r}")
    return np.array(values)


def word_starts(text: str, separator: str = " ") -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
    """The bytes of `text` after a line end, and where in them each word starts. White space separates words too."""
    codes = np.frombuffer(b"\n" + text.encode("ascii", "replace"), np.uint8)
    gap = (codes <= ord(" ")) | (codes == ord(separator))
    return codes, np.flatnonzero(gap[:-1] & ~gap[1:]) + 1


def per_line(codes: NDArray[np.uint8], starts: NDArray[np.intp]) -> NDArray[np.intp]:
    """How many of `starts` fall on each line of the text that `word_starts` gave `codes` for."""
    return np.diff(np.searchsorted(starts, np.flatnonzero(codes == ord("\n"))), append=len(starts))


def row_of(counts: Sequence[int] | np.ndarray, index: int) -> int:
    """Which row holds item `index`, if the rows hold `counts` items each."""
    return min(int(np.searchsorted(np.cumsum(counts), index, side="right")), len(counts) - 1)
