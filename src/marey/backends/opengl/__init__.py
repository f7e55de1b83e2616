"""The OpenGL back end."""

from marey.backends.opengl.opening import open_backend

__all__ = ["open_backend"]
