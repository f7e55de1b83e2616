"""The node at the top of a picture."""

from collections.abc import Mapping
from typing import Any, ClassVar

from typing_extensions import Unpack

from marey.scene.background import STUDIO, as_background
from marey.scene.drawable import Placement
from marey.scene.edits import Setting
from marey.scene.graph.node import Node


class Scene(Node):
    """Nodes before a background. A scene is drawn as it is, with no helper floor unless it holds one.

    `background` is a colour, a `Gradient`, a photograph (a path, a Pillow image or a uint8 array), or None or
    "transparent" for true alpha.
    """

    background = Setting(as_background)
    _refused: ClassVar[Mapping[str, str]] = {
        "background_color bg_color": "assign background",
        "ambient ambient_light": "add an AmbientLight",
    }

    def __init__(self, *children: Node, background: Any = STUDIO, **placement: Unpack[Placement]) -> None:
        super().__init__(**placement)
        self.background = background
        self.add(*children)
