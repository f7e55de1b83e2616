"""Half-lines, and where they meet a plane."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from marey.maths.arrays import Floats, as_direction, as_floats, as_points, as_vector, brief, frozen, require_finite
from marey.maths.components import evaluate, split, unit

# A ray within this many radians of a plane is parallel to it: any hit would be made of rounding errors.
_GRAZING = 1e-12


class Ray:
    """A half-line from `origin` along the unit vector `direction`, or a batch of them, `(..., 3)` or `(..., 2)`.

    >>> Ray((0, 0, 2), (1, 0, -1)).intersect_plane((0, 0, 0), (0, 0, 1))
    array([2., 0., 0.])
    """

    __slots__ = ("_direction", "_origin")

    def __init__(self, origin: ArrayLike, direction: ArrayLike) -> None:
        size = 2 if as_floats(origin, "origin").shape[-1:] == (2,) else 3
        origins, directions = as_points(origin, "origin", size), as_points(direction, "direction", size)
        origins, directions = np.broadcast_arrays(origins, directions)
        if origins.ndim == 1:  # In a batch, NaN stands for a pixel that has no ray.
            require_finite(origins, "origin")
            require_finite(directions, "direction")
        self._origin = frozen(origins.copy())
        self._direction = frozen(evaluate(lambda vector: unit(vector, "direction"), split(directions), packed=True))

    @property
    def origin(self) -> Floats:
        return self._origin

    @property
    def direction(self) -> Floats:
        return self._direction

    def at(self, distance: ArrayLike) -> Floats:
        """The point `distance` along the ray."""
        return self._origin + as_floats(distance, "distance")[..., None] * self._direction

    def intersect_plane(self, point: ArrayLike, normal: ArrayLike) -> Floats | None:
        """Where the ray meets the plane (in 2D, the line) through `point`, from either side.

        None if it runs parallel to the plane or points away. A batch gives an array, with NaN for the rays that miss.
        """
        size = self._origin.shape[-1]
        normal = as_direction(normal, "normal", size)
        gap, closing = (as_vector(point, "point", size) - self._origin) @ normal, self._direction @ normal
        hits = (np.abs(closing) > _GRAZING) & (gap * closing >= 0)
        if hits.ndim == 0 and not hits:
            return None
        return self.at(gap / np.where(hits, closing, np.nan))

    def __repr__(self) -> str:
        if self._origin.ndim > 1:
            return f"<Ray batch of shape {self._origin.shape[:-1]}>"
        return f"Ray({brief(self._origin)}, {brief(self._direction)})"
