"""Checks that turn a user's vertex data into private, read-only arrays that kernels can trust."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from marey import limits
from marey.maths.arrays import frozen
from marey.scene.edits import FLOAT32_MAX
from marey.scene.reclaiming import tracked

Positions = NDArray[np.floating]
Float32s = NDArray[np.float32]
Indices = NDArray[np.int32]
Bounds = NDArray[np.float64]

_RUN = 256
_ZERO = frozen(np.zeros(3))


class Frozen:
    """A base for snapshots, which keeps their arrays read-only through pickling and deep copying."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        for value in state.values():
            for item in value if isinstance(value, tuple) else (value,):
                if isinstance(item, np.ndarray):
                    frozen(item)


def numbers(value: ArrayLike, name: str, shape: tuple[int | None, ...]) -> np.ndarray:
    """`value` as an array of `shape`, in which None stands for any length. It may share `value`'s memory."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(
            f"{name} must be an array of shape {_describe(shape)}, but its rows differ in length"
        ) from None
    if array.shape == (0,) and not shape[0]:
        array = np.zeros([length or 0 for length in shape], np.int32)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must be an array of numbers, not of {array.dtype.name}")
    if array.ndim != len(shape) or any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True)):
        raise ValueError(f"{name} must have shape {_describe(shape)}, not {array.shape}")
    return array


def as_float32(value: ArrayLike, name: str, shape: tuple[int | None, ...]) -> Float32s:
    """A finite float32 copy."""
    array = numbers(value, name, shape)
    if array.size and not (float(array.min()) >= -FLOAT32_MAX and float(array.max()) <= FLOAT32_MAX):
        _refuse(array, name)
    return tracked(np.array(array, np.float32, order="C"))


def as_positions(value: ArrayLike, count: int | None = None) -> tuple[Positions, Bounds]:
    """A finite, read-only (N, 3) copy and its bounds. float32 stays so; anything else becomes float64."""
    array = numbers(value, "positions", (count, 3))
    limits.check("vertices", len(array), limits.VERTICES)
    single = array.dtype.kind == "f" and array.itemsize <= 4
    positions = frozen(tracked(np.array(array, np.float32 if single else np.float64, order="C")))
    return positions, bounds_of(positions)


def bounds_of(positions: Positions) -> Bounds:
    """The (2, 3) box around C-contiguous `positions`, which is zero if there are none. Refuses non-finite values."""
    if not len(positions):
        return frozen(np.zeros((2, 3)))
    # NumPy reduces long rows some twenty times faster than rows of three.
    extremes = positions
    if (whole := len(positions) // _RUN * _RUN) > _RUN:
        runs, last = positions[:whole].reshape(-1, 3 * _RUN), positions[whole:].ravel()
        extremes = np.concatenate([np.minimum.reduce(runs), np.maximum.reduce(runs), last]).reshape(-1, 3)
    columns = extremes.T.copy()
    bounds = np.array([np.minimum.reduce(columns, 1), np.maximum.reduce(columns, 1)], np.float64)
    if not all(-FLOAT32_MAX <= value <= FLOAT32_MAX for value in bounds.ravel().tolist()):
        _refuse(positions, "positions")
    return frozen(bounds)


def size_of(bounds: Bounds) -> float:
    """The longest side of a box, or 1 if it is a point."""
    (x0, y0, z0), (x1, y1, z1) = bounds.tolist()
    return max(x1 - x0, y1 - y0, z1 - z0) or 1.0


def in_float32(positions: Positions, bounds: Bounds) -> tuple[Float32s, NDArray[np.float64]]:
    """Read-only float32 offsets and the origin that they are from, which is zero unless that would lose detail."""
    if positions.dtype == np.float32:
        return positions, _ZERO
    if is_near(bounds[0], size_of(bounds)):
        return frozen(positions.astype(np.float32)), _ZERO
    centre = (bounds[0] + bounds[1]) / 2
    return frozen(np.subtract(positions, centre, out=np.empty(positions.shape, np.float32))), centre


def is_near(point: NDArray[np.float64], size: float) -> bool:
    """Whether float32 resolves a millionth of `size` at `point`."""
    return max(map(abs, point.tolist())) <= 8 * size


def as_indices(value: ArrayLike, name: str, shape: tuple[int | None, ...], count: int, of: str = "vertices") -> Indices:
    """A read-only int32 copy in which every element is from 0 to `count` - 1."""
    array = numbers(value, name, shape)
    if array.size and not (array.min() >= 0 and array.max() < count):
        place = tuple(np.argwhere(~((array >= 0) & (array < count)))[0])
        raise ValueError(f"{name}[{place[0]}] holds the index {array[place]}, but there are {count} {of}")
    indices = np.array(array, np.int32, order="C")
    if array.dtype.kind == "f" and not np.array_equal(indices, array):
        raise ValueError(f"{name} must be whole numbers")
    return frozen(tracked(indices))


def _describe(shape: tuple[int | None, ...]) -> str:
    return str(shape).replace("None", "N")


def _refuse(array: np.ndarray, name: str) -> None:
    place = tuple(np.argwhere(~(np.abs(array, dtype=np.float64) <= FLOAT32_MAX))[0])
    raise ValueError(f"{name} must be finite and fit in float32, but {name}[{place[0]}] holds {array[place]}")
