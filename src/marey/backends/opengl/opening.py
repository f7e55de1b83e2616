"""Choosing whether to use OpenGL, and saying why it cannot be used."""

from marey import extras
from marey.drawlist.snapshot import Backend


def open_backend(*, hardware_only: bool) -> Backend | None:
    """With `hardware_only`, None unless there is a GPU. Otherwise a missing package or driver raises an error."""
    try:
        extras.require("viewer", "moderngl", purpose="the OpenGL back end", otherwise='use backend="software"')
    except ImportError:
        if hardware_only:
            return None
        raise
    from marey.backends.opengl.backend import OpenGLBackend
    from marey.backends.opengl.device import DriverError, shared_device

    try:
        device = shared_device()
    except DriverError:
        if hardware_only:
            return None
        raise
    return OpenGLBackend(device) if device.is_hardware or not hardware_only else None
