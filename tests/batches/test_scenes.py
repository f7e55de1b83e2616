"""Data sets of scenes that a function varies: the same however they are made, and made again when anything changes."""

import json
import random as global_random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from batches.helpers import SMALL, data_set, failure, listing, run, visible
from PIL import Image

import marey
from marey.batches import jobs

ALL = {"formats": ("coco", "bop")} | SMALL


def careless(folder="set", count=5, **options):
    """A function that leaves its mark on everything that it can reach."""
    cube, calls, own = marey.Mesh(marey.box(), name="cube", position=(2, 0, 0)), [], np.random.default_rng(1)
    ground = marey.Mesh(marey.plane(), scale=5)
    scene = marey.Scene(marey.load("arm.urdf"), cube, ground)

    def vary(scene, random):
        calls.append(1)
        cube.translate((0, own.uniform(-1, 1), len(calls) * np.random.uniform()))  # noqa: NPY002
        cube.material.color = np.multiply(cube.material.color[:3], global_random.uniform(0.3, 1))
        ground.geometry.positions = ground.geometry.positions * random.uniform(0.8, 1)
        scene.find("arm").rotate((0, 0, 1), random.uniform(0, 6))
        if random.random() < 0.5:
            scene.add(twin := cube.copy())
            twin.position = (-2, 0, 0)

    return [marey.DatasetJob(scene, folder, vary=vary, count=count, classes=["arm", "cube"], **ALL | options)]


@pytest.fixture
def short_parts(monkeypatch):
    monkeypatch.setattr(marey.DatasetJob, "parts", lambda _, count: jobs._cut(count, 2))


def test_pictures_do_not_depend_on_workers_or_order(monkeypatch, request):
    assert marey.batch(careless("apart", depth_noise=0.01), workers=1).made
    request.getfixturevalue("inline")
    monkeypatch.setattr(marey.DatasetJob, "parts", lambda _, count: [range(n, n + 1) for n in range(count)][::-1])
    assert marey.batch(careless("backward", depth_noise=0.01) + careless("other", seed=1)).made
    assert visible("apart") == visible("backward")
    poses = [json.loads(file.read_text())["objects"][1]["camera_from_object"] for file in Path().glob("[ao]*/anno*/*")]
    assert len({str(pose) for pose in poses}) == 10


