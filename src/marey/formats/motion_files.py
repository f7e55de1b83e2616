"""`load_motion`: from a table or an array file of joint values to a clip."""

from collections.abc import Callable

from marey.files import StrPath, expanded
from marey.formats.errors import reading, warn, warning_at_the_end
from marey.formats.logs import archives, tables
from marey.formats.logs.archives import Archive
from marey.formats.logs.columns import to_clip
from marey.formats.logs.layouts import QUATERNION_ORDERS, Layouts
from marey.formats.logs.timing import stored_fps
from marey.maths.arrays import as_positive
from marey.motion.clip import DEFAULT_FPS, Clip
from marey.motion.joint import doubt_of_radians
from marey.motion.model import Model

SUFFIXES = (*tables.SUFFIXES, *archives.SUFFIXES)
"""The suffixes of the files that `load_motion` reads, in any letter case."""


def load_motion(
    path: StrPath,
    model: Model,
    *,
    fps: float | None = None,
    degrees: bool = False,
    quaternion_order: str | None = None,
    key: str | None = None,
    report: Callable[[str], object] | None = None,
) -> Clip:
    """Load joint values, and perhaps a moving base, as a clip for `model`. A bad file raises `LoadError`.

    Args:
        path: A CSV, TSV, TXT, NPY, NPZ or JSON file. Columns are matched to joints by name. Values without names
            must have one column for each of `model.joint_names`, after seven for the base if it moves.
        fps: The rate of the rows, for a file that holds no times and no rate. The default is 30.
        degrees: Angles whose label names no unit are in degrees. Sliding joints stay in metres.
        quaternion_order: "xyzw" or "wxyz", for a base whose labels do not say.
        key: The array of joint values in an NPZ or JSON file, if its name is not a usual one.
        report: Called with a sentence that gives the joint order, if the file names no joints.
    """
    if not isinstance(model, Model):
        raise TypeError(f"load_motion needs the Model that is to move, not {type(model).__name__}")
    if quaternion_order not in (None, *QUATERNION_ORDERS):
        raise ValueError(f"quaternion_order must be 'xyzw' or 'wxyz', not {quaternion_order!r}")
    fps = DEFAULT_FPS if fps is None else as_positive(fps, "fps")
    file = expanded(path)
    layouts = Layouts(model, quaternion_order)
    with warning_at_the_end(path), reading(path):
        if file.suffix.lower() in tables.SUFFIXES:
            columns = layouts.from_table(file)
        elif file.suffix.lower() in archives.SUFFIXES:
            archive = Archive(file)
            columns, fps = layouts.from_archive(archive, key), stored_fps(archive) or fps
        else:
            raise ValueError(
                f"joint values come from {', '.join(SUFFIXES)} files, not {file.suffix or 'one without a suffix'}; "
                "a file that holds its own skeleton, such as a BVH, is loaded as a model"
            )
        clip = to_clip(columns, layouts.vocabulary, fps=fps, degrees=degrees, name=file.stem)
        if not degrees and (doubt := doubt_of_radians(model.joints, {each.target: each.keys for each in clip.tracks})):
            warn(path, doubt)
    if report and layouts.assumed_order:
        report(f"{path} names no joints, so its columns are read as: {', '.join(layouts.assumed_order)}")
    return clip
