"""What a real camera saw, to draw over or to stand beside a render."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from marey.files import StrPath, absolute
from marey.scene.background import names_a_video
from marey.scene.edits import finite, not_negative, positive


@dataclass(frozen=True)
class Footage:
    """A video from a real camera, for the `background` of `record` or one of its `panels`.

    Args:
        path: A video file, or a log that holds camera streams.
        offset: The time in the footage at which the motion starts, in seconds.
        stream: The name of a log's camera, or a part of it, if there are several.
        episode: The episode, in a log that has several.
        motion_options: Any other keywords with which `load_motion` reads that log, so that both keep one clock.
        depth: What a depth camera measured, in line with the colour. It hides whatever is drawn behind it. A folder of
            16-bit PNGs or an NPY file with an image for each frame, one image for all, a 16-bit video, or the name of a
            stream in the same log.
        depth_unit: Metres in one step of that depth. The default is 0.001 for whole numbers, and 1 for others.
        depth_margin: How much nearer than the render a measurement must be to hide it, in metres. Without a margin,
            the real robot would hide the drawn one.
        caption: Text for the corner of its panel.
    """

    path: StrPath
    _: KW_ONLY
    offset: float = 0.0
    stream: str | None = None
    episode: int | str | None = None
    motion_options: Mapping[str, Any] | None = None
    depth: StrPath | None = None
    depth_unit: float | None = None
    depth_margin: float = 0.03
    caption: str | None = None

    def __post_init__(self) -> None:
        is_stream = not names_a_video(self.path) and self.depth is not None and not absolute(self.depth).exists()
        vars(self).update(
            path=absolute(self.path),
            offset=finite(self.offset, "offset"),
            depth=self.depth if is_stream or self.depth is None else absolute(self.depth),
            depth_unit=None if self.depth_unit is None else positive(self.depth_unit, "depth_unit"),
            depth_margin=not_negative(self.depth_margin, "depth_margin"),
        )


def as_footage(background: Any) -> Footage | None:
    """None for a background of any other kind."""
    if names_a_video(background):
        return Footage(background)
    return background if isinstance(background, Footage) else None
