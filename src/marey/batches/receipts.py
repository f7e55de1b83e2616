"""What an output was made from, so that a rerun can tell what is missing or outdated."""

import hashlib
import json
import pickle
import shutil
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from marey import __version__
from marey.batches.jobs import Job
from marey.files import replacing, stamp
from marey.inputs import Inputs, are_unchanged
from marey.scene.cameras.camera import Camera


@dataclass(frozen=True)
class Source:
    """A job's number of frames, and the files that it read to make them."""

    count: int
    read: Inputs


class Receipt:
    """A job's options, the stamps of the files that it read and wrote, and its number of frames.

    Finished parts wait on a hidden shelf until the last is in, and only then does the output change. The shelf has a
    receipt of its own, so that a run can carry on from one that was stopped.
    """

    def __init__(self, job: Job) -> None:
        self._job, self._recipe = job, _digest([__version__, job.setup, job.options])
        self._shelf = job.receipt.with_suffix(".part")
        made, self._written = self._load(job.receipt)
        shelved, _ = self._load(self._shelf / job.receipt.name)
        self._is_current, self._is_shelf_current = made is not None, shelved is not None
        self._source = made or shelved

    def missing(self) -> list[range] | None:
        """The parts that are still to be drawn. None if the whole job is new or outdated."""
        if self._source is None:
            return None
        files = self._job.files
        absent = [part for part in self._job.parts(self._source.count) if not all(map(self._is_intact, files(part)))]
        # If all are on the shelf, one is drawn again, since it is a part's arrival that delivers them.
        return [part for part in absent if not all(map(self._is_shelved, files(part)))] or absent[:1]

    def replaced(self) -> list[Path]:
        """The files that the new output takes the place of."""
        return self._job.replaced(self._written)

    def shelve(self, drafts: dict[Path, Path], source: Source) -> None:
        if not self._is_shelf_current:
            self.clear_shelf()
            self._source = self._source or source
            self._save(self._shelf / self._job.receipt.name, self._source, {})
            self._is_shelf_current = True
        for file, draft in drafts.items():
            (place := self._shelf / self._name(file)).parent.mkdir(exist_ok=True)
            draft.replace(place)

    def deliver(self, drafts: dict[Path, Path], source: Source) -> None:
        """Put the last part's files in place, with those on the shelf."""
        source = self._source or source
        files = self._job.files(range(source.count))
        drafts = {file: self._shelf / self._name(file) for file in files if self._is_shelved(file)} | drafts
        self._job.install(drafts, [file for file in self.replaced() if file in drafts or not self._is_intact(file)])
        self._save(self._job.receipt, source, {self._name(file): stamp(file) for file in files})
        self.clear_shelf()

    def clear_shelf(self) -> None:
        shutil.rmtree(self._shelf, ignore_errors=True)

    def _load(self, path: Path) -> tuple[Source | None, dict[str, Any]]:
        """The source, unless it is outdated, and the files that were written."""
        with suppress(OSError, ValueError, KeyError, TypeError):  # a job with no sound receipt starts afresh
            saved = json.loads(path.read_bytes())
            source = Source(int(saved["count"]), {tuple(q): a for q, a in saved["read"]})
            is_current = saved["recipe"] == self._recipe and are_unchanged(source.read)
            return source if is_current else None, dict(saved["written"])
        return None, {}

    def _save(self, path: Path, source: Source, written: dict[str, Any]) -> None:
        with replacing(path) as draft:
            draft.write_text(
                json.dumps(
                    {
                        "recipe": self._recipe,
                        "count": source.count,
                        "read": list(source.read.items()),
                        "written": written,
                    }
                )
            )

    def _is_intact(self, file: Path) -> bool:
        return self._is_current and (self._written.get(self._name(file)) or "never written") == stamp(file)

    def _is_shelved(self, file: Path) -> bool:
        return self._is_shelf_current and (self._shelf / self._name(file)).exists()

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
