"""A node's place in its tree, and the cache of world matrices that hangs on it.

An edit marks the node's own row and advances the tree's clock. It visits no other node. A read climbs to the nearest
ancestor that was checked at the present clock, then comes down again, and multiplies only where a row is marked or the
parent's matrix is no longer the one that was used last time.

Editing a node that no child has read through since the clock last moved need not move it. That keeps a pass from the
root downward, reading and writing as it goes, linear in the size of the tree.

Any number of threads may read at once. Each works out the same values, and stores a value before the mark that vouches
for it.
"""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase
from os import PathLike
from typing import TYPE_CHECKING, Any, Self, cast

from marey.maths.arrays import Floats
from marey.scene.graph import copying, links, search
from marey.scene.graph.store import MOVED, Store, tick

if TYPE_CHECKING:
    from marey.scene.graph.node import Node


class Hierarchy:
    """The half of `Node` that is about the tree. Every instance is a `Node`."""

    __slots__ = (
        "__dict__",
        "__weakref__",
        "_checked",
        "_child_tuple",
        "_children",
        "_parent",
        "_parent_world",
        "_read_through",
        "_row",
        "_store",
        "_world",
        "name",
    )
    _visible = True
    _helper = False

    def _begin(self, name: str | None, store: Store, row: int) -> None:
        self.name = name
        self._store, self._row = store, row
        self._parent: Node | None = None
        self._children: dict[Node, None] = {}
        self._child_tuple: tuple[Node, ...] | None = None
        self._world: Any = None
        self._parent_world: Any = _NEVER
        self._checked = self._read_through = 0

    @property
    def parent(self) -> Node | None:
        """The node above this one. Change it with `set_parent`, `add` or `remove`."""
        return self._parent

    @property
    def children(self) -> tuple[Node, ...]:
        """The nodes right below this one, in the order in which they were added."""
        if self._child_tuple is None:
            self._child_tuple = tuple(self._children)
        return self._child_tuple

    @property
    def root(self) -> Node:
        """The top of this node's tree."""
        return [cast("Node", self), *self.ancestors()][-1]

    @property
    def revision(self) -> int:
        """A number, never repeated, that changes with the structure of this node's tree, but not with its poses."""
        return self._store.revision

    @property
    def visible(self) -> bool:
        """False hides this node and everything below it."""
        return self._visible

    @visible.setter
    def visible(self, visible: bool) -> None:
        if bool(visible) != self._visible:
            self._visible = bool(visible)
            self._restructured()

    @property
    def helper(self) -> bool:
        """True shows this node and everything below it in colour only: never in depth, ids, picks or bounds."""
        return self._helper

    @helper.setter
    def helper(self, helper: bool) -> None:
        if bool(helper) != self._helper:
            self._helper = bool(helper)
            self._restructured()

    def add(self, *children: Node) -> None:
        """Put nodes under this one, taking them from any other parent. They keep their local poses."""
        parent = cast("Node", self)
        require_nodes(children, "add")
        links.check_parenting(parent, children)
        for child in children:
            links.relink(child, parent)

    def remove(self, *children: Node) -> None:
        """Make children of this node the roots of their own trees. They keep their local poses."""
        require_nodes(children, "remove")
        for child in children:
            if child._parent is not self:
                raise ValueError(f"cannot remove {child._label} from {self._label}: it is not a child of that node")
        for child in children:
            links.relink(child, None)

    def ancestors(self) -> Iterator[Node]:
        """Yield the parent, then its parent, and so on up to the root."""
        node = self._parent
        while node is not None:
            yield node
            node = node._parent

    def walk(self, *, visible_only: bool = False) -> Iterator[Node]:
        """Yield this node and all below it, depth first, parents before their children.

        A node's children are looked up after it has been yielded, so a loop may edit the tree as it goes.
        """
        pending = [cast("Node", self)]
        while pending:
            node = pending.pop()
            if visible_only and not node._visible:
                continue
            yield node
            if node._children:
                pending.extend(reversed(node._children))

    def find(self, name: str) -> Node:
        """Give the first node below this one that has a name, or that ends a path of names such as "arm/hand".

        The node itself is found only if nothing below it has the name. Raises `KeyError` if there is none.
        """
        return search.find(cast("Node", self), name)

    def find_all(self, pattern: str) -> list[Node]:
        """List the nodes of `walk` whose names match a pattern such as "finger_*"."""
        return [node for node in self.walk() if node.name is not None and fnmatchcase(node.name, pattern)]

    def tree(self) -> str:
        """Draw this node and all below it as text, a line for each."""
        return search.draw_tree(cast("Node", self))

    def copy(self) -> Self:
        """Copy this node and all below it, with their local poses and no parent. Geometry and materials are shared."""
        return copying.copy_subtree(cast("Node", self))

    def __copy__(self) -> Self:
        return self.copy()

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return copying.reduce_node(cast("Node", self))

    def __getstate__(self) -> dict[str, Any]:
        """The attributes to pickle, besides the name, the pose and the place in the tree."""
        return dict(vars(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({'' if self.name is None else repr(self.name)})"

    def _relink(self, copies: dict[Node, Node]) -> None:
        """For subclasses: point this fresh copy's references at the `copies` of the nodes that were copied with it."""

    def _restructured(self) -> None:
        """For subclasses: change `revision`."""
        self._store.revise()

    @property
    def _label(self) -> str:
        return f"an unnamed {type(self).__name__}" if self.name is None else repr(self.name)

    def _moved(self, flags: int) -> None:
        """Note an edit of the local pose, after which the row has these flags."""
        store = self._store
        store.flags[self._row] = flags
        self._checked = 0
        if self._read_through == store.clock:
            store.clock = tick()

    def _world_matrix(self) -> Floats:
        """The cached world matrix: the same array for as long as the pose stands still. Never write to it."""
        store = self._store
        clock = store.clock
        if self._checked == clock:
            return self._world
        unchecked = [self]
        above = self._parent
        while above is not None and above._checked != clock:
            unchecked.append(above)
            above._read_through = clock
            above = above._parent
        world = None
        if above is not None:
            world, above._read_through = above._world, clock
        matrices, flags = store.matrices, store.flags
        for node in reversed(unchecked):
            row = node._row
            if flags[row] & MOVED or node._parent_world is not world:
                node._world = matrices[row].copy() if world is None else world.dot(matrices[row])
                node._parent_world = world
                flags[row] &= ~MOVED
            world = node._world
            node._checked = clock
        return self._world


_NEVER = object()


def require_nodes(values: Any, taker: str) -> None:
    """Raise `TypeError` unless all of `values` are nodes."""
    for value in values:
        if not isinstance(value, Hierarchy):
            raise TypeError(f"{taker} takes nodes, not {_with_advice(value, 'unpack it with *')}")


def require_subject(value: Any) -> None:
    """Raise `TypeError` unless `value` is a node, as what is drawn or played must be."""
    if not isinstance(value, Hierarchy):
        wrong = _with_advice(value, "put several in a marey.Scene, or in a row with marey.side_by_side")
        raise TypeError(f"the subject must be a Node, such as a Mesh, Model or Scene, not {wrong}")


def _with_advice(value: Any, for_a_list: str) -> str:
    """The type of what was given in place of a node, and what was probably meant."""
    kind = type(value).__name__
    if isinstance(value, list | tuple):
        return f"{kind}: {for_a_list}"
    if isinstance(value, str | PathLike):
        return f"{kind}: open a file with marey.load"
    if type(value).__module__.startswith("trimesh"):
        return f"{kind}: convert it with marey.load"
    return f"{kind}: wrap it in a marey.Mesh" if kind == "Geometry" else kind
