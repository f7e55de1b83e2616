"""What meshes, lines and points have in common, and the numbers that stand for them in `Frame.ids`."""

import threading
from collections.abc import Iterable
from numbers import Integral
from typing import TypedDict
from weakref import WeakKeyDictionary, WeakValueDictionary

from numpy.typing import ArrayLike

from marey import forks
from marey.maths.quaternion import RotationLike
from marey.scene.graph.node import Node


class Placement(TypedDict, total=False):
    """The arguments of `Node`, which every kind of node takes as keywords."""

    name: str | None
    position: ArrayLike | None
    rotation: RotationLike | None
    scale: ArrayLike | None


class Drawable(Node):
    """A node that has something of its own to draw."""

    _id = 0
    _has_vertices = True

    @property
    def id(self) -> int:
        """What `Frame.ids` holds where this node is seen. It is 0 until the node is first rendered."""
        return self._id

    @id.setter
    def id(self, id: int) -> None:
        if self._id:
            raise AttributeError(f"{self._label} keeps its id: for labels of your own, look frame.ids up in a table")
        if not (isinstance(id, Integral) and 0 < id < 2**30):
            raise ValueError(f"id must be a whole number from 1 to {2**30 - 1}, not {id!r}")
        self._id = int(id)

    def _relink(self, copies: dict[Node, Node]) -> None:
        vars(self).pop("_id", None)


class _Register:
    """The ids that one tree has used. That of a node which has left is not given out again: the node may come back."""

    def __init__(self) -> None:
        self.holders: WeakValueDictionary[int, Drawable] = WeakValueDictionary()
        self.highest = 0

    def newcomers(self, nodes: Iterable[Node]) -> list[Drawable]:
        drawables = (node for node in nodes if isinstance(node, Drawable) and not node.helper)
        return [node for node in drawables if self.holders.get(node._id) is not node]

    def admit(self, newcomers: list[Drawable]) -> None:
        """Each keeps an id that it brought from another tree, if this one has not reached it."""
        reached = self.highest
        self.highest = max(reached, *(node._id for node in newcomers))
        for node in newcomers:
            if node._id <= reached or node._id in self.holders:
                node._id = self.highest = self.highest + 1
            self.holders[node._id] = node


_registers: WeakKeyDictionary[Node, _Register] = WeakKeyDictionary()
"""By root."""
_lock = forks.wait_for(threading.RLock())


def assign_ids(root: Node, nodes: Iterable[Node], *, whole_tree: bool) -> None:
    """Give ids to the drawables among `nodes` that are new to the tree of `root`, or if there are any, to all in it.

    Ids count from 1 within a tree, so they do not depend on what else the process has drawn.
    """
    with _lock:
        register = _registers.get(root) or _registers.setdefault(root, _Register())
        if newcomers := register.newcomers(nodes):
            register.admit(register.newcomers(root.walk()) if whole_tree else newcomers)
