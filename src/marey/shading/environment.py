"""Distant surroundings as an octahedral map: the radiance from a direction, and directions chosen by their light.

A direction is scaled onto the octahedron |x| + |y| + |z| = 1, whose lower half is folded out into the corners of the
square from -1 to 1 (Engelhardt and Dachsbacher 2008, "Octahedron environment maps"). That takes no trigonometry, and a
unit of the square's area spans the solid angle (|x| + |y| + |z|)^3 around the unit vector (x, y, z).
"""

from weakref import WeakKeyDictionary

import numpy as np

from marey.drawlist.lighting import Environment
from marey.drawlist.octahedral import radiance_map, shrunk, solid_angles
from marey.jit.compiler import inline
from marey.jit.lanes import Floats, Ints, absolute, floor, minimum, to_float, to_int, where
from marey.jit.memory import gather, gather_rows
from marey.jit.structs import Struct, array, integer, repeated
from marey.jit.vectors import Vector, normalised, product, saturate, scaled, times
from marey.scene.panorama import Panorama
from marey.shading.textures import blend_quads

CELL_BITS = 8
CELLS = 1 << CELL_BITS
"""Directions are chosen from a grid of so many cells each way."""
_LOTS_FOR_EACH = 6
"""On average. Each cell has at least one, so that no direction is left out."""

_lotteries: WeakKeyDictionary[Panorama, tuple[np.ndarray, np.ndarray]] = WeakKeyDictionary()


class EnvironmentMap(Struct):
    """An `Environment`, for kernels."""

    texels = array(np.float32)
    """As `framed` leaves them."""
    side = integer()
    even = integer()
    """Whether it is one colour, which is not worth sampling."""
    radiance = repeated(3)
    map_from_world, world_from_map = repeated(9), repeated(9)
    lots = array(np.int32)
    """Cells along a Z curve, each as many times as its light deserves."""
    densities = array(np.float32)
    """For each cell, the chance of a unit of the square's area."""


def environment_map(environment: Environment, *, sampled: bool = False) -> EnvironmentMap:
    """Only one that is `sampled` serves `sample_environment` and `environment_pdf`."""
    panorama = environment.panorama
    texels = radiance_map(panorama)
    data = EnvironmentMap(texels=texels, side=len(texels) - 2, even=panorama.is_even, radiance=environment.radiance)
    data.map_from_world, data.world_from_map = environment.panorama_from_world.ravel(), environment.world_from_panorama
    if sampled:
        data.lots, data.densities = _lotteries.get(panorama) or _lotteries.setdefault(panorama, _lottery(texels))
    return data


@inline
def radiance_from(environment: EnvironmentMap, direction: Vector) -> Vector:
    """The light that is seen by looking along a direction in the world, of any length."""
    u, v = square_from(times(environment.map_from_world, direction))
    texel = bilinear(environment.texels, 4 * (environment.side + 2), to_float(0), to_float(environment.side), u, v)
    return product(texel[0:3], environment.radiance)


@inline
def sample_environment(environment: EnvironmentMap, u: Floats, v: Floats, w: Floats) -> tuple[Vector, Floats]:
    """A unit vector in the world, and its density for each steradian. `u` picks a cell; `v` and `w`, a place in it."""
    count = environment.lots.size
    cell = gather(environment.lots, to_int(minimum(saturate(u) * count, count - 1)))
    x, y = (to_float(cell & CELLS - 1) + v) * (2 / CELLS) - 1, (to_float(cell >> CELL_BITS) + w) * (2 / CELLS) - 1
    z = 1 - absolute(x) - absolute(y)
    direction = normalised((*_folded(x, y, z), z))
    return times(environment.world_from_map, direction), _per_steradian(environment, cell, direction)


@inline
def environment_pdf(environment: EnvironmentMap, direction: Vector) -> Floats:
    """The density with which `sample_environment` gives a unit vector."""
    direction = times(environment.map_from_world, direction)
    u, v = square_from(direction)
    cell = to_int(minimum(v * CELLS, CELLS - 1)) << CELL_BITS | to_int(minimum(u * CELLS, CELLS - 1))
    return _per_steradian(environment, cell, direction)


@inline
def square_from(direction: Vector) -> tuple[Floats, Floats]:
    """A direction's place in the map, from 0 to 1 each way, even for NaN."""
    x, y, z = scaled(direction, 1 / _taxicab(direction))
    x, y = _folded(x, y, z)
    return saturate(0.5 * x + 0.5), saturate(0.5 * y + 0.5)


@inline
def bilinear(texels: np.ndarray, stride: int, top: Floats, side: Floats, u: Floats, v: Floats) -> Vector:
    """The four channels of the `framed` map that starts at the row `top`."""
    x, y = u * side + 0.5, v * side + 0.5
    column, row = floor(x), floor(y)
    at = to_int(top + row) * stride + 4 * to_int(column)
    return blend_quads(gather_rows(texels, at, 8), gather_rows(texels, at + stride, 8), x - column, y - row)


@inline
def _folded(x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats]:
    """Outward for a point on the octahedron, and back for one on the square: it is its own inverse."""
    outer_x, outer_y = where(x < 0, absolute(y) - 1, 1 - absolute(y)), where(y < 0, absolute(x) - 1, 1 - absolute(x))
    return where(z < 0, outer_x, x), where(z < 0, outer_y, y)


@inline
def _taxicab(direction: Vector) -> Floats:
    return absolute(direction[0]) + absolute(direction[1]) + absolute(direction[2])


@inline
def _per_steradian(environment: EnvironmentMap, cell: Ints, direction: Vector) -> Floats:
    length = _taxicab(direction)
    return gather(environment.densities, cell) / (length * length * length)


def _lottery(texels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`EnvironmentMap.lots` and `densities`."""
    # Filtering spreads an eighth of a texel's light into each neighbour.
    light = texels[..., :3].sum(axis=-1, keepdims=True)
    light = 0.75 * light[1:-1] + 0.125 * (light[:-2] + light[2:])
    light = 0.75 * light[:, 1:-1] + 0.125 * (light[:, :-2] + light[:, 2:])
    weights = (shrunk(light, CELLS)[..., 0] * solid_angles(CELLS)).ravel() + 1e-30
    counts = np.maximum(np.rint(_LOTS_FOR_EACH * weights / weights.mean()), 1).astype(np.intp)

    # Along the curve, numbers that are near one another choose directions that are, so strata survive.
    bits = [(np.arange(CELLS * CELLS) >> 2 * bit) for bit in range(CELL_BITS)]
    curve = sum((pair & 1 | (pair & 2) << CELL_BITS - 1) << bit for bit, pair in enumerate(bits))
    return np.repeat(curve, counts[curve]).astype(np.int32), (counts / (4 * counts.mean())).astype(np.float32)
