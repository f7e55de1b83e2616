"""Kernels that find how triangles join, and the normals that follow. Each takes linear time.

Corner `3 * face + k` is a face's k-th corner, and also names the side that leaves it for the next corner.
"""

import numpy as np
from numpy import ndarray

from marey.kernels.compiler import inline, kernel

# On a side that many triangles share, each looks no further back than this for its partner.
_MOST_TRIES = 4


@kernel
def match_rows(rows: ndarray, latest: bool, table: ndarray, matches: ndarray) -> None:
    """For each int32 row, the first (or the `latest`) earlier row that equals it; itself if there is none.

    `table` is a hash table, longer than `rows` and filled with -1.
    """
    width = rows.shape[1]
    for row in range(len(rows)):
        code = 0
        for k in range(width):
            code = (code ^ (code >> 29) ^ rows[row, k]) * 0x5851F42D4C957F2D
        slot = (((code >> 32) & 0x7FFFFFFF) * len(table)) >> 31
        match = table[slot]
        while match >= 0:
            differs = 0
            for k in range(width):
                differs |= rows[row, k] ^ rows[match, k]
            if differs == 0:
                break
            slot = slot + 1 if slot + 1 < len(table) else 0
            match = table[slot]
        matches[row] = match if match >= 0 else row
        if latest or match < 0:
            table[slot] = row


@inline
def _root(parents: ndarray, corner: int) -> int:
    while parents[corner] != corner:
        parents[corner] = parents[parents[corner]]
        corner = parents[corner]
    return corner


@kernel
def group_corners(vertices: ndarray, earlier: ndarray, normals: ndarray, least_cosine: float, groups: ndarray) -> int:
    """Join the corners that meet across a gentle fold, number the groups from 0, and return how many there are.

    `vertices` is each corner's welded vertex, `earlier` the previous side between the same two vertices, and `normals`
    each face's normal. `groups` starts as 0, 1, 2... and serves as a union-find forest whose links point down.
    """
    for side in range(len(groups)):
        other = side
        for _ in range(_MOST_TRIES):
            if earlier[other] == other:
                break
            other = earlier[other]
            cosine = 0.0
            for k in range(3):
                cosine += normals[side // 3, k] * normals[other // 3, k]
            if vertices[side] != vertices[other] and cosine > least_cosine:
                for end in range(2):
                    a = _root(groups, side - side % 3 + (side + end) % 3)
                    b = _root(groups, other - other % 3 + (other + 1 - end) % 3)
                    groups[a] = groups[b] = a if a < b else b
    count = 0
    for corner in range(len(groups)):
        if groups[corner] == corner:
            groups[corner] = count
            count += 1
        else:
            groups[corner] = groups[groups[corner]]
    return count


@kernel
def sum_normals(positions: ndarray, faces: ndarray, groups: ndarray, scale: float, normals: ndarray) -> None:
    """Add each face's normal to the zeroed `normals` of its corners' `groups`, and bring those to unit length.

    A face weighs its area, so that a wide flat face stays flat beside a narrow fillet, times 1 - cos|cos| of the corner's
    angle. That rises with the angle, needs no arc cosine, and is the same for a right angle whether or not a diagonal
    cuts it. `scale` is one over the size of the mesh, and keeps areas within float32. A sum of nothing stays zero.
    """
    for face in range(len(faces)):
        a, b, c = np.uint32(faces[face, 0]), np.uint32(faces[face, 1]), np.uint32(faces[face, 2])
        ux, uy, uz = _between(positions, a, b, scale)
        vx, vy, vz = _between(positions, a, c, scale)
        x, y, z = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        uu, vv, uv = ux * ux + uy * uy + uz * uz, vx * vx + vy * vy + vz * vz, ux * vx + uy * vy + uz * vz
        ww = uu + vv - 2 * uv
        if uu * vv * ww > 0:
            inverse = 1 / (uu * vv * ww)
            _add(normals, groups[face, 0], uv, ww * inverse, x, y, z)
            _add(normals, groups[face, 1], uu - uv, vv * inverse, x, y, z)
            _add(normals, groups[face, 2], vv - uv, uu * inverse, x, y, z)
    for group in range(len(normals)):
        x, y, z = normals[group, 0] * 1.0, normals[group, 1] * 1.0, normals[group, 2] * 1.0
        inverse = (x * x + y * y + z * z + 1e-100) ** -0.5
        normals[group, 0], normals[group, 1], normals[group, 2] = x * inverse, y * inverse, z * inverse


@inline
def _between(positions: ndarray, a: np.uint32, b: np.uint32, scale: float) -> tuple[float, float, float]:
    x, y, z = positions[b, 0] - positions[a, 0], positions[b, 1] - positions[a, 1], positions[b, 2] - positions[a, 2]
    return x * scale, y * scale, z * scale


@inline
def _add(normals: ndarray, index: int, dot: float, inverse_squares: float, x: float, y: float, z: float) -> None:
    weight, group = 1 - dot * abs(dot) * inverse_squares, np.uint32(index)
    normals[group, 0] += weight * x
    normals[group, 1] += weight * y
    normals[group, 2] += weight * z
