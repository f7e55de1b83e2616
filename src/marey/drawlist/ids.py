"""The numbers that stand for nodes in `Frame.ids`.

They count from 1 within a tree, in the order of a walk, so they do not depend on what else the process has drawn.
"""

import threading
from collections.abc import Collection, Sequence
from functools import cached_property
from weakref import WeakKeyDictionary, WeakValueDictionary

from marey import forks
from marey.scene.drawable import Drawable
from marey.scene.graph.node import Node


class IdMap(dict[int, Drawable]):
    """A subject's drawables by id. It also remembers who was below whom, since the tree may change after the frame."""

    def __init__(self, drawables: Sequence[Drawable], parents: dict[Node, Node | None]) -> None:
        super().__init__({drawable.id: drawable for drawable in drawables})
        self._parents = parents

    def ids_from(self, node: Node, without: Collection[Node]) -> list[int]:
        """The ids at and below `node`, apart from those at and below any descendant that is in `without`."""
        children, ids = self._lookups
        parts, stops = [node], set(without)
        for part in parts:
            parts += [child for child in children.get(part, ()) if child not in stops]
        return [ids[part] for part in parts if part in ids]

    @cached_property
    def _lookups(self) -> tuple[dict[Node | None, list[Node]], dict[Node, int]]:
        children: dict[Node | None, list[Node]] = {}
        for child, parent in self._parents.items():
            children.setdefault(parent, []).append(child)
        return children, {node: id for id, node in self.items()}


class _Register:
    """The ids that one tree has used. That of a node which has left is not given out again: the node may come back."""

    def __init__(self) -> None:
        self.holders: WeakValueDictionary[int, Drawable] = WeakValueDictionary()
        self.highest = 0

    def knows(self, node: Drawable) -> bool:
        return self.holders.get(node.id) is node

    def admit(self, newcomers: Sequence[Drawable]) -> None:
        """Each keeps an id that it brought from another tree, if this one has not reached it."""
        reached = self.highest
        self.highest = max(reached, *(node.id for node in newcomers))
        for node in newcomers:
            if node.id <= reached or node.id in self.holders:
                node.id = self.highest = self.highest + 1
            self.holders[node.id] = node


_registers: WeakKeyDictionary[Node, _Register] = WeakKeyDictionary()
"""By root."""
_lock = forks.wait_for(threading.RLock())


def number(subject: Node, drawables: Sequence[Drawable], parents: dict[Node, Node | None]) -> IdMap:
    """If any of a subject's drawables is new to its tree, the whole tree is numbered, hidden parts too."""
    *_, root = subject, *subject.ancestors()
    with _lock:
        register = _registers.setdefault(root, _Register())
        if not all(map(register.knows, drawables)):
            everyone = (node for node in root.walk() if isinstance(node, Drawable) and not node.helper)
            register.admit([node for node in everyone if not register.knows(node)])
        return IdMap(drawables, parents)
