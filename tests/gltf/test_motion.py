"""Skins, morph targets and animations."""

import math

import numpy as np
import pytest
from gltf.building import TRIANGLE
from numpy.testing import assert_allclose


def world_vertices(mesh):
    return mesh.to_world(mesh.shape.positions)


def skinned(file, translations, binds=None, **attributes):
    joints = [file.add("nodes", name=f"joint{i}", translation=list(place)) for i, place in enumerate(translations)]
    fields = {} if binds is None else {"inverseBindMatrices": file.accessor(np.transpose(binds, (0, 2, 1)))}
    for name in ("JOINTS_0", "JOINTS_1"):
        if name in attributes:
            attributes[name] = file.accessor([attributes[name]] * 3, "uint8")
    skin = file.add("skins", joints=joints, **fields)
    return file.add("nodes", name="part", mesh=file.mesh(**attributes), skin=skin, translation=[50, 0, 0])


@pytest.mark.parametrize("total", [0.5, 1, 3])
def test_weights_are_normalised_and_the_mesh_s_own_pose_is_ignored(file, total):
    skinned(file, [(4, 0, 0), (0, 4, 0)], JOINTS_0=[0, 1, 255, 255], WEIGHTS_0=[[total / 4, total * 3 / 4, 0, 0]] * 3)
    assert_allclose(world_vertices(file.load().find("part")), np.add(TRIANGLE, (1, 3, 0)), atol=1e-5)


def test_eight_influences_with_normalised_weights(file):
    first, second = (file.accessor([[share, 0, 0, 0]] * 3, "uint8", normalized=True) for share in (51, 204))
    joints = {"JOINTS_0": [0, 0, 0, 0], "JOINTS_1": [1, 0, 0, 0]}
    skinned(file, [(5, 0, 0), (0, 5, 0)], WEIGHTS_0=first, WEIGHTS_1=second, **joints)
    assert_allclose(world_vertices(file.load().find("part")), np.add(TRIANGLE, (1, 4, 0)), atol=1e-5)


def test_a_vertex_is_morphed_then_unbound_then_posed_by_a_joint_outside_the_scene(file):
    bind = np.diag([2.0, 2, 2, 1])
    bind[:3, 3] = 0, 0, -1
    target = {"POSITION": file.accessor([[1, 0, 0]] * 3)}
    part = skinned(file, [(0, 7, 0)], [bind] * 2, JOINTS_0=[0] * 4, WEIGHTS_0=[[1, 0, 0, 0]] * 3, targets=[target])
    file.json["nodes"][part]["weights"] = [1]
    file.add("nodes", children=[0], translation=[0, 1, 0], mesh=file.mesh())
    file.add("scenes", nodes=[part])
    model = file.load()
    assert model.triangle_count == 1
    assert_allclose(world_vertices(model.find("part")), np.multiply(TRIANGLE, 2) + np.array([2, 8, -1]), atol=1e-5)


def morphing_mesh(file, **fields):
    lift = file.layout(3, 3, sparse=file.sparse([2], [[0, 0, 8]]))
    targets = [{"POSITION": lift}, {"NORMAL": file.accessor([[1, 0, -1]] * 3)}]
    primitives = [file.primitive(NORMAL=[[0, 0, 1]] * 3, targets=targets) for _ in range(2)]
    return file.add("meshes", primitives=primitives, **fields)


def test_a_node_s_weights_replace_its_mesh_s(file):
    mesh = morphing_mesh(file, weights=[0.5, 0], extras={"targetNames": ["lift", "turn"]})
    file.add("nodes", name="default", mesh=mesh)
    file.add("nodes", name="own", mesh=mesh, weights=[0.25, 1])
    model = file.load()
    assert [model.find(name).bounds()[1, 2] for name in ("default", "own")] == [4, 2]
    part = model.find("own").children[1]
    assert part.morphs.names == ("lift", "turn")
    assert_allclose(part.shape.normals, [[1, 0, 0]] * 3, atol=1e-6)


