"""The numbers that stand for nodes in `Frame.ids`.

They count from 1 within a tree, in the order of a walk, so they do not depend on what else the process has drawn.
"""

import threading
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from marey.scene.drawable import Drawable
from marey.scene.node import Node

_highest: WeakKeyDictionary[Node, int] = WeakKeyDictionary()
"""By root. The id of a node that has left is not given out again, since the node may come back."""
_lock = threading.Lock()


def number(subject: Node, drawables: Sequence[Drawable]) -> dict[int, Drawable]:
    """Give an id to each of a subject's drawables that has none, or that brought a clashing one from another tree."""
    by_id = {drawable.id: drawable for drawable in drawables}
    if len(by_id) == len(drawables) and 0 not in by_id:
        return by_id
    with _lock:
        *_, root = subject, *subject.ancestors()
        everyone = [node for node in root.walk() if isinstance(node, Drawable)]
        highest, taken = max(_highest.get(root, 0), *(node.id for node in everyone)), {0}
        for node in everyone:
            if node.id in taken and not node.helper:
                node.id = highest = highest + 1
            taken.add(node.id)
        _highest[root] = highest
    return {drawable.id: drawable for drawable in drawables}
