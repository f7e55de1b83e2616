"""A small frame of a large scene after one edit, beside the same frame after none."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

import numpy as np
from scenes import Sources
from timing import Entrant, Row, Step, versus

import marey

MESHES = 10_000
MOST_SLOWDOWN = 1.3
SHELF = marey.Node()

Edit = Callable[[marey.Scene, marey.Mesh, int], None]


def nothing(scene: marey.Scene, mesh: marey.Mesh, turn: int) -> None:
    pass


def hide(scene: marey.Scene, mesh: marey.Mesh, turn: int) -> None:
    mesh.visible = not mesh.visible


def recolor(scene: marey.Scene, mesh: marey.Mesh, turn: int) -> None:
    mesh.color = (turn % 2, 0, 1)


def reshape(scene: marey.Scene, mesh: marey.Mesh, turn: int) -> None:
    mesh.geometry.positions = mesh.geometry.positions * (0.5, 2)[turn % 2]


def restyle(scene: marey.Scene, mesh: marey.Mesh, turn: int) -> None:
    mesh.style = ("flat", "solid")[turn % 2]


def add(scene: marey.Scene, mesh: marey.Mesh, turn: int) -> None:
    scene.add(mesh.copy())


def remove(scene: marey.Scene, mesh: marey.Mesh, turn: int) -> None:
    mesh.set_parent(scene if turn % 2 else None)


def reparent(scene: marey.Scene, mesh: marey.Mesh, turn: int) -> None:
    mesh.set_parent(scene if turn % 2 else SHELF)


EDITS: dict[str, Edit] = {
    "Hide or show": hide,
    "Recolour": recolor,
    "Reshape": reshape,
    "Restyle": restyle,
    "Add": add,
    "Remove or put back": remove,
    "Re-parent": reparent,
}


def edited_frames(edit: Edit, seed: int, **options: object) -> Step:
    """Each mesh has a geometry and a material of its own. Each pair of steps edits another mesh."""
    chance = np.random.default_rng(seed)
    meshes = [
        marey.Mesh(marey.box(size), color=chance.random(3), position=chance.uniform(-5, 5, 3))
        for size in chance.uniform(0.05, 0.2, MESHES)
    ]
    scene, renderer = marey.Scene(SHELF, *meshes), marey.Renderer((64, 64), threads=1, **options)
    camera, turns = marey.Camera.looking_at(scene, size=renderer.size), count()
    renderer.render(scene, camera)

    def step() -> object:
        turn = next(turns)
        edit(scene, meshes[turn // 2 * 7919 % MESHES], turn)
        return renderer.render(scene, camera).depth

    return step


def edits(sources: Sources) -> Iterator[Row]:
    """Without shadows or anti-aliasing, the frame is at its quickest, and an edit's share is greatest."""
    frames = partial(edited_frames, seed=sources.seed, shadows=False, samples=1)
    for name, edit in EDITS.items():
        entrants = Entrant("marey", partial(frames, edit)), Entrant("no edit", partial(frames, nothing))
        yield versus(f"{name} one of {MESHES:,} meshes", *entrants, target=1 / MOST_SLOWDOWN)
