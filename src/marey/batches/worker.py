"""What a worker does. It writes only to a job's drafts, so it may be killed, or run twice, at any moment."""

import hashlib
import os
import pickle
import shutil
import threading
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from marey.batches.jobs import Job
from marey.batches.listening import heard, listening
from marey.formats.errors import LoadError, LoadNote, LoadWarning
from marey.inputs import Inputs, recording

_latest = threading.local()


@dataclass(frozen=True)
class Drafts:
    """The folder for one run of one job. Removing it tells workers on any machine to stop."""

    folder: Path

    @classmethod
    def of(cls, job: Job) -> "Drafts":
        """For a new run."""
        runs = job.manifest.with_name(f"drafts-{hashlib.sha256(os.fsencode(job.output.name)).hexdigest()[:16]}")
        return cls(runs / os.urandom(6).hex())

    def clear_others(self) -> None:
        """Stop any other run of this job, and remove what one that was killed has left."""
        for marker in self.folder.parent.glob("*/wanted"):
            marker.unlink(missing_ok=True)
        shutil.rmtree(self.folder.parent, ignore_errors=True)

    def create(self) -> None:
        self.folder.mkdir(parents=True)
        (self.folder / "wanted").touch()

    @property
    def are_wanted(self) -> bool:
        """The folder itself would not tell, since a worker that writes to it makes it again."""
        return (self.folder / "wanted").exists()

    def discard(self) -> None:
        (self.folder / "wanted").unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)
        with suppress(OSError):  # each stays if it holds anything
            self.folder.parent.rmdir()
            self.folder.parents[1].rmdir()


class Outcome(NamedTuple):
    frame_count: int
    inputs: Inputs
    drawn: range | None
    warnings: list[Warning]
    emptiness: str | None


def work(pickled_job: bytes, drafts: Drafts, part: range | None) -> Outcome:
    """Draw a part. With None, count the frames, and draw them if they are only one part."""
    try:
        _check_wanted(drafts)
        job, plan, inputs, warned = _planned(pickled_job, drafts)
        if part is None and len(parts := job.parts(len(plan))) == 1:
            part = parts[0]
        emptiness, warned = None, list(warned)
        with recording() as later:  # A function that varies each picture may read files too.
            if part is not None:
                with closing(job.draw(plan, part, drafts.folder)) as frames:  # type: ignore[type-var]
                    for number, frame in enumerate(frames, part.start):
                        if number == part.start and (reason := frame.why_empty()):
                            emptiness = f"frame {number} of {job.output} shows nothing: {reason}"
                        warned += _complete(job, heard())
                        _check_wanted(drafts)
        return Outcome(len(plan), later | inputs, part, warned, emptiness)
    except FileNotFoundError:
        _check_wanted(drafts)  # the better reason, if a draft has vanished
        raise
    finally:
        heard()  # What a failed task has left is not the next one's.
        if not drafts.are_wanted:
            drafts.discard()


def _planned(pickled_job: bytes, drafts: Drafts) -> tuple[Job, Any, Inputs, list[Warning]]:
    """Planning goes through the whole motion, so each thread keeps its plan for the job's next part."""
    if getattr(_latest, "drafts", None) != drafts:
        with listening(), recording() as inputs:
            job = pickle.loads(pickled_job)
            plan = job.plan()
        warned = _complete(job, heard())
        _latest.drafts, _latest.planned = drafts, (job, plan, inputs, warned)
    return _latest.planned


def _complete(job: Job, warned: list[Warning]) -> list[Warning]:
    """The same warnings, unless one says that a part is missing which the job must have."""
    gaps = [str(each) for each in warned if isinstance(each, LoadWarning) and not isinstance(each, LoadNote)]
    if gaps and not job.allow_incomplete:
        advice = "A data set needs every part. To make it as it is, give allow_incomplete=True (--allow-incomplete)"
        raise LoadError("\n".join([*gaps, advice]))
    return warned


def _check_wanted(drafts: Drafts) -> None:
    if not drafts.are_wanted:
        raise FileNotFoundError(
            f"a worker cannot see {drafts.folder}: workers need the inputs and outputs at the same paths, on a shared"
            " file system, and two batches cannot make the same output at once"
        )
