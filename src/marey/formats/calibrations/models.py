"""The camera models that marey can draw, under the names that calibrators give them."""

from typing import NamedTuple

OPENCV = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", "s1", "s2", "s3", "s4", "taux", "tauy")
FISHEYE = ("k1", "k2", "k3", "k4")


class CameraModel(NamedTuple):
    fisheye: bool | None
    """None for a name that says only how the camera projects, and leaves the lens to another key."""
    parameters: str = ""
    """What COLMAP lists for it, in order."""
    has_own_formula: bool = False
    """Whether its coefficients mean something else than OpenCV's, so that it can be drawn only where all are 0."""


MODELS = {
    name: model
    for names, model in {
        "simplepinhole": CameraModel(None, "f cx cy"),
        "pinhole": CameraModel(None, "fx fy cx cy"),
        "simpleradial": CameraModel(False, "f cx cy k1"),
        "radial": CameraModel(False, "f cx cy k1 k2"),
        "opencv": CameraModel(False, "fx fy cx cy k1 k2 p1 p2"),
        "fullopencv": CameraModel(False, "fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6"),
        "simplefisheye": CameraModel(True, "f cx cy"),
        "fisheye": CameraModel(True, "fx fy cx cy"),
        "simpleradialfisheye": CameraModel(True, "f cx cy k1"),
        "radialfisheye": CameraModel(True, "f cx cy k1 k2"),
        "opencvfisheye": CameraModel(True, "fx fy cx cy k1 k2 k3 k4"),
        "perspective none": CameraModel(None),
        "plumbbob rationalpolynomial radtan radialtangential brownconrady pinholeradtan": CameraModel(False),
        "inversebrownconrady modifiedbrownconrady": CameraModel(False, has_own_formula=True),
        "equidistant equi kannalabrandt kannalabrandt4 kb4 pinholeequi": CameraModel(True),
    }.items()
    for name in names.split()
}


def camera_model(name: str) -> CameraModel:
    if (model := MODELS.get("".join(filter(str.isalnum, name.lower().removeprefix("distortion."))))) is None:
        raise ValueError(
            f"marey cannot draw the model {name!r}. It has OpenCV's pinhole (plumb_bob, rational_polynomial, radtan, "
            "OPENCV) and OpenCV's fisheye (equidistant, OPENCV_FISHEYE)"
        )
    return model
