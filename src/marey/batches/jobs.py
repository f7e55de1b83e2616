"""What a batch can make. A job is a small description, which any worker can turn into any of its frames."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict
from warnings import warn

import numpy as np
from typing_extensions import Unpack

from marey.batches import layout
from marey.batches.dataset import DatasetOptions, DatasetPlan, layout_of, summarise
from marey.batches.model_cache import load_once
from marey.batches.mounts import dismounted, mounted
from marey.batches.parcels import Parcel
from marey.batches.programs import Program
from marey.files import HIDDEN, StrPath, absolute, expanded
from marey.formats.loading import load
from marey.formats.motion_files import load_motion
from marey.keywords import keywords_of, require_known, spell_checked
from marey.rendering.frame import Frame
from marey.rendering.shot import check_choices
from marey.scene.attributes import Guarded
from marey.scene.graph.node import Node
from marey.swap import FolderSwap, Swap
from marey.video.footage import as_footage
from marey.video.options import Panel, VideoOptions
from marey.video.recording import Recording
from marey.video.writer import MOVIES


class _InputOptions(TypedDict, total=False):
    motion: StrPath | None
    load_options: Mapping[str, Any] | None
    motion_options: Mapping[str, Any] | None


class _VideoJobOptions(_InputOptions, VideoOptions, total=False):
    pass


class _DatasetJobOptions(_InputOptions, DatasetOptions, total=False):
    pass


class Setup(ABC):
    """Where a job's subject comes from. Each kind is a dataclass, and a change to a field outdates the output."""

    @abstractmethod
    def stage(self) -> tuple[Node, dict[str, Any]]:
        """A subject of its own, and the options that go with it."""


@dataclass(frozen=True)
class _Files(Setup):
    model: Path
    load_options: dict[str, Any]
    motion: Path | None
    motion_options: dict[str, Any]

    def stage(self) -> tuple[Node, dict[str, Any]]:
        model = load_once(self.model, **self.load_options)
        if self.motion is None:
            return model, {}
        return model, {"clip": load_motion(self.motion, model, report=warn, **self.motion_options)}


@dataclass(frozen=True)
class _Scene(Setup):
    """A node or the function that builds one, in one parcel with the options that may refer to its parts."""

    parcel: Parcel

    def stage(self) -> tuple[Node, dict[str, Any]]:
        options, subject = self.parcel.open()
        if isinstance(subject, Program) and not isinstance(subject := subject.run(np.random.SeedSequence(0)), Node):
            raise TypeError(f"the function that builds a data set's scene must return it, not {subject!r:.80}")
        return subject, options


class Job(Guarded, ABC):
    """One output. It is drawn in parts, which workers write to a folder of drafts."""

    setup: Setup
    output: Path
    options: dict[str, Any]
    allow_incomplete = True
    """Whether it is made of a model that lacks a part."""

    def __init__(
        self,
        model: StrPath | Setup,
        output: StrPath,
        *,
        motion: StrPath | None = None,
        load_options: Mapping[str, Any] | None = None,
        motion_options: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        if isinstance(model, Node):
            raise TypeError("a job takes the path of a model's file, which each worker loads, not the model itself")
        if motion is not None and "clip" in options:
            raise ValueError("motion and clip each say what plays: give only one of them")
        require_known(load_options or (), keywords_of(load) - {"path"}, "load_options")
        require_known(motion_options or (), keywords_of(load_motion) - {"path", "model", "report"}, "motion_options")
        for each in options, *(panel for panel in options.get("panels", ()) if isinstance(panel, Mapping)):
            check_choices(each)
        if not isinstance(model, Setup):
            loading = dict(load_options or {})
            loading["packages"] = {name: absolute(path) for name, path in (loading.get("packages") or {}).items()}
            model = _Files(absolute(model), loading, absolute(motion) if motion else None, dict(motion_options or {}))
        if "panels" in options:
            options["panels"] = [as_footage(panel) or _portable(Panel(**panel)) for panel in options["panels"]]
        self.setup, self.output, self.options = model, absolute(output), _portable(options)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} for {self.output}>"

    def _staged(self) -> tuple[Node, dict[str, Any]]:
        subject, options = self.setup.stage()
        return subject, {"threads": 1} | options | mounted(self.options, subject)  # a batch has a worker for each core

    @property
    @abstractmethod
    def manifest(self) -> Path:
        """The file that says how the output was made."""

    @abstractmethod
    def plan(self) -> Sized:
        """Load and frame the subject. The length of the result is the number of frames."""

    @abstractmethod
    def parts(self, count: int) -> list[range]:
        """These do not depend on the number of workers, so neither does the output."""

    @abstractmethod
    def files(self, part: range, has: Callable[[Path], bool]) -> list[Path]:
        """The finished files that hold a part. First come those of which there are as many as `has` knows."""

    def summaries(self) -> list[Path]:
        """The files that are gathered from all parts."""
        return []

    def summarise(self, count: int, finished: Mapping[Path, Path], drafts: Path) -> dict[Path, Path]:
        """Write the summaries to `drafts`, and give each with its draft. Files that are not `finished` are in place."""
        return {}

    @abstractmethod
    def draw(self, plan: Any, part: range, drafts: Path) -> Iterator[Frame]:
        """Write a part to `drafts`, and give each frame on the way."""

    @abstractmethod
    def ready(self, drawn: Sequence[range], awaited: int, drafts: Path) -> dict[Path, Path]:
        """Each finished file with its draft, now that the last of `drawn` is in and some more parts are awaited."""

    @abstractmethod
    def occupants(self) -> list[Path]:
        """Whatever now has the name of one of the output's files."""

    def is_leftover(self, file: Path) -> bool:
        """Whether a file that an earlier manifest lists is still there, and is of a kind that such a job may write."""
        return False

    def unrecognised(self, files: list[Path]) -> list[Path]:
        """The occupants that nothing but a manifest could show to be a batch's."""
        return files

    @abstractmethod
    def swap(self) -> Swap:
        """What changes the output's files and its manifest together."""

    @abstractmethod
    def install(self, swap: Swap, drafts: Mapping[Path, Path], outdated: list[Path], manifest: Path) -> None:
        """Put the finished files and their `manifest` in place of the `outdated` ones, or else change nothing."""


