"""Options that name a part of the caller's model, carried over to the model that a worker loads."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from marey.motion.model import Model
from marey.scene.cameras.camera import Camera
from marey.scene.graph.node import Node
from marey.video.forces import Force

_PLACED = ("camera", "cameras", "follow", "trail", "forces", "panels")


@dataclass(frozen=True)
class _Step:
    """From a node to one of its children."""

    name: str | None
    kind: str
    rank: int
    """Among the children of the same name and kind."""
    matrix: Any
    """None for a link, whose pose is not the caller's to give."""

    @classmethod
    def to(cls, node: Node, parent: Node, model: Model) -> "_Step":
        kind = type(node).__name__
        rank = _alike(parent, node.name, kind).index(node)
        return cls(node.name, kind, rank, None if node in model.links else node.matrix.copy())

    def take(self, parent: Node, added: set[Node]) -> Node:
        """Find the child. One that the caller added, such as a bracket, is `added` here too."""
        if found := [child for child in _alike(parent, self.name, self.kind) if child not in added][self.rank :]:
            return found[0]
        if self.matrix is None:
            raise ValueError(f"the camera or follow is on {self.name!r}, but the job's model has no such link there")
        parent.add(child := Node())
        child.matrix = self.matrix
        added.add(child)
        return child


@dataclass(frozen=True)
class _Mount:
    """The way from a model down to a node, and the camera that hangs there, if any."""

    model: str | None
    steps: list[_Step]
    camera: Camera | None

    def on(self, model: Node, added: set[Node]) -> Node:
        if model.name != self.model:
            raise ValueError(f"the camera or follow is on the model {self.model!r}, but the job's is {model.name!r}")
        node = reduce(lambda parent, step: step.take(parent, added), self.steps, model)
        if self.camera is None:
            return node
        node.add(camera := self.camera.copy())
        return camera


def dismounted(options: dict[str, Any]) -> dict[str, Any]:
    """`options`, with a description in place of each node that is in a model."""
    for key in "clip", "ghost", "color", "opacity":
        if isinstance(options.get(key), Mapping):
            raise TypeError(f"a job has one model, which each worker loads: give the {key} itself, not a mapping")
    if "subject" in options:
        raise TypeError("a job has one model, which each worker loads, so a panel cannot have its own subject")
    return options | {key: _dismount(options[key]) for key in _PLACED if key in options}


def mounted(options: dict[str, Any], model: Node) -> dict[str, Any]:
    """The reverse of `dismounted`, on `model`."""
    added: set[Node] = set()
    return options | {key: _mount(options[key], model, added) for key in _PLACED if key in options}


def _dismount(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_dismount(each) for each in value]
    if isinstance(value, Force):
        return replace(value, node=_dismount(value.node))
    if not isinstance(value, Node):
        return value
    camera = value.copy() if isinstance(value, Camera) else None
    line = [*reversed(list(value.ancestors())), *([value] if camera is None else [])]
    for top, model in enumerate(line):
        if isinstance(model, Model):
            steps = [_Step.to(node, parent, model) for parent, node in zip(line[top:], line[top + 1 :], strict=False)]
            return _Mount(model.name, steps, camera)
    return value


def _mount(value: Any, model: Node, added: set[Node]) -> Any:
    if isinstance(value, list):
        return [_mount(each, model, added) for each in value]
    if isinstance(value, dict):
        return mounted(value, model)
    if isinstance(value, Force):
        return replace(value, node=_mount(value.node, model, added))
    return value.on(model, added) if isinstance(value, _Mount) else value


def _alike(parent: Node, name: str | None, kind: str) -> list[Node]:
    return [child for child in parent.children if (child.name, type(child).__name__) == (name, kind)]
