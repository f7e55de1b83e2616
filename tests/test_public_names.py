"""The names, keywords and defaults that other programs are written against."""

import inspect
import pkgutil
import subprocess
import sys
from operator import attrgetter
from pathlib import Path
from runpy import run_path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import marey

ROOT = Path(__file__).parents[1]
SIZE = (32, 24)
CALLS = """
Quaternion.from_axis_angle(axis, angle)
Quaternion.from_euler(order, angles)
Quaternion.apply(self, points)
Quaternion.slerp(self, other, t)
Transform(matrix)
translate(offset)
scale(factors)
rotate(axis, angle, *, pivot)
rotate_2d(angle, *, pivot)
compose(transforms)
ndc_to_screen(width, height)
perspective(fov_y, aspect, near, far)
Ray.intersect_plane(self, point, normal)
Node(name=None, *, position, rotation, scale)
Node.set_parent(self, parent, keep_world=True)
Node.find(self, name)
Node.to_world(self, points)
Node.to_local(self, points)
Node.rotate(self, axis, angle, space="local")
Node.orbit(self, point, axis, angle)
Node.look_at(self, target, up=(0, 0, 1))
NodeGroup(nodes)
Geometry(positions, faces, *, normals, uvs, colors)
Material(*, color, texture, metallic, roughness, emissive, opacity, double_sided, unlit)
Material.from_phong(ambient, diffuse, specular, shininess, emission)
Mesh(geometry, material=None)
box(size)
sphere(radius)
plane(size)
Scene(*, background)
DirectionalLight(direction, *, intensity)
Camera.perspective(fov_y, *, near, far)
Camera.orthographic(height, *, near, far)
Camera.from_opencv(K, size, *, camera_from_world, distortion, fisheye=False, near, far)
Camera.project(self, points, size)
Camera.unproject(self, pixels, depth, size)
Camera.ray(self, pixel, size)
Camera.frame(self, node)
load(path, *, up=None, scale=1.0, packages=None)
Model.forward_kinematics(self, values)
Model.pose(self, clip, time)
Clip.from_joints(names, values, *, fps, times)
load_motion(path, model)
Follow(node, *, position, rotation, gain)
Follow.step(self, dt)
Renderer(size, *, samples=4, shadows=True, style="solid", backend="software", threads=None)
Renderer(size, *, outputs=("color", "depth", "ids"))
Renderer.render(self, subject, camera=None)
Renderer.render_batch(self, subject, *, cameras, joint_values)
render(subject, camera=None)
Frame.mask(self, node)
Frame.node(self, id)
Frame.pick(self, x, y)
Frame.save(self, path)
Framebuffer(width, height)
Framebuffer.clear(self, color)
Framebuffer.fill_triangle(self, a, b, c, color)
VideoWriter(path, *, fps)
VideoWriter.write(self, image)
record(subject, path, *, clip, update, duration, fps, camera)
chronophotograph(model, clip, poses=8)
view(subject)
""".strip().splitlines()


@pytest.mark.parametrize("call", CALLS)
def test_a_call_keeps_its_keywords_their_order_and_their_defaults(call):
    name, _, parameters = call[:-1].partition("(")
    actual = inspect.signature(attrgetter(name)(marey)).parameters
    for place, promised in enumerate(inspect.signature(eval(f"lambda {parameters}: None")).parameters.values()):
        assert promised.name in actual
        assert promised.default in (promised.empty, actual[promised.name].default)
        if promised.kind is not promised.KEYWORD_ONLY:
            assert (list(actual)[place], actual[promised.name].kind) == (promised.name, promised.kind)


def test_importing_loads_no_heavy_library_and_lists_every_name():
    program = """
import sys, marey
assert set(marey.__all__) <= set(dir(marey))
marey.rotate((0, 0, 1), 1) @ marey.Quaternion(), marey.Mesh, marey.Camera, marey.Model
assert not {"numba", "PIL", "av", "scipy", "trimesh"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_no_module_can_replace_a_public_name():
    assert not {module.name for module in pkgutil.iter_modules(marey.__path__)} & set(marey.__all__)


def test_the_reference_and_the_stub_are_current():
    for path, text in run_path(str(ROOT / "docs/make_api.py"))["FILES"].items():
        assert text() == (ROOT / path).read_text("utf-8"), "run python docs/make_api.py"
    assert all(getattr(marey, name).__doc__ for name in marey.__all__)


def test_a_scipy_rotation_serves_wherever_a_rotation_does():
    turn = Rotation.from_euler("xyz", (0.3, -0.5, 1.1))
    placed, turned, follower, played = marey.Mesh(marey.box(), rotation=turn), *(marey.Node() for _ in range(3))
    turned.world_rotation = turn
    marey.Follow(follower, rotation=turn, gain=1).step(0.1)
    marey.Clip([marey.Track(played, "rotation", [0], [turn])]).apply(0)
    camera, composed = marey.Camera.perspective(1, rotation=turn), marey.compose([turn, marey.translate((1, 0, 0))])
    for thing in placed, turned, follower, played, camera, composed:
        assert_allclose(thing.matrix[:3, :3], turn.as_matrix(), atol=1e-12)


@pytest.mark.parametrize("size", [list(SIZE), np.array(SIZE), tuple(np.int32(SIZE))], ids=["list", "array", "scalars"])
def test_a_size_is_any_pair_of_whole_numbers(size, tmp_path):
    robot, camera = marey.figure(), marey.Camera.perspective(1)
    assert marey.render(robot, size=size).size == SIZE
    assert marey.chronophotograph(robot, poses=np.int64(2), size=size).size == SIZE
    assert marey.record(robot, tmp_path / "a.gif", duration=np.float32(0.2), fps=np.int64(10), size=size).size == SIZE
    assert marey.Viewer(robot, size=size).size == SIZE
    assert_array_equal(marey.Frustum(camera, size=size).positions, marey.Frustum(camera, size=SIZE).positions)


def test_a_camera_in_the_subject_is_used_only_on_request():
    scene = marey.Scene(marey.Mesh(marey.box()))
    before = marey.render(scene, size=SIZE).depth
    scene.add(marey.Camera.perspective(1, position=(0, 0, 50)))
    assert_array_equal(marey.render(scene, size=SIZE).depth, before)


@pytest.mark.parametrize(
    "wrong", [{"up": (0, 1, 0)}, {"scale": (1, 2, 3)}, {"scale": 0}, {"packages": ["src"]}, {"arguments": "a:=1"}]
)
def test_load_blames_a_wrong_option_and_not_the_file(wrong, tmp_path):
    with pytest.raises((TypeError, ValueError), match=f"^{next(iter(wrong))} must be"):
        marey.load(tmp_path / "arm.urdf", **wrong)
