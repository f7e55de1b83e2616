"""Primitives, nodes, scenes, instances, cameras and lights."""

import math

import numpy as np
import pytest
from gltf.building import SQUARE, TRIANGLE
from numpy.testing import assert_allclose, assert_array_equal

import marey

FIVE = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 2, 0]]
QUARTER_TURN = [0, 0, 0.5**0.5, 0.5**0.5]


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize(
    ("mode", "count", "elements"),
    [
        (1, 4, [[0, 1], [2, 3]]),
        (2, 3, [[0, 1], [1, 2], [2, 0]]),
        (3, 3, [[0, 1], [1, 2]]),
        (4, 3, [[0, 1, 2]]),
        (5, 5, [[0, 1, 2], [1, 3, 2], [2, 3, 4]]),
        (6, 5, [[1, 2, 0], [2, 3, 0], [3, 4, 0]]),
    ],
)
def test_primitive_modes(file, mode, count, elements, indexed):
    order = np.arange(count)[::-1] if indexed else np.arange(count)
    file.part(FIVE[:count], order if indexed else None, mode=mode)
    part = file.load().find("part")
    assert_array_equal(part.segments if mode < 4 else part.geometry.faces, order[elements])


def test_points_take_their_colours_from_vertices_and_material(file):
    material = file.add("materials", pbrMetallicRoughness={"baseColorFactor": [1, 0.5, 0, 0.1]})
    file.part(FIVE, [4, 1], mode=0, material=material, COLOR_0=np.linspace(0, 1, 15).reshape(5, 3))
    marks = file.load().find("part").frozen
    assert marks.segments is None
    assert_array_equal(marks.positions, [FIVE[1], FIVE[4]])
    assert_allclose(marks.color, (1, 0.5, 0, 1), atol=1e-6)
    assert_allclose(marks.colors[1], (12 / 14, 13 / 14, 1, 1), atol=1e-6)


@pytest.mark.parametrize("count", [6, 600])
def test_primitives_that_share_an_accessor_keep_only_their_own_vertices(file, count):
    positions = np.random.default_rng(0).normal(size=(count, 3)).astype(np.float32)
    shared = file.accessor(positions)
    primitives = [file.primitive(shared, indices) for indices in ([5, 0, 2], [1, 4, 2])]
    file.add("nodes", name="part", mesh=file.add("meshes", primitives=primitives))
    first, second = (child.geometry for child in file.load().find("part").children)
    assert_array_equal(first.positions, positions[[0, 2, 5]])
    assert_array_equal(second.positions[second.faces[0]], positions[[1, 4, 2]])


def test_equal_primitives_share_a_geometry(file):
    primitive = file.primitive()
    for name in "ab":
        mesh = file.add("meshes", primitives=[primitive | {"material": file.add("materials", name=name)}])
        file.add("nodes", name=name, mesh=mesh)
    model = file.load()
    assert model.find("a").geometry is model.find("b").geometry
    assert model.find("b").material.name == "b"


def test_a_primitive_without_normals_is_faceted(file):
    file.part([[0, 0, 0], [0, 1, 0], [-1, 0, 0], [1, 0, 0.1]], [0, 1, 2, 0, 3, 1])
    shape = file.load().find("part").shape
    assert_allclose(shape.normals[shape.normal_indices[0]], [[0, 0, 1]] * 3, atol=1e-6)


def test_a_primitive_without_positions_is_skipped(file):
    file.add("nodes", mesh=file.add("meshes", primitives=[{"attributes": {}}, file.primitive()]))
    with pytest.warns(UserWarning, match="no POSITION"):
        assert file.load().triangle_count == 1


def test_normals_that_are_not_finite_come_from_the_surface(file):
    file.part(NORMAL=[[np.nan, 1, 0], [0, 0, 0], [0, 0, 2]])
    with pytest.warns(UserWarning, match="not finite"):
        assert_allclose(file.load().find("part").geometry.normals, [[0, 0, 1]] * 3, atol=1e-6)


def test_poses_compose_and_matrices_are_by_column(file):
    sheared = np.array([[1, 0.5, 0, 1], [0, 1, 0, 2], [0, 0, -1, 3], [0, 0, 0, 1]])
    child = file.add("nodes", name="child", translation=[1, 0, 0], rotation=QUARTER_TURN, scale=[2, 3, 4])
    file.add("nodes", matrix=sheared.T.ravel().tolist(), children=[child])
    local = [[0, -3, 0, 1], [2, 0, 0, 0], [0, 0, 4, 0], [0, 0, 0, 1]]
    assert_allclose(file.load().find("child").world_matrix, sheared @ local, atol=1e-12)


def test_a_rotation_of_four_zeros_is_no_turn(file):
    file.add("nodes", name="node", rotation=[0, 0, 0, 0])
    assert_array_equal(file.load().find("node").matrix, np.eye(4))


@pytest.mark.parametrize(("fields", "names"), [({}, ["a"]), ({"scene": 1}, ["b"]), ({"scenes": []}, ["a", "b"])])
def test_the_default_scene_is_loaded(file, fields, names):
    for name in "ab":
        file.add("scenes", nodes=[file.add("nodes", name=name)])
    file.json |= fields
    assert [node.name for node in file.load().children] == names


