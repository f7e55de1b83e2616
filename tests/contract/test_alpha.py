"""See-through surfaces, and what lies behind everything."""

from itertools import permutations

import numpy as np
import pytest
from contract.props import (
    SENSORS,
    SIZE,
    aimed,
    assert_levels,
    levels,
    linear,
    on_black,
    pinhole,
    pixel_camera,
    pixels_of,
    sheet,
)

import marey

PHOTOGRAPH = np.random.default_rng(0).integers(0, 256, (48, 80, 3), np.uint8)
FADE = [(1, 1, 1, 0.0), (1, 1, 1, 1), (1, 1, 1, 1), (1, 1, 1, 0)]
ACROSS = (np.arange(80) + 0.5) / 80


@pytest.fixture
def flat(render):
    return lambda *nodes, **options: render(on_black(*nodes), pixel_camera(), size=SIZE, **options)


@pytest.mark.parametrize("samples", [1, 4, 8])
def test_layers_blend_by_depth_whatever_their_order_in_the_scene(flat, samples):
    for layers in permutations([(2, "red", 0.5), (3, "lime", 0.4), (4, "blue", 1)]):
        sheets = [sheet(depth=depth, color=color, opacity=opacity) for depth, color, opacity in layers]
        frame = flat(sheet(depth=5, opacity=0.5), *sheets, samples=samples)
        assert_levels(frame.rgb, levels([0.5, 0.2, 0.3]))


def test_crossing_surfaces_blend_in_each_pixels_own_order(flat):
    rgb = flat(sheet(depth=(2, 4, 4, 2), color="red", opacity=0.6), sheet(depth=3, color="blue", opacity=0.5)).rgb
    assert_levels(rgb[:, :40], levels([0.6, 0, 0.2]))
    assert_levels(rgb[:, 40:], levels([0.3, 0, 0.5]))


def test_many_faint_layers_add_up(flat):
    frame = flat(*(sheet(depth=1 + layer, opacity=0.03) for layer in range(24)))
    assert_levels(frame.rgb, levels(1 - 0.97**24), 1.5)


@pytest.mark.parametrize("decal_first", [False, True])
def test_a_decal_shows_on_the_surface_that_it_lies_in(render, decal_first):
    wall = marey.Mesh(marey.plane(9), marey.Material(color="blue", unlit=True))
    decal = marey.Mesh(marey.plane(1.7), marey.Material(color="red", unlit=True, opacity=0.5))
    scene = on_black(*((decal, wall) if decal_first else (wall, decal)))
    assert_levels(render(scene, aimed((1.3, -0.7, 2)), size=SIZE).rgb[14:30, 28:52], levels([0.5, 0, 0.5]))


@pytest.mark.parametrize("camera", [pixel_camera, lambda: pinhole(focal=10)], ids=["parallel", "pinhole"])
def test_see_through_meshes_in_one_plane_all_show_with_the_later_on_top(render, camera):
    everywhere = (-99, -99, 99, 99)
    sheets = [sheet(everywhere, color=color, opacity=0.5) for color in ("red", "lime")]
    stencil = sheet(everywhere, colors=[(1, 1, 1, 0.0)] * 4, alpha_mode="mask")
    assert_levels(render(on_black(stencil, *sheets), camera(), size=SIZE).rgb, levels([0.25, 0.5, 0]))


def test_both_walls_of_a_double_sided_glass_count(render):
    for double_sided, alpha in [(False, 0.5), (True, 0.75)]:
        glass = marey.Mesh(marey.sphere(), marey.Material(opacity=0.5, double_sided=double_sided))
        assert_levels(render(glass, size=SIZE, background="transparent").alpha[12:36, 28:52], 255 * alpha)


def test_vertex_alpha_blends_and_opaque_mode_ignores_it(flat):
    assert_levels(flat(sheet(colors=FADE, opacity=0.5), samples=1).rgb[..., 0], levels(ACROSS / 2), 1.5)
    assert_levels(flat(sheet(colors=FADE, alpha_mode="opaque")).rgb, 255, 0)
    assert_levels(flat(sheet(colors=FADE, opacity=0.5, alpha_mode="opaque")).rgb, levels(0.5))


