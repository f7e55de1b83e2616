"""Vectors held component by component, so that one formula serves one value and a batch.

A component is a Python float, for which arithmetic takes tens of nanoseconds, or an array with the batch's shape.
`x, y, z = vector` unpacks either.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from marey.maths.arrays import Floats, as_floats, as_points, require_finite

Component: TypeAlias = Any
Components: TypeAlias = Sequence[Component]

# A formula's temporaries for this many values stay in the processor's cache.
_BLOCK = 8192

_ON_FLOATS = SimpleNamespace(
    sin=math.sin,
    cos=math.cos,
    sqrt=math.sqrt,
    arctan2=math.atan2,
    copysign=math.copysign,
    maximum=max,
    where=lambda condition, if_true, if_false: if_true if condition else if_false,
    any=bool,
)


def functions_for(component: Component) -> Any:
    """NumPy for an array, or stand-ins for a few of its functions that are much quicker on one float."""
    return np if isinstance(component, np.ndarray) else _ON_FLOATS


def split(vectors: Floats) -> Components:
    """The components of `(n,)` or `(..., n)`. Those of a batch are views."""
    return vectors.tolist() if vectors.ndim == 1 else [vectors[..., index] for index in range(vectors.shape[-1])]


def split_finite(value: ArrayLike, name: str, size: int = 3) -> Components:
    """The components of a caller's finite vector or vectors."""
    vectors = as_points(value, name, size)
    require_finite(vectors, name)
    return split(vectors)


def as_component(value: ArrayLike, name: str) -> Component:
    """A caller's finite number or array of numbers."""
    if type(value) is float and math.isfinite(value):
        return value
    array = as_floats(value, name)
    require_finite(array, name)
    return array if array.ndim else float(array)


def evaluate(formula: Callable[..., Components], *vectors: Components, packed: bool = False) -> Any:
    """`formula(*vectors)`, broadcast over the batches: components, or with `packed` one `(..., n)` array.

    All the components of one vector have the same shape.
    """
    for vector in vectors:
        if type(vector[0]) is not float:
            return _evaluate_in_blocks(formula, vectors, packed)
    return np.array(formula(*vectors)) if packed else formula(*vectors)


def _evaluate_in_blocks(formula: Callable[..., Components], vectors: Sequence[Components], packed: bool) -> Any:
    shapes = [np.shape(vector[0]) for vector in vectors]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(f"cannot pair up batches of shapes {' and '.join(map(str, shapes))}") from None
    count = math.prod(shape)
    flat = [
        [(part if own == shape else np.broadcast_to(part, shape)).reshape(-1) for part in vector] if own else vector
        for vector, own in zip(vectors, shapes, strict=True)
    ]
    rows = None
    for start in range(0, max(count, 1), _BLOCK):
        block = slice(start, start + _BLOCK)
        parts = formula(*([p[block] for p in v] if own else v for v, own in zip(flat, shapes, strict=True)))
        if rows is None:
            rows = np.empty((count, len(parts))).T if packed else np.empty((len(parts), count))
        for row, part in zip(rows, parts, strict=True):
            row[block] = part
    assert rows is not None
    return rows.T.reshape(*shape, len(rows)) if packed else tuple(rows.reshape(len(rows), *shape))


def dot(a: Components, b: Components) -> Component:
    total = a[0] * b[0]
    for index in range(1, len(a)):
        total += a[index] * b[index]
    return total


def cross(a: Components, b: Components) -> Components:
    (ax, ay, az), (bx, by, bz) = a, b
    return ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx


def length(vector: Components) -> Component:
    if type(vector[0]) is float:
        return math.hypot(*vector)
    return np.sqrt(dot(vector, vector))


def unit(vector: Components, name: str = "a vector") -> Components:
    size = length(vector) if type(vector[0]) is float else _exact_length(vector)
    if functions_for(size).any(size == 0):
        raise ValueError(f"{name} has zero length, so it has no direction")
    return [part / size for part in vector]


def choose(condition: Component, if_true: Components, if_false: Components) -> Components:
    """One of two vectors, for each value of a batch."""
    if isinstance(condition, np.ndarray):
        return [np.where(condition, a, b) for a, b in zip(if_true, if_false, strict=True)]
    return if_true if condition else if_false


def _exact_length(vector: Components) -> Component:
    """`length`, even where the squares are too small or too large for a float."""
    with np.errstate(over="ignore"):
        size = length(vector)
    return reduce(np.hypot, vector) if np.any((size < 1e-150) | (size > 1e150)) else size
