import pickle

import numpy as np
import pytest
import trimesh

import marey
from marey.scene import edits

POSITIONS, FACES = [(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"positions": [(0, 0, 0), (1, np.nan, 0), (0, 1, 0)]}, r"positions\[1\] holds nan"),
        ({"positions": [(0, 0, 0), (1, 0, 0), (0, 1e300, 0)]}, r"positions\[2\]"),
        ({"positions": [(0, 0), (1, 0), (0, 1)]}, r"\(N, 3\), not \(3, 2\)"),
        ({"faces": [(0, 1, 3)]}, "index 3, but there are 3 vertices"),
        ({"faces": [(0, 1, -1)]}, "index -1"),
        ({"faces": [(0, 1, 2**32 + 2)]}, "there are 3"),
        ({"faces": [(0, 1, 1.5)]}, "whole numbers"),
        ({"faces": [(0, 1, 2), (0, 1)]}, "differ in length"),
        ({"normals": [(0, 0, np.inf)] * 3}, "normals must be finite"),
        ({"uvs": [(0, 0)] * 2}, "uvs must have shape"),
        ({"colors": [(255, 0, 0)] * 3}, "uint8"),
        ({"colors": [(np.nan, 0, 0)] * 3}, "from 0 to 1"),
        ({"crease_angle": 40}, "radians"),
    ],
)
def test_bad_arrays_are_named(changes, message):
    with pytest.raises(ValueError, match=message):
        marey.Geometry(**{"positions": POSITIONS, "faces": FACES} | changes)


@pytest.mark.parametrize("count", [1, 255, 512, 513, 5000])
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_bounds_and_the_finite_check_see_every_vertex(count, kind):
    positions = np.random.default_rng(count).normal(size=(count, 3)).astype(kind)
    assert (marey.Geometry(positions, []).shape.bounds == [positions.min(axis=0), positions.max(axis=0)]).all()
    for place in (0, count // 2, count - 1):
        spoiled = positions.copy()
        spoiled[place, 1] = np.nan
        with pytest.raises(ValueError, match=rf"positions\[{place}\]"):
            marey.Geometry(spoiled, [])


def test_arrays_are_private_and_read_only_even_after_pickling():
    positions = np.array(POSITIONS, float)
    geometry = marey.Geometry(positions, FACES)
    positions += 1
    for each in (geometry, pickle.loads(pickle.dumps(geometry))):
        assert (each.positions == POSITIONS).all()
        assert not any(array.flags.writeable for array in (each.positions, each.faces, each.normals))


def test_new_positions_make_a_new_shape_on_the_same_topology():
    geometry = marey.Geometry(POSITIONS, FACES, normals=[(0, 0, 2)] * 3)
    before, dirty = geometry.shape, edits.DirtySet()
    dirty.watch([geometry])
    geometry.positions = [(0, 0, 0), (0, 1, 0), (0, 0, 1)]
    assert dirty.drain() == [geometry]
    assert geometry.shape.topology is before.topology
    np.testing.assert_allclose(before.normals, [(0, 0, 1)] * 3)
    np.testing.assert_allclose(geometry.normals, [(1, 0, 0)] * 3)
    with pytest.raises(ValueError, match=r"\(3, 3\)"):
        geometry.positions = POSITIONS[:2]


def test_new_positions_keep_the_hard_and_soft_edges_of_given_normals():
    prism = marey.cylinder(segments=5)  # Its wall folds by 72 degrees, and has a seam.
    given = prism.normals[prism.faces]
    prism.positions = prism.positions * 2
    np.testing.assert_allclose(prism.shape.normals[prism.shape.normal_indices], given, atol=1e-5)


def test_a_placeholder_of_zeros_does_not_fix_the_creases():
    ball = trimesh.creation.icosphere(2)
    geometry = marey.Geometry(np.zeros_like(ball.vertices), ball.faces)
    geometry.positions = ball.vertices
    assert len(geometry.shape.normals) == len(ball.vertices)


def test_normals_of_zero_length_come_from_the_surface():
    geometry = marey.Geometry(POSITIONS, FACES, normals=[(0, 0, 0), (3, 0, 4), (0, 0, 0)])
    np.testing.assert_allclose(geometry.normals, [(0, 0, 1), (0.6, 0, 0.8), (0, 0, 1)], atol=1e-6)


def test_vertices_that_no_face_uses_are_kept_but_bound_nothing():
    mesh = marey.Mesh(marey.Geometry([*POSITIONS, (9, 9, 9)], FACES))
    assert len(mesh.geometry.positions) == 4
    assert mesh.bounds().tolist() == [[0, 0, 0], [1, 1, 0]]


def test_an_empty_geometry_has_empty_parts():
    shape = marey.Geometry([], []).shape
    assert (shape.normals.shape, shape.normal_indices.shape, shape.edges.shape) == ((0, 3), (0, 3), (0, 2))


def test_from_trimesh_keeps_vertices_colours_and_texture_coordinates():
    source = trimesh.Trimesh(POSITIONS, FACES, vertex_colors=[(255, 0, 0), (0, 128, 0), (0, 0, 255)])
    geometry = marey.Geometry.from_trimesh(source)
    assert (geometry.positions == POSITIONS).all()
    np.testing.assert_allclose(geometry.colors * 255, source.visual.vertex_colors, atol=1e-3)

    source.visual = trimesh.visual.TextureVisuals(uv=[(0, 0), (1, 0), (0, 0.75)])
    assert marey.Geometry.from_trimesh(source).uvs.tolist() == [[0, 1], [1, 1], [0, 0.25]]

    cube = trimesh.creation.box()
    assert marey.Geometry.from_trimesh(cube).colors is None
    cube.visual.face_colors = np.random.default_rng(0).integers(0, 255, (12, 4), np.uint8)
    painted = marey.Geometry.from_trimesh(cube)
    np.testing.assert_allclose(painted.colors[painted.faces[:, 2]] * 255, cube.visual.face_colors, atol=1e-3)
