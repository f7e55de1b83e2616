"""Bounding volume hierarchies with 16 boxes to a node: choosing their shape, and fitting their boxes.

A node's children are items. An item holds its kind in the lowest bits, and above `INDEX` the number of a node, a leaf
or an instance.
"""

from typing import NamedTuple

import numpy as np

from marey.jit.compiler import inline, kernel
from marey.jit.lanes import WIDTH, Floats, absolute, highest_lane, lane, lowest_lane, maximum, minimum, to_float, to_int
from marey.jit.memory import load, read, store, write
from marey.jit.structs import aligned

NODE, LEAF, INSTANCE, NOTHING = range(4)
KIND, LOCAL, INDEX = 7, 8, 4
"""The mask of an item's kind, the flag of one that lies in a mesh's own frame, and the shift of its number."""

BOXES = 6 * WIDTH
"""The floats of a node: its children's centres in x, y and z, and then their half sizes."""
SLACK = 1e-6
"""Boxes grow by this share of their coordinates, and the far ends of spans by this share of their distance. That
covers the rounding of both the box test and the triangle test, so no box turns away a ray that its triangle takes."""

_BINS = 16
_CENTRES = 6
"""An extent is a row of 16 floats: the lows, the negated highs, and from here the same two of its centre. The union of
extents is then one `minimum`."""
_HUGE = np.float32(3e38)


class Bvh(NamedTuple):
    """The shape of a tree. Node 0 is the root, and every node comes before its children."""

    children: np.ndarray
    """(nodes, 16) items."""
    members: np.ndarray
    """(leaves, leaf size): each leaf's primitives, in rising order. A short leaf repeats one."""
    depth: int


def build(lows: np.ndarray, highs: np.ndarray, leaf_size: int) -> Bvh:
    """A tree over some boxes (N, 3), by the binned surface area heuristic (Wald 2007). There must be at least one."""
    count = len(lows)
    extents, centres = aligned(count * WIDTH).reshape(count, WIDTH), lows / 2 + highs / 2
    np.concatenate([lows, -highs, centres, -centres], axis=1, out=extents[:, :12])
    extents[:, 12:] = 0
    # A node holds more than a leaf does, and one that has nodes below it is full.
    most = count // (leaf_size + 1) + count // (WIDTH - 1) + 2
    order, children = np.arange(count, dtype=np.int32), np.empty((most, WIDTH), np.int32)
    spans, leaves = np.empty((most, 3), np.int32), np.empty((count, 2), np.int32)
    spans[0] = 0, count, 1
    scratch = aligned((3 * _BINS + 1) * WIDTH), np.empty(3 * _BINS, np.int32), np.empty(_BINS + WIDTH, np.float32)
    nodes, filled = _grow(extents, order, leaf_size, *scratch, np.empty(2 * WIDTH, np.int32), spans, leaves, children)
    starts, ends = leaves[:filled, :1], leaves[:filled, 1:]
    members = np.sort(order[np.minimum(starts + np.arange(leaf_size, dtype=np.int32), ends - 1)], axis=1)
    return Bvh(children[:nodes].copy(), members, int(spans[nodes - 1, 2]))


def fit(tree: Bvh, leaves: np.ndarray, items: np.ndarray, root: int, boxes: np.ndarray, children: np.ndarray) -> float:
    """Write a tree into `boxes` and `children` from the item `root` on, given its leaves' items and bounds (N, 6).

    Returns about how many boxes a ray that meets the tree passes through.
    """
    bounds = np.concatenate([np.empty((len(tree.children), 6), np.float32), leaves], dtype=np.float32)
    return _fit(tree.children, bounds, items.astype(np.int32), root, boxes.reshape(-1), children.reshape(-1))


@kernel
def _grow(
    extents: np.ndarray,
    order: np.ndarray,
    leaf_size: int,
    bins: np.ndarray,
    counts: np.ndarray,
    areas: np.ndarray,
    parts: np.ndarray,
    spans: np.ndarray,
    leaves: np.ndarray,
    children: np.ndarray,
) -> tuple[int, int]:
    """Make a node of each span of primitives, by splitting its widest part until there are sixteen."""
    node, nodes, filled = 0, 1, 0
    while node < nodes:
        first, last = read(spans, 3 * node), read(spans, 3 * node + 1)
        write(parts, 0, first)
        write(parts, 1, last)
        used, widest = 1, 0 if last - first > leaf_size else -1
        while widest >= 0 and used < WIDTH:
            start, end = read(parts, 2 * widest), read(parts, 2 * widest + 1)
            middle, before, after = _split(extents, order, start, end, leaf_size, bins, counts, areas)
            write(parts, 2 * widest + 1, middle)
            write(parts, 2 * used, middle)
            write(parts, 2 * used + 1, end)
            write(areas, _BINS + widest, before)
            write(areas, _BINS + used, after)
            used, widest, most = used + 1, -1, -1.0
            for part in range(used):
                if read(parts, 2 * part + 1) - read(parts, 2 * part) > leaf_size and read(areas, _BINS + part) > most:
                    widest, most = part, read(areas, _BINS + part)

        store(children, node * WIDTH, to_int(NOTHING))
        for part in range(used):
            start, end = read(parts, 2 * part), read(parts, 2 * part + 1)
            if end - start > leaf_size:
                write(children, node * WIDTH + part, nodes << INDEX | NODE)
                write(spans, 3 * nodes, start)
                write(spans, 3 * nodes + 1, end)
                write(spans, 3 * nodes + 2, read(spans, 3 * node + 2) + 1)
                nodes += 1
            else:
                write(children, node * WIDTH + part, filled << INDEX | LEAF)
                write(leaves, 2 * filled, start)
                write(leaves, 2 * filled + 1, end)
                filled += 1
        node += 1
    return nodes, filled


