"""A camera from a file, and the entries under which marey saves one so that it reads back the same."""

import math
import re
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from marey.files import StrPath, expanded
from marey.formats.calibrations.entries import Entries, fold, read_document
from marey.formats.calibrations.layouts import (
    CAMERA_FROM_WORLD,
    HEIGHT,
    LAYOUTS,
    MODEL,
    WIDTH,
    WORLD_FROM_CAMERA,
    Cameras,
    K,
    cameras_in,
    matrix_of,
)
from marey.formats.calibrations.models import FISHEYE, OPENCV, camera_model
from marey.formats.errors import reading
from marey.maths.arrays import Floats, Size, as_size
from marey.scene.cameras.camera import Camera
from marey.scene.cameras.intrinsics import Intrinsics
from marey.scene.cameras.lens import Lens

_SIZE = ("size", "imagesize", "resolution", "cameraresolution")
_DISTORTION = (
    *(
        stem + ending
        for stem in ("distortion", "dist")
        for ending in ("", "coefficients", "coeffs", "coeff", "coefs", "coef", "parameters", "params", "matrix")
    ),
    *("d", "coeffs"),
)
_ABOUT_THE_FIT = re.compile(
    r"error|err$|(?<!fo)rms|^ret(val)?$|^std|std$|stddev|deviation|covariance|residual|score|quality|flags|^fix"
    r"|^aspectratio$|^extrinsicparameters$|^(new|optimal).*(matrix|mtx)$"
)
_GEOMETRY = re.compile(r"pose|posit|orient|rotat|transl|transf|extrins|[rt]vec|from|world|dist(?!ance)|coef|principal")
_NOTE = re.compile(
    r"board|pattern|square|marker|grid|corners|points|(count|used|frames|images|views|samples)$"  # the target
    r"|(name|names|path|file|id|index|topic|number)$|serial|date|time|stamp|created|version|^header$|^meta|^info$"
    r"|comment|note|description|author|overlaps"
    r"|fps|rate$|hz$|exposure|gain|temperature|focus|aperture|sensor(width|height|size)|focal.*mm$|^depth(unit|scale)"
)
_CONVENTION = re.compile(
    r"model|(?<!sensor)type|proj|lens|conven|ax[ei]s|coord|hand|unit|order|origin|flip|mirror|^up$"
)


class Calibration(NamedTuple):
    camera: Camera
    has_pose: bool
    """Whether the file says where the camera is."""


def load_camera(path: StrPath, *, camera: str | int | None = None, size: Size | None = None) -> Camera:
    """The calibrated camera in a file from OpenCV, ROS, Kalibr, EuRoC, COLMAP, nerfstudio, Open3D or marey.

    `camera` chooses one of several, by its name or id in the file, or else by its place from 0. `size` is for a file
    that does not give its own. A camera whose file has no pose is at the origin, with OpenCV's axes. Raises
    `LoadError` for a model or a key that might change the picture and that marey cannot interpret.
    """
    return read_calibration(path, camera=camera, size=size).camera


def read_calibration(path: StrPath, *, camera: str | int | None = None, size: Size | None = None) -> Calibration:
    """`load_camera`, for callers that place a camera themselves if its file does not."""
    with reading(path):
        cameras = cameras_in(read_document(expanded(path)))
        return _one_of(cameras, _choose(cameras, camera), size)


def read_rig(path: StrPath, *, size: Size | None = None) -> list[Camera]:
    """Every camera in a file, which must place them. The first of several may be the origin for the rest."""
    with reading(path):
        cameras = cameras_in(read_document(expanded(path)))
        rig = [_one_of(cameras, name, size) for name in ([cameras.default] if cameras.default else cameras.named)]
        if not all(each.has_pose for each in rig[1:] or rig):
            raise ValueError("it does not say where its camera is: add camera_from_world, or use --calibration")
    return [each.camera for each in rig]


def camera_arrays(intrinsics: Intrinsics, camera_from_world: Floats, near: float, far: float) -> dict[str, np.ndarray]:
    """A camera as the arrays of an NPZ file."""
    entries = {"K": intrinsics.matrix, "size": intrinsics.size, "camera_from_world": camera_from_world}
    if lens := intrinsics.lens:
        entries |= {"distortion": lens.coefficients, "fisheye": lens.fisheye}
    entries |= {"orthographic": intrinsics.orthographic} | _depth_range(near, far)
    return {key: np.array(value) for key, value in entries.items()}


def camera_entries(
    intrinsics: Intrinsics, camera_from_world: Floats, near: float | None, far: float | None
) -> dict[str, Any]:
    """A camera as the JSON of OpenCV's `FileStorage`, which has 0 and 1 for false and true."""
    lens = intrinsics.lens
    return {
        "image_width": intrinsics.size[0],
        "image_height": intrinsics.size[1],
        "camera_matrix": opencv_matrix(intrinsics.matrix),
        "distortion_coefficients": opencv_matrix([lens.coefficients if lens else [0.0] * 5]),
        "fisheye": int(bool(lens and lens.fisheye)),
        "orthographic": int(intrinsics.orthographic),
        "camera_from_world": opencv_matrix(camera_from_world),
    } | _depth_range(near, far)


