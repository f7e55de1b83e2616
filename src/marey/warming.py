"""Compiling every kernel ahead of time, by using each feature once on a tiny input."""

import os
import sys
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from marey.formats.gltf import meshopt
from marey.jit import cache
from marey.jit.stages import Stage
from marey.maths.arrays import frozen
from marey.maths.bulk import by_kernel
from marey.motion.box_robot import figure
from marey.rendering.framebuffer import Framebuffer
from marey.rendering.ray_caster import RayCaster
from marey.rendering.renderer import Renderer
from marey.rendering.shot import render
from marey.scene.geometry.deformation import Morphs, Skin
from marey.scene.geometry.geometry import Geometry
from marey.scene.geometry.primitives import plane, sphere
from marey.scene.graph.group import NodeGroup
from marey.scene.graph.node import Node
from marey.scene.helpers import Floor
from marey.scene.lights import SpotLight
from marey.scene.material import Material
from marey.scene.mesh import Mesh
from marey.scene.scene import Scene
from marey.video.encoding import yuv
from marey.video.footage import Footage
from marey.video.recording import record
from marey.video.writer import VideoWriter

_SIZE = (16, 16)


def warmup() -> Path | None:
    """Compile every kernel, or load it from the cache, so that no later call waits for the compiler.

    Returns the folder that holds the kernels, or None if they could not be kept and serve only this process and its
    forks. Run as root without `MAREY_CACHE_DIR`, it keeps them for all users of this Python installation.
    """
    _import_mujoco_stages()
    _draw_scenes()
    _move_a_robot()
    _trace_rays()
    _move_points()
    _sketch()
    _write_videos()
    _decompress()
    return _kept()


def _import_mujoco_stages() -> None:
    """They are compiled with all other stages, where MuJoCo is installed. None of these imports it."""
    if find_spec("mujoco"):
        for name in "backends.raster.classic.rasteriser", "mujoco.listing", "mujoco.edits":
            import_module(f"marey.{name}")


def _draw_scenes() -> None:
    ball, picture = sphere(), np.zeros((4, 4, 3), np.uint8)
    count, joint = len(ball.positions), Node()
    skin, morphs = Skin([joint], np.zeros((count, 1), int), np.ones((count, 1))), Morphs(ball.positions[None])
    body = Mesh(ball, skin=skin, morphs=morphs, weights=[1])
    scene = Scene(joint, body, Mesh(Geometry(ball.positions, ball.faces), style="edges"))
    for maps in {"texture": picture}, {"normal_texture": picture}:  # each has shaders of its own
        body.material = Material(**maps)  # type: ignore[arg-type]
        for shadows in True, False:
            render(scene, size=_SIZE, shadows=shadows)
            render(scene, size=_SIZE, shadows=shadows, environment="sunset")
    render(Scene(Mesh(plane()), SpotLight(position=(0, 0, 1))), size=_SIZE)
    for name, module in sys.modules.copy().items():
        for stage in vars(module).values() if name.startswith("marey.") else ():
            if isinstance(stage, Stage):
                _ = stage.address
    _ = NodeGroup([Node() for _ in range(1000)]).world_matrices


def _move_a_robot() -> None:
    robot = figure()
    robot.reach("left_hand", (0, 0, 0), nearest=True)
    robot.jacobian("left_hand")
    Renderer(_SIZE, threads=1).render_batch(robot, joint_values=[robot.joint_values] * 2)


def _trace_rays() -> None:
    leaf = Mesh(plane(), Material(texture=np.zeros((4, 4, 4), np.uint8), alpha_mode="mask"))
    RayCaster(leaf).cast((0, 0, 1), (0, 0, -1))
    (frame := render(Mesh(sphere()), size=_SIZE)).flow(frame)
    for material in Material(emissive="white"), Material(transmission=1):
        scene = Scene(leaf.copy(), Mesh(sphere(), material), Floor(style="shadow"))
        render(scene, size=_SIZE, quality="photo", environment="sunset")


def _move_points() -> None:
    for points in np.zeros((2, 3)), np.zeros((3, 2)).T, np.zeros((2, 4))[:, :3]:
        by_kernel(points, np.eye(3), None, None)


def _sketch() -> None:
    canvas = Framebuffer(*_SIZE)
    canvas.draw_line((0, 0), (1, 1))
    canvas.fill_triangle((0, 0), (1, 0), (0, 1))


def _write_videos() -> None:
    with TemporaryDirectory() as folder:
        for name in "a.mp4", "a.gif":
            with VideoWriter(Path(folder, name)) as writer:
                writer.write(np.zeros(_SIZE))
        np.save(depth := Path(folder, "depth.npy"), np.zeros(_SIZE))
        pair = Scene(ball := Mesh(sphere()), Mesh(plane()))
        for background in Footage(Path(folder, "a.mp4"), depth=depth), "white":
            record(
                pair,
                Path(folder, "b.mp4"),
                duration=1 / 30,
                size=_SIZE,
                background=background,
                opacity={ball: 0.5},
                outline=True,
            )
    row = np.zeros((1, 2), np.uint8)
    yuv.recode(row, row, row, np.eye(4, dtype=np.float32), 0, row, row, row)


def _decompress() -> None:
    """Streams of one vertex and one triangle, as small as glTF's meshopt compression allows."""
    meshopt.decode(frozen(np.array([0xA0] + [0] * 36, np.uint8)), 1, 4, "ATTRIBUTES", "NONE")
    meshopt.decode(frozen(np.array([0xE1, 0xF0] + [0] * 16, np.uint8)), 3, 4, "TRIANGLES", "NONE")


def _kept() -> Path | None:
    files = [file for file in cache.files_in_use.values() if file]
    if len(files) < len(cache.files_in_use):
        return None
    if (shared := cache.shared_folder()) and sys.platform != "win32" and os.geteuid() == 0:
        with suppress(OSError):
            for file in files:
                cache.keep(shared / file.name, file.read_bytes())
            return shared
    return files[0].parent
