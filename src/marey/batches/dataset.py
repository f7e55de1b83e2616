"""A data set's pictures: which scene and camera each one has, and the files that it becomes."""

import json
import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Unpack

from marey import limits
from marey.batches import bop, coco, layout
from marey.batches.annotations import Annotation
from marey.batches.bop_models import RigidModels
from marey.batches.layout import Layout, save_json
from marey.batches.listening import listening
from marey.batches.objects import Catalogue, Classes, Keypoints
from marey.batches.programs import Program
from marey.batches.template import Template
from marey.formats.calibrations.camera_files import camera_entries, opencv_matrix
from marey.maths.arrays import Floats, Size, as_positive
from marey.motion.model import Model
from marey.rendering.aiming import Aim
from marey.rendering.frame import Frame
from marey.rendering.multiview import as_poses
from marey.rendering.noise import Noise, as_noise
from marey.rendering.playback import ClipChoice, Playback
from marey.rendering.saving import name_of, save_ids
from marey.rendering.shot import Shot, ShotOptions
from marey.rendering.survey import Poses, Survey
from marey.scene.cameras.camera import Camera
from marey.scene.drawable import assign_ids
from marey.scene.edits import one_of
from marey.scene.graph.hull import bounds_of
from marey.scene.graph.node import Node

_VARYING, _GLOBALS, _NOISE, _PATHS = range(4)
"""The uses of random numbers. Each has a stream of its own for each pose or picture."""


class DatasetOptions(ShotOptions, total=False):
    """The keywords of a `DatasetPlan`."""

    clip: ClipChoice
    fps: float | None
    joint_values: ArrayLike | None
    vary: Callable[[Any, np.random.Generator], Camera | Sequence[Camera] | None] | None
    count: int | None
    cameras: int | Sequence[Camera]
    camera: Camera | None
    depth_unit: float | None
    depth_noise: Noise | float | None
    size: Size | None
    annotate: bool
    classes: Classes | None
    keypoints: Keypoints | None
    formats: str | Sequence[str]


def layout_of(options: Mapping[str, Any], *, is_scene: bool) -> Layout:
    """The files that these options ask for. Annotations are the default for all but one model in given poses."""
    listed = options.get("formats") or ()
    formats = [
        one_of("coco", "bop")(str(each).lower(), "each format")
        for each in ([listed] if isinstance(listed, str) else listed)
    ]
    needs = [name for name in ("formats", "classes", "keypoints") if options.get(name)]
    annotate = options.get("annotate", bool(needs or is_scene or options.get("vary")))
    if needs and not annotate:
        raise ValueError(f"{needs[0]} are for annotations, so leave out annotate=False")
    return Layout(bool(annotate), "coco" in formats, "bop" in formats)


@dataclass
class _Stage:
    """All that holds nodes of the scene, and is copied with it for each variation."""

    shot: Shot
    playback: Playback | None
    cameras: list[Camera]
    """None of them, where they are yet to be placed in a ring."""
    catalogue: Catalogue | None
    vary: Program | None


