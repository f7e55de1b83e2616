"""What shows where nothing is drawn."""

import os
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np

from marey.scene.color import Color, ColorLike, as_rgba
from marey.scene.texture import Bitmap, as_bitmap


@dataclass(frozen=True, init=False)
class Gradient:
    """A background that blends from the picture's `top` row to its `bottom` one. Both read back as sRGB and alpha."""

    top: Color
    bottom: Color

    def __init__(self, top: ColorLike, bottom: ColorLike) -> None:
        self.__dict__.update(top=as_rgba(top, "top"), bottom=as_rgba(bottom, "bottom"))


Background = Gradient | Bitmap | None
"""None is transparent."""

STUDIO = Gradient((0.84, 0.88, 0.94), (0.62, 0.70, 0.80))
"""The default background."""

_VIDEOS = (".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".mts", ".m2ts", ".ts", ".mpg", ".ogv")


def names_a_file(text: str) -> bool:
    """Whether a background is a photograph's path, and not a colour."""
    return ("." in text or os.sep in text) and not ("(" in text and text.endswith(")"))


def names_a_video(background: object) -> bool:
    return isinstance(background, str | os.PathLike) and PurePath(background).suffix.lower() in _VIDEOS


def is_solid(background: Background) -> bool:
    """Whether it is opaque and no photograph, so that the default floor can stand before it."""
    return isinstance(background, Gradient) and background.top[3] == background.bottom[3] == 1


def as_background(value: Any, name: str = "background") -> Background:
    """From None or "transparent", a colour, a `Gradient` or a (top, bottom) pair, or a photograph.

    A photograph is a path, a Pillow image or a uint8 array.
    """
    if value is None or isinstance(value, Gradient | Bitmap):
        return value
    if names_a_video(value):
        raise ValueError(f"{name} is the video {value}, which only record, VideoJob and `marey render` can draw over")
    if isinstance(value, str):
        if value.strip().lower() == "transparent":
            return None
        is_color = not names_a_file(value)
    elif isinstance(value, tuple | list):
        if len(value) == 2:
            return Gradient(*value)
        is_color = True
    else:
        is_color = isinstance(value, int | float) or (isinstance(value, np.ndarray) and value.ndim == 1)
    if is_color:
        color = as_rgba(value, name)
        return Gradient(color, color) if color[3] else None
    return as_bitmap(value, name, photograph=True)