@inline
def _split(
    extents: np.ndarray,
    order: np.ndarray,
    start: int,
    end: int,
    leaf_size: int,
    bins: np.ndarray,
    counts: np.ndarray,
    areas: np.ndarray,
) -> tuple[int, float, float]:
    """Sort a span into the two parts that are cheapest to search. Give where they meet, and the area of each."""
    whole = to_float(_HUGE)
    for place in range(start, end):
        whole = minimum(whole, load(extents, place * WIDTH))
    for number in range(3 * _BINS):
        store(bins, number * WIDTH, _HUGE)
        write(counts, number, 0)
    x, y, z = _ruler(whole, 0), _ruler(whole, 1), _ruler(whole, 2)
    for place in range(start, end):
        _file(extents, place, _bin_of(extents, place, x), bins, counts)
        _file(extents, place, _bin_of(extents, place, y), bins, counts)
        _file(extents, place, _bin_of(extents, place, z), bins, counts)

    least, cut, first_area, second_area = np.inf, -1, _area(whole), _area(whole)
    for axis in range(3):
        union, count = to_float(_HUGE), 0
        for number in range(_BINS - 1, 0, -1):
            union = minimum(union, load(bins, (axis * _BINS + number) * WIDTH))
            write(areas, number, _area(union))
        union = to_float(_HUGE)
        for number in range(_BINS - 1):
            union = minimum(union, load(bins, (axis * _BINS + number) * WIDTH))
            count += read(counts, axis * _BINS + number)
            before, after, rest = _area(union), read(areas, number + 1), end - start - count
            cost = before * np.ceil(count / leaf_size) + after * np.ceil(rest / leaf_size)
            if (cost < least) & (count > 0) & (rest > 0):
                least, cut, first_area, second_area = cost, axis * _BINS + number, before, after
    if cut < 0:  # All the centres coincide.
        return (start + end) >> 1, first_area, second_area

    middle, ruler = start, _ruler(whole, cut // _BINS)
    for place in range(start, end):
        goes_first = _bin_of(extents, place, ruler) <= cut
        extent, primitive = load(extents, place * WIDTH), read(order, place)
        store(extents, place * WIDTH, load(extents, middle * WIDTH))
        store(extents, middle * WIDTH, extent)
        write(order, place, read(order, middle))
        write(order, middle, primitive)
        middle += goes_first
    return middle, first_area, second_area


@inline
def _ruler(whole: Floats, axis: int) -> tuple[int, float, float]:
    """An axis, where its bins start, and how many there are to a unit."""
    low, high = np.float64(lane(whole, _CENTRES + axis)), np.float64(-lane(whole, _CENTRES + 3 + axis))
    return axis, low, (_BINS - 0.001) / (high - low + 1e-300)


@inline
def _bin_of(extents: np.ndarray, place: int, ruler: tuple[int, float, float]) -> int:
    axis, low, scale = ruler
    return axis * _BINS + int((read(extents, place * WIDTH + _CENTRES + axis) - low) * scale)


@inline
def _file(extents: np.ndarray, place: int, number: int, bins: np.ndarray, counts: np.ndarray) -> None:
    store(bins, number * WIDTH, minimum(load(bins, number * WIDTH), load(extents, place * WIDTH)))
    write(counts, number, read(counts, number) + 1)


@inline
def _area(extent: Floats) -> float:
    x, y, z = lane(extent, 0) + lane(extent, 3), lane(extent, 1) + lane(extent, 4), lane(extent, 2) + lane(extent, 5)
    return minimum(x * y + y * z + z * x, _HUGE)


@kernel
def _fit(
    shape: np.ndarray, bounds: np.ndarray, items: np.ndarray, root: int, boxes: np.ndarray, children: np.ndarray
) -> float:
    """`bounds` has a row for each node, which is filled in here, and then one for each leaf."""
    nodes, spread = len(shape), 0.0
    for node in range(nodes - 1, -1, -1):
        at = (root >> INDEX) + node
        for child in range(WIDTH):
            item = read(shape, node * WIDTH + child)
            kind, row = item & KIND, item >> INDEX
            if kind == LEAF:
                item, row = read(items, row), nodes + row
            elif kind == NODE:
                item += root
            write(children, at * WIDTH + child, item)
            for side in range(6):
                empty = _HUGE if side < 3 else -_HUGE
                write(
                    boxes, at * BOXES + side * WIDTH + child, empty if kind == NOTHING else read(bounds, 6 * row + side)
                )

        reach = to_float(0)
        for side in range(6):
            reach = maximum(reach, absolute(load(boxes, at * BOXES + side * WIDTH)))
        size = 0.0
        for axis in range(3):
            lows, highs = at * BOXES + axis * WIDTH, at * BOXES + (3 + axis) * WIDTH
            low, high = load(boxes, lows), load(boxes, highs)
            write(bounds, 6 * node + axis, lowest_lane(low))
            write(bounds, 6 * node + 3 + axis, highest_lane(high))
            store(boxes, lows, low * 0.5 + high * 0.5)
            store(boxes, highs, (high - low) * 0.5 + reach * SLACK)  # Minus infinity for an empty child.
            size += highest_lane(high) - lowest_lane(low)
        spread += size * size
    return spread / (size * size + 1e-300)
