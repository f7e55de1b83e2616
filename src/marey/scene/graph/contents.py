"""What there is below a node: the nodes that count, their posed vertices, and how far those reach."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Protocol, TypeVar

from marey.maths.arrays import Floats
from marey.scene.graph.bounds import Extent
from marey.scene.graph.gathering import WorldPlan
from marey.scene.graph.tree import TreeNode


class Member(Protocol):
    """What is needed here of a `Node`."""

    _tree: TreeNode
    _visible: bool

    def _vertices(self) -> Any: ...


AnyNode = TypeVar("AnyNode", bound=Member)


def counted_nodes(top: AnyNode) -> list[AnyNode]:
    """List the nodes from `top` down that are neither hidden nor helpers, nor below one. `top` may be a helper."""
    nodes, pending = [], [top] if top._visible else []
    while pending:
        node = pending.pop()
        nodes.append(node)
        if children := node._tree.children:
            pending += [child for child in children.values() if child._visible and not child._helper]
    return nodes


def posed_vertices(nodes: Iterable[Member]) -> list[Any]:
    """Each node's vertices (V, 3) in its own frame, or None. An array is the same object while it stands still."""
    return [node._vertices() for node in nodes]


def reach_along(
    top: AnyNode, directions: Floats, poses: Callable[[list[AnyNode]], Floats] | None = None
) -> Floats | None:
    """Give the greatest `direction . vertex` for each of `directions` (D, 3) in the world, or None if empty.

    `poses` gives world matrices (N, nodes, 4, 4) in place of some nodes' own, and the result is then (N, D).
    """
    contents = _Contents.below(top)
    return contents.extent().reach(poses(contents.nodes) if poses else contents.plan.read(), directions)


def support_function(top: Member) -> Callable[[Floats], Floats | None]:
    """Give `reach_along` for the present pose, which is then read only once however often it is asked."""
    contents = _Contents.below(top)
    return partial(contents.extent().reach, contents.plan.read())


def world_boxes(top: AnyNode) -> tuple[list[AnyNode], Floats]:
    """Give the nodes that count and have vertices, and a box (N, 2, 3) in the world that holds each one's own."""
    contents = _Contents.below(top)
    extent = contents.extent()
    return [contents.nodes[place] for place in extent.filled.tolist()], extent.boxes(contents.plan.read())


class _Contents:
    """The nodes below `top` that may have vertices, while the tree keeps its revision."""

    def __init__(self, top: Any) -> None:
        self.top = top
        self.nodes = [node for node in counted_nodes(top) if node._has_vertices]
        self.plan = WorldPlan([node._tree for node in self.nodes])
        self._extent = Extent([])

    @staticmethod
    def below(top: Member) -> _Contents:
        store = top._tree.store
        contents = store.derived
        if contents is None or contents.top is not top:
            contents = _Contents(top)
            if top._tree.children:  # For a lone node, this would be a reference cycle that saves nothing.
                store.derived = contents
        return contents

    def extent(self) -> Extent:
        arrays, extent = posed_vertices(self.nodes), self._extent
        if not extent.is_of(arrays):
            extent = self._extent = Extent(arrays)
        return extent
