"""The clock, and the choice of what it plays."""

from collections.abc import Callable

from marey.motion.clip import DEFAULT_FPS, Clip
from marey.motion.model import Model, models_in
from marey.rendering.playback import ClipChoice, Playback
from marey.scene.attributes import Guarded
from marey.scene.graph.node import Node


class Player(Guarded):
    """Plays a subject's clips, in a loop. It poses the subject only when its time is set, so a pause frees the joints.

    `names` are those of the choices: the models' own clips, after the one that was given if that is not among them.
    `on_pose` is called before each posing.
    """

    names: list[str]
    playing: bool

    def __init__(self, subject: Node, clip: ClipChoice, on_pose: Callable[[], object]) -> None:
        own: dict[tuple[int, str | None], dict[Model, Clip]] = {}
        for model in models_in(subject):
            for index, each in enumerate(model.clips):
                own.setdefault((index, each.name), {})[model] = each
        self._subject, self._on_pose = subject, on_pose
        self._choices: list[ClipChoice] = list(own.values())
        self.names = [name or f"clip {index}" for index, name in own]
        self._playback = Playback(subject, clip)
        casts, given = [list(cast.values()) for cast in own.values()], self._playback.clips
        if given and given not in casts:
            self._choices.insert(0, clip)
            self.names.insert(0, ", ".join(dict.fromkeys(each.name or "clip" for each in given)))
        self._choice = casts.index(given) if given in casts else 0
        if self._choices and not given:
            self._playback = Playback(subject, self._choices[0])
        self._time = 0.0
        self.playing = False

    @property
    def choice(self) -> int:
        """An index into `names`. Assigning it rewinds."""
        return self._choice

    @choice.setter
    def choice(self, index: int) -> None:
        self._playback = Playback(self._subject, self._choices[index])
        self._choice, self.time = index % len(self.names), 0.0

    @property
    def playback(self) -> Playback:
        return self._playback

    @property
    def duration(self) -> float:
        return self._playback.duration

    @property
    def time(self) -> float:
        """Assigning it poses the subject."""
        return self._time

    @time.setter
    def time(self, time: float) -> None:
        time = min(max(float(time), 0.0), self.duration)
        self._on_pose()
        self._playback.pose(time)
        self._time = time

    @property
    def is_moving(self) -> bool:
        return self.playing and self.duration > 0

    def play_next(self) -> None:
        if self.names:
            self.choice, self.playing = (self.choice + 1) % len(self.names), True

    def seek(self, time: float) -> None:
        """Pause at a time."""
        self.playing, self.time = False, time

    def step(self, frames: int) -> None:
        """Pause some frames on, or back."""
        fps = max((clip.fps or DEFAULT_FPS for clip in self._playback.clips), default=DEFAULT_FPS)
        self.seek((round(self._time * fps) + frames) / fps)

    def advance(self, dt: float) -> None:
        if self.is_moving:
            self.time = (self._time + dt) % self.duration
