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
from marey.rendering.frame import Frame
from marey.rendering.shot import Shot
from marey.scene.cameras.camera import Camera
from marey.scene.graph.node import AnyNode, Node, copy_in_place
from marey.scene.helpers import Floor, Text
from marey.scene.lights import Light

_SET_BACK = 6e-4
"""As a share of the distance from the camera: about a millimetre for a robot arm, which covers its meshes' facets."""


class GhostedSnapshot(NamedTuple):
    """A subject at one instant, with how solid each of its draws is."""

    snapshot: Snapshot
    opacities: Sequence[float] = ()
    """One for each draw, or none if all are solid."""

    @classmethod
    def of(cls, shot: Shot, opacities: Mapping[Node, float]) -> "GhostedSnapshot":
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
        """Sum the exposures. The sensors see every ghost, however faint."""
        levels, outputs = sorted({*self.opacities, 1.0}), shot.renderer.outputs
        summed = [name for name in outputs if name in ("color", "linear")]
        if len(levels) == 1 or not summed:
            return shot.draw(self.snapshot, camera, turn)
        with forks.put_off():
            from marey.rendering.ghost_kernels import mix

        def exposed(snapshot: Snapshot, *wanted: str) -> Frame:
            shot.renderer.outputs = wanted
            try:
                return shot.draw(snapshot, camera, turn)
            finally:
                shot.renderer.outputs = outputs

        whole, weights = self._set_back(camera), np.diff(levels, prepend=0)
        parts = [
            (_only(whole, np.greater_equal(self.opacities, level)), weight)
            for level, weight in zip(levels, weights, strict=True)
            if weight
        ]
        if len(parts) > 1 and _is_clear(parts[-1][0], shot):
            del parts[-1]
        frames, shares = [exposed(part, *summed) for part, _ in parts], [weight for _, weight in parts]
        sensors = [name for name in outputs if name not in summed]
        result = exposed(self.snapshot, *sensors) if sensors else frames[0]
        if "linear" in summed:
            light = sum(frame.linear * np.float32(share) for frame, share in zip(frames, shares, strict=True))
            result = result.with_linear(np.asarray(light))
        return result.with_color(*mix(frames, shares)) if "color" in summed else result

    def _set_back(self, camera: Camera) -> Snapshot:
        """Move the ghosts a little way down the camera's rays, which leaves their outlines where they were.

        Otherwise a ghost and a solid model would fight for each pixel wherever their surfaces coincide.
        """
        snapshot, eye = self.snapshot, camera.world_position
        rows = snapshot.draw_list.draws["node"][np.less(self.opacities, 1)]
        if len(rows) == len(self.opacities):
            return snapshot
        matrices = snapshot.matrices.copy()
        if camera.is_orthographic:
            matrices[rows, :3, 3] += camera.forward * _SET_BACK * abs(matrices[rows, :3, 3] - eye).max()
        else:
            matrices[rows, :3] *= 1 + _SET_BACK
            matrices[rows, :3, 3] -= _SET_BACK * eye
        return replace(snapshot, matrices=matrices)


def _only(snapshot: Snapshot, kept: np.ndarray) -> Snapshot:
    if kept.all():
        return snapshot
    whole = snapshot.draw_list
    return replace(snapshot, draw_list=whole.only(kept))


def _is_clear(snapshot: Snapshot, shot: Shot) -> bool:
    """Whether its picture would be transparent all over."""
    has_floor = snapshot.floor or isinstance(shot.renderer.floor, Floor | str) or shot.renderer.floor_height is not None
    return not (len(snapshot.draw_list.draws) or snapshot.background or snapshot.texts or has_floor)


def copy_without(top: AnyNode, hidden: Collection[Node]) -> AnyNode:
    """A copy, where `top` now is in the world, in which the twins of some nodes are hidden."""
    copy = copy_in_place(top)
    for node, twin in zip(top.walk(), copy.walk(), strict=True):
        twin.visible &= node not in hidden
    return copy


def fixtures_of(top: Node) -> list[Node]:
    """The lights and texts, which a ghost must not repeat."""
    return [node for node in top.walk() if isinstance(node, Light | Text)]