def test_a_scene_that_also_lists_descendants_draws_each_once(file):
    parent = file.add("nodes", children=[file.part()], translation=[5, 0, 0])
    file.add("scenes", nodes=[0, parent, parent])
    model = file.load()
    assert model.triangle_count == 1
    assert model.bounds()[0, 0] == 5


def test_a_deep_chain_loads(file):
    top = file.part()
    for _ in range(3000):
        top = file.add("nodes", children=[top], translation=[1, 0, 0])
    assert_allclose(file.load().find("part").world_position, (3000, 0, 0))


def test_a_hidden_node_hides_its_descendants(file):
    file.add("nodes", children=[file.part()], extensions={"KHR_node_visibility": {"visible": False}})
    assert file.load().triangle_count == 0


def test_instances_stand_inside_their_node_and_do_not_copy_its_children(file):
    attributes = {
        "TRANSLATION": file.accessor([[0, 0, 0], [0, 0, 3]]),
        "ROTATION": file.accessor([[0, 0, 0, 127], [0, 0, 90, 90]], "int8", normalized=True),
        "SCALE": file.accessor([[1, 1, 1], [4, 1, 1]]),
    }
    mesh = file.add("meshes", primitives=[file.primitive(), file.primitive(np.multiply(TRIANGLE, 0.5))])
    extensions = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    file.add("nodes", mesh=mesh, translation=[10, 0, 0], extensions=extensions, children=[file.part()])
    model = file.load()
    assert model.triangle_count == 5
    assert_allclose(model.bounds(), [[9, 0, 0], [11, 4, 3]], atol=1e-12)


def test_a_perspective_camera_projects_as_the_specification_says(file):
    camera = file.add("cameras", type="perspective", perspective={"yfov": math.pi / 2, "znear": 0.5})
    file.add("nodes", name="eye", camera=camera, translation=[0, 0, 2])
    eye = file.load(up=None).find("eye")
    assert (eye.near, eye.far) == (0.5, None)
    # The file's (1, 1, 0), stood upright, is half way to the top right corner.
    assert_allclose(eye.project((1, 0, 1), (100, 100)), (74.5, 24.5))


def test_an_orthographic_camera_beside_a_mesh(file):
    lens = {"xmag": 1, "ymag": 3, "znear": 0, "zfar": 9}
    file.add("nodes", mesh=file.mesh(), camera=file.add("cameras", type="orthographic", orthographic=lens))
    camera = file.load().find("camera0")
    assert (camera.height, camera.near, camera.far) == (6, 0, 9)


def test_a_useless_camera_does_not_stop_the_model_from_loading(file):
    file.add("nodes", camera=file.add("cameras", type="perspective", perspective={"yfov": 45, "znear": 1}))
    file.part()
    with pytest.warns(UserWarning, match=r"skipped cameras\[0\]"):
        assert file.load().triangle_count == 1


def test_a_spot_light(file):
    cone = {"innerConeAngle": 0.2, "outerConeAngle": 1.5707964}
    light = file.light(type="spot", color=[1, 0.5, 0], intensity=math.pi, range=7, spot=cone)
    file.add("nodes", name="lamp", extensions=light, translation=[0, 0, 2])
    file.part()
    lamp = file.load(up=None).find("lamp")
    assert isinstance(lamp, marey.SpotLight)
    assert_allclose([*lamp.radiance, lamp.range, lamp.inner_angle, lamp.outer_angle], [1, 0.5, 0, 7, 0.2, math.pi / 2])
    assert_allclose(lamp.direction, (0, 1, 0), atol=1e-12)


def test_daylight_is_dimmed_and_keeps_its_ratios(file):
    for name, lux in (("sun", 60_000), ("sky", 20_000)):
        file.add("nodes", name=name, extensions=file.light(type="directional", intensity=lux))
    file.part()
    model = file.load()
    assert_allclose([model.find(name).intensity for name in ("sun", "sky")], [0.75 * 0.7, 0.25 * 0.7])


@pytest.mark.parametrize("distance", [10, 1000])
def test_a_strong_bulb_lights_the_model_without_burning_it_out(file, distance):
    file.add("nodes", name="bulb", extensions=file.light(type="point", intensity=1e9), translation=[0, 0, distance])
    file.part(SQUARE, [0, 1, 2, 0, 2, 3])
    assert file.load().find("bulb").intensity / distance**2 == pytest.approx(0.7, rel=0.01)


@pytest.mark.parametrize("scale", [0.001, 1000])
def test_a_scaled_file_looks_the_same_through_its_camera_and_under_its_lamp(file, scale):
    lens = {"xmag": 1, "ymag": 1, "znear": 1, "zfar": 3}
    file.add("nodes", camera=file.add("cameras", type="orthographic", orthographic=lens), translation=[0.5, 0.5, 2])
    file.add("nodes", extensions=file.light(type="point", intensity=2, range=4), translation=[0, 0, 1])
    file.part(SQUARE, [0, 1, 2, 0, 2, 3])
    plain, scaled = (
        marey.render(marey.Scene(model), model.find("camera0"), size=(24, 24), shadows=False)
        for model in (file.load(), file.load(scale=scale))
    )
    assert plain.rgb[plain.ids > 0].max() > 50
    assert_allclose(scaled.rgb, plain.rgb, atol=2)
    assert_allclose(scaled.depth, plain.depth * scale, rtol=1e-4)
