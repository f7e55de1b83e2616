"""COLMAP's text model: cameras.txt has the lenses, and images.txt beside it has a pose for each photograph."""

import re
from pathlib import Path
from typing import Any

from marey.formats.errors import reading
from marey.formats.numerals import vector
from marey.formats.resources import find_file
from marey.formats.text import read_text
from marey.maths.quaternion import Quaternion

_CAMERA = re.compile(r"\d+\s+[A-Za-z_]+\s+\d+\s+\d+\s")
_IMAGE = re.compile(r"\d+(\s+[-+.\deE]+){7}\s+\d+\s+\S*[^\d\s.eE+-]")


def read(text: str, path: Path) -> dict[str, dict[str, Any]] | None:
    """The cameras by their ids, or by the names of their photographs. None if the text is not COLMAP's."""
    rows = _rows(text)
    first = next(iter(rows.values()), "")
    if _CAMERA.match(first):
        return _cameras(rows)
    if not _IMAGE.match(first):
        return None
    with reading("cameras.txt"):
        cameras = _cameras(_rows(read_text(find_file([path.with_name("cameras.txt")]))))
    images = {}
    for line, row in rows.items():
        if line - 1 not in images:  # The line after a photograph's lists its key points.
            with reading(f"line {line}"):
                images[line] = _image(row, cameras)
    return dict(images.values())


def _rows(text: str) -> dict[int, str]:
    rows = enumerate(map(str.strip, text.splitlines()), 1)
    return {line: row for line, row in rows if row and not row.startswith("#")}


def _cameras(rows: dict[int, str]) -> dict[str, dict[str, Any]]:
    cameras = {}
    for line, row in rows.items():
        if not _CAMERA.match(row):
            raise ValueError(f"line {line}: a camera is CAMERA_ID MODEL WIDTH HEIGHT PARAMS, not {row[:80]!r}")
        name, model, width, height, *parameters = row.split()
        cameras[name] = {"model": model, "width": width, "height": height, "params": parameters}
    return cameras


def _image(row: str, cameras: dict[str, dict[str, Any]]) -> tuple[str, dict[str, Any]]:
    if len(words := row.split(maxsplit=9)) < 10:
        raise ValueError(f"an image is IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME, not {row[:80]!r}")
    pose, (camera, name) = vector(" ".join(words[1:8]), 7, "its pose"), words[8:]
    if camera not in cameras:
        raise ValueError(f"cameras.txt has no camera {camera}")
    return name, cameras[camera] | {"R": Quaternion.from_wxyz(pose[:4]).as_matrix(), "t": pose[4:]}
