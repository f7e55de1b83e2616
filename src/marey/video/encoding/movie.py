"""H.264 and VP9 video, through PyAV."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer

from marey.files import replacing
from marey.maths.arrays import Pixels, frozen
from marey.rendering.saving import on_paper
from marey.video.encoding.encoder import Planar
from marey.video.encoding.yuv import fill_planes, rows_of

H264 = {
    "preset": "superfast",
    "crf": "21",
    "x264-params": "bframes=0:weightp=0:mbtree=1:rc-lookahead=8:subme=2:cpu-independent=1",
}
"""Encoding bounds a video's speed. These are the quickest settings found that keep the file small.

Without `cpu-independent`, the same frames give a different file from run to run on a processor with AVX-512.
"""
_VP9 = {"deadline": "realtime", "cpu-used": "6", "row-mt": "1", "crf": "24", "b": "0"}
_COLOR_TAGS = {"colorspace": "bt709", "color_primaries": "bt709", "color_trc": "iec61966-2-1", "color_range": "tv"}


@contextmanager
def open_encoder(
    path: Path, shape: tuple[int, ...], fps: Fraction, threads: int, crf: int | None = None
) -> Iterator["MovieEncoder"]:
    """Encode VP9, which can be transparent, if `path` is a WebM file, and H.264 if not."""
    webm = _is_webm(path)
    with _writing(path) as container:
        codec, options = ("libvpx-vp9", _VP9) if webm else ("libx264", H264)
        stream = container.add_stream(codec, fps, options | _COLOR_TAGS | ({} if crf is None else {"crf": str(crf)}))
        assert isinstance(stream, av.VideoStream)
        context = stream.codec_context
        context.height, context.width = (side + side % 2 for side in shape[:2])
        context.pix_fmt = "yuva420p" if webm and shape[2] == 4 else "yuv420p"
        context.thread_type = "FRAME"
        context.thread_count = threads
        yield MovieEncoder(container, stream)
        container.mux(stream.encode())


def join(parts: Sequence[Path], path: Path) -> None:
    """Copy videos that were encoded alike into one. They have no B-frames, so each packet is the next frame."""
    number, stream = 0, None
    with _writing(path) as container:
        for part in parts:
            with av.open(str(part)) as source:
                video = source.streams.video[0]
                if stream is None:
                    stream = container.add_stream_from_template(video, opaque=True)
                    rate = video.average_rate or 1
                    fps = Fraction(rate.numerator, rate.denominator).limit_denominator(1001)
                    stream.metadata.update({key: value for key, value in video.metadata.items() if key == "alpha_mode"})
                for packet in source.demux(video):
                    if packet.size:
                        packet.stream, packet.time_base = stream, 1 / fps
                        packet.pts, packet.dts, packet.duration = number, number, 1
                        container.mux(packet)
                        number += 1


def _is_webm(path: Path) -> bool:
    return path.suffix.lower() == ".webm"


@contextmanager
def _writing(path: Path) -> Iterator[OutputContainer]:
    with replacing(path) as draft:
        draft.touch(exist_ok=False)  # FFmpeg would only find out that it cannot some frames later
        # Matroska's ids are random unless it is asked for the same bytes each time.
        options = {"fflags": "+bitexact"} if _is_webm(path) else {"movflags": "+faststart"}
        container = av.open(str(draft), "w", options=options)
        try:
            yield container
            container.close()
        finally:
            with suppress(av.FFmpegError):  # the first failure is the one to report
                container.close()


class MovieEncoder:
    """Feeds one video stream. An odd side grows by one repeated row or column."""

    threads = 1

    def __init__(self, container: OutputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream = container, stream
        context = stream.codec_context
        self._layout = context.width, context.height, str(context.pix_fmt)
        self._count = 0

    def accept(self, pixels: Pixels | Planar) -> Callable[[], object]:
        frame = av.VideoFrame(*self._layout)
        frame.pts = self._count
        self._count += 1
        if isinstance(pixels, np.ndarray):
            _fill(frame, pixels)
        else:
            pixels.fill_planes(*map(rows_of, frame.planes))
        return lambda: self._container.mux(self._stream.encode(frame))


def _fill(frame: av.VideoFrame, pixels: Pixels) -> None:
    y, u, v, *alpha = map(rows_of, frame.planes)
    height, width = pixels.shape[:2]
    if height % 2 or width % 2:
        pixels = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
    if alpha:
        alpha[0][:, : frame.width] = pixels[..., 3]
    elif pixels.shape[2] == 4:
        pixels = on_paper(pixels)
    fill_planes(frozen(np.ascontiguousarray(pixels[..., :3]).reshape(frame.height, -1)), y, u, v)
