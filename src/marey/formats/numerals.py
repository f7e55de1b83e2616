"""Numbers written as text, read at NumPy's speed."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from marey.scene.edits import FLOAT32_MAX

_PIECE = re.compile(r"\S.{0,262144}\S*", re.DOTALL)
_MICROSOFT_NAN = re.compile(r"[-+]?(1\.#\w+|nan\(\w*\))", re.IGNORECASE)


class BadNumber(ValueError):
    """A word is no number. `index` is its place among the words."""

    def __init__(self, word: str, index: int, whole: bool) -> None:
        super().__init__(f"{word[:40]!r} is not a {'whole ' * whole}number")
        self.index = index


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
    try:
        value = float("nan" if _MICROSOFT_NAN.fullmatch(word) else word.removesuffix(",").replace(",", "."))
    except ValueError:
        raise BadNumber(word, index, whole) from None
    if whole and not (value.is_integer() and abs(value) < 2**53):
        raise BadNumber(word, index, whole)
    return value


def vector(text: str | None, count: int, what: str) -> NDArray[np.float64]:
    """Exactly `count` numbers that are finite even as float32. An error calls them `what`."""
    try:
        values = np.array([_number(word, 0, False) for word in (text or "").split()])
    except BadNumber:
        values = np.empty(0)
    if len(values) != count or not (np.abs(values) <= FLOAT32_MAX).all():
        wanted = "a finite number" if count == 1 else f"{count} finite numbers"
        raise ValueError(f"{what} needs {wanted}, not {(text or '').strip()[:80]!r}")
    return values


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
