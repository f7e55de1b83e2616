"""What each key does, and the help that lists them."""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from marey.viewer.controller import Viewer

_NUDGES = 50
"""How many presses take a joint through its range."""

HELP = (
    (
        ("Drag", "Orbit"),
        ("Shift drag", "Pan, as a middle drag does"),
        ("Wheel", "Zoom toward the pointer"),
        ("Click", "Select a part"),
        ("Right click", "Send the model there"),
        ("Space", "Play or pause"),
        ("Left, Right", "Step one frame"),
        ("Home, End", "Go to the start or the end"),
        ("Up, Down", "Move the selected joint"),
        ("Esc", "Select nothing"),
    ),
    (
        ("F", "Frame the selection"),
        ("C", "Next clip"),
        ("R", "Rest pose"),
        ("J", "Joint sliders"),
        ("W", "Wire frame or solid"),
        ("S", "Shadows"),
        ("A", "Axes"),
        ("P", "Save a screenshot"),
        ("K", "Print the camera as flags"),
        ("H", "This help"),
    ),
)


def act(viewer: "Viewer", key: str) -> None:
    if action := _ACTIONS.get(key.lower()):
        action(viewer)


def _play(viewer: "Viewer") -> None:
    viewer.player.playing = not viewer.player.playing


def _next_clip(viewer: "Viewer") -> None:
    if (player := viewer.player).names:
        player.choice, player.playing = (player.choice + 1) % len(player.names), True


def _nudge(viewer: "Viewer", sign: int) -> None:
    if slider := next((each for each in viewer.sliders if each.node is viewer.selection), None):
        value = slider.model.joint_values[slider.column]
        viewer.move_joint(slider, value + sign * (slider.upper - slider.lower) / _NUDGES)


def _wires(viewer: "Viewer") -> None:
    viewer.renderer.style = "solid" if viewer.renderer.style == "wireframe" else "wireframe"


def _screenshot(viewer: "Viewer") -> None:
    try:
        viewer.notify(f"Saved {viewer.screenshot()}")
    except OSError as error:
        viewer.notify(f"Cannot save a screenshot in this folder: {error.strerror or error}")


def _print_camera(viewer: "Viewer") -> None:
    print(viewer.flags(), flush=True)
    viewer.notify("Printed the flags for marey render")


def _escape(viewer: "Viewer") -> None:
    if viewer.panels.help_open or viewer.panels.clips_open:
        viewer.panels.help_open = viewer.panels.clips_open = False
    else:
        viewer.selection = None


_ACTIONS: dict[str, Callable[["Viewer"], object]] = {
    "space": _play,
    "left": lambda viewer: viewer.player.step(-1),
    "right": lambda viewer: viewer.player.step(1),
    "home": lambda viewer: viewer.player.seek(0),
    "end": lambda viewer: viewer.player.seek(viewer.player.duration),
    "up": lambda viewer: _nudge(viewer, 1),
    "down": lambda viewer: _nudge(viewer, -1),
    "escape": _escape,
    "f": lambda viewer: viewer.frame_selection(),
    "c": _next_clip,
    "r": lambda viewer: viewer.rest(),
    "j": lambda viewer: viewer.panels.toggle("joints_open"),
    "w": _wires,
    "s": lambda viewer: setattr(viewer.renderer, "shadows", not viewer.renderer.shadows),
    "a": lambda viewer: setattr(viewer, "show_axes", not viewer.show_axes),
    "p": _screenshot,
    "k": _print_camera,
    "h": lambda viewer: viewer.panels.toggle("help_open"),
    "?": lambda viewer: viewer.panels.toggle("help_open"),
}
