"""Taking snapshots of a subject, with Python work only for what has been edited since the last one."""

from collections.abc import Iterable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from marey.caching import MEGABYTE, Cache
from marey.collector import uncollected
from marey.drawlist.draws import Draw
from marey.drawlist.editing import DrawListEditor
from marey.drawlist.ids import IdMap
from marey.drawlist.lighting import Environment, Lighting, lighting_of
from marey.drawlist.snapshot import FloorPlane, Snapshot
from marey.drawlist.styles import color_only, luminance, mesh_draws, stroke_draws
from marey.maths.arrays import Floats
from marey.scene.background import STUDIO, Background, Gradient, is_solid
from marey.scene.drawable import Drawable, assign_ids
from marey.scene.edits import DirtySet
from marey.scene.footprint import footprint
from marey.scene.geometry.shape import Shape
from marey.scene.graph.flattening import HELPER, HIDDEN, FlatTree, Update
from marey.scene.graph.node import Node
from marey.scene.graph.store import tick
from marey.scene.helpers import Floor, Text
from marey.scene.lights import Light
from marey.scene.mesh import Ground, Mesh
from marey.scene.scene import Scene

SUBJECTS_OWN: Any = ...
"""In place of a background: that of the subject if it is a `Scene`, and otherwise the default."""
_BEHIND_BACKDROP = Gradient("darkgrey", "darkgrey")
"""None of it shows, but it is opaque, and gives the default floor no colour of its own."""


