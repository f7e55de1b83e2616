"""STL, binary and ASCII. Each triangle has three vertices of its own, and the file's normals are not trusted."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from marey import limits
from marey.formats.contents import Contents
from marey.formats.errors import EmptyFile
from marey.formats.numerals import BadNumber, numbers, vector
from marey.formats.options import LoadOptions
from marey.formats.resources import read_bytes
from marey.formats.text import decode
from marey.scene.color import LIGHT_GREY, WHITE
from marey.scene.geometry.geometry import Geometry
from marey.scene.material import Material
from marey.scene.mesh import Mesh

_TITLE_BYTES, _HEADER_BYTES = 80, 84
_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_COLOR = re.compile(rb"COLOR=(....)", re.DOTALL)
_MESHLAB = b"COLOR=\x7f\x7f\x7f MATERIAL="
_VERTEX = re.compile(r"vertex\s+(\S+\s+\S+\s+\S+)")
_LOOP = re.compile(r"outer\s+loop\s+" + 3 * rf"{_VERTEX.pattern}\s+" + "endloop")
_NAME = re.compile(r"solid.*?(?=\sfacet\s+normal|$)", re.MULTILINE)


def read(path: Path, _options: LoadOptions) -> Contents:
    data = read_bytes(path)
    count = int.from_bytes(data[_TITLE_BYTES:_HEADER_BYTES], "little")
    # Binary files often begin with "solid" too. Text never passes for binary: read as a count, it is over 150 million.
    fits = _HEADER_BYTES + count * _TRIANGLE.itemsize <= len(data)
    head = decode(data[:1024]).lstrip().lower()
    if len(data) in (0, _TITLE_BYTES) and "facet" not in head:
        raise EmptyFile(f"it has {len(data)} bytes, and so no triangles")
    if not fits and head.startswith("solid") and "\0" not in head:
        positions, colors = _read_text(decode(data).lower()), None
    else:
        facets = _read_binary(data, count)
        positions, colors = facets["corners"].reshape(-1, 3), _colors(data[:_TITLE_BYTES], facets["attribute"])
    faces = np.arange(len(positions)).reshape(-1, 3)
    if colors is None or len(colors) == 1:
        geometry, color = Geometry(positions, faces), None if colors is None else colors[0]
    else:
        geometry, color = Geometry(positions, faces, colors=colors.repeat(3, axis=0)), WHITE
    plain = Material(color=color, double_sided=True)
    return Contents([Mesh(geometry, plain)], plain=plain)


def _colors(title: bytes, attributes: np.ndarray) -> np.ndarray | None:
    """A colour for each facet, or one for all. A facet's attribute holds five bits for each channel, and a flag.

    Materialise's files give a default after "COLOR=" in the title, put red lowest, and flag the facets that take the
    default. VisCAM's and SolidView's put blue lowest, and flag those that have a colour. MeshLab writes Materialise's
    title, with a placeholder in it, and VisCAM's flags.
    """
    default = _COLOR.search(title)
    is_materialise = default is not None and not title.startswith(_MESHLAB)
    base = np.frombuffer(default[1], np.uint8)[:3] / 255 if default and is_materialise and any(default[1]) else None
    if len(attributes) and (attributes == attributes[0]).all():
        attributes = attributes[:1]
    own = (attributes >> 15 == 1) != is_materialise
    if not own.any() or not attributes.any():
        return None if base is None else base[None]
    colors = (attributes[:, None] >> np.array((10, 5, 0) if default is None else (0, 5, 10)) & 31) / 31
    return np.where(own[:, None], colors, LIGHT_GREY if base is None else base)


def _read_binary(data: bytes, count: int) -> np.ndarray:
    if len(data) < _HEADER_BYTES:
        raise ValueError(f"it has {len(data)} bytes, too few for a binary STL, and does not begin with 'solid'")
    held, spare = divmod(len(data) - _HEADER_BYTES, _TRIANGLE.itemsize)
    if count > held or (count < held and not (count and spare)):  # padding at the end does no harm
        raise ValueError(f"its header claims {count:,} triangles, but it holds {held:,}")
    limits.check("triangles", count, limits.TRIANGLES)
    return np.frombuffer(data, _TRIANGLE, count, _HEADER_BYTES)


def _read_text(text: str) -> np.ndarray:
    text = _NAME.sub("solid", text)  # a name may hold any keyword
    if "endsolid" not in text[text.rfind("facet") + 1 :].replace(" ", ""):
        raise ValueError(f"line {len(text.splitlines())}: it ends without 'endsolid', so it is cut short")
    with suppress(BadNumber):
        positions = numbers(" ".join(map(" ".join, _LOOP.findall(text)))).reshape(-1, 3)
        if len(positions) == 3 * text.count("endloop") == text.count("vertex") and np.isfinite(positions).all():
            return positions

    # Something is wrong. Go through the facets one by one to say where.
    line = 1
    for facet in text.split("endloop"):
        place = f"line {line + facet.count(chr(10), 0, max(facet.find('outer'), 0))}"
        vertices = _VERTEX.findall(facet)
        for vertex in vertices:
            vector(vertex, 3, f"{place}: each vertex of the facet")
        if facet.count("vertex") != 3 or not _LOOP.search(facet + "endloop"):
            break
        line += facet.count("\n")
    raise ValueError(f"{place}: a facet needs three vertices between 'outer loop' and 'endloop'")
