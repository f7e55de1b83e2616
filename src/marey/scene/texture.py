"""Pictures, and how they lie on a surface."""

import io
import os
import weakref
import zlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from marey import limits
from marey.files import expanded
from marey.inputs import note_read
from marey.maths.arrays import frozen
from marey.scene.edits import flag, one_of
from marey.scene.geometry.buffers import as_float32
from marey.scene.reclaiming import tracked

ImageLike = Any
"""A path, the bytes of a picture file, a Pillow image, a uint8 array or a `Bitmap`."""

_DENSEST = 8 * 1032
"""Pixels in a byte of a plain one-bit PNG. Only WebP and TIFF can hold more."""
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "DDS", "TGA")
"""Pillow knows more, but hands some of them to other programs."""
_wrap_mode = one_of("repeat", "clamp", "mirror")
_filter = one_of("linear", "nearest")
_bitmaps: weakref.WeakValueDictionary[tuple[int, ...], "Bitmap"] = weakref.WeakValueDictionary()


@dataclass(frozen=True, eq=False, repr=False)
class Bitmap:
    """Read-only (H, W, 4) uint8 `pixels`, top row first, with straight alpha. `as_bitmap` makes one."""

    pixels: NDArray[np.uint8]
    has_alpha: bool

    def __reduce__(self) -> tuple[Any, ...]:
        return as_bitmap, (self.pixels,)

    def __repr__(self) -> str:
        return f"<Bitmap {self.pixels.shape[1]}x{self.pixels.shape[0]}>"


@dataclass(frozen=True, init=False)
class Texture:
    """A picture with the rules for sampling it.

    `wrap` is "repeat", "clamp" or "mirror", or one each for u and v. `filter` is "linear" or "nearest". `uv_set` picks
    a geometry's `uvs` (0) or one of its `extra_uvs`. `transform` is a 2x3 or 3x3 matrix that acts on (u, v, 1).
    """

    image: Bitmap
    wrap: tuple[str, str]
    filter: str
    mipmaps: bool
    uv_set: int
    transform: tuple[float, ...]

    def __init__(
        self,
        image: ImageLike,
        *,
        wrap: str | tuple[str, str] = "repeat",
        filter: str = "linear",
        mipmaps: bool = True,
        uv_set: int = 0,
        transform: ArrayLike | None = None,
    ) -> None:
        wraps = (wrap, wrap) if isinstance(wrap, str) else tuple(wrap)
        if len(wraps) != 2:
            raise ValueError(f"wrap must be one mode, or one each for u and v, not {wrap!r}")
        if not isinstance(uv_set, int | np.integer) or uv_set < 0:
            raise ValueError(f"uv_set must be a whole number, 0 or more, not {uv_set!r}")
        self.__dict__.update(
            wrap=tuple(_wrap_mode(mode, "wrap") for mode in wraps),
            filter=_filter(filter, "filter"),
            mipmaps=flag(mipmaps, "mipmaps"),
            uv_set=int(uv_set),
            transform=_six_numbers(np.eye(3) if transform is None else getattr(transform, "matrix", transform)),
            image=as_bitmap(image),
        )


def as_texture(value: Texture | ImageLike, name: str) -> Texture | None:
    return value if value is None or isinstance(value, Texture) else Texture(as_bitmap(value, name))


def as_bitmap(image: ImageLike, name: str = "a texture", *, photograph: bool = False) -> Bitmap:
    """A copy of the picture. Equal pictures give one object, so they share memory and mipmaps.

    The file of a `photograph` is turned upright by its EXIF tag. Texture coordinates ignore that tag.
    """
    if isinstance(image, Bitmap):
        return image
    if isinstance(image, str | os.PathLike | bytes):
        image = _decode(image, photograph)
    pixels = _from_pillow(image) if hasattr(image, "getbands") else _from_array(np.asarray(image), name)
    key = (*pixels.shape, zlib.crc32(pixels.data))
    bitmap = _bitmaps.get(key)
    if bitmap is None or not np.array_equal(bitmap.pixels.view(np.uint32), pixels.view(np.uint32)):
        bitmap = _bitmaps[key] = Bitmap(frozen(tracked(pixels)), has_alpha=bool(pixels.view("<u4").min() < 0xFF000000))
    return bitmap


