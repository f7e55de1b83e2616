"""Machine code kept between runs, in a folder that belongs to the user.

Numba's own cache raises where nothing is writable, misses edits to subroutines in other files, and shares one index
between processes. Here each compiled signature is one file, named by a hash of all that went into it, written whole
and checksummed. Processes can therefore race, and a damaged file is only a miss.
"""

import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, serialize

from marey.files import replacing

_IMPORT = re.compile(r"^from (marey[\w.]*) import (.*)", re.MULTILINE)
_DIGEST_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path | None:
    """`MAREY_CACHE_DIR`, or else marey's place in the user's cache. None for a user without a home."""
    if chosen := os.environ.get("MAREY_CACHE_DIR"):
        return Path(chosen)
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(base, "marey") if Path(base).is_absolute() else None


class KernelCache(caching.NullCache):
    """Stands in for the cache of one Numba dispatcher."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any], on_miss: Callable[[], None]) -> None:
        self._function, self._options, self._on_miss = function, options, on_miss

    def load_overload(self, signature: Any, context: Any) -> Any:
        if path := self._path(signature, context.codegen()):
            with suppress(OSError):
                stored = path.read_bytes()
                checksum, payload = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
                if hashlib.sha256(payload).digest() == checksum:
                    return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        self._on_miss()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if (path := self._path(signature, compiled.codegen)) and not compiled.library.has_dynamic_globals:
            payload = serialize.dumps(compiled._reduce())
            with suppress(OSError), replacing(path) as draft:
                draft.write_bytes(hashlib.sha256(payload).digest() + payload)

    def _path(self, signature: Any, codegen: Any) -> Path | None:
        folder, module, name = cache_folder(), self._function.__module__, self._function.__name__
        tools = sys.version, numba.__version__, np.__version__, codegen.magic_tuple()
        recipe = repr((module, name, _sources(module), str(signature), self._options, tools))
        return folder and folder / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:32]}.bin"


@cache
def _sources(module: str) -> str:
    """A hash of a module's source, and of every marey module that it imports, directly or not."""
    texts: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in texts and (file := getattr(sys.modules.get(name), "__file__", None)):
            texts[name] = Path(file).read_text(encoding="utf-8")
            for package, names in _IMPORT.findall(texts[name]):
                waiting += [package, *(f"{package}.{member}" for member in names.split(", "))]
    return hashlib.sha256(repr(sorted(texts.items())).encode()).hexdigest()