@pytest.mark.parametrize("interpolation", ["LINEAR", "CUBICSPLINE"])
def test_animated_weights_reach_every_primitive(file, interpolation):
    node = file.add("nodes", name="part", mesh=morphing_mesh(file))
    keys = [0, 1, 1, 0] if interpolation == "LINEAR" else [0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0]
    file.animation(node, "weights", [0, 2], keys, interpolation)
    model = file.load()
    model.pose(model.clips[0], 0.5)
    share = 0.25 if interpolation == "LINEAR" else 3 / 16 - 2 / 64
    assert_allclose([part.weights for part in model.find("part").children], [[share, 1 - share]] * 2)


@pytest.mark.parametrize(
    ("interpolation", "time", "x"),
    [("STEP", 2.9, 2), ("STEP", 3, 6), ("LINEAR", 1.5, 3), ("LINEAR", 0, 2), ("LINEAR", 9, 6)],
)
@pytest.mark.parametrize(("path", "channel"), [("translation", "position"), ("scale", "scale")])
def test_step_and_linear_keys(file, path, channel, interpolation, time, x):
    file.animation(file.part(), path, [1, 3], [[2, 1, 1], [6, 1, 1]], interpolation, name="slide")
    model = file.load()
    assert model.clips["slide"].duration == 3
    model.pose("slide", time)
    assert_allclose(getattr(model.find("part"), channel), (x, 1, 1))


def test_rotations_take_the_short_way_at_a_steady_rate(file):
    keys = file.accessor([[0, 0, 0, 32767], [0, 0, -23170, -23170]], "int16", normalized=True)
    file.animation(file.part(), "rotation", [0, 1], keys)
    model = file.load()
    model.pose(model.clips[0], 0.25)
    assert_allclose(model.find("part").rotation.as_rotvec(), (0, 0, math.pi / 8), atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("path", "width"), [("translation", 3), ("rotation", 4)])
def test_cubic_keys_follow_the_specification_s_formula(file, path, width, seed):
    random = np.random.default_rng(seed)
    keys = random.normal(size=(2, 3, width))
    keys[:, 1] /= np.linalg.norm(keys[:, 1], axis=1, keepdims=True)
    file.animation(file.part(), path, [1, 4], keys.reshape(6, width), "CUBICSPLINE")
    model, t = file.load(), random.random()
    model.pose(model.clips[0], 1 + 3 * t)
    basis = [2 * t**3 - 3 * t**2 + 1, 3 * (t**3 - 2 * t**2 + t), 3 * t**2 - 2 * t**3, 3 * (t**3 - t**2)]
    expected = basis @ keys.reshape(6, width)[[1, 2, 4, 3]]
    part = model.find("part")
    if path == "translation":
        assert_allclose(part.position, expected, atol=1e-6)
    else:
        assert abs(part.rotation.as_xyzw() @ expected) / np.linalg.norm(expected) == pytest.approx(1, abs=1e-10)


def test_one_key_is_a_pose(file):
    file.animation(file.part(), "translation", [0], [[1, 2, 3]])
    model = file.load()
    model.pose(model.clips[0], 5)
    assert_allclose(model.find("part").position, (1, 2, 3))


def test_channels_that_move_nothing_in_the_scene(file):
    part, elsewhere = file.part(), file.add("nodes", mesh=0)
    file.add("scenes", nodes=[part])
    file.animation(elsewhere, "scale", [0, 1], [[1, 1, 1]] * 2)
    file.animation(None, "pointer", [0, 1], [0, 1])
    file.animation(part, "weights", [0, 1], [0, 1])
    model = file.load()
    assert model.triangle_count == 1
    assert [clip.duration for clip in model.clips] == [1, 0, 0]


def test_motion_without_a_mesh_is_shown_as_a_skeleton(file):
    arm = file.add("nodes", children=[file.add("nodes", translation=[1, 0, 0])])
    file.animation(arm, "rotation", [0, 1], [[0, 0, 0, 1], [0, 0, 1, 1]])
    model = file.load()
    model.pose(model.clips[0], 1)
    assert_allclose(model.bounds(), [[0, 0, 0], [0, 1, 0]], atol=0.05)
