"""COCO's format for detection, segmentation and keypoints (cocodataset.org/#format-data)."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from marey.batches import layout
from marey.maths.arrays import Size
from marey.rendering.queries.silhouettes import Silhouette

Records = Callable[[], Iterator[tuple[int, dict[str, Any]]]]
"""Reads each picture's number and annotation, one at a time."""


def run_lengths(mask: Silhouette, size: Size) -> dict[str, Any]:
    """A mask as pycocotools compresses it: the lengths of its runs down the columns, as text."""
    (width, height), mask = size, mask.within(size)
    columns, rows = np.diff(mask.pixels.T, axis=1, prepend=False, append=False).nonzero()
    places, uses = np.unique((columns + mask.left) * height + rows + mask.top, return_counts=True)
    changes = places[(uses == 1) & (places < width * height)]  # A run may go on into the next column.
    counts = np.diff(changes, prepend=0, append=width * height)
    counts[3:] = counts[3:] - counts[1:-2]

    # Each number is written five bits at a time, lowest first, with a sixth to say that more follow.
    rests = counts[:, None] >> 5 * np.arange(7)
    goes_on = (rests < -16) | (rests > 15)
    is_written = np.insert(goes_on[:, :-1], 0, True, axis=1)
    letters = (rests & 31) + 32 * goes_on + 48
    return {"size": [height, width], "counts": letters[is_written].astype(np.uint8).tobytes().decode()}


def save_dataset(path: Path, labels: dict[str, Any], records: Records) -> None:
    categories = [
        {
            "id": int(id),
            "name": name,
            "supercategory": name,
            "keypoints": labels["keypoints"][name],
            "skeleton": labels["skeletons"][name],
        }
        for id, name in labels["classes"].items()
    ]
    found = ((number, _entries(each)) for number, record in records() for each in record["objects"] if each["area"])
    save(path, categories, records, found)


def save(
    path: Path, categories: list[dict[str, Any]], records: Records, found: Iterable[tuple[int, dict[str, Any]]]
) -> None:
    """Annotations are written as they come, so memory does not grow with them."""
    images = [
        {
            "id": number,
            "file_name": layout.picture_files(number)[0],
            "width": each["size"][0],
            "height": each["size"][1],
        }
        for number, each in records()
    ]
    head = {"info": {"description": "Rendered by marey"}, "licenses": [], "categories": categories, "images": images}
    with path.open("w") as file:
        file.write(json.dumps(head)[:-1] + ', "annotations": [')
        for id, (number, entries) in enumerate(found, 1):
            file.write("," * (id > 1) + "\n" + json.dumps({"id": id, "image_id": number, "iscrowd": 0} | entries))
        file.write("\n]}\n")


def as_box(box: Any) -> list[int]:
    left, top, right, bottom = box
    return [left, top, right + 1 - left, bottom + 1 - top]


def _entries(thing: dict[str, Any]) -> dict[str, Any]:
    """COCO measures from the picture's corner, half a pixel before the first centre."""
    points = [
        (round(x + 0.5, 3), round(y + 0.5, 3), state) if state else (0, 0, 0) for x, y, state in thing["keypoints"]
    ]
    return {
        "category_id": thing["class"],
        "instance_id": thing["instance"],
        "bbox": as_box(thing["box"]),
        "area": thing["area"],
        "segmentation": thing["mask"],
        "keypoints": [value for point in points for value in point],
        "num_keypoints": sum(state > 0 for *_, state in points),
        "amodal_bbox": as_box(thing["whole_box"]),
        "amodal_segmentation": thing["whole_mask"],
    }
