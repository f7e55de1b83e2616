"""A <geometry>'s primitives as triangles."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from marey.formats.collada.document import Document
from marey.formats.markup import Element
from marey.formats.meshes import polygons, strokes
from marey.formats.meshes.indexing import Attribute, build_geometry, first_outside
from marey.formats.meshes.materials import unit_colors
from marey.formats.numerals import numbers
from marey.scene.geometry.geometry import Geometry
from marey.scene.material import Material
from marey.scene.strokes import Lines

SURFACES = ("triangles", "polylist", "polygons", "tristrips", "trifans")
LINES = ("lines", "linestrips")


class Surface(NamedTuple):
    """Triangles, and the row of the file's positions that each of their vertices came from."""

    geometry: Geometry
    rows: np.ndarray


class Sources:
    """The tables of numbers within one `owner`, such as a <mesh> or a <skin>, each read once."""

    def __init__(self, document: Document, owner: Element) -> None:
        self.owner = owner
        self._document = document
        self._own = {f"#{source.get('id')}": source for source in owner.all("source")}
        self._tables: dict[tuple[str, str | None], np.ndarray] = {}

    def source(self, given: Element) -> Element:
        """What an <input> refers to."""
        url = given.attribute("source")
        return self._own[url] if url in self._own else self._document.require("source", url)

    def names(self, given: Element) -> list[str]:
        """The words of a source's <Name_array> or <IDREF_array>."""
        source = self.source(given)
        return (source.findtext("Name_array") or source.findtext("IDREF_array") or "").split()

    def table(self, given: Element, width: int) -> np.ndarray:
        """The first `width` columns of what an <input> refers to."""
        _, semantic = key = given.attribute("source"), given.get("semantic")
        if key not in self._tables:
            source = self.source(given)
            with source.place():
                table = self._read(source, width)
                if table.shape[1] < width:
                    raise ValueError(f"{semantic} needs {width} numbers a row, not {table.shape[1]}")
            table = np.ascontiguousarray(table[:, :width])
            self._tables[key] = unit_colors(table) if semantic == "COLOR" else table
        return self._tables[key]

    def _read(self, source: Element, width: int) -> np.ndarray:
        accessor = source.child("technique_common/accessor")
        array = source.first("float_array")
        if array is None:
            array = self._document.require("float_array", accessor.attribute("source"))
        values = numbers(array.text)
        _check_count(array, len(values), "numbers")
        stride, offset = whole_number(accessor, "stride", width) or width, whole_number(accessor, "offset", 0)
        rows = min(max(len(values) - offset, 0) // stride, whole_number(accessor, "count", len(values)))
        table = values[offset : offset + rows * stride].reshape(rows, stride)
        named = [column for column, param in enumerate(accessor.all("param")[:stride]) if param.get("name")]
        return table[:, named] if width <= len(named) < stride else table  # a <param> with no name is skipped


class Primitive:
    """A <triangles>, a <polylist> or the like. Its indices are rows of corners, with a column for each offset."""

    def __init__(self, element: Element, sources: Sources) -> None:
        self._element, self._sources = element, sources
        self._inputs: list[tuple[Element, int]] = []
        for given in element.all("input"):
            shared = sources.owner.child("vertices").all("input") if given.get("semantic") == "VERTEX" else [given]
            self._inputs += [(each, whole_number(given, "offset", 0)) for each in shared]
        self._width = 1 + max((offset for _, offset in self._inputs), default=0)
        # Each <p> of a <polygons> is one polygon, and a <ph> holds one with its holes.
        self._outlines = element.all("p")
        self._pierced = element.all("ph")
        self._corners, self._sizes = self._read_corners(self._outlines + element.all("ph/*"))

    def geometry(self, uv_set: str | None, material: Material | None, *, whole: bool) -> Surface | None:
        """The triangles, or None if there are none. `uv_set` is the set of texture coordinates that is wanted."""
        if not len(self._corners):
            return None
        positions, corners = self._positions
        places = self._triangles(positions, corners)
        if not len(places):
            return None
        wanted = {"normals": self._read("NORMAL", 3), "uvs": self._read("TEXCOORD", 2, uv_set)}
        # One colour all over is an editor's unused layer, unless it is the only colour that the file gives.
        colors = self._read("COLOR", 3) if material is None or material.texture is None else None
        if colors and ((colors[0] != colors[0][0]).any() or (material is None and np.ptp(colors[0]))):
            wanted["colors"] = colors
        attributes = {name: Attribute(found[0], found[1][places]) for name, found in wanted.items() if found}
        return Surface(*build_geometry(positions, corners[places], attributes, whole=whole))

    def lines(self) -> Lines | None:
        if not len(self._corners):
            return None
        positions, corners = self._positions
        sizes = np.full(len(corners) // 2, 2) if self._element.tag == "lines" else self._sizes
        return strokes.lines(positions, None, corners[polygons.segments(sizes)])

    def _read_corners(self, lists: list[Element]) -> tuple[np.ndarray, np.ndarray]:
        texts = [each.text or "" for each in lists]
        indices = numbers(" ".join(texts), np.int64)
        lengths = np.array([len(text.split()) for text in texts] if len(texts) > 1 else [len(indices)])
        if (lengths % self._width).any():
            raise ValueError(f"a <p> does not have {self._width} indices for each corner")
        return indices.reshape(-1, self._width), lengths // self._width

    def _triangles(self, positions: np.ndarray, corners: np.ndarray) -> np.ndarray:
        kind, sizes = self._element.tag, self._sizes
        if kind == "triangles":
            _check_count(self._element, len(corners) // 3, "triangles")
            if len(corners) % 3:
                raise ValueError(f"{len(corners):,} corners do not make whole triangles")
            return np.arange(len(corners)).reshape(-1, 3)
        if kind in ("tristrips", "trifans"):
            return polygons.strips(sizes) if kind == "tristrips" else polygons.fans(sizes)
        if kind == "polylist":
            sizes = numbers(self._element.child("vcount").text, np.int64)
            _check_count(self._element, len(sizes), "polygons")
            if first_outside(sizes, len(corners) + 1) is not None or sizes.sum() != len(corners):
                raise ValueError(f"<vcount> does not add up to the {len(corners):,} corners of <p>")
            return polygons.triangulate(positions, corners, sizes)

        ring = len(self._outlines)
        start = int(sizes[:ring].sum())
        parts = [polygons.triangulate(positions, corners[:start], sizes[:ring])]
        for pierced in self._pierced:
            rings = sizes[ring : ring + len(pierced)]
            points = positions[corners[start : start + rings.sum()]]
            parts.append(start + polygons.triangulate_with_holes(points, rings))
            ring, start = ring + len(rings), start + len(points)
        return np.concatenate(parts)

    @cached_property
    def _positions(self) -> tuple[np.ndarray, np.ndarray]:
        found = self._read("POSITION", 3)
        if found is None:
            raise ValueError("it has no vertex positions")
        return found

    def _read(self, semantic: str, width: int, wanted_set: str | None = None) -> tuple[np.ndarray, np.ndarray] | None:
        """An input's table and the row of it for each corner."""
        choices = [(given, offset) for given, offset in self._inputs if given.get("semantic") == semantic]
        if not choices:
            return None
        given, offset = next((choice for choice in choices if choice[0].get("set") == wanted_set), choices[0])
        table, rows = self._sources.table(given, width), self._corners[:, offset]
        if not len(table):
            return None
        if semantic != "POSITION":
            rows = np.where(rows == -1, 0, rows)  # Maya's mark for a corner that has none
        if (wrong := first_outside(rows, len(table))) is not None:
            raise ValueError(f"<p> holds the {semantic} index {rows[wrong]}, but there are {len(table):,}")
        return table, rows


def whole_number(element: Element, name: str, default: int) -> int:
    text = element.get(name, str(default)).strip()
    if not text.isdecimal() or len(text) > 18:
        raise ValueError(f"the {name} of <{element.tag}> must be a whole number, not {text[:40]!r}")
    return int(text)


def _check_count(element: Element, held: int, what: str) -> None:
    claimed = whole_number(element, "count", 0)
    if claimed > held:
        raise ValueError(f"<{element.tag}> claims {claimed:,} {what}, but holds {held:,}")
