"""Kernels that find how triangles join, and the normals that follow. Each takes linear time.

Corner `3 * face + k` is a face's k-th corner, and also names the side that leaves it for the next corner.
"""

from numpy import ndarray

from marey.jit.compiler import inline, kernel
from marey.jit.lanes import WIDTH, absolute, iota, maximum, minimum, sqrt, where
from marey.jit.memory import gather_rows, read, write
from marey.jit.triples import add_triples, gather_triples, load_triples, store_triples

SPREAD = 1024
"""A side is filed under its higher vertex plus less than this: near its neighbours, yet apart from a fan's spokes."""
_MOST_TRIES = 64
"""No side looks at more waiting ones than this, however many triangles share an edge."""


@kernel
def weld(positions: ndarray, scale: float, table: ndarray, places: ndarray) -> int:
    """Number the vertices so that those which round to one point when scaled share a number, and return the count.

    `table` is a hash table, longer than `places` and filled with -1.
    """
    count = 0
    for vertex in range(len(places)):
        code = _cell(positions, vertex, scale)
        slot = ((code >> 33 & 0x7FFFFFFF) * len(table)) >> 31
        while read(table, slot) >= 0 and _cell(positions, read(table, slot), scale) != code:
            slot = slot + 1 if slot + 1 < len(table) else 0
        if read(table, slot) < 0:
            write(table, slot, vertex)
            write(places, vertex, count)
            count += 1
        else:
            write(places, vertex, read(places, read(table, slot)))
    return count


@inline
def _cell(positions: ndarray, vertex: int, scale: float) -> int:
    """A 64-bit hash of the scaled and rounded position."""
    code = 0
    for at in range(3 * vertex, 3 * vertex + 3):
        code = (code ^ (code >> 29) ^ int(read(positions, at) * scale + (2.0**40 + 0.5))) * 0x5851F42D4C957F2D
    return code


@kernel
def pair_sides(
    positions: ndarray, faces: ndarray, places: ndarray, least_cosine: float, waiting: ndarray, partners: ndarray
) -> None:
    """Give each side its partner: one that runs the other way between the same `places`, across a gentle fold.

    A side that has none gets a negative number, and a side of a face that welding collapsed gets itself.
    `waiting`, filled with -1, heads the lists of sides that have no partner yet. A link there is -2 - side.
    """
    for side in range(len(partners)):
        a, b = read(places, read(faces, side)), read(places, read(faces, _next(side)))
        c = read(places, read(faces, _next(_next(side))))
        if (a == b) | (b == c) | (c == a):
            write(partners, side, side)
            continue
        bucket = maximum(a, b) + (minimum(a, b) * 37 & (SPREAD - 1))
        holder, slot, tries = waiting, bucket, _MOST_TRIES
        other = -2 - read(waiting, bucket)
        while (other >= 0) & (tries > 0):
            joins = (read(places, read(faces, other)) == b) & (read(places, read(faces, _next(other))) == a)
            if joins and _fold_cosine(positions, faces, side, _next(other)) > least_cosine:
                break
            holder, slot, tries = partners, other, tries - 1
            other = -2 - read(partners, other)
        if (other >= 0) & (tries > 0):
            write(holder, slot, read(partners, other))
            write(partners, other, side)
            write(partners, side, other)
        else:
            write(partners, side, read(waiting, bucket))
            write(waiting, bucket, -2 - side)


@inline
def _next(corner: int) -> int:
    return where(corner % 3 == 2, corner - 2, corner + 1)


@inline
def _fold_cosine(positions: ndarray, faces: ndarray, side: int, beyond: int) -> float:
    """The cosine between the normals of two faces. `beyond` is the second's corner at the start of `side`."""
    start, end = 3 * read(faces, side), 3 * read(faces, _next(side))
    left, right = 3 * read(faces, _next(_next(side))), 3 * read(faces, _next(beyond))
    ee = ep = eq = pp = pq = qq = 0.0
    for k in range(3):
        origin = 1.0 * read(positions, start + k)
        e = read(positions, end + k) - origin
        p, q = read(positions, left + k) - origin, read(positions, right + k) - origin
        ee, ep, eq, pp, pq, qq = ee + e * e, ep + e * p, eq + e * q, pp + p * p, pq + p * q, qq + q * q
    # (e x p) . (q x e) and the two lengths, by Lagrange's identity. A face with no area gives 0 / 0, so -1.
    return maximum((ep * eq - ee * pq) / (sqrt(ee * pp - ep * ep) * sqrt(ee * qq - eq * eq)), -1.0)


@kernel
def group_corners(partners: ndarray, groups: ndarray) -> int:
    """Give one number to each fan of corners that paired sides join, and return the count. `groups` starts as -1."""
    count = 0
    for first in range(len(groups)):
        if read(groups, first) < 0:
            for backward in range(2):
                corner = first
                while True:
                    write(groups, corner, count)
                    side = _next(_next(corner)) if backward else corner
                    other = read(partners, side)
                    if (other < 0) | (other == side):
                        break
                    corner = other if backward else _next(other)
                    if read(groups, corner) >= 0:
                        break
            count += 1
    return count


@kernel
def sum_normals(
    positions: ndarray, faces: ndarray, groups: ndarray, scale: float, sums: ndarray, normals: ndarray
) -> None:
    """Add each face's normal to the `sums` of its corners' `groups`, and write those to `normals` at unit length.

    `sums` is zeroed, with rows of four, in whole lanes. `normals` may lie at its start. A sum of nothing stays zero.
    `scale` keeps areas within float32.

    A face weighs its area, so that a wide flat face stays flat beside a narrow fillet, times 1 - cos|cos| of the
    corner's angle. That rises with the angle, needs no arc cosine, and is the same for a right angle whether or not a
    diagonal cuts it.
    """
    for face in range(0, len(faces), WIDTH):
        a, b, c = load_triples(faces, face)
        ax, ay, az = gather_triples(positions, 3 * a)
        bx, by, bz = gather_triples(positions, 3 * b)
        cx, cy, cz = gather_triples(positions, 3 * c)
        ux, uy, uz = (bx - ax) * scale, (by - ay) * scale, (bz - az) * scale
        vx, vy, vz = (cx - ax) * scale, (cy - ay) * scale, (cz - az) * scale
        x, y, z = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        uu, vv, uv = ux * ux + uy * uy + uz * uz, vx * vx + vy * vy + vz * vz, ux * vx + uy * vy + uz * vz
        ww = uu + vv - 2 * uv
        a, b, c = load_triples(groups, face)
        for _ in range(3):
            dot = (uu + vv - ww) * 0.5
            weight = minimum(maximum(1 - dot * absolute(dot) / (uu * vv), 0), 2)
            add_triples(sums, 4 * a, weight * x, weight * y, weight * z)
            a, b, c, uu, vv, ww = b, c, a, ww, uu, vv
    for group in range(0, len(normals), WIDTH):
        x, y, z, _spare = gather_rows(sums, 4 * (iota() + group), 4)
        inverse = 1 / sqrt(x * x + y * y + z * z)
        real = inverse < 1e30
        store_triples(
            normals, group, where(real, x * inverse, 0), where(real, y * inverse, 0), where(real, z * inverse, 0)
        )
