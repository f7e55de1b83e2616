"""Images in, a video out, encoded in the background."""

import os
import warnings
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from fractions import Fraction
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from typing_extensions import Self

from marey import limits
from marey.files import StrPath, absolute, expanded
from marey.jit.threads import usable_cores
from marey.keywords import spell_checked
from marey.maths.arrays import Pixels, frozen
from marey.scene.attributes import Guarded
from marey.video.encoding.encoder import Encoder
from marey.video.result import Video

MOVIES = (".mp4", ".m4v", ".mov", ".webm")
_MODULES = dict.fromkeys(MOVIES, "movie") | {".gif": "gif"}
_SLOWEST, _FASTEST = 0.01, 1000
_BACKLOG = 3  # frames that may wait for each encoding thread


def is_video_path(path: StrPath) -> bool:
    """Whether `path` names a video file or a folder for frames."""
    return _module_for(path) is not None


def check_video_path(path: StrPath) -> None:
    module = _module_for(path)
    if module is None:
        raise ValueError(f"cannot write a video to {path}: name a {', '.join(_MODULES)} file, or a folder for PNGs")
    if module == "png_folder" and expanded(path).is_file():
        raise FileExistsError(f"cannot write frames to {path}: it is a file, not a folder")


def checked_fps(fps: float) -> float:
    if not _SLOWEST <= fps <= _FASTEST:
        raise ValueError(f"fps must be between {_SLOWEST} and {_FASTEST}, not {fps}")
    return float(fps)


def checked_crf(crf: int, path: StrPath) -> int:
    if _module_for(path) != "movie":
        raise ValueError(f"crf is for {', '.join(MOVIES)} files, not for {path}")
    most = 63 if Path(path).suffix.lower() == ".webm" else 51
    if crf not in range(most + 1):
        raise ValueError(f"crf must be a whole number from 0 (best) to {most}, not {crf!r}")
    return int(crf)


