"""Settings that are checked when assigned, and the dirty sets that tell each renderer what has been edited."""

import math
import threading
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Generic, TypeVar
from weakref import WeakKeyDictionary, ref

from marey import forks

T = TypeVar("T")
Check = Callable[[Any, str], T]
"""Takes a user's value and the name to call it in an error, and returns the value to keep."""

FLOAT32_MAX = 3.4e38

_watchers: WeakKeyDictionary[Any, tuple[ref["DirtySet"], ...]] = WeakKeyDictionary()
_lock = forks.wait_for(threading.RLock())


class DirtySet:
    """Those of some nodes, geometries and materials that have been edited since it was last drained."""

    def __init__(self) -> None:
        self.edited: set[Any] = set()

    def watch(self, things: Iterable[Any]) -> None:
        alone = (ref(self),)
        with _lock:
            for thing in things:
                if (others := _watchers.setdefault(thing, alone)) is not alone:
                    _watchers[thing] = self._apart_from_self(others) + alone

    def ignore(self, things: Iterable[Any]) -> None:
        with _lock:
            for thing in things:
                _watchers[thing] = self._apart_from_self(_watchers[thing])

    def drain(self) -> list[Any]:
        """Take out all that it holds. What another thread adds meanwhile stays for the next time."""
        return [self.edited.pop() for _ in range(len(self.edited))]

    def _apart_from_self(self, watchers: tuple[ref["DirtySet"], ...]) -> tuple[ref["DirtySet"], ...]:
        return tuple(watcher for watcher in watchers if watcher() not in (None, self))


def note_edit(thing: object) -> None:
    """Add something that has just changed to each dirty set that watches it."""
    for watcher in _watchers.get(thing, ()):
        if (dirty := watcher()) is not None:
            dirty.edited.add(thing)


class Setting(Generic[T]):
    """An attribute that passes through `check`.

    A change of value counts as an edit, and drops the owner's cached property named `feeds`.
    """

    def __init__(self, check: Check[T], feeds: str | None = None) -> None:
        self._check = check
        self._feeds = feeds

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, owner: object, value: Any) -> None:
        state, name = owner.__dict__, self._name
        value = self._check(value, name)
        edited = name in state and state[name] != value
        state[name] = value
        if edited:
            if self._feeds:
                state.pop(self._feeds, None)
            note_edit(owner)

    if TYPE_CHECKING:  # Without a __get__, Python reads the owner's __dict__ directly, which is faster.

        def __get__(self, owner: object, kind: type | None = None) -> T: ...


def between(low: float, high: float, wanted: str) -> Check[float]:
    """A check for a number from `low` to `high`, both included."""

    def check(value: Any, name: str) -> float:
        try:
            if low <= value <= high:
                return float(value)
        except (TypeError, ValueError):
            raise TypeError(f"{name} must be {wanted}, not {value!r}") from None
        raise ValueError(f"{name} must be {wanted}, not {value}")

    return check


def one_of(*choices: T) -> Check[T]:
    def check(value: Any, name: str) -> T:
        if value not in choices:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
        return value

    return check


def optional(check: Check[T]) -> Check[T | None]:
    return lambda value, name: None if value is None else check(value, name)


def flag(value: Any, name: str) -> bool:
    if value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


finite = between(-FLOAT32_MAX, FLOAT32_MAX, "a finite number")
fraction = between(0, 1, "a number from 0 to 1")
not_negative = between(0, FLOAT32_MAX, "a finite number, 0 or more")
positive = between(math.ulp(0), FLOAT32_MAX, "a finite number above 0")
positive_or_endless = between(math.ulp(0), math.inf, "a number above 0")
pixels = between(math.ulp(0), 1024, "a number of pixels above 0, and at most 1024")
