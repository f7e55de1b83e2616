"""Buffer views compressed by EXT_meshopt_compression or its successor, KHR_meshopt_compression.

The streams and filters are those of the extensions' appendices A and B. Only what must go byte by byte is a kernel.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from marey import forks

Bytes = NDArray[np.uint8]

EXTENSIONS = ("EXT_meshopt_compression", "KHR_meshopt_compression")

_DAMAGED = "the compressed data is damaged, or does not match its count"
_MOST_EXPANSION = 1024
"""The densest stream spends two bits on one byte of 256 equal elements."""


def decode(stream: Bytes, count: int, stride: int, mode: str, filter_name: str) -> Bytes:
    """Expand `stream` to `count` elements of `stride` bytes, as one row of bytes."""
    if mode not in _MODES:
        raise ValueError(f"mode is {mode!r}, not one of {', '.join(_MODES)}")
    if filter_name not in _FILTERS:
        raise ValueError(f"filter is {filter_name!r}, not one of {', '.join(_FILTERS)}")
    expand, headers, strides = _MODES[mode]
    unfilter, filter_strides = _FILTERS[filter_name]
    if stride not in strides or stride not in filter_strides or (filter_name != "NONE" and mode != "ATTRIBUTES"):
        raise ValueError(f"mode {mode}, filter {filter_name} and a byteStride of {stride} do not go together")
    if count * stride > len(stream) * _MOST_EXPANSION:
        raise ValueError(f"{len(stream):,} compressed bytes cannot hold {count:,} elements of {stride} bytes")
    if stream[0] not in headers:
        raise ValueError(f"the data starts with {stream[0]:#x}, which is no known version of mode {mode}")
    with np.errstate(all="ignore"):  # A filter's result for invalid elements is unspecified.
        return unfilter(expand(stream, count, stride)).reshape(-1).view(np.uint8)


def _attributes(stream: Bytes, count: int, stride: int) -> Bytes:
    with forks.put_off():
        from marey.formats.gltf.meshopt_kernels import unpack_deltas

    version = int(stream[0]) & 1
    tail = stride + version * stride // 4
    end = len(stream) - max(tail, 24 if version else 32)
    # Row 0 is the baseline element, and the last group of 16 may run past `count`.
    rows = np.zeros((1 + count + 15, stride), np.uint8)
    if end < 1 or unpack_deltas(stream, end, version, count, rows[1:]) != end:
        raise ValueError(_DAMAGED)
    rows[0] = stream[-tail:][:stride]
    channels = rows[: 1 + count].view("<u4")
    modes = stream[-tail:][stride:].tolist() if version else [0] * (stride // 4)
    for index, mode in enumerate(modes):
        channels[:, index] = _integrate(channels[:, index].copy(), mode)
    return rows[1 : 1 + count]


def _integrate(words: NDArray[np.uint32], mode: int) -> NDArray[np.uint32]:
    """Turn a four-byte channel's baseline and deltas into its values."""
    if mode in (0, 1):
        parts = words.view("<u2" if mode else "u1").reshape(len(words), -1)
        parts[1:] = _unzigzag(parts[1:])
        return np.cumsum(parts, axis=0, dtype=parts.dtype).reshape(-1).view("<u4")
    if mode & 15 != 2:
        raise ValueError(_DAMAGED)
    turn = mode >> 4  # The encoder rotated each delta left by this many bits.
    words[1:] = words[1:] >> turn | words[1:] << (32 - turn) % 32
    return np.bitwise_xor.accumulate(words)


def _triangles(stream: Bytes, count: int, stride: int) -> NDArray[np.integer]:
    with forks.put_off():
        from marey.formats.gltf.meshopt_kernels import unpack_triangles

    end = len(stream) - 16
    if count % 3 or 1 + count // 3 > end:
        raise ValueError(_DAMAGED)
    indices = np.empty(count, np.uint32)
    if unpack_triangles(stream, end, np.zeros(48, np.int64), indices) != end:
        raise ValueError(_DAMAGED)
    return indices.astype(f"<u{stride}", copy=False)


