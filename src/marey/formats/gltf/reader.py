"""From a .gltf or .glb file to its default scene and its animations."""

from pathlib import Path

import numpy as np

from marey.formats.contents import Contents
from marey.formats.gltf.animations import Animations
from marey.formats.gltf.claims import check_claims
from marey.formats.gltf.document import Document
from marey.formats.gltf.extensions import check_extensions
from marey.formats.gltf.lights import expose
from marey.formats.gltf.materials import Materials
from marey.formats.gltf.nodes import Nodes
from marey.formats.gltf.tree import Tree
from marey.formats.options import LoadOptions
from marey.motion.clip import Clip
from marey.motion.skeleton import add_bones
from marey.scene.graph.node import Node


@np.errstate(all="ignore")  # Numbers that are not finite are refused where they matter, with their place.
def read(path: Path, options: LoadOptions) -> Contents:
    document = Document(path)
    check_extensions(document)
    tree = Tree(document)
    check_claims(document, tree.shown)
    materials = Materials(document)
    nodes = Nodes(document, tree, materials)

    animations, sources = Animations(document, nodes), document.all("animations")
    motions = list(map(animations.tracks, sources))
    if motions and not any("mesh" in node for node in tree.shown) and (joints := _joints(document, nodes)):
        add_bones(joints, motions, options.bone_size)
    clips = [Clip(tracks, name=source.name) for source, tracks in zip(sources, motions, strict=True)]
    if document.all("lights"):  # Last, so that no error waits for the skinning kernel to compile.
        expose(nodes.roots)
    left = np.array([-1.0, 0, 0]) if "VRM" in document.root.texts("extensionsUsed") else None  # VRM 0 faces -Z.
    default = animations.together(clips)
    return Contents(nodes.roots, clips=clips, default_clip=default, up="y", left=left, plain=materials.plain)


def _joints(document: Document, nodes: Nodes) -> list[Node]:
    """The skeleton of a file that holds motion but no mesh: the joints of its skins, or else its bare nodes."""
    listed = [joint for skin in document.all("skins") for joint in document.many("nodes", skin, "joints")]
    found = (nodes.made.get(source) for source in dict.fromkeys(listed or nodes.made))
    return [node for node in found if type(node) is Node]
