"""Clips: poses as a pure function of time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from marey import limits
from marey.maths.arrays import Floats, as_floats, as_number, as_positive, frozen
from marey.maths.quaternion import RotationLike
from marey.motion.names import UnknownName, unknown
from marey.motion.poses import PLACEMENT, Layout, Sampler, read, unshare, write
from marey.motion.timeline import Edit, Loop, Resampling, Succession, Window
from marey.motion.track import JOINT_CHANNELS, Target, Track, as_times
from marey.scene.attributes import Guarded
from marey.scene.graph.node import Node

DEFAULT_FPS = 30.0
NOT_A_FILE = "{!r} is a file, not a clip: read it with marey.load_motion(path, model), or give it to --motion"

# Evenly spaced keys that come less often than this are waypoints, not the frames of a recording.
_SLOWEST_RECORDING = 10.0


class Clip(Guarded):
    """Tracks and other clips that play together. Where two key one property, the later one wins.

    A clip starts at 0, ends at its last key, and holds its ends outside that.
    `fps` is the rate at which it was recorded, or None for keyframes. Its edits give new clips that share its keys.
    """

    name: str | None
    fps: float | None

    def __init__(self, tracks: Iterable[Track | Clip], *, name: str | None = None, fps: float | None = None) -> None:
        self.name = name
        self.fps = None if fps is None else as_positive(fps, "fps")
        parts = tuple(tracks)
        own: dict[tuple[Target, str], Track] = {}
        for part in parts:
            if isinstance(part, Track):
                if (part.target, part.channel) in own:
                    raise ValueError(f"{part} is given twice")
                own[part.target, part.channel] = part
            elif not isinstance(part, Clip):
                raise TypeError(f"a clip is made of tracks and clips, not {type(part).__name__}")
        self._tracks = tuple(own.values())
        """Every track that has a say, with its own times: for an edited clip, those of its sources."""
        self._duration = max([0.0, *(track.times.item(-1) for track in self._tracks)])
        self._sources: tuple[Clip, ...] = ()
        self._edit: Edit | None = None
        """How the sources are played. Sources without an edit are layers."""
        self._applied: _Application | None = None
        if len(own) < len(parts):
            layers = [part if isinstance(part, Clip) else Clip([part]) for part in parts]
            self._set_sources(layers)
            self._duration = max(layer.duration for layer in layers)

    @classmethod
    def from_joints(
        cls,
        names: Sequence[str],
        values: ArrayLike,
        *,
        fps: float | None = None,
        times: ArrayLike | None = None,
        degrees: bool = False,
        base_positions: ArrayLike | None = None,
        base_rotations: RotationLike | None = None,
        interpolation: str = "linear",
        name: str | None = None,
    ) -> Clip:
        """Make a clip from joint `values` (frames, names), at `fps` or at `times`, which are shifted to start at 0.

        With `degrees`, joints that turn are in degrees; those that slide stay in metres. `base_positions` (frames, 3)
        and `base_rotations` (a batch) move the model's `base`.
        """
        names = [names] if isinstance(names, str) else [str(each) for each in names]
        table = as_floats(values, "values")
        table = table[:, None] if table.ndim == 1 and len(names) == 1 else table
        if table.ndim != 2 or table.shape[1] != len(names):
            raise ValueError(
                f"values must have shape (frames, {len(names)}), a column for each name, not {table.shape}"
            )
        if repeated := [each for each, count in Counter(names).items() if count > 1]:
            raise ValueError(f"joint {repeated[0]!r} is named twice")
        moments = recording_times(len(table), fps, times)
        keyed: list[tuple[Any, str, Any]] = [(each, "joint", table[:, column]) for column, each in enumerate(names)]
        keyed += [(None, "position", base_positions), (None, "rotation", base_rotations)]
        tracks = [Track(*key[:2], moments, key[2], interpolation=interpolation) for key in keyed if key[2] is not None]
        for track in tracks[: len(names)]:
            track.degrees = degrees
        return cls(tracks, name=name, fps=fps or recording_rate(moments))

    @property
    def duration(self) -> float:
        """Seconds."""
        return self._duration

    @property
    def tracks(self) -> tuple[Track, ...]:
        """The tracks that the clip was made of. One that was made from other clips has no keys of its own."""
        if self._sources:
            raise ValueError(
                f"{self!r} is made from other clips, so it has no tracks of its own; to play it with others, "
                "use Clip([clip, other]), and to choose among tracks, do so before editing"
            )
        return self._tracks

    @property
    def channels(self) -> list[tuple[Target, str]]:
        """What the clip moves: each target with its channel."""
        return list(dict.fromkeys((track.target, track.channel) for track in self._tracks))

    def frame_times(self, fps: float | None = None) -> Floats:
        """The times from 0 to `duration`, both included, at `fps`, or else the clip's own rate, or else 30."""
        rate = (self.fps or DEFAULT_FPS) if fps is None else as_positive(fps, "fps")
        limits.check("frames", self.duration * rate, limits.FRAMES)
        times = np.arange(max(round(self.duration * rate), self.duration > 0) + 1) / rate
        times[-1] = self.duration
        return times

    def apply(self, time: float, root: Node | None = None) -> None:
        """Set the properties that the clip keys, on any nodes, and no others. Names are looked up under `root`.

        For joints and a moving base, and for hundreds of nodes, use `Model.pose`.
        """
        applied, tree = self._applied, None if root is None else (root, root.revision)
        if applied is None or applied.tree != tree:
            targets = {track: _free_node(track, root) for track in self._tracks}
            if applied is None or applied.targets != targets:
                applied = self._applied = _Application(self, targets)
            applied.tree = tree
        applied.show(as_number(time, "time"))

    def trim(self, start: float = 0.0, stop: float | None = None) -> Clip:
        """The part from `start` to `stop` seconds, which then starts at 0."""
        start = as_number(start, "start")
        stop = self.duration if stop is None else min(as_number(stop, "stop"), self.duration)
        if not 0 <= start <= stop:
            raise ValueError(f"cannot trim from {start:g} s to {stop:g} s: the clip runs from 0 to {self.duration:g} s")
        return self._edited(Window(start, stop, stop - start), stop - start)

    def speed(self, factor: float) -> Clip:
        """The same motion, `factor` times as fast. A negative factor plays it backward."""
        if (factor := as_number(factor, "factor")) == 0:
            raise ValueError("a speed of 0 would never end; to hold one pose, use trim(time, time)")
        ends = (0.0, self.duration) if factor > 0 else (self.duration, 0.0)
        duration = self.duration / abs(factor)
        return self._edited(Window(*ends, duration), duration)

    def loop(self, count: float | None = None, *, duration: float | None = None, travel: bool = False) -> Clip:
        """The motion `count` times over, or for `duration` seconds.

        With `travel`, a moving base sets off each time from the spot on the ground where it arrived.
        """
        if (count is None) == (duration is None):
            raise TypeError("loop needs either a count or a duration")
        length = as_positive(duration, "duration") if count is None else as_positive(count, "count") * self.duration
        return self._edited(Loop(self.duration or 1.0, length, travel), length)

    def resample(self, fps: float) -> Clip:
        """The motion as a recording at `fps` would hold it: exact on each frame and at the end, and linear between."""
        clip = self._edited(Resampling(self.frame_times(fps)), self.duration)
        clip.fps = float(fps)
        return clip

    def then(self, *clips: Clip, fade: float = 0.0, travel: bool = False) -> Clip:
        """This clip and then others. Each overlaps the one before by `fade` seconds, in which it smoothly takes over.

        With `travel`, a moving base goes on from the spot on the ground where the clip before left it.
        """
        is_open = isinstance(self._edit, Succession)
        succession = self._edit if isinstance(self._edit, Succession) else Succession()
        sources, duration = list(self._sources if is_open else [self]), self.duration
        fade = as_number(fade, "fade")
        for clip in clips:
            if not isinstance(clip, Clip):
                raise TypeError(f"then takes clips, not {type(clip).__name__}")
            room = min(sources[-1].duration - succession.fades[-1], clip.duration)
            if not 0 <= fade <= room + 1e-9:
                raise ValueError(f"fade must be from 0 to {room:g} s, all that these clips can overlap, not {fade:g}")
            succession = succession.extended(duration - fade, fade, travel)
            sources.append(clip)
            duration += clip.duration - fade
        return self._edited(succession, duration, sources)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_applied": None}

    def __repr__(self) -> str:
        return f"<Clip{'' if self.name is None else f' {self.name!r}'} of {self.duration:g} s>"

    def _edited(self, edit: Edit, duration: float, sources: Sequence[Clip] = ()) -> Clip:
        clip = Clip((), name=self.name)
        clip._duration = as_number(duration, "the duration")
        clip._edit = edit
        clip._set_sources(sources or [self])
        return clip

    def _set_sources(self, sources: Sequence[Clip]) -> None:
        self._sources = tuple(sources)
        self.fps = self.fps or max((each.fps for each in sources if each.fps), default=None)
        self._tracks = tuple(dict.fromkeys(track for source in sources for track in source._tracks))

    def _sampler(self, layout: Layout) -> Sampler:
        if not self._sources:
            return layout.sampler(self._tracks, self._duration)
        samplers = {source: source._sampler(layout) for source in set(self._sources)}
        if self._edit is None:
            return layout.layered([(samplers[source], source._tracks) for source in self._sources])
        return self._edit.sampler([samplers[source] for source in self._sources], layout)

    def _retargeted(self, nodes: Mapping[Any, Node]) -> Clip:
        """This clip, with `nodes` in place of the targets that are their keys."""
        clip = copy(self)
        if self._sources:
            sources = {source: source._retargeted(nodes) for source in set(self._sources)}
            clip._set_sources([sources[source] for source in self._sources])
        else:
            clip._tracks = tuple(track.on(nodes.get(track.target, track.target)) for track in self._tracks)
        return clip


