"""What an output was made from and which files it has, so that a rerun knows what is outdated and what is its own."""

import hashlib
import json
import pickle
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from marey import __version__
from marey.batches.jobs import Job
from marey.files import replacing, stamp
from marey.inputs import Inputs, are_unchanged
from marey.scene.cameras.camera import Camera


@dataclass(frozen=True)
class Manifest:
    recipe: str
    """A digest of marey's version and the job's options."""
    count: int
    """Of frames."""
    inputs: Inputs | None
    """None in the first format, which did not list them all, and whose `written` are only stamps."""
    written: dict[str, str]
    """The `fingerprint` of each file, by its path from the folder that holds `.marey`."""

    @classmethod
    def load(cls, path: Path) -> "Manifest | None":
        """None if there is no sound one."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            saved = json.loads(path.read_bytes())
            written = {name: str(each) for name, each in dict(saved["written"]).items()}
            inputs = {tuple(question): answer for *question, answer in saved["inputs"]} if "inputs" in saved else None
            return cls(saved["recipe"], int(saved["count"]), inputs, written)
        return None

    def save(self, path: Path) -> None:
        inputs = [[*question, answer] for question, answer in (self.inputs or {}).items()]
        with replacing(path) as draft:
            draft.write_text(json.dumps(vars(self) | {"inputs": inputs}))

    def is_current(self, recipe: str, answers: Inputs) -> bool:
        with suppress(LookupError, TypeError):  # a question that this version does not ask
            return recipe == self.recipe and self.inputs is not None and are_unchanged(self.inputs, answers)
        return False

    def describes(self, root: Path, name: str) -> bool:
        """Whether a file is as it was written. A copy has another time, so then its contents are compared."""
        then, now = self.written.get(name, "").split(), (stamp(root / name) or "").split()
        if not (then and now and then[0] == now[0] and (root / name).is_file()):
            return False
        return then[:2] == now or then[2:] == [_checksum(root / name)]

    def strangers(self, root: Path, names: Iterable[str]) -> list[str] | None:
        """Those of these files that are not as a batch wrote them. None if this manifest cannot tell."""
        names = list(names)
        changed = [name for name in names if not self.describes(root, name)]
        if self.inputs is not None or len(changed) < len(names):
            return changed
        # The first format has no checksums, so only sizes are left to know a copy by. It was also written after its
        # files, so if few of them agree, it is the manifest of an earlier output.
        resized = [name for name in names if _size(self.written.get(name)) != _size(stamp(root / name) or "absent")]
        return resized if 2 * len(resized) < len(names) else None


def fingerprint(file: Path) -> str:
    """A file's size, time and checksum."""
    return f"{stamp(file)} {_checksum(file)}"


def recipe_of(job: Job) -> str:
    return _digest([__version__, job.setup, job.options, job.allow_incomplete])


def _size(stamp: str | None) -> str | None:
    return stamp and stamp.partition(" ")[0]


def _checksum(file: Path) -> str:
    checksum = hashlib.sha256()
    with file.open("rb") as stream:
        for block in iter(partial(stream.read, 1 << 20), b""):
            checksum.update(block)
    return checksum.hexdigest()[:32]


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=_plain, sort_keys=True).encode()).hexdigest()


def _plain(value: Any) -> Any:
    """Something for JSON that is the same in every run, and differs whenever `value` does."""
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, Camera):
        return [repr(value.intrinsics(value.size or (1, 1))), value.camera_from_world.tolist(), value.near, value.far]
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return [value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).hexdigest()]
    if is_dataclass(value):
        return [type(value).__name__, *(getattr(value, field.name) for field in fields(value) if field.compare)]
    return hashlib.sha256(pickle.dumps(value)).hexdigest()
