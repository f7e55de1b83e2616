"""`load_motion`: from a log of joint values to a clip. Also what else a log holds, on that clip's clock."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, cast

import numpy as np

from marey.files import StrPath, expanded
from marey.formats.captures import may_be_capture, read_capture
from marey.formats.errors import LoadError, holding_warnings, reading, warning_at_the_end
from marey.formats.logs.clips import named_columns, to_clip
from marey.formats.logs.log import ImageStream, Log, VideoSpan, choose_episode
from marey.formats.logs.opening import open_log, require_reader
from marey.formats.logs.options import LogOptions, Names, ScaleLike
from marey.formats.logs.vocabulary import Vocabulary
from marey.keywords import spell_checked
from marey.maths.arrays import Floats
from marey.motion.clip import Clip
from marey.motion.model import Model
from marey.motion.names import listed


@spell_checked
def load_motion(
    path: StrPath,
    model: Model,
    *,
    episode: int | str | None = None,
    topic: str | Sequence[str] | None = None,
    key: str | Sequence[str] | None = None,
    joints: Names | None = None,
    joint_order: str | None = None,
    fps: float | None = None,
    degrees: bool = False,
    rescale: Mapping[str, ScaleLike] | None = None,
    quaternion_order: str | None = None,
    base: str | None = None,
    clock: str | None = None,
    report: Callable[[str], object] | None = None,
) -> Clip:
    """Load joint values, and perhaps a moving base, as a clip for `model`. A bad file raises `LoadError`.

    Args:
        path: A CSV, TSV, TXT, NPY, NPZ, JSON, pickle, Parquet or HDF5 file, a ROS bag or MCAP file, or the folder of
            a ROS 2 bag or a LeRobot data set. Columns are matched to joints by name. For a character, it may
            be any human motion that `load` reads, such as a BVH or an FBX, which is retargeted.
        episode: The number or the name of one of several episodes, clips or takes. The default is the first.
        topic: A bag's JointState topic, or several. The default is /joint_states.
        key: The array of joint values, if its name is not a usual one, or several to put side by side.
        joints: A name for each column, with None to skip one. Or new names by old, which may hold a `*`.
        joint_order: For columns without names: "file", "depth-first" (MuJoCo, PyBullet) or "breadth-first" (Isaac).
        fps: The rate of the rows, for a file that holds no times and no rate. The default is 30.
        degrees: Angles whose label names no unit are in degrees. Sliding joints stay in metres.
        rescale: By a joint's name, a wildcard or "time": a unit such as "ms", a factor, a factor and an offset, or a
            range such as "0:100" that stands for the joint's limits.
        quaternion_order: "xyzw" or "wxyz", for a base whose labels do not say.
        base: What moves the base: a bag's "tf", "tf:FRAME", "odom" or topic of poses; an array of poses; or "none".
        clock: A bag's "header" stamps or its times of "receipt". The default is the stamps, if they are sound.
        report: Called with a sentence that gives the joint order or the rate, if the file leaves it unsaid.
    """
    if not isinstance(model, Model):
        raise TypeError(f"load_motion needs the Model that is to move, not {type(model).__name__}")
    options = LogOptions.of(
        episode=episode,
        topic=topic,
        key=key,
        joints=joints,
        joint_order=joint_order,
        fps=fps,
        degrees=degrees,
        rescale=rescale,
        quaternion_order=quaternion_order,
        base=base,
        clock=clock,
    )
    said: list[str] = []
    with warning_at_the_end(path):
        if not may_be_capture(path, model, options):
            clip = _read_log(path, model, options, said.append)
        else:
            try:
                clip = read_capture(path, model, options)
            except LoadError as error:
                try:  # It may be the path of the character's base.
                    clip = _read_log(path, model, options, said.append)
                except LoadError:
                    raise error from None
    if report:
        for sentence in said:
            report(f"{path} {sentence}")
    return clip


def _read_log(path: StrPath, model: Model, options: LogOptions, say: Callable[[str], object]) -> Clip:
    with opened(path) as log:
        if (options.topics or options.clock) and not log.has_topics:
            raise ValueError(f"topic= (--topic) and clock= (--clock) are for ROS messages, and this is {log.kind}")
        episodes, vocabulary, file = log.episodes(), Vocabulary(model), expanded(path)
        chosen = choose_episode(episodes, options)
        name = str(chosen) if len(episodes) > 1 else file.stem
        return to_clip(log.columns(chosen, vocabulary, options), vocabulary, options, name, say)


def list_episodes(path: StrPath) -> list[str]:
    """The names of a log's episodes, each of which `load_motion` takes as `episode`. Empty if it has none."""
    with opened(path) as log:
        return log.episodes()


def camera_stream(path: StrPath, name: str | None, model: Model, **options: Any) -> ImageStream | VideoSpan:
    """One of a log's cameras, on the clock of `load_motion(path, model, **options)`, which gives any notes.

    `name` is a camera's name, or a part of only one, or None if there is only one camera.
    """
    checked = LogOptions.of(**options)

    def camera_of(log: Log) -> ImageStream | VideoSpan:
        with holding_warnings():
            episode = choose_episode(log.episodes(), checked)
            cameras = log.cameras(episode)
            found = [each for each in cameras if each == name] or [each for each in cameras if (name or "") in each]
            if len(found) != 1:
                wanted = "name one of its cameras" if name is None else f"{name!r} is not one of its cameras"
                raise ValueError(f"{wanted}: {listed(cameras) or 'it has none'}")
            return log.camera(found[0], episode, Vocabulary(model), checked)

    def images(first: int) -> Iterator[np.ndarray]:
        with opened(path) as log:
            yield from cast("ImageStream", camera_of(log)).images(first)

    with opened(path) as log:
        stream = camera_of(log)
    return stream._replace(images=images) if isinstance(stream, ImageStream) else stream


def read_columns(path: StrPath, names: Sequence[str], model: Model, **options: Any) -> tuple[Floats, Floats]:
    """Times on the clock of `load_motion(path, model, **options)`, and the values (times, columns) of other columns.

    `names` are labels of columns, or keys of arrays. Rows with gaps are left out.
    """
    checked, vocabulary = LogOptions.of(**options), Vocabulary(model)
    with holding_warnings(), opened(path) as log:
        return named_columns(log, choose_episode(log.episodes(), checked), names, vocabulary, checked)


@contextmanager
def opened(path: StrPath) -> Iterator[Log]:
    """A log of any kind. Whatever goes wrong in the block is a `LoadError` that names it."""
    require_reader(file := expanded(path))
    with reading(path), open_log(file) as log:
        yield log
