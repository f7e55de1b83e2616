"""Several models in a row."""

import math
import warnings
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from marey.keywords import spell_checked
from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion
from marey.motion.model import Model
from marey.rendering.aiming import Aim
from marey.rendering.playback import ClipChoice, Playback
from marey.rendering.survey import standing_level
from marey.scene.cameras.framing import SIDES, ground_of, heading_degrees
from marey.scene.graph.hull import Hull, bounds_of
from marey.scene.graph.node import Node, require_nodes
from marey.scene.helpers import Label, Text
from marey.scene.mesh import Ground

_SAMPLES = 120
_GAP = 0.15
"""Between neighbours at their closest, as a share of the largest model's size."""
_MADE_TO_STAND = 0.3
"""A motion that stands this near z = 0, as a share of its height, was made for a floor there."""
_OTHER_UNITS = 10
"""A model that is this many times the size of another is probably not in the same unit."""


class Row(Node):
    """Models that are to be compared. Its automatic camera has a long lens, which sees all from nearly one angle."""

    field_of_view = math.radians(8)

    def label(self, texts: Sequence[str], clip: ClipChoice = None) -> None:
        """Write a text above each model, clear of its first clip or of `clip`. With `clip={}`, of its present pose."""
        hulls = [Hull(stand, ground_of(stand)) for stand in self.children if not isinstance(stand, Text)]
        if len(texts) != len(hulls):
            raise ValueError(f"there are {len(texts)} texts for {len(hulls)} models")
        seen = np.array(Playback(self, clip).sample(_SAMPLES, lambda: [bounds_of(hull.points()) for hull in hulls]))
        tops = np.column_stack([seen[..., :2].mean(axis=(0, 2)), np.full(len(hulls), seen[..., 2].max())])
        self.add(*(Label(text, position=top) for text, top in zip(texts, self.to_local(tops), strict=True)))


@spell_checked
def side_by_side(
    *models: Node | Iterable[Node],
    clip: ClipChoice = None,
    view: str | None = None,
    azimuth_degrees: float | None = None,
) -> Row:
    """Stand models, or a list of them, on one floor, from left to right as the default camera or a `view` sees it.

    They get just the room that they need to play their first clips, or `clip`, without touching. The result is a node
    that holds the models themselves, each under a node that places it. Its `label(texts)` writes above each.

    Motions of one model keep their heights relative to each other, and so do all that were made for a floor at z = 0.
    The planes and terrain of MJCF models, which would lie in each other, are hidden.
    """
    nodes = [node for each in models for node in ([each] if isinstance(each, Node | str) else each)]
    require_nodes(nodes, "side_by_side")
    if len(set(nodes)) != len(nodes) or not nodes:
        raise ValueError("side_by_side needs at least one model, and none twice: use model.copy() for a second one")
    right = Aim(view=view, azimuth_degrees=azimuth_degrees).toward(nodes[0]).rotation().apply((1, 0, 0))
    axes = np.array([right, np.cross((0, 0, 1), right), (0, 0, 1)])
    row, stands = Row("row"), [Node() for _ in nodes]
    row.add(*stands)
    families = {node.parent: tuple(node.parent.children) for node in nodes if node.parent}
    try:
        for stand, node in zip(stands, nodes, strict=True):
            stand.add(node)
        if str(view).lower() in SIDES and azimuth_degrees is None:  # so that each shows that side
            headings = np.radians([heading_degrees(node) for node in nodes])
            for stand, heading in zip(stands, headings, strict=True):
                stand.rotation = Quaternion.from_axis_angle((0, 0, 1), headings[0] - heading)
        hulls = [Hull(node, ground_of(node)) for node in nodes]
        playback = Playback(row, clip)
        seen = playback.sample(_SAMPLES, lambda: [bounds_of(hull.points() @ axes.T) for hull in hulls])
    except BaseException:
        for stand in stands:
            stand.remove(*stand.children)
        for parent, children in families.items():
            parent.remove(*parent.children)
            parent.add(*children)
        raise
    for node in row.walk():
        node.visible &= not isinstance(node, Ground)
    low, high = np.transpose(seen, (2, 1, 0, 3))  # each (model, time, axis)

    sizes = (high - low).max(axis=(1, 2))
    _warn_of_units(nodes, sizes)
    gap = _GAP * sizes.max()
    steps = [(high[left, :, 0] - low[next_, :, 0]).max() + gap for left, next_ in pairwise(range(len(nodes)))]
    levels = _floor_levels(nodes, np.stack([low[..., 2], high[..., 2]], axis=-1), playback.movers)
    places = np.column_stack([np.cumsum([0, *steps]), -(low + high)[:, 0, 1] / 2, -levels])
    for stand, place in zip(stands, places @ axes, strict=True):
        stand.position = place
    return row


def _floor_levels(nodes: list[Node], spans: Floats, movers: list[Node]) -> Floats:
    """The z of each model that is to be the floor's, given its lowest and highest z (model, time, 2)."""
    levels, heights = np.array([standing_level(each) for each in spans]), np.ptp(spans, axis=2).max(axis=1)
    moving = {node for mover in movers for node in (mover, *mover.ancestors())}
    kinds: dict[object, list[int]] = {}
    for number, node in enumerate(nodes):
        if node in moving or (isinstance(node, Model) and node.joint_names):
            kinds.setdefault(tuple(part.name for part in node.walk())[1:], []).append(number)
    for alike in kinds.values():
        on_zero = (
            not moving.isdisjoint(nodes[each] for each in alike)
            and (abs(levels) < _MADE_TO_STAND * heights)[alike].any()
        )
        levels[alike] = 0 if on_zero else levels[alike].min()
    return levels


def _warn_of_units(nodes: list[Node], sizes: Floats) -> None:
    small, large = sizes.argmin(), sizes.argmax()
    if 0 < _OTHER_UNITS * sizes[small] < sizes[large]:
        first, second = (f"{nodes[each].name or f'model {each}'} is {sizes[each]:.3g} m" for each in (large, small))
        warnings.warn(
            f"{first} across and {second}, so their units may differ; "
            "load each with its own scale= (--scale, once for each model): 0.01 for centimetres",
            stacklevel=3,
        )
