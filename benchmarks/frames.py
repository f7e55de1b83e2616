"""Single frames."""

import platform
from collections.abc import Iterator
from functools import partial

from renderers import marey_defaults, marey_frames, mujoco_frames, opengl_frames, pyrender_frames, same_picture
from scenes import RECIPES, Real, Recipe, Sources
from timing import Entrant, Result, Row, mean_of, versus

MODELS = {"Panda": "panda.urdf", "JVRC-1": "jvrc1.urdf", "CesiumMan": "CesiumMan.glb"}


def _marey(recipe: Recipe, name: str = "marey", **options: object) -> Entrant:
    return Entrant(name, partial(marey_frames, recipe, **options))


def _peers(recipe: Recipe, samples: int = 0) -> list[Entrant]:
    return [
        Entrant("OpenGL", partial(opengl_frames, recipe, samples)),
        Entrant("MuJoCo", partial(mujoco_frames, recipe, samples)),
    ]


def frames(sources: Sources) -> Iterator[Row]:
    rows = []
    for name in RECIPES:
        recipe = sources.recipe(name)
        rows.append(versus(name, _marey(recipe), *_peers(recipe), target=5, agree=same_picture))
        yield rows[-1]
    yield from mean_of(rows, "Geometric mean", 8)


def antialiased(sources: Sources) -> Iterator[Row]:
    for name in RECIPES:
        recipe = sources.recipe(name)
        yield versus(f"{name}, 4 samples", _marey(recipe, samples=4), *_peers(recipe, 4), target=3, agree=same_picture)


def models(sources: Sources) -> Iterator[Row]:
    for name, file in MODELS.items():
        real = Real(sources, file)
        ours = Entrant("marey", partial(marey_defaults, real))
        yield versus(name, ours, Entrant("pyrender", partial(pyrender_frames, real)), target=10)
        if file.endswith(".urdf"):
            yield versus(name, ours, Entrant("MuJoCo", partial(mujoco_frames, real, 4, shadows=True)), target=3)


def threads(sources: Sources) -> Iterator[Row]:
    recipes = {name: sources.recipe(name) for name in ("dense", "textured")}
    for name, recipe in (recipes | {"dense as one mesh": sources.recipe("dense", count=1)}).items():
        yield versus(
            f"{name}, two threads", _marey(recipe, threads=2), _marey(recipe, "one thread", threads=1), target=1.8
        )


def haswell(sources: Sources) -> Iterator[Row]:
    if platform.machine() != "x86_64":
        yield Row("Haswell", Result("marey", trouble="skipped: needs an x86-64 processor"), Result(""))
        return
    rows = []
    for name in RECIPES:
        recipe = sources.recipe(name)
        ours = _marey(recipe)
        ours.environment = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
        rows.append(versus(f"{name}, no AVX-512", ours, *_peers(recipe), target=3.5, agree=same_picture))
        yield rows[-1]
    yield from mean_of(rows, "Geometric mean, no AVX-512", 6)


def opengl(sources: Sources) -> Iterator[Row]:
    for name in RECIPES:
        recipe = sources.recipe(name)
        ours, bare = _marey(recipe, backend="opengl"), _peers(recipe)[0]
        yield versus(f"{name}, OpenGL back end", ours, bare, target=1 / 1.5, agree=same_picture)
