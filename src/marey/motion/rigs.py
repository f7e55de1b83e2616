"""Whether one model's clip fits another whose nodes have the same names.

Keys are in each bone's own axes and lengths. On bones that have others, they scatter the limbs.
"""

from collections.abc import Callable, Container, Mapping
from itertools import takewhile

import numpy as np

from marey.maths.arrays import Floats
from marey.motion.poses import PLACEMENT
from marey.motion.track import Track
from marey.scene.graph.node import Node

RETARGET = "to put one character's motion on another, use marey.retarget(source, target, clip)"

_MOST_TURN = 30.0
"""Degrees between two bones in their parents' axes. Two captures of different people with one rig differ by less."""
_MOST_STRETCH = 1.2
"""Of a bone whose length the clip sets."""
_MOST_SCALE = 1.5
"""Of a whole rig whose path the clip sets."""
_SHORT = 0.3
"""A bone that is this much of the longest, or less, may differ unseen."""


def require_same_rig(targets: Mapping[Track, Node | int], resting: Callable[[Node], Floats], model: type) -> None:
    """Raise `ValueError` if the nodes that tracks were made for are built otherwise than their `targets`.

    `resting` gives a node's local matrix at rest. Nothing counts from the nearest node of the class `model` upward.
    """
    twins: dict[Node, Node] = {}
    keyed: dict[str, set[Node]] = {channel: set() for channel in PLACEMENT}
    for track, ours in targets.items():
        theirs = track.target
        if isinstance(theirs, Node) and isinstance(ours, Node) and theirs is not ours and track.channel in keyed:
            twins[theirs] = ours
            keyed[track.channel].add(theirs)

    def refuse(node: Node, cause: str) -> ValueError:
        return ValueError(f"the clip was made for another rig, where {node.name!r} {cause}; {RETARGET}")

    def above(node: Node, moved: Container[Node]) -> tuple[Node | None, Floats]:
        """The nearest node above that moves, and the matrix at rest of `node`'s parent in its frame, or the model's."""
        matrix = np.eye(4)
        for each in takewhile(lambda each: not isinstance(each, model), node.ancestors()):
            if each in moved:
                return each, matrix
            matrix = resting(each) @ matrix
        return None, matrix

    moved, bones = set(twins.values()), {}
    for theirs, ours in twins.items():
        (their_parent, their_frame), (our_parent, our_frame) = above(theirs, twins), above(ours, moved)
        if (their_parent and twins[their_parent]) is not our_parent:
            raise refuse(theirs, "hangs from another bone")
        there, here = their_frame @ resting(theirs), our_frame @ resting(ours)
        if their_parent and theirs.name:
            bones[theirs] = their_parent, there[:3, 3], here[:3, 3]
        # A matrix's third row is the way up. These two roots stand alike, but are keyed under different up axes.
        elif not their_parent and _degrees(there[2], here[2]) < _MOST_TURN < _degrees(their_frame[2], our_frame[2]):
            raise refuse(theirs, "moves with another axis up")
    lengths = np.linalg.norm([bone[1:] for bone in bones.values()] or np.zeros((1, 2, 3)), axis=-1)
    for (node, (parent, there, here)), pair in zip(bones.items(), lengths, strict=False):
        if (pair <= _SHORT * lengths.max(axis=0)).all():
            continue
        if node in keyed["position"] and pair.max() > _MOST_STRETCH * pair.min():
            raise refuse(node, f"is {pair[0]:.3g} from its parent, not {pair[1]:.3g}")
        if parent in keyed["rotation"] and (angle := _degrees(there, here)) > _MOST_TURN:
            raise refuse(parent, f"has axes that are turned by {angle:.0f} degrees")
    sizes = lengths.sum(axis=0)
    if keyed["position"] and sizes.max() > _MOST_SCALE * sizes.min():
        raise refuse(next(iter(twins)), f"carries bones that are {sizes[0]:.3g} long in all, not {sizes[1]:.3g}")


def _degrees(one: Floats, other: Floats) -> float:
    return float(np.degrees(np.arctan2(np.linalg.norm(np.cross(one[:3], other[:3])), one[:3] @ other[:3])))
