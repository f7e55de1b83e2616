"""A camera's frames as logs store them, decoded to RGB bytes or to depth in metres."""

import io

import numpy as np

from marey import limits
from marey.formats.logs.messages import Cursor

_CHANNELS = {
    **{"rgb8": [0, 1, 2], "rgba8": [0, 1, 2, 3], "bgr8": [2, 1, 0], "bgra8": [2, 1, 0, 3], "8UC3": [2, 1, 0]},
    **{"mono8": [0], "8UC1": [0]},
}
_DEPTHS = {"16UC1": ("u2", 1e-3), "mono16": ("u2", 1e-3), "32FC1": ("f4", 1.0)}
"""The type of a pixel, and its unit in metres, as REP 118 has them."""
_FOR_FFMPEG = {
    **{"yuv422": ("uyvy422", 2), "uyvy": ("uyvy422", 2), "yuv422_yuy2": ("yuyv422", 2), "yuyv": ("yuyv422", 2)},
    **{f"bayer_{cell}8": (f"bayer_{cell}8", 1) for cell in ("rggb", "bggr", "gbrg", "grbg")},
}
"""FFmpeg's name for an encoding, and the bytes of a pixel."""


def from_file(data: bytes) -> np.ndarray:
    """A JPEG or PNG. One of 16-bit greys is depth in millimetres."""
    from PIL import Image

    with Image.open(io.BytesIO(data), formats=("JPEG", "PNG")) as image:
        limits.check("pixels on a side", max(image.size), limits.TEXTURE_SIDE)
        if image.mode.startswith("I"):
            return np.asarray(image, np.float32) * np.float32(1e-3)
        return np.asarray(image.convert("RGB"))


def from_compressed_image(cursor: Cursor) -> np.ndarray:
    """The rest of a sensor_msgs/CompressedImage, after its header."""
    kind, data = cursor.text(), cursor.blob()
    if "compressedDepth" in kind:
        if not kind.startswith("16UC1") or "rvl" in kind:
            raise ValueError(f"its depth is compressed as {kind!r}, and only 16UC1 in PNG is read")
        data = data[12:]  # the quantisation, which whole millimetres do not use
    return from_file(data)


def from_image(cursor: Cursor) -> np.ndarray:
    """The rest of a sensor_msgs/Image, after its header."""
    (height, width), encoding = cursor.numbers("I", 2), cursor.text()
    (is_big_endian,), step = cursor.numbers("B"), cursor.count()
    rows = np.frombuffer(cursor.blob(), np.uint8).reshape(height, step)
    if encoding in _CHANNELS:
        order = _CHANNELS[encoding]
        return rows[:, : width * len(order)].reshape(height, width, -1).take((order * 3)[:3], axis=2)
    if encoding in _DEPTHS:
        code, unit = _DEPTHS[encoding]
        kind = np.dtype("<>"[bool(is_big_endian)] + code)
        return rows[:, : width * kind.itemsize].copy().view(kind).astype(np.float32) * np.float32(unit)
    if encoding not in _FOR_FFMPEG:
        raise ValueError(f"its images are {encoding!r}, not {', '.join([*_CHANNELS, *_DEPTHS, *_FOR_FFMPEG])}")
    import av

    name, size = _FOR_FFMPEG[encoding]
    frame = av.VideoFrame(width, height, name)
    padded = np.zeros((height, frame.planes[0].line_size), np.uint8)
    padded[:, : width * size] = rows[:, : width * size]
    frame.planes[0].update(padded.tobytes())
    return frame.to_ndarray(format="rgb24")