def _depth_range(near: float | None, far: float | None) -> dict[str, float]:
    return {key: value for key, value in (("near", near), ("far", far)) if value and math.isfinite(value)}


def opencv_matrix(values: ArrayLike) -> dict[str, Any]:
    rows, columns = np.shape(values)
    return {"type_id": "opencv-matrix", "rows": rows, "cols": columns, "dt": "d", "data": np.ravel(values).tolist()}


def _choose(cameras: Cameras, choice: str | int | None) -> str:
    names = list(cameras.named)
    if choice is None and (len(names) == 1 or cameras.default):
        return cameras.default or names[0]
    if str(choice) in names:
        return str(choice)
    # Where the names are numbers, as COLMAP's ids are, a number is never a place.
    if str(choice).isdecimal() and int(str(choice)) < len(names) and not any(map(str.isdecimal, names)):
        return names[int(str(choice))]
    listed = ", ".join(names[:8]) + ", ..." * (len(names) > 8)
    if choice is None:
        raise ValueError(f"it has {len(names)} cameras ({listed}): choose one with camera= (--calibration-camera)")
    raise ValueError(f"it has no camera {choice!r}, only {listed}")


def _one_of(cameras: Cameras, name: str, size: Size | None) -> Calibration:
    is_the_only = len(cameras.named) == 1 or name == cameras.default
    with nullcontext() if is_the_only else reading(f"camera {name!r}"):
        return _calibration(Entries(cameras.named[name]), size)


def _calibration(entries: Entries, size: Size | None) -> Calibration:
    if size is not None and not entries.has(*_SIZE, *WIDTH, *HEIGHT):
        entries["width"], entries["height"] = as_size(size)
    if layout := next((layout for layout in LAYOUTS if layout.matches(entries)), None):
        layout.translate(entries)
    intrinsics = Intrinsics.from_opencv(_camera_matrix(entries), _size(entries), _lens(entries))
    intrinsics = _read_out(intrinsics, entries)._replace(orthographic=bool(entries.flag("orthographic")))
    camera = Camera.from_intrinsics(intrinsics, near=entries.number("near"), far=entries.number("far"))
    poses = _poses(entries)
    for index, pose in enumerate(poses):
        before, camera.camera_from_world = camera.camera_from_world, pose
        if index and not np.allclose(before, camera.camera_from_world, atol=1e-4):
            raise ValueError("it gives its pose in two ways, which differ: keep one of them")
    if unknown := [key for key, value in entries.left().items() if _might_matter(fold(key), value)]:
        raise ValueError(
            f"cannot interpret {', '.join(unknown[:8])}. Give a lens as K and distortion, and a pose as "
            "camera_from_world, world_from_camera, or rvec and tvec, in OpenCV's axes; remove what does not matter"
        )
    return Calibration(camera, bool(poses))


def _camera_matrix(entries: Entries) -> Floats:
    """From the matrix, from Kalibr's list of four, or from its numbers by name."""
    matrix = entries.numbers(*K)
    focal, skew = entries.number("f"), entries.number("skew") or 0.0
    named = [entries.number(*keys) for keys in (["fx"], ["fy"], ["cx", "ppx"], ["cy", "ppy"])]
    named[:2] = named[0] or focal, named[1] or focal
    if matrix is not None and matrix.size == 9:
        stated = zip([*named, skew or None], matrix[[0, 4, 2, 5, 1]], strict=True)
        if any(value is not None and abs(value - same) > 0.01 for value, same in stated):
            raise ValueError("its K disagrees with its fx, fy, cx, cy or skew: keep one of them")
        return matrix
    values = named if matrix is None else matrix.tolist()
    if len(values) != 4 or None in values:
        _is_fisheye(
            entries, entries.words(*MODEL)
        )  # Another model, which has other numbers, is the better thing to report.
        raise ValueError("it needs K (or camera_matrix): 3 rows of 3 numbers; or fx, fy, cx and cy")
    fx, fy, cx, cy = values
    return np.array([[fx, skew, cx], [0, fy, cy], [0, 0, 1]])


def _size(entries: Entries) -> Size:
    sides, both = [entries.number(*WIDTH), entries.number(*HEIGHT)], entries.numbers(*_SIZE, count=2)
    if None not in sides and both is not None and sides != both.tolist():
        raise ValueError("it gives its size in two ways, which differ: keep one of them")
    if None in sides and both is None:
        raise ValueError("it has no size (or image_width and image_height); give the calibrated size as size= (--size)")
    return as_size(np.array(sides) if both is None else both)


