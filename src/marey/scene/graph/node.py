"""A pose in a tree of poses."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache
from os import PathLike
from typing import Any, ClassVar, Literal, TypeVar, cast, get_args

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Self

from marey.maths import rotations
from marey.maths.arrays import Floats, as_direction, as_points, as_vector
from marey.maths.bulk import moved
from marey.maths.components import Components, cross
from marey.maths.quaternion import Quaternion, RotationLike, components_of, from_unit_components
from marey.maths.transform import Transform
from marey.scene.attributes import Guarded
from marey.scene.edits import fraction, note_edit, one_of
from marey.scene.graph import copying, search
from marey.scene.graph.bounds import BOTH_WAYS
from marey.scene.graph.contents import counted_nodes, reach_along
from marey.scene.graph.factors import AT_REST, ROTATION, SCALE, carried, decompose, handedness
from marey.scene.graph.pose_checks import as_affine, as_scale, as_triple, as_turn
from marey.scene.graph.readout import readout
from marey.scene.graph.store import MOVED, UNFACTORED, Store, linear_part
from marey.scene.graph.tree import TreeNode

AnyNode = TypeVar("AnyNode", bound="Node")
Space = Literal["local", "parent", "world"]
_as_space = one_of(*get_args(Space))
_WORLD = np.eye(4).tobytes()


class Node(Guarded):
    """A named pose, with a parent and children. Its local matrix is T @ R @ S, and its forward is its +X.

    The arrays that its properties give are read-only copies: assign a whole value, or use `+=`.

    >>> arm, hand = Node("arm", position=(0, 0, 1)), Node("hand", position=(2, 0, 0))
    >>> arm.add(hand)
    >>> arm.rotate((0, 0, 1), np.pi / 2)
    >>> hand.world_position.round()
    array([0., 2., 1.])
    """

    __slots__ = ("__dict__", "__weakref__", "_tree", "name")
    name: str | None
    _tree: TreeNode
    _visible = True
    _helper = False
    _has_vertices: ClassVar[bool] = False
    _forward_axis: ClassVar[tuple[float, float, float]] = (1, 0, 0)
    _up_axis: ClassVar[tuple[float, float, float]] = (0, 0, 1)

    _takes_user_data = True
    _refused: ClassVar[Mapping[str, str]] = {
        "pos location translation x y z xyz": "assign its position",
        "orientation quaternion quat euler rpy rotation_euler": "assign a Quaternion to its rotation",
        "pose transform local_matrix matrix_world": "assign its matrix or its world_matrix",
        "hidden hide visibility": "assign visible",
        "alpha transparency transparent": "assign opacity, or a color with alpha",
        "rgb rgba": "assign color",
        "geometry material style": "assign it on each Mesh, which walk() finds",
        "wireframe": 'assign style = "wireframe" on each Mesh, or on the Renderer',
        "texture metallic roughness emissive double_sided unlit": "assign it on a mesh's material",
        "shadows cast_shadow cast_shadows": "only a Renderer, a DirectionalLight and a SpotLight have shadows to set",
        "background": "assign it on a Scene, or on the Renderer",
    }

    def __init__(
        self,
        name: str | None = None,
        *,
        position: ArrayLike | None = None,
        rotation: RotationLike | None = None,
        scale: ArrayLike | None = None,
    ) -> None:
        if name is not None and not isinstance(name, str):
            raise TypeError(f"a node's name must be a string or None, not {type(name).__name__}")
        _set_name(self, name)
        _set_tree(self, TreeNode(Store(), 0))
        if position is not None:
            self.position = position
        if rotation is not None or scale is not None:
            factors = AT_REST.copy()
            if rotation is not None:
                factors[ROTATION] = as_turn(rotation)
            if scale is not None:
                factors[SCALE] = as_scale(scale)
            self._tree.store.set_factors(0, factors)

    # The tree

    @property
    def parent(self) -> Node | None:
        """The node above this one. Change it with `set_parent`, `add` or `remove`."""
        return self._tree.parent_owner

    @property
    def children(self) -> tuple[Node, ...]:
        """The nodes right below this one, in the order in which they were added."""
        tree = self._tree
        if tree.child_owners is None:
            tree.child_owners = tuple(tree.children.values())
        return tree.child_owners

    @property
    def root(self) -> Node:
        """The top of this node's tree."""
        return [self, *self.ancestors()][-1]

    @property
    def revision(self) -> int:
        """A number, never repeated, that changes with the tree's structure and what it draws, but not with poses."""
        return self._tree.store.revision

    def add(self, *children: Node) -> None:
        """Put nodes under this one, taking them from any other parent. They keep their local poses."""
        require_nodes(children, "add")
        self._check_children(children)
        for child in children:
            child._move_under(self)

    def remove(self, *children: Node) -> None:
        """Make children of this node the roots of their own trees. They keep their local poses."""
        require_nodes(children, "remove")
        for child in children:
            if child.parent is not self:
                raise ValueError(f"cannot remove {child._label} from {self._label}: it is not a child of that node")
        for child in children:
            child._move_under(None)

    def set_parent(self, parent: Node | None, keep_world: bool = True) -> None:
        """Move under `parent`, or out of the tree if it is None.

        With `keep_world`, no point of the node moves in the world, even if that takes shear.
        Without it, the local pose stays.
        """
        if parent is not None:
            require_nodes([parent], "set_parent")
            parent._check_children([self])
            if keep_world and parent is not self.parent:
                parent._require_inverse()
        if keep_world and not _stand_together(parent, self.parent):
            matrix = self._world_matrix() if parent is None else parent._from_world(self._world_matrix())
            # Factoring around the same world rotation keeps each negative scale on its axis.
            factors = decompose(linear_part(matrix), self._under(parent, components_of(self.world_rotation)))
            tree = self._tree
            tree.store.matrices[tree.row], tree.store.factors[tree.row] = as_affine(matrix, "matrix"), factors
            tree.moved(MOVED)
        self._move_under(parent)

    def ancestors(self) -> Iterator[Node]:
        """Yield the parent, then its parent, and so on up to the root."""
        tree = self._tree
        while tree.parent is not None:
            yield tree.parent_owner
            tree = tree.parent

    def walk(self, *, visible_only: bool = False) -> Iterator[Node]:
        """Yield this node and all below it, depth first, parents before their children.

        A node's children are looked up after it has been yielded, so a loop may edit the tree as it goes.
        """
        pending = [self]
        while pending:
            node = pending.pop()
            if visible_only and not node._visible:
                continue
            yield node
            if children := node._tree.children:
                pending.extend(reversed(children.values()))

    def find(self, name: str) -> Node:
        """Give the first node below this one that has a name, or that ends a path of names such as "arm/hand".

        The node itself is found only if nothing below it has the name. Raises `KeyError` if there is none.
        """
        return search.find(self, name)

    def find_all(self, pattern: str) -> list[Node]:
        """List the nodes of `walk` whose names match a pattern such as "finger_*"."""
        return [node for node in self.walk() if node.name is not None and fnmatchcase(node.name, pattern)]

    def tree(self) -> str:
        """Draw this node and all below it as text, a line for each."""
        return search.draw_tree(self)

    # The local pose

    @property
    def position(self) -> Floats:
        """The origin, in the parent's frame."""
        return readout(self._tree.store.matrices[self._tree.row, :3, 3].copy())

    @position.setter
    def position(self, position: ArrayLike) -> None:
        tree = self._tree
        matrices, row = tree.store.matrices, tree.row
        matrices[row, 0, 3], matrices[row, 1, 3], matrices[row, 2, 3] = as_triple(position, "position")
        tree.moved(tree.store.flags[row] | MOVED)

    @property
    def rotation(self) -> Quaternion:
        """The turn from the parent's axes."""
        return from_unit_components(self._tree.store.factors_of(self._tree.row)[ROTATION])

    @rotation.setter
    def rotation(self, rotation: RotationLike) -> None:
        self._set_factor(ROTATION, as_turn(rotation))

    @property
    def scale(self) -> Floats:
        """The length of each axis, negative for a mirror. One number sets all three."""
        return readout(np.array(self._tree.store.factors_of(self._tree.row)[SCALE]))

    @scale.setter
    def scale(self, scale: ArrayLike) -> None:
        self._set_factor(SCALE, as_scale(scale))

    @property
    def matrix(self) -> Floats:
        """parent_from_node, (4, 4). Any affine matrix or `Transform` may be assigned, and is kept exactly."""
        return readout(self._tree.store.matrices[self._tree.row].copy())

    @matrix.setter
    def matrix(self, matrix: ArrayLike | Transform) -> None:
        self._tree.store.matrices[self._tree.row] = as_affine(matrix, "matrix")
        self._tree.moved(MOVED | UNFACTORED)

    # The world pose. Assigning any of it changes the local pose.

    @property
    def world_position(self) -> Floats:
        """The origin, in the world."""
        return readout(self._tree.world_matrix()[:3, 3])

    @world_position.setter
    def world_position(self, position: ArrayLike) -> None:
        point = as_vector(position, "world_position")
        self.position = point if self.parent is None else self.parent.to_local(point)

    @property
    def world_rotation(self) -> Quaternion:
        """The turn from the world's axes.

        Where an ancestor's scale slants or mirrors the node's axes, this is the turn that has the same forward and, as
        nearly as it can, the same up.
        """
        if self.parent is None:
            return self.rotation
        return from_unit_components(self._carried(components_of(self.rotation), self.parent._world_matrix()))

    @world_rotation.setter
    def world_rotation(self, rotation: RotationLike) -> None:
        self._set_factor(ROTATION, self._under(self.parent, as_turn(rotation)))

    @property
    def world_scale(self) -> Floats:
        """The length of each axis in the world, negative where it runs against that axis of `world_rotation`."""
        return readout(
            np.array(decompose(linear_part(self._world_matrix()), components_of(self.world_rotation))[SCALE])
        )

    @world_scale.setter
    def world_scale(self, scale: ArrayLike) -> None:
        wanted = as_scale(scale)
        if self.parent is not None:
            self.parent._require_inverse()
        self.scale = 1.0
        self.scale = np.divide(wanted, self.world_scale)

    @property
    def world_matrix(self) -> Floats:
        """world_from_node, (4, 4): the parent's world matrix @ `matrix`."""
        return readout(self._tree.world_matrix())

    @world_matrix.setter
    def world_matrix(self, matrix: ArrayLike | Transform) -> None:
        world = as_affine(matrix, "world_matrix")
        self.matrix = world if self.parent is None else self.parent._from_world(world)

    @property
    def forward(self) -> Floats:
        """The unit vector, in the world, that the node faces: its +X, or -Z for a camera or a light."""
        return readout(self.world_rotation.apply(self._forward_axis))

    @forward.setter
    def forward(self, direction: ArrayLike) -> None:
        self._swing(self.forward, direction)

    @property
    def up(self) -> Floats:
        """The node's own up, in the world: its +Z, or +Y for a camera or a light."""
        return readout(self.world_rotation.apply(self._up_axis))

    @up.setter
    def up(self, direction: ArrayLike) -> None:
        self._swing(self.up, direction)

    @property
    def right(self) -> Floats:
        """The node's own right, in the world: its -Y, or +X for a camera or a light."""
        return readout(self.world_rotation.apply(cross(self._forward_axis, self._up_axis)))

    @right.setter
    def right(self, direction: ArrayLike) -> None:
        self._swing(self.right, direction)

    # Moving

    def translate(self, offset: ArrayLike, space: Space = "local") -> None:
        """Move along the node's own axes, its parent's or the world's. The node's own scale has no effect."""
        step = as_vector(offset, "offset")
        if _as_space(space, "space") == "world":
            self.position += step if self.parent is None else self.parent.direction_to_local(step)
        else:
            self.position += self.rotation.apply(step) if space == "local" else step

    def rotate(self, axis: ArrayLike, angle: float, space: Space = "local") -> None:
        """Turn on the spot, about an axis given in the node's own frame, its parent's or the world."""
        turn = Quaternion.from_axis_angle(axis, angle)
        if _as_space(space, "space") == "world":
            self.world_rotation = turn @ self.world_rotation
        else:
            self.rotation = self.rotation @ turn if space == "local" else turn @ self.rotation

    def orbit(self, point: ArrayLike, axis: ArrayLike, angle: float) -> None:
        """Swing round the line through `point` along `axis`, both in the world, turning with it as the Moon does."""
        centre, turn = as_vector(point, "point"), Quaternion.from_axis_angle(axis, angle)
        self.world_rotation = turn @ self.world_rotation
        self.world_position = centre + turn.apply(self.world_position - centre)

    def look_at(self, target: ArrayLike | Node, up: ArrayLike = (0, 0, 1)) -> None:
        """Turn to face a point in the world, or a node, with the node's own up as near to `up` as it can be."""
        point = target.world_position if isinstance(target, Node) else as_vector(target, "target")
        sight = (point - self.world_position).tolist()
        if not any(sight):
            raise ValueError(f"{self._label} cannot look at its own position, {tuple(point.tolist())}: move it first")
        looking = rotations.looking(sight, as_direction(up, "up").tolist())
        self.world_rotation = from_unit_components(rotations.multiply(looking, rotations.conjugate(self._facing())))

    # Between frames

    def to_world(self, points: ArrayLike) -> Floats:
        """Give the world's coordinates for points (..., 3) of this node's frame."""
        world = self._world_matrix()
        return moved(as_points(points), world[:3, :3], after=world[:3, 3])

    def to_local(self, points: ArrayLike) -> Floats:
        """Give this node's coordinates for points (..., 3) of the world."""
        return moved(as_points(points), self._inverse_linear(), before=-self._world_matrix()[:3, 3])

    def direction_to_world(self, directions: ArrayLike) -> Floats:
        """`to_world` for differences of points: they turn and scale, but do not move."""
        return moved(as_points(directions, "directions"), self._world_matrix()[:3, :3])

    def direction_to_local(self, directions: ArrayLike) -> Floats:
        """`to_local` for differences of points."""
        return moved(as_points(directions, "directions"), self._inverse_linear())

    def transform_to(self, other: Node | None = None) -> Transform:
        """Give other_from_self, as it is now, for points, directions and normals. None is the world."""
        return Transform(self._world_matrix() if other is None else other._from_world(self._world_matrix()))

    # What is drawn

    @property
    def visible(self) -> bool:
        """False hides this node and everything below it."""
        return self._visible

    @visible.setter
    def visible(self, visible: bool) -> None:
        if bool(visible) != self._visible:
            self._visible = bool(visible)
            self._revise()

    @property
    def helper(self) -> bool:
        """True shows this node and everything below it in colour only: never in depth, ids, picks or bounds."""
        return self._helper

    @helper.setter
    def helper(self, helper: bool) -> None:
        if bool(helper) != self._helper:
            self._helper = bool(helper)
            self._revise()

    @property
    def color(self) -> Any:
        """Assign it to colour every mesh, line and point below, apart from helpers. It reads as last assigned."""
        return vars(self).get("color")

    @color.setter
    def color(self, color: Any) -> None:
        self._paint_all("color", color)
        vars(self)["color"] = color

    @property
    def opacity(self) -> float:
        """From 0 to 1. Assign it to fade every mesh, line and point below, apart from helpers."""
        return vars(self).get("opacity", 1.0)

    @opacity.setter
    def opacity(self, opacity: float) -> None:
        opacity = fraction(opacity, "opacity")
        self._paint_all("opacity", opacity)
        vars(self)["opacity"] = opacity

    def bounds(self) -> Floats:
        """Give the exact box (2, 3), in the world, of the posed vertices here and below, lowest corner first.

        Hidden nodes and helpers do not count. With no vertices, the box is the node's own position.
        """
        farthest = reach_along(self, BOTH_WAYS)
        return np.array([self.world_position] * 2) if farthest is None else farthest.reshape(2, 3) * [[-1], [1]] + 0.0

    @property
    def triangle_count(self) -> int:
        """The triangles here and below. Hidden nodes and helpers do not count."""
        return sum(node._triangles() for node in counted_nodes(self))

    # Copies

    def copy(self) -> Self:
        """Copy this node and all below it, with their local poses and no parent. Geometry and materials are shared."""
        return cast("Self", copying.copy_of(self))

    def __copy__(self) -> Self:
        return self.copy()

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return copying.reduced(self)

    def __getstate__(self) -> dict[str, Any]:
        """The attributes to pickle, besides the name, the pose and the place in the tree."""
        return dict(vars(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({'' if self.name is None else repr(self.name)})"

    # For subclasses

    def _relink(self, copies: dict[Node, Node]) -> None:
        """Point this fresh copy's references at the `copies` of the nodes that were copied with it."""

    def _vertices(self) -> Any:
        """The posed vertices (V, 3) in the node's own frame, or None. A read-only array must never change."""

    def _triangles(self) -> int:
        """How many triangles this node itself has."""
        return 0

    def _paint(self, name: str, value: Any) -> None:
        """Take a `color` or an `opacity` that was assigned here or above."""

    def _revise(self) -> None:
        """Note a change in what this node draws, other than its pose."""
        self._tree.store.revise()
        note_edit(self)

    @property
    def _label(self) -> str:
        return search.label_of(self)

    def _world_matrix(self) -> Floats:
        """The cached world matrix. Never write to it."""
        return self._tree.world_matrix()

    # Details

    def _check_children(self, children: Iterable[Node]) -> None:
        """Raise `ValueError` if one of `children` is this node or stands above it."""
        suspects = set()
        for child in children:
            if child is self:
                raise ValueError(f"cannot parent {child._label} to itself: that would make a cycle")
            if child._tree.children and child._tree.store is self._tree.store:
                suspects.add(child)
        for above in self.ancestors() if suspects else ():
            if above in suspects:
                raise ValueError(
                    f"cannot parent {above._label} to {self._label}: {self._label} is its descendant, "
                    f"which would make a cycle; detach {self._label} first"
                )

    def _move_under(self, parent: Node | None) -> None:
        if parent is self.parent:
            return
        if parent is None:
            self._tree.detach()
        else:
            self._tree.attach(self, parent._tree, parent)
            note_edit(parent)
        note_edit(self)

    def _paint_all(self, name: str, value: Any) -> None:
        nodes = [self]
        for node in nodes:
            nodes += [child for child in node.children if not child._helper]
            node._paint(name, value)

    def _set_factor(self, which: slice, values: Components) -> None:
        factors = self._tree.store.factors_of(self._tree.row)
        factors[which] = values
        self._tree.store.set_factors(self._tree.row, factors)
        self._tree.moved(MOVED)

    def _swing(self, axis: Floats, direction: ArrayLike) -> None:
        self.world_rotation = Quaternion.between(axis, as_direction(direction, "direction")) @ self.world_rotation

    @classmethod
    @cache
    def _facing(cls) -> Components:
        """The turn that takes +X and +Z to this class's forward and up."""
        return rotations.looking(as_triple(cls._forward_axis, "forward"), as_triple(cls._up_axis, "up"))

    def _carried(self, turn: Components, matrix: Floats) -> Components:
        """The rotation whose forward and up are where `matrix` takes those of `turn`. Its inverse undoes this."""
        facing = self._facing()
        turned = carried(linear_part(matrix), rotations.multiply(turn, facing))
        return rotations.multiply(turned, rotations.conjugate(facing))

    def _under(self, parent: Node | None, world_turn: Components) -> Components:
        """The local rotation that gives this world rotation under `parent`."""
        return world_turn if parent is None else self._carried(world_turn, parent._inverse_linear())

    def _from_world(self, world_from_other: Floats) -> Floats:
        """self_from_other. The origins are subtracted first, which loses no digits far from the world's own."""
        matrix = world_from_other.copy()
        matrix[:3, 3] -= self._world_matrix()[:3, 3]
        matrix[:3] = self._inverse_linear() @ matrix[:3]
        return matrix

    def _inverse_linear(self) -> Floats:
        self._require_inverse()
        return np.linalg.inv(self._world_matrix()[:3, :3]).astype(float, copy=False)

    def _require_inverse(self) -> None:
        if handedness(linear_part(self._world_matrix())):
            return
        cause = self
        while cause.parent is not None and not handedness(linear_part(cause.parent._world_matrix())):
            cause = cause.parent
        raise ValueError(
            f"the world matrix of {self._label} is singular and has no inverse: {cause._label} flattens space "
            f"with a zero scale or parallel axes (its scale is {tuple(cause.scale.tolist())})"
        )


# These pass the guard by, which would double the cost of making a node.
_set_name, _set_tree = vars(Node)["name"].__set__, vars(Node)["_tree"].__set__


def _stand_together(first: Node | None, second: Node | None) -> bool:
    """Whether two nodes have one world matrix, so that no local pose has to change between them. None is the world."""
    one, other = (_WORLD if node is None else node._world_matrix().tobytes() for node in (first, second))
    return one == other


def tree_nodes(nodes: Iterable[Node]) -> list[TreeNode]:
    """The nodes' places in their trees, for the parts of this package that work on many at once."""
    return [node._tree for node in nodes]


def rigid_pose(node: Node) -> Floats:
    """world_from_node, (4, 4), without any scale."""
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = node.world_rotation.as_matrix(), node.world_position
    return pose


def require_nodes(values: Any, taker: str) -> None:
    """Raise `TypeError` unless all of `values` are nodes."""
    for value in values:
        if not isinstance(value, Node):
            raise TypeError(f"{taker} takes nodes, not {_with_advice(value, 'unpack it with *')}")


def require_subject(value: Any) -> None:
    """Raise `TypeError` unless `value` is a node, as what is drawn or played must be."""
    if not isinstance(value, Node):
        wrong = _with_advice(value, "put several in a marey.Scene, or in a row with marey.side_by_side")
        raise TypeError(f"the subject must be a Node, such as a Mesh, Model or Scene, not {wrong}")


def _with_advice(value: Any, for_a_list: str) -> str:
    """The type of what was given in place of a node, and what was probably meant."""
    kind = type(value).__name__
    if isinstance(value, list | tuple):
        return f"{kind}: {for_a_list}"
    if isinstance(value, str | PathLike):
        return f"{kind}: open a file with marey.load"
    if type(value).__module__.startswith("trimesh"):
        return f"{kind}: convert it with marey.load"
    return f"{kind}: wrap it in a marey.Mesh" if kind == "Geometry" else kind


def copy_in_place(node: AnyNode) -> AnyNode:
    """A copy with no parent, which stands where `node` now does in the world."""
    copy = node.copy()
    copy.matrix = node.world_matrix
    return copy
