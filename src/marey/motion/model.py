"""A tree of nodes, with the joints and clips that move it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from os import PathLike
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, cast
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from marey import forks
from marey.maths.arrays import (
    Floats,
    as_finite,
    as_floats,
    as_number,
    as_positive,
    as_vector,
    frozen,
    require_finite,
)
from marey.maths.quaternion import RotationLike, as_rotation
from marey.motion.binding import Binding, Footprint, local_matrices
from marey.motion.clip import NOT_A_FILE, Clip, Clips, recording_times
from marey.motion.constraints import Constraint
from marey.motion.joint import Joint
from marey.motion.kinematics.forward import KinematicTree, world_matrices
from marey.motion.kinematics.joint_space import JointModel, JointSpace
from marey.motion.poses import DEFORMATIONS, PLACEMENT, Property, read, unshare, write
from marey.scene.graph.gathering import with_ancestors
from marey.scene.graph.group import NodeGroup
from marey.scene.graph.node import Node
from marey.scene.graph.readout import readout
from marey.scene.upright import YUp, stand_up

if TYPE_CHECKING:  # It imports the compiler.
    from marey.motion.kinematics.chain import Chain

ClipLike: TypeAlias = Clip | str | int
"""A clip, or the name or index of one of the model's own."""

JointValues: TypeAlias = Mapping[str, ArrayLike] | ArrayLike


