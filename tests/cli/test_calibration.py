import json

import cv2
import numpy as np
import pytest

import marey
from marey.cli.calibration import load_camera

K = np.array([[500.0, 0, 321.5], [0, 505, 238], [0, 0, 1]])
D = np.array([-0.2, 0.05, 1e-03, -2e-03, 0.01])
RVEC, TVEC = np.array([0.1, -0.2, 0.3]), np.array([0.1, 0.2, 3.0])
POINTS = np.random.default_rng(0).uniform(-0.8, 0.8, (20, 3))

CAMERA_INFO = """\
image_width: 640
image_height: 480
camera_name: head
camera_matrix: {rows: 3, cols: 3, data: [500, 0, 321.5, 0, 505, 238, 0, 0, 1]}
distortion_model: MODEL
distortion_coefficients:
  rows: 1
  cols: 4
  data: [-0.2, 0.05, 1e-03, -2e-03]
rectification_matrix: {rows: 3, cols: 3, data: [1, 0, 0, 0, 1, 0, 0, 0, 1]}
"""
TOPIC_ECHO = """\
header:
  frame_id: head
height: 480
width: 640
distortion_model: "MODEL"
D: [-0.2, 0.05, 1e-03, -2e-03]
K: [500, 0, 321.5, 0, 505, 238, 0, 0, 1]
R: [1, 0, 0, 0, 1, 0, 0, 0, 1]
---
"""


def write_storage(path):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    entries = {"image_width": 640, "image_height": 480, "cameraMatrix": K, "distCoeffs": D, "rvec": RVEC, "tvec": TVEC}
    for key, value in entries.items():
        storage.write(key, value)
    storage.release()


def write_json(path):
    matrix = np.column_stack([cv2.Rodrigues(RVEC)[0], TVEC])
    entries = {"K": K.tolist(), "size": [640, 480], "distortion": D.tolist(), "camera_from_world": matrix.tolist()}
    path.write_text(json.dumps(entries, indent="\t"), encoding="utf-8-sig")


def write_npz(path):
    np.savez(path, mtx=K, dist=D[None], R=cv2.Rodrigues(RVEC)[0], t=TVEC[:, None])


@pytest.mark.parametrize(
    ("name", "write"),
    [("a.yml", write_storage), ("a.json", write_storage), ("b.json", write_json), ("a.npz", write_npz)],
)
def test_a_saved_calibration_projects_as_opencv_does(tmp_path, name, write):
    write(tmp_path / name)
    camera, is_placed = load_camera(str(tmp_path / name), (640, 480) if name == "a.npz" else (320, 240))
    assert is_placed
    np.testing.assert_allclose(camera.project(POINTS), cv2.projectPoints(POINTS, RVEC, TVEC, K, D)[0][:, 0], atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", [CAMERA_INFO, TOPIC_ECHO, CAMERA_INFO.replace("\n", "\r\n")])
@pytest.mark.parametrize(("model", "oracle"), [("plumb_bob", cv2), ("equidistant", cv2.fisheye)])
def test_ros_camera_info_gives_the_lens_and_no_place(tmp_path, text, model, oracle):
    (tmp_path / "head.yaml").write_bytes(text.replace("MODEL", model).encode())
    camera, is_placed = load_camera(str(tmp_path / "head.yaml"), None)
    points = POINTS + TVEC
    expected = oracle.projectPoints(points[:, None], np.zeros(3), np.zeros(3), K, D[:4])[0][:, 0]
    assert (camera.size, is_placed) == ((640, 480), False)
    np.testing.assert_allclose(camera.project(points), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "keys such as K"),
        ("size: [4, 4]", "needs K"),
        ("K: [1, 0, 0, 0, 1, 0, 0, 0, 1]", "--size"),
        ("K: [1, 0, 0, 0, one, 0, 0, 0, 1]", "K must be numbers"),
        ("a: &a [1, 1]\nb: &b [*a, *a]\nK: [*b, *b]", "K must be numbers"),
        (CAMERA_INFO.replace("MODEL", "double_sphere"), "double_sphere"),
        (CAMERA_INFO.replace("MODEL", "plumb_bob") + "tvec: [0, 0, 1]", "both rvec"),
        ("K: [1, 0", "line 1"),
    ],
)
def test_a_bad_calibration_names_the_file_and_the_cause(tmp_path, text, cause):
    (tmp_path / "head.yaml").write_text(text)
    with pytest.raises(marey.LoadError, match=f"(?s)head.yaml.*{cause}"):
        load_camera(str(tmp_path / "head.yaml"), None)


POSE = np.vstack([np.column_stack([cv2.Rodrigues(RVEC)[0], TVEC]), (0, 0, 0, 1)])


def load_entries(folder, suffix, entries):
    entries, path = {"K": K} | entries, folder / f"lens{suffix}"
    if suffix == ".npz":
        np.savez(path, **entries)
    else:
        path.write_text(json.dumps(entries, default=np.ndarray.tolist))
    return load_camera(str(path), (640, 480))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", [".json", ".npz"])
@pytest.mark.parametrize(
    "entries",
    [
        {"dist_coeff": D[None], "rvecs": RVEC[None], "tvecs": TVEC[None], "focus_distance": 2},
        {"dist_coefs": D, "rvecs": RVEC[None, :, None], "tvecs": TVEC[None, :, None]},
        {"distortion_coeffs": D, "world_from_camera": np.linalg.inv(POSE)},
        {"DistortionMatrix": D, "world_from_camera": np.linalg.inv(POSE)[:3]},
    ],
)
def test_other_spellings_give_the_same_camera(tmp_path, suffix, entries):
    camera, _ = load_entries(tmp_path, suffix, entries)
    np.testing.assert_allclose(camera.project(POINTS), cv2.projectPoints(POINTS, RVEC, TVEC, K, D)[0][:, 0], atol=1e-6)


@pytest.mark.parametrize("key", ["k1", "kc", "radial_distortion", "lensDistortion"])
def test_distortion_that_is_not_understood_is_refused(tmp_path, key):
    with pytest.raises(marey.LoadError, match=key):
        load_entries(tmp_path, ".json", {key: D})


@pytest.mark.parametrize(
    "entries",
    [
        {"rvecs": np.ones((3, 3, 1)), "tvecs": np.ones((3, 3, 1))},
        {"rotation": RVEC, "translation": TVEC},
        *({key: POSE} for key in ("pose", "cam2world", "c2w", "transform_matrix", "R")),
    ],
)
def test_a_pose_that_is_not_used_is_named(tmp_path, entries):
    with pytest.warns(marey.LoadWarning, match=f"ignored {', '.join(entries)}"):
        assert not load_entries(tmp_path, ".npz", entries)[1]
