"""What text-to-motion models save: HumanML3D's and KIT's vectors of features, and MDM's results.npy."""

from dataclasses import replace

import numpy as np

from marey import limits
from marey.formats.contents import Contents
from marey.formats.logs.archives import Archive
from marey.formats.logs.timing import stored_fps
from marey.formats.options import LoadOptions
from marey.formats.sequences.figures import Recording, distinct, figure
from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion
from marey.motion.clip import Clip
from marey.motion.named_skeletons import SKELETONS, misfit
from marey.motion.track import Track
from marey.scene.helpers import Caption

_BY_FEATURES = {263: SKELETONS["humanml3d"], 251: SKELETONS["kit"]}
_BY_JOINTS = {len(each.joints): each for each in _BY_FEATURES.values()}
_KEYS = ("motion", "motions", "features", "new_joint_vecs", "arr_0", "")
_MDM_FPS = 20.0
MOST_SAMPLES = 2000


def generated_key(archive: Archive) -> str | None:
    """The key of vectors (..., frames, 263 or 251), or of MDM's (samples, joints or features, 3 or 1, frames)."""
    for key in filter(archive.keys.__contains__, _KEYS):
        shape = archive.shape(key)
        if _are_vectors(shape) or (len(shape) == 4 and key == "motion" and shape[2] in (1, 3) and shape[3] != 3):
            return key
    return None


def read_generated(archive: Archive, key: str, name: str, options: LoadOptions) -> Contents:
    """A clip for each sample. Where the file has prompts, each names its clip, and is its caption."""
    values = archive.numbers(key).astype(float)
    if _are_vectors(values.shape):
        samples = values.reshape(-1, *values.shape[-2:])
    else:
        samples = values.transpose(0, 3, 1, 2)
        samples = samples[..., 0] if samples.shape[-1] == 1 else samples
    limits.check("samples", len(samples), MOST_SAMPLES)
    lengths = archive.numbers("lengths").ravel() if "lengths" in archive.keys else np.full(len(samples), np.inf)
    prompts = archive.words("text") if "text" in archive.keys else []
    if len(lengths) < len(samples) or 0 < len(prompts) < len(samples) or lengths.min() < 1:
        raise ValueError(f"each of its {len(samples)} samples needs a text, and a length of one frame or more")
    takes = [each[: int(min(length, len(each)))] for each, length in zip(samples, lengths, strict=False)]
    takes = [each if each.ndim == 3 else _positions(each) for each in takes]

    prompts = [prompt.strip() for prompt in prompts[: len(takes)]]
    names = distinct([prompt or name for prompt in prompts] or [name] * len(takes), " #")
    skeleton = _BY_JOINTS.get(takes[0].shape[1])
    fps = stored_fps(archive) or (skeleton.fps if skeleton else _MDM_FPS)
    contents = figure(Recording(dict(zip(names, takes, strict=True)), fps=fps, skeleton=skeleton, up="y"), options)
    return _captioned(contents, prompts) if any(prompts) else contents


def _are_vectors(shape: tuple[int, ...]) -> bool:
    return len(shape) in (2, 3) and shape[-1] in _BY_FEATURES


def _positions(vectors: Floats) -> Floats:
    """Joints (frames, joints, 3) from the features of Guo et al. 2022, "Generating Diverse and Natural 3D Human
    Motions from Text". A vector starts with half the turn to the next frame, the step to it along X and Z, the root's
    height, and the other joints. All but the turn are as seen from the root, facing its way.
    """
    if (skeleton := _BY_FEATURES.get(vectors.shape[1])) is None:
        raise ValueError(f"its vectors have {vectors.shape[1]} values, where HumanML3D's have 263 and KIT's 251")
    world_from_root = Quaternion.from_axis_angle((0, 1, 0), -2 * (np.cumsum(vectors[:, 0]) - vectors[:, 0]))
    steps = np.zeros((len(vectors), 3))
    steps[1:, ::2] = vectors[:-1, 1:3]
    joints = np.hstack([vectors[:, 3:4] * (0, 1, 0), vectors[:, 4 : 1 + 3 * len(skeleton.joints)]])
    joints = joints.reshape(len(vectors), -1, 3)
    if misfit(joints, skeleton.joints) > 0.3:
        raise ValueError("its vectors make no body; if they are normalised, save vectors * Std.npy + Mean.npy instead")
    return world_from_root[:, None].apply(joints) + world_from_root.apply(steps).cumsum(axis=0)[:, None]


def _captioned(contents: Contents, prompts: list[str]) -> Contents:
    """Each clip shows its own caption, and hides the first one's, by their scale."""
    captions = {prompt: Caption(prompt, "bottom") for prompt in dict.fromkeys(prompts)}
    first, *others = captions.values()
    for caption in others:
        caption.scale = 0
    clips = []
    for clip, own in zip(contents.clips, map(captions.__getitem__, prompts), strict=True):
        swap = [] if own is first else [Track(first, "scale", [0], [0]), Track(own, "scale", [0], [1])]
        clips.append(Clip([*clip.tracks, *swap], name=clip.name, fps=clip.fps))
    return replace(contents, nodes=[*contents.nodes, first, *others], clips=clips)
