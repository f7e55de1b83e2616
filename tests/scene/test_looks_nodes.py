import pickle

import numpy as np
import pytest
from PIL import Image

import marey
from marey.scene import edits


def test_a_mesh_announces_what_it_draws():
    mesh = marey.Mesh(marey.box(), name="crate", position=(0, 0, 1))
    assert (mesh.triangle_count, mesh.bounds()[0, 2]) == (12, 0.5)
    for name, value in [("geometry", marey.plane()), ("material", marey.Material()), ("style", "wireframe")]:
        (dirty := edits.DirtySet()).watch([mesh])
        setattr(mesh, name, value)
        assert dirty.drain() == [mesh]
    assert (mesh.triangle_count, mesh.bounds()[0, 2]) == (2, 1)
    with pytest.raises(ValueError, match="hidden-line"):
        mesh.style = "wire"
    with pytest.raises(TypeError, match="Material"):
        marey.Mesh(marey.box(), "red")


def test_a_copy_shares_looks_but_not_an_id():
    mesh = marey.Mesh(marey.box())
    mesh.id = 7
    twin = mesh.copy()
    assert (twin.geometry, twin.material, twin.id) == (mesh.geometry, mesh.material, 0)


def test_lines_run_through_their_points_unless_segments_are_given():
    path = marey.Lines(np.eye(3))
    assert path.segments.tolist() == [[0, 1], [1, 2]]
    path.positions = np.zeros((4, 3))
    assert path.segments.tolist() == [[0, 1], [1, 2], [2, 3]]
    path.positions = []
    assert path.segments.shape == (0, 2)

    pair = marey.Lines(np.eye(3), [(0, 2)], width=5)
    with pytest.raises(ValueError, match="index 2"):
        pair.positions = np.zeros((2, 3))
    assert (pair.frozen.segments.tolist(), pair.frozen.width, len(pair.positions)) == ([[0, 2]], 5, 3)


def test_points_keep_colours_in_step_with_positions():
    cloud = marey.Points(np.eye(3), colors=np.array([(255, 0, 0), (0, 128, 0), (0, 0, 255)], np.uint8))
    before = cloud.frozen
    assert (before.segments, before.color) == (None, (1, 1, 1, 1))
    assert before.colors[1] == pytest.approx((0, 0.2158605, 0, 1))
    with pytest.raises(ValueError, match="replace"):
        cloud.positions = np.zeros((5, 3))
    cloud.replace(np.full((5, 3), 2), np.ones((5, 3)))
    assert cloud.bounds().tolist() == [[2, 2, 2]] * 2
    assert (len(before.positions), len(cloud.frozen.colors)) == (3, 5)


@pytest.mark.parametrize("kind", [marey.DirectionalLight, marey.SpotLight])
@pytest.mark.parametrize("direction", [(0, 0, -1), (0, 0, 2), (1, -2, 0.5)])
def test_a_light_travels_along_its_negative_z(kind, direction):
    light = kind(direction=direction)
    np.testing.assert_allclose(-light.world_matrix[:3, 2], direction / np.linalg.norm(direction), atol=1e-12)
    light.look_at((3, 0, 0))
    np.testing.assert_allclose(light.direction, (1, 0, 0), atol=1e-12)


def test_light_settings():
    assert marey.PointLight(color=(1, 0.5, 0), intensity=2).radiance == pytest.approx((2, 0.42808228, 0))
    assert marey.AmbientLight(intensity=1, ground_color="red").ground_radiance == (1, 0, 0)
    assert marey.SpotLight(outer_angle=0.2).inner_angle < 0.2
    with pytest.raises(ValueError, match="radians"):
        marey.SpotLight(outer_angle=30)
    with pytest.raises(ValueError, match="zero length"):
        marey.DirectionalLight(direction=(0, 0, 0))


def test_backgrounds(tmp_path):
    def background(value):
        return pickle.loads(pickle.dumps(marey.Scene(background=value))).background

    assert background("white") == background((1, 1, 1)) == marey.Gradient("white", "#fff")
    assert background(("red", (0, 0, 1))) == marey.Gradient(top="red", bottom="blue")
    assert background(None) is background("transparent") is background((0, 0, 0, 0)) is None

    exif = Image.Exif()
    exif[0x0112] = 6  # Orientation: the camera was held on its side.
    Image.new("RGB", (6, 4)).save(tmp_path / "photo.jpg", exif=exif)
    assert background(str(tmp_path / "photo.jpg")).pixels.shape == (6, 4, 4)
