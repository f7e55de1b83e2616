"""Which clip each model in a subject plays."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from marey.motion import poses
from marey.motion.clip import Clip
from marey.motion.model import ClipLike, Model
from marey.scene.node import Node

ClipChoice = ClipLike | Mapping[Model, ClipLike] | None
"""A clip, or its name or number, for every model that can play it or for each. None is each model's first."""


class Playback:
    """The models at and below `subject`, each with its clip, on one clock. A clip may also move plain nodes."""

    def __init__(self, subject: Node, clip: ClipChoice = None) -> None:
        if not isinstance(subject, Node):
            advice = ": join several with marey.side_by_side" if isinstance(subject, list | tuple) else ""
            raise TypeError(f"the subject must be a node, not {type(subject).__name__}{advice}")
        models = [node for node in subject.walk() if isinstance(node, Model)]
        self._subject = subject
        self._cast: dict[Model, Clip] = {}
        self._loose: Clip | None = None
        self._loose_parts: list[poses.Property] = []
        if clip is None:
            self._cast = {model: model.clips[0] for model in models if model.clips}
        elif isinstance(clip, Mapping):
            self._cast = {model: _playable(model, choice) for model, choice in clip.items()}
        elif isinstance(clip, Clip) and (parts := _loose_parts(clip, subject, models)):
            self._loose, self._loose_parts = clip, parts
        else:
            self._cast = _given_to_all(clip, models)
        self.clips = [self._loose] if self._loose else list(self._cast.values())

    @property
    def movers(self) -> list[Node]:
        """The models and plain nodes that are moved, apart from those that lie below another."""
        moved = dict.fromkeys([*self._cast, *(node for node, _ in self._loose_parts)])
        return [node for node in moved if not any(above in moved for above in node.ancestors())]

    @property
    def duration(self) -> float:
        """That of the longest clip. The others hold their last poses."""
        return max((clip.duration for clip in self.clips), default=0.0)

    def pose(self, time: float) -> None:
        for model, clip in self._cast.items():
            model.pose(clip, time)
        if self._loose:
            self._loose.apply(time, self._subject)

    @contextmanager
    def keeping_poses(self) -> Iterator[None]:
        """Put all that the clips move back as it was, when the block ends."""
        with ExitStack() as stack:
            for model in self._cast:
                stack.enter_context(model.keeping_pose())
            for part in self._loose_parts:
                stack.callback(poses.write, *part, poses.read(*part))
            yield


def _playable(model: Model, choice: ClipLike) -> Clip:
    model.check(choice)
    return choice if isinstance(choice, Clip) else model.clips[choice]


def _given_to_all(choice: ClipLike, models: list[Model]) -> dict[Model, Clip]:
    cast, refusals = {}, []
    for model in models:
        try:
            cast[model] = _playable(model, choice)
        except (LookupError, ValueError) as refusal:
            refusals.append(refusal)
    if not cast:
        raise refusals[0] if refusals else ValueError(f"{choice!r} needs a Model to play it, and the subject has none")
    return cast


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
    if models and all(any(isinstance(above, Model) for above in (node, *node.ancestors())) for node in nodes):
        return []
    return [(node, channel) for node, (_, channel) in zip(nodes, channels, strict=True)]
