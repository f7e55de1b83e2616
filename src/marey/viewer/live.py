"""What the window and the widget share: a queue of events, and the wall clock."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from marey.jit.watching import before_compiling
from marey.maths.arrays import Pixels
from marey.scene.graph.node import Node
from marey.viewer.controller import Viewer
from marey.viewer.events import Event

FRAME_TIME = 1 / 60
IDLE_TIME = 0.2
"""How often a viewer at rest looks whether other code has changed the scene. Looking draws nothing."""
_LONGEST_STEP = 0.25
"""After a stall, such as the first compilation, motion goes on from where it was."""
_COMPILING = "Compiling for this machine, just this once…"


class LiveViewer(Viewer):
    """A viewer on a screen. Its toolkit's callbacks only queue events, so all else happens on one thread."""

    _update_time, _waits_for_photos = FRAME_TIME, False

    def __init__(self, subject: Node, **options: Any) -> None:
        super().__init__(subject, **options)
        self._events: deque[Event] = deque()
        self._ticked = time.perf_counter()
        self._due = 0.0

    def update(self) -> bool:
        """From a loop of your own: take the user's input, show the scene, and say whether the viewer is still open.

        Call it as often as you like. It draws at most 60 times a second, and leaves your loop half of the time or more.
        """
        if self.is_open and (start := time.perf_counter()) >= self._due:
            self._update()
            self._due = start + max(self._update_time, 2 * min(time.perf_counter() - start, _LONGEST_STEP))
        return self.is_open

    def run(self) -> None:
        """Hand control to the viewer: a window keeps it until it is closed, and a widget runs between cells anyway."""

    def _update(self) -> None:
        raise NotImplementedError

    def _show(self, picture: Pixels) -> None:
        raise NotImplementedError

    def _show_status(self, text: str) -> None:
        """Put a line over the last picture at once, without drawing the scene, or with no text take it away."""
        raise NotImplementedError

    def _draw_first(self) -> None:
        try:
            with self._announcing_compiler():
                self._show_if_changed()
        except BaseException:
            self.close()
            raise

    def _tick(self) -> bool:
        """Let time pass, act on the events, and say whether that gave a new picture.

        Time passes first, so that a long wait for an event does not count toward what it starts.
        """
        now = time.perf_counter()
        dt, self._ticked = min(now - self._ticked, _LONGEST_STEP), now
        with self._announcing_compiler():
            self.advance(dt)
            while self._events and self.is_open:
                self.handle(self._events.popleft())
            return self._show_if_changed()

    def _show_if_changed(self) -> bool:
        if not self.is_open or (picture := self.draw()) is None:
            return False
        self._show(picture)
        return True

    @contextmanager
    def _announcing_compiler(self) -> Iterator[None]:
        try:
            with before_compiling(lambda: self._show_status(_COMPILING)):
                yield
        finally:
            self._show_status("")