@pytest.mark.usefixtures("inline", "short_parts")
def test_a_stopped_or_damaged_set_is_completed(litter):
    marey.batch(careless("whole"))

    def stop(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        marey.batch(careless(), progress=stop)
    assert listing("set") == []
    totals = []
    marey.batch(careless(), progress=lambda _, total: totals.append(total))
    assert max(totals) == 2 and visible("set") == visible("whole")
    for name in "coco.json", "bop/train/000000/mask_visib/000003_000001.png", "bop/models/obj_000002.ply":
        assert marey.batch(careless()).kept
        Path("set", name).unlink()
        assert marey.batch(careless()).made and visible("set") == visible("whole")
    shutil.rmtree("set/.marey")
    assert marey.batch(careless()).made and visible("set") == visible("whole") and not litter()


@pytest.mark.usefixtures("inline")
def test_the_swap_covers_every_kind_of_file(monkeypatch):
    marey.batch(careless())
    before, replace = visible("set"), Path.replace

    def full(draft, target):
        if "new" in draft.parts and Path(target).name == "coco.json":
            raise OSError(28, "No space left on device")
        return replace(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", full)
        assert "No space" in failure(careless(count=2, seed=1))
    assert visible("set") == before
    assert marey.batch(data_set(1) + data_set(1, "plain")).made
    assert sorted(path.name for path in Path("set").iterdir()) == sorted(path.name for path in Path("plain").iterdir())
    Path("set/coco.json").write_text("mine")
    assert marey.batch(data_set(2)).made and "coco.json was not made by a batch" in failure(careless())


SCRIPT = """
import functools, pathlib, numpy as np, marey, helper
from marey.batches.manifest import recipe_of
HEIGHT, NAMES = 1.0, {"a", "b", "c", "d"}
scene = marey.Scene(marey.load("arm.urdf"), marey.Mesh(marey.box(), color="red"))
class Lift:
    def by(self): return 2.0
@functools.cache
def twice(n): return 2 * twice(n - 1) if n else 3.0
def vary(scene, random, extra=4.0):
    scene.position = (len(NAMES), helper.side(), HEIGHT + Lift().by() + twice(1) + extra + 5.0)
job = marey.DatasetJob(scene, "set", vary=vary, size=(8, 8))
recipe = recipe_of(job)
"""


def test_a_rerun_notices_any_change_of_the_function_or_the_scene(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def recipe(script=SCRIPT, side=6):
        Path("helper.py").write_text(f"SIDE = {side}\ndef side(): return SIDE")
        exec(script, names := {"__name__": "__main__"})
        del sys.modules["helper"]
        return names["recipe"]

    edits = [(f"{number}.0", "7.5") for number in range(1, 6)] + [("red", "tan"), ('"d"', '"e"'), ("box", "cone")]
    assert len({recipe(side=7), recipe(), *(recipe(SCRIPT.replace(*edit)) for edit in edits)}) == len(edits) + 2
    assert recipe() == recipe("# moved\n" + SCRIPT.replace("job =", "marey.render(scene, size=(8, 8)); job ="))
    Path("script.py").write_text(SCRIPT + "print(recipe, len(marey.batch([job], workers=1).made))")
    assert subprocess.check_output([sys.executable, "script.py"], text=True).split() == [recipe(), "1"]


@pytest.mark.usefixtures("inline", "short_parts")
def test_a_rerun_notices_the_files_that_the_functions_read():
    def vary(scene, random):
        scene.background = random.choice(sorted(Path("photos").glob("*.png")))
        scene.find("arm").position = np.loadtxt("place.txt")

    def job():
        return [marey.DatasetJob(lambda: marey.Scene(marey.load("arm.urdf")), "set", vary=vary, count=4, **SMALL)]

    Path("photos").mkdir()
    changes = [
        lambda: (Image.new("RGB", (4, 3), "red").save("photos/a.png"), np.savetxt("place.txt", [0, 0, 0])),
        lambda: Image.new("RGB", (8, 6), "blue").save("photos/a.png"),
        lambda: Image.new("RGB", (8, 6), "blue").save("photos/b.png"),
        lambda: np.savetxt("place.txt", [0, 0, -1]),
        lambda: Path("meshes/arm.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"),
    ]
    for change in changes:
        change()
        assert marey.batch(job()).made
        Path("notes.txt").write_text(str(change))
        assert marey.batch(job()).kept


@pytest.mark.usefixtures("inline")
@pytest.mark.parametrize(
    ("vary", "options", "message"),
    [
        (lambda scene, _: scene, {}, "return a Camera"),
        (lambda *_: [marey.Camera()] * 2, {}, "returned 2 cameras"),
        (lambda scene, _: scene.add(marey.Mesh(marey.cone(), name="cone")), {}, "has no class"),
        (lambda scene, _: setattr(scene, "scale", 2), ALL, "fixed model of 'cube'"),
        (lambda *_: marey.Camera.orthographic(1), ALL, "pinholes"),
        (lambda scene, _: scene.add(marey.load("bare.obj")), {"classes": "cube"}, "needs every part"),
        (None, {"classes": ["cub"]}, "names are cube"),
        (None, {"count": 3}, "give both"),
    ],
)
def test_mistakes_fail_the_job(vary, options, message):
    Path("bare.obj").write_text("mtllib gone.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    scene = marey.Scene(marey.Mesh(marey.box(), name="cube"))
    assert message in failure([marey.DatasetJob(scene, "set", vary=vary, **SMALL | options)])
    assert not Path("set").exists()


@pytest.mark.usefixtures("inline")
def test_the_command_gives_what_the_function_does():
    Path("vary.py").write_text("def vary(model, random):\n    model.set_joints(random.uniform(-3, 3, 1))\n")
    line = "arm.urdf --format dataset --vary vary.py --count 3 --seed 4 --views 2 --coco --bop --class part=base"
    run(f"{line} --depth-noise 0.01 -o flags")
    options = {"count": 3, "seed": 4, "cameras": 2, "classes": {"part": "base"}, "depth_noise": 0.01} | ALL
    job = marey.DatasetJob(
        "arm.urdf", "set", vary=lambda arm, random: arm.set_joints(random.uniform(-3, 3, 1)), **options
    )
    assert marey.batch([job]).made and visible("set") == visible("flags/arm")
    assert "1 up to date" in run(f"{line} --depth-noise 0.01 -o flags")
