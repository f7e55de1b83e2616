"""MuJoCo's `MjrContext` and `mjr_` functions, on marey. What is meant for a window still goes to OpenGL."""

import sys
import warnings
from collections.abc import Callable
from functools import cached_property, partial, wraps
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

from marey import forks

if TYPE_CHECKING:  # It imports the compiler, which a program that never draws does not need.
    from marey.mujoco.offscreen import Offscreen

_WINDOW, _OFFSCREEN = 0, 1


class MjrContext:
    """As `mujoco.MjrContext`."""

    opengl_type: ClassVar[type]
    """MuJoCo's own."""

    def __init__(self, model: Any, fontscale: int) -> None:
        self._model, self.fontScale = model, int(fontscale)
        self.offWidth, self.offHeight = model.vis.global_.offwidth, model.vis.global_.offheight
        self.offSamples, self.readDepthMap = model.vis.quality.offsamples, 0
        self.windowAvailable = _has_window()
        self.currentBuffer = _WINDOW if self.windowAvailable else _OFFSCREEN

    @cached_property
    def offscreen(self) -> "Offscreen":
        with forks.put_off():
            from marey.mujoco.offscreen import Offscreen

        offscreen = Offscreen(self._model)
        offscreen.resize(self.offWidth, self.offHeight)
        return offscreen

    @cached_property
    def opengl(self) -> Any:
        return self.opengl_type(self._model, self.fontScale)

    def free(self) -> None:
        vars(self).pop("offscreen", None)
        if opengl := vars(self).pop("opengl", None):
            opengl.free()


class _OnMarey:
    """The calls that marey answers. Their arguments have MuJoCo's names, since callers use them."""

    @staticmethod
    def mjr_render(viewport: Any, scn: Any, con: MjrContext) -> None:
        con.offscreen.render(viewport, scn)

    @staticmethod
    def mjr_readPixels(rgb: Any, depth: Any, viewport: Any, con: MjrContext) -> None:
        con.offscreen.read_depth_map = int(con.readDepthMap)
        con.offscreen.read_pixels(rgb, depth, viewport)

    @staticmethod
    def mjr_setBuffer(framebuffer: int, con: MjrContext) -> None:
        con.currentBuffer = int(framebuffer) if con.windowAvailable else _OFFSCREEN

    @staticmethod
    def mjr_resizeOffscreen(width: int, height: int, con: MjrContext) -> None:
        con.offWidth, con.offHeight = width, height
        con.offscreen.resize(width, height)

    @staticmethod
    def mjr_maxViewport(con: MjrContext) -> Any:
        return sys.modules["mujoco"].MjrRect(0, 0, con.offWidth, con.offHeight)

    @staticmethod
    def mjr_uploadTexture(m: Any, con: MjrContext, texid: int) -> None:
        con.offscreen.upload_texture(texid)

    @staticmethod
    def mjr_uploadMesh(m: Any, con: MjrContext, meshid: int) -> None:
        con.offscreen.upload_mesh(meshid)

    @staticmethod
    def mjr_uploadHField(m: Any, con: MjrContext, hfieldid: int) -> None:
        con.offscreen.upload_hfield(hfieldid)


_NOT_DRAWN = {
    "mjr_blitAux": "auxiliary buffers",
    "mjr_blitBuffer": "copies between buffers",
    "mjr_drawPixels": "pasted pictures",
    "mjr_figure": "figures",
    "mjr_label": "text labels",
    "mjr_overlay": "text overlays",
    "mjr_rectangle": "2D rectangles",
    "mjr_setAux": "auxiliary buffers",
    "mjr_text": "2D texts",
}
_NEEDLESS = {
    "mjr_addAux": None,
    "mjr_changeFont": None,
    "mjr_finish": None,
    "mjr_getError": 0,
    "mjr_restoreBuffer": None,
}
"""Calls that have nothing to do, and what each gives."""
_FOR_BOTH = ("mjr_setBuffer", "mjr_resizeOffscreen", "mjr_uploadTexture", "mjr_uploadMesh", "mjr_uploadHField")
"""Calls that change a context, whichever of its buffers is drawn to next."""


def replacements(mujoco: ModuleType) -> dict[str, Any]:
    """What is to stand in for each of the module's names."""
    MjrContext.opengl_type = mujoco.MjrContext
    ours = {name: getattr(_OnMarey, name) for name in vars(_OnMarey) if name.startswith("mjr_")}
    ours |= {name: partial(_name_once, f"{what} ({name})") for name, what in _NOT_DRAWN.items()}
    ours |= {name: partial(_give, result) for name, result in _NEEDLESS.items()}
    routed = {name: _routed(call, getattr(mujoco, name), name in _FOR_BOTH) for name, call in ours.items()}
    return routed | {"MjrContext": MjrContext}


def _routed(ours: Callable[..., Any], theirs: Callable[..., Any], is_for_both: bool) -> Callable[..., Any]:
    def on_opengl(value: Any) -> Any:
        return value.opengl if isinstance(value, MjrContext) else value

    @wraps(theirs)
    def call(*args: Any, **kwargs: Any) -> Any:
        kinds = MjrContext, MjrContext.opengl_type
        con = next((each for each in (*args, *kwargs.values()) if isinstance(each, kinds)), None)
        if not isinstance(con, MjrContext):  # none, or one from before `install`
            return (theirs if con or _has_window() else ours)(*args, **kwargs)
        if is_for_both or con.currentBuffer == _OFFSCREEN:
            result = ours(*args, **kwargs)
            if not (is_for_both and "opengl" in vars(con)):
                return result
        con.opengl.readDepthMap = con.readDepthMap
        return theirs(*map(on_opengl, args), **{name: on_opengl(value) for name, value in kwargs.items()})

    return call


def _has_window() -> bool:
    """Whether the program has opened a GLFW window of its own, and drawing would go there."""
    if (glfw := sys.modules.get("glfw")) is None:
        return False
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            return bool(glfw.get_current_context())
        except glfw.GLFWError:  # It has not been started.
            return False


def _name_once(what: str, *args: Any, **kwargs: Any) -> None:
    from marey.mujoco.drawing import name_once

    name_once(what)


def _give(result: Any, *args: Any, **kwargs: Any) -> Any:
    return result
