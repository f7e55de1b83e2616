"""The compiled pass that gives the world matrices of a large tree."""

import numpy as np

from marey.jit.compiler import inline, kernel
from marey.maths.arrays import Floats


@kernel
def multiply_down(local: Floats, rows: np.ndarray, parents: np.ndarray, places: np.ndarray, world: Floats) -> None:
    """For each row, parent and place in turn, world[place] = world[parent] @ local[row]. A root's parent is -1."""
    for step in range(len(rows)):
        # Unsigned, these are not tested for counting from the end.
        row, parent, place = np.uint64(rows[step]), np.uint64(parents[step]), np.uint64(places[step])
        if parents[step] < 0:
            for i in range(3):
                for j in range(4):
                    world[place, i, j] = local[row, i, j]
        else:
            # Everything is read before a row is written, or the compiler would read it again in case arrays overlap.
            x, y, z = _row(local, row, 0), _row(local, row, 1), _row(local, row, 2)
            for i in range(3):
                a, b, c, d = _row(world, parent, i)
                world[place, i, 0] = a * x[0] + b * y[0] + c * z[0]
                world[place, i, 1] = a * x[1] + b * y[1] + c * z[1]
                world[place, i, 2] = a * x[2] + b * y[2] + c * z[2]
                world[place, i, 3] = a * x[3] + b * y[3] + c * z[3] + d
        world[place, 3, 0] = world[place, 3, 1] = world[place, 3, 2] = 0.0
        world[place, 3, 3] = 1.0


@inline
def _row(matrices: Floats, index: np.uint64, i: int) -> tuple[float, float, float, float]:
    return matrices[index, i, 0], matrices[index, i, 1], matrices[index, i, 2], matrices[index, i, 3]
