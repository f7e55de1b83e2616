"""Morphing and linear blend skinning, sixteen vertices at a time."""

from numpy import ndarray

from marey.jit.compiler import kernel
from marey.jit.lanes import WIDTH, iota, maximum, minimum, sqrt, to_float
from marey.jit.memory import gather_rows, load, read, store
from marey.jit.triples import load_triples, store_triples


@kernel
def morph(rest: ndarray, offsets: ndarray, weights: ndarray, to_unit: bool, morphed: ndarray) -> None:
    """Add the weighted `offsets` (T, V, 3) to the vectors `rest` (V, 3), and bring them `to_unit` length if asked."""
    for vertex in range(0, len(rest), WIDTH):
        x, y, z = load_triples(rest, vertex)
        for target in range(len(offsets)):
            weight = read(weights, target)
            if weight != 0:
                dx, dy, dz = load_triples(offsets, target * len(rest) + vertex)
                x, y, z = x + weight * dx, y + weight * dy, z + weight * dz
        if to_unit:
            inverse = 1 / sqrt(maximum(x * x + y * y + z * z, 1e-36))
            x, y, z = x * inverse, y * inverse, z * inverse
        store_triples(morphed, vertex, x, y, z)


@kernel
def skin(
    positions: ndarray,
    normals: ndarray,
    indices: ndarray,
    weights: ndarray,
    matrices: ndarray,
    blends: ndarray,
    posed_positions: ndarray,
    posed_normals: ndarray,
) -> None:
    """Move each vertex by the blend of `matrices` (J, 4, 4) that its row of `indices` and `weights` (V, K) names.

    `normals` may be empty. `blends` is room for sixteen matrices.
    """
    count, influences = indices.shape
    for first in range(0, count, WIDTH):
        # A 4x4 matrix is just one set of lanes.
        for vertex in range(first, minimum(first + WIDTH, count)):
            blend = to_float(0)
            for at in range(vertex * influences, (vertex + 1) * influences):
                blend += read(weights, at) * load(matrices, 16 * read(indices, at))
            store(blends, 16 * (vertex - first), blend)
        a, b, c, tx, d, e, f, ty, g, h, i, tz = gather_rows(blends, 16 * iota(), 12)
        x, y, z = load_triples(positions, first)
        store_triples(
            posed_positions, first, a * x + b * y + c * z + tx, d * x + e * y + f * z + ty, g * x + h * y + i * z + tz
        )
        if len(normals):
            # Normals follow the cofactors, which keeps them square to a surface that is stretched or sheared.
            x, y, z = load_triples(normals, first)
            u = (e * i - f * h) * x + (f * g - d * i) * y + (d * h - e * g) * z
            v = (c * h - b * i) * x + (a * i - c * g) * y + (b * g - a * h) * z
            w = (b * f - c * e) * x + (c * d - a * f) * y + (a * e - b * d) * z
            inverse = 1 / sqrt(maximum(u * u + v * v + w * w, 1e-36))
            store_triples(posed_normals, first, u * inverse, v * inverse, w * inverse)
