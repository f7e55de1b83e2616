"""A subtree as arrays in depth-first order, which follow edits of the tree without another walk."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from marey.maths.arrays import Floats
from marey.scene.graph.gathering import world_products
from marey.scene.graph.node import Node, tree_nodes
from marey.scene.graph.store import tick

HIDDEN, HELPER = 1, 2
"""A node's flags, which it also has from any node between it and the subject."""

_IDENTITY, _ROW, _PARENT = range(3)
_OWN = 2
"""Above this many bits are the flags that a node has of itself."""
_BUCKET = 128
_Buckets = dict[int, dict[int, Node]]
_FEW = 256
"""Up to this many nodes are sooner searched for than looked up in a new index."""


class Update(NamedTuple):
    tree: FlatTree
    touched: list[int]
    """The places in `tree` of the nodes that were edited, have arrived, or have other flags."""
    left: list[Node]
    """The nodes that are no longer where they were. Those that moved within the subject are also in `touched`."""
    renumbered: np.ndarray | None
    """The new place for each old one, or -1. None if all stay."""


class _Splice(NamedTuple):
    """The places from `start` to `stop` give way to the subtrees of `arrivals`, which are children of `parent`."""

    start: int
    stop: int
    parent: int = -1
    arrivals: Sequence[Node] = ()


