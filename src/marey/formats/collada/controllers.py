"""A <controller>'s skin and morph targets."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from marey import limits
from marey.formats.collada.document import Document
from marey.formats.collada.geometry import Sources, whole_number
from marey.formats.collada.transforms import transform
from marey.formats.markup import Element
from marey.formats.meshes.indexing import first_outside
from marey.formats.meshes.polygons import runs
from marey.formats.numerals import numbers, vector
from marey.scene.geometry.deformation import Morphs, Skin
from marey.scene.graph.node import Node


class Controlled:
    """The `geometry` that an instance shows, and the `skin` and `morph` elements that deform it, if any."""

    def __init__(self, document: Document, instance: Element) -> None:
        self._document = document
        found: dict[str, Element] = {}
        url, passed = instance.attribute("url"), set()
        while instance.tag == "instance_controller" and url not in passed:  # a geometry may have its controller's id
            controller = document.find("controller", url)
            if controller is None:
                break
            passed.add(url)
            deformer = controller.child("*[@source]")
            found.setdefault(deformer.tag, deformer)
            url = deformer.attribute("source")
        self.geometry, self.skin, self.morph = document.require("geometry", url), found.get("skin"), found.get("morph")

    @cached_property
    def bind_shape(self) -> np.ndarray:
        text = None if self.skin is None else self.skin.findtext("bind_shape_matrix")
        return np.eye(4) if text is None else transform("matrix", vector(text, 16, "<bind_shape_matrix>"))

    def morphs(self, rows: np.ndarray) -> tuple[Morphs | None, np.ndarray | None]:
        """The targets for the vertices at these `rows` of the file's positions, and their weights."""
        if self.morph is None:
            return None, None
        with self.morph.place():
            sources = Sources(self._document, self.morph)
            names = sources.names(_input(self.morph, "targets", "MORPH_TARGET"))
            weights = sources.table(_input(self.morph, "targets", "MORPH_WEIGHT"), 1)[:, 0]
            base = self._positions(self.geometry)
            limits.check("vertices of morph targets", len(names) * len(base), limits.VERTICES)
            targets = [self._positions(self._document.require("geometry", name)) for name in names]
            if any(each.shape != base.shape for each in targets):
                raise ValueError(f"each target needs the {len(base):,} vertices of its base")
            offsets = np.reshape(targets, (len(names), *base.shape))
            offsets -= 0 if self.morph.get("method") == "RELATIVE" else base
            return Morphs(offsets[:, rows], names=names), weights

    def bound(self, rows: np.ndarray, find_joint: Callable[[str], Node], unmoved: Node) -> Skin | None:
        """The skin of the vertices at `rows`. One that no joint carries stays where it was bound, under `unmoved`."""
        if self.skin is None or self.skin.first("vertex_weights") is None:
            return None
        with self.skin.place():
            sources = Sources(self._document, self.skin)
            joints = list(map(find_joint, sources.names(_input(self.skin, "joints", "JOINT"))))
            inverse_binds = transform("matrix", sources.table(_input(self.skin, "joints", "INV_BIND_MATRIX"), 16))
            if len(inverse_binds) != len(joints):
                raise ValueError(f"it has {len(joints)} joints, but {len(inverse_binds)} inverse bind matrices")
            indices, weights = _influences(self.skin, sources, len(joints))
            if first_outside(rows, len(indices)) is not None:
                raise ValueError(f"<vertex_weights> covers only {len(indices):,} of the vertices")
            binds = np.concatenate([inverse_binds, np.eye(4)[None]]) @ self.bind_shape
            return Skin([*joints, unmoved], indices[rows], weights[rows], binds)

    def _positions(self, geometry: Element) -> np.ndarray:
        mesh = geometry.child("mesh")
        return Sources(self._document, mesh).table(_input(mesh, "vertices", "POSITION"), 3)


def _influences(skin: Element, sources: Sources, joint_count: int) -> tuple[np.ndarray, np.ndarray]:
    """(V, K) joints and weights. The file's joint -1, which is the bind shape itself, becomes `joint_count`."""
    holder = skin.child("vertex_weights")
    joint, weight = (_input(skin, "vertex_weights", semantic) for semantic in ("JOINT", "WEIGHT"))
    width = 1 + max(whole_number(each, "offset", 0) for each in holder.all("input"))
    counts, items = (numbers(holder.findtext(tag), np.int64) for tag in ("vcount", "v"))
    if first_outside(counts, len(items) + 1) is not None or counts.sum() * width != len(items):
        raise ValueError("<vcount> does not add up to the influences in <v>")
    chosen, rows = (items[whole_number(each, "offset", 0) :: width] for each in (joint, weight))
    table = sources.table(weight, 1)[:, 0]
    if first_outside(chosen + 1, joint_count + 1) is not None or first_outside(rows, len(table)) is not None:
        raise ValueError("<v> refers to a joint or a weight that is not there")
    shape = len(counts), int(counts.max(initial=1))
    limits.check("skin weights", shape[0] * shape[1], limits.VERTICES)
    indices, weights = np.full(shape, joint_count), np.zeros(shape)
    places = np.repeat(np.arange(len(counts)), counts), runs(counts)
    indices[places], weights[places] = chosen % (joint_count + 1), table[rows]
    loose = ~weights.any(axis=1)
    indices[loose, 0], weights[loose, 0] = joint_count, 1
    return indices, weights


def _input(owner: Element, tag: str, semantic: str) -> Element:
    found = owner.first(f"{tag}/input[@semantic='{semantic}']")
    if found is None:
        raise ValueError(f"<{tag}> needs an <input> for {semantic}")
    return found
