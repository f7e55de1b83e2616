"""Snapshots that wait on disk until it is known where the camera must stand."""

import io
import pickle
import weakref
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from itertools import count
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np

_IN_MEMORY = 2**21


class Spool:
    """A queue of frozen items, filled and then emptied once, whose memory does not grow with its length.

    Items share most of their parts, such as the meshes of a rigid robot. The first item's arrays and dataclasses stay
    in memory. A later one is written when it first appears, and the reader keeps it for as long as the writer did. So
    what was shared comes back shared. The file has no name, and only this object ever writes to it.
    """

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 (closed with this object)
        weakref.finalize(self, self._file.close)
        self._new_keys = count()
        self._keys: dict[int, int] = {}  # by the identity of a part that is alive
        self._dead: list[int] = []
        self._parts: dict[int, Any] = {}
        self._length = 0

    def add(self, item: tuple[Any, ...]) -> None:
        self._write(None, item)
        self._length += 1

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        while self._length:
            key, payload, dead = pickle.load(self._file)
            value = _Unpickler(payload, self._parts).load()
            for gone in dead:
                del self._parts[gone]
            if key is None:
                self._length -= 1
                yield value
            else:
                self._parts[key] = value

    def _write(self, key: int | None, value: object) -> None:
        payload = io.BytesIO()
        _Pickler(payload, lambda part: None if part is value else self._key(part)).dump(value)
        dead = [self._dead.pop() for _ in range(len(self._dead))] if key is None else []
        pickle.dump((key, payload.getvalue(), dead), self._file)

    def _key(self, part: object) -> int | None:
        if not (isinstance(part, np.ndarray) or is_dataclass(part)):
            return None
        if id(part) not in self._keys:
            key = self._keys[id(part)] = next(self._new_keys)
            if self._length and not isinstance(part, type):
                self._write(key, part)
                weakref.finalize(part, _forget, self._keys, id(part), self._dead)
            else:
                self._parts[key] = part
        return self._keys[id(part)]


def _forget(keys: dict[int, int], identity: int, dead: list[int]) -> None:
    dead.append(keys.pop(identity))


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, key_of: Callable[[object], int | None]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._key_of = key_of

    def persistent_id(self, part: object) -> int | None:
        return self._key_of(part)


class _Unpickler(pickle.Unpickler):
    def __init__(self, payload: bytes, parts: dict[int, Any]) -> None:
        super().__init__(io.BytesIO(payload))
        self._parts = parts

    def persistent_load(self, key: int) -> object:
        return self._parts[key]
