"""About how much memory a subject takes, for the caches that keep one alive."""

from marey.scene.graph.node import Node
from marey.scene.mesh import Mesh
from marey.scene.strokes import Stroke

_NODE_BYTES, _VERTEX_BYTES = 2000, 200
"""With what is made of each in order to draw it."""


def footprint(subject: Node) -> int:
    """In bytes. What several of its nodes share counts once."""
    nodes = list(subject.walk())
    meshes = [node for node in nodes if isinstance(node, Mesh)]
    images = {texture.image for mesh in meshes for texture in mesh.material.frozen.textures if texture}
    vertices = sum(len(geometry.positions) for geometry in {mesh.geometry for mesh in meshes})
    vertices += sum(len(node.positions) for node in nodes if isinstance(node, Stroke))
    return _NODE_BYTES * len(nodes) + _VERTEX_BYTES * vertices + sum(2 * each.pixels.nbytes for each in images)