class VideoJob(Job):
    """A video for `batch` to make.

    Args:
        model: The path of a file that `load` reads.
        output: An MP4, MOV, WebM or GIF file.
        motion: The path of a file that `load_motion` reads. Without one, the model plays its own clip.
        load_options: Keywords for `load`.
        motion_options: Keywords for `load_motion`.
        **options: Those of `record`, apart from `update`, `progress` and the folders for depth, ids and masks.
    """

    @spell_checked
    def __init__(self, model: StrPath | Setup, output: StrPath, **options: Unpack[_VideoJobOptions]) -> None:
        super().__init__(model, output, **options)

    @property
    def manifest(self) -> Path:
        return self.output.parent / HIDDEN / f"{self.output.name}.json"

    def plan(self) -> Recording:
        if self.output.suffix.lower() not in (*MOVIES, ".gif"):
            raise ValueError(f"a video's name must end in {', '.join(MOVIES)} or .gif")
        subject, options = self._staged()
        return Recording(subject, **options)

    def parts(self, count: int) -> list[range]:
        # Each part starts with a key frame, about as often as the encoder would make one. A GIF has one palette.
        return _cut(count, 240 if self.output.suffix.lower() in MOVIES else count)

    def files(self, part: range, has: Callable[[Path], bool]) -> list[Path]:
        return [self.output]

    def draw(self, plan: Recording, part: range, drafts: Path) -> Iterator[Frame]:
        with plan.writer(self._draft(part, drafts), threads=1) as writer:
            yield from plan.frames(part, writer.write)

    def ready(self, drawn: Sequence[range], awaited: int, drafts: Path) -> dict[Path, Path]:
        if awaited:
            return {}
        if len(drawn) == 1:
            return {self.output: self._draft(drawn[0], drafts)}
        from marey.video.encoding.movie import join

        whole = drafts / f"whole{self.output.suffix}"
        join([self._draft(part, drafts) for part in sorted(drawn, key=min)], whole)
        return {self.output: whole}

    def occupants(self) -> list[Path]:
        return [self.output] if self.output.exists() else []

    def swap(self) -> Swap:
        return Swap(self.output.parent, self.output.name, [HIDDEN, str(self._target().parent)])

    def install(self, swap: Swap, drafts: Mapping[Path, Path], outdated: list[Path], manifest: Path) -> None:
        video, record = str(self._target()), f"{HIDDEN}/{self.manifest.name}"
        swap.apply({video: drafts[self.output], record: manifest}, [], [video, record] if outdated else [record])

    def _target(self) -> Path:
        """The video's name or, if that is a link, where it leads."""
        return self.output.resolve() if self.output.is_symlink() else Path(self.output.name)

    def _draft(self, part: range, drafts: Path) -> Path:
        return drafts / f"{part.start}{self.output.suffix}"


