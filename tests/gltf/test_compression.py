"""Draco and meshopt."""

import base64
import json
import zlib
from pathlib import Path

import DracoPy
import numpy as np
import pytest
from gltf.building import SQUARE
from numpy.testing import assert_allclose, assert_array_equal

import marey
from marey.formats.gltf import meshopt

# Synthetic data, as meshoptimizer 1.3 encodes it and then decodes it.
STREAMS = {case["name"]: case for case in json.loads(Path(__file__).with_name("meshopt_streams.json").read_text())}


def stream_of(case):
    return np.frombuffer(base64.b64decode(case["stream"]), np.uint8)


def decoded_of(case):
    return zlib.decompress(base64.b64decode(case["decoded"]))


def decode(case, stream):
    return meshopt.decode(stream, case["count"], case["stride"], case["mode"], case["filter"])


@pytest.mark.parametrize("name", STREAMS)
def test_meshopt_agrees_with_meshoptimizer(name):
    case = STREAMS[name]
    actual = decode(case, stream_of(case))
    if case["filter"] in ("NONE", "EXPONENTIAL"):
        assert actual.tobytes() == decoded_of(case)
    else:  # The specification lets these filters differ by one in the last place.
        dtype = f"<{'u' if case['filter'] == 'COLOR' else 'i'}{case['stride'] // 4}"
        assert_allclose(actual.view(dtype), np.frombuffer(decoded_of(case), dtype), atol=1, rtol=0)


@pytest.mark.parametrize("name", ["attributes-v0", "attributes-v1", "triangles-2", "indices-4"])
def test_a_meshopt_stream_that_is_cut_short_is_refused(name):
    stream = stream_of(STREAMS[name])
    for length in (0, 1, 17, len(stream) // 2, len(stream) - 5):
        with pytest.raises(ValueError, match="compressed"):
            decode(STREAMS[name], stream[:length])


def meshopt_view(file, case, extension="EXT_meshopt_compression", **changes):
    index = file.view(stream_of(case).tobytes(), byteStride=case["stride"])
    packed = file.json["bufferViews"][index] | {key: case[key] for key in ("count", "mode", "filter")} | changes
    return file.add("bufferViews", buffer=1, byteLength=case["count"] * case["stride"], extensions={extension: packed})


@pytest.mark.parametrize("extension", meshopt.EXTENSIONS)
def test_a_meshopt_file_needs_no_fallback_buffer(file, extension):
    case = STREAMS["exponential"]
    view = meshopt_view(file, case, extension)
    file.json["bufferViews"][view]["byteStride"] = 16
    file.part(file.layout(case["count"], 3, bufferView=view))
    file.json["extensionsRequired"] = [extension]
    expected = np.frombuffer(decoded_of(case), "<f4").reshape(-1, 4)[:, :3]
    assert_array_equal(file.load().find("part").geometry.positions, expected)


@pytest.mark.parametrize(("count", "cause"), [(10**7, "cannot hold"), (10**10, "more than the limit")])
def test_a_meshopt_view_that_claims_too_much_is_refused(file, count, cause):
    file.part(file.layout(3, 3, bufferView=meshopt_view(file, STREAMS["exponential"], count=count)))
    with pytest.raises(marey.LoadError, match=rf"bufferViews\[1\].*{cause}"):
        file.load()


def draco_part(file, edit=bytes, **options):
    """A square whose colours, in 16 bits, are (x + 1) / 10 of red."""
    colors = np.zeros((4, 3), np.uint16)
    colors[:, 0] = [0, 13107, 13107, 0]
    data = DracoPy.encode(
        np.float32(SQUARE), np.uint32([[0, 1, 2], [0, 2, 3]]), generic_attributes={7: colors}, **options
    )
    ids = {"POSITION": DracoPy.decode(data).get_attribute_by_type(0)["unique_id"], "COLOR_0": 7}
    packed = {"bufferView": file.view(edit(data)), "attributes": ids}
    file.part(
        file.layout(4, 3),
        file.layout(6, 1, "uint16"),
        COLOR_0=file.layout(4, 3, "uint16", normalized=True),
        extensions={"KHR_draco_mesh_compression": packed},
    )


@pytest.mark.parametrize("options", [{}, {"preserve_order": True}, {"create_metadata": True}])
def test_draco_attributes_take_their_accessor_s_type(file, options):
    draco_part(file, **options)
    shape = file.load().find("part").shape
    assert_allclose(sorted(shape.positions.round(2).tolist()), sorted(SQUARE))
    assert len(shape.topology.faces) == 2
    assert_allclose(shape.topology.colors[:, 0], (shape.positions[:, 0] + 1) / 10, atol=1e-3)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda data: data[:13] + b"\xff\xff\xff\x7f" + data[14:], "claims 268,435,455 elements"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[:4], "damaged"),
        (lambda data: bytes(len(data)), "Draco's format"),
    ],
)
def test_bad_draco_data_is_refused(file, edit, cause):
    draco_part(file, edit)
    with pytest.raises(marey.LoadError, match=rf"primitives\[0\].*{cause}"):
        file.load()
