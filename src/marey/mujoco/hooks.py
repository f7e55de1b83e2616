"""`install`: marey takes the place of OpenGL under MuJoCo, and so under every library that draws with MuJoCo.

Two things are replaced: MuJoCo's `mjr_` calls with their `MjrContext`, and the classes that open a GL context for them.
Nothing is imported for that. Each module is changed when someone else imports it, or at once if they already have.
"""

import multiprocessing.spawn
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial, wraps
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from marey.mujoco.gl_contexts import ControlContext, GLContext

_DRIVER_MODULES = {
    "mujoco.cgl": "GLContext",
    "mujoco.egl": "GLContext",
    "mujoco.osmesa": "GLContext",
    "robosuite.renderers.context.egl_context": "EGLGLContext",
    "robosuite.renderers.context.glfw_context": "GLFWGLContext",
    "robosuite.renderers.context.osmesa_context": "OSMesaGLContext",
}
"""Their code would load a driver, so it is not run. Each holds only a context, by this name."""


@cache
def install() -> None:
    """Make MuJoCo's offscreen rendering draw through marey, here and in the workers that `multiprocessing` starts.

    That covers `mujoco.Renderer`, Gymnasium, dm_control and robosuite, whether they are imported before or after.
    `MUJOCO_GL` then has no effect. Windows, and renderers that are already open, keep OpenGL.
    """
    sys.meta_path.insert(0, _Finder())
    for name, patch in _PATCHES.items():
        if name in sys.modules:
            patch(sys.modules[name])
    _install_in_workers()


def _patch_mujoco(mujoco: ModuleType) -> None:
    from marey.mujoco.calls import replacements

    _replace(mujoco, **replacements(mujoco), GLContext=GLContext)


def _patch_gymnasium(module: ModuleType) -> None:
    _replace(module, _ALL_RENDERERS=_AnyBackend(osmesa=GLContext))


def _patch_robosuite(module: ModuleType) -> None:
    _replace(module, GLContext=GLContext, _MUJOCO_GL="")


class _AnyBackend(dict[str, type]):
    def __missing__(self, name: str) -> type:
        return GLContext


def _replace(module: ModuleType, /, **values: object) -> None:
    """Set some of a module's names, and the copies that `from module import name` has made of its functions."""
    old = {name: vars(module)[name] for name in values if callable(vars(module).get(name))}
    vars(module).update(values)
    for other in list(sys.modules.values()) if old else ():
        if issubclass(type(other), ModuleType):
            names = ModuleType.__getattribute__(other, "__dict__")  # which leaves a lazy module unloaded
            names.update({name: values[name] for name in old.keys() & names.keys() if names[name] is old[name]})


_PATCHES: dict[str, Callable[[ModuleType], None]] = {
    "mujoco": _patch_mujoco,
    **dict.fromkeys(
        ["mujoco.gl_context", "mujoco.glfw", "mujoco.rendering.classic.gl_context"],
        partial(_replace, GLContext=GLContext),
    ),
    **{module: partial(_replace, **{name: GLContext}) for module, name in _DRIVER_MODULES.items()},
    "dm_control._render": partial(_replace, Renderer=ControlContext, BACKEND="marey", USING_GPU=False),
    "gym.envs.mujoco.mujoco_rendering": _patch_gymnasium,
    "gymnasium.envs.mujoco.mujoco_rendering": _patch_gymnasium,
    "robosuite.utils.binding_utils": _patch_robosuite,
}


class _Finder:
    """Lets Python find each module as usual, and has those in `_PATCHES` loaded by a `_Loader`."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _PATCHES:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader)
        return spec


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ not in _DRIVER_MODULES:
            with _gl_switched_off():
                self._loader.exec_module(module)
        _PATCHES[module.__name__](module)


@contextmanager
def _gl_switched_off() -> Iterator[None]:
    """These libraries read `MUJOCO_GL` as they are imported, and all take "off"."""
    before, os.environ["MUJOCO_GL"] = os.environ.get("MUJOCO_GL"), "off"
    try:
        yield
    finally:
        os.environ.pop("MUJOCO_GL", None)
        if before is not None:
            os.environ["MUJOCO_GL"] = before


def _install_in_workers() -> None:
    """A worker that is not a fork first unpickles some facts about its parent. This adds one that calls `install`."""
    original = multiprocessing.spawn.get_preparation_data

    @wraps(original)
    def get_preparation_data(name: str) -> dict[str, Any]:
        return original(name) | {"marey": _Installation()}

    multiprocessing.spawn.get_preparation_data = get_preparation_data


class _Installation:
    def __reduce__(self) -> tuple[Callable[[], None], tuple[()]]:
        return install, ()
