"""Hearing that a call is about to wait for the compiler, through Numba's documented event API."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from numba.core import event


def before_compiling(callback: Callable[[], object]) -> AbstractContextManager[Any]:
    """Call back once, if this thread has to compile in the block. Loading from the cache does not count."""
    return event.install_listener("numba:compile", _Listener(callback))


class _Listener(event.Listener):
    def __init__(self, callback: Callable[[], object]) -> None:
        self._callbacks = {threading.get_ident(): callback}

    def on_start(self, _: Any) -> None:
        if callback := self._callbacks.pop(threading.get_ident(), None):
            callback()

    def on_end(self, _: Any) -> None:
        pass
