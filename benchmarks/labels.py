"""How the cost of scans, flow and labelled pictures grows, at ten times the usual size."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scenes import Sources
from timing import Entrant, Row, Step, versus

import marey


def scatter(scene: marey.Scene, random: np.random.Generator) -> marey.Camera:
    marey.NodeGroup(scene.children).positions = random.uniform(-1, 1, (len(scene.children), 3))
    return marey.Camera(position=(0, 0, 3.5))


def clutter(count: int) -> tuple[marey.Scene, marey.Camera]:
    """Rings that cover as much of the picture, however many they are."""
    ring = marey.torus()
    scene = marey.Scene(*(marey.Mesh(ring, name="ring", scale=2 / math.sqrt(count)) for _ in range(count)))
    return scene, scatter(scene, np.random.default_rng(0))


def scan(times: int) -> Step:
    return partial(marey.Lidar.spinning(64 * times, 2048).scan, clutter(20)[0])


def flow(times: int) -> Step:
    renderer = marey.Renderer((round(640 * math.sqrt(times)), round(480 * math.sqrt(times))), threads=1)
    scene, camera = clutter(20)
    first = renderer.render(scene, camera)
    scene.rotate((0, 1, 0), 0.05)
    return lambda: first.flow(renderer.render(scene, camera)).visible


def labelled(times: int) -> Step:
    job = marey.DatasetJob(clutter(20 * times)[0], "unused", vary=scatter, count=2, size=(640, 480))
    plan = job.plan()

    def step() -> None:
        with TemporaryDirectory() as folder:
            list(job.draw(plan, range(1, 2), Path(folder)))

    return step


CASES = {
    "A scan of 64x2048 beams": scan,
    "A frame and its flow at 640x480": flow,
    "A labelled picture of 20 objects": labelled,
}


def labels(_: Sources) -> Iterator[Row]:
    for case, prepare in CASES.items():
        large, usual = Entrant("marey", partial(prepare, 10)), Entrant("the usual size", partial(prepare, 1))
        yield versus(f"{case}, at ten times the size", large, usual, target=0.1)
