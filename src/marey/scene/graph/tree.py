"""The data structure under the scene graph: links between nodes, and the cache of world matrices that hangs on them.

An edit marks the node's own row and advances the tree's clock. It visits no other node. A read climbs to the nearest
ancestor that was checked at the present clock, then comes down again, and multiplies only where a row is marked or the
parent's matrix is no longer the one that was used last time.

Editing a node that no child has read through since the clock last moved need not move it. That keeps a pass from the
root downward, reading and writing as it goes, linear in the size of the tree.

Any number of threads may read at once. Each works out the same values, and stores a value before the mark that vouches
for it.

Each tree keeps all its rows in a store of its own. When two trees join, or one parts, it is the smaller side whose rows
move. A node therefore moves O(log n) times while a tree of n nodes is built or taken apart, in whatever order.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from marey.maths.arrays import Floats
from marey.scene.graph.store import MOVED, Store, tick

_HANDFUL = 64
"""So few rows are moved, or left spare, without a thought for whether it could be fewer."""
_NEVER = object()


class TreeNode:
    """A place in a tree, which some object owns.

    It holds the owners of its parent and its children, but not its own. So a lone owner is in no reference cycle.
    """

    __slots__ = (
        "checked",
        "child_owners",
        "children",
        "parent",
        "parent_owner",
        "parent_world",
        "read_through",
        "row",
        "store",
        "world",
    )

    def __init__(self, store: Store, row: int) -> None:
        self.store, self.row = store, row
        self.parent: TreeNode | None = None
        self.parent_owner: Any = None
        self.children: dict[TreeNode, Any] = {}
        """Each with its owner, in the order in which they came."""
        self.child_owners: tuple[Any, ...] | None = None
        """A cache of the values of `children`."""
        self.world: Any = None
        self.parent_world: Any = _NEVER
        self.checked = self.read_through = 0

    def attach(self, owner: Any, parent: TreeNode, parent_owner: Any) -> None:
        """Go last under `parent`, which must not be below this node. The local pose stays."""
        if self.parent is not None:
            self.detach(keep_store=parent.store is self.store)
        if parent.store is not self.store:
            smaller, larger = (self, parent) if len(self.store) <= len(parent.store) else (parent, self)
            _move_tree(smaller, larger.store)
        self.link(owner, parent, parent_owner)
        self.store.revise(self.row)
        self.moved(self.store.flags[self.row])

    def detach(self, *, keep_store: bool = False) -> None:
        """Become a root. The local pose stays."""
        former, store = self.parent, self.store
        assert former is not None
        del former.children[self]
        former.child_owners = self.parent = self.parent_owner = None
        store.revise(self.row)
        if not keep_store:
            _give_own_store(_smaller_tree(self, former))
            if len(store.free) > 3 * len(store) + _HANDFUL:  # Hand back the memory of a tree that has shrunk.
                _give_own_store(list(_tree_of(self if self.store is store else former)))
        self.moved(self.store.flags[self.row])

    def link(self, owner: Any, parent: TreeNode, parent_owner: Any) -> None:
        """Set the links alone, between a root and a node of the same store."""
        parent.children[self], parent.child_owners = owner, None
        self.parent, self.parent_owner = parent, parent_owner

    def moved(self, flags: int) -> None:
        """Note an edit of the local pose, after which the row has these flags."""
        store = self.store
        store.flags[self.row] = flags
        self.checked = 0
        if self.read_through == store.clock:
            store.clock = tick()

    def world_matrix(self) -> Floats:
        """The cached world matrix: the same array for as long as the pose stands still. Never write to it."""
        store = self.store
        clock = store.clock
        if self.checked == clock:
            return self.world
        unchecked: list[TreeNode] = [self]
        above = self.parent
        while above is not None and above.checked != clock:
            unchecked.append(above)
            above.read_through = clock
            above = above.parent
        world = None
        if above is not None:
            world, above.read_through = above.world, clock
        matrices, flags = store.matrices, store.flags
        for node in reversed(unchecked):
            row = node.row
            if (moved := flags[row] & MOVED) or node.parent_world is not world:
                node.world = matrices[row].copy() if world is None else world.dot(matrices[row])
                node.parent_world = world
                if moved:
                    flags[row] &= ~MOVED
            world = node.world
            node.checked = clock
        return self.world


def _move_tree(member: TreeNode, store: Store) -> None:
    source = member.store
    source.revise(slice(None))
    for node in _tree_of(member) if len(source) > 1 else (member,):
        _settle(node, store, store.take_over(source, node.row))


def _give_own_store(tree: list[TreeNode]) -> None:
    source = tree[0].store
    rows = [node.row for node in tree]
    store = Store.holding(*source.copy_rows(rows))
    source.free.extend(reversed(rows))
    source.revise(rows)
    for row, node in enumerate(tree):
        _settle(node, store, row)


def _settle(node: TreeNode, store: Store, row: int) -> None:
    # A check by the old store's clock must not count again if the node comes back before that clock has moved.
    node.store, node.row, node.checked = store, row, 0


def _smaller_tree(first: TreeNode, second: TreeNode) -> list[TreeNode]:
    """List the smaller of two nodes' trees, give or take a handful, in time that does not depend on the larger."""
    first_rest, second_rest = _tree_of(first), _tree_of(second)
    firsts: list[TreeNode] = []
    seconds: list[TreeNode] = []
    while True:
        for listed, rest in (firsts, first_rest), (seconds, second_rest):
            before = len(listed)
            listed += islice(rest, _HANDFUL)
            if len(listed) < before + _HANDFUL:
                return listed


def _tree_of(member: TreeNode) -> Iterator[TreeNode]:
    """Yield every node that is connected to `member`, with constant work for each."""
    came_from: TreeNode | None = None
    above: TreeNode | None = member
    while above is not None:
        yield above
        pending = [iter(above.children)]
        while pending:
            node = next(pending[-1], None)
            if node is None:
                pending.pop()
            elif node is not came_from:
                yield node
                if node.children:
                    pending.append(iter(node.children))
        came_from, above = above, above.parent
