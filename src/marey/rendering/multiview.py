"""Many views of one subject, as stacked arrays."""

import operator
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from marey import limits
from marey.drawlist.ids import IdMap
from marey.drawlist.snapshot import Snapshot
from marey.drawlist.view import View
from marey.maths.arrays import Floats, Size, as_floats, require_finite
from marey.motion.model import Model, constrained_nodes, models_in
from marey.rendering.frame import Frame, Outputs
from marey.rendering.survey import Poses, Survey
from marey.scene.cameras.camera import Camera
from marey.scene.cameras.framing import ground_of
from marey.scene.graph.flattening import FlatTree
from marey.scene.graph.hull import NOTHING, Hull, outermost
from marey.scene.graph.node import Node
from marey.scene.helpers import Floor
from marey.scene.lights import Light
from marey.scene.mesh import Mesh

_MOST_VIEWS, _MOST_WORK = 256, 1 << 23
"""What a thread takes between two chances for Ctrl-C: so many views, or pixels, triangles and matrix entries."""


class Frames(Outputs):
    """N frames. Each array has a leading axis of N, and `frames[i]` is one `Frame` that shares their memory."""

    def __init__(
        self, images: dict[str, np.ndarray], views: Sequence[View], camera_from_world: Floats, nodes: IdMap | None
    ) -> None:
        super().__init__(images, nodes)
        self._views, self._camera_from_world = views, camera_from_world

    @property
    def K(self) -> Floats:
        """(N, 3, 3)."""
        return np.array([view.intrinsics.matrix for view in self._views])

    @property
    def camera_from_world(self) -> Floats:
        """(N, 4, 4), in OpenCV's axes."""
        return self._camera_from_world.copy()

    def __len__(self) -> int:
        return len(self._views)

    def __getitem__(self, index: int) -> Frame:
        view = View.stack([self._views[operator.index(index)]], self._camera_from_world[index])
        return Frame({name: stack[index] for name, stack in self._images.items()}, view, self._nodes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Frames, (self._images, self._views, self._camera_from_world, None)

    def __repr__(self) -> str:
        return f"<{len(self)} Frames of {', '.join(self._images)}>"


class ViewStack(NamedTuple):
    """Some of a batch's frames: one, or as many as `view` is."""

    rows: int | np.ndarray
    snapshot: Snapshot
    view: View


class ViewBatch:
    """The cameras and poses of N frames, checked and paired."""

    def __init__(
        self, subject: Node, cameras: Camera | Sequence[Camera] | None, joint_values: ArrayLike | None, size: Size
    ) -> None:
        if cameras is None and joint_values is None:
            raise ValueError("render_batch needs cameras, joint_values or both")
        self._model = None if joint_values is None else _only_model(subject)
        self._poses = np.empty((1, 0)) if self._model is None else as_poses(joint_values, self._model)
        self._size, self._moving = size, _moved_by_joints(self._model)
        self._constrained = constrained_nodes(self._model) if self._model else set()
        self._is_rigid = not self._moving or not any(map(self._outgrows_matrices, subject.walk()))
        if cameras is None:
            cameras = Camera.looking_at(self._outline(subject), size=size) if len(self._poses) else []
        self._cameras = [cameras] if isinstance(cameras, Camera) else list(cameras)
        counts = {len(self._cameras), len(self._poses)}
        if len(counts - {1}) > 1 or 0 in counts:
            raise ValueError(
                f"cannot pair {len(self._cameras)} cameras with {len(self._poses)} poses:"
                " give as many of each, or only one of either"
            )
        self.count = max(counts)
        limits.check("frames", self.count, limits.FRAMES)
        views = [View.of(camera, size) for camera in self._cameras]
        self.views = views * (self.count // len(views))
        """Each frame's lens. Where it stands is in `camera_from_world`, once its part has been given out."""
        self.camera_from_world = np.resize([view.camera_from_world for view in views], (self.count, 4, 4))

    def parts(
        self, capture: Callable[[], Snapshot], tree: FlatTree, threads: int | None
    ) -> Generator[ViewStack, None, None]:
        """The frames in stacks for so many `threads`, where that can be done, and otherwise one by one."""
        if threads is None or self.count < 2 * threads or not self._is_rigid or not self._carry_cameras():
            yield from self._one_by_one(capture)
            return
        snapshot, (width, height) = capture(), self._size
        work = width * height + snapshot.matrices.size + snapshot.draw_list.primitive_count
        most = threads * min(_MOST_WORK // work + 1, _MOST_VIEWS)
        for alike in self._rows_by(lambda number: self.views[number].kind).values():
            for rows in np.split(alike, range(most, len(alike), most)):
                lenses = self.views[:1] if len(self._cameras) == 1 else [self.views[row] for row in rows.tolist()]
                yield ViewStack(
                    rows, self._posed(snapshot, tree, rows), View.stack(lenses, self.camera_from_world[rows])
                )

    def _one_by_one(self, capture: Callable[[], Snapshot]) -> Generator[ViewStack, None, None]:
        with closing(self._posing()) as poses:
            for number in range(self.count):
                if number < len(self._poses):
                    next(poses)
                    snapshot = capture()
                view = View.of(self._cameras[number % len(self._cameras)], self._size)
                self.camera_from_world[number] = view.camera_from_world
                yield ViewStack(number, snapshot, view)

    def _posing(self) -> Poses:
        with self._model.keeping_pose() if self._model else nullcontext():
            for pose in self._poses:
                if self._model:
                    self._model.set_joints(pose)
                yield pose

    def _posed(self, snapshot: Snapshot, tree: FlatTree, rows: np.ndarray) -> Snapshot:
        if not self._moving:
            return snapshot
        nodes, matrices = list(self._moving), np.repeat(snapshot.matrices[None], len(rows), axis=0)
        matrices[:, tree.places_of(nodes)] = self._world_matrices(rows, nodes)
        return replace(snapshot, matrices=matrices)

    def _outline(self, subject: Node) -> Floats:
        if not self._is_rigid:
            return Survey.of(subject, self._posing()).points
        hull, points, rows = Hull(subject, ground_of(subject)), NOTHING, np.arange(len(self._poses))
        step = max(_MOST_VIEWS * 16 // (len(self._moving) + 1), 1)
        for some in np.split(rows, range(step, len(rows), step)):
            points = outermost(points, hull.points(partial(self._world_matrices, some)))
        return points

    def _carry_cameras(self) -> bool:
        """Move the cameras that ride on links. Say whether they could be: a squashed link would shear its own."""
        if not self._constrained.isdisjoint(self._cameras):
            return False
        mounts = self._rows_by(lambda number: self._cameras[number] in self._moving and self._cameras[number])
        for camera, rows in mounts.items():
            if isinstance(camera, Camera):
                motions = camera.world_matrix @ np.linalg.pinv(self._world_matrices(rows, [camera])[:, 0])
                if not np.allclose(motions[:, :3, :3] @ motions[:, :3, :3].swapaxes(1, 2), np.eye(3), 0, 1e-12):
                    return False
                self.camera_from_world[rows] = camera.camera_from_world @ motions
        return True

    def _rows_by(self, key: Callable[[int], object]) -> dict[object, np.ndarray]:
        """The frames, grouped by a function of their camera's number."""
        if len(self._cameras) == 1:
            return {key(0): np.arange(self.count)}
        groups: dict[object, list[int]] = {}
        for number in range(self.count):
            groups.setdefault(key(number), []).append(number)
        return {each: np.array(rows) for each, rows in groups.items()}

    def _world_matrices(self, rows: np.ndarray, nodes: Sequence[Node]) -> Floats:
        return cast(Model, self._model).forward_kinematics(self._poses[rows % len(self._poses)], links=nodes)

    def _outgrows_matrices(self, node: Node) -> bool:
        """Whether the joints change more of a snapshot than forward kinematics gives: this node's matrix."""
        if node in self._constrained:
            return not isinstance(node, Camera)
        if isinstance(node, Mesh) and node.skin is not None:
            return any(each in self._moving or each in self._constrained for each in (node, *node.skin.joints))
        return isinstance(node, Light | Floor) and node in self._moving


def _moved_by_joints(model: Model | None) -> dict[Node, None]:
    """The nodes of a model whose world matrices depend on its joint values, parents first."""
    if model is None:
        return {}
    jointed, moved = {joint.node for joint in model.joints.values() if joint.freedoms}, dict[Node, None]()
    for node in model.walk():
        if node in jointed or node.parent in moved:
            moved[node] = None
    return moved


def _only_model(subject: Node) -> Model:
    if isinstance(subject, Model):
        return subject
    models = [model for model in models_in(subject) if model.joint_names]
    if len(models) != 1:
        raise ValueError(f"joint_values need a subject with one jointed Model in it, and this one has {len(models)}")
    return models[0]


def as_poses(joint_values: Any, model: Model) -> Floats:
    poses = np.atleast_2d(as_floats(joint_values, "joint_values"))
    if poses.shape[1:] != (len(model.joint_names),):
        raise ValueError(
            f"joint_values must have shape (N, {len(model.joint_names)}), with a column for each of joint_names,"
            f" not {poses.shape}"
        )
    require_finite(poses, "joint_values")
    return poses
