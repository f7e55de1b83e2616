"""The objects that draws refer to by number, kept so that two versions of a table are quickly compared."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

T = TypeVar("T")


class Table(Sequence[T]):
    """A sequence that never changes. Its order means nothing, so no pixel may depend on it."""

    def __init__(self, items: Iterable[T] = (), identities: np.ndarray | None = None) -> None:
        self._items = tuple(items)
        self._identities = np.array(list(map(id, self._items)), np.int64) if identities is None else identities

    def changes_from(self, earlier: "Table[T]") -> list[int]:
        """The numbers at which this holds another object than `earlier` does, found without a look at any."""
        if earlier is self:
            return []
        common = min(len(self), len(earlier))
        differ = np.flatnonzero(self._identities[:common] != earlier._identities[:common])
        return [*differ.tolist(), *range(common, len(self))]

    def __getitem__(self, number: Any) -> Any:
        return self._items[number]

    def __iter__(self) -> Iterator[T]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self._items,)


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
        for item, count in Counter(item for item in added if item is not None and item not in numbers).items():
            number = numbers[item] = gaps.pop() if gaps else len(items)
            items[number : number + 1], uses[number : number + 1] = [item], [count]
            changed.append(number)

        size = len(items) - len(gaps)
        moves = dict(zip((last for last in range(size, len(items)) if uses[last]), reversed(gaps), strict=False))
        for last, gap in moves.items():
            items[gap], uses[gap], numbers[items[last]] = items[last], uses[last], gap
            changed.append(gap)
        del items[size:], uses[size:]

        if changed or gaps:
            identities = resized(self.table._identities, size)
            identities[changed] = [id(items[number]) for number in changed]
            self.table = Table(items, identities)
        return [-1 if item is None else numbers[item] for item in added], moves


def resized(array: np.ndarray, length: int) -> np.ndarray:
    """A copy with more or fewer rows. New ones are not filled in."""
    copy = np.empty((length, *array.shape[1:]), array.dtype)
    copy[: len(array)] = array[:length]
    return copy
