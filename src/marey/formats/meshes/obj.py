"""Wavefront OBJ: one mesh for each object, or else each group, and each material."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from marey.formats.contents import Contents
from marey.formats.errors import EmptyFile
from marey.formats.meshes import mtl, polygons, strokes
from marey.formats.meshes.indexing import Attribute, build_geometry, first_outside
from marey.formats.meshes.materials import adapted, one_sided, unit_colors
from marey.formats.meshes.smoothing import smoothed_normals
from marey.formats.meshes.twins import reversed_twins
from marey.formats.numerals import BadNumber, numbers, per_line, row_of, word_starts
from marey.formats.options import LoadOptions
from marey.formats.text import read_text
from marey.scene.color import LIGHT_GREY
from marey.scene.geometry.geometry import CREASE_ANGLE, Geometry
from marey.scene.graph.node import Node
from marey.scene.material import Material
from marey.scene.mesh import Mesh

_CONTINUED = re.compile(r"\\\n(?:.*\\\n)*.*")
_INDENT = re.compile(r"\n +")
_COMMENT = re.compile(r"#(?<!\.#).*")  # but not Microsoft's "1.#IND"
_KEYWORDS = ("v", "vt", "vn", "f", "l", "p", "curv", "surf", "call", "o", "g", "s", "usemtl", "mtllib", "usemap")
_REFUSED = {"surf": "free-form surfaces", "curv": "free-form curves", "call": "other files", "usemap": "map libraries"}
_FLAT = ("", "0", "off", "null")
_INDEXED = {"v": "vertex", "vt": "texture coordinate", "vn": "normal"}


class _Source:
    """A file's lines, sorted by keyword with no Python work for each."""

    def __init__(self, text: str) -> None:
        # A continued line is joined to the next, and empty ones are put after it to keep the numbering.
        if "\\" in text:
            text = _CONTINUED.sub(lambda lines: lines[0].replace("\\\n", " ") + "\n" * lines[0].count("\n"), text)
        text = _INDENT.sub("\n", "\n" + text.replace("\t", " "))
        self._codes = np.frombuffer(f"{text[1:]}\n{' ' * 8}".encode(), np.uint8)
        ends = np.flatnonzero(self._codes == ord("\n")) + 1
        self._lengths = np.diff(ends, prepend=0)
        self._starts = ends - self._lengths
        # The first eight bytes of each line as one number, in lower case. A line end reads as a space.
        heads = np.ndarray(len(self._codes) - 7, "<u8", self._codes, strides=(1,))[self._starts].view(np.uint8)
        self._heads = np.where(heads == ord("\n"), np.uint8(ord(" ")), heads | 0x20).view("<u8")
        initials = self._heads.view(np.uint8)[::8]
        self._rare = np.flatnonzero((initials != ord("v")) & (initials != ord("f")))

    def __getitem__(self, keyword: str) -> "_Statements":
        head = f"{keyword} ".encode()
        mask, wanted = np.uint64(256 ** len(head) - 1), np.uint64(int.from_bytes(head, "little"))
        if keyword[0] in "vf":
            rows = np.flatnonzero(self._heads & mask == wanted)
        else:
            rows = self._rare[self._heads[self._rare] & mask == wanted]
        if not len(rows):
            return _Statements(rows, "")
        codes = self._codes[self._starts[rows[0]] : self._starts[rows[-1]] + self._lengths[rows[-1]]]
        if len(rows) == rows[-1] + 1 - rows[0]:
            codes = codes.copy()
        elif keyword[0] in "vf":
            chosen = np.zeros(rows[-1] + 1 - rows[0], bool)
            chosen[rows - rows[0]] = True
            codes = codes[np.repeat(chosen, self._lengths[rows[0] : rows[-1] + 1])]
        else:
            codes = self._codes[np.repeat(self._starts[rows], self._lengths[rows]) + polygons.runs(self._lengths[rows])]
        starts = np.cumsum(self._lengths[rows]) - self._lengths[rows]
        codes[starts[:, None] + np.arange(len(keyword))] = ord(" ")
        return _Statements(rows + 1, codes[:-1].tobytes().decode())


class _Statements:
    """The statements that have one keyword: the number of each one's line, and a line of `text` with the rest."""

    def __init__(self, lines: np.ndarray, text: str) -> None:
        self.lines, self.text = lines, text

    def __len__(self) -> int:
        return len(self.lines)

    def names(self) -> list[str]:
        return [line.strip() for line in self.text.split("\n")][: len(self)]

    def uncommented(self) -> str:
        return _COMMENT.sub("", self.text) if "#" in self.text else self.text

    def fault(self, row: int, cause: object) -> ValueError:
        return ValueError(f"line {self.lines[row]}: {cause}")

    def table(self, what: str, least: int) -> tuple[np.ndarray, np.ndarray]:
        """A row of up to seven numbers for each statement, padded with zeros, and how many each one gave."""
        if not self:
            return np.zeros((0, 7)), np.zeros(0, int)
        text = self.uncommented()
        counts = per_line(*word_starts(text))
        if counts.min() < least:
            raise self.fault(int(np.argmax(counts < least)), f"a {what} needs {least} numbers")
        values = self.numbers(text, np.float64, counts)
        if (counts == counts[0]).all():
            return values.reshape(len(counts), -1), counts
        columns = np.arange(7)
        places = (np.cumsum(counts) - counts)[:, None] + columns
        return np.where(columns < counts[:, None], values.take(places, mode="clip"), 0), counts

    def numbers(self, text: str, dtype: type, counts: np.ndarray) -> np.ndarray:
        try:
            values = numbers(text, dtype)
        except BadNumber as error:
            raise self.fault(row_of(counts, error.index), error) from None
        if len(values) != counts.sum():
            row = next(row for row, line in enumerate(self.names()) if not line.isascii())
            raise self.fault(row, "its numbers are not separated by plain spaces")
        return values


