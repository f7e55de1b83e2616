"""SMPL's parameters on a body, and any other human motion on one."""

from pathlib import Path

import numpy as np

from marey.files import StrPath, expanded
from marey.formats.contents import Contents
from marey.formats.errors import note
from marey.formats.logs.archives import Archive
from marey.formats.options import MANNEQUIN, LoadOptions
from marey.formats.smpl.model_files import BodyModel, read_model
from marey.formats.smpl.parameters import Parameters, read_parameters
from marey.formats.smpl.skinning import ShapedBody
from marey.maths.quaternion import Quaternion
from marey.motion.bodies.mannequin import mannequin, mannequin_parts
from marey.motion.bodies.retargeting import retarget
from marey.motion.clip import Clip, recording_rate
from marey.motion.model import Model
from marey.motion.track import Track, track_for_each
from marey.scene.helpers import Caption
from marey.scene.upright import stand_up

_PELVIS = {"SMPL-X": (0, -0.35, 0.01)}
_USUAL_PELVIS = (0, -0.23, 0.03)
"""About where a model's pelvis is when its translation is zero."""


def read_archive(path: Path, archive: Archive, options: LoadOptions) -> Contents:
    """The body rests in the first frame."""
    motion = read_parameters(archive, options.fps)
    times, still = motion.times, Quaternion.identity(len(motion.times))
    if options.body in (None, MANNEQUIN):
        joints, meshes = mannequin_parts()
        turns = Quaternion.stack([motion.rotations.get(str(joint.name), still) for joint in joints])
        root, tracks = np.array(_PELVIS.get(str(motion.family), _USUAL_PELVIS)), []
    else:
        model = read_model(expanded(options.body), motion.family, motion.gender)
        if motion.family not in (None, model.family):
            note(path, f"it is for {motion.family}, and the body is {model.family}, whose betas give other shapes")
        body, rotations = ShapedBody(model, motion.betas, motion.expressions), motion.rotations | _hands(motion, model)
        joints, meshes = body.joints, [body.mesh]
        turns = Quaternion.stack([rotations.get(str(joint.name), still) for joint in joints])
        root, tracks = body.root_positions(), body.blend_tracks(times, turns.as_matrix().swapaxes(0, 1))
    tracks += (
        Track(joints[0], "position", times, root + motion.translations),
        *track_for_each(joints, "rotation", times, turns),
    )
    clip = Clip(tracks, name=path.stem, fps=recording_rate(times))
    clip.apply(0)
    left = turns[0, 0].apply((1, 0, 0))
    return Contents([joints[0], *meshes], clips=[clip], links=joints, up=motion.up, left=left, has_body=True)


def embodied(source: Model, body: StrPath) -> Model:
    """A body that has the clips of a skeleton or another character."""
    if not source.clips:
        raise ValueError("it has no motion for a body to play")
    shaped = None if body == MANNEQUIN else ShapedBody(read_model(expanded(body), None, "neutral"))
    model = Model(*stand_up([shaped.joints[0], shaped.mesh], "y"), links=shaped.joints) if shaped else mannequin()

    def worn(clip: Clip) -> Clip:
        captions = [track for track in clip.tracks if isinstance(track.target, Caption)]
        clip = retarget(source, model, clip)
        if captions:
            clip = Clip([*clip.tracks, *captions], name=clip.name, fps=clip.fps)
        if shaped is None:
            return clip
        times, parents = clip.frame_times(), [joint.parent or model for joint in shaped.joints]
        above, own = (model.forward_kinematics(clip, links=links)[..., :3, :3] for links in (parents, shaped.joints))
        return Clip(
            [*clip.tracks, *shaped.blend_tracks(times, above.swapaxes(2, 3) @ own)], name=clip.name, fps=clip.fps
        )

    clips = [worn(clip) for clip in source.clips]
    model.add(*[node for node in source.walk() if isinstance(node, Caption)])
    model.name, model.front, model.clips = source.name, source.front, clips
    if source.default_clip and source.default_clip in source.clips:
        model.default_clip = source.clips.index(source.default_clip)
    return model


def _hands(motion: Parameters, model: BodyModel) -> dict[str, Quaternion]:
    """The rotations of fingers that are given as principal components, about the mean pose."""
    rotations: dict[str, Quaternion] = {}
    for joints, amounts in motion.hand_components.items():
        if tuple(joints) in model.hands:
            mean, components = model.hands[tuple(joints)]
            vectors = (mean + amounts @ components[: amounts.shape[1]]).reshape(len(amounts), -1, 3)
            rotations |= zip(joints, Quaternion.from_rotvec(vectors.swapaxes(0, 1)), strict=True)
        elif model.family != "SMPL":
            raise ValueError("its hands are principal components, which the body's file lacks ('hands_componentsl')")
    return rotations
