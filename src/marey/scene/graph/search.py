"""Finding nodes by name, and printing a tree of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Protocol, TypeVar

_DEEPEST_INDENT = 40
"""Lines deeper than this give their depth as a number, so that the text of a long chain grows only with its length."""


class Named(Protocol):
    name: str | None

    @property
    def children(self) -> Sequence[Any]: ...
    @property
    def visible(self) -> bool: ...
    def walk(self) -> Iterator[Any]: ...


AnyNode = TypeVar("AnyNode", bound=Named)


def label_of(node: Named) -> str:
    """What to call a node in an error."""
    return f"an unnamed {type(node).__name__}" if node.name is None else repr(node.name)


def find(top: AnyNode, name: str) -> AnyNode:
    """See `Node.find`."""
    if not isinstance(name, str):
        raise TypeError(f"find takes a name or a path of names, not {type(name).__name__}")
    for node in top.walk():
        if node.name == name and node is not top:
            return node
    if top.name == name:
        return top
    if steps := [step for step in name.split("/") if step]:
        for start in top.walk():
            if found := _follow([start], steps):
                return found[0]
        if top.name == steps[0] and (found := _follow([top], steps[1:])):
            return found[0]

    from difflib import get_close_matches

    names = {node.name for node in top.walk() if node.name}
    unknown = next((step for step in steps if step not in names), name)
    nearest = get_close_matches(name, names, n=1) or get_close_matches(unknown, names, n=1)
    raise KeyError(f"no node {name!r} under {label_of(top)}" + (f"; did you mean {nearest[0]!r}?" if nearest else ""))


def _follow(nodes: list[AnyNode], steps: list[str]) -> list[AnyNode]:
    for step in steps:
        nodes = [child for node in nodes for child in node.children if child.name == step]
        if not nodes:
            break
    return nodes


def draw_tree(top: Named) -> str:
    """See `Node.tree`."""
    lines = []
    pending = [(top, 0, "", "")]
    while pending:
        node, depth, branch, indent = pending.pop()
        kind = type(node).__name__
        label = kind if node.name is None else node.name if kind == "Node" else f"{node.name} ({kind})"
        lines.append(branch + label + ("" if node.visible else " [hidden]"))
        for index, child in enumerate(reversed(node.children)):
            if depth >= _DEEPEST_INDENT:
                pending.append((child, depth + 1, f"{indent}[{depth + 1}] ", indent))
            elif index == 0:
                pending.append((child, depth + 1, indent + "└── ", indent + "    "))
            else:
                pending.append((child, depth + 1, indent + "├── ", indent + "│   "))
    return "\n".join(lines)
