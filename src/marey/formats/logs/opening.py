"""The table of the kinds of log. A new kind is a `Log` and one row here."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from marey import extras, inputs
from marey.formats.logs import archives, tables
from marey.formats.logs.log import Log
from marey.formats.resources import check_file


class Kind(NamedTuple):
    reader: str
    """A module of this package, which is imported on first use, and what in it opens a path."""
    suffixes: tuple[str, ...] = ()
    needs: str | None = None
    """A package of the extra `logs`."""
    mark: str | None = None
    """The file that makes a folder one of this kind."""


_LEROBOT = Kind("lerobot.LeRobot", needs="pyarrow", mark="meta/info.json")
_PARQUET = Kind("parquet.Parquet", (".parquet",), "pyarrow")
_BAG = Kind("bags.Bag", (".bag", ".db3", ".mcap"), "rosbags", "metadata.yaml")
KINDS = (
    Kind("table_logs.open_table", tables.SUFFIXES),
    Kind("array_logs.ArchiveLog", (*archives.SUFFIXES, *archives.PICKLES)),
    Kind("hdf5.Hdf5", (".hdf5", ".h5"), "h5py"),
    _PARQUET,
    _LEROBOT,
    _BAG,
)
SUFFIXES = tuple(suffix for kind in KINDS for suffix in kind.suffixes)
"""The suffixes of the files that are logs, in any letter case."""
NEEDS_A_MODEL = "joint angles need a model to move: give this file to --motion or load_motion"


def kind_of(path: Path) -> Kind | None:
    """None for what is not a log, such as a folder of many."""
    if inputs.is_folder(path):
        if inputs.is_file(path / str(_LEROBOT.mark)):
            return _LEROBOT
        is_bag = inputs.is_file(path / str(_BAG.mark)) and any(inputs.glob(path, f"*{end}*") for end in _BAG.suffixes)
        return _BAG if is_bag else None
    kind = (
        _BAG if path.name == _BAG.mark else next((each for each in KINDS if path.suffix.lower() in each.suffixes), None)
    )
    above = path.absolute().parents
    if kind is _PARQUET and len(above) > 2 and above[1].name == "data" and kind_of(above[2]) is _LEROBOT:
        return _LEROBOT
    return kind


def refuse_as_model(path: Path) -> None:
    """Tables and arrays may hold shapes, but the other kinds of log never do."""
    if (kind := kind_of(path)) and kind.needs:
        raise ValueError(f"it is a log, and {NEEDS_A_MODEL}")


def require_reader(path: Path) -> None:
    """Raise `ImportError` if reading `path` needs a package that is not installed."""
    if (kind := kind_of(path)) and kind.needs:
        extras.require("logs", kind.needs, purpose=f"reading {path.name}", otherwise="export it as CSV or NPZ")


@contextmanager
def open_log(path: Path) -> Iterator[Log]:
    kind = kind_of(path)
    if kind is None and inputs.is_folder(path):
        raise ValueError(
            f"it is a folder, but neither a LeRobot data set, which has {_LEROBOT.mark}, nor a ROS 2 bag, which has "
            f"{_BAG.mark}; give one of its files, or give it to `marey batch`"
        )
    if kind is None:
        raise ValueError(
            f"joint values come from {', '.join(SUFFIXES)} files, not {path.suffix or 'one without a suffix'}; "
            "a file that holds its own skeleton, such as a BVH, is loaded as a model"
        )
    if kind.needs and not inputs.is_folder(path):
        check_file(path)
    module, name = kind.reader.split(".")
    reader: Callable[[Path], Log] = getattr(import_module(f"marey.formats.logs.{module}"), name)
    with closing(reader(path)) as log:
        yield log
