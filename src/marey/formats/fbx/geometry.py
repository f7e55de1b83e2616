"""A mesh's polygons, and the layers that give them normals, texture coordinates, colours and materials."""

import numpy as np

from marey.formats.fbx.syntax import Record
from marey.formats.meshes import polygons
from marey.formats.meshes.indexing import Attribute, build_geometry, first_outside
from marey.formats.meshes.materials import unit_colors
from marey.maths.arrays import Ints
from marey.scene.geometry.geometry import Geometry


class Polygons:
    def __init__(self, record: Record) -> None:
        self._record = record
        self.positions = record.array("Vertices", 3).astype(float)
        indices = record.indices("PolygonVertexIndex")
        is_last = indices < 0  # A polygon's last corner has its bits inverted.
        self._corners = np.where(is_last, ~indices, indices)
        if (wrong := first_outside(self._corners, len(self.positions))) is not None:
            raise ValueError(f"a polygon uses vertex {self._corners[wrong]}, but there are {len(self.positions):,}")
        is_last[-1:] = True
        sizes = np.diff(np.flatnonzero(is_last), prepend=-1)
        self._polygon_of = np.repeat(np.arange(len(sizes)), sizes)
        self._triangles = polygons.triangulate(self.positions, self._corners, sizes)

    def parts(self) -> list[tuple[int, int, Ints]]:
        """Each material's number, a texture's number (in version 6) or -1, and the triangles that have both."""
        count = len(self._triangles)
        if not count:
            return []
        materials = self._per_triangle("LayerElementMaterial", "Materials", 0)
        textures = self._per_triangle("LayerElementTexture", "TextureId", -1)
        order = np.lexsort((textures, materials))
        starts = np.flatnonzero(np.diff(materials[order]) | np.diff(textures[order])) + 1
        return [
            (materials.item(each[0]), textures.item(each[0]), self._triangles[each]) for each in np.split(order, starts)
        ]

    def geometry(self, triangles: Ints, uv_set: str | None, *, with_colors: bool) -> tuple[Geometry, Ints]:
        """Some of its triangles, and the row of `positions` for each of their vertices."""
        uv_sets = self._record.all("LayerElementUV")
        uvs = next((each for each in uv_sets if each.value("Name") == uv_set), self._record.child("LayerElementUV"))
        places = triangles.ravel()
        layers = {
            "normals": self._layer(self._record.child("LayerElementNormal"), "Normals", "NormalsIndex", 3, places),
            "uvs": self._layer(uvs, "UV", "UVIndex", 2, places),
        }
        colors = with_colors and self._layer(self._record.child("LayerElementColor"), "Colors", "ColorIndex", 4, places)
        if colors and np.ptp(colors.values[:, :3], axis=0).any():  # one colour all over is an unused layer
            layers["colors"] = Attribute(unit_colors(colors.values[:, :3]), colors.rows)
        attributes = {name: layer for name, layer in layers.items() if layer}
        whole = len(triangles) == len(self._triangles)
        return build_geometry(self.positions, self._corners[places], attributes, whole=whole)

    def _layer(self, layer: Record, name: str, index_name: str, width: int, places: Ints) -> Attribute | None:
        values, rows = layer.array(name, width), self._mapped(layer, places)
        if not len(values) or rows is None:
            return None
        if layer.value("ReferenceInformationType") != "Direct" and len(indices := layer.indices(index_name)):
            rows = indices.take(rows, mode="clip").clip(0)  # -1 marks a corner that has none
        if (wrong := first_outside(rows, len(values))) is not None:
            raise ValueError(f"a corner uses row {rows[wrong]} of {name}, but there are {len(values):,}")
        return Attribute(values, rows)

    def _per_triangle(self, layer_name: str, name: str, default: int) -> Ints:
        layer = self._record.child(layer_name)
        numbers, rows = layer.indices(name), self._mapped(layer, self._triangles[:, 0])
        return (
            numbers.take(rows, mode="clip")
            if len(numbers) and rows is not None
            else np.full(len(self._triangles), default)
        )

    def _mapped(self, layer: Record, places: Ints) -> Ints | None:
        """The entry of a layer for each of some corners."""
        match layer.value("MappingInformationType"):
            case "ByPolygonVertex":
                return places
            case "ByVertice" | "ByVertex" | "ByControlPoint":
                return self._corners[places]
            case "ByPolygon":
                return self._polygon_of[places]
            case "AllSame":
                return np.zeros_like(places)
        return None
