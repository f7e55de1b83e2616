"""What libraries are given in place of a GL context. marey needs none, so these only keep up appearances."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np


class GLContext:
    """As `mujoco.GLContext`, and robosuite's."""

    def __init__(self, max_width: int = 0, max_height: int = 0, device_id: int = 0) -> None:
        pass

    def make_current(self) -> None:
        pass

    def as_current(self) -> AbstractContextManager[None]:
        return nullcontext()

    def free(self) -> None:
        pass


class ControlContext:
    """As dm_control's, which owns the `MjrContext` and lets threads take turns with it. It starts no thread."""

    terminated = False

    def __init__(self, max_width: int, max_height: int) -> None:
        self._turn = threading.RLock()
        self._kept: list[object] = []

    @contextmanager
    def make_current(self) -> Iterator["ControlContext"]:
        with self._turn:
            yield self

    def call(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    def keep_alive(self, thing: object) -> None:
        self._kept.append(thing)

    def dont_keep_alive(self, thing: object) -> None:
        self._kept = [each for each in self._kept if each is not thing]

    def to_pixels(self, buffer: np.ndarray) -> np.ndarray:
        return np.flipud(buffer)

    def free(self) -> None:
        pass

    increment_refcount = decrement_refcount = free