class _Application:
    """A clip, bound to the plain nodes that its tracks move."""

    tree: tuple[Node, int] | None = None
    """The root under which `targets` were last looked up, and its revision then."""

    def __init__(self, clip: Clip, targets: dict[Track, Node]) -> None:
        self.targets = targets
        self._layout = Layout(dict(targets), lambda part: read(*part))
        self._layout.find_travellers(None)
        for part in self._layout.deformed:
            unshare(*part)
        self._sample = clip._sampler(self._layout)
        self._keyed = dict.fromkeys((node, track.channel) for track, node in targets.items())

    def show(self, time: float) -> None:
        pose, slots = self._sample(time), self._layout.slots
        for node, channel in self._keyed:
            write(node, channel, pose[channel][slots[node]] if channel in PLACEMENT else pose[node, channel][0])


class Clips(list[Clip]):
    """A list of clips that may also be indexed by name."""

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        for clip in self:
            if clip.name == key:
                return clip
        if key.lower().endswith(
            (".csv", ".tsv", ".txt", ".npy", ".npz", ".json", ".pkl", ".hdf5", ".parquet", ".bag", ".mcap")
        ):
            raise UnknownName(NOT_A_FILE.format(key))
        if self and not self.names:
            numbers = "its one clip has no name: use 0" if len(self) == 1 else f"use a number, 0 to {len(self) - 1}"
            raise UnknownName(f"the model has no clip named {key!r}; {numbers}")
        raise unknown("clip", key, self.names)

    def __contains__(self, key: object) -> bool:
        return key in self.names if isinstance(key, str) else super().__contains__(key)

    @property
    def names(self) -> list[str]:
        return [clip.name for clip in self if clip.name is not None]


