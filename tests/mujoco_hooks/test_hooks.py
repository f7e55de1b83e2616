"""Other people's programs draw through marey, and see what they would have seen through Mesa."""

import os
import subprocess
import sys
from ctypes.util import find_library
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

PROGRAM = Path(__file__).with_name("program.py")
LIBRARIES = ["gymnasium", "dm_control", "renderer"]

pytestmark = [
    pytest.mark.skipif(
        sys.platform != "linux" or not all(map(find_spec, ("mujoco", "dm_control", "gymnasium", "imageio"))),
        reason="needs Linux and the dev extra",
    ),
    pytest.mark.xdist_group("mujoco_hooks"),
]


def python(folder, *arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if name not in ("MUJOCO_GL", "PYOPENGL_PLATFORM")}
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, env=environment | variables, capture_output=True, text=True, timeout=600)


def seen_by(folder, *steps, launcher=(), **variables):
    result = python(folder, *launcher, PROGRAM, "seen.npz", *steps, **variables)
    assert result.returncode == 0, result.stderr
    return dict(np.load(folder / "seen.npz"))


@pytest.fixture(scope="module")
def mesa(tmp_path_factory):
    if not (backend := "osmesa" if find_library("OSMesa") else find_library("EGL") and "egl"):
        (pytest.fail if os.environ.get("MAREY_REQUIRE_ALL") == "1" else pytest.skip)("needs Mesa")
    seen = seen_by(tmp_path_factory.mktemp("mesa"), *LIBRARIES, MUJOCO_GL=backend)
    assert seen.pop("drivers")
    return seen


def assert_alike(name, ours, theirs):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), name
    assert np.ptp(theirs), name
    if name.startswith("color"):
        assert np.abs(ours.astype(int) - theirs).mean() < 2, name
    else:
        assert np.isclose(ours, theirs, rtol=0.01).mean() > 0.98, name


def test_libraries_imported_after_install_draw_as_with_mesa_and_load_no_driver(mesa, tmp_path):
    ours = seen_by(tmp_path, "install", *LIBRARIES, "overlays", MUJOCO_GL="no such thing")
    for name, theirs in mesa.items():
        assert_alike(name, ours[name], theirs)
    assert not ours["drivers"]
    assert len(ours["warnings"]) == 1


def test_so_do_libraries_imported_before_and_every_kind_of_worker(mesa, tmp_path):
    ours = seen_by(tmp_path, "imports", "install", *LIBRARIES, "workers", MUJOCO_GL="off")
    for name, theirs in mesa.items():
        assert_alike(name, ours[name], theirs)
    for method in "fork", "spawn", "forkserver":
        assert np.array_equal(ours[f"color by {method}"], ours["color of gymnasium"])
        assert not ours[f"drivers by {method}"].any()


def test_the_launcher_reaches_plain_subprocesses_and_keeps_the_machines_own_startup(mesa, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("open('started', 'a').write('.')")
    ours = seen_by(tmp_path, "child", launcher=["-m", "marey.mujoco"], MUJOCO_GL="egl", PYTHONPATH=str(tmp_path))
    assert_alike("color", ours["color of Renderer"], mesa["color of Renderer"])
    assert not ours["drivers"]
    assert (tmp_path / "started").read_text() == ".."


@pytest.mark.parametrize("command", [["train.py"], ["-m", "train"]])
def test_the_launcher_runs_a_program_as_python_would(command, tmp_path):
    (tmp_path / "train.py").write_text("import sys; print(__name__, __file__, sys.argv[1:], sys.path[0]); sys.exit(3)")
    plain, ours = (python(tmp_path, *first, *command, "--help", "-m") for first in ([], ["-m", "marey.mujoco"]))
    assert (ours.returncode, ours.stdout) == (3, plain.stdout)


def test_the_example_writes_both_videos(tmp_path, decode):
    result = python(tmp_path, PROGRAM.parents[2] / "examples/simulation/half_cheetah.py")
    assert result.returncode == 0, result.stderr
    for frames in map(decode, (tmp_path / "pixels.mp4", tmp_path / "rollout.mp4")):
        assert len(frames) == 40
        assert np.abs(frames[0].astype(int) - frames[-1]).mean() > 1


def test_the_readme_s_program_draws_the_picture_that_it_shows(tmp_path):
    root = PROGRAM.parents[2]
    result = python(tmp_path, "-m", "marey.mujoco", root / "examples/simulation/control_suite.py")
    assert result.returncode == 0, result.stderr
    files = tmp_path / "control_suite.png", root / "docs/images/control_suite.webp"
    drawn, shown = (np.asarray(Image.open(file).convert("RGB").reduce(8), int) for file in files)
    assert abs(drawn - shown).mean() < 4
