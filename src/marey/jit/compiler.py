"""The two decorators that own marey's Numba options.

Compiled code has no reference counting, so it cannot allocate: its Python caller does. It checks no bounds unless
`MAREY_CHECKED=1` is set.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeVar

import numpy.ma  # noqa: F401 - Numba would import it in a kernel's first call, which holds no fork off.
from numba import njit, types

from marey import forks
from marey.collector import uncollected
from marey.jit.cache import KernelCache
from marey.jit.internals import (
    BARE,
    INLINED,
    alias,
    cache_in,
    compiler_lock,
    share_between_constants,
    shortcuts,
)

Function = TypeVar("Function", bound=Callable[..., Any])

CHECKED = os.environ.get("MAREY_CHECKED") == "1" or os.environ.get("NUMBA_BOUNDSCHECK") == "1"
_OPTIONS = {"nogil": True, "error_model": "numpy", "boundscheck": CHECKED, **BARE}

forks.wait_for(compiler_lock)


def kernel(function: Function) -> Function:
    """Compile `function` at its first call, or fetch it from the cache. It runs without the GIL."""
    dispatcher = njit(**_OPTIONS)(function)
    cache_in(dispatcher, KernelCache(function, _OPTIONS, on_miss=_announce))
    dispatcher.compile = partial(_compile, dispatcher, dispatcher.compile, set())
    return dispatcher


def inline(function: Function) -> Function:
    """A subroutine for kernels, which costs nothing to call."""
    dispatcher = njit(**_OPTIONS | INLINED)(function)
    share_between_constants(dispatcher)
    return dispatcher


def _compile(dispatcher: Any, compile_for: Callable[..., Any], aliases: set[Any], kinds: tuple[Any, ...]) -> Any:
    """Numba would compile again for each mix of read-only and writable arrays. Here they share one version."""
    writable = tuple(kind.copy(readonly=False) if isinstance(kind, types.Array) else kind for kind in kinds)
    with _undisturbed(), compiler_lock, uncollected(), shortcuts():
        entry = compile_for(writable)
        if kinds != writable and kinds not in aliases:
            aliases.add(kinds)
            alias(dispatcher, kinds, entry)
    return entry


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Hold Ctrl-C back until the block ends. In the compiler it may be swallowed, or leave Numba broken for good."""
    handler, held = signal.getsignal(signal.SIGINT), []
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, lambda *arguments: held.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            handler(*held[0])


@cache
def _announce() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("marey is compiling for this machine. Later runs start at once.", file=sys.stderr)
