"""The compiled pass behind `NodeGroup.world_matrices` for large trees."""

import numpy as np

from marey.kernels.compiler import kernel
from marey.maths.arrays import Floats


@kernel
def multiply_down(local: Floats, steps: np.ndarray, world: Floats) -> None:
    """For each step (row, parent, place), set world[place] = world[parent] @ local[row]. A root's parent is -1."""
    for step in range(steps.shape[0]):
        row, parent, place = steps[step, 0], steps[step, 1], steps[step, 2]
        for i in range(4):
            for j in range(4):
                entry = local[row, i, j]
                if parent >= 0 and i < 3:
                    entry = 0.0
                    for k in range(4):
                        entry += world[parent, i, k] * local[row, k, j]
                world[place, i, j] = entry
