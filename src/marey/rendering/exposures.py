"""Ghosts: things that are see-through as a whole, as in a multiple exposure.

The picture is a weighted sum of ordinary ones. The first shows everything, and each later one leaves out the faintest
that remain, so a ghost is as solid as the sum of the exposures that it takes part in. Unlike see-through materials,
that shows only its outer surface, and fades its shadow with it.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from marey import forks
from marey.drawlist.snapshot import Snapshot
from marey.maths.arrays import Pixels
from marey.rendering.frame import Frame
from marey.rendering.shot import Shot
from marey.scene.cameras.camera import Camera
from marey.scene.graph.node import AnyNode, Node, copy_in_place
from marey.scene.helpers import Floor, Text
from marey.scene.lights import Light


class Exposures(NamedTuple):
    """A subject at one instant, with how solid each of its draws is."""

    snapshot: Snapshot
    opacities: Sequence[float] = ()
    """One for each draw, or none if all are solid."""

    @classmethod
    def of(cls, shot: Shot, opacities: Mapping[Node, float]) -> "Exposures":
        """Capture a shot's subject. An opacity holds below its node too, down to the next node that has one."""
        snapshot = shot.capture()
        if min(opacities.values(), default=1) == 1:
            return cls(snapshot)
        tree = shot.tree_of(snapshot)
        by_place = np.ones(len(tree))
        places = {place: opacity for node, opacity in opacities.items() for place in tree.places_of([node])}
        for place, opacity in sorted(places.items()):
            by_place[place : tree.end_of(place)] = opacity
        return cls(snapshot, by_place[snapshot.draw_list.draws["node"]].tolist())

    def draw(self, shot: Shot, camera: Camera, turn: float = 0.0) -> Frame:
        """Sum the exposures. The sensors see all that is in the first, however faint."""
        frame = shot.draw(self.snapshot, camera, turn)
        levels = sorted({*self.opacities, 1.0})
        if len(levels) == 1 or "color" not in shot.renderer.outputs:
            return frame
        with forks.put_off():
            from marey.rendering.mixing import mix

        pictures: list[tuple[Pixels, Pixels | None] | None] = [(frame.rgb, frame.alpha)]
        whole = self.snapshot
        has_floor = whole.floor or isinstance(shot.renderer.floor, Floor) or shot.renderer.floor_height is not None
        has_backdrop = whole.background or whole.texts or has_floor
        outputs, shot.renderer.outputs = shot.renderer.outputs, ("color",)
        try:
            for level in levels[1:]:
                part = self._at_least(level)
                if len(part.draw_list.draws) or has_backdrop:
                    later = shot.draw(part, camera, turn)
                    pictures.append((later.rgb, later.alpha))
                else:
                    pictures.append(None)
        finally:
            shot.renderer.outputs = outputs
        return frame.with_color(*mix(pictures, np.diff(levels, prepend=0)))

    def _at_least(self, opacity: float) -> Snapshot:
        whole, kept = self.snapshot.draw_list, np.greater_equal(self.opacities, opacity)
        return replace(
            self.snapshot, draw_list=replace(whole, draws=whole.draws[kept], materials=whole.materials[kept])
        )


def copy_without(top: AnyNode, hidden: Collection[Node]) -> AnyNode:
    """A copy, where `top` now is in the world, in which the twins of some nodes are hidden."""
    copy = copy_in_place(top)
    for node, twin in zip(top.walk(), copy.walk(), strict=True):
        twin.visible &= node not in hidden
    return copy


def fixtures_of(top: Node) -> list[Node]:
    """The lights and texts, which a ghost must not repeat."""
    return [node for node in top.walk() if isinstance(node, Light | Text)]
