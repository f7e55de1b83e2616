"""The OpenGL back end."""

from marey.opengl.opening import open_backend

__all__ = ["open_backend"]