class FlatTree:
    """A subject's ancestors from the root down, and then its `walk()`, hidden nodes too. It never changes.

    A node's index in `nodes` is its place, and its descendants have the places from there to `end_of` it.
    """

    def __init__(self, subject: Node) -> None:
        lineage = [*subject.ancestors()][::-1]
        self.top = len(lineage)
        """The subject's place."""
        self.nodes = nodes = [*lineage, *subject.walk()]
        self.root, self._store, self._made = nodes[0], tree_nodes([subject])[0].store, tick()
        self._columns = _columns_of(nodes, 0, -1)
        self._by_row = _filed({}, [], self._columns[_ROW].tolist(), nodes)
        self.flags = np.zeros(len(nodes), np.int8)
        self._inherit_flags(self.top, len(nodes))
        self._multiply = world_products(self._columns[_ROW], self.parents)

    def __len__(self) -> int:
        return len(self.flags)

    @cached_property
    def nodes(self) -> list[Node]:
        return self.nodes_at(slice(None))

    @property
    def parents(self) -> np.ndarray:
        """The place of each node's parent, or -1 for the root."""
        return self._columns[_PARENT]

    def world_matrices(self) -> Floats:
        """A new array (N, 4, 4) of the nodes' present world matrices. The tree must be up to date."""
        return self._multiply(self._store.matrices)

    def nodes_at(self, places: list[int] | slice) -> list[Node]:
        return [self._by_row[row // _BUCKET][row] for row in self._columns[_ROW][places].tolist()]

    def places_of(self, nodes: Collection[Node]) -> list[int]:
        """The places of those of `nodes` that are here."""
        if len(nodes) > _FEW or "_index" in vars(self):
            return [self._index[node] for node in nodes if node in self._index]
        return [place for node in nodes for place in (self._columns[_IDENTITY] == id(node)).nonzero()[0].tolist()]

    def end_of(self, place: int) -> int:
        """The first place after a node's descendants. The search widens, so that it costs as much as they are many."""
        start, width = place + 1, 64
        while len(parents := self.parents[start : start + width]):
            if (outside := parents < place).any():
                return start + int(outside.argmax())
            start, width = start + width, 16 * width
        return len(self)

    def is_uprooted(self) -> bool:
        """Whether the subject or an ancestor has changed its parent or its store, which no `update` can follow."""
        return self._store.revision > self._made and bool(self._have_moved(slice(self.top + 1)).any())

    def update(self, edited: Collection[Node]) -> Update:
        """Follow some edits. `edited` has all here that changed parent, gained a child, or changed their own flags."""
        places = sorted(self.places_of(edited))
        has_moved, old_flags = self._have_moved(places).tolist(), self.flags[places].tolist()
        stayed, reflagged, splices, done = [], [], [], 0
        for place, node, moved, flags in zip(places, self.nodes_at(places), has_moved, old_flags, strict=True):
            if place < done:
                continue
            if moved:
                splices.append(_Splice(place, done := self.end_of(place)))
                continue
            stayed.append(place)
            if flags >> _OWN != _own_flags(node):
                reflagged.append(place)
            if arrivals := self._arrivals_under(node):
                splices.append(_Splice(end := self.end_of(place), end, place, arrivals))

        tree, renumbered = self, None
        if splices:
            # Where several subtrees end together, the innermost gains its children first.
            splices.sort(key=lambda splice: (splice.start, splice.stop, -splice.parent))
            tree, renumbered, arrived = self._spliced(splices)
            stayed, reflagged = renumbered[stayed].tolist(), sorted(renumbered[reflagged].tolist() + arrived)
        elif reflagged:
            tree = object.__new__(FlatTree)
            vars(tree).update(vars(self), flags=self.flags.copy())
        touched, done = set(stayed), 0
        for place in reflagged:
            if place >= done:
                tree._inherit_flags(place, done := tree.end_of(place))
                touched.update(range(place, done))
        left = [node for start, stop, *_ in splices for node in self.nodes_at(slice(start, stop))]
        return Update(tree, sorted(touched), left, renumbered)

    @cached_property
    def _index(self) -> dict[Node, int]:
        return {node: place for place, node in enumerate(self.nodes)}

    def _have_moved(self, places: list[int] | slice) -> np.ndarray:
        return self._store.displaced[self._columns[_ROW][places]] > self._made

    def _arrivals_under(self, parent: Node) -> list[Node]:
        """The children that a node has gained. They are always its last."""
        if not (children := tree_nodes([parent])[0].children):
            return []
        new = takewhile(lambda child: self._store.displaced[child.row] > self._made, reversed(children))
        return [children[child] for child in new][::-1]

    def _spliced(self, splices: list[_Splice]) -> tuple[FlatTree, np.ndarray, list[int]]:
        """The new tree, the new place of each old one, and the places of the arrivals, whose flags are unset."""
        size, first = len(self), splices[0].start
        renumbered = np.arange(size)
        columns, flags = [self._columns[:, :first]], [self.flags[:first]]
        left_rows, arrivals, arrived = list[int](), list[Node](), list[int]()
        count = first
        for (start, stop, parent, tops), following in zip(splices, [*splices[1:], _Splice(size, size)], strict=True):
            left_rows += self._columns[_ROW, start:stop].tolist()
            if tops:
                arrivals += (walk := [node for top in tops for node in top.walk()])
                columns.append(_columns_of(walk, count, renumbered[parent]))
                flags.append(np.zeros(len(walk), np.int8))
                arrived += range(count, count := count + len(walk))
            kept = slice(stop, following.start)
            renumbered[start:stop] = -1
            renumbered[kept] += count - stop
            count += kept.stop - stop
            columns.append(self._columns[:, kept].copy())
            columns[-1][_PARENT] = renumbered.take(columns[-1][_PARENT])
            flags.append(self.flags[kept])

        tree = object.__new__(FlatTree)
        tree.top, tree.root, tree._store, tree._made = self.top, self.root, self._store, tick()
        tree._columns, tree.flags = np.concatenate(columns, axis=1), np.concatenate(flags)
        tree._by_row = _filed(self._by_row, left_rows, tree._columns[_ROW][arrived].tolist(), arrivals)
        tree._multiply = world_products(tree._columns[_ROW], tree.parents)
        return tree, renumbered, arrived

    def _inherit_flags(self, start: int, stop: int) -> None:
        """Work out the flags of one subtree."""
        parents = self.parents[start:stop].tolist()
        flags = {parents[0]: int(self.flags[parents[0]]) if start > self.top else 0}
        for place, node, parent in zip(range(start, stop), self.nodes_at(slice(start, stop)), parents, strict=True):
            own = _own_flags(node)
            flags[place] = own << _OWN | own | flags[parent] & (HIDDEN | HELPER)
        self.flags[start:stop] = list(flags.values())[1:]


def _filed(buckets: _Buckets, left_rows: list[int], rows: list[int], nodes: list[Node]) -> _Buckets:
    """Nodes by their rows in the store, after some have left and others come. Only the buckets that change are new."""
    buckets = buckets | {key: dict(buckets.get(key, ())) for key in {row // _BUCKET for row in left_rows + rows}}
    for row in left_rows:
        del buckets[row // _BUCKET][row]
    for row, node in zip(rows, nodes, strict=True):
        buckets[row // _BUCKET][row] = node
    return buckets


def _own_flags(node: Node) -> int:
    return (0 if node.visible else HIDDEN) | (HELPER if node.helper else 0)


def _columns_of(nodes: list[Node], first: int, outer_parent: int) -> np.ndarray:
    """(3, N) for nodes whose places count from `first`. Those whose parent is not among them get `outer_parent`."""
    members = tree_nodes(nodes)
    places: dict[object, int] = {member: place for place, member in enumerate(members, first)}
    parents = [places.get(member.parent, outer_parent) for member in members]
    return np.array([list(map(id, nodes)), [member.row for member in members], parents], np.int64)
