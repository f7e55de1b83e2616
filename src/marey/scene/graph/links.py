"""Joining and parting nodes, while each tree keeps all its rows in a store of its own.

When two trees join, or one parts, it is the smaller side whose rows move. A node therefore moves O(log n) times while a
tree of n nodes is built or taken apart, in whatever order.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from marey.scene.graph.store import Store

if TYPE_CHECKING:
    from marey.scene.graph.node import Node

_HANDFUL = 64
"""So few rows are moved, or left spare, without a thought for whether it could be fewer."""


def check_parenting(parent: Node, children: Iterable[Node]) -> None:
    """Raise `ValueError` if one of `children` is `parent` or stands above it."""
    suspects = set()
    for child in children:
        if child is parent:
            raise ValueError(f"cannot parent {child._label} to itself: that would make a cycle")
        if child._children and child._store is parent._store:
            suspects.add(child)
    for above in parent.ancestors() if suspects else ():
        if above in suspects:
            raise ValueError(
                f"cannot parent {above._label} to {parent._label}: {parent._label} is its descendant, "
                f"which would make a cycle; detach {parent._label} first"
            )


def relink(child: Node, parent: Node | None) -> None:
    """Put `child` last under `parent`, or make it a root. Its local pose stays."""
    former = child._parent
    if parent is former:
        return
    if former is not None:
        del former._children[child]
        former._child_tuple = child._parent = None
        store = child._store
        store.revise(child._row)
        if parent is None or parent._store is not store:
            _give_own_store(_smaller_tree(child, former))
            if len(store.free) > 3 * len(store) + _HANDFUL:  # Hand back the memory of a tree that has shrunk.
                _give_own_store(list(_tree_of(child if child._store is store else former)))
    if parent is not None:
        if parent._store is not child._store:
            smaller, larger = (child, parent) if len(child._store) <= len(parent._store) else (parent, child)
            _move_tree(smaller, larger._store)
        parent._children[child] = None
        parent._child_tuple = None
        child._parent = parent
        child._store.revise(child._row)
    child._moved(child._store.flags[child._row])


def _move_tree(member: Node, store: Store) -> None:
    source = member._store
    source.revise(slice(None))
    for node in _tree_of(member) if len(source) > 1 else (member,):
        _settle(node, store, store.take_over(source, node._row))


def _give_own_store(tree: list[Node]) -> None:
    source = tree[0]._store
    rows = [node._row for node in tree]
    store = Store.holding(*source.copy_rows(rows))
    source.free.extend(reversed(rows))
    source.revise(rows)
    for row, node in enumerate(tree):
        _settle(node, store, row)


def _settle(node: Node, store: Store, row: int) -> None:
    # A check by the old store's clock must not count again if the node comes back before that clock has moved.
    node._store, node._row, node._checked = store, row, 0


def _smaller_tree(first: Node, second: Node) -> list[Node]:
    """List the smaller of two nodes' trees, give or take a handful, in time that does not depend on the larger."""
    first_rest, second_rest = _tree_of(first), _tree_of(second)
    firsts: list[Node] = []
    seconds: list[Node] = []
    while True:
        for listed, rest in (firsts, first_rest), (seconds, second_rest):
            before = len(listed)
            listed += islice(rest, _HANDFUL)
            if len(listed) < before + _HANDFUL:
                return listed


def _tree_of(member: Node) -> Iterator[Node]:
    """Yield every node that is connected to `member`, with constant work for each."""
    came_from: Node | None = None
    above: Node | None = member
    while above is not None:
        yield above
        pending = [iter(above._children)]
        while pending:
            node = next(pending[-1], None)
            if node is None:
                pending.pop()
            elif node is not came_from:
                yield node
                if node._children:
                    pending.append(iter(node._children))
        came_from, above = above, above._parent
