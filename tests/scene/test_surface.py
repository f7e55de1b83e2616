import numpy as np
import pytest
import trimesh

import marey
from marey.scene.geometry import topology_kernels as surface_kernels


def corner_normals(geometry):
    return geometry.shape.normals[geometry.shape.normal_indices]


def loose(positions, faces, **options):
    """As an STL file holds it."""
    return marey.Geometry(positions[faces].reshape(-1, 3), np.arange(faces.size).reshape(-1, 3), **options)


def sheet(cells):
    x, y = np.mgrid[: cells + 1, : cells + 1].reshape(2, -1)
    a = (x * (cells + 1) + y)[(x < cells) & (y < cells)]
    faces = a[:, None] + (0, cells + 1, cells + 2, 0, cells + 2, 1)
    return np.column_stack([x, y, 0 * x]).astype(float), faces.reshape(-1, 3)


@pytest.mark.parametrize("build", [marey.Geometry, loose])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-12, 0), (1e12, 0), (0.01, 1e7)])
def test_a_cylinder_is_smooth_around_and_creased_at_its_rims(build, scale, offset):
    exact = marey.cylinder(segments=24)
    order = np.random.default_rng(0).permutation(len(exact.faces))
    found = build(exact.positions * scale + offset, exact.faces[order])
    np.testing.assert_allclose(corner_normals(found), exact.normals[exact.faces[order]], atol=0.01)
    assert len(found.shape.edges) == 3 * 24


@pytest.mark.parametrize("make", [marey.sphere, marey.torus, marey.capsule, marey.box])
def test_normals_from_the_surface_match_the_exact_ones(make):
    exact = make()
    found = marey.Geometry(exact.positions, exact.faces)
    np.testing.assert_allclose(corner_normals(found), exact.normals[exact.faces], atol=0.05)


def test_the_crease_angle_runs_from_every_facet_to_none():
    solid = trimesh.creation.icosahedron()  # It folds by 41.8 degrees.
    for angle, smooth in [(0, False), (0.72, False), (0.74, True), (np.pi, True)]:
        expected = solid.vertices[solid.faces] if smooth else solid.face_normals[:, None].repeat(3, axis=1)
        found = corner_normals(loose(solid.vertices, solid.faces, crease_angle=angle))
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("angle", [0.7, np.pi])
def test_a_sheet_listed_both_ways_round_keeps_two_sides(angle):
    positions, faces = sheet(3)
    both = np.stack([faces, faces[:, ::-1]], axis=1).reshape(-1, 3)
    normals = corner_normals(marey.Geometry(positions, both, crease_angle=angle))
    assert np.allclose(normals[::2], (0, 0, 1))
    assert np.allclose(normals[1::2], (0, 0, -1))


def test_a_fan_of_many_thousands_has_one_normal_at_its_hub():
    count = 20_000
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    positions = np.vstack([np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]), (0, 0, 0)])
    faces = np.column_stack([np.arange(count), np.roll(np.arange(count), -1), np.full(count, count)])
    faces = np.vstack([[(0, 0, 0)], np.random.default_rng(0).permutation(faces)])
    assert len(set(marey.Geometry(positions, faces).shape.normal_indices[1:, 2])) == 1


def test_wire_frames_leave_out_diagonals():
    cube = marey.box().shape
    lengths = np.linalg.norm(np.diff(cube.positions[cube.edges], axis=1), axis=-1)
    assert lengths.ravel().tolist() == [1] * 12
    assert len(marey.plane().shape.edges) == 4
    assert len(marey.sphere(segments=16).shape.edges) == 16 * 8 + 16 * 7
    ball = trimesh.creation.icosphere(2)
    assert len(loose(ball.vertices, ball.faces).shape.edges) == len(ball.edges_unique)


def test_a_flat_cloth_keeps_its_grid():
    shape = marey.Geometry(*sheet(5)).shape
    assert np.linalg.norm(np.diff(shape.positions[shape.edges], axis=1), axis=-1).ravel().tolist() == [1] * 60


@pytest.mark.parametrize("seed", range(20))
def test_any_tangle_gives_valid_indices_and_unit_or_zero_normals(seed):
    rng = np.random.default_rng(seed)
    positions = rng.integers(0, 3, (rng.integers(1, 30), 3)) * 10.0 ** rng.integers(-44, 37)
    faces = rng.integers(0, len(positions), (rng.integers(1, 300), 3))
    shape = marey.Geometry(positions, faces, crease_angle=rng.uniform(0, np.pi)).shape
    lengths = np.linalg.norm(shape.normals, axis=1)
    assert ((lengths == 0) | (abs(lengths - 1) < 1e-3)).all()
    assert set(shape.normal_indices.ravel()) == set(range(len(lengths)))
    assert set(shape.edges.ravel()) <= set(faces.ravel())


def test_each_kernel_compiles_once():
    for kind in (np.float32, np.float64):
        for angle in (0, 1):
            geometry = marey.Geometry(sheet(2)[0].astype(kind), sheet(2)[1], crease_angle=angle)
            assert len(geometry.normals) and len(geometry.shape.normals) and len(geometry.shape.edges)
    for name in ("weld", "pair_sides", "group_corners", "sum_normals"):
        assert len(getattr(surface_kernels, name).signatures) == 1
