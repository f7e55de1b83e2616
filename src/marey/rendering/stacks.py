"""Many views of one subject, as stacked arrays."""

import operator
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from marey import limits
from marey.drawlist.ids import IdMap
from marey.drawlist.snapshot import FrameInput, Snapshot
from marey.drawlist.view import View
from marey.jit.threads import share_out
from marey.maths.arrays import Floats, Size, as_floats, require_finite
from marey.motion.model import Model, models_in
from marey.rendering.frame import Frame, Outputs
from marey.rendering.survey import Poses, Survey
from marey.scene.cameras.camera import Camera
from marey.scene.graph.node import Node


class Frames(Outputs):
    """N frames. Each array has a leading axis of N, and `frames[i]` is one `Frame` that shares their memory."""

    def __init__(self, images: dict[str, np.ndarray], views: Sequence[View], nodes: IdMap | None) -> None:
        super().__init__(images, nodes)
        self._views = views

    @property
    def K(self) -> Floats:
        """(N, 3, 3)."""
        return np.array([view.intrinsics.matrix for view in self._views])

    @property
    def camera_from_world(self) -> Floats:
        """(N, 4, 4), in OpenCV's axes."""
        return np.array([view.camera_from_world for view in self._views])

    def __len__(self) -> int:
        return len(self._views)

    def __getitem__(self, index: int) -> Frame:
        view = self._views[operator.index(index)]
        return Frame({name: stack[index] for name, stack in self._images.items()}, view, self._nodes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Frames, (self._images, self._views, None)

    def __repr__(self) -> str:
        return f"<{len(self)} Frames of {', '.join(self._images)}>"


class Pairing:
    """The cameras and poses of a batch, checked and paired."""

    def __init__(
        self, subject: Node, cameras: Camera | Sequence[Camera] | None, joint_values: ArrayLike | None, size: Size
    ) -> None:
        if cameras is None and joint_values is None:
            raise ValueError("render_batch needs cameras, joint_values or both")
        self._model = None if joint_values is None else _only_model(subject)
        self._poses = np.empty((1, 0)) if self._model is None else as_poses(joint_values, self._model)
        if cameras is None:
            cameras = (
                Camera.looking_at(Survey.of(subject, self._posing()).points, size=size) if len(self._poses) else []
            )
        self._cameras = [cameras] if isinstance(cameras, Camera) else list(cameras)
        counts = {len(self._cameras), len(self._poses)}
        if len(counts - {1}) > 1 or 0 in counts:
            raise ValueError(
                f"cannot pair {len(self._cameras)} cameras with {len(self._poses)} poses:"
                " give as many of each, or only one of either"
            )
        self.count = max(counts)
        limits.check("frames", self.count, limits.FRAMES)

    def takes(
        self, stage: Callable[[], Snapshot], aim: Callable[[Snapshot, Camera], FrameInput]
    ) -> Generator[FrameInput, None, None]:
        """Pose the subject for each shot in turn. Closing this puts the model back as it was."""
        with self._keeping_pose():
            for number in range(self.count):
                if number < len(self._poses):
                    self._pose(number)
                    snapshot = stage()
                yield aim(snapshot, self._cameras[number % len(self._cameras)])

    def _posing(self) -> Poses:
        with self._keeping_pose():
            for number in range(len(self._poses)):
                self._pose(number)
                yield number

    def _pose(self, number: int) -> None:
        if self._model:
            self._model.set_joints(self._poses[number])

    def _keeping_pose(self) -> AbstractContextManager[None]:
        return self._model.keeping_pose() if self._model else nullcontext()


def stack(
    takes: Generator[FrameInput, None, None],
    count: int,
    developers: Sequence[Callable[[FrameInput], dict[str, np.ndarray]]],
    nodes: IdMap,
) -> Frames:
    """Draw `count` takes, with a thread for each developer."""
    stacks: dict[str, np.ndarray] = {}
    views: list[Any] = [None] * count

    def draw(develop: Callable[[FrameInput], dict[str, np.ndarray]], number: int, take: FrameInput) -> None:
        views[number] = take.view
        for name, image in develop(take).items():
            if name not in stacks:
                stacks.setdefault(name, np.empty((count, *image.shape), image.dtype))
            stacks[name][number] = image

    share_out(takes, [partial(draw, develop) for develop in developers])
    return Frames(stacks, views, nodes)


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
