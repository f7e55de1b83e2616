"""PLY: a mesh, a set of edges or a point cloud."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from marey.formats.contents import Contents
from marey.formats.errors import EmptyFile
from marey.formats.meshes import polygons, strokes
from marey.formats.meshes.images import ImageLoader
from marey.formats.meshes.indexing import Attribute, build_geometry, first_outside
from marey.formats.meshes.materials import adapted, one_sided, unit_colors
from marey.formats.meshes.ply_syntax import Lists, Table, parse
from marey.formats.meshes.twins import reversed_twins
from marey.formats.numerals import row_of
from marey.formats.options import LoadOptions
from marey.formats.resources import read_bytes
from marey.scene.graph.node import Node
from marey.scene.material import Material
from marey.scene.mesh import Mesh

_COLORS = {"red green blue": "alpha", "r g b": "a", "diffuse_red diffuse_green diffuse_blue": "diffuse_alpha"}
_UVS = ("s t", "u v", "texture_u texture_v", "texture_s texture_t")
_SPLAT_GAIN = 0.28209479177387814
"""The constant spherical harmonic, 1 / (2 sqrt(pi)), by which Gaussian splats store their colour."""


def read(path: Path, options: LoadOptions) -> Contents:
    tables, comments = parse(read_bytes(path))
    vertices, edges = (tables.get(name, Table(0)) for name in ("vertex", "edge"))
    if not vertices.count:
        raise EmptyFile("it holds no vertices")
    positions = _columns(vertices, "x y z")
    if positions is None:
        raise ValueError("element 'vertex' needs the properties x, y and z")
    colors = _colors(vertices)

    surfaces = _Surfaces(path, comments, vertices, positions, colors)
    nodes: list[Node] = []
    for element in ("face", "tristrips"):
        if element in tables and tables[element].count:
            nodes += surfaces.meshes(element, tables[element])
    ends = _columns(edges, "vertex1 vertex2") if edges.count and not (nodes and options.as_part) else None
    if ends is not None:
        segments = _checked(Lists(ends.ravel(), np.full(len(ends), 2)), "edge", len(positions)).items
        if (own := _colors(edges)) is None:
            nodes.append(strokes.lines(positions, colors, segments))
        else:
            nodes.append(strokes.lines(positions[segments], own.repeat(2, axis=0), np.arange(len(segments))))
    return Contents(nodes or [strokes.points(path, positions, colors)], plain=surfaces.plain)


class _Surfaces:
    def __init__(
        self, path: Path, comments: list[str], vertices: Table, positions: np.ndarray, colors: np.ndarray | None
    ) -> None:
        self.plain = Material(double_sided=True)
        self._vertices, self._positions, self._colors = vertices, positions, colors
        # MeshLab names the textures in comments, and gives each face the number of its own.
        self._names = [text.split(None, 1)[-1] for text in comments if text.lower().startswith("texturefile ")]
        self._images = ImageLoader(path)

    def meshes(self, element: str, faces: Table) -> Iterator[Mesh]:
        """One for each texture, and another for the faces whose reversed twins have colours of their own."""
        vertices, positions, colors = self._vertices, self._positions, self._colors
        corners, sizes = _indices(faces, element, len(positions))
        if element == "face":
            places = polygons.triangulate(positions, corners, sizes)
        else:
            places, faces = polygons.strips(sizes), Table(0)  # one row may hold many strips
        if not len(places):
            return
        given = {"normals": _columns(vertices, "nx ny nz"), "uvs": _columns(vertices, *_UVS), "colors": colors}
        attributes = {name: Attribute(values) for name, values in given.items() if values is not None}
        owners = np.repeat(np.arange(len(sizes)), polygons.triangle_counts(sizes))
        keys = np.zeros(len(sizes), np.intp)  # twice the texture's number, plus 1 if the face is one-sided
        if (face_colors := _colors(faces)) is not None and (colors is None or (colors == colors[0]).all()):
            attributes["colors"] = Attribute(face_colors, np.repeat(owners, 3))
            twins = reversed_twins(positions, corners, sizes) if sizes.all() else keys - 1
            keys += (twins >= 0) & (face_colors != face_colors[twins]).any(axis=1)
        if (uvs := faces.lists.get("texcoord")) and np.array_equal(uvs.sizes, 2 * sizes):
            attributes["uvs"] = Attribute(uvs.items.reshape(-1, 2).astype(float), places)
        if len(self._names) > 1 and "uvs" in attributes and "texnumber" in faces.columns:
            keys += 2 * np.nan_to_num(faces.columns["texnumber"].astype(float)).clip(-1, len(self._names)).astype(int)

        parts = {int(key): keys[owners] == key for key in np.unique(keys[owners])} if keys.any() else {0: slice(None)}
        for key, chosen in parts.items():
            is_textured = "uvs" in attributes and 0 <= key // 2 < len(self._names)
            texture = self._images.get(self._names[key // 2]) if is_textured else None
            own = {
                name: Attribute(values, None if rows is None else rows.reshape(-1, 3)[chosen])
                for name, (values, rows) in attributes.items()
                if name != "colors" or texture is None  # beside a texture they repeat it, and would darken it
            }
            geometry, _ = build_geometry(positions, corners[places[chosen]], own, whole=len(parts) == 1)
            material = self.plain
            if texture is not None:
                material = Material(texture=texture, double_sided=True, alpha_mode="opaque")
            elif "colors" in own and own["colors"].values.shape[1] == 4:
                material = Material(double_sided=True, alpha_mode="blend")
            yield Mesh(geometry, adapted(geometry, one_sided(material) if key % 2 else material))


def _columns(table: Table, *spellings: str) -> np.ndarray | None:
    """The first of these sets of columns that the table has, as floats."""
    for names in map(str.split, spellings):
        if all(name in table.columns for name in names):
            columns = [table.columns[name] for name in names]
            with np.errstate(invalid="ignore"):  # a signalling NaN
                return np.column_stack(columns).astype(np.result_type(np.float32, *columns), copy=False)
    return None


def _colors(table: Table) -> np.ndarray | None:
    """Red, green and blue from 0 to 1, and alpha if any is between. Scanners and MeshLab's brush leave it at 0."""
    for spelling, alpha in _COLORS.items():
        if (values := _columns(table, spelling)) is not None:
            colors = _fractions(values, table.types[spelling.split()[0]])
            if (given := _columns(table, alpha)) is not None:
                opacity = _fractions(given, table.types[alpha])
                return np.column_stack([colors, opacity]) if ((opacity > 0) & (opacity < 0.99)).any() else colors
            return colors
    splats = _columns(table, "f_dc_0 f_dc_1 f_dc_2")
    return None if splats is None else unit_colors((0.5 + _SPLAT_GAIN * splats).clip(0, 1))


