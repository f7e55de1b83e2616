"""Where a texture is of one colour it is not filtered, and the picture is the same."""

import numpy as np
import pytest

mujoco = pytest.importorskip("mujoco")

from marey.mujoco import Renderer  # noqa: E402
from marey.shading import classic_textures  # noqa: E402

FLOOR = """
<mujoco>
  <asset>
    <texture name="paint" type="2d" builtin="flat" width="{width}" height="{height}"/>
    <material name="paint" texture="paint" texrepeat="3 2" emission="1"/>
  </asset>
  <worldbody>
    <geom type="plane" size="3 3 1" material="paint"/>
    <geom type="box" size=".3 .3 .3" material="paint"/>
  </worldbody>
</mujoco>
"""


def pictures(model):
    data, camera = mujoco.MjData(model), mujoco.MjvCamera()
    mujoco.mj_forward(model, data)
    with Renderer(model, 240, 320) as renderer:
        for camera.distance, camera.elevation, camera.azimuth in (1, -60, 20), (3, -15, 50), (9, -80, 0):
            renderer.update_scene(data, camera)
            yield renderer.render().astype(int)


@pytest.mark.parametrize("srgb", [False, True])
@pytest.mark.parametrize(("width", "height"), [(256, 256), (511, 191), (100, 300), (24, 40), (1, 90)])
def test_plain_parts_look_as_if_filtered(width, height, srgb, monkeypatch):
    model, rng = mujoco.MjModel.from_xml_string(FLOOR.format(width=width, height=height)), np.random.default_rng(width)
    if srgb:
        if not hasattr(model, "tex_colorspace"):
            pytest.skip("this MuJoCo has no sRGB textures")
        model.tex_colorspace[0] = mujoco.mjtColorSpace.mjCOLORSPACE_SRGB
    texels = model.tex_data.reshape(height, width, 3)
    texels[:] = 20, 90, 40
    texels[: height // 3, : width // 2] = 150, 30, 100
    texels[rng.integers(height, size=6), rng.integers(width, size=6)] = 255
    quick, plain_map = list(pictures(model)), classic_textures._plain_map

    monkeypatch.setattr(classic_textures, "_plain_map", lambda picture: plain_map(picture) * (0, 1))
    blackened = list(pictures(model))
    monkeypatch.setattr(classic_textures, "_plain_map", lambda picture: plain_map(picture) * 0)
    filtered = list(pictures(model))
    assert np.abs(np.subtract(quick, filtered)).max() <= 1
    spared = (np.abs(np.subtract(blackened, filtered)) > 1).mean()
    assert spared > 0.05 if width > 1 else spared == 0
