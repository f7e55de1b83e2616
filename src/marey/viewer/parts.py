"""What a user takes a model to be made of: parts that have names, and joints that have ranges."""

import math
from itertools import takewhile
from typing import NamedTuple

from marey.motion.model import Model, model_of, models_in
from marey.scene.drawable import Drawable
from marey.scene.graph.node import Node
from marey.scene.scene import Scene


class Slider(NamedTuple):
    """One of a model's joint values."""

    model: Model
    column: int
    name: str
    node: Node
    turns: bool
    lower: float
    upper: float

    def move_to(self, value: float) -> None:
        self.model.set_joints({self.name: min(max(value, self.lower), self.upper)})


def part_of(node: Node, subject: Node) -> Node:
    """The link that carries a node or, where there are no joints, the nearest node in the model that has a name."""
    model = model_of(node)
    links = model.links if model and model.joints else ()
    chain = list(takewhile(lambda each: each is not model and each is not subject, (node, *node.ancestors())))
    return next((each for each in chain if each in links), None) or next((each for each in chain if each.name), node)


def pieces_of(part: Node) -> list[Drawable]:
    """What draws a part, without the parts that hang from it. For a part that is only those, all that is below it."""
    below = [node for node in part.walk(visible_only=True) if isinstance(node, Drawable) and not node.helper]
    return [node for node in below if part_of(node, part.root) is part] or below


def traveller_in(subject: Node, selection: Node | None) -> Node:
    """What a right click moves: the selected model, or else the first. In a scene, any child counts as a model."""
    if isinstance(subject, Model):
        return subject
    chain = list(takewhile(lambda node: node is not subject, (selection, *selection.ancestors()))) if selection else []
    if models := [node for node in chain if isinstance(node, Model)]:
        return models[-1]
    choices = (
        [*chain[-1:], *models_in(subject), *subject.children] if isinstance(subject, Scene) else models_in(subject)
    )
    return next(filter(pieces_of, choices), subject)


def name_of(node: Node) -> str:
    return node.name or type(node).__name__


def path_of(node: Node) -> list[str]:
    """The names from the top of the tree down to a node."""
    return [*(above.name for above in reversed(list(node.ancestors())) if above.name), name_of(node)]


def sliders_of(model: Model) -> list[Slider]:
    """A joint with no limit gets half a turn, or the model's size, to that side."""
    freedoms = {each.name: (joint.node, each.turns) for joint in model.joints.values() for each in joint.freedoms}
    size = (math.dist(*model.bounds()) if freedoms else 0) or 1.0
    sliders = []
    for column, (name, (lower, upper)) in enumerate(zip(model.joint_names, model.joint_limits.tolist(), strict=True)):
        node, turns = freedoms[name]
        reach = math.pi if turns else size
        lower = lower if math.isfinite(lower) else min(upper, 0) - reach
        upper = upper if math.isfinite(upper) else max(lower, 0) + reach
        sliders.append(Slider(model, column, name, node, turns, lower, upper))
    return sliders
