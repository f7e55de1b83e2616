"""A cache for large values that are wanted in a cycle, as frames go through their cameras and labels."""

import random
import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from marey import forks

T = TypeVar("T")

MEGABYTE = 1 << 20
_MOST_DROPPED = 1 << 17

_lock = forks.wait_for(threading.RLock())


class Cache(Generic[T]):
    """Values that together `weigh` no more bytes than there is room for, or else the latest alone.

    The room starts at `least`, and grows toward `most` only as dropped values are asked for again. So a cycle comes to
    fit, while a stream of values that never return takes little memory.

    Values are dropped at random. In a cycle the least recently used is the next one wanted, and dropping that would
    turn one value too many into a miss for every one.
    """

    def __init__(self, weigh: Callable[[T], int], *, least: int, most: int) -> None:
        self._weigh, self._least, self._most, self._chance = weigh, least, most, random.Random(0)
        self.clear()

    def get(self, key: Hashable, make: Callable[[], T], is_good: Callable[[T], bool] | None = None) -> T:
        """The value that is kept for `key`, if it still `is_good`, or else a new one."""
        entry = self._entries.get(key)
        if entry and (is_good is None or is_good(entry[0])):
            return entry[0]
        self._keep(key, value := make())
        return value

    def clear(self) -> None:
        self._entries: dict[Hashable, tuple[T, int]] = {}
        self._keys: list[Hashable] = []
        self._dropped: set[int] = set()
        """Hashes, which keep nothing alive."""
        self._held, self._room = 0, self._least

    def _keep(self, key: Hashable, value: T) -> None:
        weight = self._weigh(value)
        with _lock:
            if key in self._entries:
                self._drop(self._keys.index(key))
            elif hash(key) in self._dropped:
                self._room = min(max(self._room, self._held + weight), self._most)
            if len(self._dropped) > _MOST_DROPPED:
                self._dropped.clear()
            while self._keys and self._held + weight > self._room:
                self._drop(self._chance.randrange(len(self._keys)))
            self._entries[key] = value, weight
            self._keys.append(key)
            self._held += weight

    def _drop(self, index: int) -> None:
        keys = self._keys
        keys[index], keys[-1] = keys[-1], keys[index]
        self._dropped.add(hash(keys[-1]))
        self._held -= self._entries.pop(keys.pop())[1]
