"""What a toolkit tells the viewer.

Places are in points from the top left corner, y down. A point is `Resize.ratio` pixels, so the panels keep their size
on a high-DPI screen.
"""

from typing import Literal, NamedTuple

from marey.maths.arrays import Floats, Size
from marey.rendering.frame import Pick
from marey.scene.graph.node import Node

Button = Literal["left", "middle", "right"]


class Press(NamedTuple):
    x: float
    y: float
    button: Button = "left"
    shift: bool = False


class Move(NamedTuple):
    x: float
    y: float


class Release(NamedTuple):
    x: float
    y: float
    button: Button = "left"


class Wheel(NamedTuple):
    x: float
    y: float
    notches: float
    """Positive away from the user. A touchpad gives fractions."""


class Key(NamedTuple):
    name: str
    """The character typed, or one of `NAMED_KEYS`."""
    repeat: bool = False
    """Whether the key is being held down."""


class Resize(NamedTuple):
    size: Size
    """In pixels."""
    ratio: float = 1.0


Event = Press | Move | Release | Wheel | Key | Resize

NAMED_KEYS = ("space", "left", "right", "up", "down", "home", "end", "escape", "enter", "tab", "backspace", "delete")


class Click(NamedTuple):
    """What `on_click` is told."""

    button: Button
    pixel: tuple[int, int]
    part: Node | None
    """The link or the named node that was hit."""
    pick: Pick | None
    """The mesh, face, point and normal that were hit."""
    ground: Floats | None
    """Where the ray through the pixel meets the floor's plane."""
