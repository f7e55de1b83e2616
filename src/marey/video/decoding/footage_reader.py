"""Footage that has been opened: when its frames were taken, and their colours and depths."""

import re
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from marey import inputs
from marey.formats.errors import reading
from marey.jit.threads import usable_cores
from marey.maths.arrays import Floats, Size
from marey.motion.model import Model
from marey.rendering.frame import Frame
from marey.scene.background import names_a_video
from marey.video.decoding.footage_frames import FootageFrame, FrameConverter, as_frame
from marey.video.decoding.movie import MovieFile
from marey.video.footage import Footage

_LONGEST_SKIP = 120
"""Frames that are decoded only to be passed over. Past this, it is quicker to seek."""


class ImageSequence(Protocol):
    """Images in order of time: decoded frames of a video, or arrays."""

    times: Floats

    def images(self, first: int) -> Generator[Any, None, None]: ...


class FootageReader:
    """The frames of some `Footage`, on the motion's clock. It is quickest to ask for them in order."""

    fps: float | None = None
    """Its rate if that `is_even`, or else one at which few frames are lost. None for a single frame."""
    is_even = True

    def __init__(self, footage: Footage, model: Model | None, threads: int | None) -> None:
        """`model` tells which of a log's topics are the motion."""
        self.footage, threads = footage, threads or usable_cores()
        colors = _open(footage, footage.stream, model, threads)
        self.times = colors.times - footage.offset
        self._colors = _Playhead(colors)
        self._depths = None if footage.depth is None else _Playhead(_open_depth(footage, colors.times, model, threads))
        with closing(self._colors):
            first = self._colors.at(colors.times[0])
        with reading(footage.path):
            self._converter = FrameConverter(first, getattr(colors, "pixel_aspect", 1.0))
        if span := np.ptp(self.times):
            count = len(self.times)
            self.is_even = bool(np.ptp(self.times * (count - 1) / span - np.arange(count)) < 0.9)
            rate = (count - 1) / span if self.is_even else 1 / np.quantile(np.diff(np.unique(self.times)), 0.25)
            self.fps = _usual_rate(float(rate), count if self.is_even else 1)

    def size_for(self, wanted: Size | None, calibrated: Size | None = None) -> Size:
        """The size at which to show it. A calibration counts stored pixels, even if they are not square."""
        stored, shown = self._converter.stored_size, self._converter.shown_size
        for what, size in ("the camera is calibrated for", calibrated), ("the size is", wanted):
            if size and not (_is_alike(size, stored) or _is_alike(size, shown)):
                raise ValueError(
                    f"{self.footage.path} is {shown[0]}x{shown[1]}, but {what} {size[0]}x{size[1]}: another shape"
                )
        return wanted or (stored if calibrated and _is_alike(calibrated, stored) else shown)

    def numbers_at(self, times: Floats) -> NDArray[np.intp]:
        """The frame that is nearest to each time."""
        return _nearest(self.times, times)

    def frame(self, time: float, size: Size, layer: Frame | None = None) -> FootageFrame:
        return FootageFrame(self._converter, as_frame(self._colors.at(time + self.footage.offset)), size, layer)

    def depth(self, time: float, size: Size) -> NDArray[np.float32] | None:
        """What was measured, if anything: in metres, with 0 or NaN for no measurement."""
        if self._depths is None:
            return None
        image = self._depths.at(time + self.footage.offset)
        with reading(self.footage.depth or ""):
            return _in_metres(image, self.footage.depth_unit, size)

    def close(self) -> None:
        """Let go of its files. They are opened again if more is asked for."""
        for playhead in filter(None, (self._colors, self._depths)):
            playhead.close()


class _Playhead:
    def __init__(self, stream: ImageSequence) -> None:
        self._stream = stream
        self._images: Generator[Any, None, None] | None = None
        self._number, self._image = 0, None

    def at(self, time: float) -> Any:
        wanted = int(_nearest(self._stream.times, time))
        if self._images is None or not self._number <= wanted <= self._number + _LONGEST_SKIP:
            self.close()
            self._images, self._number = self._stream.images(wanted), wanted - 1
        while self._number < wanted:
            self._image, self._number = next(self._images), self._number + 1
        return self._image

    def close(self) -> None:
        if self._images:
            self._images.close()
        self._images = self._image = None


