"""The byte-by-byte parts of meshopt's streams.

A stream's data stops at `end`, before a tail of at least 16 bytes. Each kernel compares its place with `end` often
enough that it never reads past the tail, and returns where it stopped: `end`, if the stream is sound.
"""

import numpy as np
from numpy.typing import NDArray

from marey.jit.compiler import kernel


@kernel
def unpack_deltas(stream: NDArray[np.uint8], end: int, version: int, count: int, deltas: NDArray[np.uint8]) -> int:
    """Fill the zeroed `deltas` (count + 15, stride) from an attribute stream, whose tail is at least 24 bytes."""
    stride = deltas.shape[1]
    block = min(8192 // stride & ~15, 256)
    at = 1
    for first in range(0, count, block):
        rows = min(count - first, block)
        controls = at
        at += version * stride // 4
        for column in range(stride):
            if at > end:
                return -1
            control = stream[controls + (column >> 2)] >> 2 * (column & 3) & 3 if version else 0
            if control == 2:  # All zero.
                continue
            if control == 3:  # Stored as they are.
                if at + rows > end:
                    return -1
                for row in range(rows):
                    deltas[first + row, column] = stream[at + row]
                at += rows
                continue
            # The bits of a delta under each of a group's four headers, as hexadecimal digits from the right.
            widths = 0x8421 if control else 0x4210 if version else 0x8420
            headers = at
            at += (rows + 63) >> 6
            for group in range((rows + 15) >> 4):
                if at > end:
                    return -1
                bits = widths >> 4 * (stream[headers + (group >> 2)] >> 2 * (group & 3) & 3) & 15
                if bits == 0:
                    continue
                packed, mask = at, (1 << bits) - 1
                sentinel = mask if bits < 8 else -1
                flip = 8 - bits if bits > 1 else 0  # Single bits fill a byte from the bottom, the others from the top.
                at += 2 * bits
                for row in range(16):
                    delta = stream[packed + (row * bits >> 3)] >> (row * bits & 7 ^ flip) & mask
                    if delta == sentinel:
                        delta = stream[at]
                        at += 1
                    deltas[first + 16 * group + row, column] = delta
    return at


@kernel
def unpack_triangles(
    stream: NDArray[np.uint8], end: int, recent: NDArray[np.int64], indices: NDArray[np.uint32]
) -> int:
    """Fill `indices` from a triangle stream. `recent` (48,) is room for a ring of 16 edges and one of 16 vertices."""
    at = 1 + len(indices) // 3
    fresh = last = edges = vertices = 0
    for triangle in range(len(indices) // 3):
        if at > end:
            return -1
        code = int(stream[1 + triangle])
        shares_edge = code < 0xF0
        # `sources` has a hexadecimal digit a corner: 0 is a fresh vertex, 15 a written one, the rest recent ones.
        if shares_edge:
            edge = 2 * (edges - 1 - (code >> 4) & 15)
            b, c = recent[edge], recent[edge + 1]
            sources = code & 15
        else:
            b = c = 0
            if code < 0xFE:
                sources = int(stream[end + (code & 15)])
            else:
                sources = int(stream[at])
                at += 1
                if sources == 0:
                    fresh = 0
                sources |= 0xF00 * (code & 1)
        a = 0
        newest = vertices - 1 if shares_edge else vertices
        for corner in range(2 if shares_edge else 0, 3):
            source = sources >> 8 - 4 * corner & 15
            if source == 0:
                vertex = fresh
                fresh += 1
            elif source == 15:
                number = 0
                for shift in range(0, 35, 7):
                    at += 1
                    number |= (stream[at - 1] & 0x7F) << shift
                    if stream[at - 1] < 0x80:
                        break
                last += number >> 1 & 0x7FFFFFFF ^ -(number & 1)
                vertex = last
            elif shares_edge and source >= 13:
                last += 2 * source - 27
                vertex = last
            else:
                a, b, c = b, c, recent[32 + (newest - source & 15)]
                continue
            recent[32 + (vertices & 15)] = vertex
            vertices += 1
            a, b, c = b, c, vertex
        indices[3 * triangle], indices[3 * triangle + 1], indices[3 * triangle + 2] = a, b, c
        if not shares_edge:
            recent[2 * (edges & 15)], recent[2 * (edges & 15) + 1] = b, a
            edges += 1
        recent[2 * (edges & 15)], recent[2 * (edges & 15) + 1] = c, b
        recent[2 * (edges + 1 & 15)], recent[2 * (edges + 1 & 15) + 1] = a, c
        edges += 2
    return at
