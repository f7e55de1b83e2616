"""What the kernels that follow rays read and write."""

import numpy as np

from marey.jit.lanes import WIDTH
from marey.jit.structs import Struct, aligned, array, integer, struct, structs
from marey.shading.maps import MapSet

PLACEMENT = 28
"""The floats of an instance: `INVERSE`, `POSITION`, `REMAINDER`, its flags, `MATRIX`, `REACH` and two spares."""
INVERSE, POSITION, REMAINDER, FLAGS, MATRIX, REACH = 0, 9, 12, 15, 16, 25
"""The 3x3 matrices go row by row. The remainder is what float32 leaves out of the position. The reach is the
greatest coordinate that the instance has, which sets the size of its rounding errors."""

BATCH = 512
"""The most rays that are traced at once."""
QUEUE = BATCH + WIDTH
"""The room for each kind of step."""
RAY = 12
"""A ray's row: its origin, its direction, `LIMIT`, a note, what float32 leaves out of the origin, and a second note."""
LIMIT, NOTE, SECOND_NOTE = 6, 7, 11
"""The limit is how far it may go, in lengths of its direction: 0 leaves it out. The notes are for a filter."""
MISSED = -1
NO_HIT = np.float32(3e38)
"""The distance of a triangle that a ray does not meet."""


class Varyings(Struct):
    """What varies across a geometry, apart from its normals."""

    indices = array(np.int32)
    values = array(np.float32)
    """For each vertex, fours: each UV set with two spares, then any colour, then any tangent."""
    stride = integer()
    color_at, tangent_at = integer(), integer()
    """Places in a vertex's row, or -1."""


class WorldData(Struct):
    """A `World`. An instance is a draw that rays can meet."""

    boxes, children = array(np.float32), array(np.int32)
    corners, members, triangles = array(np.float32), array(np.int32), array(np.float32)
    placements = array(np.float32)
    roots, flags = array(np.int32), array(np.int32)
    """Each instance's first item, and its draw's flags."""
    map_numbers, geometry_numbers = array(np.int32), array(np.int32)
    """Each instance's place in `maps`, or -1, and in `varyings`."""
    maps, varyings = structs(MapSet), structs(Varyings)
    filter = integer()
    """A stage that says which hits count on surfaces that have one of the flags `filtered`."""
    filtered = integer()
    opacities = array(np.float32)
    """For the filter: a row for each instance."""


class Tracer(Struct):
    """One thread's batch of rays. Fill `rays`, and call `traversal.trace`."""

    world = struct(WorldData)
    rays = array(np.float32)
    distances = array(np.float32)
    """How far each ray went."""
    instances, triangles = array(np.int32), array(np.int32)
    """What each ray met: an instance or `MISSED`, and a row of the world's triangles."""

    frames = array(np.float32)
    """Each ray as the tests want it: in the world's frame, and in that of the instance that it is `within`."""
    within = array(np.int32)
    stack_keys, stack_items = array(np.int32), array(np.int32)
    """A node on a ray's stack has a spot: its height times `BATCH`, plus the ray. A key stands for a child to visit."""
    queued_spots, queued_items, moves = array(np.int32), array(np.int32), array(np.int32)
    spill = array(np.float32)
    mode = integer()
    tints = array(np.float32)
    """For a filter: rows of four, with the share of red, green and blue that is left to each ray."""

    def __init__(self, world: WorldData) -> None:
        super().__init__(world=world, rays=zeros(BATCH * RAY), distances=zeros(BATCH), spill=zeros(WIDTH * WIDTH))
        self.frames = zeros(2 * BATCH * WIDTH)
        self.queued_spots, self.queued_items = zeros(5 * QUEUE, np.int32), zeros(5 * QUEUE, np.int32)
        for name in "instances", "triangles", "within", "moves":
            setattr(self, name, zeros(BATCH, np.int32))
        self.tints = zeros(4 * BATCH)

    def allow_for(self, depth: int) -> None:
        """Make room for a way down through so many nodes."""
        self.reserve(stack_keys=(depth + 1) * BATCH * WIDTH, stack_items=(depth + 1) * BATCH)


def zeros(size: int, dtype: type = np.float32) -> np.ndarray:
    """On cache lines of their own."""
    values = aligned(size, dtype)
    values.fill(0)
    return values
