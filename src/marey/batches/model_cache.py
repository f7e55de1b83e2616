"""The models that this process has loaded for its jobs."""

import warnings
from typing import Any, NamedTuple

from marey.files import StrPath
from marey.formats.loading import load
from marey.inputs import Inputs, are_unchanged, recording
from marey.motion.model import Model

_KEPT = 4


class _Loaded(NamedTuple):
    model: Model
    inputs: Inputs
    warnings: list[warnings.WarningMessage]


_cache: dict[str, _Loaded] = {}
"""From the least to the most recently used."""


def load_once(path: StrPath, **options: Any) -> Model:
    """A copy of what `load` gives, with the same inputs and warnings. It is loaded again only if an input changes."""
    key = repr((path, options))
    with recording() as inputs:
        if (loaded := _cache.pop(key, None)) and are_unchanged(loaded.inputs):
            inputs.update(loaded.inputs)
        else:
            with warnings.catch_warnings(record=True) as caught:
                loaded = _Loaded(load(path, **options), inputs, caught)
    _cache[key] = loaded
    if len(_cache) > _KEPT:
        del _cache[next(iter(_cache))]
    for warning in loaded.warnings:
        warnings.warn(warning.message, stacklevel=2)
    return loaded.model.copy()
