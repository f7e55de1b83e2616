"""Rays against a float64 search of every triangle, against calculation, and against the rasteriser."""

import pickle

import numpy as np
import pytest

import marey
from marey import Geometry, Material, Mesh, RayCaster, Scene

DOWN = (0, 0, -1)


def brute_force(meshes, origins, directions, back_faces):
    """The distance, id and face of each ray's first hit."""
    best, ids, faces = np.full(len(origins), np.inf), np.zeros(len(origins), int), np.full(len(origins), -1)
    directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    for mesh in meshes:
        matrix = np.array(mesh.world_matrix)
        corners = (mesh.shape.positions @ matrix[:3, :3].T + matrix[:3, 3])[mesh.geometry.faces]
        first, second, offset = (
            corners[:, 1] - corners[:, 0],
            corners[:, 2] - corners[:, 0],
            origins[:, None] - corners[:, 0],
        )
        normal, lever = np.cross(first, second), np.cross(offset, directions[:, None])
        facing = directions @ normal.T
        with np.errstate(all="ignore"):
            b, c, t = (
                -(second * lever).sum(2) / facing,
                (first * lever).sum(2) / facing,
                -(offset * normal).sum(2) / facing,
            )
            met = (b >= 0) & (c >= 0) & (b + c <= 1) & (t >= 0) & (back_faces | (facing * np.linalg.det(matrix) < 0))
        t = np.where(met, t, np.inf)
        nearer = t.min(axis=1) < best
        best[nearer], ids[nearer], faces[nearer] = t.min(axis=1)[nearer], mesh.id, t.argmin(axis=1)[nearer]
    return best, ids, faces


def clutter(seed, count=18):
    """Meshes of one leaf and of many, turned, stretched and mirrored."""
    chance, shapes = np.random.default_rng(seed), [marey.box(), marey.torus(segments=16), marey.plane()]
    meshes = [Mesh(shapes[number % 3], position=chance.uniform(-2, 2, 3)) for number in range(count)]
    for mesh in meshes:
        mesh.rotation = marey.Quaternion.from_axis_angle(chance.normal(size=3), chance.uniform(0, 6))
        mesh.scale = chance.uniform(0.3, 1.5, 3) * chance.choice([-1, 1], 3)
    return meshes


def scattered(seed, count=400):
    chance = np.random.default_rng(seed)
    return chance.uniform(-2.5, 2.5, (count, 3)), chance.normal(size=(count, 3))


def assert_as_brute_force(caster, meshes, origins, directions):
    hits = caster.cast(origins, directions)
    distance, ids, faces = brute_force(meshes, origins, directions, caster.back_faces)
    assert np.isfinite(distance).sum() > 10
    np.testing.assert_allclose(hits.distance, distance, rtol=1e-4, atol=1e-5)
    np.testing.assert_array_equal(hits.ids, ids)
    np.testing.assert_array_equal(hits.faces, faces)
    return hits


@pytest.mark.parametrize("back_faces", [False, True])
def test_hits_are_those_of_a_search_of_every_triangle(back_faces):
    meshes, (origins, directions) = clutter(0), scattered(1)
    hits = assert_as_brute_force(RayCaster(Scene(*meshes), back_faces=back_faces), meshes, origins, directions)
    for ray in np.flatnonzero(hits.ids)[:40]:
        mesh = hits.nodes[hits.ids[ray]]
        local = hits.barycentrics[ray] @ mesh.geometry.positions[mesh.geometry.faces[hits.faces[ray]]]
        np.testing.assert_allclose((np.array(mesh.world_matrix) @ [*local, 1])[:3], hits.points[ray], atol=1e-4)
    missed = hits.ids == 0
    assert np.isnan(hits.points[missed]).all() and not hits.normals[missed].any()


