from math import pi

import numpy as np
import pytest
import trimesh

import marey


@pytest.mark.parametrize(
    ("geometry", "reach", "volume"),
    [
        (marey.box((1, 2, 3)), (0.5, 1, 1.5), 6),
        (marey.sphere(2), (2, 2, 2), 4 / 3 * pi * 8),
        (marey.cylinder(1, 3), (1, 1, 1.5), 3 * pi),
        (marey.cone(1, 3), (1, 1, 1.5), pi),
        (marey.capsule(1, 2), (1, 1, 2), 2 * pi + 4 / 3 * pi),
        (marey.torus(2, 0.5), (2.5, 2.5, 0.5), 2 * pi**2 * 2 * 0.25),
    ],
)
def test_solids_are_centred_closed_and_face_outward(geometry, reach, volume):
    solid = trimesh.Trimesh(geometry.positions, geometry.faces)
    assert (solid.bounds == [np.negative(reach), reach]).all()
    assert solid.is_watertight
    assert solid.volume == pytest.approx(volume, rel=0.01)
    assert np.einsum("fki,fi->fk", geometry.normals[geometry.faces], solid.face_normals).min() > 0.98

    # With v downward, a texture that is not mirrored runs clockwise on a front face.
    u, v = np.diff(geometry.uvs[geometry.faces], axis=1).transpose(2, 1, 0)
    assert (u[0] * v[1] - u[1] * v[0] < 0).all()


def test_a_plane_faces_up_with_its_texture_top_toward_y():
    plane = marey.plane((4, 2))
    assert (plane.normals == (0, 0, 1)).all()
    assert plane.positions[(plane.uvs == 0).all(axis=1)].tolist() == [[-2, 1, 0]]


@pytest.mark.parametrize(
    "make",
    [
        lambda: marey.box((1, 2)),
        lambda: marey.box(-1),
        lambda: marey.sphere(np.nan),
        lambda: marey.cone(segments=2),
        lambda: marey.torus(segments=10**6),
    ],
)
def test_bad_sizes_are_refused(make):
    with pytest.raises(ValueError):
        make()
