"""Array types, and the checks that turn a caller's argument into one of them."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer]
Pixels: TypeAlias = NDArray[np.uint8]
Size: TypeAlias = tuple[int, int]

# Up to this many numbers, a Python loop checks an array sooner than NumPy can start.
_FEW = 16


def as_floats(value: ArrayLike, name: str) -> Floats:
    """`value` as float64, of any shape. It may be the caller's own array."""
    try:
        if value is None:  # NumPy would read it as NaN.
            raise TypeError
        return np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must be a number or a regular array of numbers, not {value!r:.80}") from None


def require_finite(array: NDArray[Any], name: str) -> None:
    """Raise `ValueError`, naming the first offender, if `array` holds a NaN or an infinity."""
    if all(map(math.isfinite, array.ravel().tolist())) if array.size <= _FEW else np.isfinite(array).all():
        return
    index = np.argwhere(~np.isfinite(array))[0].tolist()
    place = f" at index {index}" if index else ""
    raise ValueError(f"{name} must be finite, but has {array[tuple(index)]}{place}")


def as_points(value: ArrayLike, name: str = "points", size: int = 3) -> Floats:
    """`value` as float64 of shape `(size,)` or `(..., size)`. It may be the caller's own array, and may hold NaN."""
    points = as_floats(value, name)
    if points.shape == (0,):
        return points.reshape(0, size)
    if points.shape[-1:] != (size,):
        raise ValueError(f"{name} must have shape ({size},) or (..., {size}), not {points.shape}")
    return points


def as_finite(value: ArrayLike, name: str, *shapes: tuple[int, ...]) -> Floats:
    """A new, finite float64 array that has one of `shapes`."""
    array = as_floats(value, name)
    if array.shape not in shapes:
        raise ValueError(f"{name} must have shape {' or '.join(map(str, shapes))}, not {array.shape}")
    require_finite(array, name)
    return array.copy()


def as_vector(value: ArrayLike, name: str, size: int = 3) -> Floats:
    """A new, finite array of shape `(size,)`."""
    return as_finite(value, name, (size,))


def as_direction(value: ArrayLike, name: str, size: int = 3) -> Floats:
    """A new unit vector of shape `(size,)`."""
    vector = as_vector(value, name, size)
    length = math.hypot(*vector.tolist())
    if length == 0:
        raise ValueError(f"{name} has zero length, so it has no direction")
    return vector / length


def as_number(value: Any, name: str) -> float:
    """One finite float."""
    if type(value) is float and math.isfinite(value):
        return value
    return float(as_finite(value, name, ()))


def as_positive(value: Any, name: str) -> float:
    """One finite float above zero."""
    number = as_number(value, name)
    if number <= 0:
        raise ValueError(f"{name} must be greater than 0, not {number:g}")
    return number


def as_field_of_view(value: Any) -> float:
    """A vertical field of view, in radians."""
    angle = as_positive(value, "fov_y")
    if angle >= math.pi:
        raise ValueError(f"fov_y is in radians and must be less than pi, not {angle:g}: try math.radians({angle:g})")
    return angle


def as_size(value: Any, name: str = "size") -> Size:
    """A `(width, height)` of whole numbers of pixels."""
    try:
        width, height = value
        if width == int(width) > 0 and height == int(height) > 0:
            return int(width), int(height)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{name} must be (width, height) in whole pixels, at least 1 each, not {value!r:.80}")


def unit_vectors(vectors: NDArray[Any] | float) -> NDArray[Any]:
    """Vectors `(..., n)` at unit length. Zero stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """Make `array` read-only and return it, so that a write to a shared result raises instead of being lost."""
    array.setflags(write=False)
    return array


def brief(values: ArrayLike) -> str:
    """A number or a vector as people would type it, for a `repr`: six digits, and no rounding dust."""
    array = np.asarray(values, dtype=np.float64)
    dust = 1e-12 * np.abs(array).max(initial=0)
    texts = [f"{value:.6g}" if not abs(value) <= dust else "0" for value in array.ravel().tolist()]
    return f"({', '.join(texts)})" if array.ndim else texts[0]
