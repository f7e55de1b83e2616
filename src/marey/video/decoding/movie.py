"""Reading a video file by its own time stamps, through PyAV."""

import math
from array import array
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import numpy as np

from marey import inputs, limits
from marey.formats.errors import LoadError

_PLAIN_FILES = {"protocol_whitelist": "file", "format_whitelist": "mov,matroska,avi,mpegts,mpeg,ogg"}
"""FFmpeg also opens playlists, which could name other files or the network."""
_SLACK = 1e-3
"""Seconds. Matroska rounds its stamps to this."""


class MovieFile:
    """The frames of a video file, or those from `start` to `end` seconds in it. Only their stamps are kept."""

    def __init__(self, path: Path, threads: int, start: float | None = None, end: float = math.inf) -> None:
        inputs.note_read(path)
        self._path, self._threads = path, threads
        stamps = array("q")
        with self._opened() as (container, stream):
            for packet in container.demux(stream):
                if packet.size and not packet.is_discard:  # an edit list cuts by marking packets
                    stamps.append(packet.dts if packet.pts is None else packet.pts)
            limits.check("frames", len(stamps), limits.FRAMES)
            self._stamps = np.unique(stamps)
            seconds = (self._stamps - self._stamps[:1]) * float(stream.time_base)
            self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
            self._is_stamped = container.format.name != "avi"
            """An AVI file only numbers its frames, in the order of decoding."""
        self._first, last = seconds.searchsorted([(start or 0) - _SLACK, end - _SLACK]).tolist()
        self.times = seconds[self._first : last] - (start or 0)
        """Seconds from the start."""
        if not len(self.times):
            raise LoadError(f"{path}: it has no frames" + (f" from {start:g} s on" if start else ""))

    def images(self, first: int) -> Generator[av.VideoFrame, None, None]:
        """Decode from the frame of this number on. The next good frame stands in for one that is damaged."""
        wanted = self._first + first
        for number, frame in self._from_before(wanted):
            while wanted <= number:
                yield frame
                wanted += 1
        raise LoadError(f"{self._path}: it is cut short or damaged at frame {wanted} of {len(self._stamps)}")

    def _from_before(self, wanted: int) -> Iterator[tuple[int, av.VideoFrame]]:
        """Numbered frames. Where a file has no index, a seek may land too late, and the way is then from its start."""
        if wanted and self._is_stamped:
            frames = self._numbered(self._stamps.item(wanted))
            if (landed := next(frames, None)) and landed[0] <= wanted:
                yield landed
                yield from frames
                return
        yield from self._numbered(None)

    def _numbered(self, stamp: int | None) -> Iterator[tuple[int, av.VideoFrame]]:
        with self._opened() as (container, stream):
            stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", self._threads
            if stamp is not None:
                container.seek(stamp, stream=stream)
            for count, frame in enumerate(container.decode(stream)):
                yield int(self._stamps.searchsorted(frame.pts)) if self._is_stamped else count, frame

    @contextmanager
    def _opened(self) -> Iterator[tuple[Any, Any]]:
        try:
            with av.open(f"file:{self._path}", options=_PLAIN_FILES) as container:
                if not container.streams.video:
                    raise LoadError(f"{self._path}: it holds no video")
                yield container, container.streams.best("video")
        except av.FFmpegError as error:
            if isinstance(error, OSError):
                raise OSError(error.errno, error.strerror, str(self._path)) from error
            raise LoadError(f"{self._path}: it is not a video, or is damaged ({error.strerror})") from error