def _six_numbers(transform: ArrayLike) -> tuple[float, ...]:
    matrix = np.asarray(transform)
    if matrix.shape not in ((6,), (2, 3), (3, 3)):
        raise ValueError(f"transform must be a 2x3 or 3x3 matrix, not of shape {matrix.shape}")
    return tuple(as_float32(matrix.ravel()[:6], "transform", (6,)).tolist())


def _check_size(width: int, height: int) -> None:
    if min(width, height) == 0:
        raise ValueError(f"a picture needs at least one pixel, not {width}x{height}")
    limits.check("pixels along a picture's side", max(width, height), limits.TEXTURE_SIDE)


def _decode(source: str | os.PathLike[str] | bytes, upright: bool) -> Any:
    from PIL import Image, ImageOps

    what = "the picture" if isinstance(source, bytes) else f"the picture {os.fspath(source)}"
    if not isinstance(source, bytes):
        note_read(source := expanded(source))
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        length = len(source) if isinstance(source, bytes) else os.fstat(file.fileno()).st_size
        try:
            image = Image.open(file, formats=_FORMATS)
            _check_size(*image.size)
            if image.format not in ("WEBP", "TIFF") and image.width * image.height > _DENSEST * length:
                raise ValueError(f"its header claims {image.width}x{image.height} pixels, but it has {length} bytes")
            image.load()
            return ImageOps.exif_transpose(image) if upright else image
        except Image.UnidentifiedImageError:
            if (pixels := _float_tiff(file)) is not None:
                return pixels
            raise ValueError(f"cannot read {what}: it is none of {', '.join(_FORMATS)}") from None
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise ValueError(f"cannot read {what}: {error}") from None


def _float_tiff(file: BinaryIO) -> NDArray[np.uint8] | None:
    """The pixels of a colour TIFF of floats, which Pillow does not read. None for any other file."""
    file.seek(0)
    if file.read(4) not in (b"II*\0", b"MM\0*"):
        return None
    import av

    file.seek(0)
    options = {"max_pixels": str(limits.TEXTURE_SIDE**2)}
    with suppress(av.FFmpegError, StopIteration), av.open(file, "r", "tiff_pipe", options) as container:
        return np.asarray(next(container.decode(video=0)).to_ndarray(format="rgba"), np.uint8)
    return None


def _from_pillow(image: Any) -> NDArray[np.uint8]:
    _check_size(*image.size)
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to 255, not scale it.
        return _from_array((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8), "a picture")
    if image.mode == "F":  # TIFF's floats run to 1, and those that Pillow converts from bytes to 255.
        values = np.nan_to_num(np.asarray(image)).clip(0, 255)
        values = (values * 255).clip(0, 255) if values.max() <= 2 else values
        return _from_array(values.round().astype(np.uint8), "a picture")
    return np.asarray(image if image.mode == "RGBA" else image.convert("RGBA"))


def _from_array(array: np.ndarray, name: str) -> NDArray[np.uint8]:
    if array.dtype != np.uint8:
        raise TypeError(f"{name} must be a path, a Pillow image or a uint8 array, not {array.dtype.name} values")
    if array.ndim not in (2, 3) or array.shape[2:] not in ((), (1,), (2,), (3,), (4,)):
        raise ValueError(f"{name} must have shape (H, W), (H, W, 3) or (H, W, 4), not {array.shape}")
    height, width = array.shape[:2]
    _check_size(width, height)
    channels = array.reshape(height, width, -1)
    count = channels.shape[2]
    if count == 4:
        return np.array(channels, order="C")
    pixels = np.empty((height, width, 4), np.uint8)
    for channel in range(3):
        pixels[..., channel] = channels[..., channel if count == 3 else 0]
    pixels[..., 3] = channels[..., 1] if count == 2 else 255
    return pixels