def _is_fisheye(entries: Entries, models: dict[str, str]) -> bool:
    says = {"fisheye": entries.flag("fisheye", "fisheyemodel", "isfisheye")}
    for key, name in models.items():
        with reading(key):
            says[key] = camera_model(name).fisheye
    if {True, False} <= set(says.values()):
        raise ValueError(f"{' and '.join(key for key in says if says[key] is not None)} disagree about its lens")
    return any(says.values())


def _lens(entries: Entries) -> Lens | None:
    models = entries.words(*MODEL)
    fisheye = _is_fisheye(entries, models)
    keys = FISHEYE if fisheye else OPENCV
    values = entries.numbers(*_DISTORTION)
    named = {key: value for key in OPENCV if (value := entries.number(key))}
    if stray := [key for key in named if key not in keys]:
        raise ValueError(f"a fisheye has k1 to k4, and no {stray[0]}")
    if values is None:
        values = np.array([named.get(key, 0.0) for key in keys])
    elif any(not np.isclose(named.get(key, value), value) for key, value in zip(keys, [*values, *[0] * 14])):  # noqa: B905
        raise ValueError(f"its list of coefficients disagrees with {', '.join(named)}: keep one of them")
    if values.any() and (own := [name for name in models.values() if camera_model(name).has_own_formula]):
        raise ValueError(f"marey can draw the model {own[0]!r} only where its coefficients are all 0")
    if len(values) in (1, 2) or (fisheye and len(values) > 4 and not values[4:].any()):
        values = np.append(values, [0, 0, 0])[:4]  # Radial models stop short, and RealSense pads a fisheye's four.
    return Lens.from_opencv(values, fisheye=fisheye)


def _read_out(sensor: Intrinsics, entries: Entries) -> Intrinsics:
    """The picture that a driver reads from the calibrated sensor: sensor_msgs/CameraInfo's `roi`, then its binning."""
    if any(re.match("new|optimal", key, re.IGNORECASE) for key in entries.left()):
        entries.take("roi")  # `cv2.getOptimalNewCameraMatrix`'s, of the undistorted picture
    region = Entries(entries.take("roi").popitem()[1] if isinstance(entries["roi"], dict) else {})
    x, y, width, height = (region.number(key) or 0 for key in ("xoffset", "yoffset", "width", "height"))
    region.take("dorectify")
    if region.left():
        raise ValueError(f"roi has x_offset, y_offset, width and height, not {', '.join(region.left())}")
    width, height = (width, height) if any((x, y, width, height)) else sensor.size
    if min(x, y) < 0 or min(width, height) < 1 or x + width > sensor.size[0] or y + height > sensor.size[1]:
        raise ValueError(f"its roi of {width:g}x{height:g} at ({x:g}, {y:g}) is not a part of its picture")
    across, down = entries.number("binningx") or 1, entries.number("binningy") or 1
    # A bin's centre is the mean of its pixels' centres, so it is the region's corner that stays where it is.
    cx, cy = (sensor.cx - x - (across - 1) / 2) / across, (sensor.cy - y - (down - 1) / 2) / down
    size = as_size((width // across, height // down))
    return sensor._replace(
        size=size, fx=sensor.fx / across, fy=sensor.fy / down, cx=cx, cy=cy, skew=sensor.skew / across
    )


def _poses(entries: Entries) -> list[Any]:
    """Its camera_from_world, once for each way in which the file gives it."""
    direct, inverse = matrix_of(entries, *CAMERA_FROM_WORLD), matrix_of(entries, *WORLD_FROM_CAMERA)
    poses: list[Any] = [] if direct is None else [direct]
    if inverse is not None:
        poses.append(np.linalg.inv(inverse))
    turns = [entries.numbers(*keys) for keys in (["rvec", "rvecs"], ["r"])]
    turns = [turn.reshape(3, 3) if turn.size == 9 else turn for turn in turns if turn is not None]
    shift = entries.numbers("tvec", "tvecs", "t")
    if bool(turns) != (shift is not None):
        raise ValueError("its extrinsics need both rvec (or R) and tvec (or t)")
    return poses + [(turn, shift) for turn in turns]


def _might_matter(key: str, value: Any) -> bool:
    """Numbers might, unless their key marks a note. Words do not, unless theirs marks a convention."""
    if _ABOUT_THE_FIT.search(key):
        return False
    if _GEOMETRY.search(key):
        return True
    if _NOTE.search(key):
        return False
    text = str(value) if isinstance(value, str) or getattr(value, "dtype", np.dtype(int)).kind in "SU" else "0"
    is_words = not re.search(r"\A[-+\d\s.,e]*\Z|\A(true|false|yes|no)\Z", text, re.IGNORECASE)
    return not is_words or bool(_CONVENTION.search(key))
