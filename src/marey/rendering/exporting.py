"""`export`: a subject and its motion, in a file that other programs open."""

from pathlib import Path

from marey.files import StrPath, expanded, replacing
from marey.formats.gltf.writer.scenes import Animation, document_of
from marey.keywords import spell_checked
from marey.motion.model import models_in
from marey.rendering.playback import ClipChoice, Playback
from marey.scene.graph.node import Node, require_subject


@spell_checked
def export(subject: Node, path: StrPath, *, clip: ClipChoice = None) -> Path:
    """Write a node and all below it as a `.glb` file, for a web page or for Blender, and give its path.

    `clip` is as for `record`. Without it, a subject with one model takes all of that model's clips, and one with
    several takes their default clips together. Joints, edits and vertex sequences become keys that any viewer plays.
    """
    require_subject(subject)
    if Path(path).suffix.lower() != ".glb":
        raise ValueError(f"cannot write {path}: export writes glTF's binary form, so the name must end in .glb")
    models, choices = models_in(subject), [clip]
    if clip is None and len(models) == 1:
        first = models[0].default_clip  # Viewers play the first.
        choices = [{models[0]: each} for each in dict.fromkeys([first, *models[0].clips]) if each]
    playbacks = [Playback(subject, choice) for choice in choices]
    document = document_of(subject, [_animation(playback) for playback in playbacks if playback.clips])
    with replacing(path) as draft, draft.open("wb") as file:
        document.write(file)
    return expanded(path)


def _animation(playback: Playback) -> Animation:
    longest = max(playback.clips, key=lambda clip: clip.duration)
    fastest = max(clip.fps or 0 for clip in playback.clips)
    return Animation(longest.name, playback.pose, longest.frame_times(fastest or None), playback.keeping_poses)