def read(path: Path, options: LoadOptions) -> Contents:
    source = _Source(read_text(path))
    statements = {keyword: source[keyword] for keyword in _KEYWORDS}
    for keyword, what in _REFUSED.items():
        if set(statements[keyword].names()) - {"", "off"}:
            raise statements[keyword].fault(0, f"{what} ({keyword!r}) are not read; export it as plain polygons")
    if not statements["v"]:
        raise EmptyFile("it holds no vertices")
    positions, colors = _vertices(statements["v"])
    plain = Material(double_sided=True)
    nodes: list[Node] = [*_meshes(path, statements, positions, colors, plain, options)] if statements["f"] else []
    if not (nodes and options.as_part):
        if statements["l"]:
            (corners, _, _), sizes = _corners(statements, "l")
            nodes.append(strokes.lines(positions, colors, corners[polygons.segments(sizes)]))
        if statements["p"] or not nodes:
            shown = _corners(statements, "p")[0][0] if statements["p"] else slice(None)
            nodes.append(strokes.points(path, positions[shown], None if colors is None else colors[shown]))
    return Contents(nodes, plain=plain)


def _meshes(
    path: Path,
    statements: dict[str, _Statements],
    positions: np.ndarray,
    colors: np.ndarray | None,
    plain: Material,
    options: LoadOptions,
) -> Iterator[Mesh]:
    finite = np.isfinite(positions).all(axis=1)
    if not finite.all():
        raise statements["v"].fault(int(finite.argmin()), "a vertex must be finite")
    faces = _Faces(statements, positions)
    uvs = np.pad(statements["vt"].table("texture coordinate", 1)[0][:, :2], ((0, 1), (0, 1)))[:, :2].copy()

    by_group = not (statements["o"] or options.as_part)
    names, named = faces.states("g" if by_group else "o")
    material_names, material_of = faces.states("usemtl")
    used = {material_names[each] for each in np.flatnonzero(np.bincount(material_of))}
    found = mtl.materials(path, statements["mtllib"].names(), used)
    materials = [found.get(name, plain) for name in material_names]
    parts = faces.parts((named * len(materials) + material_of) * 2 + faces.one_sided(materials, material_of))
    normals, normal_rows, crease_angle = faces.normals(len(parts), named if by_group and len(parts) > 1 else None)

    sided = cache(one_sided)
    for key, places in parts.items():
        name, material = names[key // 2 // len(materials)], materials[key // 2 % len(materials)]
        attributes = {} if colors is None else {"colors": Attribute(colors)}
        for attribute, values, rows in (("uvs", uvs, faces.uv_rows[places]), ("normals", normals, normal_rows[places])):
            if rows.max() >= 0:
                attributes[attribute] = Attribute(values, rows % len(values))
        geometry, _ = build_geometry(
            positions, faces.corners[places], attributes, whole=len(parts) == 1, crease_angle=crease_angle
        )
        yield Mesh(geometry, adapted(geometry, sided(material) if key % 2 else material), name=name or None)


class _Faces:
    """The file's polygons. Their corners lie one after another, and `sizes` says how many each has."""

    def __init__(self, statements: dict[str, _Statements], positions: np.ndarray) -> None:
        self._statements, self._positions = statements, positions
        (self.corners, self.uv_rows, self._normal_rows), sizes = _corners(statements, "f")
        if sizes[-1] < 3:  # the mark of a file that is cut short
            raise statements["f"].fault(-1, "a face needs 3 vertices")
        self._lines, self._sizes = statements["f"].lines[sizes > 0], sizes[sizes > 0]
        self._triangles = polygons.triangulate(positions, self.corners, self._sizes)

    def states(self, keyword: str) -> tuple[list[str], np.ndarray]:
        """The names that statements such as "usemtl" give, and which holds for each face. At first it is ""."""
        numbers = {"": 0}
        given = [numbers.setdefault(name, len(numbers)) for name in self._statements[keyword].names()]
        firsts = np.searchsorted(self._lines, self._statements[keyword].lines)
        return list(numbers), np.repeat([0, *given], np.diff(firsts, prepend=0, append=len(self._lines)))

    def one_sided(self, materials: list[Material], material_of: np.ndarray) -> np.ndarray | bool:
        """Which faces have a reversed twin that may look different, or that would dim the view through them twice."""
        busy = np.array([each.texture is not None or each.opacity < 1 for each in materials])
        if len(set(materials)) == 1 and not busy.any():
            return False
        numbers = {material: number for number, material in enumerate(materials)}
        looks = np.array([numbers[each] for each in materials])[material_of]
        return (self._twins >= 0) & ((looks != looks[self._twins]) | busy[material_of])

    def parts(self, keys: np.ndarray) -> dict[int, np.ndarray]:
        """The triangles of the faces that have each key, in the order in which the keys first come."""
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        bounds = np.append(0, np.cumsum(polygons.triangle_counts(self._sizes)))[[*firsts, len(keys)]].tolist()
        runs = defaultdict(list)
        for key, (start, stop) in zip(keys[firsts].tolist(), pairwise(bounds), strict=True):
            if start < stop:
                runs[key].append(self._triangles[start:stop])
        return {key: np.concatenate(each) for key, each in runs.items()}

    def normals(self, part_count: int, group_of: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, float]:
        """A table of normals, each corner's row of it or -1, and the crease angle for a mesh that has none."""
        given = np.pad(self._statements["vn"].table("normal", 3)[0][:, :3], ((0, 1), (0, 0)))
        if not self._statements["s"] and self._normal_rows.max() < 0 and group_of is not None and self._meet(group_of):
            # Each group's mesh alone would show a seam where they meet.
            whole = Geometry(self._positions, self.corners[self._triangles]).shape
            rows = np.zeros_like(self.corners)
            rows[self._triangles] = whole.normal_indices
            return whole.normals, rows, CREASE_ANGLE
        if not self._statements["s"] or self._normal_rows.min() >= 0:
            return given, self._normal_rows, CREASE_ANGLE
        names, groups = self.states("s")
        groups *= np.array([name.partition("#")[0].strip().lower() not in _FLAT for name in names])[groups]
        if self._normal_rows.max() < 0 and not groups.any():
            return given, self._normal_rows, 0.0
        if self._normal_rows.max() < 0 and part_count == 1 and (groups == groups[0]).all():
            return given, self._normal_rows, math.pi
        table, rows = smoothed_normals(
            self._positions, self.corners, self._sizes, self._triangles, groups, self._twins >= 0
        )
        rows = np.where(self._normal_rows < 0, len(given) + rows, self._normal_rows)
        return np.concatenate([given, table]), rows, CREASE_ANGLE

    def _meet(self, group_of: np.ndarray) -> bool:
        """Whether faces of different groups share a vertex."""
        own, last = np.repeat(group_of, self._sizes), np.empty(len(self._positions), group_of.dtype)
        last[self.corners] = own
        return bool((last[self.corners] != own).any())

    @cached_property
    def _twins(self) -> np.ndarray:
        return reversed_twins(self._positions, self.corners, self._sizes)


def _vertices(vertices: _Statements) -> tuple[np.ndarray, np.ndarray | None]:
    """Positions, and the colours that follow them in the files of MeshLab and of scanners."""
    table, counts = vertices.table("vertex", 3)
    positions, coloured = np.ascontiguousarray(table[:, :3]), counts >= 6
    if not coloured.any():
        return positions, None
    return positions, np.where(coloured[:, None], unit_colors(table[:, 3:6]), LIGHT_GREY)


def _corners(statements: dict[str, _Statements], keyword: str) -> tuple[np.ndarray, np.ndarray]:
    """(3, corners) rows of v, vt and vn, which are -1 where a corner names none, and each statement's corner count."""
    faces = statements[keyword]
    text = faces.uncommented().replace("//", "/0/")
    codes, starts = word_starts(text, "/")
    values = faces.numbers(text.replace("/", " "), np.int64, per_line(codes, starts))
    firsts = np.flatnonzero(codes[starts - 1] != ord("/"))
    sizes, fields = per_line(codes, starts[firsts]), np.diff(firsts, append=len(values))
    if sizes[-1] > 1 and fields[-1] < fields[-2]:
        raise faces.fault(-1, "its last corner is cut short")

    rows = np.full((3, len(firsts)), -1)
    for field, (kind, what) in enumerate(_INDEXED.items()):
        defined = statements[kind].lines
        if field and not len(defined):  # some exporters number normals and uvs that they do not write
            continue
        written = np.where(fields > field, values.take(firsts + field, mode="clip"), 0)
        rows[field] = written - 1
        if written.min(initial=0) < 0:  # counted back from the last one so far
            so_far = np.repeat(np.searchsorted(defined, faces.lines), sizes)
            rows[field] = np.where(written < 0, so_far + written, written - 1)
        wrong = first_outside(np.where(written, rows[field], 0) if field else rows[field], len(defined))
        if wrong is not None:
            cause = f"there is no {what} {written[wrong]}; the file has {len(defined):,}, numbered from 1"
            raise faces.fault(row_of(sizes, wrong), cause)
    return rows, sizes
