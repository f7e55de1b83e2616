"""Whole processes, from start to exit."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

from motion import PANDA, in_package
from scenes import Sources
from timing import Entrant, Row, Step, versus

_LEAST_WORK = """
import sys, numba, trimesh
numba.njit(lambda x: x + 1)(1)
for path in sys.argv[1:]:
    trimesh.load(path)
"""


def python(*arguments: str | Path, cold: bool = False) -> Step:
    """Each run is in an empty folder, and with `cold` that is also marey's compile cache."""

    def step() -> None:
        with TemporaryDirectory() as folder:
            environment = {**os.environ, **({"MAREY_CACHE_DIR": folder} if cold else {})}
            command = [sys.executable, *arguments]
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)

    return step


def marey_picture(sources: Sources, cold: bool) -> Step:
    return python("-m", "marey", "render", sources.file(PANDA), "-o", "panda.png", cold=cold)


def least_work(sources: Sources) -> Step:
    """What any Numba program pays before it can draw the Panda."""
    for needed in ("trimesh", "collada"):
        import_module(needed)
    urdf = sources.file(PANDA)
    meshes = {in_package(urdf, mesh.get("filename")) for mesh in ElementTree.parse(urdf).iterfind("link/visual//mesh")}
    return python("-c", _LEAST_WORK, *sorted(meshes))


def startup(sources: Sources) -> Iterator[Row]:
    script = Entrant("Numba and trimesh", partial(least_work, sources))
    warm, cold = (Entrant("marey", partial(marey_picture, sources, cold)) for cold in (False, True))
    yield versus("`marey render panda.urdf`", warm, script, target=1, rounds=3)
    yield versus("`marey render panda.urdf`, empty compile cache", cold, script, target=1 / 10, rounds=2)
    numpy = Entrant("`import numpy`", partial(python, "-c", "import numpy"))
    yield versus("`import marey`", Entrant("marey", partial(python, "-c", "import marey")), numpy, target=1 / 1.5)
    yield versus("`marey --help`", Entrant("marey", partial(python, "-m", "marey", "--help")), numpy, target=1 / 2.5)
