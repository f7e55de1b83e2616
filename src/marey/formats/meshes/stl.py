"""STL, binary and ASCII. Each triangle has three vertices of its own, and the file's normals are not trusted."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from marey import limits
from marey.formats.contents import Contents
from marey.formats.numerals import BadNumber, numbers, vector
from marey.formats.options import LoadOptions
from marey.formats.resources import read_bytes
from marey.formats.text import decode
from marey.scene.geometry.geometry import Geometry
from marey.scene.material import Material
from marey.scene.mesh import Mesh

_HEADER_BYTES = 84
_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_VERTEX = re.compile(r"vertex\s+(\S+\s+\S+\s+\S+)")
_LOOP = re.compile(r"outer\s+loop\s+" + 3 * rf"{_VERTEX.pattern}\s+" + "endloop")
_NAME = re.compile(r"solid.*?(?=\sfacet\s+normal|$)", re.MULTILINE)


def read(path: Path, _options: LoadOptions) -> Contents:
    data = read_bytes(path)
    count = int.from_bytes(data[80:_HEADER_BYTES], "little")
    # Binary files often begin with "solid" too. Text never passes for binary: read as a count, it is over 150 million.
    fits = _HEADER_BYTES + count * _TRIANGLE.itemsize <= len(data)
    head = decode(data[:1024]).lstrip().lower()
    if not fits and head.startswith("solid") and "\0" not in head:
        positions = _read_text(decode(data).lower())
    else:
        positions = _read_binary(data, count)
    plain = Material(double_sided=True)
    return Contents([Mesh(Geometry(positions, np.arange(len(positions)).reshape(-1, 3)), plain)], plain=plain)


def _read_binary(data: bytes, count: int) -> np.ndarray:
    if len(data) < _HEADER_BYTES:
        raise ValueError(f"it has {len(data)} bytes, too few for a binary STL, and does not begin with 'solid'")
    held, spare = divmod(len(data) - _HEADER_BYTES, _TRIANGLE.itemsize)
    if count > held or (count < held and not (count and spare)):  # padding at the end does no harm
        raise ValueError(f"its header claims {count:,} triangles, but it holds {held:,}")
    limits.check("triangles", count, limits.TRIANGLES)
    return np.frombuffer(data, _TRIANGLE, count, _HEADER_BYTES)["corners"].reshape(-1, 3)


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
