"""A folder of numbered PNGs.

Every frame is signed in a text chunk. Only signed frames are ever replaced or deleted, whatever else the folder holds.
"""

import os
import re
import shutil
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import numpy as np

from marey.files import draft_name
from marey.inputs import check_unread
from marey.maths.arrays import Pixels
from marey.swap import Swap

_FRAME_NAME = re.compile(r"frame_\d{6,}\.png")
_SIGNATURE = b"tEXtSoftware\0marey video"
_SIGNATURE_AT = 37  # past the magic number, the header chunk and this chunk's length
_UP_FILTER = 2
_KINDS = {1: (8, 0), 2: (16, 0), 3: (8, 2), 4: (8, 6)}
"""The bit depth and colour type for each number of bytes in a pixel: grey, deep grey, RGB and RGBA."""


def frame_name(number: int) -> str:
    return f"frame_{number:06d}.png"


@contextmanager
def open_encoder(path: Path, shape: tuple[int, ...], fps: Fraction, threads: int) -> Iterator["FolderEncoder"]:
    """Gather frames in a hidden folder, then put them in place of those of any earlier run."""
    folder = path.resolve()
    check_unread(_frames_in(folder).values())
    drafts = (folder if folder.is_dir() else folder.parent) / draft_name()
    drafts.mkdir(parents=True)
    try:
        encoder = FolderEncoder(folder, drafts, threads)
        yield encoder
        if not folder.exists():
            drafts.rename(folder)
            return
        swap = Swap(folder, "frames")
        with swap.locked():
            swap.recover()
            swap.apply({name: drafts / name for name in map(frame_name, range(encoder.count))}, _frames_in(folder))
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


class FolderEncoder:
    def __init__(self, folder: Path, drafts: Path, threads: int) -> None:
        self._folder, self._drafts = folder, drafts
        self.threads = threads
        self.count = 0

    def accept(self, pixels: Pixels) -> Callable[[], object]:
        name = frame_name(self.count)
        if os.path.lexists(self._folder / name) and not _is_signed(self._folder / name):
            raise FileExistsError(
                f"{self._folder / name} is not a frame that marey wrote; move it or use another folder"
            )
        self.count += 1
        # One fixed filter and run-length deflate: three times as fast as Pillow's quickest setting.
        shape, rows = pixels.shape, pixels.reshape(len(pixels), -1)
        filtered = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
        filtered[:, 0], filtered[0, 1:] = _UP_FILTER, rows[0]
        np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
        return lambda: (self._drafts / name).write_bytes(_png(filtered, shape))


def _png(filtered: Pixels, shape: tuple[int, ...]) -> bytes:
    height, width, size = shape
    header = struct.pack(">IIBBxxx", width, height, *_KINDS[size])
    deflate = zlib.compressobj(1, strategy=zlib.Z_RLE)
    chunks = b"IHDR" + header, _SIGNATURE, b"IDAT" + deflate.compress(filtered.data) + deflate.flush(), b"IEND"
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _frames_in(folder: Path) -> dict[str, Path]:
    files = sorted(folder.glob("frame_*.png"))
    return {file.name: file for file in files if _FRAME_NAME.fullmatch(file.name) and _is_signed(file)}


def _is_signed(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(_SIGNATURE_AT + len(_SIGNATURE))[_SIGNATURE_AT:] == _SIGNATURE
