"""What an output was made from, so that a rerun can tell what is missing or outdated."""

import hashlib
import json
import pickle
import shutil
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from marey import __version__
from marey.cluster.jobs import Job
from marey.files import Stamps, are_unchanged, replacing, stamp
from marey.scene.camera import Camera


class Receipt:
    """A job's options, the stamps of the files that it read and wrote, and its number of frames."""

    def __init__(self, job: Job) -> None:
        self._job, self._recipe = job, _digest([__version__, job.setup, job.options])
        self._count, self._read, self._written = 0, Stamps(), Stamps()
        self._is_current = self._is_changed = False
        with suppress(OSError, ValueError, KeyError, TypeError):  # a job with no sound receipt starts afresh
            saved = json.loads(job.receipt.read_bytes())
            self._count, self._read, self._written = int(saved["count"]), dict(saved["read"]), dict(saved["written"])
            self._is_current = saved["recipe"] == self._recipe and are_unchanged(self._read)

    def missing(self) -> list[range] | None:
        """The parts whose files are gone or altered. None if the whole job is new or outdated."""
        if not self._is_current:
            return None
        return [part for part in self._job.parts(self._count) if not all(map(self._is_intact, self._job.files(part)))]

    def deliver(self, drafts: dict[Path, Path], count: int, read: Stamps) -> None:
        """Put files in place. The first to arrive take away all that is outdated, so old and new never mix."""
        if not self._is_current:
            for file in self._job.files(range(self._count)):
                if file not in drafts and self._is_intact(file):
                    file.unlink()
            self._count, self._read, self._written, self._is_current = count, read, {}, True
        self._is_changed = True
        for file, draft in drafts.items():
            with replacing(file) as beside:  # `file` may be a link to another disk
                shutil.move(draft, beside)
            self._written[self._name(file)] = stamp(file)

    def save(self) -> None:
        if self._is_changed:
            saved = {"recipe": self._recipe, "count": self._count, "read": self._read, "written": self._written}
            with replacing(self._job.receipt) as draft:
                draft.write_text(json.dumps(saved))

    def _is_intact(self, file: Path) -> bool:
        return self._written.get(self._name(file), "never written") == stamp(file)

    def _name(self, file: Path) -> str:
        return file.relative_to(self._job.receipt.parents[1]).as_posix()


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
        return [type(value).__name__, *(getattr(value, field.name) for field in fields(value))]
    return hashlib.sha256(pickle.dumps(value)).hexdigest()
