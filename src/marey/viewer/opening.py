"""`marey.view`."""

import sys
from collections.abc import Callable
from typing import Any

from typing_extensions import Unpack

from marey import extras
from marey.keywords import spell_checked
from marey.maths.arrays import Size
from marey.motion.box_robot import figure
from marey.rendering.aiming import DEFAULT_SIZE
from marey.rendering.playback import ClipChoice
from marey.rendering.shot import ShotOptions
from marey.scene.cameras.camera import Camera
from marey.scene.graph.node import Node, require_subject
from marey.viewer.controller import Viewer
from marey.viewer.events import Click
from marey.viewer.live import LiveViewer

_WIDGET_SIZE = (860, 500)
_RENDER = "draw with `marey render` or marey.render"


@spell_checked
def view(
    subject: Node | None = None,
    *,
    clip: ClipChoice = None,
    play: bool | None = None,
    camera: Camera | None = None,
    size: Size | None = None,
    on_frame: Callable[[Viewer, float], object] | None = None,
    on_click: Callable[[Viewer, Click], object] | None = None,
    on_key: Callable[[Viewer, str], object] | None = None,
    block: bool = True,
    window: bool = False,
    **options: Unpack[ShotOptions],
) -> LiveViewer:
    """Show a subject, or the built-in figure, to be turned, played and clicked on. H lists the keys.

    In a script it opens a window and returns when that closes; with `block=False` it returns at once, and your loop
    calls `update()`. In a notebook it shows a widget, unless `window` is set, and always returns at once.

    The first clip plays, unless `on_frame` or `block=False` says that your code moves the subject; `clip` and `play`
    overrule that. `camera` is where the view starts, and `size` is in points. `options` are those of `Renderer` and
    of `Camera.looking_at`. `on_click` and `on_key` may return True to keep the viewer from acting as well.
    """
    if subject is None:
        subject, clip = figure(), "wave" if clip is None else clip
    require_subject(subject)
    if play is None and not block and clip is None:
        play = False
    arguments: dict[str, Any] = {**options, "clip": clip, "play": play, "camera": camera}
    arguments |= {"on_frame": on_frame, "on_click": on_click, "on_key": on_key}
    if not window and _in_notebook():
        extras.require("notebook", "anywidget", purpose="the widget", otherwise=_RENDER)
        from marey.viewer.notebook import Widget

        return Widget(subject, size=_WIDGET_SIZE if size is None else size, **arguments)
    extras.require("viewer", "glfw", purpose="the window", otherwise=_RENDER)
    from marey.viewer.window import Window

    title = f"{subject.name} - marey" if subject.name else "marey"
    viewer = Window(subject, title=title, size=DEFAULT_SIZE if size is None else size, **arguments)
    if block:
        viewer.run()
    return viewer


def _in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")
