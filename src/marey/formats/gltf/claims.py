"""What a file's JSON says that it will take to load, checked before any of it is decoded.

Nodes share meshes and primitives share accessors, so a file of a few kilobytes can describe any amount.
"""

from collections import Counter
from collections.abc import Hashable, Iterable

from marey import limits
from marey.formats.errors import reading
from marey.formats.gltf import meshopt
from marey.formats.gltf.document import Document
from marey.formats.gltf.element import Element
from marey.formats.gltf.meshes import drawn_primitives, shape_key
from marey.formats.gltf.vertices import TRIANGLES, index_count

_ATTRIBUTE_BYTES = 16
"""The most that one attribute of a vertex takes."""
_KEY_BYTES = 32
"""The same for one element of an animation's output."""


def check_claims(document: Document, nodes: Iterable[Element]) -> None:
    """Raise `ValueError` if drawing `nodes` would go past marey's limits."""
    for view in document.all("bufferViews"):
        if packed := view.extension(*meshopt.EXTENSIONS):
            size = packed.integer("count") * packed.integer("byteStride")
            with reading(packed.place):
                document.reserve(size)
    for animation in document.all("animations"):
        samplers = animation.children("samplers")
        counts = [document.one("accessors", sampler, "output").integer("count") for sampler in samplers]
        with reading(animation.place):
            document.reserve(_KEY_BYTES * sum(counts))
    _check_meshes(document, nodes)


def _check_meshes(document: Document, nodes: Iterable[Element]) -> None:
    uses: Counter[Element] = Counter()
    for node in nodes:
        if "mesh" in node:
            uses[document.one("meshes", node, "mesh")] += instance_count(document, node)
    limits.check("nodes", uses.total(), limits.NODES)
    shapes: set[Hashable] = set()
    parts = triangles = 0
    for mesh, copies in uses.items():
        for primitive in drawn_primitives(document, mesh):
            indices, mode = index_count(document, primitive), primitive.integer("mode", TRIANGLES)
            size = _decoded_size(document, primitive, indices)
            key = shape_key(document, primitive, mesh)
            parts += copies
            triangles += copies * (indices // 3 if mode == TRIANGLES else indices if mode > TRIANGLES else 0)
            with reading(primitive.place):
                limits.check("nodes", parts, limits.NODES)
                limits.check("triangles", triangles, limits.TRIANGLES)
                # Lines and points hold their own vertices.
                document.reserve(size * (copies if mode < TRIANGLES else key not in shapes))
            shapes.add(key)


def instance_count(document: Document, node: Element) -> int:
    """How many times a node draws its mesh."""
    attributes = instancing(node)
    return max((document.one("accessors", attributes, name).integer("count") for name in attributes), default=1)


def instancing(node: Element) -> Element:
    """The accessors that place the copies of a node's mesh, by name. There are none unless it is instanced."""
    return node.child("extensions").child("EXT_mesh_gpu_instancing").child("attributes")


def _decoded_size(document: Document, primitive: Element, indices: int) -> int:
    attributes = primitive.child("attributes")
    vertices = document.one("accessors", attributes, "POSITION").integer("count")
    if primitive.extension("KHR_draco_mesh_compression") is None:
        vertices = min(vertices, indices)
    return 4 * indices + _ATTRIBUTE_BYTES * vertices * (len(list(attributes)) + 3 * len(primitive.children("targets")))
