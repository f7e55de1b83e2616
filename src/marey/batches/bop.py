"""The BOP benchmark's format for 6D poses, as bop_toolkit's docs/bop_datasets_format.md and scripts have it."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from marey.batches import coco, layout
from marey.batches.annotations import Annotation
from marey.batches.bop_models import MILLIMETRES, RigidModels, parts_of
from marey.rendering.queries.silhouettes import Silhouette
from marey.rendering.saving import save_picture
from marey.scene.cameras.intrinsics import Intrinsics
from marey.scene.graph.node import rigid_pose

_IGNORED_BELOW = 0.1
"""The visible share under which BOP's evaluation of detections ignores an object."""


def save_models(folder: Path, models: RigidModels, intrinsics: Intrinsics, depth_unit: float) -> None:
    """Also the first picture's camera, which stands for the sensor."""
    (folder / layout.BOP_MODELS).mkdir(parents=True, exist_ok=True)
    info = {model.id: model.save(folder / layout.bop_model(model.id)) for model in models.all}
    layout.save_json(folder / layout.BOP_MODELS_INFO, info)
    camera = dict(zip(("width", "height", "fx", "fy", "cx", "cy"), (*intrinsics.size, *intrinsics[1:5]), strict=True))
    layout.save_json(folder / layout.BOP_CAMERA, camera | {"depth_scale": depth_unit * MILLIMETRES})


def save_image(
    folder: Path, number: int, models: RigidModels, annotation: Annotation, depth: np.ndarray, depth_unit: float
) -> dict[str, Any]:
    """Write a picture's images, and give its entries of the scene's files. Its colour and depth have been saved."""
    intrinsics, pose = annotation.camera.intrinsics(size := annotation.frame.size), annotation.frame.camera_from_world
    if intrinsics.lens or intrinsics.orthographic:
        raise ValueError("BOP's cameras are pinholes: use one without distortion that is not orthographic")
    for source, name in zip(layout.picture_files(number), layout.bop_images(number), strict=False):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / source, folder / name)
    entries: dict[str, Any] = {"gt": [], "gt_info": [], "gt_coco": []}
    for part in (part for thing in annotation.objects for part in parts_of(thing)):
        model, (visible, whole) = models.of(part), annotation.masks(part.meshes)
        if not (framed := whole.within(size)).area:
            continue
        for name, mask in zip(layout.bop_masks(number, len(entries["gt"])), (framed, visible), strict=True):
            save_picture(folder / name, mask.mask(size).view(np.uint8) * 255)
        placed, share = pose @ rigid_pose(part.node), visible.area / whole.area
        position = (placed @ (*model.centre, 1))[:3] * MILLIMETRES
        entries["gt"].append(
            {"obj_id": model.id, "cam_R_m2c": placed[:3, :3].ravel().tolist(), "cam_t_m2c": position.tolist()}
        )
        entries["gt_info"].append(
            {
                "bbox_obj": _as_box(whole if visible.area else visible),
                "bbox_visib": _as_box(visible),
                "px_count_all": whole.area,
                "px_count_valid": int(np.count_nonzero(depth[framed.window][framed.pixels])),
                "px_count_visib": visible.area,
                "visib_fract": share,
            }
        )
        if visible.area:
            detection = {"category_id": model.id, "area": visible.area, "bbox": coco.as_box(framed.box)}
            outline = {"segmentation": coco.run_lengths(visible, size), "width": size[0], "height": size[1]}
            entries["gt_coco"].append(detection | outline | {"ignore": share < _IGNORED_BELOW})
    entries["camera"] = {
        "cam_K": intrinsics.matrix.ravel().tolist(),
        "depth_scale": depth_unit * MILLIMETRES,
        "cam_R_w2c": pose[:3, :3].ravel().tolist(),
        "cam_t_w2c": (pose[:3, 3] * MILLIMETRES).tolist(),
    }
    return entries


def save_scene(folder: Path, models_info: dict[str, Any], records: coco.Records) -> None:
    """Gather the entries of all pictures."""
    *tables, detections = (folder / name for name in layout.BOP_SUMMARIES)
    detections.parent.mkdir(parents=True, exist_ok=True)
    for path in tables:
        with path.open("w") as file:
            file.writelines(_table(path.stem.removeprefix("scene_"), records))
    categories = [{"id": int(id), "name": info["name"]} for id, info in models_info.items()]
    found = ((number, each) for number, record in records() for each in record["bop"]["gt_coco"])
    coco.save(detections, categories, records, found)


def _table(key: str, records: coco.Records) -> Iterator[str]:
    for number, record in records():
        yield f'{"," if number else "{"}\n"{number}": {json.dumps(record["bop"][key])}'
    yield "\n}\n"


def _as_box(mask: Silhouette) -> list[int]:
    """The toolkit's width and height run from the first pixel to the last."""
    if mask.box is None:
        return [-1] * 4
    left, top, right, bottom = mask.box
    return [left, top, right - left, bottom - top]
