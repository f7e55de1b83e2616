"""Copying and pickling trees of any depth: as flat lists, since both would otherwise recurse once for each level."""

from __future__ import annotations

from threading import get_ident
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakValueDictionary

from marey.maths.arrays import Floats
from marey.scene.graph.store import Store

if TYPE_CHECKING:
    from marey.scene.graph.node import Node


AnyNode = TypeVar("AnyNode", bound="Node")


def copy_subtree(top: Node) -> Any:
    """Copy `top` and all below it. The copies' attributes refer to the same objects until `_relink` changes them."""
    tree = FlatTree(top)
    copies = dict(zip(tree.nodes, _build(*tree.outline()), strict=True))
    for node, copy in copies.items():
        vars(copy).update(vars(node))
    for copy in copies.values():
        copy._relink(copies)
    return copies[top]


def copy_in_place(node: AnyNode) -> AnyNode:
    """A copy with no parent, which stands where `node` now does in the world."""
    copy = node.copy()
    copy.matrix = node.world_matrix
    return copy


def reduce_node(node: Node) -> tuple[Any, ...]:
    """Describe `node` to pickle as a place in its whole tree, which is then written once for all its nodes."""
    key = node.revision, get_ident()
    tree = _being_pickled.get(key)
    if tree is None:
        tree = _being_pickled[key] = FlatTree(node.root)
    return _member, (tree, tree.places[node])


class FlatTree:
    """A subtree as a list, parents first.

    It is unpickled in two steps, bare nodes and then their attributes, so that attributes may refer to any node.
    """

    def __init__(self, top: Node) -> None:
        self.nodes = list(top.walk())
        self.places: dict[Node | None, int] = {node: place for place, node in enumerate(self.nodes)}

    def outline(self) -> tuple[Any, ...]:
        """Give the arguments of `_build`."""
        nodes = self.nodes
        kinds, names = [type(node) for node in nodes], [node.name for node in nodes]
        parents = [self.places.get(node._parent) for node in nodes]
        return kinds, names, parents, nodes[0]._store.copy_rows([node._row for node in nodes])

    def __reduce__(self) -> tuple[Any, ...]:
        return _bare_tree, self.outline(), [node.__getstate__() for node in self.nodes]

    def __setstate__(self, states: list[Any]) -> None:
        for node, state in zip(self.nodes, states, strict=True):
            getattr(type(node), "__setstate__", _restore)(node, state)


_being_pickled: WeakValueDictionary[tuple[int, int], FlatTree] = WeakValueDictionary()
"""By revision and thread. A pickler's memo is what keeps an entry alive."""


def _build(
    kinds: list[type[Node]], names: list[str | None], parents: list[int | None], rows: tuple[Floats, Floats, bytearray]
) -> list[Node]:
    store = Store.holding(*rows)
    nodes: list[Node] = []
    for row, (kind, name, parent) in enumerate(zip(kinds, names, parents, strict=True)):
        node = object.__new__(kind)
        node._begin(name, store, row)
        if parent is not None:
            node._parent = nodes[parent]
            nodes[parent]._children[node] = None
        nodes.append(node)
    return nodes


def _bare_tree(*outline: Any) -> FlatTree:
    tree = object.__new__(FlatTree)
    tree.nodes = _build(*outline)
    return tree


def _member(tree: FlatTree, place: int) -> Node:
    return tree.nodes[place]


def _restore(node: Node, state: dict[str, Any]) -> None:
    vars(node).update(state)
