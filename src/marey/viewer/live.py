"""What the window and the widget share: a queue of events, and the wall clock."""

import time
from collections import deque
from typing import Any

from marey.maths.arrays import Pixels
from marey.scene.graph.node import Node
from marey.viewer.controller import Viewer
from marey.viewer.events import Event

FRAME_TIME = 1 / 60
IDLE_TIME = 0.2
"""How often a viewer at rest looks whether other code has changed the scene. Looking draws nothing."""
_LONGEST_STEP = 0.25
"""After a stall, such as the first compilation, motion goes on from where it was."""


class LiveViewer(Viewer):
    """A viewer on a screen. Its toolkit's callbacks only queue events, so all else happens on one thread."""

    _update_time = FRAME_TIME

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

    def _tick(self) -> Pixels | None:
        """Time passes before the events act, so that a long wait for one does not count toward what it starts."""
        now = time.perf_counter()
        dt, self._ticked = min(now - self._ticked, _LONGEST_STEP), now
        self.advance(dt)
        while self._events and self.is_open:
            self.handle(self._events.popleft())
        return self.draw() if self.is_open else None
