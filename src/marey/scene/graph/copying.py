"""Copying and pickling trees of nodes."""

from __future__ import annotations

from threading import get_ident
from typing import Any
from weakref import WeakValueDictionary

from marey.maths.arrays import Floats
from marey.scene.graph.store import Store
from marey.scene.graph.tree import TreeNode


def copy_of(top: Any) -> Any:
    """`Node.copy`."""
    listed = _NodeList(top)
    copies: dict[Any, Any] = dict(zip(listed.nodes, _build(*listed.outline()), strict=True))
    for node, copy in copies.items():
        vars(copy).update(vars(node))
    for copy in copies.values():
        copy._relink(copies)
    return copies[top]


def reduced(node: Any) -> tuple[Any, ...]:
    """A node for `pickle`: a place in the whole tree, which is then written once for all its nodes."""
    key = node.revision, get_ident()
    listed = _being_pickled.get(key)
    if listed is None:
        listed = _being_pickled[key] = _NodeList(node.root)
    return _member, (listed, listed.places[node])


class _NodeList:
    """A subtree as a list, parents first, since copying and pickling would otherwise recurse once for each level.

    It is unpickled in two steps, bare nodes and then their attributes, so that attributes may refer to any node.
    """

    def __init__(self, top: Any) -> None:
        self.nodes = list(top.walk())
        self.places: dict[Any, int] = {node: place for place, node in enumerate(self.nodes)}

    def outline(self) -> tuple[Any, ...]:
        """Give the arguments of `_build`."""
        nodes = self.nodes
        kinds, names = [type(node) for node in nodes], [node.name for node in nodes]
        parents = [self.places.get(node.parent) for node in nodes]
        return kinds, names, parents, nodes[0]._tree.store.copy_rows([node._tree.row for node in nodes])

    def __reduce__(self) -> tuple[Any, ...]:
        return _bare_tree, self.outline(), [node.__getstate__() for node in self.nodes]

    def __setstate__(self, states: list[Any]) -> None:
        for node, state in zip(self.nodes, states, strict=True):
            getattr(type(node), "__setstate__", _restore)(node, state)


_being_pickled: WeakValueDictionary[tuple[int, int], _NodeList] = WeakValueDictionary()
"""By revision and thread. A pickler's memo is what keeps an entry alive."""


def _build(
    kinds: list[type], names: list[str | None], parents: list[int | None], rows: tuple[Floats, Floats, bytearray]
) -> list[Any]:
    store = Store.holding(*rows)
    nodes: list[Any] = []
    for row, (kind, name, parent) in enumerate(zip(kinds, names, parents, strict=True)):
        node: Any = object.__new__(kind)
        object.__setattr__(node, "name", name)
        object.__setattr__(node, "_tree", TreeNode(store, row))
        if parent is not None:
            node._tree.link(node, nodes[parent]._tree, nodes[parent])
        nodes.append(node)
    return nodes


def _bare_tree(*outline: Any) -> _NodeList:
    tree = object.__new__(_NodeList)
    tree.nodes = _build(*outline)
    return tree


def _member(tree: _NodeList, place: int) -> Any:
    return tree.nodes[place]


def _restore(node: Any, state: dict[str, Any]) -> None:
    vars(node).update(state)
