"""Where each well-known program puts its cameras, and how its keys become OpenCV's."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from marey.formats.calibrations.entries import Entries, as_numbers, fold
from marey.formats.calibrations.models import camera_model
from marey.maths.arrays import Floats

K = ("k", "cameramatrix", "mtx", "intrinsics", "intrinsic", "intrinsicmatrix", "camk")
WIDTH, HEIGHT = ("imagewidth", "width", "w"), ("imageheight", "height", "h")
MODEL = ("cameramodel", "distortionmodel", "model", "modeltype", "cameratype", "lensmodel")
# Kalibr's IMU and EuRoC's body are the "world" of their calibrations.
CAMERA_FROM_WORLD = ("camerafromworld", "extrinsics", "extrinsic", "extrinsicmatrix", "tcamimu")
WORLD_FROM_CAMERA = ("worldfromcamera", "timucam", "tbs")

_FOCAL = (*K, "fx", "f", "flx", "cameraanglex", "params", "p", "projectionmatrix")
_LISTS = ("frames", "parameters", "cameras")
_RECTIFICATION, _PROJECTION = ("r", "rectificationmatrix", "rectification"), ("p", "projectionmatrix", "projection")
_IMAGES = ("rgb", "alpha", "depth", "ids", "normals", "faces", "barycentrics", "linear")
_OF_A_PAIR = re.compile(r"(k|m|mtx|cameramatrix|d|dist|distcoeffs)(1|2|l|r|left|right)")


class Cameras(NamedTuple):
    """The entries of each camera in a file, by name."""

    named: dict[str, dict[str, Any]]
    default: str | None = None
    """The one that is meant if none is chosen."""


def cameras_in(document: Any) -> Cameras:
    if isinstance(document, list) and document and all(isinstance(item, dict) for item in document):
        document = {"cameras": document}
    if not isinstance(document, dict):
        raise ValueError("a calibration is a YAML, JSON, XML or NPZ file with keys such as K and size, or COLMAP's")
    for find in (_listed, _stereo_pair, _nested, _raw_and_rectified, _views_of_a_board):
        if cameras := find(Entries(document)):
            return cameras
    return Cameras({"0": document})


def _listed(entries: Entries) -> Cameras | None:
    """nerfstudio's frames, or Open3D's trajectory. What is beside the list holds for all of it."""
    for key in _LISTS:
        items = list(entries[key].values()) if isinstance(entries[key], dict) else entries[key]
        if isinstance(items, list) and all(isinstance(item, dict) for item in items):
            names = [item.get("file_path") or item.get("name") for item in items]
            names = list(entries[key]) if isinstance(entries[key], dict) else names
            if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
                names = list(map(str, range(len(items))))
            entries.take(key)
            return Cameras({name: entries.left() | item for name, item in zip(names, items, strict=True)})
    return None


def _stereo_pair(entries: Entries) -> Cameras | None:
    """`cv2.stereoCalibrate`: R and T take the first camera's frame to the second's."""
    pair: dict[str, dict[str, Any]] = {"left": {}, "right": {}}
    for key, value in entries.left().items():
        if match := _OF_A_PAIR.fullmatch(fold(key)):
            entries.take(match[0])
            pair["left" if match[2][0] in "1l" else "right"]["D" if match[1][0] == "d" else "K"] = value
    if entries.has(*_FOCAL) or not all("K" in camera for camera in pair.values()):
        return None
    pair["right"] |= entries.take("r", "t")
    entries.take("e", "f", "q", "r1", "r2", "p1", "p2")  # These follow from the rest.
    return Cameras({name: entries.left() | camera for name, camera in pair.items()})


def _nested(entries: Entries) -> Cameras | None:
    """Cameras under their names, as Kalibr has them. Its T_cn_cnm1 leads from the camera before."""
    if entries.has(*_FOCAL):
        return None
    found = {key: Entries(value) for key, value in entries.left().items() if isinstance(value, dict)}
    found = {name: camera for name, camera in found.items() if camera.has(*_FOCAL)}
    entries.take(*map(fold, found))
    camera_from_first = np.eye(4)
    for camera in found.values():
        if (step := camera.numbers("tcncnm1", count=16)) is not None:
            camera_from_first = step.reshape(4, 4) @ camera_from_first
            if not camera.has(*CAMERA_FROM_WORLD, *WORLD_FROM_CAMERA):
                camera["camera_from_world"] = camera_from_first
    return Cameras({name: entries.left() | camera.left() for name, camera in found.items()}) if found else None


def _raw_and_rectified(entries: Entries) -> Cameras | None:
    """sensor_msgs/CameraInfo describes two pictures: the raw one by K and D, and the rectified one by P."""
    if not _is_camera_info(entries) or not entries.has(*_PROJECTION):
        return None
    if isinstance(entries["roi"], dict) and Entries(entries["roi"]).flag("dorectify"):
        return None  # The rectified picture then has a region of its own, which the message does not give.
    if entries.has(*CAMERA_FROM_WORLD, *WORLD_FROM_CAMERA):
        return None  # A pose that someone has added is the raw camera's.
    raw = entries.left()
    projection, matrix = entries.numbers(*_PROJECTION, count=12), entries.numbers(*K)
    if projection is None or not projection[0]:
        return None
    rectified, offset = np.hsplit(projection.reshape(3, 4), [3])
    entries.take("d", "distortioncoefficients", "distortion", "distortionmodel")
    entries["K"], entries["P"] = rectified, projection
    if offset.any():  # The second of a stereo pair, in the first one's rectified frame.
        entries["camera_from_world"] = np.hstack([np.eye(3), np.linalg.solve(rectified, offset)])
    return Cameras(
        {"raw": raw, "rectified": entries.left()}, "raw" if matrix is not None and matrix.any() else "rectified"
    )


def _views_of_a_board(entries: Entries) -> Cameras | None:
    """`cv2.calibrateCamera` gives a pose for each view of its board. Only if there is one is it the camera's."""
    turns, shifts = entries["rvecs"], entries["tvecs"]
    if not all(isinstance(each, list | np.ndarray) and np.size(each[:1]) == 3 for each in (turns, shifts)):
        return None
    entries.take("rvecs", "tvecs")
    lens = entries.left()
    poses = enumerate(zip(turns, shifts, strict=False))
    views = {str(view): lens | {"rvec": turn, "tvec": shift} for view, (turn, shift) in poses}
    return Cameras(views | {"lens": lens}, "lens") if len(views) > 1 else Cameras(views)


