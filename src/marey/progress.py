"""Progress bars, on standard error and only if that is a terminal. One shows at a time."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

Report = Callable[[int, int], None]
"""It takes how much is done, and how much there is in all."""

_SLOW = 2.0
"""Seconds."""
_showing = threading.Lock()
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


@contextmanager
def progress_bar(title: str) -> Iterator[Report | None]:
    """Give a function to report to, or None if no bar shows."""
    if not (sys.stderr and sys.stderr.isatty() and _showing.acquire(blocking=False)):
        yield None
        return
    try:
        from rich import progress
        from rich.console import Console

        columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
        label = progress.TextColumn("{task.description}", markup=False)
        with progress.Progress(label, *columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(title, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
    finally:
        _showing.release()


@contextmanager
def progress_if_slow(title: str) -> Iterator[Report]:
    """A bar that shows only once its work has taken a while. Worker processes leave the terminal to their parent."""
    from multiprocessing import parent_process

    due, bars = time.monotonic() + _SLOW, list[Report | None]()

    def report(done: int, total: int) -> None:
        if stop := _stop.get():
            if stop.is_set():
                raise InterruptedError(f"{title}: stopped")
        elif not bars and time.monotonic() > due and not parent_process():
            bars.append(stack.enter_context(progress_bar(title)))
        if bars and bars[0]:
            bars[0](done, total)

    with ExitStack() as stack:
        yield report


@contextmanager
def stopping_at(event: threading.Event) -> Iterator[None]:
    """Slow work in this block shows no bar, and raises `InterruptedError` at its first report once `event` is set."""
    token = _stop.set(event)
    try:
        yield
    finally:
        _stop.reset(token)
