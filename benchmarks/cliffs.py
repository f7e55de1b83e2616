"""marey beside itself: a job with more of something, or a harder kind, and the job that it should keep up with."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np
import timing
from scenes import Sources
from timing import Entrant, Prepare, Result, Row, Step, versus

import marey

VGA, UHD = (640, 480), (3840, 2160)
LENSES = {
    "a plumb-bob lens": {"distortion": [-0.2, 0.05, 1e-3, 1e-3, 0]},
    "a rational, tilted lens": {"distortion": [-0.2, 0.05, 1e-3, 1e-3, 0, 0.1, 0.01, 0, 1e-3, 0, 1e-3, 0, 0.01, 0.02]},
    "a fisheye": {"distortion": [-0.02, 0.005, 1e-3, 1e-4], "fisheye": True},
}
MOST_STEP = 1.3
"""How much more each one may cost, where there are more of them."""


def _scattered(number: int, seed: int) -> np.ndarray:
    """Places before a camera that stands at the origin, in OpenCV's axes."""
    return np.random.default_rng(seed).uniform((-1.5, -1, 3), (1.5, 1, 5), (number, 3))


def _boxes(seed: int) -> marey.Scene:
    return marey.Scene(*(marey.Mesh(marey.box(0.4), color=place % 1, position=place) for place in _scattered(30, seed)))


def _camera(size: tuple[int, int], number: int = 0, **lens: object) -> marey.Camera:
    """Each number gives another calibration."""
    focal = 0.9 * size[0] + number / 100
    return marey.Camera.from_opencv([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]], size, **lens)


def _warm(step: Step) -> Step:
    for _ in range(2):
        step()
    return step


def cameras(number: int, seed: int) -> Step:
    scene, renderer = _boxes(seed), marey.Renderer(VGA)
    rig = [_camera(VGA, each, **LENSES["a plumb-bob lens"]) for each in range(number)]
    return _warm(lambda: sum(renderer.render(scene, camera).ids[0, 0] for camera in rig))


def labels(number: int, seed: int) -> Step:
    names = (marey.Label(f"joint {each:05}", position=place) for each, place in enumerate(_scattered(number, seed)))
    return _warm(partial(marey.Renderer(VGA).render, marey.Scene(*names), _camera(VGA)))


def picks(number: int, seed: int) -> Step:
    scene, renderer, camera = _boxes(seed), marey.Renderer(VGA), _camera(VGA, **LENSES["a plumb-bob lens"])
    pixels = np.random.default_rng(seed).integers(VGA, size=(number, 2)).tolist()

    def step() -> None:
        frame = renderer.render(scene, camera)
        for x, y in pixels:
            frame.pick(x, y)

    return _warm(step)


def sheets(number: int, lean: float, seed: int) -> Step:
    """They come in no order, and if they lean they cross."""
    chance, scene, camera = np.random.default_rng(seed), marey.Scene(), marey.Camera(position=(0, -1, 4))
    for height in chance.uniform(0, 0.5, number):
        turn = marey.Quaternion.from_rotvec(chance.normal(0, lean, 3))
        scene.add(marey.Mesh(marey.plane(2), color=(*chance.random(3), 0.05), position=(0, 0, height), rotation=turn))
    camera.look_at((0, 0, 0))
    return _warm(partial(marey.Renderer(VGA).render, scene, camera))


def cloud(number: int, shape: str, alpha: float, seed: int) -> Step:
    points = np.random.default_rng(seed).normal(size=(number, 3))
    if shape == "a sphere":
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    scene = marey.Scene(marey.Points(points, color=(0.2, 0.4, 0.9, alpha)))
    return _warm(partial(marey.Renderer(VGA).render, scene, marey.Camera.looking_at(scene, size=VGA)))


def first_frame(lens: str, seed: int) -> Step:
    """Only the kernels are ready. The renderer is new, and so is the calibration."""
    scene, numbers = _boxes(seed), count()
    marey.render(scene, _camera((64, 48), **LENSES[lens]))
    return lambda: marey.Renderer(UHD).render(scene, _camera(UHD, next(numbers), **LENSES[lens])).size


def later_frame(lens: str, seed: int) -> Step:
    scene, renderer, camera = _boxes(seed), marey.Renderer(UHD), _camera(UHD, **LENSES[lens])
    return _warm(lambda: renderer.render(scene, camera).size)


def frame(threads: int, seed: int) -> Step:
    return _warm(partial(marey.Renderer(VGA, threads=threads).render, _boxes(seed), _camera(VGA)))


def paced(threads: int, seed: int) -> Step:
    """Its answer is the processor time of a frame."""
    draw = frame(threads, seed)

    def step() -> list[float]:
        start = time.process_time()
        for _ in range(60):
            draw()
            time.sleep(1 / 30 - time.monotonic() % (1 / 30))
        return [(time.process_time() - start) / 60]

    return step


def cliffs(sources: Sources) -> Iterator[Row]:
    def beside(case: str, ours: Prepare, name: str, usual: Prepare, most: float) -> Row:
        entrants = Entrant("marey", partial(ours, sources.seed)), Entrant(name, partial(usual, sources.seed))
        return versus(case, *entrants, target=1 / most, rounds=3)

    for things, prepare, usual in ("distorted cameras", cameras, 8), ("labels", labels, 256), ("picks", picks, 7):
        for number in usual + 1, 10 * usual, 100 * usual:
            row = beside("", partial(prepare, number), f"of {usual}", partial(prepare, usual), MOST_STEP)
            yield replace(
                row, case=f"Each of {number:,} {things}", ours=_each(row.ours, number), peer=_each(row.peer, usual)
            )

    for kind, lean in ("parallel", 0), ("crossing", 0.2):
        for number in 60, 600:
            ours, usual = (partial(sheets, each, lean) for each in (number, number // 10))
            yield beside(f"{number} {kind} see-through sheets", ours, f"{number // 10} sheets", usual, 12)
    for number, shape in (10**6, "a haze"), (10**6, "a sphere"), (10**7, "a sphere"):
        faint, opaque = (partial(cloud, number, shape, alpha) for alpha in (0.2, 1))
        yield beside(f"{number:,} points in {shape}, at alpha 0.2", faint, "opaque", opaque, 4)

    for lens in LENSES:
        first, later = partial(first_frame, lens), partial(later_frame, lens)
        yield (row := beside(f"The first 4K frame through {lens}", first, "a later one", later, 3))
    peak = replace(row.peer, name="marey", value=row.peer.peak_bytes / 1e6)
    yield Row("Peak memory for 4K frames through it", peak, Result("budget", 427), target=1, unit="MB")

    cores = marey.Renderer(VGA).threads
    crowd, fitting = f"{16 * cores} threads", f"{cores} threads"
    yield beside(f"A frame on {crowd}", partial(frame, 16 * cores), fitting, partial(frame, cores), 1.1)
    entrants = (Entrant(fitting, partial(paced, threads, sources.seed)) for threads in (16 * cores, cores))
    ours, usual = (
        each if each.trouble else replace(each, value=each.answer[0]) for each in timing.race(*entrants, rounds=1)
    )
    yield Row(f"Processor time on {crowd}, at 30 frames a second", ours, usual, target=1 / 1.5)


def _each(result: Result, number: int) -> Result:
    return replace(result, value=result.value / number)
