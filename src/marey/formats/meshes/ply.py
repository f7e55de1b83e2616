"""PLY: a mesh, a set of edges or a point cloud."""

from pathlib import Path

import numpy as np

from marey.formats.contents import Contents
from marey.formats.meshes import polygons
from marey.formats.meshes.corners import Attribute, build_geometry, first_outside
from marey.formats.meshes.loose import without_faces
from marey.formats.meshes.paint import dress, unit_colors
from marey.formats.meshes.pictures import Pictures
from marey.formats.meshes.ply_syntax import Lists, Table, parse
from marey.formats.numerals import row_of
from marey.formats.options import LoadOptions
from marey.formats.resources import read_bytes
from marey.scene.material import Material
from marey.scene.mesh import Mesh

_COLORS = ("red green blue", "r g b", "diffuse_red diffuse_green diffuse_blue")
_UVS = ("s t", "u v", "texture_u texture_v", "texture_s texture_t")
_SPLAT_GAIN = 0.28209479177387814
"""The constant spherical harmonic, 1 / (2 sqrt(pi)), by which Gaussian splats store their colour."""


def read(path: Path, _options: LoadOptions) -> Contents:
    tables, comments = parse(read_bytes(path))
    vertices, faces, strips, edges = (tables.get(name, Table(0)) for name in ("vertex", "face", "tristrips", "edge"))
    positions = _columns(vertices, "x y z")
    if positions is None:
        raise ValueError(
            "element 'vertex' needs the properties x, y and z" if vertices.count else "it holds no vertices"
        )
    colors = _colors(vertices)

    if faces.count:
        corners, sizes = _indices(faces, "face", len(positions))
        places = polygons.triangulate(positions, corners, sizes)
    elif strips.count:
        corners, sizes = _indices(strips, "tristrips", len(positions))
        places = polygons.strips(sizes)
    if not (faces.count or strips.count) or not len(places):
        return Contents([without_faces(path, positions, colors, _columns(edges, "vertex1 vertex2"))])

    given = {"normals": _columns(vertices, "nx ny nz"), "uvs": _columns(vertices, *_UVS), "colors": colors}
    attributes = {name: Attribute(values) for name, values in given.items() if values is not None}
    owners = np.repeat(np.arange(len(sizes)), polygons.triangle_counts(sizes))
    if colors is None and (face_colors := _colors(faces)) is not None:
        attributes["colors"] = Attribute(face_colors, np.repeat(owners, 3))
    if (uvs := faces.lists.get("texcoord")) and np.array_equal(uvs.sizes, 2 * sizes):
        attributes["uvs"] = Attribute(uvs.items.reshape(-1, 2).astype(float), places)

    # MeshLab names the textures in comments, and gives each face the number of its own.
    names = [text.split(None, 1)[-1] for text in comments if text.lower().startswith("texturefile ")]
    pictures = Pictures(path)
    textures = dict(enumerate(map(pictures.get, names))) if "uvs" in attributes else {}
    choices = faces.columns["texnumber"][owners] if len(textures) > 1 and "texnumber" in faces.columns else None
    parts = {0: slice(None)} if choices is None else {int(each): choices == each for each in np.unique(choices)}
    plain = Material(double_sided=True)
    meshes = []
    for number, chosen in parts.items():
        texture = textures.get(number)
        own = {
            name: Attribute(values, None if rows is None else rows.reshape(-1, 3)[chosen])
            for name, (values, rows) in attributes.items()
            if name != "colors" or texture is None  # beside a texture they repeat it, and would darken it
        }
        geometry = build_geometry(positions, corners[places[chosen]], own, whole=len(parts) == 1)
        material = plain if texture is None else Material(texture=texture, double_sided=True, alpha_mode="opaque")
        meshes.append(Mesh(geometry, dress(geometry, material)))
    return Contents(meshes, plain=plain)


def _columns(table: Table, *spellings: str) -> np.ndarray | None:
    """The first of these sets of columns that the table has, as floats."""
    for names in map(str.split, spellings):
        if all(name in table.columns for name in names):
            columns = [table.columns[name] for name in names]
            with np.errstate(invalid="ignore"):  # a signalling NaN
                return np.column_stack(columns).astype(np.result_type(np.float32, *columns), copy=False)
    return None


def _colors(table: Table) -> np.ndarray | None:
    """Red, green and blue from 0 to 1. Alpha is left out, since scanners leave it at 0."""
    for spelling in _COLORS:
        if (values := _columns(table, spelling)) is not None:
            kind = table.types[spelling.split()[0]]
            if kind.kind == "f":
                return unit_colors(values)
            return (values / (65535 if values.max() > 255 else 255)).clip(0, 1)
    splats = _columns(table, "f_dc_0 f_dc_1 f_dc_2")
    return None if splats is None else unit_colors((0.5 + _SPLAT_GAIN * splats).clip(0, 1))


def _indices(table: Table, element: str, vertex_count: int) -> Lists:
    lists = table.lists.get("vertex_indices") or table.lists.get("vertex_index")
    if lists is None:
        raise ValueError(f"element {element!r} needs the list property 'vertex_indices'")
    items, sizes = lists
    if element == "tristrips":  # -1 starts another strip
        items = np.insert(items.astype(float), np.cumsum(sizes), -1)
        sizes = np.diff(np.flatnonzero(items == -1), prepend=-1) - 1
        items = items[items != -1]
    wrong = first_outside(
        np.where(items == np.floor(items), items, -1) if items.dtype.kind == "f" else items, vertex_count
    )
    if wrong is not None:
        cause = f"there is no vertex {items[wrong]:.10g}; the file has {vertex_count:,}, numbered from 0"
        raise ValueError(f"{element} {row_of(sizes, wrong):,}: {cause}")
    return Lists(items.astype(np.intp), sizes)
