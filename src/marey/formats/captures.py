"""Motions that come with a skeleton of their own, for `load_motion` to put on another."""

from contextlib import suppress
from dataclasses import fields

from marey import inputs
from marey.files import StrPath, expanded
from marey.formats.errors import reading
from marey.formats.loading import load
from marey.formats.logs.opening import kind_of
from marey.formats.logs.options import LogOptions
from marey.formats.registry import identify
from marey.motion.bodies.anatomy import Stance
from marey.motion.bodies.humanoid import Humanoid, NotHumanoid
from marey.motion.bodies.retargeting import retarget
from marey.motion.clip import Clip, chosen_clip
from marey.motion.model import Model


def may_be_capture(path: StrPath, model: Model, options: LogOptions) -> bool:
    """An array or a table may be one only for a character, which has no joint values."""
    file = expanded(path)
    if kind_of(file) and (model.joints or _only_for_logs(options) or not _is_humanoid(model)):
        return False
    try:
        return inputs.is_file(file) and identify(file).takes("body")
    except (OSError, ValueError):
        return False


def read_capture(path: StrPath, model: Model, options: LogOptions) -> Clip:
    with reading(path):
        takes_rate = identify(expanded(path)).takes("fps")
    source = load(path, fps=options.fps if takes_rate else None)
    with reading(path):
        if for_logs := _only_for_logs(options):
            raise ValueError(f"the option {for_logs[0]!r} is for a log of joint values, and this holds a skeleton")
        clip = _chosen(source, options.episode)
        if not _is_humanoid(model):  # Any rig can play a clip that was made for it.
            with suppress(ValueError):
                return model.check(clip)
        return retarget(source, model, clip)


def _only_for_logs(options: LogOptions) -> list[str]:
    names = (each.name for each in fields(options) if each.name not in ("episode", "fps"))
    return [name for name in names if getattr(options, name)]


def _is_humanoid(model: Model) -> bool:
    try:
        return Stance(Humanoid(model)).is_upright
    except NotHumanoid:
        return False


def _chosen(source: Model, episode: int | str | None) -> Clip:
    if source.default_clip is None:
        raise ValueError("it holds no motion")
    return source.default_clip if episode is None else chosen_clip(source.clips, episode, "it")
