"""Taking snapshots of a subject with no Python work per node, by redoing only what has changed since the last one."""

import warnings
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from marey.drawlist import ids
from marey.drawlist.draws import Draw, DrawList
from marey.drawlist.lighting import lighting_of
from marey.drawlist.snapshot import FloorPlane, Snapshot
from marey.drawlist.styles import luminance, mesh_draws, stroke_draws, unsensed
from marey.scene import edits
from marey.scene.background import STUDIO, Background, Gradient
from marey.scene.drawable import Drawable
from marey.scene.graph.group import NodeGroup
from marey.scene.graph.node import Node
from marey.scene.helpers import Floor, Text
from marey.scene.lights import Light
from marey.scene.mesh import Mesh
from marey.scene.scene import Scene

SUBJECTS_OWN: Any = ...
"""In place of a background: that of the subject if it is a `Scene`, and otherwise the default."""


class SnapshotBuilder:
    """What one subject holds. A change to its tree costs a walk, and an edit a look at each drawable."""

    nodes: ids.IdMap
    _draw_list: DrawList
    _fitting_poses: bytes

    def __init__(self, subject: Node) -> None:
        self.subject = subject
        self._revision: int | None = None
        self._settings: tuple[str, bool] | None = None
        self._edit: int | None = None
        self._group = NodeGroup(())
        self._draws: dict[Drawable, tuple[tuple[Any, ...], list[Draw]]] = {}
        """What each drawable's draws were made from, and those draws."""

    def snapshot(self, style: str, background: Background = SUBJECTS_OWN) -> Snapshot:
        subject, edit = self.subject, edits.latest()
        if background is SUBJECTS_OWN:
            background = subject.background if isinstance(subject, Scene) else STUDIO
        settings = style, _is_light(background)
        if settings != self._settings:
            self._settings, self._revision, self._draws = settings, None, {}
        if self._revision != subject.revision:
            self._walk()
            self._edit = None
        edited = edit != self._edit
        if self._restyle(self._drawables if edited else self._deforming, *settings) or self._edit is None:
            self._tabulate()
        self._edit = edit

        matrices = self._group.world_matrices
        fittings = matrices[len(self._drawables) :]
        if (poses := fittings.tobytes()) != self._fitting_poses or edited:
            self._fit(fittings, background)
            self._fitting_poses = poses
        solid = isinstance(background, Gradient) and background.top[3] == background.bottom[3] == 1
        bare = solid and self._ground is None and not isinstance(subject, Scene)
        return Snapshot(self._draw_list, matrices, self._lighting, background, self._ground, self._letterings, bare)

    def _walk(self) -> None:
        self._revision = self.subject.revision
        self._drawables: list[Drawable] = []
        self._helpers: set[Node | None] = set()
        others, parents = [], {above: above.parent for above in self.subject.ancestors()}
        for node in self.subject.walk(visible_only=True):
            parents[node] = parent = node.parent
            if node.helper or parent in self._helpers:
                self._helpers.add(node)
            if isinstance(node, Drawable):
                self._drawables.append(node)
            else:
                others.append(node)
        self._lights = [node for node in others if isinstance(node, Light)]
        self._texts = [node for node in others if isinstance(node, Text)]
        self._floors = [node for node in others if isinstance(node, Floor)]
        if len(self._floors) > 1:
            warnings.warn(f"only the first of the subject's {len(self._floors)} helper floors is drawn", stacklevel=2)
            del self._floors[1:]
        self._deforming = [node for node in self._drawables if isinstance(node, Mesh) and node.deforms]
        posed = (*self._drawables, *self._lights, *self._texts, *self._floors)
        if posed != self._group.nodes:
            self._group = NodeGroup(posed)
        self._fitting_poses = b""
        self._draws = {node: self._draws[node] for node in self._drawables if node in self._draws}
        self.nodes = ids.number(self.subject, [node for node in self._drawables if node not in self._helpers], parents)
        self._ids = np.array([node.id for node in self._drawables], np.int32)

    def _restyle(self, drawables: Iterable[Any], style: str, light_background: bool) -> bool:
        """Make new draws for those of `drawables` that have changed, and say whether any had."""
        changed, known, helpers = False, self._draws, self._helpers
        for node in drawables:
            is_mesh, helper = isinstance(node, Mesh), node in helpers
            if is_mesh:
                source: Any = helper, node.shape, node.material.frozen, node.style or ("solid" if helper else style)
            else:
                source = helper, node.frozen
            if node not in known or known[node][0] != source:
                draws = mesh_draws(*source[1:], light_background) if is_mesh else stroke_draws(source[1])  # type: ignore[call-arg]
                draws = [
                    unsensed(draw) if helper else draw for draw in draws if len(draw.geometry.connectivity.indices)
                ]
                known[node], changed = (source, draws), True
        return changed

    def _tabulate(self) -> None:
        each = [self._draws[node][1] for node in self._drawables]
        rows = np.repeat(np.arange(len(each)), list(map(len, each)))
        self._draw_list = DrawList.of(list(chain.from_iterable(each)), rows, self._ids[rows])

    def _fit(self, matrices: np.ndarray, background: Background) -> None:
        """Freeze the lights, texts and floor, from their world matrices."""
        self._lighting = lighting_of(self._lights, matrices[: len(self._lights)], isinstance(self.subject, Scene))
        first = len(self._drawables) + len(self._lights)
        self._letterings = tuple((text.frozen, row) for row, text in enumerate(self._texts, first))
        self._ground = FloorPlane.of(self._floors[0], matrices[-1], background) if self._floors else None


def _is_light(background: Background) -> bool:
    """Photographs keep wires in their own colours. A transparent picture will most likely go on paper."""
    if isinstance(background, Gradient):
        return luminance(background.top) + luminance(background.bottom) > 1 or background.top[3] == 0
    return background is None
