"""Triangle set-up in float64, for the few triangles that float32 would get wrong.

A corner that is a kilometre away is rounded by a tenth of a millimetre. That is nothing where the corner is, but it
moves the whole triangle, which may pass within a few centimetres of the eye.
"""

from marey.backends.raster.geometry.projection import barycentric_planes, nearness_plane, screen_from_model
from marey.backends.raster.layout import EDGES, NEARNESS_PLANE, PACKET, TURN, WEIGHT_PLANES, Tile
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, absolute, maximum, to_double, to_single, where
from marey.jit.memory import load_many, store
from marey.jit.stages import Stage
from marey.jit.vectors import Vector, cross, dot, scaled


@Stage
def set_up_precisely(tile: Tile, number: int, packet: int) -> None:
    """Fill `tile.precise` for a packet of draw `number`."""
    if tile.precise_packet == number << 32 | packet:
        return
    tile.precise_packet = number << 32 | packet
    view, draw = tile.view_, tile.scene.draws[number]
    pack = tile.scene.packs[draw.geometry]
    matrix = screen_from_model(view, 16 * draw.node, pack.origin)
    a = _projected(tile, matrix, load_many(pack.corners, packet * PACKET, 3))
    b = _projected(tile, matrix, load_many(pack.corners, packet * PACKET + 3 * WIDTH, 3))
    c = _projected(tile, matrix, load_many(pack.corners, packet * PACKET + 6 * WIDTH, 3))
    p, q, r = (a[0], a[1], a[3]), (b[0], b[1], b[3]), (c[0], c[1], c[3])
    _put(tile, EDGES, _edge(p, q))
    _put(tile, EDGES + 3 * WIDTH, _edge(q, r))
    _put(tile, EDGES + 6 * WIDTH, _edge(r, p))
    (whole, second, third), turn = barycentric_planes(p, q, r)
    store(tile.precise, TURN, to_single(where(turn > 0, to_double(1), where(turn < 0, to_double(-1), 0))))
    _put(tile, WEIGHT_PLANES, whole)
    _put(tile, WEIGHT_PLANES + 3 * WIDTH, second)
    _put(tile, WEIGHT_PLANES + 6 * WIDTH, third)
    _put(tile, NEARNESS_PLANE, nearness_plane(view, a[0:3], b[0:3], c[0:3]) if view.orthographic else whole)


@inline
def _put(tile: Tile, at: int, plane: Vector) -> None:
    store(tile.precise, at, (to_single(plane[0]), to_single(plane[1]), to_single(plane[2])))


@inline
def _projected(tile: Tile, matrix: Vector, corner: Vector) -> Vector:
    """x w and y w from the tile's origin, the depth, and w."""
    point = to_double(corner[0]), to_double(corner[1]), to_double(corner[2])
    x, y = dot(matrix[0], point) + matrix[0][3], dot(matrix[1], point) + matrix[1][3]
    depth = dot(matrix[2], point) + matrix[2][3]
    w = where(tile.view_.orthographic != 0, 1, depth)
    return x - w * tile.origin_x, y - w * tile.origin_y, depth, w


@inline
def _edge(p: Vector, q: Vector) -> Vector:
    """The line through two corners, with 1 as the greater of a and b. Swapping them gives precisely its negative."""
    line = cross(p, q)
    return scaled(line, 1 / maximum(maximum(absolute(line[0]), absolute(line[1])), 1e-200))
