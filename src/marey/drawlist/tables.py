"""The objects that draws refer to by number, kept so that two versions of a table are quickly compared."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, count
from operator import is_not
from typing import Any, Generic, TypeVar

import numpy as np

T = TypeVar("T")

_CHUNK = 64


@dataclass(frozen=True, eq=False)
class _Chunk:
    items: tuple[Any, ...]
    columns: dict[Any, np.ndarray] = field(default_factory=dict)

    def column(self, rows_of: Callable[[tuple[Any, ...]], np.ndarray]) -> np.ndarray:
        if (rows := self.columns.get(rows_of)) is None:
            rows = self.columns[rows_of] = rows_of(self.items)
        return rows


class Table(Sequence[T]):
    """A sequence that never changes. Its order means nothing, so no pixel may depend on it.

    It lies in chunks, which it shares with the table that it was edited from.
    """

    def __init__(self, items: Iterable[T] = ()) -> None:
        listed = tuple(items)
        self._chunks = [_Chunk(listed[start : start + _CHUNK]) for start in range(0, len(listed), _CHUNK)]
        self._length = len(listed)
        self._columns: dict[Any, np.ndarray] = {}

    def edited(self, items: Sequence[T], changes: Iterable[int]) -> "Table[T]":
        """A table of `items`, which differ from this one's only in how many they are and at the numbers `changes`."""
        table: Table[T] = Table()
        table._length, chunks = len(items), -(-len(items) // _CHUNK)
        table._chunks = self._chunks[:chunks]
        for index in sorted({number // _CHUNK for number in changes} | {chunks - 1} - {-1}):
            table._chunks[index : index + 1] = [_Chunk(tuple(items[index * _CHUNK : (index + 1) * _CHUNK]))]
        return table

    def changes_from(self, earlier: "Table[T]") -> list[int]:
        """The numbers at which this holds another object than `earlier` does."""
        changes: list[int] = []
        if earlier is not self:
            for index in compress(count(), map(is_not, self._chunks, earlier._chunks)):
                differ = map(is_not, self._chunks[index].items, earlier._chunks[index].items)
                changes += compress(count(index * _CHUNK), differ)
        return [*changes, *range(len(earlier), len(self))]

    def column(self, rows_of: Callable[[tuple[T, ...]], np.ndarray]) -> np.ndarray:
        """A row for each item, never to be written to. `rows_of` gives some items' rows, and is not asked twice."""
        if rows_of not in self._columns:
            chunks = [chunk.column(rows_of) for chunk in self._chunks] or [rows_of(())]
            self._columns[rows_of] = np.concatenate(chunks)
        return self._columns[rows_of]

    def __getitem__(self, number: Any) -> Any:
        index, place = divmod(range(self._length)[number], _CHUNK)
        return self._chunks[index].items[place]

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(chunk.items for chunk in self._chunks)

    def __len__(self) -> int:
        return self._length


class TableEditor(Generic[T]):
    """Numbers distinct objects from 0 with no gaps, and counts their uses. None is -1."""

    def __init__(self) -> None:
        self.table: Table[T] = Table()
        self._items: list[T] = []
        self._numbers: dict[T | None, int] = {}
        self._uses: list[int] = []

    def replace(self, dropped: Iterable[int], added: Sequence[T | None]) -> tuple[list[int], dict[int, int]]:
        """Count one use fewer of each of `dropped`, and one more of each of `added`, and make the next `table`.

        Gives the numbers of `added`, and the new number for each old one that was moved to close a gap.
        """
        items, numbers, uses = self._items, self._numbers, self._uses
        if not items and not any(added):
            return [-1] * len(added), {}
        for item in added:
            if item in numbers:
                uses[numbers[item]] += 1
        gaps = []
        for number in dropped:
            if number >= 0:
                uses[number] -= 1
                if not uses[number]:
                    gaps.append(number)
                    del numbers[items[number]]
        gaps.sort(reverse=True)

        changed: list[int] = []
        for item, times in Counter(item for item in added if item is not None and item not in numbers).items():
            number = numbers[item] = gaps.pop() if gaps else len(items)
            items[number : number + 1], uses[number : number + 1] = [item], [times]
            changed.append(number)

        size = len(items) - len(gaps)
        moves = dict(zip((last for last in range(size, len(items)) if uses[last]), reversed(gaps), strict=False))
        for last, gap in moves.items():
            items[gap], uses[gap], numbers[items[last]] = items[last], uses[last], gap
            changed.append(gap)
        del items[size:], uses[size:]

        if changed or gaps:
            self.table = self.table.edited(items, changed)
        return [-1 if item is None else numbers[item] for item in added], moves