class DatasetPlan:
    """Picture `pose x cameras + camera` shows that pose from that camera.

    All poses share a floor and a framing, unless they are varied. Then each starts from a fresh copy of the scene, and
    from random numbers that depend only on the seed and its own number.
    """

    def __init__(
        self,
        model: Node,
        *,
        clip: ClipChoice = None,
        fps: float | None = None,
        joint_values: ArrayLike | None = None,
        vary: Program | None = None,
        count: int | None = None,
        cameras: int | Sequence[Camera] = 1,
        camera: Camera | None = None,
        depth_unit: float | None = None,
        depth_noise: Noise | float | None = None,
        size: Size | None = None,
        annotate: bool = False,
        classes: Classes | None = None,
        keypoints: Keypoints | None = None,
        formats: Sequence[str] = (),
        **options: Unpack[ShotOptions],
    ) -> None:
        if joint_values is not None and (clip is not None or fps is not None):
            raise ValueError("joint_values are the poses, so leave out motion, clip and fps")
        if count is not None and (vary is None or not isinstance(count, int | np.integer)):
            raise ValueError("count is the whole number of times to call vary: give both, or leave it out")
        if vary and clip is None and fps is None:
            clip = {}  # A model's own clip would move what vary means to leave alone.
        playback = Playback(model, clip) if joint_values is None else None
        if playback is None:
            if not isinstance(model, Model):
                raise TypeError("joint_values are for one model: set the joints of a scene's models in vary")
            self._poses = as_poses(joint_values, model)
        else:
            longest = max(playback.clips, key=lambda each: each.duration, default=None)
            self._poses = np.zeros(1) if longest is None else longest.frame_times(fps)
        cameras = [cameras] if isinstance(cameras, Camera) else cameras
        given = [] if isinstance(cameras, int | np.integer) else list(cameras)
        self._views = int(cameras) if isinstance(cameras, int | np.integer) else len(given)
        self._count = len(self._poses) if count is None or not len(self._poses) else int(count)
        if min(self._views, self._count) < 1:
            raise ValueError(f"a data set needs a pose and a camera, not {self._count} and {self._views}")
        limits.check("frames", self._count * self._views, limits.FRAMES)

        shot = Shot(model, camera, size, **options)
        if given and shot.aim != Aim():
            raise ValueError(
                "the cameras that are given stay as they are, so leave out the view, the lens and the zoom"
            )
        assign_ids(model.root, model.walk(), whole_tree=True)
        catalogue = Catalogue(model, classes, keypoints, varies=vary is not None) if annotate else None
        self._models = RigidModels(catalogue.built, catalogue.class_ids) if catalogue and "bop" in formats else None
        self._stage, self._size, self._formats = _Stage(shot, playback, given, catalogue, vary), size, list(formats)
        self._seed, self._noise = shot.renderer.seed, None if depth_noise is None else as_noise(depth_noise)
        self._depth_unit = None if depth_unit is None else as_positive(depth_unit, "depth_unit")
        self._template = Template(self._stage) if vary else None
        if not vary:
            survey = self._frame(self._stage, self._posing())
            if depth_unit is None:
                points = np.concatenate([survey.points, survey.ground])
                self._depth_unit = _unit_that_fits(max(_deepest(each, points, model) for each in self._stage.cameras))

    def __len__(self) -> int:
        return self._count * self._views

    def write(self, folder: Path, numbers: range) -> Iterator[Frame]:
        """Save each of these pictures, and then give it."""
        for number in numbers:
            pose, view = divmod(number, self._views)
            if number == numbers.start or not view:
                stage = self._varied(self._template, pose) if self._template else self._posed(self._stage, pose)
                snapshot, objects = stage.shot.capture(), stage.catalogue.objects() if stage.catalogue else []
            camera, subject = stage.cameras[view], stage.shot.subject
            stage.shot.renderer.size = Aim(camera).size(self._size)
            stage.shot.renderer.seed = int(self._seeds(_PATHS, number).generate_state(1)[0])
            exact = stage.shot.draw(snapshot, camera)
            frame = exact if self._noise is None else exact.with_noise(self._noise, seed=self._seeds(_NOISE, number))
            unit, intrinsics = self._save_images(folder, number, frame), camera.intrinsics(frame.size)
            entries = camera_entries(intrinsics, frame.camera_from_world, camera.near, camera.far)
            entries |= {"depth_unit": unit, **_state_of(subject), "pose": pose, "view": view}
            save_json(folder / layout.picture_files(number)[3], entries)
            if stage.catalogue:
                annotation = Annotation(stage.catalogue, objects, exact, camera)
                *images, record = (folder / name for name in layout.annotation_files(number))
                for path, image in zip(images, annotation.images(), strict=True):
                    save_ids(path, image)
                entries = annotation.record()
                if self._models:
                    entries["bop"] = bop.save_image(folder, number, self._models, annotation, frame.depth, unit)
                save_json(record, entries)
            if not number:
                save_json(folder / layout.LABELS, self._labels())
                if self._models:
                    bop.save_models(folder, self._models, intrinsics, unit)
            yield exact

    def _seeds(self, use: int, number: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(self._seed, spawn_key=(use, number))

    def _posing(self) -> Poses:
        for pose in range(self._count):
            yield self._posed(self._stage, pose)

    def _posed(self, stage: _Stage, pose: int) -> _Stage:
        if stage.playback is None:
            stage.shot.subject.set_joints(self._poses[pose % len(self._poses)])  # type: ignore[attr-defined]
        else:
            stage.playback.pose(self._poses.item(pose % len(self._poses)))
        return stage

    def _varied(self, template: Template, pose: int) -> _Stage:
        with listening():
            stage = self._posed(template.fresh(self._seeds(_GLOBALS, pose)), pose)
            assert stage.vary
            scene, random = stage.shot.subject, np.random.default_rng(self._seeds(_VARYING, pose))
            assign_ids(scene.root, scene.walk(), whole_tree=True)  # so that a new mesh takes no id of one that leaves
            returned = stage.vary.run(self._seeds(_GLOBALS, pose), scene, random)
        if returned is not None:
            stage.cameras = list(returned) if isinstance(returned, list | tuple) else [returned]
            if not all(isinstance(each, Camera) for each in stage.cameras):
                raise TypeError(f"vary must change its scene, and return a Camera, some or None, not {returned!r:.80}")
            if len(stage.cameras) != self._views:
                raise ValueError(f"vary returned {len(stage.cameras)} cameras: give that number as cameras=")
        kept, fresh = self._stage.shot.renderer, stage.shot.renderer  # The one that is kept has its memory ready.
        kept.environment, kept.floor, kept.size = fresh.environment, fresh.floor, fresh.size
        stage.shot.renderer = kept
        if not stage.cameras or stage.shot.capture().wants_floor or kept.floor_height is not None:
            self._frame(stage, (each for each in [stage]))
        return stage

    def _frame(self, stage: _Stage, poses: Poses) -> Survey:
        survey = Survey.of(stage.shot.subject, poses)
        stage.shot.lay_floor(survey)
        stage.cameras = stage.cameras or stage.shot.fit_ring(survey.points, self._views)
        return survey

    def _save_images(self, folder: Path, number: int, frame: Frame) -> float:
        """Gives the unit of depth."""
        rgb, depth, mask, _ = (folder / name for name in layout.picture_files(number))
        if (unit := self._depth_unit) is None:
            with listening():
                unit = _unit_that_fits(float(frame.depth.max()))
        frame.save(rgb)
        try:
            frame.save_depth(depth, unit=unit)
        except ValueError as error:
            raise ValueError(
                f"picture {number} has depths from {frame.depth[frame.depth > 0].min():.4g} to "
                f"{frame.depth.max():.4g} m, which do not fit 16 bits in steps of {unit:g} m: "
                "give another depth_unit (--depth-unit)"
            ) from error
        frame.save_ids(mask)
        return unit

    def _labels(self) -> dict[str, Any]:
        subject, catalogue = self._stage.shot.subject, self._stage.catalogue
        labels = {
            "ids": {id: name_of(node) for node in subject.walk() if (id := getattr(node, "id", 0))},
            "joint_names": subject.joint_names if isinstance(subject, Model) else [],
            "link_names": subject.link_names if isinstance(subject, Model) else [],
        }
        return labels | (catalogue.labels() | {"formats": self._formats} if catalogue else {})


def summarise(files: Layout, count: int, locate: Callable[[str], Path], folder: Path) -> None:
    """Write a data set's summaries to `folder`, from its other files, wherever each of those is."""

    def read(name: str) -> Any:
        return json.loads(locate(name).read_bytes())

    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        return ((number, read(layout.annotation_files(number)[-1])) for number in range(count))

    if files.coco:
        coco.save_dataset(folder / layout.COCO, read(layout.LABELS), records)
    if files.bop:
        bop.save_scene(folder, read(layout.BOP_MODELS_INFO), records)


def _state_of(subject: Node) -> dict[str, Any]:
    if not isinstance(subject, Model):
        return {}
    return {
        "joint_values": subject.joint_values.tolist(),
        "world_from_base": opencv_matrix(subject.base.world_matrix),
        "world_from_links": [opencv_matrix(link.world_matrix) for link in subject.links],
    }


def _deepest(camera: Camera, points: Floats, model: Node) -> float:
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
            f"depth may pass {6553.5 * 10.0**power:g} m, too far for millimetres, so it is saved in steps of "
            f"{10.0**power:g} m: see depth_unit in cameras/",
            stacklevel=1,
        )
    return 10.0**power
