"""Memory stays flat in long loops. Each bound is a few hundred bytes a round, far below any leaked array."""

import sys

import pytest
from robustness.processes import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

GROWTH = """
    import os, pathlib, threading
    import marey

    def resident():
        return int(pathlib.Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    def growth(step, count):
        for number in range(count // 10):
            step(number)
        before = resident()
        for number in range(count):
            step(number)
        assert threading.active_count() < 20
        return (resident() - before) / 2**20
"""


def test_memory_is_flat_over_10_000_renders():
    script = """
        robot, renderer = marey.figure(), marey.Renderer((32, 32), samples=1, threads=1)
        camera, scene = marey.Camera.looking_at(robot, size=(32, 32)), marey.Scene(robot)

        def step(number):
            robot.pose("wave", number % 300 / 100)
            renderer.render(scene, camera)
            if number % 200 == 0:  # now and then, a new mesh and a new renderer
                scene.add(ball := marey.Mesh(marey.sphere()))
                renderer.render(scene), marey.render(scene, size=(200, 200), threads=2)
                ball.set_parent(None)

        print(growth(step, 10_000))
    """
    assert float(run(GROWTH, script)) < 8


def test_memory_is_flat_over_1_000_loads(tmp_path):
    script = """
        from gltf.building import Builder, everything
        from model_files.samples import binary_stl, joint, link, robot
        from motion_files.samples import PERSON, ROTATION, bvh

        import warnings
        warnings.filterwarnings("ignore", ".*no texture coordinates")
        everything(file := Builder(pathlib.Path()))
        ball = marey.sphere(segments=16)
        urdf = robot(link("a", '<mesh filename="a.stl"/>'), link("b"), joint("j", "revolute", "a", "b"))
        files = {
            "a.glb": file.glb(),
            "a.stl": binary_stl(ball.positions[ball.faces]),
            "a.urdf": urdf.encode(),
            "a.bvh": bvh(PERSON[:4], [ROTATION] * 4, [[0] * 12] * 50).encode(),
        }
        for name, contents in files.items():
            pathlib.Path(name).write_bytes(contents)
        print(growth(lambda number: marey.load(list(files)[number % 4]).bounds(), 1000))
    """
    assert float(run(GROWTH, script, cwd=tmp_path)) < 8