def test_it_follows_poses_shapes_and_edits():
    meshes, chance, rays = clutter(2, 6), np.random.default_rng(3), scattered(4)
    caster = RayCaster(scene := Scene(*meshes))
    for _ in range(3):
        assert_as_brute_force(caster, meshes, *rays)
        meshes[0].position = chance.uniform(-1, 1, 3)
        assert_as_brute_force(caster, meshes, *rays)
        geometry = meshes[1].geometry
        geometry.positions = geometry.positions * chance.uniform(0.8, 1.3, 3)
        assert_as_brute_force(caster, meshes, *rays)
        geometry.positions = chance.uniform(-1, 1, geometry.positions.shape)  # A refit would be useless.
        assert_as_brute_force(caster, meshes, *rays)
        meshes.pop().visible = False
        meshes += (more := clutter(chance.integers(99), 5))
        scene.add(*more)


def test_a_million_rays_at_edges_and_corners_never_leak():
    chance, ball = np.random.default_rng(5), marey.sphere()
    points, welded = np.unique(np.round(ball.positions, 6) + 0.0, axis=0, return_inverse=True)
    bumpy = Geometry(points * chance.uniform(0.97, 1.03, (len(points), 1)), welded.ravel()[ball.faces])
    for geometry in bumpy, marey.box():
        mesh = Mesh(geometry, position=(3, -7, 11), scale=(1, 2, 0.5))
        mesh.rotation = marey.Quaternion.from_axis_angle((1, 2, 3), 1)
        matrix = np.array(mesh.world_matrix)
        corners = (geometry.positions @ matrix[:3, :3].T + matrix[:3, 3])[geometry.faces]
        faces, sides = chance.integers(len(corners), size=500_000), chance.integers(3, size=500_000)
        shares = chance.random((500_000, 1)) * (chance.random((500_000, 1)) < 0.7)
        targets = corners[faces, sides] * (1 - shares) + corners[faces, sides - 1] * shares
        origins = matrix[:3, 3] + chance.uniform(-0.03, 0.03, targets.shape)
        hits = RayCaster(mesh, back_faces=True).cast(origins, targets - origins)
        np.testing.assert_allclose(hits.distance, np.linalg.norm(targets - origins, axis=1), rtol=1e-3)


def test_rays_along_the_axes_meet_the_seams_of_a_grid():
    x, y = np.mgrid[-8:9, -8:9].reshape(2, -1) / 2
    tiles = [Mesh(marey.box(), position=(i, j, 0)) for i in np.arange(-3.5, 4) for j in np.arange(-3.5, 4)]
    np.testing.assert_array_equal(RayCaster(Scene(*tiles)).cast(np.c_[x, y, 0 * x + 2], DOWN).distance, 1.5)


def test_it_keeps_its_digits_far_from_the_origin():
    places = np.array([[6e6, -4e6, 1e5], [-3e6, 1e6, 0], [0, 0, 0]])
    for geometry in marey.box(0.01), marey.cylinder(0.005, 0.01):
        top = geometry.positions[:, 2].max()
        baked = Geometry(geometry.positions.astype(float) + 2 * places[0], geometry.faces)
        caster = RayCaster(Scene(*(Mesh(geometry, position=place) for place in places), Mesh(baked)))
        origins = np.r_[places, 2 * places[:1]] + (0.001, 0.002, 0.3)
        np.testing.assert_allclose(caster.cast(origins, DOWN).distance, 0.3 - top, atol=1e-7)
        assert np.isinf(caster.cast(origins + np.array([0.0041, 0, 0]), DOWN).distance).all()
    assert RayCaster(Mesh(marey.box())).cast((0.4999, 0, 1e9), DOWN).distance == pytest.approx(1e9 - 0.5, abs=1e-6)


