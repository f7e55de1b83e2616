"""Fresh copies of a scene, with the function that varies it, so that no picture depends on those before it."""

import copy
import io
import pickle
import random
from typing import Any

import numpy as np

from marey.batches.parcels import Pickler
from marey.scene.geometry.buffers import Frozen
from marey.scene.geometry.deformation import Skin
from marey.scene.panorama import Panorama
from marey.scene.texture import Bitmap, Texture

_GENERATORS = np.random.Generator, np.random.RandomState, random.Random


class Template:
    """Copies share all that cannot change, and so all that renderers have made from it.

    A generator of the user's own would give the same numbers in every copy, so each copy's is seeded anew.
    """

    def __init__(self, value: object) -> None:
        pickler = _Sharing()
        self._data, self._shared = pickler.dumps(value), pickler.shared

    def fresh(self, seeds: np.random.SeedSequence) -> Any:
        unpickler = _Unpickler(io.BytesIO(self._data))
        unpickler.shared = {
            key: _reseeded(value, seeds) if isinstance(value, _GENERATORS) else value
            for key, value in self._shared.items()
        }
        return unpickler.load()


class _Sharing(Pickler):
    def __init__(self) -> None:
        super().__init__()
        self.shared: dict[int, object] = {}

    def persistent_id(self, value: object) -> int | None:
        # A skin is frozen too, but its joints are nodes of the copy.
        is_frozen = isinstance(value, Frozen | Bitmap | Texture | Panorama) and not isinstance(value, Skin)
        if is_frozen or isinstance(value, _GENERATORS) or (type(value) is np.ndarray and not value.flags.writeable):
            self.shared[id(value)] = value
            return id(value)
        return None


class _Unpickler(pickle.Unpickler):
    shared: dict[int, object]

    def persistent_load(self, key: int) -> object:
        return self.shared[key]


def _reseeded(generator: Any, seeds: np.random.SeedSequence) -> object:
    words = [int(copy.deepcopy(generator).random() * 2**53), *seeds.generate_state(4).tolist()]
    if isinstance(generator, random.Random):
        return random.Random(str(words))
    return type(generator)(np.random.PCG64(words))
