"""The models that this process has loaded for its jobs."""

from typing import Any

from marey.files import Stamps, StrPath, are_unchanged, noting_reads
from marey.formats.loading import load
from marey.motion.model import Model

_KEPT = 4
_loaded: dict[str, tuple[Model, Stamps]] = {}
"""From the least to the most recently used."""


def load_once(path: StrPath, **options: Any) -> Model:
    """A copy of what `load` gives, which shares its meshes. The files are read again only if one has changed."""
    key = repr((path, options))
    with noting_reads() as read:
        model, stamps = _loaded.pop(key, (None, {}))
        if model is not None and are_unchanged(stamps):
            read.update(stamps)
        else:
            model = load(path, **options)
    _loaded[key] = model, read
    if len(_loaded) > _KEPT:
        del _loaded[next(iter(_loaded))]
    return model.copy()
