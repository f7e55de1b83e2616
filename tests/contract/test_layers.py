"""Every see-through layer counts, in its order of depth, however many there are and wherever they are in the tree."""

import numpy as np
import pytest
from contract.oracle import blended
from contract.props import SIZE, aimed, assert_levels, assert_same, levels, on_black, pinhole, pixel_camera, sheet, soup

import marey

SMALL = (20, 12)


def glass(color, opacity=0.5, **options):
    return marey.Material(color=color, opacity=opacity, unlit=True, **options)


@pytest.mark.parametrize("order", [1, -1], ids=["nearest-first", "farthest-first"])
@pytest.mark.parametrize("spacing", [1, 0], ids=["apart", "in-one-plane"])
def test_three_hundred_layers_all_count(render, order, spacing):
    colors = np.random.default_rng(0).integers(2, size=(300, 3)).astype(float)
    veils = [sheet(depth=1 + spacing * n, opacity=0.008, color=colors[n]) for n in range(300)[::order]]
    scene = on_black(*veils, sheet(depth=400, color="blue"))
    front_first = colors if spacing or order < 0 else colors[::-1]
    expected = 0.008 * 0.992 ** np.arange(300) @ front_first + (0, 0, 0.992**300)
    assert_levels(render(scene, pixel_camera(SMALL), size=SMALL, samples=1).rgb[:, 5:], levels(expected))


def test_sensors_look_through_any_number_of_holes(render):
    holes = [sheet(depth=1 + n, colors=[(1, 1, 1, 0.0)] * 4, alpha_mode="mask") for n in range(150)]
    last = sheet(depth=160, colors=[(1, 0, 0, 0.9)] * 4, alpha_mode="mask")
    frame = render(on_black(*holes, last, sheet(depth=200)), pixel_camera(SMALL), size=SMALL, samples=1)
    assert_levels(frame.rgb, (255, 0, 0))
    assert_levels(frame.depth, 160, 1e-3)
    assert_levels(frame.ids, last.id, 0)


@pytest.mark.parametrize("count", range(7, 14))
def test_what_is_bright_shows_dimly_through_dark_layers(render, count):
    for scene in on_black(sheet(depth=50)), marey.Scene(background="white"):
        scene.add(*(sheet(depth=1 + n, opacity=0.5, color="black") for n in range(count)))
        assert_levels(render(scene, pixel_camera(SMALL), size=SMALL, samples=1).rgb, levels(0.5**count))


@pytest.mark.parametrize("kind", ["blend", "textured", "mask"])
@pytest.mark.parametrize("camera", [{}, {"distortion": [-0.1, 0, 0, 0]}], ids=["pinhole", "lens"])
def test_coplanar_meshes_do_not_care_what_lies_between_them_in_the_tree(render, kind, camera):
    texture = None if kind == "blend" else np.full((1, 1, 4), (255, 255, 255, 153), np.uint8)
    options = {"opacity": 0.6} if kind == "blend" else {"opacity": 1, "texture": texture}
    options |= {"alpha_mode": "mask"} if kind == "mask" else {}
    camera = pinhole(**camera)
    camera.position = (1.3, -0.7, 2)
    camera.look_at((0, 0, 0))
    frames = []
    for between in 0, 1, 6, 7, 8, 15:
        lower, upper = (marey.Mesh(marey.plane(side), glass(c, **options)) for side, c in [(9, "red"), (5.3, "lime")])
        others = [marey.Mesh(marey.box(), glass("blue", 1 - n % 2 / 2), position=(0, 0, 99)) for n in range(between)]
        frame = render(on_black(lower, *others, upper), camera)
        frames.append((frame, frame.ids == upper.id))
        assert_levels(frame.rgb[14:34, 28:52], levels([0, 1, 0] if kind == "mask" else [0.24, 0.6, 0]))
        assert_same(frame, frames[0][0], ["color", "depth"])
        np.testing.assert_array_equal(frames[-1][1], frames[0][1])


def test_twenty_decals_on_a_slope_stack_in_the_order_of_the_scene(render):
    colors = np.random.default_rng(1).integers(2, size=(20, 3)).astype(float)
    scene = on_black(*(marey.Mesh(marey.plane(4 + n * 7 % 5), glass(colors[n], 0.2)) for n in range(20)))
    rgb = render(scene, aimed((1.3, -0.7, 2)), size=SIZE, samples=1).rgb
    assert_levels(rgb[14:34, 28:52], levels(0.2 * 0.8 ** np.arange(20) @ colors[::-1]))


def test_a_cut_out_hides_nothing_of_its_own_mesh(render):
    quad = sheet().geometry
    twice = marey.Geometry(
        np.tile(quad.positions, (2, 1)),
        [*quad.faces, *quad.faces + 4],
        colors=[(1, 1, 1, 0.0)] * 4 + [(1, 0, 0, 1)] * 4,
    )
    frame = render(on_black(marey.Mesh(twice, glass("white", 1, alpha_mode="mask"))), pixel_camera(), size=SIZE)
    assert_levels(frame.rgb, (255, 0, 0))
    assert_levels(frame.depth, 10, 1e-4)


def test_a_see_through_line_is_no_darker_at_its_joints(render):
    zigzag = marey.Lines([(5, 5, 3), (20, 40, 3), (40, 8, 3), (70, 30, 3)], color=(1, 1, 1, 0.5), width=7)
    scene = on_black(zigzag, sheet(depth=5, color="blue", opacity=0.5))
    rgb = render(scene, pixel_camera(), size=SIZE, samples=1).rgb
    assert_levels(rgb[rgb[..., 0] > 0], levels([0.5, 0.5, 0.75]))


@pytest.mark.parametrize("seed", range(4))
def test_random_heaps_of_glass_blend_as_rays_do(render, seed):
    chance, size = np.random.default_rng(seed), (72, 36)
    scene, camera = on_black(), pinhole(size, 30, **[{}, {"distortion": [-0.05, 0, 0, 0]}][seed % 2])
    for opacity in chance.choice([0.05, 0.3, 0.7, 1], 12, p=[0.4, 0.3, 0.2, 0.1]):
        corners = chance.normal((0, 0, 4), 2.5, (chance.integers(1, 20), 3, 3))
        scene.add(soup(corners, color=chance.random(3), opacity=opacity, double_sided=bool(chance.integers(2))))
    expected = [blended(scene, camera, size, nudge) for nudge in [(0, 0), (0.02, 0), (-0.014, 0.014), (-0.014, -0.014)]]
    sure = (np.ptp(expected, axis=0) < 0.01).all(axis=2)
    assert sure.mean() > 0.7
    assert_levels(render(scene, camera, samples=1).rgb[sure], expected[0][sure])
