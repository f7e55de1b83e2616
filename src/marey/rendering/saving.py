"""Writing pictures and sensor outputs in standard formats. Each file appears whole or not at all."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from marey.drawlist.view import View
from marey.files import StrPath, replacing
from marey.maths.arrays import Pixels, as_positive
from marey.scene.graph.node import Node

_PNG = {"format": "PNG", "compress_level": 3}
_JPEG = {"format": "JPEG", "quality": 95, "subsampling": 0}
_TIFF = {"format": "TIFF", "compression": "tiff_deflate"}
PICTURES: dict[str, Mapping[str, Any]] = {
    ".png": _PNG,
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": {"format": "WEBP", "lossless": True, "method": 1},
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".bmp": {"format": "BMP"},
}
_MOST = 2**16 - 1


def suffix_of(path: StrPath) -> str:
    return Path(path).suffix.lower()


def save_picture(path: StrPath, pixels: np.ndarray) -> None:
    """Formats with no alpha get the picture laid over white."""
    if (options := PICTURES.get(suffix_of(path))) is None:
        raise ValueError(f"cannot save {path}: its name must end in one of {', '.join(PICTURES)}")
    if pixels.shape[2:] == (4,) and options["format"] in ("JPEG", "BMP"):
        pixels = on_paper(pixels)
    encoded = _encoded(pixels, options)  # Writing to a file itself, Pillow may not notice a full disk.
    with replacing(path) as draft:
        draft.write_bytes(encoded)


def png_bytes(pixels: np.ndarray) -> bytes:
    return _encoded(pixels, _PNG)


def on_paper(rgba: Pixels, grey: int = 255) -> Pixels:
    """RGB: a picture with straight alpha, laid over white or a grey."""
    from PIL import Image

    picture = Image.fromarray(rgba)
    page = Image.new("RGB", picture.size, (grey, grey, grey))
    page.paste(picture, mask=picture)
    return np.asarray(page)


def _encoded(pixels: np.ndarray, options: Mapping[str, Any]) -> bytes:
    from PIL import Image

    Image.fromarray(pixels).save(buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def save_depth(path: StrPath, depth: NDArray[np.float32], unit: float) -> None:
    _save_16_bits(path, depth_in_16_bits(path, depth, unit))


def depth_in_16_bits(path: StrPath, depth: NDArray[np.float32], unit: float) -> NDArray[np.uint16]:
    steps = np.rint(depth / np.float64(as_positive(unit, "unit")))
    if steps.max() > _MOST:
        raise ValueError(
            f"cannot save {path}: a depth of {depth.max():.6g} does not fit 16 bits in units of {unit:g}, which reach "
            f"{_MOST * unit:g}. Use a larger unit, set the camera's far, or save .npz"
        )
    if (lost := depth[(steps == 0) & (depth > 0)]).size:
        raise ValueError(
            f"cannot save {path}: a depth of {lost.min():.3g} rounds to 0, which means nothing, in units of {unit:g}. "
            "Use a smaller unit, set the camera's near, or save .npz"
        )
    return steps.astype(np.uint16)


def save_ids(path: StrPath, ids: NDArray[np.int32]) -> None:
    _save_16_bits(path, ids_in_16_bits(path, ids))


def ids_in_16_bits(path: StrPath, ids: NDArray[np.int32]) -> NDArray[np.uint16]:
    if ids.max() > _MOST:
        raise ValueError(f"cannot save {path}: the id {ids.max()} does not fit 16 bits. Save .npz")
    return ids.astype(np.uint16)


def _save_16_bits(path: StrPath, values: np.ndarray) -> None:
    if suffix_of(path) != ".png":
        raise ValueError(f"cannot save {path}: a 16-bit image is a .png")
    save_picture(path, values)


def save_arrays(path: StrPath, images: Mapping[str, np.ndarray], view: View, nodes: Mapping[int, Node] | None) -> None:
    """Every output under its name in `Frame`, with the camera, and the name and box of each node that is seen."""
    from marey.formats.calibrations.camera_files import camera_arrays  # Drawing need not wait for YAML's import.

    arrays = {"rgb" if name == "color" else name: image for name, image in images.items()}
    arrays |= camera_arrays(view.intrinsics, view.camera_from_world, view.near, view.far)
    if "ids" in images:
        boxes = boxes_of(images["ids"])
        arrays |= {"node_ids": boxes[:, 0], "node_boxes": boxes[:, 1:]}
        if nodes is not None:
            arrays["node_names"] = names_of(nodes, boxes[:, 0])
    save_npz(path, arrays)


def save_npz(path: StrPath, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **arrays)


def names_of(nodes: Mapping[int, Node], ids: np.ndarray) -> np.ndarray:
    return np.array([name_of(nodes[id]) for id in ids.tolist()], str)


def name_of(node: Node | None) -> str:
    """A mesh with no name goes by that of the nearest node above it that has one."""
    return "" if node is None else next((above.name for above in (node, *node.ancestors()) if above.name), "")


def boxes_of(ids: NDArray[np.int32]) -> NDArray[np.int32]:
    """Rows of id, left, top, right and bottom, from the ends of the runs of equal ids in each row of pixels."""
    ends = np.ones(ids.shape, bool)
    ends[:, 1:-1] = (ids[:, 1:-1] != ids[:, :-2]) | (ids[:, 1:-1] != ids[:, 2:])
    rows, columns = np.nonzero(ends & (ids != 0))
    order = np.argsort(ids[rows, columns], kind="stable")
    seen, starts = np.unique(ids[rows, columns][order], return_index=True)
    places = np.column_stack([columns, rows])[order]
    return np.column_stack([seen, np.minimum.reduceat(places, starts), np.maximum.reduceat(places, starts)]).astype(
        np.int32
    )


def save_points(
    path: StrPath,
    points: np.ndarray,
    color: np.ndarray | None = None,
    normals: np.ndarray | None = None,
    ids: np.ndarray | None = None,
) -> None:
    """Binary PLY. Positions are doubles, so a cloud far from the origin keeps its detail."""
    groups = [
        (points, "double", "<f8", "x y z"),
        (normals, "float", "<f4", "nx ny nz"),
        (color, "uchar", "u1", "red green blue"),
        (None if ids is None else ids[:, None], "int", "<i4", "id"),
    ]
    properties = [
        (name, kind, dtype, values[:, axis])
        for values, kind, dtype, names in groups
        if values is not None
        for axis, name in enumerate(names.split())
    ]
    table = np.rec.fromarrays(
        [values for *_, values in properties], [(name, dtype) for name, _, dtype, _ in properties]
    )
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    header += [*(f"property {kind} {name}" for name, kind, *_ in properties), "end_header", ""]
    with replacing(path) as draft:
        draft.write_bytes("\n".join(header).encode() + table.tobytes())
