"""The arrays that hold the local poses of one tree, a row for each node.

A row's matrix is always current. Its factors (see `factors`) are kept beside it, so that a rotation or scale reads back
as it was set. After a matrix is assigned they are worked out again, but only when they are asked for.

The store knows nothing of nodes or parents, so it keeps no node alive, except through `derived`.
"""

from itertools import count
from struct import Struct
from typing import Any, TypeAlias

import numpy as np

from marey.maths.arrays import Floats
from marey.scene.graph.factors import AT_REST, NO_SHEAR, ROTATION, SCALE, SHEAR, decompose, recompose

Rows: TypeAlias = int | slice | list[int] | np.ndarray

MOVED = 1
"""The row has changed since its node last worked out its world matrix."""
UNFACTORED = 2
"""The row's matrix was assigned whole, so its factors are out of date."""

_IDENTITY = np.eye(4)[None]
_AT_REST = np.array([AT_REST])
_NEVER = np.zeros(1, np.int64)
"""New stores share this, until they have something to note."""

# For one row, `struct` is several times quicker than NumPy's indexing.
_ROW_BYTES = 16 * 8
_write_row: Any = Struct("16d").pack_into
_write_top_rows: Any = Struct("12d").pack_into
_read_translation: Any = Struct("24xd 24xd 24xd").unpack_from

tick = count(1).__next__
"""Give a number that this process has not seen before."""


class Store:
    """The rows of one tree. A new store has one row, at rest."""

    __slots__ = ("clock", "derived", "displaced", "factors", "flags", "free", "matrices", "revision")

    def __init__(self) -> None:
        self.matrices: Floats = _IDENTITY.copy()
        self.factors: Floats = _AT_REST.copy()
        self.flags = bytearray(1)
        self.displaced = _NEVER
        """For each row, the revision at which its node last changed parent or left."""
        self.free: list[int] = []
        self.derived: Any = None
        """Room for one thing worked out from the tree's structure, dropped at the next revision."""
        self.revision = self.clock = tick()
        """`revision` changes with the structure. A world matrix that was checked at the present `clock` is current."""

    @classmethod
    def holding(cls, matrices: Floats, factors: Floats, flags: bytearray) -> "Store":
        """Make a store whose rows, all in use, are these arrays."""
        store = cls()
        store.matrices, store.factors, store.flags = matrices, factors, flags
        store.displaced = np.zeros(len(flags), np.int64)
        return store

    def __len__(self) -> int:
        return len(self.flags) - len(self.free)

    def revise(self, displaced: Rows | None = None) -> None:
        """Note a change of structure, and the rows whose nodes it has given another parent or taken away."""
        self.revision = tick()
        self.derived = None
        if displaced is not None:
            if self.displaced is _NEVER:
                self.displaced = _NEVER.copy()
            self.displaced[displaced] = self.revision

    def flag_array(self) -> np.ndarray:
        """Give a view of `flags`, for many rows at once."""
        return np.frombuffer(self.flags, np.uint8)

    def moved(self, rows: Rows, *, keep: int = 0, add: int = 0) -> None:
        """Note an edit of some rows' poses. Of their other flags, those in `keep` stay and those in `add` are set."""
        flags: Any = self.flags if type(rows) is int else self.flag_array()
        flags[rows] = flags[rows] & keep | MOVED | add if keep else MOVED | add
        self.clock = tick()

    def copy_rows(self, rows: list[int]) -> tuple[Floats, Floats, bytearray]:
        """Copy some rows out, as the arguments of `holding`."""
        flags = bytearray([self.flags[row] for row in rows])
        return self.matrices.take(rows, axis=0), self.factors.take(rows, axis=0), flags

    def take_over(self, other: "Store", row: int) -> int:
        """Move a row of `other` into this store, and give its new number."""
        if not self.free:
            self._double()
        new = self.free.pop()
        self.matrices[new] = other.matrices[row]
        self.factors[new] = other.factors[row]
        self.flags[new] = other.flags[row]
        return new

    def factors_of(self, row: int) -> list[float]:
        """Give one row's factors, up to date."""
        if self.flags[row] & UNFACTORED:
            self.factors[row] = decompose(linear_part(self.matrices[row]))
            self.flags[row] &= MOVED
        return self.factors[row].tolist()

    def set_factors(self, row: int, factors: list[float]) -> None:
        """Write one row's factors and the matrix that they make. The translation stays."""
        shear = factors[SHEAR]
        entries = recompose(factors[ROTATION], factors[SCALE], None if shear == NO_SHEAR else shear)
        _write_row(self.factors, row * _ROW_BYTES, *factors)
        x, y, z = _read_translation(self.matrices, row * _ROW_BYTES)
        _write_top_rows(self.matrices, row * _ROW_BYTES, *entries[:3], x, *entries[3:6], y, *entries[6:], z)

    def _double(self) -> None:
        size = len(self.flags)
        self.matrices = np.concatenate([self.matrices, self.matrices])
        self.factors = np.concatenate([self.factors, self.factors])
        self.displaced = np.concatenate([self.displaced, self.displaced])
        self.flags = self.flags * 2
        self.free.extend(reversed(range(size, 2 * size)))


def as_index(numbers: list[int]) -> Rows:
    """Give the quickest NumPy index for these numbers."""
    first, stop = numbers[0], numbers[0] + len(numbers)
    if len(numbers) == 1:
        return first
    return slice(first, stop) if numbers == list(range(first, stop)) else np.array(numbers)


def linear_part(matrix: Floats) -> list[float]:
    """Give the upper left nine entries of one matrix, row by row."""
    return matrix[:3, :3].ravel().tolist()
