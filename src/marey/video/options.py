"""The keywords of `record`, by what they act on."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

from typing_extensions import Unpack

from marey.keywords import spell_checked
from marey.maths.arrays import Size
from marey.rendering.playback import ClipChoice
from marey.rendering.shot import ShotOptions
from marey.scene.cameras.camera import Camera
from marey.scene.color import ColorLike
from marey.scene.graph.node import Node
from marey.video.footage import Footage
from marey.video.forces import Force


class MarkOptions(TypedDict, total=False):
    """What is added to a subject, or changed in its look, for as long as it is filmed."""

    color: ColorLike | Mapping[Node, ColorLike] | None
    opacity: float | Mapping[Node, float] | None
    ghost: ClipChoice
    ghost_color: ColorLike | None
    ghost_opacity: float | None
    trail: Node | str | Iterable[Node | str]
    trail_duration: float | None
    forces: Sequence[Force]


class _FinishOptions(ShotOptions, MarkOptions, total=False):
    outline: bool | ColorLike
    caption: str | None
    legend: Sequence[str]


class PanelOptions(_FinishOptions, total=False):
    clip: ClipChoice
    camera: Camera | Sequence[Camera] | None
    follow: Node | str | bool | None
    turntable: bool


class _OwnOptions(PanelOptions, total=False):
    subject: Node


class Panel(dict[str, Any]):
    """One of the `panels` of a video: a dict of the keywords of `record` in which it differs from the others.

    It takes those that say what plays, how that looks and from where it is seen, and may have its own `subject`.
    """

    @spell_checked
    def __init__(self, **options: Unpack[_OwnOptions]) -> None:
        super().__init__(options)


class LayoutOptions(TypedDict, total=False):
    panels: Sequence[Panel | Footage]
    columns: int | None
    plot: str | Sequence[str]
    crf: int | None


class RecordOptions(_FinishOptions, LayoutOptions, total=False):
    """Those that `record` does not name itself."""


class VideoOptions(PanelOptions, LayoutOptions, total=False):
    """Those that can travel to another process."""

    duration: float | None
    fps: float | None
    size: Size | None
