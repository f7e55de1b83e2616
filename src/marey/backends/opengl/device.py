"""The process's one OpenGL context, and the thread that it lives on.

A context is current on one thread, and a thread has one current context. On a thread of its own, ours can serve any
caller, and never displaces that of a window or of another library.
"""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import cache, partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import glcontext
import moderngl

T = TypeVar("T")

_VERSION = 330
_EMULATORS = ("llvmpipe", "softpipe", "swrast", "swr", "swiftshader", "software", "basic render", "gdi generic")
_MOST_DEVICES = 16
_SWEEP_SECONDS = 1.0
_LOWER_LEFT, _ZERO_TO_ONE = 0x8CA1, 0x935F
_SIGNATURES: dict[str, list[Any]] = {
    "glClearBufferfv": [ctypes.c_int] * 2 + [ctypes.c_char_p],
    "glClearBufferiv": [ctypes.c_int] * 2 + [ctypes.c_char_p],
    "glClipControl": [ctypes.c_int] * 2,
    "glSamplerParameteri": [ctypes.c_int] * 3,
    "glTexImage2D": [ctypes.c_int] * 8 + [ctypes.c_void_p],
    "glTexImage2DMultisample": [ctypes.c_int] * 5 + [ctypes.c_bool],
}
"""The functions for which moderngl has no wrapper."""


class DriverError(RuntimeError):
    def __str__(self) -> str:
        return f'{self.args[0]}. backend="software" needs no driver and draws the same pictures'


class Device:
    """`gl` and `call` are for use inside `run`. An OpenGL object is freed soon after its last reference goes."""

    gl: moderngl.Context
    name: str
    has_clip_control: bool
    query: moderngl.Query
    """Counts the samples that are drawn inside it."""

    def __init__(self) -> None:
        self._process = os.getpid()
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future]] = SimpleQueue()
        opened: Future[None] = Future()
        threading.Thread(target=self._serve, args=(opened,), name="marey-opengl", daemon=True).start()
        opened.result()

    @property
    def is_hardware(self) -> bool:
        return not any(word in self.name.lower() for word in _EMULATORS)

    def check_process(self) -> None:
        if self._process != os.getpid():
            raise DriverError(
                "OpenGL drivers do not survive a fork, and this process was forked after its parent had used one:"
                ' start workers with the "spawn" method, or make OpenGL renderers only inside them'
            )

    def run(self, job: Callable[[], T]) -> T:
        done: Future[T] = Future()
        self._jobs.put((partial(self._checked, job), done))
        return done.result()

    def call(self, name: str, *arguments: Any) -> None:
        if name not in self._functions:
            self._functions[name] = ctypes.CFUNCTYPE(None, *_SIGNATURES[name])(self._native.load(name))
        self._functions[name](*arguments)

    def _serve(self, opened: Future) -> None:
        _settle(self._open, opened)
        while not opened.exception():
            with suppress(Empty):
                _settle(*self._jobs.get(timeout=_SWEEP_SECONDS))
            self.gl.gc()

    def _checked(self, job: Callable[[], T]) -> T:
        try:
            result = job()
        except moderngl.Error as error:
            raise DriverError(f"{self.name} cannot draw this scene ({str(error).strip()})") from error
        finally:
            self._idle.use()  # The context holds on to the framebuffer that is in use.
            fault = self.gl.error
        if fault != "GL_NO_ERROR":
            raise DriverError(f"{self.name} reported {fault} while drawing")
        return result

    def _open(self) -> None:
        """Take the first GPU, or else the first driver that works at all."""
        problems, fallback = [], None
        for way in _ways():
            try:
                self._connect(way)
            except Exception as error:  # glcontext raises nothing more specific.
                problems.append(str(error))
                continue
            if self.is_hardware:
                break
            fallback = fallback or way
            with self.gl:  # Leaving lets go of it, so that another API may have the thread.
                pass
            self.gl.release()
        else:
            if fallback is None:
                raise DriverError(f"found no driver for OpenGL 3.3 ({problems[0]})")
            self._connect(fallback)
        self.gl.gc_mode = "context_gc"
        self.has_clip_control = "GL_ARB_clip_control" in self.gl.extensions
        if self.has_clip_control:
            self.call("glClipControl", _LOWER_LEFT, _ZERO_TO_ONE)
        self._idle = self.gl.simple_framebuffer((1, 1))
        self.query = self.gl.query(samples=True)
        self.gl.clear_errors()

    def _connect(self, way: Callable[..., Any]) -> None:
        self._native = way(mode="standalone", glversion=_VERSION)
        self._functions: dict[str, Any] = {}
        # moderngl windings its newest context to whoever calls `get_context`, and ours is of no use on their thread.
        store = moderngl._store  # type: ignore[attr-defined]
        theirs = store.default_context
        self.gl = moderngl.create_context(_VERSION, standalone=True, context=self._native)
        store.default_context = theirs
        self.name = self.gl.info["GL_RENDERER"]


def shared_device() -> Device:
    with _locks.setdefault(os.getpid(), threading.Lock()):
        device = _device()
    device.check_process()
    return device


_device = cache(Device)
_locks: dict[int, threading.Lock] = {}
"""By process, since a fork can copy a lock that is held."""


def _ways() -> Iterator[Callable[..., Any]]:
    """Each way to make a context with no window: EGL's devices, and then the system's own GLX, WGL or CGL."""
    if sys.platform in ("win32", "darwin"):
        yield lambda **settings: glcontext.default_backend()(**settings)
        return
    # Naming the libraries saves a search that starts a process for each.
    libraries = {"libgl": "libGL.so.1", "libegl": "libEGL.so.1", "libx11": "libX11.so.6"}
    for index in range(1 if "GLCONTEXT_DEVICE_INDEX" in os.environ else _MOST_DEVICES):
        yield partial(glcontext.get_backend_by_name("egl"), device_index=index, **libraries)
    if os.environ.get("DISPLAY"):
        yield partial(glcontext.default_backend(), **libraries)


def _settle(job: Callable[[], T], done: Future[T]) -> None:
    try:
        done.set_result(job())
    except BaseException as error:
        done.set_exception(error)
