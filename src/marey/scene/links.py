"""Joining and parting nodes, while each tree keeps all its rows in a store of its own.

When two trees join, or one parts, it is the smaller side whose rows move. A node therefore moves O(log n) times while a
tree of n nodes is built or taken apart, in whatever order.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from marey.scene.store import Store

if TYPE_CHECKING:
    from marey.scene.node import Node


def check_parenting(parent: Node, children: Iterable[Node]) -> None:
    """Raise `ValueError` if one of `children` is `parent` or stands above it."""
    suspects = set()
    for child in children:
        if child is parent:
            raise ValueError(f"cannot parent {child._label} to itself: that would make a cycle")
        if child._children and child._store is parent._store:
            suspects.add(child)
    above = parent._parent if suspects else None
    while above is not None:
        if above in suspects:
            raise ValueError(
                f"cannot parent {above._label} to {parent._label}: {parent._label} is its descendant, "
                f"which would make a cycle; detach {parent._label} first"
            )
        above = above._parent


def relink(child: Node, parent: Node | None) -> None:
    """Put `child` last under `parent`, or make it a root. Its local pose stays."""
    former = child._parent
    if parent is former:
        return
    if former is not None:
        del former._children[child]
        former._child_tuple = child._parent = None
        child._store.revise()
        if parent is None or parent._store is not child._store:
            _give_own_store(_smaller_tree(child, former))
    if parent is not None:
        if parent._store is not child._store:
            smaller, larger = (child, parent) if len(child._store) <= len(parent._store) else (parent, child)
            _move_tree(smaller, larger._store)
        parent._children[child] = None
        parent._child_tuple = None
        child._parent = parent
        child._store.revise()
    child._moved(child._store.flags[child._row])


def _move_tree(member: Node, store: Store) -> None:
    source = member._store
    source.revise()
    for node in _tree_of(member) if len(source) > 1 else (member,):
        node._store, node._row = store, store.take_over(source, node._row)


def _give_own_store(tree: list[Node]) -> None:
    source = tree[0]._store
    rows = [node._row for node in tree]
    store = Store.holding(*source.copy_rows(rows))
    source.free.extend(reversed(rows))
    for row, node in enumerate(tree):
        node._store, node._row = store, row


def _smaller_tree(first: Node, second: Node) -> list[Node]:
    """List the smaller of two nodes' trees, in time that does not depend on the larger."""
    firsts, seconds, rest = [], [], _tree_of(second)
    for node in _tree_of(first):
        firsts.append(node)
        if (other := next(rest, None)) is None:
            return seconds
        seconds.append(other)
    return firsts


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
