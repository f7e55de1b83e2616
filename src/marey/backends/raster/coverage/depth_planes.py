"""A triangle's nearness over the blocks of a patch.

Large triangles and the underlay round it in this one way, so of two that coincide, the first wins throughout.
"""

from typing import NamedTuple

import numpy as np

from marey.backends.raster.layout import BLOCK
from marey.jit.compiler import inline
from marey.jit.lanes import Floats, Ints, fma, iota, maximum, minimum, to_float
from marey.jit.memory import read_lane


class DepthPlane(NamedTuple):
    """For one sample of each pixel. No point of the triangle is farther or nearer than its corners."""

    slope_x: float
    slope_y: float
    constant: float
    farthest: float
    nearest: float
    within: Floats
    """What each pixel of a block has more than the first."""


@inline
def depth_plane(planes: np.ndarray, lane: int, dx: float, dy: float) -> DepthPlane:
    """From one lane of the `DEPTH_PLANE` at the start of `planes`, for the samples at an offset."""
    slope_x, slope_y, constant, farthest, nearest = read_lane(planes, lane, 5)
    within = fma(to_float(iota() & 3) + dx, slope_x, (to_float(iota() >> 2) + dy) * slope_y)
    return DepthPlane(slope_x, slope_y, constant, farthest, nearest, within)


@inline
def origins_of(plane: DepthPlane, columns: Ints, rows: Ints) -> Floats:
    """The nearness at the centre of the first pixel of some blocks."""
    return fma(to_float(rows * BLOCK), plane.slope_y, fma(to_float(columns * BLOCK), plane.slope_x, plane.constant))


@inline
def over_block(plane: DepthPlane, origin: float) -> Floats:
    """The nearness at each sample of a block, from what `origins_of` gives for it."""
    return minimum(maximum(plane.within + origin, plane.farthest), plane.nearest)
