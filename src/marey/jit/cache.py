"""Machine code kept between runs.

Numba's own cache raises where nothing is writable, misses edits to subroutines in other files, and shares one index
between processes. Here each compiled signature is one file, named by a hash of all that went into it, written whole
and checksummed. Processes can therefore race, and a damaged file is only a miss.

Loading a file runs what is in it, so only files and folders that nobody but this user or root can change are used.
"""

import hashlib
import os
import re
import stat
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np

from marey import __version__
from marey.files import expanded, replacing

_IMPORT = re.compile(r"^from ([\w.]+) import (\([^)]*|.*)", re.MULTILINE)
_OUR_FILE = re.compile(r"(\w+-[0-9a-f]{32}|\.marey-[0-9a-f]{12})\.bin")
"""A kernel, or the draft of one that a killed process left."""
_DIGEST_BYTES = hashlib.sha256().digest_size
_DAY = 24 * 60 * 60
_KEPT_FOR = 30 * _DAY
_MOST_FILES = 1000

files_in_use: dict[str, Path | None] = {}
"""For each kernel that this process has loaded or compiled, the file that holds it, if any does."""


def cache_folder() -> Path | None:
    """`MAREY_CACHE_DIR`, or else marey's place in the user's cache. None for a user without a home."""
    if chosen := os.environ.get("MAREY_CACHE_DIR"):
        return expanded(chosen)
    base = Path(os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or expanded("~/.cache"))
    return base / "marey" if base.is_absolute() else None


def shared_folder() -> Path | None:
    """Where root leaves kernels for all users of this Python. `MAREY_CACHE_DIR` replaces it too."""
    return None if os.environ.get("MAREY_CACHE_DIR") else Path(sys.prefix, "var", "cache", "marey")


def keep(path: Path, contents: bytes) -> None:
    """Write a file that only its owner may change, and clear its folder of what is no longer used."""
    path.parent.mkdir(0o755, parents=True, exist_ok=True)
    if not _is_safe_folder(path.parent):
        raise PermissionError(f"other users can write to {path.parent}")
    with replacing(path) as draft:
        draft.touch(0o644, exist_ok=False)
        draft.write_bytes(contents)
        path.unlink(missing_ok=True)  # or it would hand on its permissions
    _prune(path.parent)


class KernelCache:
    """The files of one kernel: an `internals.CodeStore`."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any], on_miss: Callable[[], None]) -> None:
        self._name, self._on_miss = re.sub(r"\W", "", function.__name__), on_miss
        # Sources are read as they are imported. By the first call, an upgrade may have replaced them.
        self._recipe = function.__module__, function.__qualname__, _sources(function.__module__), options

    def load(self, target: str) -> bytes | None:
        name = self._file_name(target)
        for folder in filter(None, (cache_folder(), shared_folder())):
            with suppress(OSError):
                if _is_safe_folder(folder) and (code := _read(folder / name)):
                    files_in_use[name] = folder / name
                    return code
        files_in_use[name] = None
        self._on_miss()
        return None

    def save(self, target: str, code: bytes) -> None:
        if folder := cache_folder():
            name = self._file_name(target)
            with suppress(OSError):
                keep(folder / name, _checksum(name, code) + code)
                files_in_use[name] = folder / name

    def _file_name(self, target: str) -> str:
        tools = __version__, sys.version, numba.__version__, llvmlite.__version__, np.__version__
        recipe = repr((self._recipe, target, tools))
        return f"{self._name}-{hashlib.sha256(recipe.encode()).hexdigest()[:32]}.bin"


def _read(path: Path) -> bytes | None:
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        if not _is_safe(status):
            return None
        checksum, payload = file.read(_DIGEST_BYTES), file.read()
    if time.time() - status.st_mtime > _DAY:
        with suppress(OSError):
            os.utime(path)  # for `_prune`
    return payload if checksum == _checksum(path.name, payload) else None


def _checksum(name: str, payload: bytes) -> bytes:
    return hashlib.sha256(name.encode() + payload).digest()


def _is_safe(status: os.stat_result) -> bool:
    if sys.platform == "win32":  # which has no such bits, and keeps a user's folders private
        return True
    return status.st_uid in (0, os.geteuid()) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _is_safe_folder(folder: Path) -> bool:
    if not (safe := _is_safe(folder.stat())):
        _warn_of(folder)
    return safe


@cache
def _warn_of(folder: Path) -> None:
    warnings.warn(
        f"marey compiles afresh, because other users can write to its cache, {folder}. "
        "Set MAREY_CACHE_DIR to a folder that is yours or root's, with mode 755 or 700",
        stacklevel=1,
    )


def _prune(folder: Path) -> None:
    """Delete the kernels that have been unused for longest."""
    with suppress(OSError):  # Another process is at it too.
        files = [(file.stat().st_mtime, file) for file in folder.iterdir() if _OUR_FILE.fullmatch(file.name)]
        for rank, (used, file) in enumerate(sorted(files, reverse=True)):
            if rank >= _MOST_FILES or time.time() - used > _KEPT_FOR:
                file.unlink()


@cache
def _sources(module: str) -> str:
    """A hash of a module's source, and of all that it imports from its own package or marey, directly or not."""
    packages, digests, waiting = ("marey", module.partition(".")[0]), {}, [module]
    while waiting:
        name = waiting.pop()
        if name not in digests and name.partition(".")[0] in packages and name in sys.modules:
            digests[name], imported = _scan(name)
            waiting += imported
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()


@cache
def _scan(name: str) -> tuple[str, list[str]]:
    """A hash of one module, and the names of what it imports, some of which are modules."""
    module: Any = sys.modules[name]
    source = module.__loader__.get_data(module.__file__) if getattr(module, "__file__", None) else b""
    imported = []
    for package, members in _IMPORT.findall(source.decode("latin-1")):
        imported += [package, *(f"{package}.{member}" for member in re.findall(r"\w+", members))]
    return hashlib.sha256(source).hexdigest(), imported
