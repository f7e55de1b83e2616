"""A data set's folder: the names of its files, which of them marey wrote, and how a new set takes their place."""

import json
import os
import shutil
from collections.abc import Container
from contextlib import ExitStack
from pathlib import Path

_KINDS = {"rgb": ".png", "depth": ".png", "masks": ".png", "cameras": ".json"}
_LABELS = "labels.json"


def picture_files(number: int) -> list[str]:
    """A picture's colour, depth, mask and camera. The names of the masks' ids come with the first."""
    names = [f"{kind}/{number:06d}{suffix}" for kind, suffix in _KINDS.items()]
    return names if number else [*names, _LABELS]


def earlier_files(folder: Path, written: Container[str]) -> list[Path]:
    """Every file in `folder` that is named as a data set's are. One that marey did not write is refused.

    A receipt, which lists those `written`, may be lost. Then the labels and a picture's camera vouch for it.
    """
    stems = {file.stem for kind, suffix in _KINDS.items() for file in (folder / kind).glob(f"*{suffix}")}
    has_labels = _has_keys(folder / _LABELS, {"ids", "joint_names"})
    files = []
    for number in sorted({0, *(int(stem) for stem in stems if stem.isdecimal())}):
        names = picture_files(number)
        present = [name for name in names if os.path.lexists(folder / name)]
        if unknown := [name for name in present if name not in written]:
            is_ours = unknown == [_LABELS] or _has_keys(folder / names[3], {"depth_unit", "pose", "view"})
            if not (has_labels and is_ours):
                raise FileExistsError(
                    f"{folder / unknown[0]} is not part of a data set that marey wrote; move it or use another folder"
                )
        files += [folder / name for name in present]
    return files


def swap(drafts: dict[Path, Path], outdated: list[Path], aside: Path) -> None:
    """Move the `outdated` files out by way of the folder `aside`, then each draft in. An error undoes it all.

    Files that vouch for others go last and come first, so a folder that is left halfway is still known as marey's.
    """
    moves = [(file, aside / str(number)) for number, file in enumerate(sorted(outdated, key=_authority))]
    moves += [(drafts[file], file) for file in sorted(drafts, key=_authority, reverse=True)]
    with ExitStack() as undo:
        for folder in {target.parent for _, target in moves}:
            if not folder.is_dir():
                folder.mkdir()
                undo.callback(folder.rmdir)
        for source, target in moves:
            shutil.move(source, target)  # a folder may be a link to another disk
            undo.callback(shutil.move, target, source)
        undo.pop_all()
    shutil.rmtree(aside, ignore_errors=True)


def _authority(file: Path) -> tuple[bool, bool]:
    return file.suffix == ".json", file.name == _LABELS


def _has_keys(file: Path, keys: set[str]) -> bool:
    try:
        return file.is_file() and keys <= json.loads(file.read_bytes()).keys()
    except (OSError, ValueError, AttributeError):
        return False
