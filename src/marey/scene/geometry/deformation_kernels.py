"""Morphing and linear blend skinning, sixteen vertices at a time."""

from numpy import float32, ndarray

from marey.jit.compiler import inline, kernel
from marey.jit.lanes import WIDTH, iota, maximum, minimum, sqrt, to_float
from marey.jit.memory import gather_rows, load, read, store, write
from marey.jit.triples import load_triples, store_triples


@inline
def _target(weights: ndarray, target: int, size: int) -> tuple[int, float32]:
    """Where a morph target starts, and its weight. One without weight, or past the last, starts at 0."""
    weight = read(weights, target) if target < len(weights) else float32(0)
    return target * size if weight != 0 else 0, weight


@kernel
def morph(rest: ndarray, offsets: ndarray, weights: ndarray, to_unit: bool, morphed: ndarray) -> None:
    """Add the weighted `offsets` (T, V, 3) to the vectors `rest` (V, 3), and bring them `to_unit` length if asked."""
    size = 3 * len(rest)
    whole = size - size % WIDTH
    for at in range(size):
        write(morphed, at, read(rest, at))
    # Memory limits this, and is read fastest in a few long runs: benchmarks/people.py has SMPL's 207 targets.
    for first in range(0, len(offsets), 4):
        (a, wa), (b, wb) = _target(weights, first, size), _target(weights, first + 1, size)
        (c, wc), (d, wd) = _target(weights, first + 2, size), _target(weights, first + 3, size)
        if wa == 0 and wb == 0 and wc == 0 and wd == 0:
            continue
        for at in range(0, whole, WIDTH):
            half = load(morphed, at) + wa * load(offsets, a + at) + wb * load(offsets, b + at)
            store(morphed, at, half + wc * load(offsets, c + at) + wd * load(offsets, d + at))
        for at in range(whole, size):
            part = read(morphed, at) + wa * read(offsets, a + at) + wb * read(offsets, b + at)
            write(morphed, at, part + wc * read(offsets, c + at) + wd * read(offsets, d + at))
    for vertex in range(0, len(rest) * to_unit, WIDTH):
        x, y, z = load_triples(morphed, vertex)
        inverse = 1 / sqrt(maximum(x * x + y * y + z * z, 1e-36))
        store_triples(morphed, vertex, x * inverse, y * inverse, z * inverse)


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
