"""From recorded joints or markers to a figure: what joins them, their unit and rate, and which way is up."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from marey.formats.contents import Contents
from marey.formats.errors import note, warn
from marey.formats.options import LoadOptions
from marey.formats.sequences.upright import up_axis
from marey.maths.arrays import Floats
from marey.motion.clip import DEFAULT_FPS
from marey.motion.named_skeletons import SKELETONS, NamedSkeleton, are_joints, joined, misfit, skeleton_for
from marey.motion.sequences import as_parents, skeleton_sequences
from marey.motion.skeleton import leftward

_MOST_MISFIT = 0.2
_MOST_FLAT_MISFIT = 0.3
"""In a picture, a bone's length changes as it turns toward the camera."""
_SAMPLES = 200
_MILLIMETRES = 300
"""A person who is larger than this was measured in millimetres."""


@dataclass(frozen=True)
class Recording:
    """What a file says of its points. What it does not say is None."""

    takes: dict[str, Floats]
    """Each clip's name and its points (frames, points, 3), with NaN where one was not seen."""
    times: Floats | None = None
    fps: float | None = None
    names: Sequence[str] | None = None
    parents: np.ndarray | None = None
    skeleton: NamedSkeleton | None = None
    metres: float | None = None
    """In one of its units."""
    up: str | None = None
    usual_up: str | None = None
    """That of its format, if that has markers, which need no bones."""

    def frame_times(self, count: int, fps: float | None) -> Floats:
        """`fps` is the caller's, which comes before the file's own."""
        if self.times is not None and not fps:
            return self.times
        return np.arange(count) / (fps or self.fps or (self.skeleton and self.skeleton.fps) or DEFAULT_FPS)


def figure(recording: Recording, options: LoadOptions) -> Contents:
    points = np.concatenate(list(recording.takes.values())).astype(float)
    if np.isnan(points).any(axis=2).all():
        raise ValueError("none of its points is seen in any frame")
    recording = replace(recording, skeleton=_skeleton(recording, points, options.skeleton))
    skeleton, names, parents = recording.skeleton, recording.names, recording.parents
    if skeleton:
        if points.shape[1] > len(skeleton.joints):
            note(None, f"the {points.shape[1] - len(skeleton.joints)} landmarks after its joints are not drawn")
        points = points[:, : len(skeleton.joints)]
    count = points.shape[1]
    if names is not None and len(names) < count:
        raise ValueError(f"there are {len(names)} names for {count} joints")
    is_person = skeleton is not None or (parents is None and are_joints(names or ()))
    if is_person:
        points, usual_names, parents = joined(points, skeleton.joints if skeleton else names or ())
        names = [*names[:count], *usual_names[count:]] if names else usual_names
    elif parents is None:
        if recording.usual_up is None:
            remedy = "name its skeleton with skeleton= (--skeleton), or put parents in it or in parents.npy beside it"
            warn(
                None, f"it has no parents, so no bones join its joints; {remedy}. A robot's log is its model's --motion"
            )
        parents = np.full(count, -1)

    up = options.up or recording.up
    if up is None and (is_person or recording.usual_up):
        usual = recording.usual_up or "y"
        up = up_axis(points, skeleton.joints + ("",) * (len(parents) - count) if skeleton else names or (), usual)
        if up != (recording.usual_up or "z"):
            note(None, f"the figure shows that {up.upper()} is up")
    if options.scale == 1:
        points *= recording.metres or (_metres(points) if skeleton else 1)
    takes = np.split(points, np.cumsum([len(each) for each in recording.takes.values()])[:-1])
    timed = [(each, recording.frame_times(len(each), options.fps)) for each in takes]
    joints, clips = skeleton_sequences(timed, parents, names=names, bone_size=options.bone_size)
    for clip, name in zip(clips, recording.takes, strict=True):
        clip.name, clip.fps = name, options.fps or clip.fps
    roots = [joint for joint in joints if joint.parent is None]
    left = leftward([node for root in roots for node in root.walk()]) if is_person else None
    return Contents(roots, clips=clips, links=joints[:count], up=up or "z", left=left)


def distinct(labels: Sequence[str], separator: str = "_") -> list[str]:
    """The labels, of which those that repeat are numbered from their second time on."""
    taken, counts = set(labels), Counter[str]()
    names = []
    for label in labels:
        name = label
        counts[label] += 1
        while counts[label] > 1 and (name := f"{label}{separator}{counts[label]}") in taken:
            counts[label] += 1
        names.append(name)
    return names


def _skeleton(recording: Recording, points: Floats, asked: str | None) -> NamedSkeleton | None:
    """The one that is asked for, or that the file's layout, its parents or the lengths of its bones show."""
    count, sample = points.shape[1], points[:: len(points) // _SAMPLES + 1]
    if asked:
        return skeleton_for(asked, count)
    if recording.skeleton or recording.usual_up or (recording.names and recording.parents is None):
        return recording.skeleton
    fitting = [each for each in SKELETONS.values() if each.fits(count)]
    if recording.parents is not None:
        parents = as_parents(recording.parents, count)
        same = (each for each in fitting if np.array_equal(joined(sample, each.joints)[2], parents))
        return next((replace(each, fps=None) for each in same), None)
    misfits = {each: misfit(sample[:, : len(each.joints)], each.joints) for each in fitting}
    most = _MOST_MISFIT if np.nan_to_num(sample[..., 2]).any() else _MOST_FLAT_MISFIT
    likely = [each for each in fitting if misfits[each] < min(most, 2 * min(misfits.values()) + 0.01)]
    if len(likely) > 1:
        choices = " or ".join(repr(each.name) for each in likely)
        raise ValueError(f"its {count} joints could be those of {choices}; say which with skeleton= (--skeleton)")
    if likely:
        note(None, f"its {count} joints are read as the skeleton {likely[0].name!r}")
    return next(iter(likely), None)


def _metres(points: Floats) -> float:
    sides = np.fmax.reduce(points, axis=1) - np.fmin.reduce(points, axis=1)
    if np.nanmedian(sides.max(axis=1)) < _MILLIMETRES:
        return 1.0
    note(None, "its size shows that it is in millimetres")
    return 0.001
