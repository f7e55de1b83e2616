"""MuJoCo's pictures with no OpenGL. Importing this imports nothing of MuJoCo's."""

from importlib import import_module

from marey import extras, forks

_HOMES = {"Renderer": "renderer", "install": "hooks"}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'marey.mujoco' has no attribute {name!r}")
    extras.require("mujoco", "mujoco", purpose=f"marey.mujoco.{name}", otherwise="install MuJoCo itself")
    with forks.put_off():
        globals()[name] = getattr(import_module(f"marey.mujoco.{_HOMES[name]}"), name)
    return globals()[name]
