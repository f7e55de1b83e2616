"""From a cast and the flags to a video."""

from pathlib import Path
from typing import Any

from marey.cli.cameras import camera_options
from marey.cli.console import counted, printable, say
from marey.cli.options import Looks, VideoFlags, Viewpoint
from marey.cli.staging import Cast, apply_looks
from marey.progress import progress_bar
from marey.video.recording import Recording


def video_options(cast: Cast, looks: Looks, viewpoint: Viewpoint, video: VideoFlags) -> dict[str, Any]:
    """The keywords for a `Recording` of the cast's subject."""
    clips = cast.clips
    longest = max((clip.duration for clip in clips.values()), default=0.0)
    if video.loop and longest:
        clips = {model: clip.loop(duration=video.duration or longest) for model, clip in clips.items()}
    return {
        "clip": clips,
        "duration": video.duration,
        "fps": video.fps,
        "follow": video.follow,
        "turntable": video.turntable or not clips,
        "size": looks.size,
        **camera_options(viewpoint, cast.subject, looks.size),
        **apply_looks(cast.subject, looks, {model: clip.trim(0, video.duration) for model, clip in clips.items()}),
    }


def save_video(cast: Cast, output: str, looks: Looks, viewpoint: Viewpoint, video: VideoFlags) -> None:
    with progress_bar(printable(Path(output).name)) as progress:
        recording = Recording(cast.subject, **video_options(cast, looks, viewpoint, video))
        result = recording.write(output, progress=progress)
    width, height = result.size
    say(f"Wrote {output}: {counted(result.frame_count, 'frame')} of {width}x{height} at {result.fps:.4g} fps")
