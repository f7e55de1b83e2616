"""A node that draws triangles."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Unpack

from marey.keywords import spell_checked
from marey.maths.arrays import frozen
from marey.scene.color import ColorLike
from marey.scene.drawable import Drawable, Placement
from marey.scene.edits import Setting, one_of
from marey.scene.geometry.buffers import Float32s, Positions, as_float32
from marey.scene.geometry.deformation import Morphs, Skin, deform
from marey.scene.geometry.geometry import Geometry
from marey.scene.geometry.shape import Shape
from marey.scene.graph.node import Node
from marey.scene.material import Material

STYLES = ("solid", "flat", "wireframe", "hidden-line", "edges")

_NO_WEIGHTS = frozen(np.zeros(0, np.float32))


class Mesh(Drawable):
    """A geometry and a material at a pose. Other meshes may share either.

    `style` is "solid", "flat", "wireframe", "hidden-line" or "edges", or None for the renderer's. `morphs` blend the
    vertices by `weights`, and then `skin` moves them with its joints. `color` replaces the material's, for this mesh
    alone. The renderer sets `id`.
    """

    style: Setting[str | None] = Setting(one_of(None, *STYLES))
    _skin: Skin | None = None
    _morphs: Morphs | None = None
    _weights: Float32s = _NO_WEIGHTS
    _posed: tuple[Shape, bytes, Shape] | None = None
    """The last deformation: the shape at rest, the weights and joint matrices, and the result."""
    _refused: ClassVar[Mapping[str, str]] = {
        "vertices positions": "assign mesh.geometry.positions",
        "faces normals uvs colors vertex_colors": "assign a new Geometry to mesh.geometry",
    }

    @spell_checked
    def __init__(
        self,
        geometry: Geometry,
        material: Material | None = None,
        *,
        color: ColorLike | None = None,
        style: str | None = None,
        skin: Skin | None = None,
        morphs: Morphs | None = None,
        weights: ArrayLike | None = None,
        **placement: Unpack[Placement],
    ) -> None:
        super().__init__(**placement)
        self._geometry = _fitting(geometry, skin, morphs)
        self._material = _as_material(material)
        if color is not None:
            self.color = color
        self.style = style
        if skin is not None:
            self._skin = skin
        if morphs is not None:
            self._morphs, self._weights = morphs, frozen(np.zeros(len(morphs), np.float32))
        if weights is not None:
            self.weights = weights

    @property
    def geometry(self) -> Geometry:
        return self._geometry

    @geometry.setter
    def geometry(self, geometry: Geometry) -> None:
        self._geometry = _fitting(geometry, self._skin, self._morphs)
        self._revise()

    @property
    def material(self) -> Material:
        return self._material

    @material.setter
    def material(self, material: Material | None) -> None:
        self._material = _as_material(material)
        self._revise()

    @property
    def color(self) -> ColorLike:
        """The material's colour. Assigning it gives this mesh a copy of the material, so that no other mesh changes."""
        return self._material.color

    @color.setter
    def color(self, color: ColorLike) -> None:
        self._paint("color", color)

    @property
    def opacity(self) -> float:
        """The material's opacity. Like `color`, assigning it changes this mesh alone."""
        return self._material.opacity

    @opacity.setter
    def opacity(self, opacity: float) -> None:
        self._paint("opacity", opacity)

    @property
    def skin(self) -> Skin | None:
        return self._skin

    @skin.setter
    def skin(self, skin: Skin | None) -> None:
        _fitting(self._geometry, skin, None)
        self._skin, self._posed = skin, None
        self._revise()

    @property
    def morphs(self) -> Morphs | None:
        return self._morphs

    @property
    def weights(self) -> Float32s:
        """How much of each morph target is applied. The array is read-only: assign a whole one."""
        return self._weights

    @weights.setter
    def weights(self, weights: ArrayLike) -> None:
        if self._morphs is None and np.size(weights):
            raise ValueError(f"{self._label} has no morph targets to weigh")
        self._weights = frozen(as_float32(weights, "weights", (len(self._weights),)))

    @property
    def deforms(self) -> bool:
        """Whether `shape` can change with poses and weights, which do not count as edits."""
        return self._skin is not None or self._morphs is not None

    @property
    def shape(self) -> Shape:
        """The geometry, morphed and skinned, in this node's frame. It is the same object while nothing changes."""
        rest, skin = self._geometry.shape, self._skin
        if not self.deforms:
            return rest
        matrices = None if skin is None else skin.matrices(self)
        pose = self._weights.tobytes() + (b"" if matrices is None else matrices.tobytes())
        posed = self._posed
        if posed is None or posed[0] is not rest or posed[1] != pose:
            posed = self._posed = rest, pose, deform(rest, self._morphs, self._weights, skin, matrices)
        return posed[2]

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_posed": None}

    def _paint(self, name: str, value: Any) -> None:
        material = self._material.copy()
        setattr(material, name, value)
        self.material = material

    def _vertices(self) -> Positions:
        return self.shape.drawn_positions

    def _triangles(self) -> int:
        return len(self._geometry.faces)

    def _relink(self, copies: dict[Node, Node]) -> None:
        super()._relink(copies)
        if self._skin is not None:
            self._skin = self._skin.on([copies.get(joint, joint) for joint in self._skin.joints])


class Ground(Mesh):
    """A floor or terrain that comes with a model. It replaces the default floor, and is not framed."""


def _fitting(geometry: Geometry, skin: Skin | None, morphs: Morphs | None) -> Geometry:
    if not isinstance(geometry, Geometry):
        advice = ": convert it with Geometry.from_trimesh" if hasattr(geometry, "visual") else ""
        raise TypeError(f"a mesh needs a Geometry, not {type(geometry).__name__}{advice}")
    for part in (skin, morphs):
        if part is not None and part.vertex_count != len(geometry.positions):
            raise ValueError(
                f"the geometry has {len(geometry.positions):,} vertices, "
                f"but its {type(part).__name__} has {part.vertex_count:,}"
            )
    return geometry


def _as_material(material: Material | None) -> Material:
    if material is not None and not isinstance(material, Material):
        raise TypeError(f"a mesh needs a Material, such as Material(color='red'), not {type(material).__name__}")
    return Material() if material is None else material
