"""Which clip each model in a subject plays."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import TypeVar

import numpy as np

from marey.motion import poses
from marey.motion.clip import Clip
from marey.motion.model import ClipLike, Model, model_of, models_in
from marey.scene.graph.node import Node, require_subject

T = TypeVar("T")
ClipChoice = ClipLike | Mapping[Model, ClipLike] | None
"""A clip, or its name or number, for every model that can play it or for each. None is each model's default."""


class Playback:
    """The models at and below `subject`, each with its clip, on one clock. A clip may also move plain nodes."""

    def __init__(self, subject: Node, clip: ClipChoice = None) -> None:
        require_subject(subject)
        models = models_in(subject)
        self._subject = subject
        self.by_model: dict[Model, Clip] = {}
        self._loose: Clip | None = None
        self._loose_parts: list[poses.Property] = []
        if clip is None:
            self.by_model = {model: default for model in models if (default := model.default_clip)}
        elif isinstance(clip, Mapping):
            self.by_model = {model: model.check(choice) for model, choice in clip.items()}
        elif isinstance(clip, Clip) and (parts := _loose_parts(clip, subject, models)):
            self._loose, self._loose_parts = clip, parts
        else:
            self.by_model = _given_to_all(clip, models)
        self.clips = [self._loose] if self._loose else list(self.by_model.values())

    @property
    def movers(self) -> list[Node]:
        """The models and plain nodes that are moved, apart from those that lie below another."""
        moved = dict.fromkeys([*self.by_model, *(node for node, _ in self._loose_parts)])
        return [node for node in moved if not any(above in moved for above in node.ancestors())]

    @property
    def duration(self) -> float:
        """That of the longest clip. The others hold their last poses."""
        return max((clip.duration for clip in self.clips), default=0.0)

    def pose(self, time: float) -> None:
        for model, clip in self.by_model.items():
            model.pose(clip, time)
        if self._loose:
            self._loose.apply(time, self._subject)

    def posing(self, times: Iterable[float]) -> Generator[float, None, None]:
        """Take the pose of each time in turn. At the end, or when it is closed, all is put back."""
        with self.keeping_poses():
            for time in times:
                self.pose(time)
                yield time

    def sampling(self, count: int) -> Generator[float, None, None]:
        """`posing` at `count` times from the start to the end, or once if nothing moves."""
        return self.posing(np.linspace(0, self.duration, count if self.duration else 1))

    def sample(self, count: int, measure: Callable[[], T]) -> list[T]:
        """What `measure` gives in each pose of `sampling`."""
        with closing(self.sampling(count)) as times:
            return [measure() for _ in times]

    @contextmanager
    def keeping_poses(self) -> Iterator[None]:
        """Put all that the clips move back as it was, when the block ends."""
        with ExitStack() as stack:
            for model in self.by_model:
                stack.enter_context(model.keeping_pose())
            for part in self._loose_parts:
                stack.callback(poses.write, *part, poses.read(*part))
            yield


def _given_to_all(choice: ClipLike, models: list[Model]) -> dict[Model, Clip]:
    by_model, refusals = {}, []
    for model in models:
        try:
            by_model[model] = model.check(choice)
        except (LookupError, ValueError) as refusal:
            refusals.append(refusal)
    if not by_model:
        raise refusals[0] if refusals else ValueError(f"{choice!r} needs a Model to play it, and the subject has none")
    return by_model


def _loose_parts(clip: Clip, subject: Node, models: list[Model]) -> list[poses.Property]:
    """What `clip` moves, if it is for plain nodes. Nothing if it is for a model."""
    channels = clip.channels
    if any(target is None or channel == "joint" for target, channel in channels):
        return []
    try:
        nodes = [target if isinstance(target, Node) else subject.find(str(target)) for target, _ in channels]
    except KeyError:
        if models:  # they will say what they lack
            return []
        raise
    if models and all(map(model_of, nodes)):
        return []
    return [(node, channel) for node, (_, channel) in zip(nodes, channels, strict=True)]