def _nearest(stamps: Floats, times: Any) -> Any:
    after = np.minimum(stamps.searchsorted(times), len(stamps) - 1)
    before = np.maximum(after - 1, 0)
    return np.where(times - stamps[before] <= stamps[after] - times, before, after)


def _usual_rate(rate: float, count: int) -> float:
    """Stamps are rounded, so take a whole or an NTSC rate that strays by under a tenth of a frame in `count`."""
    usual = min(round(rate), round(rate * 1.001) / 1.001, key=lambda each: abs(each - rate))
    return float(usual) if abs(usual / rate - 1) * count < 0.1 else rate


def _open(footage: Footage, stream: str | None, model: Model | None, threads: int) -> ImageSequence:
    path = Path(footage.path)
    if names_a_video(path):
        if stream is not None or footage.episode is not None:
            raise ValueError(f"{path} is a video, which has no streams or episodes to choose among")
        return MovieFile(path, threads)
    from marey.formats.logs.log import VideoSpan
    from marey.formats.motion_files import camera_stream

    found = camera_stream(
        path, stream, model or Model(), **{"episode": footage.episode, **(footage.motion_options or {})}
    )
    if not isinstance(found, VideoSpan):
        return cast(ImageSequence, found)
    movie = MovieFile(found.file, threads, found.start, found.end)
    if found.rows is not None and len(found.rows) == len(movie.times):
        movie.times = np.maximum.accumulate(found.rows)
    return movie


class _Stills:
    """Images that have no times of their own: one for each frame of the footage, or one for all."""

    def __init__(self, count: int, read: Callable[[int], np.ndarray], times: Floats) -> None:
        if count not in (1, len(times)):
            raise ValueError(f"it has {count} depth images for {len(times)} frames: give one for each, or one for all")
        self._read, self.times = read, times[:count]

    def images(self, first: int) -> Generator[np.ndarray, None, None]:
        yield from map(self._read, range(first, len(self.times)))


def _open_depth(footage: Footage, times: Floats, model: Model | None, threads: int) -> ImageSequence:
    if not isinstance(path := footage.depth, Path):
        return _open(footage, str(path), model, threads)
    if names_a_video(path):
        return MovieFile(path, threads)
    with reading(path):
        if path.suffix.lower() == ".npy":
            inputs.note_read(path)
            if (shape := np.load(path, mmap_mode="r").shape)[2:] in ((), (1,)):
                return _Stills(1, lambda _: np.load(path), times)
            # Mapped afresh for each image, so that those which have been read do not stay in memory.
            return _Stills(shape[0], lambda number: np.load(path, mmap_mode="r")[number], times)
        files = sorted(inputs.glob(path, "[!.]*.[pP][nN][gG]"), key=_by_number) if inputs.is_folder(path) else [path]
        for file in files:
            inputs.note_read(file)
        return _Stills(len(files), lambda number: _read_image(files[number]), times)


def _by_number(file: Path) -> list[Any]:
    return [float(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+(?:\.\d+)?)", file.stem))]


def _read_image(file: Path) -> np.ndarray:
    with reading(file), Image.open(file) as image:
        return np.asarray(image)


def _in_metres(depth: Any, unit: float | None, size: Size) -> NDArray[np.float32]:
    if not isinstance(depth, np.ndarray):
        if not depth.format.name.startswith(("gray16", "grayf32")):
            raise ValueError(f"a video of depth must be 16-bit grey, not {depth.format.name}")
        depth = depth.to_ndarray()
    depth = depth[..., 0] if depth.shape[2:] == (1,) else depth
    if depth.ndim != 2 or depth.itemsize < 2 or depth.dtype.kind not in "uif":
        raise ValueError(f"depth is one channel of 16 bits or of floats, not {depth.dtype} of shape {depth.shape}")
    height, width = depth.shape
    if not _is_alike((width, height), size):
        raise ValueError(f"the depth is {width}x{height}, so it is not in line with footage of {size[0]}x{size[1]}")
    if (width, height) != size:
        columns, rows = (
            ((np.arange(new) + 0.5) * old / new).astype(int) for new, old in zip(size, (width, height), strict=True)
        )
        depth = depth[rows][:, columns]
    return np.multiply(depth, unit or (1.0 if depth.dtype.kind == "f" else 0.001), dtype=np.float32, order="C")


def _is_alike(size: Size, other: Size) -> bool:
    """Whether two sizes have the same shape, to the nearest pixel of the smaller."""
    return abs(size[0] * other[1] - size[1] * other[0]) <= max(*size, *other)
