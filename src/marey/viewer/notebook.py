"""The viewer in a Jupyter notebook. The kernel draws, between cells, whenever the page asks."""

import asyncio
import io
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from contextvars import copy_context
from typing import Any, TextIO

from IPython import get_ipython
from IPython.display import display
from ipywidgets import Box

from marey.maths.arrays import Pixels
from marey.scene.graph.node import Node
from marey.viewer.canvas import Canvas
from marey.viewer.events import NAMED_KEYS, Event
from marey.viewer.live import FRAME_TIME, IDLE_TIME, LiveViewer


class Widget(LiveViewer):
    """`canvas` is an ordinary widget, which may be laid out with others."""

    canvas: Canvas

    _update_time = 2 * FRAME_TIME  # A busy cell cannot wait for the browser, which must never fall behind.

    def __init__(self, subject: Node, **options: Any) -> None:
        super().__init__(subject, **options)
        self._loop, self._context = asyncio.get_running_loop(), copy_context()  # which ties `display` to this cell
        self._cell = get_ipython().execution_count
        self._is_watched = False
        """Whether a page has asked since the kernel last had news for it."""
        self._lossy: tuple[Pixels, float] | None = None
        """The picture that went as a JPEG, and when."""
        self._error: str | None = None
        self.canvas = Canvas(self.size, self._on_request)
        self._place = Box([self.canvas]).add_class("marey-default-place")
        self.canvas.observe(lambda _: self.close(), "comm")
        self._claim_keys()
        display(self._place)
        self._draw_first()
        self._sharpen()
        self._poll()

    def close(self) -> None:
        if self.is_open:
            super().close()
            self._place.close()
            self.canvas.close()

    def __exit__(self, *_: object) -> None:
        """A widget outlives its `with` block, or the cell's output would vanish just as the loop ends."""

    def _ipython_display_(self) -> None:
        """The cell that made the widget shows it already."""
        if get_ipython().execution_count != self._cell:
            display(self._place)

    def _show(self, picture: Pixels) -> None:
        self.canvas.show(picture, lossless=False)
        self._lossy = picture, time.perf_counter()

    def _show_status(self, text: str) -> None:
        self.canvas.status = text

    def _update(self) -> None:
        """A page that gets pictures from a busy cell is told that it is not waiting in vain."""
        self._refresh()
        self.canvas.reply(None, again=True)

    def _refresh(self) -> bool:
        self._claim_keys()
        if not (has_changed := self._tick()):
            self._sharpen(after=IDLE_TIME)
        return has_changed

    def _claim_keys(self) -> None:
        self.canvas.claimed_keys = ["any", *NAMED_KEYS] if self.on_key else self.bound_keys

    def _sharpen(self, after: float = 0.0) -> None:
        """Send the picture again without loss, if it has stood for so many seconds."""
        if self._lossy and time.perf_counter() - self._lossy[1] >= after:
            self.canvas.show(self._lossy[0], lossless=True)
            self._lossy = None

    def _on_request(self, request: str, events: list[Event]) -> None:
        self._events.extend(events)
        self._loop.call_soon_threadsafe(self._answer, request, context=self._context)

    def _answer(self, request: str) -> None:
        if self.is_open:
            self._refresh_between_cells()
            self._is_watched = not (self.is_moving or self._events)
            self.canvas.reply(request, again=not self._is_watched)

    def _poll(self) -> None:
        """While the page is at rest, look for what other code has changed. Only a request ever runs `on_frame`."""
        if self.is_open:
            self._loop.call_later(IDLE_TIME, self._poll)
            if self._is_watched and (self.is_moving or self._refresh_between_cells()):
                self._is_watched = False
                self.canvas.reply(None, again=True)

    def _refresh_between_cells(self) -> bool:
        """There is no caller to raise an error to, and after a reload no cell that would show what is printed."""
        with _printing_to(self.canvas.append_log):
            try:
                return self._refresh()
            except Exception as error:
                summary = f"{type(error).__name__}: {error}"
                if summary != self._error:  # A scene that cannot be drawn fails at every look.
                    traceback.print_exception(error)
                self._error, self.on_frame, self.player.playing = summary, None, False
                self.notify(summary)
                return False


class _ThreadStream:
    """Stands in for a stream, and diverts only what the thread that made it writes."""

    def __init__(self, stream: TextIO, diverted: TextIO) -> None:
        self._stream, self._diverted, self._thread = stream, diverted, threading.get_ident()

    def __getattr__(self, name: str) -> Any:
        is_diverted = name == "write" and threading.get_ident() == self._thread and not self._diverted.closed
        return getattr(self._diverted if is_diverted else self._stream, name)


@contextmanager
def _printing_to(write: Callable[[str], object]) -> Iterator[None]:
    with io.StringIO() as text:
        with redirect_stdout(_ThreadStream(sys.stdout, text)), redirect_stderr(_ThreadStream(sys.stderr, text)):
            yield
        write(text.getvalue())
