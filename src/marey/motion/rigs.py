"""Whether one model's clip fits another whose nodes have the same names.

Keys are in each bone's own axes and lengths. On bones that have others, they scatter the limbs.
"""

from collections.abc import Callable, Container, Mapping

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


def require_same_rig(targets: Mapping[Track, Node | int], resting: Callable[[Node], Floats]) -> None:
    """Raise `ValueError` if the nodes that tracks were made for are built otherwise than their `targets`."""
    twins: dict[Node, Node] = {}
    keyed: dict[str, set[Node]] = {channel: set() for channel in PLACEMENT}
    for track, ours in targets.items():
        theirs = track.target
        if isinstance(theirs, Node) and isinstance(ours, Node) and theirs is not ours and track.channel in keyed:
            twins[theirs] = ours
            keyed[track.channel].add(theirs)

    def refuse(node: Node, cause: str) -> ValueError:
        return ValueError(f"the clip was made for another rig, where {node.name!r} {cause}; {RETARGET}")

    moved, bones = set(twins.values()), {}
    for theirs, ours in twins.items():
        (their_parent, there), (our_parent, here) = _bone(theirs, twins, resting), _bone(ours, moved, resting)
        if (their_parent and twins[their_parent]) is not our_parent:
            raise refuse(theirs, "hangs from another bone")
        if their_parent and theirs.name:
            bones[theirs] = their_parent, there, here
    lengths = np.linalg.norm([bone[1:] for bone in bones.values()] or np.zeros((1, 2, 3)), axis=-1)
    for (node, (parent, there, here)), pair in zip(bones.items(), lengths, strict=False):
        if (pair <= _SHORT * lengths.max(axis=0)).all():
            continue
        if node in keyed["position"] and pair.max() > _MOST_STRETCH * pair.min():
            raise refuse(node, f"is {pair[0]:.3g} from its parent, not {pair[1]:.3g}")
        angle = np.degrees(np.arctan2(np.linalg.norm(np.cross(there, here)), there @ here))
        if parent in keyed["rotation"] and angle > _MOST_TURN:
            raise refuse(parent, f"has axes that are turned by {angle:.0f} degrees")
    sizes = lengths.sum(axis=0)
    if keyed["position"] and sizes.max() > _MOST_SCALE * sizes.min():
        raise refuse(next(iter(twins)), f"carries bones that are {sizes[0]:.3g} long in all, not {sizes[1]:.3g}")


def _bone(node: Node, moved: Container[Node], resting: Callable[[Node], Floats]) -> tuple[Node | None, Floats]:
    """The nearest node above that moves, and where `node` rests in its frame."""
    matrix = resting(node)
    for above in node.ancestors():
        if above in moved:
            return above, matrix[:3, 3]
        matrix = resting(above) @ matrix
    return None, matrix[:3, 3]
