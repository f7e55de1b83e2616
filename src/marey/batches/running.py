"""`batch`: jobs go out to workers in parts, and what comes back is put in place."""

import pickle
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from marey.batches.jobs import Job
from marey.batches.output import Output
from marey.batches.pools import DaskPool, ProcessPool
from marey.batches.worker import Outcome, work
from marey.inputs import Inputs
from marey.jit.threads import usable_cores
from marey.video.recording import Progress

OnError = Callable[[Path, Exception], object]


@dataclass(frozen=True)
class Report:
    """The outputs that were made, those that were already up to date, and those that failed, each with its error."""

    made: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)
    failed: dict[Path, Exception] = field(default_factory=dict)


def batch(
    jobs: Iterable[Job],
    *,
    workers: int | None = None,
    client: Any = None,
    force: bool = False,
    progress: Progress | None = None,
    on_error: OnError | None = None,
) -> Report:
    """Make the output of each `VideoJob` and `DatasetJob`, unless it is up to date. One that fails stops no other.

    Args:
        workers: How many processes to start on this machine. The default is one for each usable core.
        client: A Dask distributed `Client`, or a scheduler's address, whose workers draw instead.
        force: Make even what is up to date. A file that a batch did not make is still never replaced.
        progress: Called with the number of tasks done and the number known. That grows as long jobs are split.
        on_error: Called at once with the output and the error of a job that fails. The default gives a warning.
    """
    jobs = list(jobs)
    for job in jobs:
        if not isinstance(job, Job):
            raise TypeError(f"each job must be a VideoJob or a DatasetJob, not {type(job).__name__}")
    places = {job: job.output.resolve() for job in jobs}
    uses = Counter(places[job] for job in jobs)
    for output, count in uses.items():
        if count > 1:
            raise ValueError(f"{count} jobs would write {output}")
    if workers is not None and (client is not None or workers < 1):
        raise ValueError("workers is a number of processes on this machine, from 1: give that or a client")
    # A data set's folder is swapped whole, so whatever goes inside it is finished first.
    nesting = {job: sum(folder in uses for folder in places[job].parents) for job in jobs}
    pool = ProcessPool(workers or usable_cores()) if client is None else DaskPool(client)
    with _Batch(pool, force, on_error or _warn_of) as running:
        for depth in sorted(set(nesting.values()), reverse=True):
            answers: Inputs = {}
            for rank, job in enumerate(jobs):
                if nesting[job] == depth:
                    with running.isolating(job):
                        running.begin(job, rank, answers)
            while running.tasks:
                if progress:
                    progress(running.done, running.done + len(running.tasks))
                running.take_next()
        if progress:
            progress(running.done, running.done)
    ranks = {job.output: rank for rank, job in enumerate(jobs)}
    for outputs in running.report.made, running.report.kept:
        outputs.sort(key=ranks.__getitem__)
    return running.report


@dataclass
class _Run:
    """A job that has begun."""

    job: Job
    rank: int
    output: Output
    awaited: set[Any] = field(default_factory=set)
    drawn: list[range] = field(default_factory=list)
    frame_count: int | None = None
    has_warned: bool = False