def _is_camera_info(entries: Entries) -> bool:
    if entries.has("t", "tvec"):
        return False
    return entries.has(*_RECTIFICATION[1:], "distortionmodel", "binningx") or ("r" in entries and "p" in entries)


def _camera_info(entries: Entries) -> None:
    entries.take(*_RECTIFICATION, *_PROJECTION)  # They do not shape the raw picture.
    if entries.has(*K) and not any(as_numbers(entries[key], key).any() for key in K if key in entries):
        raise ValueError("its K is all zeros, which means that the camera has not been calibrated")


def _is_open3d(entries: Entries) -> bool:
    """Its K runs column by column, which the zeros show."""
    values = entries["intrinsicmatrix"]
    if not isinstance(values, list) or len(values) != 9:
        return False
    matrix = as_numbers(values, "intrinsic_matrix")
    return not matrix[[2, 5]].any() and bool(matrix[6:8].any() or "classname" in entries)


def _open3d(entries: Entries) -> None:
    for key, side in (("intrinsicmatrix", 3), ("extrinsic", 4)):
        if (values := entries.numbers(key, count=side * side)) is not None:
            entries[key] = values.reshape(side, side).T


def _colmap(entries: Entries) -> None:
    name = next(str(entries[key]) for key in MODEL if key in entries)
    if not (keys := camera_model(name).parameters.split()):
        raise ValueError(f"cannot tell what the params of {name} are: give K and distortion")
    values = as_numbers(entries.take("params").popitem()[1], "params")
    if len(values) != len(keys):
        raise ValueError(f"{name} has the {len(keys)} parameters {', '.join(keys)}, not {len(values)}")
    for key, value in zip(keys, values, strict=True):
        entries[key] = value
    _from_the_corner(entries)


