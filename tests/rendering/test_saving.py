"""Saved frames, read back by other libraries."""

import pickle

import cv2
import numpy as np
import pytest
import trimesh
from contract.props import EVERYTHING, SIZE, aimed, assert_levels, on_black, pinhole, sheet, still_life
from PIL import Image

import marey


@pytest.fixture(scope="module")
def frame():
    return marey.render(still_life(), aimed((3, -1, 1.5)), size=SIZE, outputs=EVERYTHING, background="transparent")


def wall_at(depth):
    return marey.render(sheet((-depth, -depth, 0, depth), depth), pinhole())


@pytest.mark.parametrize("name", ["a.png", "A.PNG", "a.tif", "a.webp"])
def test_lossless_pictures_keep_colour_and_alpha(frame, tmp_path, name):
    frame.save(tmp_path / name)
    saved = np.asarray(Image.open(tmp_path / name))
    np.testing.assert_array_equal(saved[..., 3], frame.alpha)
    np.testing.assert_array_equal(saved[frame.alpha > 0], frame.rgba[frame.alpha > 0])


@pytest.mark.parametrize(("name", "within"), [("a.bmp", 1), ("a.jpg", 25)])
def test_formats_with_no_alpha_are_laid_over_white(frame, tmp_path, name, within):
    frame.save(str(tmp_path / name))
    alpha = frame.alpha[..., None] / 255
    assert_levels(np.asarray(Image.open(tmp_path / name)), alpha * frame.rgb + (1 - alpha) * 255, within)


@pytest.mark.parametrize("unit", [0.001, 0.0002])
def test_depth_and_ids_are_16_bit_pngs(frame, tmp_path, unit):
    frame.save_depth(tmp_path / "depth.png", unit=unit)
    frame.save_ids(tmp_path / "ids.png")
    depth, ids = (cv2.imread(str(tmp_path / name), cv2.IMREAD_UNCHANGED) for name in ("depth.png", "ids.png"))
    assert depth.dtype == ids.dtype == np.uint16
    assert_levels(depth * unit, frame.depth, 0.501 * unit)
    np.testing.assert_array_equal(ids, frame.ids)


def test_the_whole_16_bit_range_can_be_used(tmp_path):
    for depth, steps in [(65.535, 65535), (0.0006, 1)]:
        wall_at(depth).save_depth(tmp_path / "depth.png")
        assert np.unique(Image.open(tmp_path / "depth.png")).tolist() == [0, steps]


def save_a_large_id(path):
    frame = wall_at(1)
    frame.ids[0, 0] = 65536
    frame.save_ids(path)


@pytest.mark.parametrize(
    ("name", "save", "words"),
    [
        ("a.png", lambda path: wall_at(65.536).save_depth(path), "65.536 does not fit 16 bits"),
        ("a.png", lambda path: wall_at(0.0004).save_depth(path), "rounds to 0"),
        ("a.png", lambda path: wall_at(1).save_depth(path, unit=0), "unit"),
        ("a.jpg", lambda path: wall_at(1).save_depth(path), r"is a \.png"),
        ("a.png", save_a_large_id, "65536 does not fit"),
        ("a.exr", lambda path: wall_at(1).save(path), r"\.png.*\.npz.*\.ply"),
        ("a.png", lambda path: marey.render(sheet(), size=SIZE, outputs="depth").save(path), "outputs="),
        ("a.ply", lambda path: marey.render(sheet(), size=SIZE, outputs="color").save(path), "outputs="),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_the_old_file(tmp_path, name, save, words):
    (path := tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match=words):
        save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_npz_holds_every_output_and_the_nodes_without_pickle(frame, tmp_path):
    frame.save(tmp_path / "a.NPZ")
    with np.load(tmp_path / "a.NPZ") as saved:
        for name in ("rgb", "alpha", *EVERYTHING[1:], "K", "camera_from_world"):
            np.testing.assert_array_equal(saved[name], getattr(frame, name), strict=True)
        rows = zip(saved["node_ids"], saved["node_names"], map(tuple, saved["node_boxes"]), strict=True)
        assert list(rows) == [(node.id, node.name, box) for node, box in frame.boxes().items()]


@pytest.mark.parametrize("lens", [{}, {"distortion": [-0.2, 0.1, 0, 0]}, {"distortion": [0.1] * 4, "fisheye": True}])
def test_an_npz_holds_enough_to_build_the_camera_again(tmp_path, lens):
    link, camera = marey.Node("link"), pinhole(camera_from_world=((0.1, 0.2, 0.3), (1, 2, 3)), **lens)
    link.add(sheet((-9, -9, 9, 9)))
    (frame := marey.render(on_black(link), camera)).save(tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as saved:
        assert saved["node_names"].tolist() == ["link"]
        options = {name: saved[name][()] for name in ("camera_from_world", "distortion", "fisheye") if name in saved}
        again = marey.Camera.from_opencv(saved["K"], SIZE, **options)
    np.testing.assert_allclose(again.project(frame.point_cloud()), camera.project(frame.point_cloud()), atol=1e-6)


def test_a_ply_holds_points_colours_and_normals(frame, tmp_path):
    frame.save(tmp_path / "a.ply")
    cloud, seen = trimesh.load(tmp_path / "a.ply"), frame.depth > 0
    np.testing.assert_array_equal(cloud.vertices, frame.point_cloud())
    np.testing.assert_array_equal(cloud.colors[:, :3], frame.rgb[seen])
    np.testing.assert_array_equal(cloud.metadata["_ply_raw"]["vertex"]["data"]["ny"], frame.normals[seen][:, 1])


@pytest.mark.parametrize("name", ["a.png", "a.npz", "a.ply"])
def test_empty_and_pickled_frames_can_be_saved(frame, tmp_path, name):
    marey.render(marey.Scene(), size=(1, 1)).save(tmp_path / name)
    small = (tmp_path / name).stat().st_size
    pickle.loads(pickle.dumps(frame)).save(tmp_path / name)
    assert 0 < small < (tmp_path / name).stat().st_size
