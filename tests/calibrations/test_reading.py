import json

import cv2
import numpy as np
import pytest
import yaml

import marey
from marey.formats.calibrations.camera_files import read_calibration, read_rig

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
    [
        ("a.yml", write_storage),
        ("a.xml", write_storage),
        ("a.json", write_storage),
        ("b.json", write_json),
        ("a.npz", write_npz),
    ],
)
def test_a_saved_calibration_projects_as_opencv_does(tmp_path, name, write):
    write(tmp_path / name)
    camera, is_placed = read_calibration(tmp_path / name, size=(640, 480) if name == "a.npz" else (320, 240))
    assert is_placed
    np.testing.assert_allclose(camera.project(POINTS), cv2.projectPoints(POINTS, RVEC, TVEC, K, D)[0][:, 0], atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", [CAMERA_INFO, TOPIC_ECHO, CAMERA_INFO.replace("\n", "\r\n")])
@pytest.mark.parametrize(("model", "oracle"), [("plumb_bob", cv2), ("equidistant", cv2.fisheye)])
def test_ros_camera_info_gives_the_lens_and_no_place(tmp_path, text, model, oracle):
    (tmp_path / "head.yaml").write_bytes(text.replace("MODEL", model).encode())
    camera, is_placed = read_calibration(tmp_path / "head.yaml")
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
        ("a0: &a0 [1]" + "".join(f"\na{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(40)), "more than the limit"),
        (CAMERA_INFO.replace("MODEL", "plumb_bob") + "camera_model: OPENCV_FISHEYE", "disagree about its lens"),
        (CAMERA_INFO.replace("MODEL", "plumb_bob") + "fx: 400", "K disagrees"),
        (CAMERA_INFO.replace("MODEL", "plumb_bob") + "k1: 0.3", "disagrees with k1"),
        (CAMERA_INFO.replace("MODEL", "plumb_bob") + "size: [480, 640]", "size in two ways"),
        (CAMERA_INFO.replace("MODEL", "plumb_bob") + "roi: {x_offset: 600, width: 64, height: 8}", "not a part"),
        (CAMERA_INFO.replace("MODEL", "plumb_bob") + "roi: {left: 6}", "not left"),
        (TOPIC_ECHO.replace("500, 0, 321.5, 0, 505, 238, 0, 0, 1", "0, " * 8 + "0"), "not been calibrated"),
        ("camera_model: omni\nintrinsics: [0.9, 500, 500, 320, 240]\nresolution: [640, 480]", "'omni'"),
        ("1 THIN_PRISM_FISHEYE 640 480" + " 1" * 12, "THIN_PRISM_FISHEYE"),
        ("1 PINHOLE 640 480 500 320 240", "4 parameters"),
        ("1 PINHOLE 640 480 500 500 320 240\n2 PINHOLE", "line 2"),
        ("{fl_x: 500, w: 640, h: 480, k4: 0.1}", "k4"),
    ],
)
def test_a_bad_calibration_names_the_file_and_the_cause(tmp_path, text, cause):
    (tmp_path / "head.yaml").write_text(text)
    with pytest.raises(marey.LoadError, match=f"(?s)head.yaml.*{cause}"):
        marey.load_camera(tmp_path / "head.yaml")


POSE = np.vstack([np.column_stack([cv2.Rodrigues(RVEC)[0], TVEC]), (0, 0, 0, 1)])


def load_entries(folder, suffix, entries, **options):
    entries, path = {"K": K} | entries, folder / f"lens{suffix}"
    if suffix == ".npz":
        np.savez(path, **entries)
    else:
        path.write_text(json.dumps(entries, default=np.ndarray.tolist))
    return read_calibration(path, size=(640, 480), **options)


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


@pytest.mark.parametrize("suffix", [".json", ".npz"])
@pytest.mark.parametrize(
    "entries",
    [
        {"rotation": RVEC, "translation": TVEC},
        *({key: POSE} for key in ("pose", "cam2world", "c2w", "transform_matrix", "R", "P", "never_heard_of")),
        *({key: POSE} for key in ("transforms", "translation_mm", "camera_from_board", "updated_pose")),
        *({"xi": 0.9}, {"mirrored": True}, {"convention": "opengl"}, {"units": "mm"}, {"roi": [0, 0, 4, 4]}),
    ],
)
def test_a_key_that_might_matter_is_refused_by_name(tmp_path, suffix, entries):
    with pytest.raises(marey.LoadError, match=".*".join(entries)):
        load_entries(tmp_path, suffix, entries)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", [".json", ".npz"])
def test_keys_that_cannot_matter_pass(tmp_path, suffix):
    notes = {"name": 7, "date": "2020-01-02", "operator": "night shift", "avg_reprojection_error": 0.2, "ret": 0.2}
    notes |= {"board_width": 9, "square_size": 0.02, "nr_of_frames": 25, "aspectRatio": 1, "serial_number": 123}
    camera, _ = load_entries(tmp_path, suffix, notes | {"newcameramtx": 2 * K, "roi": [1, 1, 600, 400]})
    assert camera.size == (640, 480)
    np.testing.assert_array_equal(camera.intrinsics().matrix, K)


@pytest.mark.parametrize("suffix", [".json", ".npz"])
def test_views_of_a_board_place_the_camera_only_if_one_is_chosen(tmp_path, suffix):
    views = {"rvecs": np.stack([-RVEC, RVEC])[..., None], "tvecs": np.stack([2 * TVEC, TVEC])[..., None]}
    assert not load_entries(tmp_path, suffix, views).has_pose
    np.testing.assert_allclose(
        load_entries(tmp_path, suffix, views, camera=1).camera.camera_from_world, POSE, atol=1e-12
    )


def test_two_poses_must_agree(tmp_path):
    assert load_entries(tmp_path, ".json", {"camera_from_world": POSE, "rvec": RVEC, "tvec": TVEC}).has_pose
    with pytest.raises(marey.LoadError, match="pose in two ways"):
        load_entries(tmp_path, ".json", {"world_from_camera": POSE, "rvec": RVEC, "tvec": TVEC})


# Each producer's layout

AHEAD = POINTS + TVEC


def load(folder, content, name="camera.yaml", **options):
    text = content if isinstance(content, str) else json.dumps(content, default=np.ndarray.tolist)
    (folder / name).write_text(text)
    return marey.load_camera(folder / name, **options)


def pixels(points=AHEAD, distortion=D[:4], oracle=cv2, matrix=K):
    return oracle.projectPoints(points[:, None], np.zeros(3), np.zeros(3), matrix, np.array(distortion))[0][:, 0]


def moved(matrix, points=POINTS):
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def message(ros=2, stamp=0, **changes):
    """As `rostopic echo` prints it, or `ros2 topic echo`."""
    fields = {"height": 480, "width": 640, "distortion_model": "plumb_bob", "d": D.tolist(), "k": K.ravel().tolist()}
    fields |= {"r": cv2.Rodrigues(RVEC / 10)[0].ravel().tolist(), "p": [450, 0, 300, -45, 0, 450, 250, 0, 0, 0, 1, 0]}
    roi = {"x_offset": 0, "y_offset": 0, "height": 0, "width": 0, "do_rectify": False} | changes.pop("roi", {})
    fields |= {"binning_x": 0, "binning_y": 0, "roi": roi} | changes
    fields = {key.upper() if ros == 1 and len(key) == 1 else key: value for key, value in fields.items()}
    header = yaml.dump({"header": {"stamp": {"sec": stamp, "nanosec": 0}, "frame_id": "eye"}})
    return header + yaml.dump(fields, sort_keys=False, default_flow_style=None if ros == 1 else False) + "---\n"


@pytest.mark.parametrize("ros", [1, 2])
def test_a_region_of_interest_moves_the_principal_point(tmp_path, ros):
    camera = load(tmp_path, message(ros, roi={"x_offset": 200, "y_offset": 100, "width": 320, "height": 240}))
    assert camera.size == (320, 240)
    np.testing.assert_allclose(camera.project(AHEAD), pixels(distortion=D) - (200, 100), atol=1e-6)


def test_a_bin_is_centred_on_its_pixels(tmp_path):
    roi = {"x_offset": 200, "y_offset": 100, "width": 321, "height": 240}
    whole, binned = load(tmp_path, message()), load(tmp_path, message(roi=roi, binning_x=2, binning_y=4))
    assert binned.size == (160, 60)
    np.testing.assert_allclose(binned.project(whole.unproject((206.5, 109.5), 1)), (3, 2), atol=1e-6)


@pytest.mark.parametrize(
    ("model", "distortion", "oracle"),
    [
        ("rational_polynomial", [*D.tolist(), 0.1, -0.02, 0.003], cv2),
        ("equidistant", [-0.02, 0.01, 0.002, 0.001, 0], cv2.fisheye),
        ("", [], cv2),
    ],
)
def test_each_distortion_model_of_ros(tmp_path, model, distortion, oracle):
    camera = load(tmp_path, message(distortion_model=model, d=distortion))
    expected = pixels(distortion=distortion[: 8 if oracle is cv2 else 4], oracle=oracle)
    np.testing.assert_allclose(camera.project(AHEAD), expected, atol=1e-6)


@pytest.mark.parametrize("changes", [{}, {"k": [0] * 9}])
def test_the_rectified_camera_projects_by_p(tmp_path, changes):
    camera = load(tmp_path, message(**changes), camera=None if changes else "rectified")
    x, y, z = AHEAD.T
    np.testing.assert_allclose(camera.project(AHEAD).T, [(450 * x - 45) / z + 300, 450 * y / z + 250])


def test_an_echo_is_one_camera_until_the_message_changes(tmp_path):
    assert load(tmp_path, message(stamp=1) + message(stamp=2)).size == (640, 480)
    with pytest.raises(marey.LoadError, match="2 cameras"):
        load(tmp_path, message() + message(binning_x=2))


def test_the_text_of_the_ros_calibrator(tmp_path):
    text = "# oST version 5.0 parameters\n\n[image]\n; a remark\nwidth\n640\n\nheight\n480\n\n[narrow_stereo]\n\n"
    text += "camera matrix\n500 0 321.5\n0 505 238\n0 0 1\n\ndistortion\n-0.2 0.05 0.001 -0.002 0\n\n"
    text += "rectification\n1 0 0\n0 1 0\n0 0 1\n\nprojection\n450 0 300 0\n0 450 250 0\n0 0 1 0\n"
    np.testing.assert_allclose(load(tmp_path, text, "ost.txt").project(AHEAD), pixels(), atol=1e-6)


@pytest.mark.parametrize("key", ["camera_model", "model", "distortion_model"])
@pytest.mark.parametrize(("model", "oracle"), [("OPENCV_FISHEYE", cv2.fisheye), ("OPENCV", cv2), ("KB4", cv2.fisheye)])
def test_a_model_beside_k_chooses_the_lens(tmp_path, key, model, oracle):
    camera = load(tmp_path, {key: model, "K": K, "D": D[:4], "size": [640, 480]})
    np.testing.assert_allclose(camera.project(AHEAD), pixels(oracle=oracle), atol=1e-6)


@pytest.mark.parametrize("model", ["distortion.inverse_brown_conrady", "Modified Brown Conrady"])
def test_the_lenses_of_a_realsense_are_drawn_only_where_they_do_not_distort(tmp_path, model):
    entries = {"width": 640, "height": 480, "fx": 500, "fy": 505, "ppx": 321.5, "ppy": 238, "model": model}
    camera = load(tmp_path, entries | {"coeffs": [0] * 5})
    np.testing.assert_allclose(camera.project(AHEAD), pixels(distortion=np.zeros(4)), atol=1e-6)
    with pytest.raises(marey.LoadError, match="all 0"):
        load(tmp_path, entries | {"coeffs": D.tolist()})


def test_numbers_by_name(tmp_path):
    named = {"fx": 500, "fy": 505, "cx": 321.5, "cy": 238} | dict(zip(["k1", "k2", "p1", "p2", "k3"], D, strict=True))
    grouped = {"model_type": "PINHOLE", "projection_parameters": named, "size": {"width": 640, "height": 480}}
    for content in (grouped, named | {"width": 640, "height": 480}, {"intrinsics": named, "resolution": [640, 480]}):
        np.testing.assert_allclose(load(tmp_path, content).project(AHEAD), pixels(distortion=D), atol=1e-6)


def test_open3d_runs_column_by_column(tmp_path):
    intrinsic = {"width": 640, "height": 480, "intrinsic_matrix": K.T.ravel()}
    np.testing.assert_array_equal(load(tmp_path, intrinsic).intrinsics().matrix, K)
    placed = {"class_name": "PinholeCameraParameters", "extrinsic": POSE.T.ravel(), "intrinsic": intrinsic}
    path = {"class_name": "PinholeCameraTrajectory", "parameters": [intrinsic, placed], "version_major": 1}
    for camera in (load(tmp_path, placed), load(tmp_path, path, camera=1)):
        np.testing.assert_allclose(camera.project(POINTS), pixels(moved(POSE), []), atol=1e-6)


KALIBR = {"camera_model": "pinhole", "intrinsics": [500, 505, 321.5, 238], "resolution": [640, 480]}


def test_euroc_is_placed_in_the_body_frame(tmp_path):
    sensor = KALIBR | {"sensor_type": "camera", "comment": "cam0", "rate_hz": 20}
    sensor |= {"distortion_model": "radial-tangential", "distortion_coefficients": D[:4]}
    camera = load(tmp_path, sensor | {"T_BS": {"cols": 4, "rows": 4, "data": np.linalg.inv(POSE).ravel()}})
    np.testing.assert_allclose(camera.project(POINTS), pixels(moved(POSE)), atol=1e-6)


def test_kalibr_chains_its_cameras(tmp_path):
    first = KALIBR | {"distortion_model": "equidistant", "distortion_coeffs": D[:4], "rostopic": "/a"}
    step = marey.translate((0.1, 0, 0)).matrix
    chain = {
        "cam0": first,
        "cam1": first | {"T_cn_cnm1": POSE},
        "cam2": first | {"T_cn_cnm1": step, "cam_overlaps": [1]},
    }
    with pytest.raises(marey.LoadError, match=r"3 cameras \(cam0, cam1, cam2\).*camera="):
        load(tmp_path, chain)
    with pytest.raises(marey.LoadError, match="no camera 'cam3'"):
        load(tmp_path, chain, camera="cam3")
    expected = pixels(moved(step @ POSE), oracle=cv2.fisheye)
    with_imu = chain | {"cam1": chain["cam1"] | {"T_cam_imu": step @ POSE, "timeshift_cam_imu": 0.01}}
    for camera in (load(tmp_path, chain, camera="cam2"), load(tmp_path, with_imu, camera=1)):
        np.testing.assert_allclose(camera.project(POINTS), expected, atol=1e-6)
    load(tmp_path, chain, camera=0)
    poses = [camera.camera_from_world for camera in read_rig(tmp_path / "camera.yaml")]
    np.testing.assert_allclose(poses, [np.eye(4), POSE, step @ POSE], atol=1e-12)
    assert load(tmp_path, {"cam0": first}).size == (640, 480)
    with pytest.raises(marey.LoadError, match="does not say where"):
        read_rig(tmp_path / "camera.yaml")


def test_a_stereo_pair_of_opencv(tmp_path):
    pair = {"M1": K * [[2], [2], [1]], "D1": 0 * D, "M2": K, "D2": D, "R": POSE[:3, :3], "T": TVEC, "Q": np.eye(4)}
    camera = load(tmp_path, pair, camera="right", size=(640, 480))
    np.testing.assert_allclose(camera.project(POINTS), pixels(moved(POSE), D), atol=1e-6)


@pytest.mark.parametrize(
    ("row", "fy", "distortion", "oracle"),
    [
        ("SIMPLE_PINHOLE 640 480 500 322 238.5", 500, [], cv2),
        ("PINHOLE 640 480 500 505 322 238.5", 505, [], cv2),
        ("SIMPLE_RADIAL 640 480 500 322 238.5 -0.1", 500, [-0.1, 0, 0, 0], cv2),
        ("RADIAL 640 480 500 322 238.5 -0.1 0.02", 500, [-0.1, 0.02, 0, 0], cv2),
        ("OPENCV 640 480 500 505 322 238.5 -0.2 0.05 1e-3 -2e-3", 505, D[:4], cv2),
        ("FULL_OPENCV 640 480 500 505 322 238.5 -0.2 0.05 1e-3 -2e-3 0.01 0.1 0 0.2", 505, [*D, 0.1, 0, 0.2], cv2),
        ("OPENCV_FISHEYE 640 480 500 505 322 238.5 -0.2 0.05 1e-3 -2e-3", 505, D[:4], cv2.fisheye),
        ("RADIAL_FISHEYE 640 480 500 322 238.5 -0.1 0.02", 500, [-0.1, 0.02, 0, 0], cv2.fisheye),
    ],
)
def test_colmap_measures_from_the_corner(tmp_path, row, fy, distortion, oracle):
    camera = load(tmp_path, f"# Camera list with one line of data per camera:\n1 {row}\n", "cameras.txt")
    expected = pixels(AHEAD, distortion, oracle, np.array([[500, 0, 321.5], [0, fy, 238], [0, 0, 1]]))
    np.testing.assert_allclose(camera.project(AHEAD), expected, atol=1e-6)


def test_colmap_has_ids_for_lenses_and_names_for_poses(tmp_path):
    lenses = "1 SIMPLE_PINHOLE 64 48 50 32 24\n2 PINHOLE 640 480 500 505 322 238.5\n"
    assert load(tmp_path, lenses, "cameras.txt", camera=1).size == (64, 48)
    pose = " ".join(map(str, [*marey.Quaternion.from_rotvec(RVEC).as_wxyz(), *TVEC]))
    images = f"# Image list\n1 1 0 0 0 0 0 0 1 a.jpg\n\n2 {pose} 2 my b.jpg\n1.5 2.5 -1 3 4 7\n"
    camera = load(tmp_path, images, "images.txt", camera="my b.jpg")
    np.testing.assert_allclose(camera.project(POINTS), pixels(moved(POSE), []), atol=1e-6)


@pytest.mark.parametrize(
    ("model", "keys", "oracle"), [("OPENCV", "k1 k2 p1 p2", cv2), ("OPENCV_FISHEYE", "k1 k2 k3 k4", cv2.fisheye)]
)
def test_nerfstudio_has_the_axes_of_opengl(tmp_path, model, keys, oracle):
    lens = {"camera_model": model, "fl_x": 500, "fl_y": 505, "cx": 322, "cy": 238.5, "w": 640, "h": 480}
    lens |= dict(zip(keys.split(), D, strict=False)) | {"applied_transform": np.eye(4)[[1, 0, 2]]}
    frame = {"file_path": "b.png", "transform_matrix": np.linalg.inv(POSE) @ np.diag([1, -1, -1, 1]), "colmap_im_id": 2}
    camera = load(tmp_path, lens | {"frames": [{"file_path": "a.png"}, frame]}, camera="b.png")
    np.testing.assert_allclose(camera.project(POINTS), pixels(moved(POSE), oracle=oracle), atol=1e-6)


def test_nerf_gives_only_a_field_of_view(tmp_path):
    frames = [{"rotation": 0.01, "transform_matrix": np.eye(4)}]
    camera = load(tmp_path, {"camera_angle_x": np.pi / 2, "frames": frames}, size=(80, 60))
    np.testing.assert_allclose(camera.project([(0, 0, -1), (1, 0.5, -1)]), [(39.5, 29.5), (79.5, 9.5)])
