"""Writes small glTF files for the tests."""

import base64
import io
import json
import struct

import numpy as np
from PIL import Image

import marey

TRIANGLE = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
SQUARE = [[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]
COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


class Builder:
    """A glTF file in the making. Each method appends to one of its lists and returns the new index."""

    def __init__(self, folder):
        self.folder = folder
        self.json = {"asset": {"version": "2.0"}}
        self.data = bytearray()

    def add(self, kind, /, **fields):
        self.json.setdefault(kind, []).append(fields)
        return len(self.json[kind]) - 1

    def view(self, data, **fields):
        self.data += bytes(-len(self.data) % 4)
        offset = len(self.data)
        self.data += data
        return self.add("bufferViews", buffer=0, byteOffset=offset, byteLength=len(data), **fields)

    def accessor(self, values, dtype="float32", **fields):
        rows = np.array(values, dtype).reshape(len(values), -1)
        return self.layout(len(rows), rows.shape[1], dtype, bufferView=self.view(rows.tobytes()), **fields)

    def layout(self, count, width, dtype="float32", **fields):
        return self.add("accessors", count=count, type=TYPES[width], componentType=COMPONENTS[dtype], **fields)

    def sparse(self, rows, values):
        """The `sparse` field of a float accessor."""
        return {
            "count": len(rows),
            "indices": {"bufferView": self.view(np.uint16(rows).tobytes()), "componentType": 5123},
            "values": {"bufferView": self.view(np.float32(values).tobytes())},
        }

    def primitive(self, positions=TRIANGLE, indices=None, **fields):
        """A primitive's JSON. Fields in capitals are attributes; they and `positions` are values or an accessor."""
        attributes = {"POSITION": positions} | {name: fields.pop(name) for name in list(fields) if name.isupper()}
        fields["attributes"] = {
            name: values if isinstance(values, int) else self.accessor(values) for name, values in attributes.items()
        }
        if indices is not None:
            fields["indices"] = indices if isinstance(indices, int) else self.accessor(indices, "uint16")
        return fields

    def mesh(self, *arguments, **fields):
        return self.add("meshes", primitives=[self.primitive(*arguments, **fields)])

    def part(self, *arguments, **fields):
        """A node named "part", with a mesh of one primitive."""
        return self.add("nodes", name="part", mesh=self.mesh(*arguments, **fields))

    def texture(self, pixels, **fields):
        return self.add("textures", source=self.add("images", bufferView=self.view(encoded(pixels))), **fields)

    def animation(self, node, path, times, output, interpolation="LINEAR", **fields):
        output = output if isinstance(output, int) else self.accessor(output)
        sampler = {"input": self.accessor(times), "output": output, "interpolation": interpolation}
        channel = {"sampler": 0, "target": {"node": node, "path": path}}
        return self.add("animations", samplers=[sampler], channels=[channel], **fields)

    def light(self, **fields):
        """The `extensions` field of a node that holds a new light."""
        lights = self.json.setdefault("extensions", {"KHR_lights_punctual": {"lights": []}})
        lights["KHR_lights_punctual"]["lights"].append(fields)
        return {"KHR_lights_punctual": {"light": len(lights["KHR_lights_punctual"]["lights"]) - 1}}

    def glb(self):
        text = json.dumps({"buffers": [{"byteLength": len(self.data)}]} | self.json).encode()
        text += b" " * (-len(text) % 4)
        data = self.data + bytes(-len(self.data) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN\0") + data
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks

    def text(self, uri=None):
        buffer = {"byteLength": len(self.data), "uri": uri or data_uri(self.data)}
        return json.dumps({"buffers": [buffer]} | self.json, indent=1, ensure_ascii=False)

    def load(self, contents=None, **options):
        """Load the file as a GLB, or else `contents`, in its own coordinates."""
        contents = self.glb() if contents is None else contents
        path = self.folder / ("model.gltf" if isinstance(contents, str) else "model.glb")
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return marey.load(path, **{"up": "z"} | options)


def data_uri(data):
    return "data:application/octet-stream;base64," + base64.b64encode(data).decode()


def encoded(pixels, kind="PNG"):
    file = io.BytesIO()
    Image.fromarray(np.uint8(pixels)).save(file, kind, lossless=True)
    return file.getvalue()


def everything(file):
    """Fill `file` with one of nearly every kind of object, of which the first node's mesh is skinned and morphed."""
    square = file.accessor(SQUARE)
    texture = {"index": file.texture([[[255, 0, 0], [0, 0, 255]]], sampler=file.add("samplers", wrapS=33071))}
    texture["extensions"] = {"KHR_texture_transform": {"offset": [0.5, 0], "rotation": 1, "scale": [2, 2]}}
    pbr = {"baseColorTexture": texture, "baseColorFactor": [1, 1, 1, 0.5], "metallicFactor": 0}
    material = file.add("materials", pbrMetallicRoughness=pbr, alphaMode="BLEND", emissiveFactor=[0, 0.1, 0])
    glossy = {"KHR_materials_pbrSpecularGlossiness": {"diffuseTexture": {"index": 0}, "specularFactor": [0.5] * 3}}
    body = file.mesh(
        square,
        [0, 1, 2, 0, 2, 3],
        material=material,
        NORMAL=[[0, 0, 1]] * 4,
        TEXCOORD_0=file.accessor([[0, 0], [255, 0], [255, 255], [0, 255]], "uint8", normalized=True),
        COLOR_0=[[1, 1, 1]] * 4,
        JOINTS_0=file.accessor([[0, 1, 0, 0]] * 4, "uint8"),
        WEIGHTS_0=[[0.5, 0.5, 0, 0]] * 4,
        targets=[{"POSITION": file.layout(4, 3, sparse=file.sparse([1], [[0, 0, 1]]))}],
    )
    skin = file.add("skins", joints=[1, 2], inverseBindMatrices=file.accessor([np.eye(4)] * 2))
    file.add("nodes", name="body", mesh=body, skin=skin, weights=[0.5])
    file.add("nodes", name="hip", children=[2], matrix=np.diag([1.0, 2, 1, 1]).ravel().tolist())
    file.add("nodes", name="knee", translation=[0, 1, 0], rotation=[0, 0, 0, 1], scale=[1, 1, 1])
    shiny = file.add("materials", extensions=glossy)
    strokes = file.add("meshes", primitives=[file.primitive(square, mode=mode, material=shiny) for mode in (0, 2, 5)])
    instances = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": square}}}
    file.add("nodes", mesh=strokes, extensions=instances)
    camera = file.add("cameras", type="perspective", perspective={"yfov": 1, "znear": 0.1, "zfar": 10})
    light = file.light(type="spot", intensity=500, range=9, spot={"outerConeAngle": 0.5})
    file.add("nodes", camera=camera, extensions=light, translation=[0, 0, 4])
    file.json["scene"] = file.add("scenes", nodes=[0, 1, 3, 4])
    file.animation(2, "rotation", [0, 1], [[0, 0, 0, 1]] * 6, "CUBICSPLINE")
    file.animation(0, "weights", [0, 1], [0, 1])
