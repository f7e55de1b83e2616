import pickle

import numpy as np
import pytest

import marey
from marey.scene.geometry.deformation import Morphs, Skin


def random_pose(node, rng):
    node.position, node.scale = rng.normal(size=3), rng.uniform(0.7, 1.5, 3)
    node.rotation = marey.Quaternion.from_axis_angle(rng.normal(size=3), rng.uniform(0, 0.8))


def rigged(rng, count=37, influences=4, origin=0.0):
    root, joints = marey.Node(), [marey.Node() for _ in range(5)]
    for parent, joint in zip([root, *joints], joints, strict=False):
        parent.add(joint)
        random_pose(joint, rng)
    binds = np.linalg.inv([joint.world_matrix for joint in joints])
    binds[:, :3, 3] -= binds[:, :3, :3] @ np.full(3, origin)
    geometry = marey.Geometry(
        rng.normal(size=(count, 3)) + origin,
        np.arange(count)[:, None].repeat(3, 1),
        normals=rng.normal(size=(count, 3)),
    )
    skin = Skin(joints, rng.integers(0, 5, (count, influences)), rng.uniform(0.1, 3, (count, influences)), binds)
    mesh = marey.Mesh(geometry, skin=skin, morphs=Morphs(*rng.normal(0, 0.2, (2, 3, count, 3))), weights=(0.3, 0, -1))
    root.add(mesh)
    for node in (mesh, *joints):
        random_pose(node, rng)
    return root, mesh


def by_the_specification(mesh):
    """World positions and normals."""
    skin, morphs = mesh.skin, mesh.morphs
    positions = mesh.geometry.positions + np.tensordot(mesh.weights, morphs.positions, 1)
    normals = mesh.geometry.normals + np.tensordot(mesh.weights, morphs.normals, 1)
    matrices = np.array([joint.world_matrix for joint in skin.joints]) @ skin.inverse_binds
    weights = skin.weights / skin.weights.sum(axis=1, keepdims=True, dtype=float)
    blend = np.einsum("vk,vkij->vij", weights, matrices[skin.indices])
    normals = np.einsum("vji,vj->vi", np.linalg.inv(blend[:, :3, :3]), normals)
    return np.einsum("vij,vj->vi", blend[:, :3, :3], positions) + blend[:, :3, 3], unit(normals)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@pytest.mark.parametrize(("count", "influences"), [(1, 1), (16, 4), (37, 3), (200, 8)])
def test_morphing_then_skinning_follows_the_specification(count, influences):
    root, mesh = rigged(np.random.default_rng(count), count, influences)
    positions, normals = by_the_specification(mesh)
    np.testing.assert_allclose(mesh.to_world(mesh.shape.positions), positions, atol=1e-5)
    np.testing.assert_allclose(unit(mesh.shape.normals @ np.linalg.inv(mesh.world_matrix[:3, :3])), normals, atol=1e-4)
    np.testing.assert_allclose(root.bounds(), [positions.min(axis=0), positions.max(axis=0)], atol=1e-5)


@pytest.mark.parametrize(("origin", "walked"), [(0, 1e6), (1e6, 0)])
def test_distance_from_the_origin_costs_no_precision(origin, walked):
    _, mesh = rigged(np.random.default_rng(1), origin=origin)
    mesh.skin.joints[0].position += walked
    np.testing.assert_allclose(mesh.to_world(mesh.shape.positions), by_the_specification(mesh)[0], atol=1e-4, rtol=0)


def test_weights_that_do_not_sum_to_one_keep_the_shape():
    joints = [marey.Node(position=(1, 2, 3)), marey.Node(position=(1, 2, 3))]
    plane = marey.plane()
    skin = Skin(joints, [(0, 1), (0, 1), (1, 255), (1, 0)], [(0.2, 0.3), (2, 2), (255, 0), (0, 0)])
    np.testing.assert_allclose(marey.Mesh(plane, skin=skin).shape.positions - (1, 2, 3), plane.positions, atol=1e-6)


