"""Forks that are safe while other threads use marey.

A child has only the thread that forked, so a lock that any other thread held would stay locked for ever. A fork
therefore waits for the other threads to let go.
"""

import functools
import os
import sys
import threading
from contextlib import ExitStack, suppress
from itertools import chain
from typing import Any
from weakref import WeakSet

# This and `logging`, which it imports, have fork hooks that take locks. They must be registered before ours, so that
# they run after it, and not by an import that ours is waiting for.
with suppress(RuntimeError):  # The main thread has ended.
    import concurrent.futures.thread  # noqa: F401

_locks: list[Any] = []
_thread_locks: WeakSet[Any] = WeakSet()
_enrolling = threading.RLock()
_this_thread = threading.local()


def wait_for(lock: Any) -> Any:
    """Have every fork wait until `lock` is free, and return it."""
    _locks.append(lock)
    return lock


def put_off() -> Any:
    """A context in which other threads' forks wait. Enter it before any lock.

    It covers locks that cannot be reached from here: the one that NumPy's BLAS takes in small products, and Python's
    on a module that is being imported.
    """
    if not hasattr(_this_thread, "lock"):
        with _enrolling:
            _this_thread.lock = threading.RLock()
            _thread_locks.add(_this_thread.lock)
    return _this_thread.lock


def _before() -> None:
    with ExitStack() as held:
        held.enter_context(_enrolling)
        for lock in chain(list(_thread_locks), _locks):
            held.enter_context(lock)
        _this_thread.held = held.pop_all()


def _after() -> None:
    vars(_this_thread).pop("held", ExitStack()).close()


def _free_cached_properties() -> None:
    """Before Python 3.12, each `cached_property` has one lock for all the instances of its class."""
    modules = [module for name, module in sys.modules.copy().items() if name.startswith("marey.")]
    for kind in {member for module in modules for member in vars(module).values() if isinstance(member, type)}:
        for member in vars(kind).values():
            if isinstance(member, functools.cached_property):
                vars(member)["lock"] = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_after, after_in_child=_after)
    if sys.version_info < (3, 12):
        os.register_at_fork(after_in_child=_free_cached_properties)