class Model(Node):
    """A robot, a character or a mesh. Joints and clips move the nodes below it, so the model itself is yours to place.

    It starts at rest: every joint at its own, 0 by default, and every other node as it was given.
    """

    _refused: ClassVar[Mapping[str, str]] = {
        "q qpos joint_angles joint_positions": "assign joint_values",
        "clip animation time": "call pose(clip, time)",
    }
    column_layout: tuple[str, ...] | None = None
    """What each column of a motion without labels holds, if the model's format fixes that, as MJCF does with `qpos`."""
    _values: Floats
    _posed: Footprint | None = None
    _default: tuple[Clip, Clip] | None = None
    """The first of `clips`, and what stands in for it by default."""

    def __init__(
        self,
        *children: Node,
        name: str | None = None,
        joints: Iterable[Joint] = (),
        clips: Iterable[Clip] = (),
        constraints: Iterable[Constraint] = (),
        links: Iterable[Node] = (),
        position: ArrayLike | None = None,
        rotation: RotationLike | None = None,
        scale: ArrayLike | None = None,
    ) -> None:
        super().__init__(name, position=position, rotation=rotation, scale=scale)
        self.add(*children)
        self.front = (0, -1, 0) if any(isinstance(child, YUp) for child in children) else (1, 0, 0)
        nodes = dict.fromkeys(self.walk())
        self._joints = _by_name(joints, nodes)
        self._space = _joint_space(list(self._joints.values()))
        self._base: Node = self
        while len(self._base.children) == 1 and (self._base is self or self._base.name is None):
            self._base = self._base.children[0]
        jointed = {each for joint in self._joints.values() for each in (joint.node, self._base)}
        usual = (node for node in list(nodes)[1:] if (node in jointed if jointed else node.name))
        self._links = tuple(links) or tuple(usual)
        if strangers := [link for link in self._links if link not in nodes]:
            raise ValueError(f"the link {strangers[0]!r} is not in the model")
        self.clips, self._constraints = clips, tuple(constraints)
        self._rest: dict[Property, Floats] = {}
        self._begin_caches()
        self._move_joints(self._space.rest)
        keyed = [part for clip in self._clips for part in clip.channels if part[0] in nodes]
        self._note_rest(cast("list[Property]", keyed))

    @classmethod
    def from_joint_positions(
        cls,
        positions: ArrayLike,
        parents: ArrayLike,
        *,
        fps: float | None = None,
        times: ArrayLike | None = None,
        names: Sequence[str] | None = None,
        up: str = "z",
        bone_size: float = 1.0,
        name: str | None = None,
    ) -> Model:
        """A skeleton whose one clip plays `positions` (frames, joints, 3). A root's entry in `parents` is -1.

        Its `links` are the joints, in the order given. NaN hides a joint in that frame. `up` is the array's up axis,
        such as "y". `bone_size` multiplies the bones' thickness.
        """
        from marey.motion.sequences import as_frames, skeleton_sequences

        frames = as_frames(positions, "positions", gaps=True)
        take = frames, recording_times(len(frames), fps, times)
        joints, clips = skeleton_sequences([take], parents, names=names, bone_size=as_positive(bone_size, "bone_size"))
        clips[0].fps = fps or clips[0].fps
        roots = [joint for joint in joints if joint.parent is None]
        return cls(*stand_up(roots, up), name=name, clips=clips, links=joints)

    @classmethod
    def from_vertices(
        cls,
        vertices: ArrayLike,
        faces: ArrayLike,
        *,
        fps: float | None = None,
        times: ArrayLike | None = None,
        up: str = "z",
        name: str | None = None,
    ) -> Model:
        """A mesh, called "surface", whose one clip plays `vertices` (frames, vertices, 3), whose up axis is `up`."""
        from marey.motion.sequences import as_frames, vertex_sequence

        frames = as_frames(vertices, "vertices")
        nodes, clip = vertex_sequence(frames, faces, times=recording_times(len(frames), fps, times))
        clip.fps = fps or clip.fps
        return cls(*stand_up(nodes, up), name=name, clips=[clip])

    # Parts

    @property
    def base(self) -> Node:
        """What a moving base moves: the root link. A model with several roots is its own base."""
        return self._base

    @property
    def links(self) -> tuple[Node, ...]:
        """Those that it was given, or else the base and each joint's node, or with no joints every named node."""
        return self._links

    @property
    def link_names(self) -> list[str | None]:
        return [link.name for link in self._links]

    @property
    def front(self) -> Floats:
        """The way that it faces, in its own frame, for views such as "front": +X, or -Y if it was made with Y up."""
        return self._front

    @front.setter
    def front(self, direction: ArrayLike) -> None:
        vector = as_vector(direction, "front")
        self._front = frozen(vector / as_positive(float(np.linalg.norm(vector)), "the length of front"))

    @property
    def clips(self) -> Clips:
        """A list, which may also be indexed by name."""
        return self._clips

    @clips.setter
    def clips(self, clips: Iterable[Clip]) -> None:
        self._clips = Clips(clips)

    @property
    def default_clip(self) -> Clip | None:
        """What plays if no clip is named: the first, or what was assigned here while that one was the first."""
        first = next(iter(self._clips), None)
        return self._default[1] if self._default and self._default[0] is first else first

    @default_clip.setter
    def default_clip(self, clip: ClipLike) -> None:
        if not self._clips:
            raise ValueError(f"{self._label} has no clips for a default to stand in for: add it to clips")
        self._default = self._clips[0], self.clip(clip)

    # Joints

    @property
    def joints(self) -> Mapping[str, Joint]:
        """Every joint by name, fixed and mimic ones too."""
        return MappingProxyType(self._joints)

    @property
    def joint_names(self) -> list[str]:
        """The free joints, in the order of a vector of values. A joint with several values names each."""
        return list(self._space.names)

    @property
    def joint_limits(self) -> Floats:
        """The lower and upper limit (joints, 2) for each of `joint_names`, infinite where there is none."""
        return frozen(self._space.limits.copy())

    @property
    def joint_values(self) -> Floats:
        """A value for each of `joint_names`."""
        return readout(self._values.copy())

    @joint_values.setter
    def joint_values(self, values: ArrayLike) -> None:
        self.set_joints(values)

    def set_joints(self, values: JointValues, *, degrees: bool = False) -> None:
        """Set some joints by name, or all of them from a vector. No value is ever clamped to its limits."""
        vector = self._as_values(values, degrees)
        if vector.ndim != 1:
            raise ValueError(f"set_joints takes one pose, not {vector.shape[:-1]}; forward_kinematics takes many")
        self._move_joints(vector.copy())

    def reach(
        self,
        link: Node | str,
        position: ArrayLike,
        rotation: RotationLike | None = None,
        *,
        nearest: bool = False,
        joints: Iterable[str] | None = None,
        point: ArrayLike = (0, 0, 0),
        tolerance: float = 1e-5,
    ) -> Floats:
        """Set the joints, within their limits, so that a link is at a world `position`, and turned to `rotation`.

        Gives the joint values. For a path of positions (N, 3) it gives (N, joints), and the model ends at the last.

        Args:
            nearest: Come as near as can be found to a goal that is out of reach, instead of raising `ValueError`.
            joints: Those that may move. By default, all between the base and the link but planar and floating ones.
            point: What is brought to `position`, in the link's frame.
            tolerance: The largest miss that counts as reached, in the scene's units and in radians.
        """
        with forks.put_off():
            from marey.motion.kinematics.inverse import solve

        space, goals = self._space, _as_goals(position, rotation)
        if joints is None:
            mobile = (joint.name for joint in self._joints.values() if joint.kind in ("planar", "floating"))
            free = set(range(len(space.names))).difference(*map(space.columns_of, mobile))
        else:
            free = set().union(*map(space.columns_of, [joints] if isinstance(joints, str) else joints))
        chain, columns = self._chain(link, point).among(free, self._values)
        if not columns:
            raise ValueError(f"no joint that may move is between the base and {link!r}")
        limits, tolerance = np.sort(space.limits[columns]), as_positive(tolerance, "tolerance")
        path = goals.reshape(-1, 4, 4)
        solved, misses = solve(chain, limits, self._values[columns], path, tolerance, rotate=rotation is not None)
        if not nearest and (missed := ~(misses <= tolerance).all(axis=1)).any():
            goal = missed.argmax()
            raise ValueError(
                f"{link!r} cannot reach {path[goal, :3, 3].round(6).tolist()}"
                + (f", goal {goal} of the path," if goals.ndim > 2 else "")
                + f" within the joints' limits: the best pose found is {misses[goal, 0]:.3g} away"
                + ("" if rotation is None else f", and turned {misses[goal, 1]:.3g} radians from it")
                + "; nearest=True takes that pose"
            )
        values = np.tile(self._values, (len(path), 1))
        values[:, columns] = solved
        self._move_joints(values[-1].copy())
        return values.reshape(*goals.shape[:-2], -1)

    # Clips

    def clip(self, clip: ClipLike) -> Clip:
        """One of `clips`, by name or index. A `Clip` comes back as it is."""
        if isinstance(clip, Clip):
            return clip
        if isinstance(clip, PathLike):
            raise TypeError(NOT_A_FILE.format(str(clip)))
        if not isinstance(clip, str | int | np.integer):
            raise TypeError(f"expected a Clip, or the name or index of one, not {type(clip).__name__}")
        if not isinstance(clip, str) and not -len(self._clips) <= clip < len(self._clips):
            raise IndexError(f"there is no clip {clip}: the model has {len(self._clips)}")
        return self._clips[clip]

    def pose(self, clip: ClipLike, time: float) -> None:
        """Take a clip's pose. Joints that it leaves out go to rest, and so does whatever the last clip moved."""
        binding = self._bind(clip)
        pose = binding.sample(as_number(time, "time"))
        if binding.footprint is not self._posed:
            self._release()
            self._posed = binding.footprint
            for part in binding.footprint.deformed:
                unshare(*part)
        self._move_joints(pose["joint"][:, 0], constrain=False)
        binding.show(pose)
        self._constrain()

    def rest(self) -> None:
        """Undo `set_joints` and `pose`."""
        self._release()
        self._move_joints(self._space.rest)

    def check(self, clip: ClipLike) -> Clip:
        """Give the clip back, or raise `ValueError` if it moves what this model lacks, or was made for another rig."""
        self._bind(clip)
        return self.clip(clip)

    @contextmanager
    def keeping_pose(self) -> Iterator[None]:
        """Put every node and joint back as it is now, when the `with` block ends."""
        nodes, values, posed = NodeGroup(self.walk()), self._values, self._posed
        matrices = nodes.matrices
        deformed = {part: read(*part) for part in self._rest if part[1] in DEFORMATIONS}
        try:
            yield
        finally:
            self._release()
            self._values, self._posed = values, posed
            for part, value in deformed.items():
                write(*part, value)
            for index in np.flatnonzero((nodes.matrices != matrices).any(axis=(1, 2))).tolist():
                nodes[index].matrix = matrices[index]

    # Whole motions. None of these moves the model.

    def forward_kinematics(
        self,
        values: JointValues | Clip | str,
        *,
        times: ArrayLike | None = None,
        links: Iterable[Node | str] | None = None,
        degrees: bool = False,
    ) -> Floats:
        """The world matrices (..., links, 4, 4) of `links`, by default the model's own, over a whole motion.

        `values` is joint values (..., joints), arrays of them by name, or a clip, at `times` or else on each frame.
        """
        wanted = self._links if links is None else list(map(self._link, links))
        if isinstance(values, Clip | str):
            return self._clip_matrices(values, times, wanted)
        if times is not None:
            raise TypeError("times go with a clip, not with joint values")
        poses = self._as_values(values, degrees)
        rows = poses.reshape(np.prod(poses.shape[:-1], dtype=int), poses.shape[-1])
        if constrained_nodes(self).isdisjoint(wanted):
            tree, bodies = self._kinematic_tree(wanted)
            matrices = tree.forward_kinematics(rows, bodies)
        else:
            matrices = self._pose_by_pose(self.set_joints, rows, wanted)
        return matrices.reshape(*poses.shape[:-1], *matrices.shape[1:])

    def jacobian(self, link: Node | str, values: JointValues | None = None, *, point: ArrayLike = (0, 0, 0)) -> Floats:
        """How fast a link moves for a unit rate of each joint: (..., 6, joints), now or at `values` (..., joints).

        The rows are the velocity of `point`, which is in the link's frame, then the angular velocity, in world axes.
        """
        with forks.put_off():
            from marey.motion.kinematics.chain import jacobians

        poses = self._values if values is None else self._as_values(values, False)
        rows = poses.reshape(np.prod(poses.shape[:-1], dtype=int), poses.shape[-1])
        return jacobians(self._chain(link, point), rows).reshape(*poses.shape[:-1], 6, poses.shape[-1])

    def joint_positions(self, clip: ClipLike = 0, times: ArrayLike | None = None) -> Floats:
        """The world positions (frames, links, 3) of `links` during a clip, at `times` or else on each frame."""
        return self._clip_matrices(clip, times, self._links)[..., :3, 3].copy()

    def joint_trajectory(self, clip: ClipLike = 0, times: ArrayLike | None = None) -> Floats:
        """The values (frames, joints) of `joint_names` during a clip, at `times` or else on each frame."""
        moments = self._moments(clip, times)
        values = self._bind(clip).sample(moments.ravel())["joint"][..., 0]
        return (
            np.broadcast_to(values, (moments.size, len(self._values)))
            .reshape(moments.shape + self._values.shape)
            .copy()
        )

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_bindings"} | {
            "_last_chain": None
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _bindings=WeakKeyDictionary())

    def _relink(self, copies: dict[Node, Node]) -> None:
        def twin(node: Node) -> Node:
            """A part that has left the model is not copied, and the copy must not move the original."""
            return copies[node] if node in copies else node.copy()

        self._joints = {name: copy(joint) for name, joint in self._joints.items()}
        for joint in self._joints.values():
            vars(joint).update(node=twin(joint.node))
        self._constraints = tuple(constraint.on(twin) for constraint in self._constraints)
        self._base, self._links = twin(self._base), tuple(map(twin, self._links))
        clips = {clip: clip._retargeted(copies) for clip in (*self._clips, *(self._default or ()))}
        self.clips = [clips[clip] for clip in self._clips]
        self._default = self._default and (clips[self._default[0]], clips[self._default[1]])
        self._rest = {(copies[node], channel): rest for (node, channel), rest in self._rest.items() if node in copies}
        self._posed = self._posed.among(copies) if self._posed else None
        for part in self._rest:
            unshare(*part)
        self._begin_caches()

    def _begin_caches(self) -> None:
        self._origins = _origins(self._joints.values())
        self._moving = NodeGroup(self._origins)
        self._last_chain: tuple[object, Chain] | None = None
        self._bindings: WeakKeyDictionary[Clip, Binding] = WeakKeyDictionary()

    def _link(self, link: Node | str) -> Node:
        return self.find(link) if isinstance(link, str) else link

    def _kinematic_tree(self, wanted: Sequence[Node]) -> tuple[KinematicTree, list[int]]:
        """The nodes as they are placed now, with all above them, and the numbers there of `wanted`."""
        nodes, parents, numbers = with_ancestors([*self._moving, *wanted])
        matrices, jointed = np.array([node.matrix for node in nodes]), len(self._moving)
        return KinematicTree(parents, matrices, self._space, numbers[:jointed]), numbers[jointed:]

    def _chain(self, link: Node | str, point: ArrayLike) -> Chain:
        """Making one takes longer than solving it, so the last is kept until a node on it is moved."""
        from marey.motion.kinematics.chain import Chain

        node, tip = self._link(link), np.eye(4)
        tip[:3, 3] = as_finite(point, "point", (3,))
        key = [each if each in self._origins else each.matrix.tobytes() for each in (node, *node.ancestors())]
        if self._last_chain is None or self._last_chain[0] != (key, tip.tobytes()):
            tree, (body,) = self._kinematic_tree([node])
            self._last_chain = (key, tip.tobytes()), Chain.to(tree, body, tip)
        return self._last_chain[1]

    def _as_values(self, values: Any, degrees: bool) -> Floats:
        """Finite values (..., joints), in radians. Joints that a mapping leaves out keep their present values."""
        space, names = self._space, self._space.names
        if hasattr(values, "keys"):
            named = dict(values)
            columns, given = space.select(named)
            vector = np.empty((*given.shape[:-1], len(names)))
            vector[...] = self._values
            vector[..., columns] = np.where(space.turns[columns], np.radians(given), given) if degrees else given
        else:
            vector = as_floats(values, "joint values")
            if vector.shape[-1:] != (len(names),):
                raise ValueError(
                    f"the model takes {len(names)} joint values ({', '.join(names):.500}), not the shape "
                    f"{vector.shape}; to give only some, use a mapping from their names"
                )
            vector = np.where(space.turns, np.radians(vector), vector) if degrees else vector
        if b"\0" in (finite := np.isfinite(vector)).tobytes():
            column = np.argwhere(~finite)[0, -1]
            require_finite(vector[..., column], f"joint {names[column]!r}")
        return vector

    def _move_joints(self, values: Floats, *, constrain: bool = True) -> None:
        if len(values):
            self._moving.matrices = self._space.matrices(values[None])[:, 0]
        self._values = values
        if constrain:
            self._constrain()

    def _constrain(self) -> None:
        for constraint in self._constraints:
            constraint.apply()

    def _note_rest(self, parts: list[Property]) -> None:
        """Remember the present values of some properties, and the whole placement of each node that they move."""
        placed = NodeGroup({node for node, channel in parts if channel in PLACEMENT} - self._origins.keys())
        if len(placed):
            values = placed.positions, placed.rotations.as_xyzw(), placed.scales, placed.matrices
            for channel, rows in zip((*PLACEMENT, "matrix"), map(np.array, values), strict=True):
                self._rest |= {(node, channel): row for node, row in zip(placed, rows, strict=True)}
        for node, channel in parts:  # A joint's node is at rest at its origin, and deformations are read one by one.
            self._at_rest((node, channel))

    def _at_rest(self, part: Property) -> Floats:
        if part not in self._rest:
            node, channel = part
            if node in self._origins and channel not in DEFORMATIONS:  # Its joint may have moved it already.
                origin, node = self._origins[node], Node()
                node.matrix = origin
            self._rest[part] = read(node, channel)
        return self._rest[part]

    def _release(self) -> None:
        if self._posed:
            self._posed.restore()
        self._posed = None

    def _bind(self, clip: ClipLike) -> Binding:
        clip = self.clip(clip)
        if (binding := self._bindings.get(clip)) is None or not binding.is_current(self):
            binding = self._bindings[clip] = Binding(
                clip, self, self._base, self._joints.values(), self._space, self._at_rest, _resting_matrix
            )
        return binding

    def _moments(self, clip: ClipLike, times: ArrayLike | None) -> Floats:
        moments = self.clip(clip).frame_times() if times is None else as_floats(times, "times")
        require_finite(moments, "times")
        return moments

    def _pose_by_pose(self, take: Callable[[Any], None], poses: Floats, wanted: Sequence[Node]) -> Floats:
        """World matrices (poses, wanted, 4, 4) for nodes that constraints place, which no kinematic tree has."""
        matrices = np.empty((len(poses), len(wanted), 4, 4))
        with self.keeping_pose():
            for row, pose in zip(matrices, poses, strict=True):
                take(pose)
                row[:] = [node.world_matrix for node in wanted]
        return matrices

    def _clip_matrices(self, clip: ClipLike, times: ArrayLike | None, wanted: Sequence[Node]) -> Floats:
        binding, moments = self._bind(clip), self._moments(clip, times)
        if not constrained_nodes(self).isdisjoint(wanted):
            world = self._pose_by_pose(partial(self.pose, clip), moments.ravel(), wanted)
            return world.reshape(*moments.shape, *world.shape[1:])
        released, resting, _ = self._posed or ((), (), ())
        placed = binding.footprint.nodes
        tree, numbers = self._kinematic_tree([*released, *placed, *wanted])
        driven = [*numbers[: len(released)], *tree.jointed, *numbers[len(released) : len(released) + len(placed)]]

        def moved(run: slice) -> dict[int, Floats]:
            pose = binding.sample(moments.ravel()[run])
            jointed = self._space.matrices(np.atleast_2d(pose["joint"][..., 0]))
            keyed = np.moveaxis(local_matrices(pose), -3, 0) if placed else ()
            return dict(zip(driven, (*resting, *jointed, *keyed), strict=True))

        world = world_matrices(tree.parents, tree.matrices, moved, moments.size, numbers[len(released) + len(placed) :])
        return world.reshape(*moments.shape, *world.shape[1:])