@pytest.mark.parametrize("given", [False, True])
def test_normals_with_no_offsets_follow_the_morphed_surface(given):
    plane = marey.plane(2)
    tilt = Morphs([plane.positions[:, :1] * (0, 0, 1)])
    mesh = marey.Mesh(plane if given else marey.Geometry(plane.positions, plane.faces), morphs=tilt)
    assert mesh.shape is mesh.geometry.shape
    mesh.weights = [1]
    np.testing.assert_allclose(mesh.shape.normals, unit(np.array([(-1, 0, 1)] * 4)), atol=1e-6)


def test_the_shape_is_the_same_object_until_something_changes():
    _, mesh = rigged(np.random.default_rng(2))
    for change in (
        lambda: mesh.skin.joints[2].translate((0, 0, 1)),
        lambda: setattr(mesh, "weights", (1, 1, 1)),
        lambda: setattr(mesh.geometry, "positions", mesh.geometry.positions * 2),
    ):
        before = mesh.shape
        assert mesh.shape is before
        change()
        assert not np.allclose(mesh.shape.positions, before.positions)


@pytest.mark.parametrize("duplicate", [marey.Node.copy, lambda root: pickle.loads(pickle.dumps(root))])
def test_a_copy_follows_its_own_joints(duplicate):
    root, _ = rigged(np.random.default_rng(3))
    before, twin = root.bounds(), duplicate(root)
    twin.children[0].position += 5
    np.testing.assert_allclose(root.bounds(), before)
    np.testing.assert_allclose(twin.bounds(), before + 5, atol=1e-5)


def test_a_model_scaled_to_nothing_is_a_point():
    root, _ = rigged(np.random.default_rng(4))
    root.position, root.scale = (1, 2, 3), 0
    np.testing.assert_allclose(root.bounds(), [(1, 2, 3)] * 2)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Skin([marey.Node()], [[1]], [[1]]), "there are 1 joints"),
        (lambda: Skin([marey.Node()], [[0]], [[-1]]), "vertex 0 has -1"),
        (lambda: Skin([marey.Node()], [[0]], [[np.nan]]), "finite"),
        (lambda: Skin([marey.Node()], [[0]], [[1]], np.eye(4)), "inverse_binds"),
        (lambda: marey.Mesh(marey.box(), skin=Skin([marey.Node()], [[0]], [[1]])), "24 vertices, but its Skin has 1"),
        (lambda: marey.Mesh(marey.box(), morphs=Morphs(np.zeros((2, 24, 3))), weights=[1]), r"\(2,\)"),
        (lambda: marey.Mesh(marey.box(), weights=[1]), "no morph targets"),
    ],
)
def test_parts_that_do_not_fit_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_deformed_mesh_is_drawn_shadowed_and_picked_like_a_still_one():
    ball, joint = marey.sphere(segments=24), marey.Node()
    weights = np.ones((len(ball.positions), 1))
    mesh = marey.Mesh(ball, skin=Skin([joint], 0 * weights, weights), morphs=Morphs([ball.positions * (0, 1, 0)]))
    camera = marey.Camera.perspective(0.8, position=(4, 0, 1))
    camera.look_at((0, 0, 1))
    renderer, scene = marey.Renderer((81, 61)), marey.Scene(mesh, joint, marey.Floor())
    renderer.render(scene, camera)
    joint.position, mesh.weights = (0, 0, 1), [1]
    frame = renderer.render(scene, camera)

    still = marey.Mesh(ball, position=(0, 0, 1), scale=(1, 2, 1))
    expected = renderer.render(marey.Scene(still, marey.Floor()), camera)
    assert abs(frame.rgb.astype(int) - expected.rgb).mean() < 0.3
    assert frame.pick(40, 30).node is mesh
    np.testing.assert_allclose(frame.pick(40, 30).point, (0.5, 0, 1), atol=1e-3)
