"""The names of a data set's files, and how to know a data set that has lost its manifest."""

import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

_KINDS = {"rgb": ".png", "depth": ".png", "masks": ".png", "cameras": ".json"}
_ANNOTATED = {"instances": ".png", "classes": ".png", "annotations": ".json"}
LABELS, COCO = "labels.json", "coco.json"
_BOP_SCENE, BOP_MODELS, BOP_CAMERA = "bop/train/000000", "bop/models", "bop/camera.json"
BOP_MODELS_INFO = f"{BOP_MODELS}/models_info.json"
BOP_SUMMARIES = [f"{_BOP_SCENE}/scene_{kind}.json" for kind in ("camera", "gt", "gt_info", "gt_coco")]
_BOP_IMAGES = [f"{_BOP_SCENE}/{kind}" for kind in ("rgb", "depth", "mask", "mask_visib")]
FOLDERS = (*_KINDS, *_ANNOTATED, "bop", "bop/train", _BOP_SCENE, BOP_MODELS, *_BOP_IMAGES)


def picture_files(number: int) -> list[str]:
    """A picture's colour, depth, mask and camera."""
    return [f"{kind}/{number:06d}{suffix}" for kind, suffix in _KINDS.items()]


def annotation_files(number: int) -> list[str]:
    """A picture's instance ids, class ids and objects."""
    return [f"{kind}/{number:06d}{suffix}" for kind, suffix in _ANNOTATED.items()]


def bop_images(number: int) -> list[str]:
    return [f"{folder}/{number:06d}.png" for folder in _BOP_IMAGES[:2]]


def bop_masks(number: int, index: int) -> list[str]:
    """The whole and the visible."""
    return [f"{folder}/{number:06d}_{index:06d}.png" for folder in _BOP_IMAGES[2:]]


def bop_model(id: int) -> str:
    return f"{BOP_MODELS}/obj_{id:06d}.ply"


@dataclass(frozen=True)
class Layout:
    """Which files a data set has."""

    annotations: bool = False
    coco: bool = False
    bop: bool = False

    def files(self, number: int) -> list[str]:
        """Those that a picture is sure to have. What all pictures share comes with the first."""
        names = picture_files(number) + annotation_files(number) * self.annotations + bop_images(number) * self.bop
        return names if number else [*names, LABELS, *[BOP_CAMERA, BOP_MODELS_INFO] * self.bop]

    def extras(self, number: int, has: Callable[[str], bool]) -> Iterator[str]:
        """Those of which a picture has any number, as far as `has` knows of them."""
        if self.bop:
            for masks in takewhile(lambda masks: has(masks[0]), (bop_masks(number, index) for index in count())):
                yield from masks
            yield from () if number else takewhile(has, map(bop_model, count(1)))

    @property
    def summaries(self) -> list[str]:
        """Those that are gathered from all pictures."""
        return [COCO] * self.coco + BOP_SUMMARIES * self.bop

    def has(self, name: str) -> bool:
        first, second, *_ = *map(int, re.findall("[0-9]+", Path(name).stem)), 0, 0
        extras = [*bop_masks(first, second), bop_model(first)] * self.bop
        return name in (*self.files(first), *extras, *self.summaries)

    def occupants(self, folder: Path) -> list[Path]:
        """Everything in `folder` that is named as the data set's files are."""
        places = (place for place in ("", *FOLDERS) if (folder / place).is_dir())
        names = (f"{place}/{name}".lstrip("/") for place in places for name in sorted(os.listdir(folder / place)))  # noqa: PTH208
        return [folder / name for name in names if self.has(name)]


EVERYTHING = Layout(annotations=True, coco=True, bop=True)


def unrecognised(folder: Path, files: list[Path]) -> list[Path]:
    """Those of `files` for which the labels, and the camera of any picture that they belong to, do not vouch."""
    if not {"ids", "joint_names"} <= (labels := _read(folder / LABELS)).keys():
        return files
    formats = str(labels.get("formats"))
    made = Layout("classes" in labels, "coco" in formats, "bop" in formats)
    pictures = {file: file.stem.partition("_")[0] for file in files}
    cameras = {stem: folder / "cameras" / f"{stem}.json" for stem in set(pictures.values()) if stem.isdecimal()}
    unknown = {stem for stem, camera in cameras.items() if not {"depth_unit", "pose", "view"} <= _read(camera).keys()}
    return [
        file
        for file in files
        if pictures[file] in unknown or not (file.is_file() and made.has(file.relative_to(folder).as_posix()))
    ]


def authority(file: Path) -> tuple[bool, bool]:
    """Sorts the pictures first, then the cameras and annotations, then the labels."""
    return file.suffix == ".json", file.name == LABELS


def save_json(path: Path, value: object) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value) + "\n")


def _read(file: Path) -> dict[str, object]:
    try:
        return {**json.loads(file.read_bytes())} if file.is_file() else {}
    except (OSError, ValueError, TypeError):
        return {}
