"""The models that this process has loaded for its jobs."""

import warnings
from typing import Any, NamedTuple

from marey.caching import MEGABYTE, Cache
from marey.files import StrPath
from marey.formats.loading import load
from marey.inputs import Inputs, are_unchanged, recording
from marey.motion.model import Model
from marey.scene.footprint import footprint


class _Loaded(NamedTuple):
    model: Model
    inputs: Inputs
    warnings: list[warnings.WarningMessage]


_models: Cache[_Loaded] = Cache(lambda loaded: footprint(loaded.model), least=32 * MEGABYTE, most=1024 * MEGABYTE)


def load_once(path: StrPath, **options: Any) -> Model:
    """A copy of what `load` gives, with the same inputs and warnings. It is loaded again only if an input changes."""
    with recording() as inputs:

        def fresh() -> _Loaded:
            with warnings.catch_warnings(record=True) as caught:
                return _Loaded(load(path, **options), inputs, caught)

        loaded = _models.get(repr((path, options)), fresh, lambda kept: are_unchanged(kept.inputs))
        inputs.update(loaded.inputs)
    for warning in loaded.warnings:
        warnings.warn(warning.message, stacklevel=2)
    return loaded.model.copy()
