"""A pose in a tree of poses."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from marey.maths import rotations
from marey.maths.arrays import Floats, as_direction, as_points, as_vector
from marey.maths.bulk import moved
from marey.maths.components import Components, cross
from marey.maths.quaternion import Quaternion, RotationLike, from_unit_components
from marey.scene.edits import one_of
from marey.scene.graph import bounds as extent
from marey.scene.graph import links
from marey.scene.graph.factors import AT_REST, ROTATION, SCALE, carried, decompose, handedness
from marey.scene.graph.hierarchy import Hierarchy, require_nodes
from marey.scene.graph.pose_checks import as_affine, as_scale, as_triple, as_turn
from marey.scene.graph.readout import readout
from marey.scene.graph.store import MOVED, UNFACTORED, Store, linear_part

if TYPE_CHECKING:
    from marey.maths.transform import Transform

Space = Literal["local", "parent", "world"]
_as_space = one_of(*get_args(Space))


class Node(Hierarchy):
    """A named pose, with a parent and children. Its local matrix is T @ R @ S, and its forward is its +X.

    The arrays that its properties give are read-only copies: assign a whole value, or use `+=`.

    >>> arm, hand = Node("arm", position=(0, 0, 1)), Node("hand", position=(2, 0, 0))
    >>> arm.add(hand)
    >>> arm.rotate((0, 0, 1), np.pi / 2)
    >>> hand.world_position.round()
    array([0., 2., 1.])
    """

    __slots__ = ()
    _forward_axis: ClassVar[tuple[float, float, float]] = (1, 0, 0)
    _up_axis: ClassVar[tuple[float, float, float]] = (0, 0, 1)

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
        self._begin(name, Store(), 0)
        if position is not None:
            self.position = position
        if rotation is not None or scale is not None:
            factors = AT_REST.copy()
            if rotation is not None:
                factors[ROTATION] = as_turn(rotation)
            if scale is not None:
                factors[SCALE] = as_scale(scale)
            self._store.set_factors(0, factors)

    # The local pose

    @property
    def position(self) -> Floats:
        """The origin, in the parent's frame."""
        return readout(self._store.matrices[self._row, :3, 3].copy())

    @position.setter
    def position(self, position: ArrayLike) -> None:
        store, row = self._store, self._row
        matrices = store.matrices
        matrices[row, 0, 3], matrices[row, 1, 3], matrices[row, 2, 3] = as_triple(position, "position")
        self._moved(store.flags[row] | MOVED)

    @property
    def rotation(self) -> Quaternion:
        """The turn from the parent's axes."""
        return from_unit_components(self._store.factors_of(self._row)[ROTATION])

    @rotation.setter
    def rotation(self, rotation: RotationLike) -> None:
        self._set_factor(ROTATION, as_turn(rotation))

    @property
    def scale(self) -> Floats:
        """The length of each axis, negative for a mirror. One number sets all three."""
        return readout(np.array(self._store.factors_of(self._row)[SCALE]))

    @scale.setter
    def scale(self, scale: ArrayLike) -> None:
        self._set_factor(SCALE, as_scale(scale))

    @property
    def matrix(self) -> Floats:
        """parent_from_node, (4, 4). Any affine matrix or `Transform` may be assigned, and is kept exactly."""
        return readout(self._store.matrices[self._row].copy())

    @matrix.setter
    def matrix(self, matrix: ArrayLike | Transform) -> None:
        self._store.matrices[self._row] = as_affine(matrix, "matrix")
        self._moved(MOVED | UNFACTORED)

    # The world pose. Assigning any of it changes the local pose.

    @property
    def world_position(self) -> Floats:
        """The origin, in the world."""
        return readout(self._world_matrix()[:3, 3])

    @world_position.setter
    def world_position(self, position: ArrayLike) -> None:
        point = as_vector(position, "world_position")
        self.position = point if self._parent is None else self._parent.to_local(point)

    @property
    def world_rotation(self) -> Quaternion:
        """The turn from the world's axes.

        Where an ancestor's scale slants or mirrors the node's axes, this is the turn that has the same forward and, as
        nearly as it can, the same up.
        """
        if self._parent is None:
            return self.rotation
        return from_unit_components(self._carried(self.rotation._xyzw, self._parent._world_matrix()))

    @world_rotation.setter
    def world_rotation(self, rotation: RotationLike) -> None:
        self._set_factor(ROTATION, self._under(self._parent, as_turn(rotation)))

    @property
    def world_scale(self) -> Floats:
        """The length of each axis in the world, negative where it runs against that axis of `world_rotation`."""
        return readout(np.array(decompose(linear_part(self._world_matrix()), self.world_rotation._xyzw)[SCALE]))

    @world_scale.setter
    def world_scale(self, scale: ArrayLike) -> None:
        wanted = as_scale(scale)
        if self._parent is not None:
            self._parent._require_inverse()
        self.scale = 1.0
        self.scale = np.divide(wanted, self.world_scale)

    @property
    def world_matrix(self) -> Floats:
        """world_from_node, (4, 4): the parent's world matrix @ `matrix`."""
        return readout(self._world_matrix())

    @world_matrix.setter
    def world_matrix(self, matrix: ArrayLike | Transform) -> None:
        world = as_affine(matrix, "world_matrix")
        self.matrix = world if self._parent is None else self._parent._from_world(world)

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
            self.position += step if self._parent is None else self._parent.direction_to_local(step)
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

    @property
    def color(self) -> Any:
        """Assign it to colour every mesh, line and point below, apart from helpers. It reads as last assigned."""
        return vars(self).get("color")

    @color.setter
    def color(self, color: Any) -> None:
        from marey.scene.drawable import Drawable

        parts = [self]
        for part in parts:
            parts += [child for child in part.children if not child._helper]
            if isinstance(part, Drawable):
                part.color = color
        vars(self)["color"] = color

    def set_parent(self, parent: Node | None, keep_world: bool = True) -> None:
        """Move under `parent`, or out of the tree if it is None.

        With `keep_world`, no point of the node moves in the world, even if that takes shear.
        Without it, the local pose stays.
        """
        if parent is not None:
            require_nodes([parent], "set_parent")
            links.check_parenting(parent, [self])
        if keep_world and parent is not self._parent:
            matrix = self._world_matrix() if parent is None else parent._from_world(self._world_matrix())
            # Factoring around the same world rotation keeps each negative scale on its axis.
            factors = decompose(linear_part(matrix), self._under(parent, self.world_rotation._xyzw))
            self._store.matrices[self._row], self._store.factors[self._row] = as_affine(matrix, "matrix"), factors
            self._moved(MOVED)
        links.relink(self, parent)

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
        from marey.maths.transform import Transform

        return Transform(self._world_matrix() if other is None else other._from_world(self._world_matrix()))

    # What is drawn

    def bounds(self) -> Floats:
        """Give the exact box (2, 3), in the world, of the posed vertices here and below, lowest corner first.

        Hidden nodes and helpers do not count. With no vertices, the box is the node's own position.
        """
        return extent.bounds(self)

    @property
    def triangle_count(self) -> int:
        """The triangles here and below. Hidden nodes and helpers do not count."""
        return sum(node._triangles() for node in extent.counted(self))

    def _vertices(self) -> Any:
        """For subclasses: the posed vertices (V, 3) in the node's own frame, or None.

        A read-only array is indexed once, so it must never change.
        """

    def _triangles(self) -> int:
        """For subclasses: how many triangles this node itself has."""
        return 0

    def _set_factor(self, which: slice, values: Components) -> None:
        factors = self._store.factors_of(self._row)
        factors[which] = values
        self._store.set_factors(self._row, factors)
        self._moved(MOVED)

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
        while cause._parent is not None and not handedness(linear_part(cause._parent._world_matrix())):
            cause = cause._parent
        raise ValueError(
            f"the world matrix of {self._label} is singular and has no inverse: {cause._label} flattens space "
            f"with a zero scale or parallel axes (its scale is {tuple(cause.scale.tolist())})"
        )
