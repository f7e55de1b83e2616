"""The two decorators that own marey's Numba options.

Compiled code has no reference counting, so it cannot allocate: its Python caller does. It checks no bounds unless
`MAREY_CHECKED=1` is set.
"""

import os
import sys
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from numba import njit

from marey.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

CHECKED = os.environ.get("MAREY_CHECKED") == "1" or os.environ.get("NUMBA_BOUNDSCHECK") == "1"
_OPTIONS = {"nogil": True, "error_model": "numpy", "boundscheck": CHECKED, "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile `function` at its first call, or fetch it from the cache. It runs without the GIL."""
    dispatcher = njit(**_OPTIONS)(function)
    dispatcher._cache = KernelCache(function, _OPTIONS, on_miss=_announce)
    return dispatcher


def inline(function: Function) -> Function:
    """A subroutine for kernels, which costs nothing to call."""
    return njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True)(function)


@cache
def _announce() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("marey is compiling for this machine. Later runs start at once.", file=sys.stderr)
