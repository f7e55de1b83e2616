"""Every way in which a file can lay out its numbers."""

import json

import numpy as np
import pytest
from gltf.building import SQUARE, TRIANGLE, data_uri
from numpy.testing import assert_allclose, assert_array_equal

import marey


def test_a_sparse_accessor_lies_over_its_base(file):
    file.part(file.accessor(TRIANGLE, sparse=file.sparse([2], [[0, 5, 0]])))
    assert_array_equal(file.load().find("part").geometry.positions, [[0, 0, 0], [1, 0, 0], [0, 5, 0]])


def test_a_sparse_accessor_without_a_view_lies_over_zeros(file):
    file.part(file.layout(3, 3, sparse=file.sparse([1, 2], [[2, 0, 0], [0, 5, 0]])))
    assert_array_equal(file.load().find("part").geometry.positions, [[0, 0, 0], [2, 0, 0], [0, 5, 0]])


def test_overrides_leave_the_base_as_it_was_for_other_accessors(file):
    base = file.accessor(TRIANGLE)
    file.add("nodes", mesh=file.mesh(file.layout(3, 3, bufferView=0, sparse=file.sparse([0], [[7, 7, 7]]))))
    file.part(base)
    assert_array_equal(file.load().find("part").geometry.positions, TRIANGLE)


def test_interleaved_attributes_equal_packed_ones(file):
    normals = np.eye(3)
    view = file.view(np.hstack([TRIANGLE, normals]).astype("<f4").tobytes(), byteStride=24)
    del file.json["bufferViews"][view]["byteOffset"]
    file.part(file.layout(3, 3, bufferView=view), NORMAL=file.layout(3, 3, bufferView=view, byteOffset=12))
    geometry = file.load().find("part").geometry
    assert_array_equal(geometry.positions, TRIANGLE)
    assert_array_equal(geometry.normals, normals)


@pytest.mark.parametrize(
    ("dtype", "stored", "meant"),
    [
        ("uint8", (255, 51), (1, 0.2)),
        ("uint16", (65535, 13107), (1, 0.2)),
        ("int8", (-128, 127), (-1, 1)),
        ("int16", (-32767, 0), (-1, 0)),
    ],
)
def test_normalised_texture_coordinates(file, dtype, stored, meant):
    file.part(TEXCOORD_0=file.accessor([stored] * 3, dtype, normalized=True))
    assert_allclose(file.load().find("part").geometry.uvs, [meant] * 3, atol=1e-7)


@pytest.mark.parametrize("normalized", [True, False])
@pytest.mark.parametrize(("dtype", "stored"), [("uint8", (255, 51, 0, 51)), ("uint16", (65535, 13107, 0))])
def test_colours_are_linear_fractions(file, dtype, stored, normalized):
    file.part(COLOR_0=file.accessor([stored] * 3, dtype, normalized=normalized))
    linear = file.load().find("part").shape.topology.colors
    assert_allclose(linear[0], (1, 0.2, 0, 0.2 if len(stored) == 4 else 1), atol=1e-6)


def test_quantised_positions_are_padded_integers_under_a_scale(file):
    view = file.view(np.int16([[0, 0, 0, 99], [1000, 0, 0, 99], [0, -500, 0, 99]]).tobytes(), byteStride=8)
    file.add("nodes", mesh=file.mesh(file.layout(3, 3, "int16", bufferView=view)), scale=[0.001] * 3)
    file.json["extensionsRequired"] = ["KHR_mesh_quantization"]
    assert_allclose(file.load().bounds(), [[0, -0.5, 0], [1, 0, 0]])


@pytest.mark.parametrize("seed", range(20))
def test_any_offset_stride_and_index_type(file, seed):
    random = np.random.default_rng(seed)
    count, stride = 3 * int(random.integers(1, 20)), 4 * int(random.integers(3, 64))
    offset = 4 * int(random.integers(0, 9))
    positions = random.normal(size=(count, 3)).astype("<f4")
    rows = random.integers(0, 256, (count, stride), np.uint8)
    rows[:, :12] = positions.view(np.uint8)
    view = file.view(bytes(offset) + rows.tobytes()[: (count - 1) * stride + 12], byteStride=stride)
    order = random.permutation(count)
    indices = file.accessor(order, ("uint8", "uint16", "uint32")[seed % 3])
    file.part(file.layout(count, 3, bufferView=view, byteOffset=offset), indices)
    geometry = file.load().find("part").geometry
    assert_array_equal(geometry.positions, positions)
    assert_array_equal(geometry.faces.ravel(), order)


def escaped(file):
    (file.folder / "my däta.bin").write_bytes(file.data)
    return file.text("my%20d%C3%A4ta.bin")


def from_windows(file):
    (file.folder / "Parts").mkdir()
    (file.folder / "Parts" / "Data.BIN").write_bytes(file.data)
    return "\ufeff" + file.text("parts\\data.bin").replace("\n", "\r\n")


def with_a_percent_sign(file):
    (file.folder / "100%25.bin").write_bytes(file.data)
    return file.text("100%25.bin")


FORMS = {
    "embedded": lambda file: file.text(),
    "unpadded": lambda file: file.text(data_uri(file.data).rstrip("=")),
    "utf-16": lambda file: file.text().encode("utf-16"),
    "nulls and floats": lambda file: file.text().replace('"mesh": 0', '"mesh": 0.0, "skin": null'),
    "glb with a tail": lambda file: file.glb() + b"trailing",
    "escaped": escaped,
    "from windows": from_windows,
    "percent sign": with_a_percent_sign,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_gives_the_same_model(file, form):
    file.part(SQUARE, [0, 1, 2, 0, 2, 3])
    file.data += b"\0"
    geometry = file.load(FORMS[form](file)).find("part").geometry
    assert_array_equal(geometry.positions, SQUARE)
    assert_array_equal(geometry.faces, [[0, 1, 2], [0, 2, 3]])


def test_a_file_with_nothing_in_it_is_an_empty_model(file):
    assert file.load(json.dumps(file.json)).triangle_count == 0


def test_the_file_is_stood_upright(file):
    file.part()
    file.load()
    assert_allclose(marey.load(file.folder / "model.glb").bounds(), [[0, 0, 0], [1, 0, 1]], atol=1e-12)