def test_rays_through_pixel_centres_find_what_the_sensors_do():
    holes = np.full((64, 64, 4), 255, np.uint8)
    holes[:32, :32, 3] = holes[32:, 32:, 3] = 0
    leaf = Mesh(
        marey.plane(), Material(texture=holes, alpha_mode="mask", double_sided=True), position=(0, 0, 2.8), scale=4
    )
    ghost, hidden = Mesh(marey.box(5), Material(opacity=0.01)), Mesh(marey.box(6))
    hidden.visible = False
    scene = Scene(*clutter(6), leaf, ghost, hidden, marey.Axes(3), marey.Floor())
    camera, size = marey.Camera.looking_at(scene, size=(96, 96), elevation_degrees=50), (96, 96)
    frame = marey.render(scene, camera, size=size, outputs=("ids", "depth", "faces", "normals"))
    rays = camera.ray(np.stack(np.meshgrid(np.arange(96), np.arange(96)), axis=2), size)
    hits = RayCaster(scene).cast(rays.origin, rays.direction)
    same = (hits.ids == frame.ids) & (hits.faces == frame.faces)
    assert (hits.ids == leaf.id).sum() > 200
    assert (~same & (hits.ids != leaf.id) & (frame.ids != leaf.id)).sum() <= 2
    assert (~same).sum() < 0.15 * (hits.ids == leaf.id).sum()  # The picture's texture is filtered over a pixel.
    np.testing.assert_allclose(hits.normals[same], frame.normals[same], atol=5e-3)


def test_a_hole_in_a_decal_shows_the_wall_that_it_lies_on():
    decal = Mesh(
        marey.plane(), Material(texture=np.array([[[9, 9, 9, 0], [9, 9, 9, 255]]], np.uint8), alpha_mode="mask")
    )
    wall = Mesh(marey.plane())
    hits = RayCaster(Scene(decal, wall)).cast([(-0.25, 0.1, 1), (0.25, 0.1, 1)], DOWN)
    assert hits.ids.tolist() == [wall.id, decal.id]


def test_flattened_and_vanished_meshes():
    flat, gone = Mesh(marey.sphere(1), scale=(1, 1, 0)), Mesh(marey.sphere(1), scale=0, position=(0.1, 0.2, 1))
    hits = RayCaster(Scene(flat, gone)).cast((0.1, 0.2, 2), DOWN)
    assert (hits.ids, hits.distance) == (flat.id, pytest.approx(2))
    assert np.isinf(RayCaster(Scene()).cast((0, 0, 0), DOWN).distance)


def test_shapes_limits_and_rays_that_are_none():
    caster = RayCaster(Scene(Mesh(marey.box()), Mesh(marey.box(), position=(0, 0, -3))))
    assert caster.cast(np.zeros((2, 1, 3)), np.ones((5, 3))).points.shape == (2, 5, 3)
    assert caster.cast((0, 0, 0), np.empty((0, 3))).distance.shape == (0,)
    assert caster.cast((0, 0, 2), (0, 0, -7), near=2).distance == pytest.approx(4.5)
    assert np.isinf(caster.cast((0, 0, 2), DOWN, far=1.4).distance)
    found = caster.cast([(0, 0, 2)] * 3 + [(np.inf, 0, 0)], [DOWN, (0, 0, 0), (np.nan, 0, -1), DOWN]).distance
    assert found.tolist() == [pytest.approx(1.5), np.inf, np.inf, np.inf]
    with pytest.raises(ValueError, match="must broadcast"):
        caster.cast(np.zeros((2, 3)), np.ones((3, 3)))
    with pytest.raises(ValueError, match="near must be"):
        caster.cast((0, 0, 2), DOWN, near=2, far=1)


def test_threads_and_pickles_change_nothing():
    scene, rays = Scene(*clutter(7)), scattered(8, 5000)
    one, three = RayCaster(scene, threads=1), RayCaster(scene, threads=3)
    expected = one.cast(*rays)
    for hits in three.cast(*rays), pickle.loads(pickle.dumps(one)).cast(*rays):
        np.testing.assert_array_equal(hits.distance, expected.distance)
        np.testing.assert_array_equal(hits.faces, expected.faces)