def _nerfstudio(entries: Entries) -> None:
    """Also Instant NGP's and NeRF's transforms.json, which may give only a field of view."""
    for axis, sides in (("x", WIDTH), ("y", HEIGHT)):
        side = next((as_numbers(entries[key], key).item() for key in sides if key in entries), None)
        focal, angle = entries.number(f"fl{axis}"), entries.number(f"cameraangle{axis}")
        if side is not None:
            focal = focal or (angle and side / 2 / math.tan(angle / 2))
            entries[f"c{axis}"] = side / 2 if f"c{axis}" not in entries else entries[f"c{axis}"]
        entries[f"f{axis}"] = focal or entries["fx"]
    _from_the_corner(entries)
    if (listed := entries.numbers("distortionparams", count=6)) is not None:
        for key, value in zip(("k1", "k2", "k3", "k4", "p1", "p2"), listed, strict=True):
            entries[key] = value
    is_fisheye = "fisheye" in str(entries["cameramodel"]).lower() or entries["isfisheye"] is True
    if not is_fisheye and entries.number("k4"):
        raise ValueError("its k4 multiplies r^8, and OpenCV's pinhole has no such term")
    if (pose := matrix_of(entries, "transformmatrix")) is not None:
        entries["world_from_camera"] = pose * (1, -1, -1, 1)  # from OpenGL's axes
    # These are for training. `applied_transform` is already in the poses, and `rotation` is a step between frames.
    entries.take("appliedtransform", "appliedscale", "aabbscale", "aabb", "scale", "offset", "sharpness", "rotation")
    entries.take("orientationoverride", "nextralearnabledims")


def _from_the_corner(entries: Entries) -> None:
    """These programs measure from the picture's corner, half a pixel before OpenCV's origin."""
    for key in ("cx", "cy"):
        if (centre := entries.number(key)) is not None:
            entries[key] = centre - 0.5


def _saved_by_marey(entries: Entries) -> None:
    """A frame or a data set's picture. All but the camera's own keys are images and labels."""
    if images := [entries[key] for key in _IMAGES if np.ndim(entries[key]) > 1]:
        entries.take(*WIDTH, *HEIGHT)
        entries["size"] = np.shape(images[0])[1::-1]
    own = (*K, *WIDTH, *HEIGHT, "size", "distortion", "distortioncoefficients", "fisheye", "orthographic")
    entries.take(*{fold(key) for key in entries.left()} - {*own, "camerafromworld", "near", "far"})


def _is_marey(entries: Entries) -> bool:
    return "camerafromworld" in entries and "orthographic" in entries and entries.has("depthunit", *_IMAGES)


class Layout(NamedTuple):
    producer: str
    matches: Callable[[Entries], bool]
    translate: Callable[[Entries], None]
    """Rewrites the entries in OpenCV's terms."""


LAYOUTS = (
    Layout("marey", _is_marey, _saved_by_marey),
    Layout("Open3D", _is_open3d, _open3d),
    Layout("COLMAP", lambda entries: "params" in entries and entries.has(*MODEL), _colmap),
    Layout("nerfstudio", lambda entries: entries.has("flx", "cameraanglex"), _nerfstudio),
    Layout("ROS", _is_camera_info, _camera_info),
)


def matrix_of(entries: Entries, *keys: str) -> Floats | None:
    """A pose, (4, 4)."""
    if (values := entries.numbers(*keys)) is None:
        return None
    if values.size not in (12, 16):
        raise ValueError(f"its pose must be 3 or 4 rows of 4 numbers, not {values.size} numbers")
    return np.vstack([values.reshape(-1, 4), (0, 0, 0, 1)])[:4]