class VideoWriter(Guarded):
    """Writes images to an MP4, MOV, WebM or GIF file or, given a path with no suffix, to a folder of PNGs.

    The output appears when the writer closes, whole. If its `with` block fails, what was there before stays.
    `threads` is for the encoder, and defaults to the cores that this process may use. With 1, `write` waits for
    the encoder, so that drawing and encoding share one core. `crf` trades a movie's size for its quality: lower is
    better, and 6 less about doubles the file. The default is 21, or 24 for WebM.
    """

    frame_count: int
    video: Video | None
    """The result, once the writer has closed."""
    _fixed = ("path", "fps")
    _output: AbstractContextManager[Encoder] | None = None

    @spell_checked
    def __init__(self, path: StrPath, *, fps: float = 30, threads: int | None = None, crf: int | None = None) -> None:
        check_video_path(path)
        self._module = _module_for(path)
        self.path = absolute(path)
        self.fps = checked_fps(fps)
        self._settings = {} if crf is None else {"crf": checked_crf(crf, path)}
        self.frame_count = 0
        self.video = None
        self._threads = threads or usable_cores()
        self._jobs: deque[Future[object]] = deque()
        self._closed = False

    def write(self, image: Any) -> None:
        """Add a `Frame`, a `Framebuffer`, a Pillow image or an array, which the caller may change afterwards.

        An array is grey, RGB or RGBA, in integers from 0 to 255 or floats from 0 to 1. All have the first one's size.
        """
        if self._closed:
            raise ValueError(f"cannot write to {self.path}: its writer is closed")
        pixels = self._pixels_of(image)
        limits.check("frames", self.frame_count + 1, limits.FRAMES)
        if self.frame_count and pixels.shape != self._shape:
            now, first = (f"{w}x{h} {'RGBA'[:channels]}" for h, w, channels in (pixels.shape, self._shape))
            raise ValueError(f"frame {self.frame_count} of {self.path} is {now}, but the first was {first}")
        with self._discarding_on_failure():
            if not self.frame_count:
                self._open(pixels.shape)
            self._wait(backlog=_BACKLOG * self._encoder.threads)
            self._jobs.append(self._pool.submit(self._encoder.accept(pixels)))
            if self._threads == 1:
                self._wait(backlog=0)
        self.frame_count += 1

    def close(self) -> None:
        """Finish the output and put it in place."""
        if self._closed:
            return
        with self._discarding_on_failure():
            if self._output is None:
                raise ValueError(f"cannot make {self.path}: no frame was written")
            self._wait(backlog=0)
            output, self._output, self._closed = self._output, None, True
            with self._pool:  # Ctrl-C cannot reach another thread, so it never leaves a folder half replaced
                self._pool.submit(output.__exit__, None, None, None).result()
        self.video = Video(self.path, self.frame_count, self.fps, (self._shape[1], self._shape[0]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self.close()
        else:
            self._discard(error)

    def __del__(self) -> None:
        if self._output is not None:
            warnings.warn(f"{self.path} was not written: its VideoWriter was never closed", stacklevel=1)

    def _repr_html_(self) -> str | None:
        return self.video._repr_html_() if self.video else None

    def _pixels_of(self, image: Any) -> Any:
        return image if self._module == "movie" and getattr(image, "is_planar", False) else _as_pixels(image)

    def _open(self, shape: tuple[int, ...]) -> None:
        limits.check("pixels on a side", max(shape[:2]), limits.IMAGE_SIDE)
        rate = Fraction(self.fps).limit_denominator(1001)  # 1001 is in the NTSC rates
        module = import_module(f"marey.video.encoding.{self._module}")
        output = module.open_encoder(self.path, shape, rate, self._threads, **self._settings)
        self._encoder: Encoder = output.__enter__()
        self._pool = ThreadPoolExecutor(self._encoder.threads, thread_name_prefix="marey-video")
        self._shape, self._output = shape, output

    def _wait(self, backlog: int) -> None:
        while len(self._jobs) > backlog:
            self._jobs.popleft().result()

    @contextmanager
    def _discarding_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._discard(error)
            if isinstance(error, OSError) and error.errno:  # name the output, not its draft
                raise OSError(error.errno, error.strerror, str(self.path)) from error
            raise

    def _discard(self, error: BaseException) -> None:
        output, self._output, self._closed = self._output, None, True
        if output is not None:
            try:
                self._pool.shutdown(cancel_futures=True)
            finally:
                output.__exit__(type(error), error, error.__traceback__)


class GreyWriter(VideoWriter):
    """Writes arrays (H, W) of 8 or 16 bits to a folder of PNGs, as they are."""

    def __init__(self, path: StrPath, *, threads: int | None = None) -> None:
        if _module_for(path) != "png_folder":
            raise ValueError(f"cannot write {path}: a video's depth, ids and masks each go to a folder, so name one")
        super().__init__(path, threads=threads)

    def _pixels_of(self, image: Any) -> Any:
        return np.ascontiguousarray(image, image.dtype.newbyteorder(">")).view(np.uint8).reshape(*image.shape, -1)


def _module_for(path: StrPath) -> str | None:
    suffix = Path(path).suffix.lower()
    if os.fspath(path).endswith(("/", os.sep)) or not suffix:
        return "png_folder"
    return _MODULES.get(suffix, "png_folder" if expanded(path).is_dir() else None)


def _as_pixels(image: Any) -> Pixels:
    if hasattr(image, "convert") and not image.mode.startswith(("I", "F")):  # Pillow would clip these, not scale them
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    elif hasattr(image, "rgb"):
        image = image.rgb if getattr(image, "alpha", None) is None else image.rgba
    array = np.asarray(image)
    if array.ndim == 2 or array.shape[2:] == (1,):
        array = np.dstack([array] * 3)
    if array.shape[2:] not in ((3,), (4,)) or not array.size or array.dtype.kind not in "buif":
        raise ValueError(
            f"a frame must be numbers of shape (height, width) or (height, width, 3 or 4), not {array.shape}"
        )
    if array.dtype != np.uint8:
        top, low, high = 255 if array.dtype.kind in "iu" else 1, array.min(), array.max()
        if not -1e-3 <= low <= high <= top + 1e-3:  # less than half a level of rounding error is let through
            raise ValueError(f"a {array.dtype} frame must lie between 0 and {top}, not between {low} and {high}")
        array = np.rint(array * np.float32(255 / top)).astype(np.uint8)
    return frozen(np.ascontiguousarray(array).view())
