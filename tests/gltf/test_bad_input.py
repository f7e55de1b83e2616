"""A wrong file gives a `LoadError` that names the file, the element and the cause."""

import struct
import zlib

import numpy as np
import pytest
from gltf.building import SQUARE, encoded, everything
from platforms import NO_SUCH_FILE

import marey

PRIMITIVE = "meshes.0.primitives.0"


def assign(tree, path, value):
    *way, last = [int(step) if step.isdigit() else step for step in path.split(".")]
    for step in way:
        tree = tree[step]
    tree[last] = value


def refused(file, message, contents=None):
    with pytest.raises(marey.LoadError) as caught:
        file.load(contents)
    assert str(caught.value).startswith(str(file.folder / "model.gl"))
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("asset.version", "1.0", "it is glTF version 1.0"),
        ("scene", 3, "scene refers to scenes[3], but the file has 1"),
        ("scenes.0.nodes", [-1], "scenes[0].nodes must be a list of indices"),
        ("nodes.2.children", [1], "nodes[1] is its own ancestor"),
        ("nodes.0.children", [0], "nodes[0] is its own ancestor"),
        ("nodes.0.children", [2], "nodes[2] is a child of both nodes[0] and nodes[1]"),
        ("nodes.0.mesh", 9, "nodes[0].mesh refers to meshes[9]"),
        ("nodes.0.weights", [1, 2], "nodes[0].weights must be 1 finite numbers"),
        ("nodes.1.matrix", [1] * 16, "nodes[1]: matrix must end in the row"),
        ("nodes.2.translation", [0, float("nan"), 0], "nodes[2].translation must be 3 finite numbers"),
        ("skins.0.joints", [1], "meshes[0].primitives[0] with skins[0]: "),
        ("skins.0.joints", [1, 2, 3], "skins[0].inverseBindMatrices holds 2 matrices for 3 joints"),
        (f"{PRIMITIVE}.mode", 7, "primitives[0].mode must be one of"),
        (f"{PRIMITIVE}.material", 5, "primitives[0].material refers to materials[5]"),
        (f"{PRIMITIVE}.indices", None, "primitives[0] has 4 vertices, which is wrong for its mode"),
        (f"{PRIMITIVE}.indices", 0, "accessors[0].componentType must be one of"),
        (f"{PRIMITIVE}.attributes.WEIGHTS_0", None, "attributes.WEIGHTS_0 is missing"),
        (f"{PRIMITIVE}.attributes.TEXCOORD_0", 0, "accessors[0].type must be one of VEC2"),
        ("accessors.0.byteOffset", 4, "accessors[0] needs 52 bytes for 4 elements, but bufferViews[0] has 48"),
        ("accessors.1.count", 3, "accessors[1].count is 3, where 4 elements are needed"),
        ("bufferViews.0.byteLength", 10**12, "bufferViews[0] ends at byte"),
        ("bufferViews.0.byteStride", 8, "bufferViews[0].byteStride is 8"),
        ("buffers", [{"byteLength": 10**9}], "buffers[0].byteLength is 1,000,000,000, but the data is cut short"),
        ("buffers", [{"byteLength": 4, "uri": "gone.bin"}], f"gone.bin: {NO_SUCH_FILE}"),
        ("buffers", [{"byteLength": 4, "uri": "https://example.invalid/a.bin"}], "buffers[0].uri: 'https:"),
        ("images.0", {"uri": "http://example.invalid/a.png"}, "is remote"),
        ("images.0.bufferView", 0, "images[0]: cannot read the picture"),
        ("materials.0.alphaMode", "blend", "materials[0].alphaMode must be one of"),
        ("animations.0.channels.0.sampler", 1, "channels[0].sampler refers to samplers[1]"),
        ("animations.0.channels.0.target.node", 99, "target.node refers to nodes[99]"),
        ("animations.0.samplers.0.interpolation", "STEP", "count is 6, where 2 elements are needed"),
        ("extensions.KHR_lights_punctual.lights.0.intensity", -1, "lights[0]: intensity"),
    ],
)
def test_a_wrong_field(file, path, value, message):
    everything(file)
    assign(file.json, path, value)
    refused(file, message)


@pytest.mark.parametrize("form", ["glb", "text"])
def test_a_file_that_is_cut_short(file, form):
    everything(file)
    whole = getattr(file, form)()
    for length in [*range(30), *range(30, len(whole), 211)]:
        refused(file, "GLB" if form == "glb" and length >= 4 else "JSON", whole[:length])


def test_an_index_past_the_vertices(file):
    file.part(indices=[0, 1, 3])
    refused(file, "meshes[0].primitives[0].indices holds 3, but there are 3 vertices")


def test_a_sparse_index_past_the_elements(file):
    file.part(file.layout(3, 3, sparse=file.sparse([3], [[0, 0, 0]])))
    refused(file, "accessors[0].sparse.indices holds 3")


def test_positions_that_are_not_finite(file):
    file.part([[0, 0, 0], [1, 0, 0], [0, np.inf, 0]])
    refused(file, "meshes[0].primitives[0]: positions must be finite")


def test_times_that_run_backward(file):
    file.animation(file.part(), "scale", [1, 0], [[1, 1, 1]] * 2)
    refused(file, "animations[0].samplers[0]: times must never fall")


def test_json_that_is_nested_too_deeply(file):
    refused(file, "nested too deeply", "[" * 200_000)


def test_nodes_that_are_nested_too_deeply(file):
    file.json["nodes"] = [{"children": [index + 1]} for index in range(20_001)] + [{}]
    refused(file, "nodes[20000]: 20,001 levels of nesting")


def test_an_accessor_of_nothing_but_a_count(file):
    file.part(file.layout(30_000_000, 3))
    refused(file, "accessors[0]: 30,000,000 elements without data")


def test_a_mesh_that_is_drawn_too_many_times(file):
    mesh = file.mesh(SQUARE, np.zeros(300_000))
    file.json["nodes"] = [{"mesh": mesh}] * 1001
    refused(file, "meshes[0].primitives[0]: 100,100,000 triangles")


def test_too_many_instances(file):
    instances = {"EXT_mesh_gpu_instancing": {"attributes": {"SCALE": file.layout(10**6 + 1, 3)}}}
    file.add("nodes", mesh=file.mesh(), extensions=instances)
    refused(file, "1,000,001 nodes")


def test_morph_targets_that_would_fill_memory(file):
    file.part(np.zeros((30_000, 3)), targets=[{"POSITION": 0}] * 10_000)
    refused(file, "bytes of decoded data is more than the limit")


def test_animations_that_would_fill_memory(file):
    file.animation(file.part(), "scale", [0], file.layout(10**9, 3))
    refused(file, "animations[0]: 32,000,000,")


def picture_claiming(side):
    data = bytearray(encoded([[0]]))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return data


@pytest.mark.parametrize(("side", "count", "message"), [(60_000, 1, "images[0]: "), (8192, 17, "images[15]: 4,294,")])
def test_pictures_that_would_fill_memory(file, side, count, message):
    view = file.view(picture_claiming(side))
    for _ in range(count):
        texture = file.add("textures", source=file.add("images", bufferView=view))
        file.part(material=file.add("materials", normalTexture={"index": texture}))
    refused(file, message)
