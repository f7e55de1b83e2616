"""A calibrated camera from a file: a ROS `camera_info`, an OpenCV `FileStorage`, or the same keys in JSON or NPZ."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from marey.files import expanded
from marey.formats.errors import LoadWarning, reading
from marey.formats.recordings.archives import Archive
from marey.formats.text import read_text
from marey.maths.arrays import Floats, Size, as_size
from marey.scene.cameras.camera import Camera

_K = ("k", "cameramatrix", "mtx", "intrinsics", "intrinsicmatrix")
_DISTORTION = (
    *(
        stem + ending
        for stem in ("distortion", "dist")
        for ending in ("", "coefficients", "coeffs", "coeff", "coefs", "coef", "parameters", "params", "matrix")
    ),
    "d",
)
_LIKE_DISTORTION = re.compile(r"(?<!un)dist(?!ance)|coef|radial|tangential|^(kc|[kpd]\d|xi)$")
_LIKE_POSE = re.compile(
    r"[rtq]vec|extrinsic|pose|position|location|rotat|^rot|transl|transf|^trans$|quat|orientation|world|[cw]2[cw]|^(r|rt|t|tcw|twc)$"
)
_MODELS = {"plumb_bob": False, "rational_polynomial": False, "radtan": False, "equidistant": True, "fisheye": True}
"""For each distortion model, whether it is OpenCV's fisheye."""


def load_camera(path: str, size: Size | None) -> tuple[Camera, bool]:
    """Give the camera, and whether the file says where it is. `size` is for a file that does not give its own."""
    with reading(path):
        entries = _Entries(expanded(path))
        if (matrix := entries.numbers(*_K)) is None or matrix.size != 9:
            raise ValueError("it needs K (or camera_matrix): 3 rows of 3 numbers")
        size = _size(entries) or size
        if size is None:
            raise ValueError("it has no size (or image_width and image_height); give the calibrated size to --size")
        model = entries.word("distortionmodel") or "plumb_bob"
        if model not in _MODELS:
            raise ValueError(f"its distortion_model is {model!r}, not one of {', '.join(_MODELS)}")
        extrinsics, distortion = _extrinsics(entries), entries.numbers(*_DISTORTION)
        if distortion is None and (unknown := entries.unused(_LIKE_DISTORTION)):
            raise ValueError(
                f"cannot tell what {', '.join(unknown)} holds: give the coefficients as distortion, in OpenCV's order"
            )
        camera = Camera.from_opencv(
            matrix.reshape(3, 3),
            size,
            camera_from_world=extrinsics,
            distortion=distortion,
            fisheye=_MODELS[model] or entries.word("fisheye", "fisheyemodel") in ("1", "true", "yes"),
        )
    if ignored := entries.unused(_LIKE_DISTORTION) + entries.unused(_LIKE_POSE):
        warnings.warn(
            f"{path}: ignored {', '.join(ignored)}. The distortion is read from distortion, and one pose from "
            "camera_from_world, world_from_camera, or rvec and tvec",
            LoadWarning,
            stacklevel=2,
        )
    return camera, extrinsics is not None


class _Entries:
    """A file's top-level entries, by their keys in lower case and without separators."""

    def __init__(self, path: Path) -> None:
        found: object
        if path.suffix.lower() == ".npz":
            archive = Archive(path)
            found = {key: archive.array(key) for key in archive.keys}
        else:
            # YAML includes JSON, apart from tabs. OpenCV's first line, "%YAML:1.0", is not YAML.
            text = re.sub(r"\A%YAML.*", "", read_text(path)).replace("\t", " ")
            found = next(yaml.load_all(text, yaml.BaseLoader), None)  # builds only strings, lists and dicts
        if not isinstance(found, dict):
            raise ValueError("a calibration is a YAML, JSON or NPZ file with keys such as K and size")
        self._entries = {re.sub(r"[\W_]", "", key.lower()): (key, value) for key, value in found.items()}
        self._used: set[str] = set()

    def word(self, *keys: str) -> str | None:
        value = self._find(keys)[1]
        return None if value is None or isinstance(value, list | dict) else str(value).lower()

    def numbers(self, *keys: str) -> Floats | None:
        """The first of `keys` that is there, flattened."""
        key, value = self._find(keys)
        value = value.get("data") if isinstance(value, dict) else value
        if value is None or (isinstance(value, str) and value in ("", "null")):
            return None
        if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list):  # a list of one view
            value = value[0]
        rows = value if isinstance(value, list) else [np.ravel(value)]
        try:
            return np.array([float(item) for row in rows for item in ([row] if isinstance(row, str) else row)])
        except (TypeError, ValueError):
            raise ValueError(f"{key} must be numbers, or rows of numbers") from None

    def count(self, key: str) -> int:
        """How many numbers, rows or matrices an entry holds at its top level."""
        value = self._entries.get(key, ("", None))[1]
        return len(value) if isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim) else 0

    def unused(self, pattern: re.Pattern[str]) -> list[str]:
        """The keys like `pattern` that have not been read, as the file spells them."""
        return [spelt for key, (spelt, _) in self._entries.items() if key not in self._used and pattern.search(key)]

    def _find(self, keys: tuple[str, ...]) -> tuple[str, Any]:
        key = next((key for key in keys if key in self._entries), "")
        self._used.add(key)
        return self._entries.get(key, ("", None))


def _size(entries: _Entries) -> Size | None:
    width, height = entries.numbers("imagewidth", "width"), entries.numbers("imageheight", "height")
    both = entries.numbers("size", "imagesize", "resolution") if width is None or height is None else [*width, *height]
    return None if both is None else as_size(both)


def _extrinsics(entries: _Entries) -> Any:
    if (matrix := _pose(entries, "camerafromworld", "extrinsics", "extrinsicmatrix")) is not None:
        return matrix
    if (matrix := _pose(entries, "worldfromcamera")) is not None:
        return np.linalg.inv(np.vstack([matrix, (0, 0, 0, 1)])[:4])
    # calibrateCamera gives a pose for each view of its board. Only if there is one is it the camera's.
    turns, shifts = ((key[:-1], key) if entries.count(key) == 1 else (key[:-1],) for key in ("rvecs", "tvecs"))
    shift = entries.numbers(*shifts, "t")
    if shift is None and entries.numbers(*turns) is None:
        if entries.word("distortionmodel"):
            entries.numbers("r")  # in a camera_info, this is the rectification
        return None
    turn = entries.numbers(*turns, "r")
    if turn is None or shift is None:
        raise ValueError("its extrinsics need both rvec (or R) and tvec (or t)")
    return turn.reshape(3, 3) if turn.size == 9 else turn, shift


def _pose(entries: _Entries, *keys: str) -> Floats | None:
    if (matrix := entries.numbers(*keys)) is None:
        return None
    if matrix.size not in (12, 16):
        raise ValueError(f"its pose must be 3 or 4 rows of 4 numbers, not {matrix.size} numbers")
    return matrix.reshape(-1, 4)
