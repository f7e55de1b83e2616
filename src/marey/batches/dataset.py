"""A data set's pictures: which pose and camera each one has, and the files that it becomes."""

import json
import math
import warnings
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from marey import limits
from marey.batches.layout import picture_files
from marey.formats.calibrations.camera_files import camera_entries, opencv_matrix
from marey.maths.arrays import Floats, Size, as_positive
from marey.motion.model import Model
from marey.rendering.aiming import Aim
from marey.rendering.frame import Frame
from marey.rendering.playback import ClipChoice, Playback
from marey.rendering.saving import name_of
from marey.rendering.shot import Shot, ShotOptions
from marey.rendering.stacks import as_poses
from marey.rendering.survey import Poses, Survey
from marey.scene.cameras.camera import Camera
from marey.scene.graph.hull import bounds_of


class DatasetOptions(ShotOptions, total=False):
    """The keywords of a `DatasetPlan`."""

    clip: ClipChoice
    fps: float | None
    joint_values: ArrayLike | None
    cameras: int | Sequence[Camera]
    camera: Camera | None
    depth_unit: float | None
    size: Size | None


class DatasetPlan:
    """Picture `pose x cameras + camera` shows that pose from that camera. All poses share a floor and a framing."""

    def __init__(
        self,
        model: Any,
        *,
        clip: ClipChoice = None,
        fps: float | None = None,
        joint_values: ArrayLike | None = None,
        cameras: int | Sequence[Camera] = 1,
        camera: Camera | None = None,
        depth_unit: float | None = None,
        size: Size | None = None,
        **options: Unpack[ShotOptions],
    ) -> None:
        if joint_values is not None and (clip is not None or fps is not None):
            raise ValueError("joint_values are the poses, so leave out motion, clip and fps")
        self._model: Model = model
        self._size = size
        self._playback = Playback(model, clip) if joint_values is None else None
        if self._playback is None:
            self._poses = as_poses(joint_values, model)
        else:
            self._poses = self._playback.clips[0].frame_times(fps) if self._playback.clips else np.zeros(1)
        cameras = [cameras] if isinstance(cameras, Camera) else cameras
        views = int(cameras) if isinstance(cameras, int | np.integer) else len(cameras)
        if views < 1 or not len(self._poses):
            raise ValueError(f"a data set needs a pose and a camera, not {len(self._poses)} and {views}")
        limits.check("frames", len(self._poses) * views, limits.FRAMES)

        self._shot = shot = Shot(model, camera, size, **options)
        survey = Survey.of(model, self._posing())
        shot.lay_floor(survey)
        if isinstance(cameras, int | np.integer):
            self._cameras = shot.fit_ring(survey.points, views)
        elif shot.aim == Aim():
            self._cameras = list(cameras)
        else:
            raise ValueError(
                "the cameras that are given stay as they are, so leave out the view, the lens and the zoom"
            )
        if depth_unit is None:
            points = np.concatenate([survey.points, survey.ground])
            depth_unit = _unit_that_fits(max(_deepest(each, points, model) for each in self._cameras))
        self._depth_unit = as_positive(depth_unit, "depth_unit")

    def __len__(self) -> int:
        return len(self._poses) * len(self._cameras)

    def write(self, folder: Path, numbers: range) -> Iterator[Frame]:
        """Save each of these pictures, and then give it."""
        for number in numbers:
            pose, view = divmod(number, len(self._cameras))
            if number == numbers.start or not view:
                self._pose(pose)
                snapshot = self._shot.capture()
            camera = self._cameras[view]
            self._shot.renderer.size = Aim(camera).size(self._size)
            frame = self._shot.draw(snapshot, camera)
            rgb, depth, mask, calibration, *labels = (folder / name for name in picture_files(number))
            frame.save(rgb)
            try:
                frame.save_depth(depth, unit=self._depth_unit)
            except ValueError as error:
                raise ValueError(
                    f"picture {number} has depths from {frame.depth[frame.depth > 0].min():.4g} to "
                    f"{frame.depth.max():.4g} m, which do not fit 16 bits in steps of {self._depth_unit:g} m: "
                    "give another depth_unit (--depth-unit)"
                ) from error
            frame.save_ids(mask)
            _save_json(calibration, self._camera_file(frame, camera) | {"pose": pose, "view": view})
            if labels:
                names = {id: name_of(node) for node in self._model.walk() if (id := getattr(node, "id", 0))}
                _save_json(
                    labels[0],
                    {"ids": names, "joint_names": self._model.joint_names, "link_names": self._model.link_names},
                )
            yield frame

    def _posing(self) -> Poses:
        for pose in range(len(self._poses)):
            self._pose(pose)
            yield pose

    def _pose(self, pose: int) -> None:
        if self._playback is None:
            self._model.set_joints(self._poses[pose])
        else:
            self._playback.pose(self._poses.item(pose))

    def _camera_file(self, frame: Frame, camera: Camera) -> dict[str, Any]:
        """The calibration, and the state of the model."""
        return camera_entries(camera.intrinsics(frame.size), frame.camera_from_world, camera.near, camera.far) | {
            "depth_unit": self._depth_unit,
            "joint_values": self._model.joint_values.tolist(),
            "world_from_base": opencv_matrix(self._model.base.world_matrix),
            "world_from_links": [opencv_matrix(link.world_matrix) for link in self._model.links],
        }


def _deepest(camera: Camera, points: Floats, model: Model) -> float:
    """A depth that no picture exceeds, given the outermost `points` of all poses."""
    corners = np.array(list(product(*bounds_of(points).T)))
    if model in camera.ancestors():  # it moves, and may look any way
        depth = 2 * np.linalg.norm(corners - camera.world_position, axis=1).max()
    else:
        depth = camera.depth_of(corners).max()
    return min(depth, camera.far or math.inf)


def _unit_that_fits(depth: float) -> float:
    """Millimetres, as depth cameras have it, or the next power of ten in which 16 bits reach `depth`."""
    power = math.ceil(math.log10(max(depth / 65535, 0.001)))
    if power > -3:
        warnings.warn(
            f"depth may reach {depth:.4g} m, too far for millimetres, so it is saved in steps of {10.0**power:g} m: "
            "see depth_unit in cameras/",
            stacklevel=1,
        )
    return 10.0**power


def _save_json(path: Path, value: object) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value) + "\n")
