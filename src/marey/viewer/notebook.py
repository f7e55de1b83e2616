"""The viewer as a Jupyter widget. The kernel draws, and the browser gets only pictures, so no name is ever markup."""

import asyncio
import time
import traceback
from contextlib import suppress
from typing import Any

import numpy as np
from IPython import get_ipython
from IPython.display import display
from PIL import Image
from rendercanvas.anywidget import RenderCanvas

from marey.maths.arrays import Pixels
from marey.scene.graph.node import Node
from marey.viewer.events import NAMED_KEYS, Button, Event, Key, Move, Press, Release, Resize, Wheel
from marey.viewer.live import FRAME_TIME, IDLE_TIME, LiveViewer

_BUTTONS: dict[int, Button] = {1: "left", 2: "right", 3: "middle"}
_PIXELS_PER_NOTCH = 100


class Widget(LiveViewer):
    """`canvas` is an ordinary widget, which may be laid out with others."""

    _update_time = 2 * FRAME_TIME  # A busy cell cannot wait for the browser, which must never fall behind.

    def __init__(self, subject: Node, **options: Any) -> None:
        super().__init__(subject, **options)
        self.canvas = RenderCanvas(size=self.size, update_mode="ondemand", max_fps=1 / FRAME_TIME)
        self.canvas.set_css_width(f"min({self.size[0]}px, 100%)")
        self.canvas.add_event_handler(self._on_event, "*")
        self.canvas.request_draw(self._on_taken)
        self._context = self.canvas.get_bitmap_context()
        self._loop, self._wake = asyncio.get_running_loop(), asyncio.Event()
        self._is_offered, self._sent = False, 0.0
        self._offer(self.draw())
        self._cell = get_ipython().execution_count
        display(self.canvas)
        self._task = self._loop.create_task(self._serve())

    def close(self) -> None:
        if self.is_open:
            super().close()
            self.canvas.close()

    def __exit__(self, *_: object) -> None:
        """A widget outlives its `with` block, or the cell's output would vanish just as the loop ends."""

    def _ipython_display_(self) -> None:
        """The cell that made the widget shows it already."""
        if get_ipython().execution_count != self._cell:
            display(self.canvas)

    async def _serve(self) -> None:
        """Draw a picture only when the browser has taken the last, so a slow link or a hidden widget costs nothing."""
        reported = None
        while self.is_open:
            if not self._is_offered:
                try:
                    self._offer(self._tick())
                except Exception as error:  # A task has no caller to raise it to.
                    if reported != (reported := f"{type(error).__name__}: {error}"):
                        traceback.print_exception(error)
                    self.on_frame, self.player.playing = None, False
                    self.notify(reported)
            self._wake.clear()
            pause = FRAME_TIME if self.is_moving and not self._is_offered else IDLE_TIME
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), pause)

    def _update(self) -> None:
        """A still picture is sent again now and then: a busy kernel cannot hear when the page is ready for it."""
        self._offer(self._tick())
        if self._is_offered or time.perf_counter() > self._sent + IDLE_TIME:
            self.canvas.force_draw()

    def _offer(self, picture: Pixels | None) -> None:
        if picture is not None:
            self._context.set_bitmap(np.asarray(Image.fromarray(picture).convert("RGBA")))
            self._is_offered = True
            self.canvas.request_draw()

    def _on_taken(self) -> None:
        """A kernel with subshells may call this on another thread."""
        self._is_offered, self._sent = False, time.perf_counter()
        self._loop.call_soon_threadsafe(self._wake.set)

    def _on_event(self, told: dict[str, Any]) -> None:
        if told["event_type"] == "close":
            self.is_open = False
        elif event := _translated(told, self.canvas):
            self._events.append(event)
            self._loop.call_soon_threadsafe(self._wake.set)


def _translated(told: dict[str, Any], canvas: Any) -> Event | None:
    match told["event_type"]:
        case "resize":
            return Resize(canvas.get_physical_size(), canvas.get_pixel_ratio())
        case "pointer_move" | "pointer_leave":
            return Move(told["x"], told["y"])
        case "pointer_down" if told["button"] in _BUTTONS:
            return Press(told["x"], told["y"], _BUTTONS[told["button"]], "Shift" in told["modifiers"])
        case "pointer_up" if told["button"] in _BUTTONS:
            return Release(told["x"], told["y"], _BUTTONS[told["button"]])
        case "wheel":  # whose distance the page has divided by the pixel ratio
            return Wheel(told["x"], told["y"], -told["dy"] * canvas.get_pixel_ratio() / _PIXELS_PER_NOTCH)
        case "key_down" if not {"Control", "Meta"} & set(told["modifiers"]):
            name = "space" if told["key"] == " " else told["key"].removeprefix("Arrow")
            if len(name) == 1 or (name := name.lower()) in NAMED_KEYS:
                return Key(name)
    return None
