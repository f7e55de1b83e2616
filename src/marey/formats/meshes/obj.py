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
from marey.formats.text import read_text
from marey.scene.color import LIGHT_GREY
from marey.scene.material import Material
from marey.scene.mesh import Mesh

_CONTINUED = re.compile(r"\\\n(?:.*\\\n)*.*")
_COMMENT = re.compile(r"#(?<!\.#).*")  # but not Microsoft's "1.#IND"
_INDEXED = {"v": "vertex", "vt": "texture coordinate", "vn": "normal"}


class _Statements:
    """The statements of a file that have one keyword: the number of each one's line, and what follows the keyword."""

    def __init__(self) -> None:
        self.lines: list[int] = []
        self.texts: list[str] = []

    def joined(self) -> str:
        return _COMMENT.sub("", "\n".join(self.texts))

    def fault(self, row: int, cause: object) -> ValueError:
        return ValueError(f"line {self.lines[row]}: {cause}")

    def table(self, what: str, least: int) -> tuple[np.ndarray, np.ndarray]:
        """A row of up to seven numbers for each statement, padded with zeros, and how many each one gave."""
        if not self.texts:
            return np.zeros((0, 7)), np.zeros(0, int)
        text = self.joined()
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
            row = next(row for row, line in enumerate(self.texts) if not line.isascii())
            raise self.fault(row, "its numbers are not separated by plain spaces")
        return values


def read(path: Path) -> Contents:
    statements = _sort_statements(read_text(path))
    positions, colors = _vertices(statements["v"])
    if not statements["f"].texts:
        return Contents([without_faces(path, positions, colors, _segments(statements))])
    if skipped := [keyword for keyword in ("l", "p", "curv", "surf") if statements[keyword].texts]:
        warn(path, f"only its faces are drawn, not its {' and '.join(map(repr, skipped))} statements")
    finite = np.isfinite(positions).all(axis=1)
    if not finite.all():
        raise statements["v"].fault(int(finite.argmin()), "a vertex must be finite")

    (corners, uv_rows, normal_rows), sizes = _corners(statements, "f")
    if sizes.min() < 3:
        raise statements["f"].fault(int(sizes.argmin()), "a face needs 3 vertices")
    triangles = polygons.triangulate(positions, corners, sizes)
    uvs = np.pad(statements["vt"].table("texture coordinate", 1)[0][:, :2], ((0, 1), (0, 1)))[:, :2]
    normals = np.pad(statements["vn"].table("normal", 3)[0][:, :3], ((0, 1), (0, 0)))  # row -1 stands for none

    parts = _parts(statements, polygons.triangle_counts(sizes))
    plain = Material(double_sided=True)
    materials = mtl.materials(path, statements["mtllib"].texts, {material for _, material in parts})
    meshes = []
    for (name, material), rows in parts.items():
        places = triangles[rows]
        attributes = {} if colors is None else {"colors": Attribute(colors)}
        for attribute, values, indices in (("uvs", uvs, uv_rows[places]), ("normals", normals, normal_rows[places])):
            if indices.max() >= 0:
                attributes[attribute] = Attribute(values, indices % len(values))
        geometry = build_geometry(positions, corners[places], attributes, whole=len(parts) == 1)
        meshes.append(Mesh(geometry, dress(geometry, materials.get(material), plain), name=name or None))
    return Contents(meshes, plain=plain)


def _sort_statements(text: str) -> defaultdict[str, _Statements]:
    # A continued line is joined to the next, and empty ones are put after it to keep the numbering.
    text = _CONTINUED.sub(lambda lines: lines[0].replace("\\\n", " ") + "\n" * lines[0].count("\n"), text)
    statements: defaultdict[str, _Statements] = defaultdict(_Statements)
    for number, line in enumerate(text.replace("\t", " ").split("\n"), 1):
        keyword, _, rest = line.lstrip().partition(" ")
        kind = statements[keyword.lower()]
        kind.lines.append(number)
        kind.texts.append(rest)
    return statements


def _vertices(vertices: _Statements) -> tuple[np.ndarray, np.ndarray | None]:
    """Positions, and the colours that follow them in the files of MeshLab and of scanners."""
    table, counts = vertices.table("vertex", 3)
    coloured = counts >= 6
    if not coloured.any():
        return table[:, :3], None
    return table[:, :3], np.where(coloured[:, None], unit_colors(table[:, 3:6]), LIGHT_GREY)


def _corners(statements: defaultdict[str, _Statements], keyword: str) -> tuple[np.ndarray, np.ndarray]:
    """(3, corners) rows of v, vt and vn, which are -1 where a corner names none, and each statement's corner count."""
    faces = statements[keyword]
    text = faces.joined().replace("//", "/0/")
    codes, starts = word_starts(text, "/")
    values = faces.numbers(text.replace("/", " "), np.int64, per_line(codes, starts))
    firsts = np.flatnonzero(codes[starts - 1] != ord("/"))
    sizes, fields = per_line(codes, starts[firsts]), np.diff(firsts, append=len(values))

    rows = np.full((3, len(firsts)), -1)
    for field, (kind, what) in enumerate(_INDEXED.items()):
        defined = statements[kind].lines
        if field and not defined:  # some exporters number normals and uvs that they do not write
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


def _segments(statements: defaultdict[str, _Statements]) -> np.ndarray | None:
    if not statements["l"].texts:
        return None
    (corners, _, _), sizes = _corners(statements, "l")
    return corners[polygons.segments(sizes)]


def _parts(statements: defaultdict[str, _Statements], counts: np.ndarray) -> dict[tuple[str, str], np.ndarray]:
    """The triangles of each object and material, given how many each face has."""
    changes = sorted(
        (line, keyword, text.strip())
        for keyword in ("o", "usemtl")
        for line, text in zip(statements[keyword].lines, statements[keyword].texts, strict=True)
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