class SnapshotBuilder:
    """Follows one subject from frame to frame. Each snapshot draws as that of a new builder would.

    Every node has a row of a snapshot's matrices: its place in `nodes.tree`. Hidden nodes have no draws.
    """

    nodes: IdMap
    """For the latest snapshot."""
    _frozen_for: tuple[bytes, Background, bool, Environment | None] | None
    """The fixtures' matrices, the background, whether that was given, and the given environment. None after an edit."""
    _lighting: Lighting

    def __init__(self, subject: Node) -> None:
        self.subject = subject
        self._settings: tuple[str, bool] | None = None

    def snapshot(
        self, style: str, background: Background = SUBJECTS_OWN, environment: Environment | None = None
    ) -> Snapshot:
        """A `background` or an `environment` replaces the subject's own."""
        subject, is_given = self.subject, background is not SUBJECTS_OWN
        if not is_given:
            background = subject.background if isinstance(subject, Scene) else STUDIO
        settings = style, _is_light(background)
        if settings != self._settings or self._tree.is_uprooted():
            with uncollected():
                self._start(*settings)
            self._settings = settings
        elif edited := self._edited_nodes():
            self._apply(self._tree.update(edited))

        matrices = self._tree.world_matrices()
        poses = matrices.take(self._fixture_places, axis=0).tobytes()
        if (poses, background, is_given, environment) != self._frozen_for:
            self._freeze_fixtures(matrices, background, environment)
            self._frozen_for = poses, background, is_given, environment
            if is_given and (light := self._lighting.environment):
                self._lighting = self._lighting._replace(environment=light._replace(backdrop=False))
        lighting = self._lighting
        if lighting.environment and lighting.environment.backdrop:
            background = _BEHIND_BACKDROP
        is_bare = self._floor is None and not (self._has_ground or isinstance(subject, Scene))
        wants_floor = is_bare and is_solid(background)
        return Snapshot(self._editor.draw_list, matrices, lighting, background, self._floor, self._texts, wants_floor)

    def _start(self, style: str, light_background: bool) -> None:
        self._style, self._light_background = style, light_background
        self._tree = tree = FlatTree(self.subject)
        self._dirty, self._editor = DirtySet(), DrawListEditor()
        self._users: dict[object, set[Node]] = {}
        """The shown meshes that have each geometry and material."""
        self._used: dict[Node, tuple[object, object]] = {}
        self._deforming: dict[Mesh, Shape] = {}
        """The shown meshes whose shapes follow poses and weights, with the shapes that were drawn."""
        self._fixtures: dict[Node, int] = {}
        """The shown lights, texts and floors, with their places."""
        self._fixture_places, self._frozen_for = np.empty(0, np.intp), None
        assign_ids(tree.root, tree.nodes[tree.top :], whole_tree=tree.top > 0)
        self._apply(Update(tree, list(range(tree.top, len(tree))), [], np.empty(0, np.intp)))

    def _edited_nodes(self) -> set[Node]:
        edited: set[Node] = {mesh for mesh, shape in self._deforming.items() if mesh.shape is not shape}
        for thing in self._dirty.drain():
            edited.update([thing] if isinstance(thing, Node) else self._users.get(thing, ()))
        return edited

    def _apply(self, update: Update) -> None:
        tree, touched, left, renumbered = update
        earlier, self._tree, nodes = self._tree, tree, tree.nodes_at(touched)
        fixtures_changed = any(node in self._fixtures for node in (*left, *nodes))
        for node in left:
            self._release(node)
        if renumbered is not None:
            self._dirty.ignore(left)
            self._dirty.watch(nodes)
            fixtures = {node: int(renumbered[place]) for node, place in self._fixtures.items()}
            self._fixtures, fixtures_changed = fixtures, fixtures_changed or fixtures != self._fixtures
        if tree is not earlier:
            assign_ids(tree.root, nodes, whole_tree=False)

        rows: list[tuple[int, int, Draw]] = []
        for place, node, flags in zip(touched, nodes, tree.flags[touched].tolist(), strict=True):
            if flags & HIDDEN:
                self._release(node)
            elif isinstance(node, Drawable):
                id = 0 if flags & HELPER else node.id
                rows += [(place, id, draw) for draw in self._draws_of(node, bool(flags & HELPER))]
            if not flags & HIDDEN and isinstance(node, Light | Text | Floor | Ground):
                self._fixtures[node], fixtures_changed = place, True
        if renumbered is not None or any(isinstance(node, Drawable) for node in nodes):
            self._editor.replace(update, rows)
            self.nodes = IdMap(tree, self._editor.draw_list.draws)
        if fixtures_changed:
            self._fixture_places, self._frozen_for = np.array(sorted(self._fixtures.values()), np.intp), None

    def _draws_of(self, node: Any, is_helper: bool) -> Iterable[Draw]:
        if isinstance(node, Mesh):
            if (used := (node.geometry, node.material)) != self._used.get(node):
                self._release(node)
                self._hold(node, used)
            shape, style = node.shape, node.style or ("solid" if is_helper else self._style)
            if node.deforms:
                self._deforming[node] = shape
            else:
                self._deforming.pop(node, None)
            _require_uvs(node, shape, style)
            draws = mesh_draws(shape, node.material.frozen, style, self._light_background)
        else:
            draws = stroke_draws(node.frozen)
        return [color_only(draw) if is_helper else draw for draw in draws if len(draw.geometry.connectivity.indices)]

    def _hold(self, mesh: Mesh, used: tuple[object, object]) -> None:
        self._used[mesh] = used
        if new := [thing for thing in used if thing not in self._users]:
            self._dirty.watch(new)
        for thing in used:
            self._users.setdefault(thing, set()).add(mesh)

    def _release(self, node: Any) -> None:
        """Forget a node that is no longer shown."""
        self._fixtures.pop(node, None)
        self._deforming.pop(node, None)
        for thing in self._used.pop(node, ()):
            self._users[thing].remove(node)
            if not self._users[thing]:
                del self._users[thing]
                self._dirty.ignore([thing])

    def _freeze_fixtures(self, matrices: Floats, background: Background, environment: Environment | None) -> None:
        fixtures = dict(sorted((place, node) for node, place in self._fixtures.items()))
        lights = {place: node for place, node in fixtures.items() if isinstance(node, Light)}
        self._lighting = lighting_of(
            list(lights.values()), matrices[list(lights)], isinstance(self.subject, Scene), environment
        )
        self._texts = tuple((node.frozen, place) for place, node in fixtures.items() if isinstance(node, Text))
        floors = {
            FloorPlane.of(node, matrices[place], background)
            for place, node in fixtures.items()
            if isinstance(node, Floor)
        }
        if len(floors) > 1:
            raise ValueError(
                f"the subject has {len(floors)} different helper floors, and a picture has room for one: "
                "set visible = False on the others, or draw them as a Mesh of marey.plane()"
            )
        self._floor = next(iter(floors), None)
        self._has_ground = any(isinstance(node, Ground) for node in fixtures.values())


class Builders:
    """The builder of the latest subject, and those of as many others as are drawn by turns."""

    def __init__(self) -> None:
        self._kept: Cache[SnapshotBuilder] = Cache(lambda it: footprint(it.subject), least=0, most=1024 * MEGABYTE)
        self._keys: WeakKeyDictionary[Node, int] = WeakKeyDictionary()
        """A new subject may have the address of one that is gone, and must not pass for its return."""

    def of(self, subject: Node) -> SnapshotBuilder:
        return self._kept.get(self._keys.setdefault(subject, tick()), partial(SnapshotBuilder, subject))


def _require_uvs(mesh: Mesh, shape: Shape, style: str) -> None:
    material, count = mesh.material.frozen, len(shape.topology.uv_sets)
    if any(material.textures) and len(mesh.geometry.faces) and style not in ("wireframe", "hidden-line"):
        for name in material.unmapped(count):
            lacks = f"UV set {getattr(mesh.material, name).uv_set}" if count else "texture coordinates"
            raise ValueError(
                f"{mesh!r} has a {name}, but its geometry has no {lacks}: give it some, or set {name} = None"
            )


def _is_light(background: Background) -> bool:
    """Photographs keep wires in their own colours. A transparent picture will most likely go on paper."""
    if isinstance(background, Gradient):
        return luminance(background.top) + luminance(background.bottom) > 1 or background.top[3] == 0
    return background is None
