"""What footage and ghosts add to the cost of a video."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scenes import HD, Real, Sources
from timing import Entrant, Row, Step, versus

import marey

FRAMES = 120


def film_footage(path: Path, seed: int) -> None:
    """A pan over detail at every scale, with a sensor's noise, at about the bit rate of a camera's file."""
    from PIL import Image

    rng, size = np.random.default_rng(seed), (HD[0] + 2 * FRAMES, HD[1])
    octaves = (rng.integers(0, 256, (HD[1] // step, size[0] // step, 3), np.uint8) for step in (3, 9, 27, 81))
    scene = np.mean([Image.fromarray(each).resize(size, Image.Resampling.BICUBIC) for each in octaves], axis=0)
    with marey.VideoWriter(path, crf=17) as writer:
        for left in range(0, 2 * FRAMES, 2):
            writer.write((scene[:, left : left + HD[0]] + rng.normal(0, 2, (*HD[::-1], 1))).clip(0, 255) / 255)


def transcode(footage: Path, seed: int) -> Step:
    """PyAV alone, with the settings of marey's encoder."""
    import av

    from marey.video.encoding.movie import H264

    film_footage(footage, seed)

    def step() -> None:
        with av.open(str(footage)) as source, av.open(str(footage.with_stem("alone")), "w") as output:
            source.streams.video[0].codec_context.thread_type = "AUTO"
            stream = output.add_stream("libx264", 30, H264)
            context = stream.codec_context
            (context.width, context.height), context.thread_type = HD, "FRAME"
            for frame in source.decode(video=0):
                frame.pict_type = av.video.frame.PictureType.NONE
                output.mux(stream.encode(frame))
            output.mux(stream.encode())

    return step


def _motion(real: Real | None) -> tuple[marey.Model, marey.Clip, marey.Camera]:
    if real:
        model, clip, camera = real.load()
        return model, clip.speed(clip.duration * 30 / FRAMES), camera
    figure = marey.figure()
    return figure, figure.clips["walk_in_place"].loop(duration=FRAMES / 30), marey.Camera.looking_at(figure, size=HD)


def overlay(real: Real | None, footage: Path, seed: int, **options: object) -> Step:
    model, clip, camera = _motion(real)
    film_footage(footage, seed)
    return lambda: marey.record(
        model, footage.with_stem("over"), clip=clip, camera=camera, background=footage, **options
    )


def pair(real: Real | None, path: Path, ghost_opacity: float) -> Step:
    model, clip, camera = _motion(real)
    ghost = {"ghost": clip.speed(-1), "ghost_opacity": ghost_opacity}
    return lambda: marey.record(model, path, clip=clip, camera=camera, duration=2, **ghost)


def overlays(sources: Sources) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "a.mp4"), Path(folder, "b.mp4")
        for name, real in ("figure", None), ("Panda", Real(sources, "panda.urdf", frames=4)):
            alone = Entrant("The footage alone", partial(transcode, theirs, sources.seed))
            for look, options in ("Solid", {}), ("Outlined", {"outline": True}):
                drawn = Entrant("marey", partial(overlay, real, ours, sources.seed, **options))
                yield versus(f"{look} {name} over {FRAMES} frames of 720p", drawn, alone, target=1 / 1.3, rounds=3)
            ghost, solid = (
                Entrant("marey", partial(pair, real, ours, 0.4)),
                Entrant("Both solid", partial(pair, real, theirs, 1)),
            )
            yield versus(f"{name.capitalize()} with a ghost, 60 frames", ghost, solid, target=1 / 2, rounds=3)