@pytest.mark.parametrize("cutoff", [0.25, 0.5])
def test_a_mask_cuts_colour_and_sensors_alike(flat, cutoff):
    screen, wall = sheet(depth=2, colors=FADE, alpha_mode="mask", alpha_cutoff=cutoff), sheet(depth=5, color="blue")
    frame, kept = flat(screen, wall, outputs=("color", *SENSORS)), cutoff <= ACROSS
    assert_levels(frame.rgb[..., 0], 255 * kept, 0)
    assert_levels(frame.ids, np.where(kept, screen.id, wall.id), 0)
    assert_levels(frame.depth, np.where(kept, 2, 5), 1e-4)
    assert_levels(frame.normals, (0, 0, -1), 1e-3)


@pytest.mark.parametrize(("opacity", "sensed"), [(0, False), (0.04, False), (0.06, True), (0.9, True)])
@pytest.mark.parametrize("through_texture", [False, True])
def test_sensors_see_glass_unless_it_is_all_but_invisible(flat, opacity, sensed, through_texture):
    texture = np.full((1, 1, 4), (255, 255, 255, round(255 * opacity)), np.uint8)
    glass = sheet(depth=2, texture=texture) if through_texture else sheet(depth=2, opacity=opacity)
    assert_levels(flat(glass, sheet(depth=5), samples=1).depth, 2 if sensed else 5, 1e-4)


def test_a_plain_background_a_gradient_and_a_photograph_are_exact(render):
    def behind(background):
        frame = render(marey.Scene(background=background), pinhole())
        assert frame.alpha is None
        return frame.rgb

    assert_levels(behind("#123456"), (0x12, 0x34, 0x56), 0)
    assert_levels(behind(marey.Gradient("white", "black")), np.linspace(255, 0, 48)[:, None, None], 0.6)
    assert_levels(behind(PHOTOGRAPH), PHOTOGRAPH, 0)


def test_a_gradient_that_fades_out_keeps_its_colour(render):
    frame = render(marey.Scene(background=marey.Gradient("orange", (0, 0, 0, 0))), pinhole())
    assert_levels(frame.alpha, np.linspace(255, 0, 48)[:, None], 0.6)
    assert_levels(frame.rgb[:-1], (255, 165, 0), 0)


def test_a_photograph_of_another_shape_is_cropped_about_its_middle(render):
    wide = np.zeros((96, 400, 3), np.uint8)
    wide[:, 100:300] = 200
    assert_levels(render(marey.Scene(background=wide), pinhole()).rgb, 200, 0)


def test_a_photograph_keeps_its_bytes_beside_a_subject_and_shows_through_glass(flat):
    rgb = flat(sheet((9.5, 9.5, 30.5, 30.5), color="red", opacity=0.25), background=PHOTOGRAPH).rgb
    expected = linear(PHOTOGRAPH)
    expected[10:31, 10:31] = 0.75 * expected[10:31, 10:31] + (0.25, 0, 0)
    assert_levels(rgb, levels(expected))
    assert_levels(rgb[:, 31:], PHOTOGRAPH[:, 31:], 0)


@pytest.mark.parametrize("opacity", [1, 0.5])
def test_a_transparent_background_has_true_alpha_and_no_dark_fringe(render, opacity):
    disc = marey.Mesh(marey.sphere(15), marey.Material(color="#ffcc66", unlit=True, opacity=opacity))
    disc.position = (40, 24, 30)
    frame = render(disc, pixel_camera(), size=SIZE, background="transparent", samples=8)
    assert len(np.unique(frame.alpha)) == 9
    assert_levels(frame.rgb[frame.alpha > 0], (0xFF, 0xCC, 0x66))
    assert frame.alpha.sum() / 255 == pytest.approx(opacity * np.pi * 15**2, rel=0.01)
    assert not frame.alpha[np.linalg.norm(pixels_of(SIZE) - (40, 24), axis=2) > 16].any()

    alpha = frame.alpha[..., None] / 255
    direct = render(disc, pixel_camera(), size=SIZE, background=PHOTOGRAPH, samples=8)
    assert_levels(direct.rgb, levels(alpha * linear(frame.rgb) + (1 - alpha) * linear(PHOTOGRAPH)), 1.5)


def test_a_half_clear_background_lies_behind_glass(flat):
    frame = flat(sheet((-1, -1, 39.5, 48), color="red", opacity=0.5), background=(0, 0, 1, 0.4))
    assert_levels(frame.rgba[:, 40:], (0, 0, 255, 102))
    assert_levels(frame.rgba[:, :40], (*levels(np.array([0.5, 0, 0.2]) / 0.7), 255 * 0.7))