def chosen_clip(clips: Clips, choice: str | int, owner: str | None) -> Clip:
    """The clip that a user typed: by its name, or else by its number. An error says that `owner` lacks it."""
    if choice in clips or not str(choice).isdecimal():
        return clips[str(choice)]
    if int(choice) >= len(clips):
        raise ValueError(f"{owner} has no clip {choice}: it has {len(clips)}, which count from 0")
    return clips[int(choice)]


def recording_times(frames: int, fps: float | None, times: ArrayLike | None) -> Floats:
    """The times of some frames, from 0, given either their rate or their own clock."""
    if (fps is None) == (times is None):
        raise TypeError("give either fps or times")
    if not frames:
        raise ValueError("a motion needs at least one frame")
    if times is None:
        return as_times(np.arange(frames) / as_positive(fps, "fps"))
    clock = as_times(times)
    if len(clock) != frames:
        raise ValueError(f"there are {len(clock)} times for {frames} frames")
    return frozen(clock - clock[0])


def recording_rate(times: Floats) -> float | None:
    """The rate of frames that are evenly spaced, but for jitter and rounding."""
    rate = round((len(times) - 1) / times.item(-1), 6) if times[-1] > 0 else 0.0
    return rate if rate >= _SLOWEST_RECORDING and np.abs(np.diff(times) * rate - 1).max() < 0.5 else None


def _free_node(track: Track, root: Node | None) -> Node:
    if isinstance(track.target, Node):
        return track.target
    if track.target is None or track.channel in JOINT_CHANNELS:
        raise ValueError(f"{track} needs a model: use model.pose(clip, time)")
    if root is None:
        raise ValueError(f"{track} names its node, so apply needs the root to look under")
    return root.find(track.target)
