"""Pictures of linear light, in Radiance's HDR format and in OpenEXR. FFmpeg decodes them."""

import io
import re
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from marey import limits

_HDR, _EXR = b"#?", b"v/1\x01"
_LARGEST_HALF = 65504
_TILED, _MULTIPART = 0x02, 0x10


def holds_radiance(start: bytes) -> bool:
    """Whether a file's first four bytes are those of either format."""
    return start.startswith((_HDR, _EXR))


def decode_radiance(data: bytes) -> NDArray[np.float32]:
    """(H, W, 3), top row first. Real files hold small negative numbers, and infinity in the sun: both are cut off."""
    import av

    is_hdr = data.startswith(_HDR)
    order = _order_of_hdr(data) if is_hdr else ...
    options = {"frame_size": str(len(data)), "max_pixels": str(limits.TEXTURE_SIDE**2 // 2)}
    try:
        if not is_hdr and _end_of_exr(data) > len(data):
            raise ValueError("it is cut short")
        with av.open(io.BytesIO(data), "r", "hdr_pipe" if is_hdr else "exr_pipe", options) as container:
            frame = next(container.decode(video=0))
    except (av.FFmpegError, StopIteration, IndexError, struct.error):
        raise ValueError("it is damaged, or too large") from None

    # FFmpeg's own conversions would cut off all that is brighter than white.
    kind = np.dtype(f"{'>' if frame.format.is_big_endian else '<'}f{frame.format.components[0].bits // 8}")
    buffers: Any = frame.planes
    planes = [np.frombuffer(each, kind).reshape(frame.height, -1)[:, : frame.width] for each in buffers]
    green, blue, red = planes[:3] if len(planes) >= 3 else planes[:1] * 3
    pixels = np.stack([red, green, blue], axis=-1, dtype=np.float32)[order]
    return np.nan_to_num(pixels, copy=False, posinf=_LARGEST_HALF).clip(0)


def _order_of_hdr(data: bytes) -> tuple[slice, slice]:
    """FFmpeg heeds neither the directions of rows and columns nor the colour space."""
    header, _, rest = data[:65536].partition(b"\n\n")
    if b"rle_xyze" in header:
        raise ValueError("its colours are XYZ: save it as RGB")
    if (signs := re.match(rb"([-+])Y \d+ ([-+])X", rest)) is None:
        raise ValueError("its header does not end in a size such as -Y 512 +X 1024")
    return slice(None, None, 1 if signs[1] == b"-" else -1), slice(None, None, 1 if signs[2] == b"+" else -1)


def _end_of_exr(data: bytes) -> int:
    """Where its last chunk ends. FFmpeg leaves black, in silence, whatever is missing."""
    if data[5] & _MULTIPART:
        return 0
    at = 8
    while data[at]:  # An attribute is a name, a type, a length and a value.
        at = data.find(0, data.find(0, at) + 1 or len(data)) + 1 or len(data)
        at += 4 + struct.unpack_from("<I", data, at)[0]
    count = (struct.unpack_from("<Q", data, at + 1)[0] - (at + 1)) // 8
    offsets = np.frombuffer(data, "<u8", min(max(count, 1), (len(data) - at - 1) // 8), at + 1)
    length_at = int(offsets.max()) + (16 if data[5] & _TILED else 4)
    return length_at + 4 + int.from_bytes(data[length_at : length_at + 4], "little")
