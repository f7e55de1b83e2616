"""What an environment is made from, and what is refused."""

import av
import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

import marey
from marey import EnvironmentLight

LIGHT = np.random.default_rng(0).uniform(20, 50, (20, 40, 3)).astype(np.float32)


def hdr():
    return cv2.imencode(".hdr", LIGHT[..., ::-1])[1].tobytes()


def exr():
    encoder = av.CodecContext.create("exr", "w")
    encoder.width, encoder.height, encoder.pix_fmt = 40, 20, "gbrpf32le"
    return bytes(encoder.encode(av.VideoFrame.from_ndarray(LIGHT, "gbrpf32le"))[0])


@pytest.fixture
def read(tmp_path):
    def pixels(data):
        (tmp_path / "sky.any").write_bytes(data)
        return EnvironmentLight(tmp_path / "sky.any").source.pixels

    return pixels


def test_files_keep_light_that_is_brighter_than_white(read):
    assert_allclose(read(exr()), LIGHT)
    assert_allclose(read(hdr()), LIGHT, atol=0.25)
    assert_allclose(read(hdr().replace(b"-Y 20 +X", b"+Y 20 -X")), LIGHT[::-1, ::-1], atol=0.25)


def test_bytes_and_colours_are_srgb(read):
    grey = np.full((2, 4, 3), 128, np.uint8)
    for pixels in (
        read(cv2.imencode(".png", grey)[1].tobytes()),
        *(EnvironmentLight(each).source.pixels for each in (grey, "gray", [128 / 255] * 3)),
    ):
        assert_allclose(pixels, 0.21586, 1e-4)


@pytest.mark.parametrize("encode", [hdr, exr])
def test_a_file_that_is_cut_short_is_named(read, encode):
    data = encode()
    for length in (*range(0, 600, 23), len(data) // 2, len(data) * 9 // 10):
        with pytest.raises(ValueError, match=r"cannot read the \w+ .*sky\.any"):
            read(data[:length])


@pytest.mark.parametrize(
    ("source", "message"),
    [("studoi", "'studio', 'overcast'"), (-LIGHT, "from 0 to"), (LIGHT * np.nan, "not nan"), (LIGHT[..., :2], "shape")],
)
def test_a_bad_source_is_refused(source, message):
    with pytest.raises(ValueError, match=message):
        EnvironmentLight(source)


def test_two_environments_are_refused():
    with pytest.raises(ValueError, match="2 environment lights"):
        marey.render(marey.Scene(EnvironmentLight("red"), EnvironmentLight("blue")), size=(8, 8))


@pytest.mark.parametrize(("uv_set", "message"), [(0, "no texture coordinates"), (1, "no UV set 1")])
def test_a_texture_that_has_no_coordinates_is_refused(uv_set, message):
    shape = marey.box() if uv_set else marey.Geometry(marey.box().positions, marey.box().faces)
    texture = marey.Texture(np.zeros((2, 2), np.uint8), uv_set=uv_set)
    with pytest.raises(ValueError, match=f"crate.* has a normal_texture, but its geometry has {message}"):
        marey.render(marey.Mesh(shape, marey.Material(normal_texture=texture), name="crate"), size=(8, 8))
