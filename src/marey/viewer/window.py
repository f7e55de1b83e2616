"""The viewer in a desktop window. OpenGL only copies finished pictures to it, so any version of OpenGL will do."""

import ctypes
import re
import time
import warnings
from typing import Any

import glfw

from marey.maths.arrays import Pixels
from marey.scene.graph.node import Node
from marey.viewer.events import NAMED_KEYS, Button, Key, Move, Press, Release, Resize, Wheel
from marey.viewer.live import FRAME_TIME, IDLE_TIME, LiveViewer
from marey.viewer.overlay import paint, plain
from marey.viewer.panels import MARGIN, pill

_BUTTONS: dict[int, Button] = {
    glfw.MOUSE_BUTTON_LEFT: "left",
    glfw.MOUSE_BUTTON_MIDDLE: "middle",
    glfw.MOUSE_BUTTON_RIGHT: "right",
}
_KEYS = {getattr(glfw, f"KEY_{name.upper()}"): name for name in NAMED_KEYS}
_GL_RGB, _GL_UNSIGNED_BYTE, _GL_UNPACK_ALIGNMENT = 0x1907, 0x1401, 0x0CF5
_SMALLEST = (160, 120)


class Window(LiveViewer):
    def __init__(self, subject: Node, *, title: str, **options: Any) -> None:
        _checked(glfw.init)
        super().__init__(subject, **options)
        glfw.default_window_hints()
        glfw.window_hint(glfw.SCALE_TO_MONITOR, True)
        glfw.window_hint(glfw.VISIBLE, False)
        self._window = window = _checked(glfw.create_window, *self.size, plain(title), None, None)
        self._picture: Pixels | None = None
        self._status, self._is_repeat = "", False
        glfw.set_window_size_limits(window, *_SMALLEST, glfw.DONT_CARE, glfw.DONT_CARE)
        glfw.set_cursor_pos_callback(window, lambda _, x, y: self._on_move(x, y))
        glfw.set_cursor_enter_callback(window, self._on_enter)
        glfw.set_mouse_button_callback(window, self._on_button)
        glfw.set_scroll_callback(window, lambda _, __, dy: self._events.append(Wheel(*self._pointer, dy)))
        glfw.set_key_callback(window, self._on_key)
        glfw.set_char_callback(window, self._on_character)
        glfw.set_window_refresh_callback(window, lambda _: self._present())
        self._pointer = self._in_points(*glfw.get_cursor_pos(window))
        self._measure()
        self._draw_first()  # which may have to compile, and the window would look hung
        glfw.show_window(window)
        self._present()

    def run(self) -> None:
        with self:
            while self.is_open:
                start = time.perf_counter()
                self._update()
                if self.is_open and not self.is_moving:
                    glfw.wait_events_timeout(IDLE_TIME)
                time.sleep(max(0.0, start + FRAME_TIME - time.perf_counter()))

    def close(self) -> None:
        if self.is_open:
            super().close()
            glfw.destroy_window(self._window)
            glfw.poll_events()  # macOS takes a window away only now

    def _update(self) -> None:
        glfw.poll_events()
        if glfw.window_should_close(self._window):
            self.close()
            return
        self._measure()
        self._tick()

    def _show(self, picture: Pixels) -> None:
        self._picture, self._status = picture, ""
        self._present()

    def _show_status(self, text: str) -> None:
        if self.is_open and text != self._status:
            self._status = text
            self._present()

    def _measure(self) -> None:
        if min(size := glfw.get_framebuffer_size(self._window)) > 0:  # a minimised window may have no pixels
            self.handle(Resize(size, glfw.get_window_content_scale(self._window)[0]))

    def _present(self) -> None:
        """Stretch the last picture over the back buffer, and swap. Other code's context is put back afterwards."""
        if (picture := self._picture) is None:
            return
        if self._status:
            picture = picture.copy()
            paint(picture, [pill(self._status, picture.shape[1] / self._ratio, MARGIN)], self._ratio)
        (rows, columns, _), (width, height) = picture.shape, glfw.get_framebuffer_size(self._window)
        theirs = glfw.get_current_context()
        glfw.make_context_current(self._window)
        _gl("glViewport", 0, 0, width, height)
        _gl("glRasterPos2i", -1, 1)
        _gl("glPixelZoom", width / columns, -height / rows)
        _gl("glPixelStorei", _GL_UNPACK_ALIGNMENT, 1)
        _gl("glDrawPixels", columns, rows, _GL_RGB, _GL_UNSIGNED_BYTE, picture.ctypes.data_as(ctypes.c_void_p))
        glfw.swap_buffers(self._window)
        glfw.make_context_current(theirs)

    def _in_points(self, x: float, y: float) -> tuple[float, float]:
        """The pointer comes in the window's units: points on macOS and Wayland, and pixels on Windows and X11."""
        pixels, units = glfw.get_framebuffer_size(self._window)[0], glfw.get_window_size(self._window)[0]
        scale = pixels / max(units, 1) / glfw.get_window_content_scale(self._window)[0]
        return x * scale, y * scale

    def _on_move(self, x: float, y: float) -> None:
        self._pointer = self._in_points(x, y)
        self._events.append(Move(*self._pointer))

    def _on_enter(self, window: Any, entered: int) -> None:
        if entered:
            self._on_move(*glfw.get_cursor_pos(window))

    def _on_button(self, _: Any, number: int, action: int, modifiers: int) -> None:
        if (button := _BUTTONS.get(number)) and action == glfw.PRESS:
            self._events.append(Press(*self._pointer, button, bool(modifiers & glfw.MOD_SHIFT)))
        elif button:
            self._events.append(Release(*self._pointer, button))

    def _on_key(self, window: Any, key: int, scancode: int, action: int, modifiers: int) -> None:
        self._is_repeat = action == glfw.REPEAT  # for the character too, which follows its key
        if key in _KEYS and action != glfw.RELEASE:
            self._events.append(Key(_KEYS[key], self._is_repeat))
        elif modifiers & (glfw.MOD_CONTROL | glfw.MOD_SUPER) and glfw.get_key_name(key, scancode) in ("q", "w"):
            glfw.set_window_should_close(window, True)

    def _on_character(self, _: Any, code: int) -> None:
        """Characters follow the keyboard's layout, which key codes do not."""
        if chr(code) != " ":
            self._events.append(Key(chr(code), self._is_repeat))


def _checked(function: Any, *arguments: Any) -> Any:
    """Call glfw, which reports a failure as a warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments)
    if not result:
        cause = "there is no display" if function is glfw.init else "the display has no OpenGL"
        quoted = re.search(r"b['\"](.*)['\"]$", str(caught[-1].message)) if caught else None
        detail = f" ({quoted[1]})" if quoted else ""
        raise OSError(
            f"cannot open a window: {cause}{detail}. `marey render` and marey.render draw pictures and videos with no "
            "display, and marey.view works in a Jupyter notebook"
        )
    return result


def _gl(name: str, *arguments: Any) -> None:
    """Call a function of the current context, whose arguments are ints, floats and pointers."""
    kinds: dict[type, Any] = {int: ctypes.c_int, float: ctypes.c_float, ctypes.c_void_p: ctypes.c_void_p}
    prototype: Any = ctypes.CFUNCTYPE(None, *(kinds[type(each)] for each in arguments))
    prototype(glfw.get_proc_address(name))(*arguments)
