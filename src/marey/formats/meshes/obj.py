"""Wavefront OBJ: one mesh for each object and material."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from marey.formats.contents import Contents
from marey.formats.errors import warn
from marey.formats.meshes import mtl, polygons
from marey.formats.meshes.corners import Attribute, build_geometry, first_outside
from marey.formats.meshes.loose import without_faces
from marey.formats.meshes.paint import dress, unit_colors
from marey.formats.numerals import BadNumber, numbers, per_line, row_of, word_starts
from marey.formats.options import LoadOptions
from marey.formats.text import read_text
from marey.scene.color import LIGHT_GREY
from marey.scene.material import Material
from marey.scene.mesh import Mesh

_CONTINUED = re.compile(r"\\\n(?:.*\\\n)*.*")
_INDENT = re.compile(r"\n +")
_COMMENT = re.compile(r"#(?<!\.#).*")  # but not Microsoft's "1.#IND"
_KEYWORDS = ("v", "vt", "vn", "f", "l", "p", "curv", "surf", "o", "usemtl", "mtllib")
_INDEXED = {"v": "vertex", "vt": "texture coordinate", "vn": "normal"}


class _Source:
    """A file's lines, sorted by keyword with no Python work for each."""

    def __init__(self, text: str) -> None:
        # A continued line is joined to the next, and empty ones are put after it to keep the numbering.
        text = _CONTINUED.sub(lambda lines: lines[0].replace("\\\n", " ") + "\n" * lines[0].count("\n"), text)
        text = _INDENT.sub("\n", "\n" + text.replace("\t", " "))
        self._codes = np.frombuffer(f"{text[1:]}\n{' ' * 8}".encode(), np.uint8)
        ends = np.flatnonzero(self._codes == ord("\n")) + 1
        self._lengths = np.diff(ends, prepend=0)
        self._starts = ends - self._lengths
        # The first eight bytes of each line as one number, in lower case. A line end reads as a space.
        heads = np.lib.stride_tricks.sliding_window_view(self._codes, 8)[self._starts]
        self._heads = np.where(heads == ord("\n"), ord(" "), heads | 0x20).astype(np.uint8).view("<u8").ravel()

    def __getitem__(self, keyword: str) -> "_Statements":
        head = f"{keyword} ".encode()
        rows = np.flatnonzero(
            self._heads & np.uint64(256 ** len(head) - 1) == np.uint64(int.from_bytes(head, "little"))
        )
        if not len(rows):
            return _Statements(rows, "")
        span = slice(rows[0], rows[-1] + 1)
        chosen = np.zeros(len(self._starts), bool)
        chosen[rows] = True
        codes = self._codes[self._starts[rows[0]] : self._starts[rows[-1]] + self._lengths[rows[-1]]]
        codes = codes[np.repeat(chosen[span], self._lengths[span])]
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

    def fault(self, row: int, cause: object) -> ValueError:
        return ValueError(f"line {self.lines[row]}: {cause}")

    def table(self, what: str, least: int) -> tuple[np.ndarray, np.ndarray]:
        """A row of up to seven numbers for each statement, padded with zeros, and how many each one gave."""
        if not self:
            return np.zeros((0, 7)), np.zeros(0, int)
        text = _COMMENT.sub("", self.text)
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


def read(path: Path, _options: LoadOptions) -> Contents:
    source = _Source(read_text(path))
    statements = {keyword: source[keyword] for keyword in _KEYWORDS}
    positions, colors = _vertices(statements["v"])
    if not statements["f"]:
        return Contents([without_faces(path, positions, colors, _segments(statements))])
    if skipped := [keyword for keyword in ("l", "p", "curv", "surf") if statements[keyword]]:
        warn(path, f"only its faces are drawn, not its {' and '.join(map(repr, skipped))} statements")
    finite = np.isfinite(positions).all(axis=1)
    if not finite.all():
        raise statements["v"].fault(int(finite.argmin()), "a vertex must be finite")

    (corners, uv_rows, normal_rows), sizes = _corners(statements, "f")
    if sizes[-1] < 3:  # the mark of a file that is cut short
        raise statements["f"].fault(-1, "a face needs 3 vertices")
    if sizes.min() < 3:
        warn(path, f"faces of under 3 vertices, as on line {statements['f'].lines[sizes.argmin()]}, are left out")
    triangles = polygons.triangulate(positions, corners, sizes)
    uvs = np.pad(statements["vt"].table("texture coordinate", 1)[0][:, :2], ((0, 1), (0, 1)))[:, :2].copy()
    normals = np.pad(statements["vn"].table("normal", 3)[0][:, :3], ((0, 1), (0, 0)))  # row -1 stands for none

    parts = _parts(statements, polygons.triangle_counts(sizes))
    plain = Material(double_sided=True)
    materials = mtl.materials(path, statements["mtllib"].names(), {material for _, material in parts})
    meshes = []
    for (name, material), rows in parts.items():
        places = triangles[rows]
        attributes = {} if colors is None else {"colors": Attribute(colors)}
        for attribute, values, indices in (("uvs", uvs, uv_rows[places]), ("normals", normals, normal_rows[places])):
            if indices.max() >= 0:
                attributes[attribute] = Attribute(values, indices % len(values))
        geometry = build_geometry(positions, corners[places], attributes, whole=len(parts) == 1)
        meshes.append(Mesh(geometry, dress(geometry, materials.get(material, plain)), name=name or None))
    return Contents(meshes, plain=plain)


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
    text = _COMMENT.sub("", faces.text).replace("//", "/0/")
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


def _segments(statements: dict[str, _Statements]) -> np.ndarray | None:
    if not statements["l"]:
        return None
    (corners, _, _), sizes = _corners(statements, "l")
    return corners[polygons.segments(sizes)]


def _parts(statements: dict[str, _Statements], counts: np.ndarray) -> dict[tuple[str, str], np.ndarray]:
    """The triangles of each object and material, given how many each face has."""
    changes = sorted(
        (line, keyword, text)
        for keyword in ("o", "usemtl")
        for line, text in zip(statements[keyword].lines.tolist(), statements[keyword].names(), strict=True)
    )
    firsts = np.searchsorted(statements["f"].lines, [line for line, _, _ in changes])
    bounds = np.append(0, np.cumsum(counts))[[0, *firsts, len(counts)]].tolist()
    current = {"o": "", "usemtl": ""}
    parts = defaultdict(list)
    for (_, keyword, name), start, stop in zip([(0, "o", ""), *changes], bounds, bounds[1:], strict=False):
        current[keyword] = name
        if start < stop:
            parts[current["o"], current["usemtl"]].append(np.arange(start, stop))
    return {key: np.concatenate(ranges) for key, ranges in parts.items()}
