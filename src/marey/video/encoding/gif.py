"""Looping GIF (the GIF89a specification), written a frame at a time. Pillow would hold all frames in memory."""

import math
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from marey.files import replacing
from marey.maths.arrays import Pixels
from marey.video.encoding.dithering import CLEAR, TRANSPARENT, Colors, pack
from marey.video.encoding.palette import Palette

_SHORTEST = 2  # hundredths of a second; browsers stretch a shorter delay to ten
_LOOP_FOREVER = b"!\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00"
_KEEP, _ERASE = 1, 2  # what becomes of a frame when the next one is due


@contextmanager
def open_encoder(path: Path, shape: tuple[int, ...], fps: Fraction, threads: int) -> Iterator["GifEncoder"]:
    with replacing(path) as draft, draft.open("xb") as file:
        file.write(b"GIF89a" + struct.pack("<HHBBB", shape[1], shape[0], 0x70, 0, 0) + _LOOP_FOREVER)
        encoder = GifEncoder(file, shape, fps)
        yield encoder
        encoder.finish()


class GifEncoder:
    """Opaque frames store only the pixels that changed. Above 50 a second, frames are dropped to keep the pace."""

    threads = 1

    def __init__(self, file: BinaryIO, shape: tuple[int, ...], fps: Fraction) -> None:
        self._file, self._fps, self._transparent = file, fps, shape[2] == 4
        self._palette = Palette()
        self._shown: Colors = np.full(shape[:2], TRANSPARENT, np.uint32)
        self._count = 0
        self._waiting: tuple[int, bytes] | None = None  # the start and image of a frame whose delay is not yet known

    def accept(self, pixels: Pixels) -> Callable[[], object]:
        colors = np.empty_like(self._shown)
        pack(pixels.ravel(), colors.ravel())
        self._count += 1
        return partial(self._add, colors, self._count - 1)

    def finish(self) -> None:
        self._write_waiting(until=round(100 * self._count / self._fps))
        self._file.write(b";")

    def _add(self, pixels: Colors, number: int) -> None:
        time = 100 * number / self._fps
        start = math.floor(time + 0.5) if self._fps * _SHORTEST <= 100 else time // _SHORTEST * _SHORTEST
        if self._waiting is None or start > self._waiting[0]:
            self._write_waiting(until=start)
            self._waiting = start, self._image(pixels)

    def _write_waiting(self, until: int) -> None:
        if self._waiting is not None:
            start, image = self._waiting
            flags = (_ERASE if self._transparent else _KEEP) << 2 | 1
            self._file.write(struct.pack("<3sBHBx", b"!\xf9\x04", flags, max(until - start, _SHORTEST), CLEAR) + image)

    def _image(self, pixels: Colors) -> bytes:
        indices = self._palette.index(pixels, self._shown)
        top = left = 0
        if not self._transparent:
            self._shown = pixels
            drawn = indices != CLEAR
            (top, bottom), (left, right) = _span(drawn.any(1)), _span(drawn.any(0))
            indices = indices[top:bottom, left:right]
        place = struct.pack("<cHHHHB", b",", left, top, indices.shape[1], indices.shape[0], 0x87)
        colors = self._palette.colors.astype(np.uint8).tobytes().ljust(3 * 256, b"\0")
        return place + colors + b"\x08" + Image.fromarray(indices).tobytes("gif", "L") + b"\0"


def _span(flags: np.ndarray) -> tuple[int, int]:
    """The shortest range that holds every true flag, and at least one."""
    places = np.flatnonzero(flags)
    return (places[0], places[-1] + 1) if len(places) else (0, 1)
