"""The numbers that stand for nodes in `Frame.ids`.

They count from 1 within a tree, in the order of a walk, so they do not depend on what else the process has drawn.
"""

import threading
from collections.abc import Sequence
from weakref import WeakKeyDictionary, WeakValueDictionary

from marey import forks
from marey.scene.drawable import Drawable
from marey.scene.node import Node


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


def number(subject: Node, drawables: Sequence[Drawable]) -> dict[int, Drawable]:
    """A subject's drawables by id. If any is new to its tree, the whole tree is numbered, hidden parts too."""
    *_, root = subject, *subject.ancestors()
    with _lock:
        register = _registers.setdefault(root, _Register())
        if not all(map(register.knows, drawables)):
            everyone = (node for node in root.walk() if isinstance(node, Drawable) and not node.helper)
            register.admit([node for node in everyone if not register.knows(node)])
        return {drawable.id: drawable for drawable in drawables}
