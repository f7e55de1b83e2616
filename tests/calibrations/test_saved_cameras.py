"""Whatever camera marey saves reads back as the same camera."""

import json
from pathlib import Path

import numpy as np
import pytest

import marey
from marey.formats.calibrations.camera_files import camera_entries

pytestmark = pytest.mark.filterwarnings("error")

RELEASED = Path(__file__).parent / "saved_by_0_1"


def random_camera(seed):
    random = np.random.default_rng(seed)
    width, height = size = tuple(random.integers(12, 40, 2).tolist())
    limits = {"near": random.choice([None, 2.9]), "far": random.choice([None, 3.1])}
    fx, fy, skew, cx, cy = random.uniform((30, 30, -2, 0.4 * width, 0.4 * height), (40, 40, 2, width / 2, height / 2))
    if seed % 6 == 0:
        camera = marey.Camera.orthographic(random.uniform(1, 3), **limits)
    elif seed % 6 == 1:
        camera = marey.Camera.perspective(random.uniform(0.4, 1.2), **limits)
    else:
        distortion = random.normal(0, 0.01, (0, 4, 5, 14)[seed % 6 - 2])
        K = [[fx, skew, cx], [0, fy, cy], [0, 0, 1]]
        camera = marey.Camera.from_opencv(K, size, distortion=distortion, fisheye=len(distortion) == 4, **limits)
    camera.camera_from_world = random.normal(size=3), (0, 0, 3)
    return camera, size


def assert_same(loaded, camera, size):
    assert loaded.intrinsics() == camera.intrinsics(size)
    assert (loaded.near, loaded.far, loaded.is_orthographic) == (camera.near, camera.far, camera.is_orthographic)
    np.testing.assert_allclose(loaded.camera_from_world, camera.camera_from_world, atol=1e-12)


@pytest.mark.parametrize("seed", range(24))
def test_a_saved_camera_reads_back(tmp_path, seed):
    camera, size = random_camera(seed)
    frame = marey.render(subject := marey.Mesh(marey.box(1)), camera, size=size, outputs=("depth",))
    frame.save(tmp_path / "frame.npz")
    entries = camera_entries(camera.intrinsics(size), camera.camera_from_world, camera.near, camera.far)
    (tmp_path / "camera.json").write_text(json.dumps(entries))
    for name in ("frame.npz", "camera.json"):
        assert_same(loaded := marey.load_camera(tmp_path / name), camera, size)
    np.testing.assert_allclose(marey.render(subject, loaded, outputs=("depth",)).depth, frame.depth, atol=1e-5)


@pytest.mark.parametrize("suffix", [".json", ".npz"])
@pytest.mark.parametrize("name", ["orthographic", "distorted", "fisheye"])
def test_cameras_saved_by_the_first_release_open_whole(name, suffix):
    lens = {"distortion": [-0.2, 0.05, 0.001, -0.002, 0.01]}
    lens = {"distortion": [-0.02, 0.005, 0, 0], "fisheye": True} if name == "fisheye" else lens
    camera = marey.Camera.from_opencv([[20, 0.5, 11], [0, 21, 8], [0, 0, 1]], (24, 16), **lens)
    camera = marey.Camera.orthographic(2.5) if name == "orthographic" else camera
    camera.camera_from_world = (1.9, 0.1, 0.2), (0.1, 0.8, 3.0)
    assert_same(marey.load_camera(RELEASED / f"{name}{suffix}", size=(48, 32)), camera, (24, 16))


def test_a_loaded_orthographic_camera_can_change_its_height():
    camera = marey.load_camera(RELEASED / "orthographic.json")
    assert (camera.height, camera.fov_y, camera.size) == (2.5, None, (24, 16))
    camera.height = 4
    np.testing.assert_allclose(camera.intrinsics().matrix, marey.Camera.orthographic(4).intrinsics((24, 16)).matrix)
