"""From the flags to the jobs of a batch."""

import os
import runpy
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote
from warnings import warn

from marey.batches.jobs import PICTURE_OPTIONS, DatasetJob, Job, Setup, VideoJob, absolute_if_file
from marey.batches.model_cache import load_once
from marey.cli.cameras import camera_options
from marey.cli.options import Composition, Dataset, Loading, Looks, Motion, VideoFlags, Viewpoint
from marey.cli.staging import apply_looks, load_models, share_out, with_motions, without_forces
from marey.cli.videos import video_options
from marey.files import absolute
from marey.formats import registry
from marey.formats.calibrations.camera_files import read_rig
from marey.formats.errors import LoadError
from marey.formats.logs import opening
from marey.formats.logs.log import choose_episode
from marey.formats.logs.options import LogOptions
from marey.formats.motion_files import list_episodes
from marey.formats.options import MANNEQUIN
from marey.scene.graph.node import Node


@dataclass(frozen=True)
class FlagSetup(Setup):
    """One model in one motion, as `marey render` would stage it. `dataset` is None for a video."""

    model: str
    loading: Loading
    motion: Motion
    looks: Looks
    viewpoint: Viewpoint
    video: VideoFlags
    composition: Composition
    dataset: Dataset | None

    def stage(self) -> tuple[Node, dict[str, Any]]:
        models = load_models((self.model,), self.loading, load_once)
        loaded = with_motions(
            models, without_forces(self.motion, self.composition), self.viewpoint, self.video.fps, warn
        )
        if self.dataset is None:
            video = video_options(loaded, self.motion, self.looks, self.viewpoint, self.video, self.composition, warn)
            return loaded.subject, video
        clips = None if self.dataset.vary and self.motion == Motion() else loaded.clips
        options: dict[str, Any] = {"clip": clips, "fps": self.video.fps, "size": self.looks.size}
        placed = [camera for file in self.dataset.cameras for camera in read_rig(file, size=self.looks.size)]
        options["cameras"] = placed or self.dataset.views or 1
        options |= {"depth_unit": self.dataset.depth_unit, "depth_noise": self.dataset.depth_noise}
        options |= camera_options(self.viewpoint, loaded.subject, self.looks.size)
        return loaded.subject, options | apply_looks(loaded.subject, self.looks)


def jobs_for(models: tuple[str, ...], output: str, kind: str, flags: FlagSetup, allow_incomplete: bool) -> list[Job]:
    """A job for each model in each motion or clip, named after whichever of the two there may be several of."""
    flags = _with_absolute_paths(flags if kind == "dataset" else replace(flags, dataset=None))
    sources = _files_by_name(flags.motion.sources, (*opening.SUFFIXES, ".bvh", ".fbx"), deep=True)
    motions = dict(_each_episode(sources, flags.motion)) or {
        _as_file_name(clip): replace(flags.motion, clips=(clip,)) for clip in flags.motion.clips
    }
    is_one_model = len(models) == 1 and not absolute(models[0]).is_dir()
    jobs: list[Job] = []
    labelling = _labelling(flags.dataset) if flags.dataset else {}
    files = _files_by_name(models, registry.SUFFIXES, deep=False)  # a folder's subfolders hold its meshes
    for (model_name, model), loading in zip(files.items(), share_out(flags.loading, files.values()), strict=True):
        for motion_name, motion in (motions or {"": flags.motion}).items():
            path = Path(output, "" if motions and is_one_model else model_name, motion_name)
            setup = replace(flags, model=model, loading=loading, motion=motion)
            if kind == "dataset":
                jobs.append(DatasetJob(setup, path, allow_incomplete=allow_incomplete, **labelling))
            else:
                jobs.append(VideoJob(setup, f"{path}.{kind}"))
    return jobs


def _labelling(dataset: Dataset) -> dict[str, Any]:
    """The options that say which files a data set has, and what varies it."""
    classes = {name: [node for each, node in dataset.classes if each == name] for name, _ in dataset.classes}
    options = {"formats": ["coco"] * dataset.coco + ["bop"] * dataset.bop, "classes": classes, "seed": dataset.seed}
    options |= {"annotate": dataset.annotate, "count": dataset.count}
    if dataset.vary:
        options["vary"] = runpy.run_path(str(absolute(dataset.vary))).get("vary")
        if not callable(options["vary"]):
            raise ValueError(f"{dataset.vary} must define a function vary(model, random)")
    return {name: value for name, value in options.items() if value}


