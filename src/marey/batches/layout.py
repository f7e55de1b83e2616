"""The names of a data set's files, and how to know a data set that has lost its manifest."""

import json
import os
from pathlib import Path

_KINDS = {"rgb": ".png", "depth": ".png", "masks": ".png", "cameras": ".json"}
_LABELS = "labels.json"
FOLDERS = tuple(_KINDS)


def picture_files(number: int) -> list[str]:
    """A picture's colour, depth, mask and camera. The labels that all pictures share come with the first."""
    names = [f"{kind}/{number:06d}{suffix}" for kind, suffix in _KINDS.items()]
    return names if number else [*names, _LABELS]


def is_dataset_name(name: str) -> bool:
    stem = Path(name).stem
    return name in picture_files(int(stem) if stem.isdecimal() else 0)


def dataset_files(folder: Path) -> list[Path]:
    """Everything in `folder` that is named as a data set's files are."""
    stems = {file.stem for kind in _KINDS if (folder / kind).is_dir() for file in (folder / kind).iterdir()}
    numbers = sorted({0, *(int(stem) for stem in stems if stem.isdecimal())})
    return [folder / name for number in numbers for name in picture_files(number) if os.path.lexists(folder / name)]


def unrecognised(folder: Path, files: list[Path]) -> list[Path]:
    """Those of `files` for which the labels and their picture's camera do not vouch."""
    if not _has_keys(folder / _LABELS, {"ids", "joint_names"}):
        return files
    cameras = {stem: folder / "cameras" / f"{stem}.json" for stem in {file.stem for file in files}}
    known = {stem for stem, camera in cameras.items() if _has_keys(camera, {"depth_unit", "pose", "view"})}
    return [file for file in files if file.name != _LABELS and not (file.stem in known and file.is_file())]


def authority(file: Path) -> tuple[bool, bool]:
    """Sorts the pictures first, then the cameras, then the labels."""
    return file.suffix == ".json", file.name == _LABELS


def _has_keys(file: Path, keys: set[str]) -> bool:
    try:
        return file.is_file() and keys <= json.loads(file.read_bytes()).keys()
    except (OSError, ValueError, AttributeError):
        return False