class DatasetJob(Job):
    """A folder of colour, depth, masks, cameras and labels for `batch` to make: every pose, seen by every camera.

    Args:
        model: The path of a file that `load` reads, a whole scene as it is now, or a function that builds one.
        output: The folder.
        allow_incomplete: Make it even if loading warns that a part, such as a texture, is missing.
        motion, load_options, motion_options: As for `VideoJob`.
        **options: `joint_values` of shape (poses, joints), or else a `clip` and the `fps` at which to sample it or the
            motion. `vary(scene, random)`, which changes a fresh copy of the scene for each of `count` poses and may
            return its camera, and the `seed` of its random numbers. `cameras`, a list of them or the number to put in
            a ring. `depth_unit`, in metres, and `depth_noise`. `annotate`, `classes`, `keypoints`, and `formats`, some
            of "coco" and "bop". Also those of `Camera.looking_at` and `Renderer`.
    """

    @spell_checked
    def __init__(
        self,
        model: StrPath | Node | Callable[[], Node] | Setup,
        output: StrPath,
        *,
        allow_incomplete: bool = False,
        **options: Unpack[_DatasetJobOptions],
    ) -> None:
        given: dict[str, Any] = dict(options)
        self._layout = files = layout_of(given, is_scene=isinstance(model, Node) or callable(model))
        given |= {"annotate": files.annotations, "formats": ["coco"] * files.coco + ["bop"] * files.bop}
        program = {} if (vary := given.pop("vary", None)) is None else {"vary": Program(vary, "vary")}
        if isinstance(model, Node) or callable(model):
            if needless := given.keys() & _InputOptions.__annotations__:
                raise TypeError(f"{min(needless)} is for a model's file: give a scene's models their clips yourself")
            if isinstance(model, Node):
                check_choices(given)
                model, given = _Scene(Parcel.of((program | _with_absolute_pictures(given), model))), {}
            else:
                model = _Scene(Parcel.of((program, Program(model, "model"))))
        elif program:
            given["vary"] = Parcel.of(program["vary"])
        super().__init__(model, output, **given)
        self.allow_incomplete = allow_incomplete

    @property
    def manifest(self) -> Path:
        return self.output / HIDDEN / "dataset.json"

    def plan(self) -> DatasetPlan:
        subject, options = self._staged()
        if isinstance(vary := options.get("vary"), Parcel):
            options["vary"] = vary.open()
        return DatasetPlan(subject, **options)

    def parts(self, count: int) -> list[range]:
        return _cut(count, 32)

    def files(self, part: range, has: Callable[[Path], bool]) -> list[Path]:
        extras = (name for number in part for name in self._layout.extras(number, lambda name: has(self.output / name)))
        return [self.output / name for name in (*extras, *(name for each in part for name in self._layout.files(each)))]

    def summaries(self) -> list[Path]:
        return [self.output / name for name in self._layout.summaries]

    def summarise(self, count: int, finished: Mapping[Path, Path], drafts: Path) -> dict[Path, Path]:
        summarise(self._layout, count, lambda name: finished.get(self.output / name, self.output / name), drafts)
        return {self.output / name: drafts / name for name in self._layout.summaries}

    def draw(self, plan: DatasetPlan, part: range, drafts: Path) -> Iterator[Frame]:
        return plan.write(drafts, part)

    def ready(self, drawn: Sequence[range], awaited: int, drafts: Path) -> dict[Path, Path]:
        def draft(file: Path) -> Path:
            return drafts / file.relative_to(self.output)

        return {file: draft(file) for file in self.files(drawn[-1], lambda file: draft(file).exists())}

    def occupants(self) -> list[Path]:
        return self._layout.occupants(self.output)

    def is_leftover(self, file: Path) -> bool:
        is_inside = file.is_relative_to(self.output)
        return is_inside and layout.EVERYTHING.has(file.relative_to(self.output).as_posix()) and file.exists()

    def unrecognised(self, files: list[Path]) -> list[Path]:
        return layout.unrecognised(self.output, files)

    def swap(self) -> Swap:
        return FolderSwap(self.output, [HIDDEN, *layout.FOLDERS], layout.EVERYTHING.has)

    def install(self, swap: Swap, drafts: Mapping[Path, Path], outdated: list[Path], manifest: Path) -> None:
        def name(file: Path) -> str:
            return file.relative_to(self.output).as_posix()

        # Where the moves cannot be hidden, the labels go first and come last, so that no half of a set passes for one.
        incoming = {name(file): drafts[file] for file in sorted(drafts, key=layout.authority)}
        outgoing = [name(file) for file in sorted(outdated, key=layout.authority, reverse=True)]
        swap.apply(incoming | {name(self.manifest): manifest}, outgoing, [name(self.manifest)])


PICTURE_OPTIONS = "background", "environment"
"""Those that may name a file."""


def _portable(options: Mapping[str, Any]) -> dict[str, Any]:
    """A job's options or a panel's, as they hold in another process."""
    return dismounted(_with_absolute_pictures(options))


def _with_absolute_pictures(options: Mapping[str, Any]) -> dict[str, Any]:
    return {**options, **{name: absolute_if_file(options[name]) for name in PICTURE_OPTIONS if name in options}}


def absolute_if_file(background: Any) -> Any:
    is_file = isinstance(background, str | Path) and Path(background).suffix and expanded(background).is_file()
    return str(absolute(background)) if is_file else background


def _cut(count: int, most: int) -> list[range]:
    """Runs of nearly equal length: one, or an even number, so that a pair of workers finish together."""
    parts = 1 if count <= most else 2 * -(-count // (2 * most))
    return [range(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