def _each_episode(logs: dict[str, str], motion: Motion) -> Iterator[tuple[str, Motion]]:
    """A log of several episodes gives a folder, with an output for each of them, or for each that is asked for."""
    for name, log in logs.items():
        try:
            episodes = list_episodes(log)
        except LoadError:  # its job will fail, and say why
            episodes = []
        if len(episodes) < 2 and len(motion.episodes) < 2:
            yield name, replace(motion, sources=(log,))
            continue
        for episode in motion.episodes or episodes:
            with suppress(ValueError):
                episode = choose_episode(episodes, LogOptions(episode=episode)) or episode
            yield f"{name}/{_as_file_name(episode)}", replace(motion, sources=(log,), episodes=(episode,))


def _as_file_name(name: str) -> str:
    return quote(name, safe=" ").replace(".", "%2E")


def _with_absolute_paths(flags: FlagSetup) -> FlagSetup:
    """A worker has its own home and working folder."""
    packages = tuple((name, str(absolute(folder))) for name, folder in flags.loading.packages)
    calibration, dataset, body = flags.viewpoint.calibration, flags.dataset, flags.loading.body
    if dataset:
        cameras = _files_by_name(dataset.cameras, (".json", ".yaml", ".yml", ".xml", ".npz"), deep=False)
        dataset = replace(dataset, cameras=tuple(cameras.values()))
    return replace(
        flags,
        loading=replace(
            flags.loading, packages=packages, body=body if body in (None, MANNEQUIN) else str(absolute(body))
        ),
        looks=replace(flags.looks, **{name: absolute_if_file(getattr(flags.looks, name)) for name in PICTURE_OPTIONS}),
        viewpoint=replace(flags.viewpoint, calibration=calibration and str(absolute(calibration))),
        composition=_with_absolute_files(flags.composition),
        dataset=dataset,
    )


def _with_absolute_files(composition: Composition) -> Composition:
    """Most of these flags take either a path or a name."""

    def portable(text: Any) -> Any:
        return str(absolute(text)) if text and absolute(text).exists() else text

    single: dict[str, Any] = {
        name: portable(getattr(composition, name)) for name in ("ghost", "measured", "camera_path")
    }
    several: dict[str, Any] = {name: tuple(map(portable, getattr(composition, name))) for name in ("also", "beside")}
    arrows = [(node, *text.rpartition(":")) for node, text in composition.arrows]
    several["arrows"] = tuple((node, portable(file) + colon + columns) for node, file, colon, columns in arrows)
    return replace(composition, **single, **several)


def _files_by_name(given: tuple[str, ...], suffixes: Collection[str], deep: bool) -> dict[str, str]:
    """These files, and those in these folders, by name. Where two names clash, folders and suffixes are added.

    Only motions are looked for `deep`, and there a bag's or a data set's folder counts as one file.
    """
    names, folders = {}, []
    for path in map(absolute, given):
        path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        is_many = path.is_dir() and not (deep and opening.kind_of(path))
        found = list(_files_in(path, suffixes, deep)) if is_many else [path]
        if is_many and suffixes is registry.SUFFIXES:
            found = _or_xml_models(found, path)
        if not found:
            raise ValueError(f"{path} holds no {', '.join(suffixes)} file")
        folders.append(path if is_many else path.parent)
        names.update({file: file.relative_to(folders[-1]) for file in found})
    if len({str(name).casefold() for name in names.values()}) < len(names):
        root = os.path.commonpath(folders)
        names = {file: file.relative_to(root) for file in names}
    uses = Counter(str(name.with_suffix("")).casefold() for name in names.values())
    return {
        str(name if uses[str(name.with_suffix("")).casefold()] > 1 else name.with_suffix("")): str(file)
        for file, name in names.items()
    }


def _or_xml_models(found: list[Path], folder: Path) -> list[Path]:
    """Beside other models, those called .xml are often the same robots again, or parts to include."""
    xml = [file for file in _files_in(folder, [".xml"], deep=False) if _is_model(file)]
    if found and xml:
        warn(f"{folder} has other models, so its .xml ones are left out; give them as {folder / '*.xml'}", stacklevel=1)
    return found or xml


def _is_model(file: Path) -> bool:
    try:
        return registry.identify(file).reader is not None
    except ValueError:
        return False


def _files_in(folder: Path, suffixes: Collection[str], deep: bool) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            if path.suffix.lower() in suffixes:
                yield path
        elif deep and opening.kind_of(path):
            yield path
        elif (
            deep and not DatasetJob("", path).manifest.exists() and not folder.resolve().is_relative_to(path.resolve())
        ):
            yield from _files_in(path, suffixes, deep)
