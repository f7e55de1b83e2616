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
from queue import SimpleQueue
from typing import Any

from marey.batches.jobs import Job
from marey.batches.processes import Processes
from marey.batches.receipts import Receipt, Source
from marey.batches.scheduler import Scheduler
from marey.batches.tasks import Drafts, Outcome, work
from marey.inputs import check_unread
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
    progress: Progress | None = None,
    on_error: OnError | None = None,
) -> Report:
    """Make the output of each `VideoJob` and `DatasetJob`, unless it is up to date. One that fails stops no other.

    Args:
        workers: How many processes to start on this machine. The default is one for each usable core.
        client: A Dask distributed `Client`, or a scheduler's address, whose workers draw instead.
        progress: Called with the number of tasks done and the number known. That grows as long jobs are split.
        on_error: Called at once with the output and the error of a job that fails. The default gives a warning.
    """
    jobs = list(jobs)
    for job in jobs:
        if not isinstance(job, Job):
            raise TypeError(f"each job must be a VideoJob or a DatasetJob, not {type(job).__name__}")
    for output, count in Counter(job.output.resolve() for job in jobs).items():
        if count > 1:
            raise ValueError(f"{count} jobs would write {output}")
    if workers is not None and (client is not None or workers < 1):
        raise ValueError("workers is a number of processes on this machine, from 1: give that or a client")
    pool = Processes(workers or usable_cores()) if client is None else Scheduler(client)
    with _Batch(pool, on_error or _warn_of) as running:
        for rank, job in enumerate(jobs):
            with running.isolating(job):
                running.begin(job, rank)
        while running.tasks:
            if progress:
                progress(running.done, running.done + len(running.tasks))
            running.take_next()
        if progress:
            progress(running.done, running.done)
    ranks = {job.output: rank for rank, job in enumerate(jobs)}
    running.report.made.sort(key=ranks.__getitem__)
    return running.report


@dataclass
class _Run:
    """A job that has begun."""

    job: Job
    rank: int
    receipt: Receipt
    drafts: Drafts
    awaited: set[Any] = field(default_factory=set)
    drawn: list[range] = field(default_factory=list)
    plan: Outcome | None = None
    """The first answer. If an input changes later on, the receipt has its older stamp, and a rerun sees that."""
    has_warned: bool = False


class _Batch:
    def __init__(self, pool: Processes | Scheduler, on_error: OnError) -> None:
        self._pool, self._on_error = pool, on_error
        self.report, self.done = Report(), 0
        self.tasks: dict[Any, _Run] = {}
        self._runs: dict[Job, _Run] = {}
        self._finished: SimpleQueue[Any] = SimpleQueue()
        self._new_folders: list[Path] = []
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
            if run and isinstance(error, ValueError):  # the same job would fail again, so nothing can carry on
                run.receipt.clear_shelf()
            self.report.failed[job.output] = error
            self._file_thread.submit(self._end, job).exception()
            self._on_error(job.output, error)

    def begin(self, job: Job, rank: int) -> None:
        receipt = Receipt(job)
        if (missing := receipt.missing()) == []:
            Drafts.clear(job)
            receipt.clear_shelf()
            self.report.kept.append(job.output)
            return
        receipt.replaced()  # refuses before anything is drawn
        self._file_thread.submit(self._open, job, rank, receipt).result()
        self._send(self._runs[job], missing or [None])

    def take_next(self) -> None:
        task = self._finished.get()
        if (run := self.tasks.pop(task, None)) is None:
            return
        self.done += 1
        run.awaited.remove(task)
        with self.isolating(run.job):
            outcome: Outcome = task.result()
            if run.plan is None:
                check_unread(run.receipt.replaced(), outcome.read)
            run.plan = plan = run.plan or outcome
            self._pass_on_warnings(run, outcome)
            if outcome.frame_count != plan.frame_count:
                raise ValueError("its motion changed while it was being drawn")
            if outcome.drawn is None:
                self._send(run, run.job.parts(plan.frame_count))
                return
            run.drawn.append(outcome.drawn)
            if files := run.job.ready(run.drawn, len(run.awaited), run.drafts.folder):
                put = run.receipt.shelve if run.awaited else run.receipt.deliver
                self._file_thread.submit(put, files, Source(plan.frame_count, plan.read)).result()
            if not run.awaited:
                self._file_thread.submit(self._end, run.job).result()
                self.report.made.append(run.job.output)

    def _send(self, run: _Run, parts: list[range] | list[None]) -> None:
        """Earlier jobs go first, so a worker is done with one model and one plan before it needs the next."""
        pickled = pickle.dumps(run.job)
        shared = self._pool.share(pickled) if len(parts) > 1 else pickled
        for part in parts:
            task = self._pool.submit(run.rank, work, shared, run.drafts, part)
            self.tasks[task] = run
            run.awaited.add(task)
            task.add_done_callback(self._finished.put)

    def _open(self, job: Job, rank: int, receipt: Receipt) -> None:
        self._new_folders += takewhile(lambda folder: not folder.exists(), job.receipt.parents)
        self._runs[job] = _Run(job, rank, receipt, Drafts.begin(job))

    def _end_all(self) -> None:
        with ExitStack() as stack:
            for job in self._runs:
                stack.callback(self._end, job)
        for folder in sorted(self._new_folders, reverse=True):
            with suppress(OSError):  # it stays if anything arrived
                folder.rmdir()

    def _end(self, job: Job) -> None:
        if run := self._runs.pop(job, None):
            run.drafts.discard()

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