def _fractions(values: np.ndarray, kind: np.dtype) -> np.ndarray:
    if kind.kind == "f":
        return unit_colors(values)
    return (values / (65535 if values.max() > 255 else 255)).clip(0, 1)


def _indices(table: Table, element: str, vertex_count: int) -> Lists:
    lists = table.lists.get("vertex_indices") or table.lists.get("vertex_index")
    if lists is None:
        raise ValueError(f"element {element!r} needs the list property 'vertex_indices'")
    items, sizes = lists
    if element == "tristrips":  # -1 starts another strip
        items = np.insert(items.astype(float), np.cumsum(sizes), -1)
        sizes = np.diff(np.flatnonzero(items == -1), prepend=-1) - 1
        items = items[items != -1]
    return _checked(Lists(items, sizes), element, vertex_count)


def _checked(lists: Lists, element: str, vertex_count: int) -> Lists:
    items, sizes = lists
    wrong = first_outside(
        np.where(items == np.floor(items), items, -1) if items.dtype.kind == "f" else items, vertex_count
    )
    if wrong is not None:
        cause = f"there is no vertex {items[wrong]:.10g}; the file has {vertex_count:,}, numbered from 0"
        raise ValueError(f"{element} {row_of(sizes, wrong):,}: {cause}")
    return Lists(items.astype(np.intp), sizes)