class _Batch:
    def __init__(self, pool: ProcessPool | DaskPool, force: bool, on_error: OnError) -> None:
        self._pool, self._force, self._on_error = pool, force, on_error
        self.report, self.done = Report(), 0
        self.tasks: dict[Any, _Run] = {}
        self._runs: dict[Job, _Run] = {}
        self._finished: SimpleQueue[Any] = SimpleQueue()
        self._new_folders: list[Path] = []
        self._claims: dict[str, Path] = {}
        self._warned: set[str] = set()
        self._file_thread = ThreadPoolExecutor(1, "marey-batch")
        """Ctrl-C cannot reach it, so an output is never half delivered."""

    def __enter__(self) -> "_Batch":
        return self

    def __exit__(self, *_: object) -> None:
        with ExitStack() as stack:  # last to first, each even if another fails
            stack.callback(self._file_thread.shutdown)
            stack.callback(self._file_thread.submit, self._end_all)
            stack.callback(self._pool.close)
            for task in self.tasks:
                task.cancel()

    @contextmanager
    def isolating(self, job: Job) -> Iterator[None]:
        """Make an error in the block the end of this job alone."""
        try:
            yield
        except CancelledError as error:
            raise ConnectionError(f"the scheduler was lost, or it cancelled the batch: {error}") from error
        except Warning:  # the caller asked for warnings to be raised
            raise
        except Exception as error:
            for task in run.awaited if (run := self._runs.get(job)) else ():
                del self.tasks[task]
                task.cancel()
            self.report.failed[job.output] = error
            can_resume = not isinstance(error, ValueError)  # with which the same job would fail again
            self._file_thread.submit(self._end, job, can_resume).exception()
            self._on_error(job.output, error)

    def begin(self, job: Job, rank: int, answers: Inputs) -> None:
        self._new_folders += takewhile(lambda folder: not folder.exists(), job.manifest.parents)
        run = self._runs[job] = _Run(job, rank, Output(job))
        if (missing := self._file_thread.submit(run.output.begin, self._force, answers).result()) == []:
            self._claim(self._runs.pop(job).job)
            self.report.kept.append(job.output)
        else:
            self._send(run, missing or [None])

    def take_next(self) -> None:
        task = None
        while task is None:
            with suppress(Empty):
                task = self._finished.get(timeout=0.2)  # On Windows, Ctrl-C does not end a wait.
        if (run := self.tasks.pop(task, None)) is None:
            return
        self.done += 1
        run.awaited.remove(task)
        with self.isolating(run.job):
            outcome: Outcome = task.result()
            run.output.accept(outcome)
            if run.frame_count is None:
                run.frame_count = outcome.frame_count
            self._pass_on_warnings(run, outcome)
            if outcome.frame_count != run.frame_count:
                raise ValueError("its motion changed while it was being drawn")
            if outcome.drawn is None:
                self._send(run, run.job.parts(run.frame_count))
                return
            run.drawn.append(outcome.drawn)
            if files := run.job.ready(run.drawn, len(run.awaited), run.output.drafts.folder):
                self._claim(run.job)
                self._file_thread.submit(run.output.shelve if run.awaited else run.output.deliver, files).result()
            if not run.awaited:
                self._file_thread.submit(self._end, run.job).result()
                self.report.made.append(run.job.output)

    def _send(self, run: _Run, parts: list[range] | list[None]) -> None:
        """Earlier jobs go first, so a worker is done with one model and one plan before it needs the next."""
        pickled = pickle.dumps(run.job)
        shared = self._pool.share(pickled) if len(parts) > 1 else pickled
        for part in parts:
            task = self._pool.submit(run.rank, work, shared, run.output.drafts, part)
            self.tasks[task] = run
            run.awaited.add(task)
            task.add_done_callback(self._finished.put)

    def _claim(self, job: Job) -> None:
        """Names that differ only in letter case are one file on some disks, which shows once that file is there."""
        first = self._claims.setdefault(str(job.output.resolve()).casefold(), job.output)
        if first != job.output and first.exists() and job.output.exists() and first.samefile(job.output):
            raise FileExistsError(f"this disk does not tell {job.output} from {first}, which another job makes")

    def _end_all(self) -> None:
        with ExitStack() as stack:
            for job in self._runs:
                stack.callback(self._end, job)
        for folder in sorted(self._new_folders, reverse=True):
            with suppress(OSError):  # it stays if anything arrived
                folder.rmdir()

    def _end(self, job: Job, can_resume: bool = True) -> None:
        if run := self._runs.pop(job, None):
            run.output.end(can_resume)

    def _pass_on_warnings(self, run: _Run, outcome: Outcome) -> None:
        """Each worker that loads a file says the same of it."""
        for warning in outcome.warnings:
            if str(warning) not in self._warned:
                self._warned.add(str(warning))
                warnings.warn(warning, stacklevel=4)
        if outcome.emptiness and not run.has_warned:
            run.has_warned = True
            warnings.warn(outcome.emptiness, stacklevel=4)


def _warn_of(output: Path, error: Exception) -> None:
    warnings.warn(f"{output} was not made: {error}", stacklevel=2)
