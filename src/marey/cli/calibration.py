"""A calibrated camera from a file: a ROS `camera_info`, an OpenCV `FileStorage`, or the same keys in JSON or NPZ."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from marey.files import expanded
from marey.formats.errors import reading
from marey.formats.recordings.archives import Archive
from marey.formats.text import read_text
from marey.maths.arrays import Floats, Size, as_size
from marey.scene.camera import Camera

_K = ("k", "cameramatrix", "mtx", "intrinsics", "intrinsicmatrix")
_DISTORTION = ("distortion", "distortioncoefficients", "distcoeffs", "dist", "d")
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
        extrinsics = _extrinsics(entries)
        camera = Camera.from_opencv(
            matrix.reshape(3, 3),
            size,
            camera_from_world=extrinsics,
            distortion=entries.numbers(*_DISTORTION),
            fisheye=_MODELS[model] or entries.word("fisheye", "fisheyemodel") in ("1", "true", "yes"),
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

    def word(self, *keys: str) -> str | None:
        value = self._find(keys)[1]
        return None if value is None or isinstance(value, list | dict) else str(value).lower()

    def numbers(self, *keys: str) -> Floats | None:
        """The first of `keys` that is there, flattened."""
        key, value = self._find(keys)
        value = value.get("data") if isinstance(value, dict) else value
        if value is None or (isinstance(value, str) and value in ("", "null")):
            return None
        rows = value if isinstance(value, list) else [np.ravel(value)]
        try:
            return np.array([float(item) for row in rows for item in ([row] if isinstance(row, str) else row)])
        except (TypeError, ValueError):
            raise ValueError(f"{key} must be numbers, or rows of numbers") from None

    def _find(self, keys: tuple[str, ...]) -> tuple[str, Any]:
        return next((self._entries[key] for key in keys if key in self._entries), ("", None))


def _size(entries: _Entries) -> Size | None:
    width, height = entries.numbers("imagewidth", "width"), entries.numbers("imageheight", "height")
    both = entries.numbers("size", "imagesize", "resolution") if width is None or height is None else [*width, *height]
    return None if both is None else as_size(both)


def _extrinsics(entries: _Entries) -> Any:
    if (matrix := entries.numbers("camerafromworld", "extrinsics", "extrinsicmatrix")) is not None:
        if matrix.size not in (12, 16):
            raise ValueError(f"camera_from_world must be 3 or 4 rows of 4 numbers, not {matrix.size} numbers")
        return matrix.reshape(-1, 4)
    # In a camera_info, an R with no translation beside it is the rectification.
    turn, shift = entries.numbers("rvec", "r"), entries.numbers("tvec", "t")
    if shift is None and entries.numbers("rvec") is None:
        return None
    if turn is None or shift is None:
        raise ValueError("its extrinsics need both rvec (or R) and tvec (or t)")
    return turn.reshape(3, 3) if turn.size == 9 else turn, shift
