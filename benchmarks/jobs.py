"""Whole jobs: videos, stacks of views, and all of them at ten times the size."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from renderers import PLAIN, marey_frames, marey_world, mujoco_frames, same_picture
from scenes import Real, Recipe, Sources
from timing import Entrant, Prepare, Result, Row, Step, race, versus

import marey

FPS = 30
VIEWS = 1_000


def marey_video(recipe: Recipe, frames: int, path: Path) -> Step:
    """Past the recipe's last pose, the motion repeats."""
    scene = recipe()
    world, moving = marey_world(scene)

    def update(time: float) -> None:
        moving.matrices = scene.poses[round(time * FPS) % recipe.frames, 1:]

    def step() -> Path:
        film = {"duration": frames / FPS, "fps": FPS, "camera": scene.camera, "size": scene.size}
        marey.record(world, path, update=update, samples=1, shadows=False, **film)
        return path

    return step


def moviepy_video(recipe: Recipe, path: Path) -> Step:
    from moviepy import VideoClip

    draw = mujoco_frames(recipe)
    clip = VideoClip(lambda _: draw(), duration=recipe.frames / FPS)
    for _ in range(recipe.frames - 1):  # MoviePy has drawn one frame to learn the size. Go round to the first again.
        draw()

    def step() -> Path:
        clip.write_videofile(path, fps=FPS, logger=None)
        return path

    return step


def same_video(*paths: Path) -> bool:
    import av

    counts, pictures = set(), []
    for path in paths:
        with av.open(path) as movie:
            counts.add(movie.streams.video[0].frames)
            pictures.append(next(movie.decode(video=0)).to_ndarray(format="rgb24"))
    return len(counts) == 1 and same_picture(*pictures)


def video(sources: Sources) -> Iterator[Row]:
    recipe = sources.recipe("figure", frames=240)
    with TemporaryDirectory() as folder:
        ours = Entrant("marey", partial(marey_video, recipe, recipe.frames, Path(folder, "marey.mp4")))
        peer = Entrant("MuJoCo and MoviePy", partial(moviepy_video, recipe, Path(folder, "peer.mp4")))
        yield (row := versus("240 frames of figure to MP4", ours, peer, target=2.5, agree=same_video, rounds=3))
        if not row.trouble:
            sizes = (Result(each.name, each.answer.stat().st_size / 1e6) for each in (row.ours, row.peer))
            yield Row("Size of the MP4", *sizes, target=1 / 2, unit="MB")


def _ring(recipe: Recipe) -> list[marey.Camera]:
    return [recipe.camera(azimuth) for azimuth in np.linspace(0, 2 * np.pi, VIEWS)]


def marey_cameras(recipe: Recipe) -> Step:
    (world, _), cameras, renderer = marey_world(recipe()), _ring(recipe), marey.Renderer(recipe.size, **PLAIN)
    return lambda: renderer.render_batch(world, cameras=cameras).rgb[-1]


def marey_poses(real: Real) -> Step:
    model, clip, camera = real.load()
    poses, renderer = model.joint_trajectory(clip), marey.Renderer(real.size, **PLAIN)
    return lambda: renderer.render_batch(model, cameras=camera, joint_values=poses).rgb[-1]


def mujoco_views(source: Recipe | Real) -> Step:
    draw = mujoco_frames(source, cameras=_ring(source) if isinstance(source, Recipe) else None)
    return lambda: np.stack([draw() for _ in range(VIEWS)])[-1]


def views(sources: Sources) -> Iterator[Row]:
    recipe, real = sources.recipe("thumbnail"), Real(sources, "panda.urdf", (128, 128), VIEWS)
    for case, prepare, source, agree in (
        (f"thumbnail from {VIEWS:,} cameras", marey_cameras, recipe, same_picture),
        (f"Panda in {VIEWS:,} poses", marey_poses, real, None),
    ):
        ours, peer = Entrant("marey", partial(prepare, source)), Entrant("MuJoCo", partial(mujoco_views, source))
        yield versus(case, ours, peer, target=10, agree=agree, rounds=4)


def _growth(case: str, large: Prepare, usual: Prepare, factor: int, rounds: int = 3) -> Row:
    """A large job beside `factor` jobs of the usual size."""
    race(Entrant("", usual), rounds=1)  # Compile in another process, so that it adds to neither's memory.
    ours, linear = race(Entrant("marey", large), Entrant(f"{factor} of the usual size", usual), rounds=rounds)
    return Row(case, ours, replace(linear, value=factor * linear.value), target=1)


def scale(sources: Sources) -> Iterator[Row]:
    def frames(name: str, **changes: object) -> Prepare:
        return partial(marey_frames, sources.recipe(name, **changes))

    triangles = 10_000_000
    yield (row := _growth(f"dense, {triangles:,} triangles", frames("dense", triangles=triangles), frames("dense"), 10))
    ours = replace(row.ours, value=row.ours.peak_bytes / triangles)
    yield Row("Peak memory for each of those triangles", ours, Result("budget", 150), target=1, unit="bytes")
    yield _growth("textured, 3840x2160", frames("textured", size=(3840, 2160)), frames("textured"), 9)
    yield _growth("crowd, 100,000 nodes", *(frames("crowd", count=count, frames=4) for count in (100_000, 10_000)), 10)

    with TemporaryDirectory() as folder:
        recipe = sources.recipe("figure", size=(320, 180), frames=250)
        films = (partial(marey_video, recipe, count, Path(folder, f"{count}.mp4")) for count in (10_000, 1_000))
        yield (row := _growth("figure, 10,000 frames to MP4 at 320x180", *films, 10, rounds=2))
    ours, short = (replace(each, value=each.peak_bytes / 1e6) for each in (row.ours, row.peer))
    yield Row("Peak memory for those frames", ours, replace(short, name="1,000 frames"), target=1 / 1.1, unit="MB")