def models_in(subject: Node) -> list[Model]:
    """The models at and below `subject`."""
    return [node for node in subject.walk() if isinstance(node, Model)]


def model_of(node: Node) -> Model | None:
    """The nearest model at or above `node`."""
    return next((each for each in (node, *node.ancestors()) if isinstance(each, Model)), None)


def constrained_nodes(model: Model) -> set[Node]:
    """The nodes that its constraints place, and all below them. Their places are known only by posing it."""
    return {node for constraint in model._constraints for top in constraint.driven for node in top.walk()}


def _resting_matrix(node: Node) -> Floats:
    model = model_of(node)
    return node.matrix if model is None else model._rest.get((node, "matrix"), node.matrix)


def _by_name(joints: Iterable[Joint], nodes: dict[Node, None]) -> dict[str, Joint]:
    named: dict[str, Joint] = {}
    for joint in joints:
        if joint.name in named:
            raise ValueError(f"two joints are named {joint.name!r}")
        if joint.node not in nodes:
            raise ValueError(f"joint {joint.name!r} moves {joint.node!r}, which is not in the model")
        named[joint.name] = joint
    return named


def _origins(joints: Iterable[Joint]) -> dict[Node, Floats]:
    """The nodes that joints move, each with the origin of its first joint."""
    origins: dict[Node, Floats] = {}
    for joint in joints:
        if joint.freedoms:
            origins.setdefault(joint.node, joint.origin)
    return origins


def _joint_space(joints: Sequence[Joint]) -> JointSpace:
    origins = _origins(joints)
    bodies = {node: body for body, node in enumerate(origins)}
    models = [JointModel(joint.name, bodies.get(joint.node, -1), joint.freedoms, joint.mimic) for joint in joints]
    return JointSpace(models, np.array(list(origins.values())).reshape(-1, 4, 4))


def _as_goals(position: ArrayLike, rotation: RotationLike | None) -> Floats:
    """One matrix, or (N, 4, 4)."""
    positions = as_floats(position, "position")
    turns = np.eye(3) if rotation is None else as_rotation(rotation).as_matrix()
    counts = {positions.shape[:-1], turns.shape[:-2]} - {()}
    if positions.shape[-1:] != (3,) or len(counts) > 1 or any(len(count) > 1 or 0 in count for count in counts):
        raise ValueError(
            "reach takes a position (3,) or a path of them (N, 3), and one rotation or N, not the shapes"
            f" {positions.shape} and {turns.shape[:-2]}"
        )
    require_finite(positions, "position")
    goals = np.zeros((*max(counts, default=()), 4, 4))
    goals[..., :3, :3], goals[..., :3, 3] = turns, positions
    return goals
