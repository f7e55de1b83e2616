"""Plain floors, and floors that show only their shadows."""

import numpy as np
import pytest
from contract.props import aimed, linear, matte

import marey

SIZE = (96, 64)
CAMERA = aimed((0, -0.01, 9), (0, 0, 0), fov=0.6)


def roofed(style, background):
    """A roof's shadow falls on the origin, and takes three quarters of the light."""
    roof = marey.Mesh(marey.plane(1.5), matte(), position=(-3, 0, 3))
    lights = marey.DirectionalLight((1, 0, -1), intensity=0.6 * 2**0.5, angle=0), marey.AmbientLight(intensity=0.2)
    return marey.Scene(roof, marey.Floor(radius=1000, color="white", style=style), *lights, background=background)


def test_a_plain_floor_has_no_squares(render):
    plain, chequered = (render(roofed(style, "black"), CAMERA, size=SIZE).rgb for style in ("plain", "chequered"))
    assert np.ptp(plain[:, 70:]) <= 1 < np.ptp(chequered[:, 70:])
    assert linear(plain[32, [48, 80], 0]) == pytest.approx([0.2, 0.8], abs=0.01)


def test_a_shadow_floor_dims_a_photograph_by_the_light_that_is_lost_and_leaves_the_rest(render):
    photograph = np.random.default_rng(0).integers(100, 256, (64, 96, 3), np.uint8)
    rgb = render(roofed("shadow", photograph), CAMERA, size=SIZE).rgb
    assert (rgb[:, 70:] == photograph[:, 70:]).all()
    assert linear(rgb[29:35, 45:51]) == pytest.approx(linear(photograph[29:35, 45:51]) / 4, abs=0.01)


def test_with_true_alpha_it_looks_on_a_white_page_as_it_does_over_white(render):
    rgba = render(roofed("shadow", None), CAMERA, size=SIZE).rgba.astype(float)
    assert not rgba[:, 70:, 3].any()
    on_page = 255 + (rgba[..., :3] - 255) * rgba[..., 3:] / 255
    assert on_page == pytest.approx(render(roofed("shadow", "white"), CAMERA, size=SIZE).rgb, abs=2)


def test_a_style_asks_for_the_default_floor_whatever_the_background(render):
    box = marey.Mesh(marey.box((1, 1, 1)), matte())
    bare, caught = (render(box, size=SIZE, background=None, floor=floor).rgba for floor in (True, "shadow"))
    added = (bare[..., 3] == 0) & (caught[..., 3] > 0)
    assert added.sum() > 50
    assert not caught[added, :3].any()


def test_an_unknown_style_is_refused():
    for make in lambda: marey.Floor(style="checkered"), lambda: marey.Renderer(SIZE, floor="shadows"):
        with pytest.raises(ValueError, match="chequered"):
            make()
