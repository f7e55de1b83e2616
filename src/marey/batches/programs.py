"""Calling a user's function so that it does the same in any worker, and so that the files it reads count as inputs."""

import os
import random
import sys
import sysconfig
from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from marey import inputs

_MAREY = str(Path(__file__).parents[1]) + os.sep
_SYSTEM = (_MAREY, sysconfig.get_path("stdlib") + os.sep, "<frozen", "/proc/", "/sys/", "/dev/")
_is_watching: ContextVar[bool] = ContextVar("watching", default=False)


class Program:
    """A function, with the working folder of whoever gave it."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        if not callable(function):
            raise TypeError(f"{name} must be a function, not {type(function).__name__}")
        self.function, self._folder = function, str(Path.cwd())

    def run(self, seeds: np.random.SeedSequence, *arguments: object) -> Any:
        """Call it while `listening`, since it has the process's working folder and its global random numbers."""
        _start_auditing()
        with ExitStack() as undo:
            undo.callback(os.chdir, Path.cwd())
            undo.callback(random.setstate, random.getstate())
            undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
            os.chdir(self._folder)
            words = seeds.generate_state(8)
            random.seed(words[:4].tobytes())
            np.random.seed(words[4:])  # noqa: NPY002
            undo.callback(_is_watching.reset, _is_watching.set(True))
            return self.function(*arguments)


def is_installed(file: str) -> bool:
    """Whether a file belongs to the system, Python or a package, and not to the user."""
    return file.startswith(_SYSTEM) or "site-packages" in file or "dist-packages" in file


@cache
def _start_auditing() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    """Record what the function opens or lists through Python. marey's own readers ask narrower questions."""
    if event not in ("open", "os.listdir", "os.scandir") or not _is_watching.get() or isinstance(arguments[0], int):
        return
    frame: FrameType | None = sys._getframe(1)
    if event != "open" and frame and frame.f_code.co_filename.startswith("<frozen importlib"):
        return
    while frame and not frame.f_code.co_filename.startswith(_MAREY):
        frame = frame.f_back
    path = Path(os.fsdecode(arguments[0] or ".")).absolute()
    if not frame or frame.f_code is not Program.run.__code__ or is_installed(str(path)):
        return
    if event != "open":
        inputs.glob(path, "[!.]*")
    elif not arguments[2] & (os.O_WRONLY | os.O_RDWR):
        inputs.note_read(source_from_cache(path) if path.match("__pycache__/*.*.pyc") else path)
