"""Small model files, written out, and ways to look at what was loaded from them."""

import base64
import io
import json
import struct

import numpy as np
from PIL import Image

import marey

TRIANGLE = np.array([(0, 0, 0), (1, 0, 0), (0, 2, 0)], float)
CUBE = np.array([(x, y, z) for x in (0, 1) for y in (0, 1) for z in (0, 1)], float)
CUBE_QUADS = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
CUBE_FACES = np.array([(a, b, c) for a, *rest in CUBE_QUADS for b, c in (rest[:2], rest[1:])])


def words(values):
    return " ".join(f"{value:.17g}" for value in np.ravel(values))


def png(color="red", mode="RGB"):
    buffer = io.BytesIO()
    Image.new(mode, (2, 2), color).save(buffer, "PNG")
    return buffer.getvalue()


def binary_stl(triangles=(TRIANGLE,), header=b""):
    facets = b"".join(struct.pack("<12fH", 0, 0, 0, *np.ravel(each), 0) for each in triangles)
    return header.ljust(80) + struct.pack("<I", len(triangles)) + facets


def text_stl(triangles=(TRIANGLE,)):
    loops = ("".join(f"  vertex {words(corner)}\n" for corner in each) for each in triangles)
    facets = "".join(f"facet normal 0 0 1\n outer loop\n{loop} endloop\nendfacet\n" for loop in loops)
    return f"solid outer vertex cover\n{facets}endsolid outer vertex cover\n"


def source(name, rows):
    rows = np.asarray(rows)
    return f"""<source id="{name}"><float_array id="{name}-array" count="{rows.size}">{words(rows)}</float_array>
<technique_common><accessor source="#{name}-array" count="{len(rows)}" stride="{rows.shape[1]}"/></technique_common>
</source>"""


VERTEX = '<input semantic="VERTEX" source="#vertices" offset="0"/>'
INSTANCE = '<instance_geometry url="#shape"/>'


def dae(positions=CUBE, primitives=None, *, asset="<up_axis>Z_UP</up_axis>", nodes=f"<node>{INSTANCE}</node>", more=""):
    primitives = primitives or f'<triangles count="12" material="paint">{VERTEX}<p>{words(CUBE_FACES)}</p></triangles>'
    return f"""<?xml version="1.0" encoding="utf-8"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset>{asset}</asset>
<library_geometries><geometry id="shape"><mesh>{source("points", positions)}
<vertices id="vertices"><input semantic="POSITION" source="#points"/></vertices>
{primitives}
</mesh></geometry></library_geometries>{more}
<library_visual_scenes><visual_scene id="scene">{nodes}</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#scene"/></scene></COLLADA>"""


def effect(shading, parameters=""):
    """The libraries that define the material "paint"."""
    return f"""<library_materials><material id="paint"><instance_effect url="#look"/></material></library_materials>
<library_effects><effect id="look"><profile_COMMON>{parameters}<technique><phong>{shading}</phong></technique>
</profile_COMMON></effect></library_effects>"""


def names(name, text):
    return f'<source id="{name}"><Name_array>{text}</Name_array></source>'


def inputs(**sources):
    return "".join(
        f'<input semantic="{semantic}" source="#{url}" offset="{n}"/>'
        for n, (semantic, url) in enumerate(sources.items())
    )


def skinned(joint, influences="0 0 " * 8, inverse_bind=(1, 1, 1), more="", **options):
    skin = names("joints", "bone") + source("binds", [np.diag([*inverse_bind, 1]).ravel()]) + source("weights", [[1]])
    skin += f"<joints>{inputs(JOINT='joints', INV_BIND_MATRIX='binds')}</joints><vertex_weights>"
    skin += f"{inputs(JOINT='joints', WEIGHT='weights')}<vcount>{'1 ' * 8}</vcount><v>{influences}</v></vertex_weights>"
    nodes = '<node><translate>9 9 9</translate><instance_controller url="#skin"><skeleton>#hip</skeleton>'
    nodes += f'</instance_controller></node><node sid="bone"/><node id="hip" sid="bone">{joint}</node>'
    more += f'<library_controllers><controller id="skin"><skin source="#shape">{skin}</skin></controller>'
    return dae(100 * CUBE, nodes=nodes, more=more + "</library_controllers>", **options)


def animation(target, values, kind="LINEAR", **handles):
    parts = source("t", [[0], [2]]) + source("v", values) + names("k", f"{kind} {kind}")
    parts += "".join(source(name, rows) for name, rows in handles.items())
    sampler = inputs(INPUT="t", OUTPUT="v", INTERPOLATION="k", **{name: name for name in handles})
    parts += f'<sampler id="s">{sampler}</sampler><channel source="#s" target="hip/{target}"/>'
    return f'<library_animations><animation id="move">{parts}</animation></library_animations>'


STACK = f'<matrix sid="m">{words(np.eye(4))}</matrix><translate sid="t">0 0 0</translate>'
STACK += '<rotate sid="r">0 0 1 0</rotate><scale>0.01 0.01 0.01</scale>'
EASED = {"OUT_TANGENT": [(2 / 3, 0), (2, 8)], "IN_TANGENT": [(0, 0), (4 / 3, 8)]}


def glb(positions):
    data = np.asarray(positions, "<f4").tobytes()
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "name": "base"}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": len(positions), "type": "VEC3"}],
        "bufferViews": [{"buffer": 0, "byteLength": len(data)}],
        "buffers": [{"byteLength": len(data), "uri": f"data:;base64,{base64.b64encode(data).decode()}"}],
    }
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text


def robot(*parts):
    return '<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">\n' + "\n".join(parts) + "\n</robot>"


def link(name, shape="", more=""):
    return f'<link name="{name}">' + (shape and f"<visual><geometry>{shape}</geometry>{more}</visual>") + "</link>"


def joint(name, kind, parent, child, more=""):
    return f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>{more}</joint>'


def meshes(node):
    return [each for each in node.walk() if isinstance(each, marey.Mesh)]


def triangles(node):
    """(F, 3, 3) in the world."""
    return np.concatenate([each.to_world(each.geometry.positions)[each.geometry.faces] for each in meshes(node)])


def areas(node):
    """Each triangle's normal, as long as its area."""
    a, b, c = triangles(node).transpose(1, 0, 2)
    return np.cross(b - a, c - a) / 2
