"""Points that are fixed to a surface, as a pose and a camera place them."""

from numpy import ndarray

from marey.jit.compiler import kernel


@kernel
def place(
    chosen: ndarray,
    draws: ndarray,
    corners: ndarray,
    weights: ndarray,
    positions: ndarray,
    matrices: ndarray,
    points: ndarray,
) -> None:
    """Fill the `chosen` rows of `points`: blend each one's `corners` by its weights, and apply its draw's matrix."""
    for index in range(len(chosen)):
        row = chosen[index]
        x = y = z = total = 0.0
        for corner in range(corners.shape[1]):
            vertex, weight = corners[index, corner], weights[row, corner]
            x += weight * positions[vertex, 0]
            y += weight * positions[vertex, 1]
            z += weight * positions[vertex, 2]
            total += weight
        draw, share = draws[row], 1 / total  # The weights are float32, and must add up to 1 in float64.
        for axis in range(3):
            turned = matrices[draw, axis, 0] * x + matrices[draw, axis, 1] * y + matrices[draw, axis, 2] * z
            points[row, axis] = turned * share + matrices[draw, axis, 3]