def _indices(stream: Bytes, count: int, stride: int) -> NDArray[np.integer]:
    data = stream[1:-4]
    stops = np.flatnonzero(data < 0x80) + 1
    lengths = np.diff(stops, prepend=0)
    if len(stops) != count or stops[-1] != len(data) or lengths.max() > 5:
        raise ValueError(_DAMAGED)
    # Each number is seven bits a byte, lowest first.
    numbers = data[stops - 1].astype(np.uint32)
    for back in range(2, lengths.max() + 1):
        longer = np.flatnonzero(lengths >= back)
        numbers[longer] = numbers[longer] << 7 | data[stops[longer] - back] & 0x7F
    indices = _unzigzag(numbers >> 1)
    for baseline in (0, 1):
        chosen = numbers & 1 == baseline
        indices[chosen] = np.cumsum(indices[chosen], dtype=np.uint32)
    return indices.astype(f"<u{stride}", copy=False)


def _unzigzag(values: np.ndarray) -> np.ndarray:
    """Map 0, 1, 2, 3... to 0, -1, 1, -2..., in the wrapping arithmetic of the unsigned `values`."""
    return values >> 1 ^ -(values & 1)


def _octahedral(rows: Bytes) -> np.ndarray:
    parts = rows.view(f"<i{rows.shape[1] // 4}")
    one = parts[:, 2].astype(np.float32)
    x, y = parts[:, 0] / one, parts[:, 1] / one
    z = 1 - np.abs(x) - np.abs(y)
    fold = np.minimum(z, 0)
    x -= np.copysign(fold, x)
    y -= np.copysign(fold, y)
    scale = np.iinfo(parts.dtype).max / np.sqrt(x * x + y * y + z * z)
    for axis, component in enumerate((x, y, z)):
        parts[:, axis] = np.rint(component * scale)
    return parts


def _quaternion(rows: Bytes) -> np.ndarray:
    parts = rows.view("<i2")
    smallest = parts[:, :3] / ((parts[:, 3:] | 3) * np.float32(2**0.5))
    largest = np.sqrt(np.maximum(1 - np.einsum("ij,ij->i", smallest, smallest), 0))
    places = (parts[:, 3:] + np.arange(4)) & 3
    np.put_along_axis(parts, places, np.rint(np.column_stack([largest, smallest]) * 32767), axis=1)
    return parts


def _exponential(rows: Bytes) -> np.ndarray:
    words = rows.view("<i4")
    return np.ldexp((words << 8 >> 8).astype("<f4"), words >> 24)


def _color(rows: Bytes) -> np.ndarray:
    parts = rows.view(f"<u{rows.shape[1] // 4}")
    luma, marked = parts[:, 0].astype(np.int32), parts[:, 3].astype(np.int32)
    orange, green = rows.view(f"<i{rows.shape[1] // 4}")[:, 1:3].T
    white = (1 << np.frexp(marked)[1]) - 1  # Alpha's highest set bit marks the precision.
    alpha = marked & white >> 1
    rgba = np.column_stack([luma + orange - green, luma + green, luma - orange - green, alpha << 1 | alpha & 1])
    return np.rint(rgba * (np.iinfo(parts.dtype).max / white[:, None])).astype(parts.dtype)


_WHOLE_WORDS = range(4, 257, 4)
_MODES: dict[str, tuple[Callable[[Bytes, int, int], np.ndarray], tuple[int, ...], range]] = {
    "ATTRIBUTES": (_attributes, (0xA0, 0xA1), _WHOLE_WORDS),
    "TRIANGLES": (_triangles, (0xE1,), range(2, 5, 2)),
    "INDICES": (_indices, (0xD1,), range(2, 5, 2)),
}
"""Each mode's decoder, first bytes and strides."""
_FILTERS: dict[str, tuple[Callable[[Bytes], np.ndarray], range]] = {
    "NONE": (np.asarray, range(257)),
    "OCTAHEDRAL": (_octahedral, range(4, 9, 4)),
    "QUATERNION": (_quaternion, range(8, 9)),
    "EXPONENTIAL": (_exponential, _WHOLE_WORDS),
    "COLOR": (_color, range(4, 9, 4)),
}
"""Each filter's inverse and strides."""
