"""Frames of footage, turned upright and given the colours of the output, with a render laid over them."""

from dataclasses import dataclass
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from marey import limits
from marey.maths.arrays import Pixels, Size
from marey.rendering.frame import Frame
from marey.video.encoding import yuv

_MATRICES = {1: "ITU709", 4: "FCC", 7: "SMPTE240M", 9: "BT2020"}
"""By their codes in ITU-T H.273. Any other is BT.601, which FFmpeg and OpenCV write when they leave no tag."""
_FULL_RANGE = 2
_HDR = (16, 18)
"""The codes of the PQ and HLG transfer functions."""


class FrameConverter:
    """What all the frames of one stream need, as its first one shows."""

    def __init__(self, first: av.VideoFrame | np.ndarray, pixel_aspect: float) -> None:
        self._transposed, self._steps = False, (1, 1)
        self._reformatter = VideoReformatter()
        frame = as_frame(first)
        limits.check("pixels on a side", max(frame.width, frame.height), limits.IMAGE_SIDE)
        if getattr(frame, "color_trc", None) in _HDR:
            raise ValueError("it is HDR, and would look washed out: export it as SDR (BT.709) first")
        if (display := frame.side_data.get("DISPLAYMATRIX")) is not None:
            (a, b, _), (c, d, _), _ = np.frombuffer(bytes(display), np.int32).reshape(3, 3).tolist()
            self._transposed = abs(b) > abs(a)
            self._steps = (1 if b + d > 0 else -1), (1 if a + c > 0 else -1)
        self.stored_size = self._turned((frame.width, frame.height))
        self.shown_size = self._turned((round(frame.width * pixel_aspect), frame.height))

    def rgb(self, frame: av.VideoFrame, size: Size) -> Pixels:
        return self._upright(self._converted(frame, size, "rgb24").to_ndarray())

    def planes(self, frame: av.VideoFrame, size: Size) -> list[Pixels]:
        """Y, U and V at 4:2:0, in the frame's own matrix and range."""
        name = "yuvj420p" if frame.format.name.startswith("yuvj") else "yuv420p"
        if (frame.format.name, frame.width, frame.height) != (name, *self._turned(size)):
            frame = self._converted(frame, size, name)
        planes: Any = frame.planes
        if not self._transposed and self._steps == (1, 1):
            return list(map(yuv.rows_of, planes))
        return [self._upright(yuv.rows_of(plane)[:, : plane.width]) for plane in planes]

    def _converted(self, frame: av.VideoFrame, size: Size, name: str) -> av.VideoFrame:
        matrix, levels = _matrix_of(frame), "JPEG" if _is_full_range(frame) else "MPEG"
        width, height = self._turned(size)
        return self._reformatter.reformat(frame, width, height, name, matrix, matrix, "BICUBIC", levels, levels)

    def _turned(self, size: Size) -> Size:
        return (size[1], size[0]) if self._transposed else size

    def _upright(self, image: np.ndarray) -> Pixels:
        turned = image.swapaxes(0, 1) if self._transposed else image
        return np.ascontiguousarray(turned[:: self._steps[0], :: self._steps[1]])


@dataclass
class FootageFrame:
    """One frame of footage, under a `layer` that has alpha. It becomes RGB only if something asks for that."""

    converter: FrameConverter
    frame: av.VideoFrame
    size: Size
    layer: Frame | None = None

    @property
    def rgb(self) -> Pixels:
        rgb = self.converter.rgb(self.frame, self.size)
        if self.layer is None or self.layer.alpha is None:
            return rgb
        picture = Image.fromarray(rgb)
        picture.paste(Image.fromarray(self.layer.rgb), mask=Image.fromarray(self.layer.alpha))
        return np.asarray(picture)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.size[1], self.size[0], 3

    @property
    def is_planar(self) -> bool:
        return self.frame.format.name.startswith("yuv") and not (self.size[0] % 2 or self.size[1] % 2)

    def fill_planes(self, y: Pixels, u: Pixels, v: Pixels) -> None:
        """What `yuv.fill_planes` makes of `rgb`, with work in colour only where the layer covers something."""
        recoding = yuv.recoding(_matrix_of(self.frame), _is_full_range(self.frame))
        planes = self.converter.planes(self.frame, self.size)
        if recoding is None:
            for source, plane in zip(planes, (y, u, v), strict=True):
                width = min(source.shape[1], plane.shape[1])
                plane[:, :width] = source[:, :width]
        else:
            yuv.recode(planes[0], planes[1], planes[2], recoding, self.size[0], y, u, v)
        if self.layer is not None and self.layer.alpha is not None:
            yuv.lay_over(self.layer.rgb.reshape(self.size[1], -1), self.layer.alpha, y, u, v)


def as_frame(image: av.VideoFrame | np.ndarray) -> av.VideoFrame:
    if isinstance(image, av.VideoFrame):
        return image
    if image.dtype != np.uint8:
        raise ValueError(f"its images are {image.dtype}, which is depth and not colour")
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "gray" if image.ndim == 2 else "rgb24")


def _matrix_of(frame: av.VideoFrame) -> str:
    return _MATRICES.get(frame.colorspace, "ITU601")


def _is_full_range(frame: av.VideoFrame) -> bool:
    return frame.color_range == _FULL_RANGE or not frame.format.name.startswith(("yuv4", "yuva", "nv"))
